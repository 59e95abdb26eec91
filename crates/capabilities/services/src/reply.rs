//! Reading a service's answer.

use plugwright_manifest::text;
use reqwest::StatusCode;
use serde_json::Value;

use crate::ServiceCallStatus;
use crate::result::CallError;
use crate::secrets::Secrets;

/// The `data` of a successful answer.
pub(crate) fn data(status: StatusCode, body: &[u8], secrets: &Secrets) -> Result<Value, CallError> {
    let invalid = |message: &str| CallError::new(ServiceCallStatus::InvalidOutput, message);
    if status.is_redirection() {
        return Err(invalid(&format!(
            "the service answered {status}, and redirects are not followed"
        )));
    }
    let parsed = serde_json::from_str::<Value>(&text::repair_surrogates(&text::decode(body).0));
    if let Some(failure) = parsed.as_ref().ok().and_then(|answer| stated_error(answer, secrets)) {
        return Err(failure);
    }
    if !status.is_success() {
        let kind = match status {
            StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN => ServiceCallStatus::AuthFailed,
            StatusCode::PAYLOAD_TOO_LARGE => ServiceCallStatus::PayloadTooLarge,
            _ => ServiceCallStatus::Plugin(format!("HTTP_{}", status.as_u16())),
        };
        return Err(CallError::new(kind, format!("the service answered {status}")));
    }
    let mut answer =
        parsed.map_err(|error| invalid(&format!("the service's answer is not JSON: {error}")))?;
    if !has_status(&answer, "success") {
        return Err(invalid(
            r#"the service's answer is neither `{"status": "success", "data": …}` nor `{"error": "…"}`"#,
        ));
    }
    Ok(answer.get_mut("data").map(Value::take).unwrap_or_default())
}

fn has_status(answer: &Value, wanted: &str) -> bool {
    answer["status"].as_str().is_some_and(|status| status.eq_ignore_ascii_case(wanted))
}

/// The failure that an answer states, as a text or as an object with a `code` and a `message`.
fn stated_error(answer: &Value, secrets: &Secrets) -> Option<CallError> {
    let error = &answer["error"];
    if (error.is_null() || *error == false || *error == "") && !has_status(answer, "error") {
        return None;
    }
    let texts = [error, &error["code"], &error["message"], &answer["message"]]
        .into_iter()
        .filter_map(Value::as_str);
    let mut texts: Vec<_> =
        texts.filter(|text| !text.is_empty()).map(|text| secrets.redact(text)).collect();
    texts.dedup();
    let status = ServiceCallStatus::plugin(texts.first().map_or("", String::as_str));
    if texts.is_empty() {
        texts.push(format!("the service answered {}", secrets.redact(&answer.to_string())));
    }
    Some(CallError::new(status, texts.join(": ")))
}
