//! Reading a service's answer.

use reqwest::StatusCode;
use serde_json::Value;

use crate::ServiceCallStatus;
use crate::result::Failure;
use crate::secrets::Secrets;

/// The `data` of a successful answer.
pub(crate) fn data(status: StatusCode, body: &[u8], secrets: &Secrets) -> Result<Value, Failure> {
    let invalid = |message: &str| Failure::new(ServiceCallStatus::InvalidOutput, message);
    if status.is_redirection() {
        return Err(invalid(&format!(
            "the service answered {status}, and redirects are not followed"
        )));
    }
    let parsed =
        serde_json::from_slice::<Value>(body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(body));
    if let Some(failure) = parsed.as_ref().ok().and_then(|answer| own_error(answer, secrets)) {
        return Err(failure);
    }
    if !status.is_success() {
        let kind = match status {
            StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN => ServiceCallStatus::AuthFailed,
            StatusCode::PAYLOAD_TOO_LARGE => ServiceCallStatus::PayloadTooLarge,
            _ => ServiceCallStatus::Plugin(format!("HTTP_{}", status.as_u16())),
        };
        return Err(Failure::new(kind, format!("the service answered {status}")));
    }
    let mut answer =
        parsed.map_err(|error| invalid(&format!("the service's answer is not JSON: {error}")))?;
    match has_status(&answer, "success") {
        true => Ok(answer.get_mut("data").map(Value::take).unwrap_or_default()),
        false => Err(invalid(
            r#"the service's answer is neither `{"status": "success", "data": …}` nor `{"error": "…"}`"#,
        )),
    }
}

fn has_status(answer: &Value, wanted: &str) -> bool {
    answer["status"].as_str().is_some_and(|status| status.eq_ignore_ascii_case(wanted))
}

/// The failure that an answer states, as a text or as an object with a `code` and a `message`.
fn own_error(answer: &Value, secrets: &Secrets) -> Option<Failure> {
    let error = &answer["error"];
    if (error.is_null() || *error == false || *error == "") && !has_status(answer, "error") {
        return None;
    }
    let texts = [error, &error["code"], &error["message"], &answer["message"]]
        .into_iter()
        .filter_map(Value::as_str);
    let mut texts: Vec<_> =
        texts.filter(|text| !text.is_empty()).map(|text| secrets.hide(text)).collect();
    texts.dedup();
    let status = ServiceCallStatus::plugin(texts.first().map_or("", String::as_str));
    Some(match texts.is_empty() {
        true => Failure::new(
            status,
            format!("the service answered {}", secrets.hide(&answer.to_string())),
        ),
        false => Failure::new(status, texts.join(": ")),
    })
}
