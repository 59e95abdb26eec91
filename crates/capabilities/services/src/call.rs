//! The steps of one call.

use plugwright_manifest::{Diagnostic, VersionRange, text};
use plugwright_registry::ExtensionContext;
use serde::Serialize;
use serde_json::{Map, Value};

use crate::link::{Broken, PAYLOAD_BYTES};
use crate::result::{Failure, Trace};
use crate::service::{Definition, Service};
use crate::{ServiceCall, ServiceCallStatus, auth, codes, reply};

#[derive(Serialize)]
struct Payload<'a> {
    capability_id: &'a str,
    parameters: &'a Value,
    trace_id: &'a str,
}

/// Calls the service's capability at `index`, and gives its checked output.
pub(crate) async fn call(
    context: &ExtensionContext,
    service: &Service,
    index: usize,
    request: &mut ServiceCall,
    trace: &Trace,
) -> Result<Value, Failure> {
    let definition = &*service.definition;
    check_trust_and_version(definition, request)?;
    let schemas =
        service.schemas()[index].as_ref().map_err(|invalid| Failure::from(invalid.clone()))?;

    let payload = payload(request, trace)?;
    let faults = schemas.input.check(&request.parameters);
    faults.map_err(|faults| {
        Failure::new(
            ServiceCallStatus::InvalidInput,
            format!("the parameters are invalid: {faults}"),
        )
    })?;

    let output = exchange(context, service, payload, trace).await?;
    let faults = schemas.output.as_ref().map_or(Ok(()), |schema| schema.check(&output));
    faults.map_err(|faults| {
        Failure::new(
            ServiceCallStatus::InvalidOutput,
            format!("the service's output is invalid: {}", definition.secrets.hide(&faults)),
        )
    })?;
    Ok(output)
}

pub(crate) fn check_trust_and_version(
    definition: &Definition,
    request: &ServiceCall,
) -> Result<(), Failure> {
    let trusted = definition.origin.require_trust();
    trusted.map_err(|untrusted| Failure::of(ServiceCallStatus::Untrusted, &untrusted))?;
    let Some(wanted) = &request.version else { return Ok(()) };
    let range = wanted.parse::<VersionRange>();
    let range = range.map_err(|error| {
        Failure::new(ServiceCallStatus::InvalidInput, format!("{error}; {}", error.hint()))
    })?;
    let installed = &definition.contract.version;
    if range.accepts(installed, request.allow_downgrade) {
        return Ok(());
    }
    let hint =
        if range.accepts(installed, true) { "; `allow_downgrade` would accept it" } else { "" };
    let message =
        format!("`{range}` is wanted, but `{}` is at {installed}{hint}", definition.origin.plugin);
    Err(Failure::new(ServiceCallStatus::VersionMismatch, message))
}

/// Filters the request's parameters in place, and gives the body to send.
fn payload(request: &mut ServiceCall, trace: &Trace) -> Result<Vec<u8>, Failure> {
    if request.parameters.is_null() {
        request.parameters = Map::new().into();
    }
    remove_private(&mut request.parameters);
    let payload = Payload {
        capability_id: &request.capability_id,
        parameters: &request.parameters,
        trace_id: &trace.id,
    };
    let payload = serde_json::to_vec(&payload)
        .map_err(|error| Failure::new(ServiceCallStatus::InvalidInput, error))?;
    match payload.len() {
        ..=PAYLOAD_BYTES => Ok(payload),
        length => Err(Failure::new(
            ServiceCallStatus::PayloadTooLarge,
            format!("the request has {length} bytes, over the limit of 128 KiB"),
        )),
    }
}

fn remove_private(value: &mut Value) {
    match value {
        Value::Object(members) => {
            members.retain(|name, _| !name.starts_with('_'));
            members.values_mut().for_each(remove_private);
        }
        Value::Array(items) => items.iter_mut().for_each(remove_private),
        _ => {}
    }
}

async fn exchange(
    context: &ExtensionContext,
    service: &Service,
    payload: Vec<u8>,
    trace: &Trace,
) -> Result<Value, Failure> {
    let definition = &*service.definition;
    let mut may_start_again = true;
    loop {
        let (lease, link) = service.ready(context).await?;
        let run = &lease.run;
        let bearer = auth::bearer(context, definition).await?;
        log(context, definition, trace, "is sent", &payload);
        let timeout = definition.contract.timeout;
        let failure =
            match tokio::time::timeout(timeout, link.invoke(&payload, &trace.parent(), bearer))
                .await
            {
                Ok(Ok((status, body))) => {
                    log(
                        context,
                        definition,
                        trace,
                        &format!("answers {} with", status.as_u16()),
                        &body,
                    );
                    match reply::data(status, &body, &definition.secrets) {
                        Ok(data) => return Ok(data),
                        Err(failure) => failure,
                    }
                }
                Ok(Err(Broken::TooLarge)) => Failure::new(
                    ServiceCallStatus::PayloadTooLarge,
                    "the service's answer is over the limit of 128 KiB",
                ),
                Ok(Err(Broken::NotSent(cause))) => match run.ending(definition).await {
                    // It had ended before this call, which it never saw. So this is no retry.
                    Some(_) if std::mem::take(&mut may_start_again) => continue,
                    Some(ending) => return Err(ending),
                    None => Failure::unavailable(format!("the service cannot be reached: {cause}")),
                },
                Ok(Err(Broken::Lost(cause))) => match run.ending(definition).await {
                    Some(ending) => return Err(ending),
                    None => Failure::new(
                        ServiceCallStatus::plugin("connection lost"),
                        format!("the service gave no whole answer: {cause}"),
                    ),
                },
                Err(_) => Failure::new(
                    ServiceCallStatus::Timeout,
                    format!("the service did not answer within {} ms", timeout.as_millis()),
                ),
            };
        return Err(run.explain(failure));
    }
}

fn log(
    context: &ExtensionContext,
    definition: &Definition,
    trace: &Trace,
    verb: &str,
    body: &[u8],
) {
    if definition.contract.debug {
        let body = definition.secrets.hide(&text::decode(body).0);
        let message = format!(
            "in trace {}, `{}` {verb} {}",
            trace.id,
            definition.origin.plugin,
            text::printable(&body)
        );
        context.report(Diagnostic::new(codes::TRAFFIC, message));
    }
}
