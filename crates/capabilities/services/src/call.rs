//! The steps of one call.

use std::time::Instant;

use plugwright_manifest::{Diagnostic, VersionRange, text};
use plugwright_registry::ExtensionContext;
use serde::Serialize;
use serde_json::{Map, Value};

use crate::client::{MAX_PAYLOAD_BYTES, TransportError};
use crate::definition::Definition;
use crate::result::{CallError, Trace};
use crate::service::{Capability, Service};
use crate::{ServiceCall, ServiceCallStatus, auth, codes, reply};

#[derive(Serialize)]
struct Payload<'a> {
    capability_id: &'a str,
    parameters: &'a Value,
    trace_id: &'a str,
}

/// Calls a capability, and returns its checked output.
pub(crate) async fn call(
    context: &ExtensionContext,
    capability: &Capability,
    request: &mut ServiceCall,
    trace: &Trace,
) -> Result<Value, CallError> {
    let definition = &*capability.service.definition;
    check_trust_and_version(definition, request)?;
    let schemas = capability.schemas()?;

    let payload = payload(request, trace)?;
    if let Err(violations) = schemas.check_input(&request.parameters) {
        let message = format!("the parameters are invalid: {violations}");
        return Err(CallError::new(ServiceCallStatus::InvalidInput, message));
    }

    let started_at = Instant::now();
    let output = match exchange(context, &capability.service, payload, trace).await {
        Ok(output) => output,
        Err(failure) => return Err(with_refusal(context, definition, failure, started_at).await),
    };
    if let Some(schema) = &schemas.output
        && let Err(violations) = schema.check(&output)
    {
        let violations = definition.secrets.redact(&violations);
        let message = format!("the service's output is invalid: {violations}");
        return Err(CallError::new(ServiceCallStatus::InvalidOutput, message));
    }
    Ok(output)
}

pub(crate) fn check_trust_and_version(
    definition: &Definition,
    request: &ServiceCall,
) -> Result<(), CallError> {
    let trusted = definition.origin.require_trust();
    trusted.map_err(|untrusted| CallError::of(ServiceCallStatus::Untrusted, &untrusted))?;
    let Some(wanted) = &request.version else { return Ok(()) };
    let range = wanted.parse::<VersionRange>();
    let range = range.map_err(|error| {
        CallError::new(ServiceCallStatus::InvalidInput, format!("{error}; {}", error.hint()))
    })?;
    let installed = &definition.contract.version;
    if range.accepts(installed, request.allow_downgrade) {
        return Ok(());
    }
    let hint =
        if range.accepts(installed, true) { "; `allow_downgrade` would accept it" } else { "" };
    let message =
        format!("`{range}` is wanted, but `{}` is at {installed}{hint}", definition.origin.plugin);
    Err(CallError::new(ServiceCallStatus::VersionMismatch, message))
}

/// Filters the request's parameters in place, and gives the body to send.
fn payload(request: &mut ServiceCall, trace: &Trace) -> Result<Vec<u8>, CallError> {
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
        .map_err(|error| CallError::new(ServiceCallStatus::InvalidInput, error))?;
    if payload.len() > MAX_PAYLOAD_BYTES {
        let message = format!("the request has {} bytes, over the limit of 128 KiB", payload.len());
        return Err(CallError::new(ServiceCallStatus::PayloadTooLarge, message));
    }
    Ok(payload)
}

/// Removes the members whose names start with `_`, at any depth.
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

/// Adds to the failure of a sandboxed plugin's service what the sandbox has refused it.
async fn with_refusal(
    context: &ExtensionContext,
    definition: &Definition,
    failure: CallError,
    since: Instant,
) -> CallError {
    let Some(sandbox) = context.confinement(&definition.origin) else { return failure };
    let refusal = match definition.refusals.since(since) {
        None => sandbox.explain(&failure.message, since).await,
        blocked => blocked,
    };
    let Some(refusal) = refusal else { return failure };
    let explanation = CallError::of(failure.status.clone(), &refusal).message;
    CallError { message: format!("{}; {explanation}", failure.message), ..failure }
}

async fn exchange(
    context: &ExtensionContext,
    service: &Service,
    payload: Vec<u8>,
    trace: &Trace,
) -> Result<Value, CallError> {
    let definition = &*service.definition;
    let mut may_start_again = true;
    loop {
        let (lease, client) = service.ready(context).await?;
        let run = &lease.run;
        let bearer = auth::bearer(context, definition).await?;
        report_traffic(context, definition, trace, "is sent", &payload);
        let timeout = definition.contract.timeout;
        let traceparent = trace.parent();
        let response = tokio::time::timeout(timeout, client.invoke(&payload, &traceparent, bearer));
        let failure = match response.await {
            Ok(Ok((status, body))) => {
                let verb = format!("answers {} with", status.as_u16());
                report_traffic(context, definition, trace, &verb, &body);
                match reply::data(status, &body, &definition.secrets) {
                    Ok(data) => return Ok(data),
                    Err(failure) => failure,
                }
            }
            Ok(Err(TransportError::TooLarge)) => CallError::new(
                ServiceCallStatus::PayloadTooLarge,
                "the service's answer is over the limit of 128 KiB",
            ),
            Ok(Err(TransportError::NotSent(cause))) => match run.wait_for_end(definition).await {
                // The service ended before it saw this call, so sending it is no retry.
                Some(_) if std::mem::take(&mut may_start_again) => continue,
                Some(failure) => return Err(failure),
                None => CallError::unavailable(format!("the service cannot be reached: {cause}")),
            },
            Ok(Err(TransportError::Lost(cause))) => match run.wait_for_end(definition).await {
                Some(failure) => return Err(failure),
                None => CallError::new(
                    ServiceCallStatus::plugin("connection lost"),
                    format!("the service gave no whole answer: {cause}"),
                ),
            },
            Err(_) => CallError::new(
                ServiceCallStatus::Timeout,
                format!("the service did not answer within {} ms", timeout.as_millis()),
            ),
        };
        return Err(run.explain(failure));
    }
}

fn report_traffic(
    context: &ExtensionContext,
    definition: &Definition,
    trace: &Trace,
    verb: &str,
    body: &[u8],
) {
    if definition.contract.debug {
        let body = definition.secrets.redact(&text::decode(body).0);
        let message = format!(
            "in trace {}, `{}` {verb} {}",
            trace.id,
            definition.origin.plugin,
            text::printable(&body)
        );
        context.report(Diagnostic::new(codes::TRAFFIC, message));
    }
}
