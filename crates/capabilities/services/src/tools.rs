//! A capability as a tool.

use std::cell::RefCell;
use std::sync::Arc;

use plugwright_manifest::Diagnostic;
use plugwright_registry::{ExtensionContext, Tool, ToolOutput};
use serde_json::{Map, Value};

use crate::catalog::Offer;
use crate::result::{Failure, Trace};
use crate::{ServiceCall, ServiceCallStatus, call, runtime};

tokio::task_local! {
    static STATUS: RefCell<Option<ServiceCallStatus>>;
}

/// Runs `work`, and gives the status of the last service call that a tool made within it. A hook
/// may replace a tool's output, which then does not tell whether the tool ran.
pub(crate) async fn with_status<T>(
    work: impl Future<Output = T>,
) -> (T, Option<ServiceCallStatus>) {
    STATUS.scope(RefCell::new(None), async { (work.await, STATUS.with(RefCell::take)) }).await
}

/// The tool, or why there is none.
pub(crate) fn tool((service, index): &Offer) -> Result<Tool, Diagnostic> {
    let (contract, origin) = (&service.definition.contract, &service.definition.origin);
    origin.require_trust()?;
    runtime::admit(&service.definition)?;
    service.schemas()[*index].as_ref().map_err(Diagnostic::clone)?;

    let capability = &contract.capabilities[*index];
    let title = capability.name.as_ref().unwrap_or(&contract.name);
    let description =
        capability.description.as_ref().or(contract.description.as_ref()).unwrap_or(title);
    let offer = (service.clone(), *index);
    let handler = move |context, parameters| run(offer.clone(), context, parameters);
    let mut tool =
        Tool::new(&capability.id, description, object_schema(&capability.input_schema), handler);
    tool.details = Arc::new(Map::from_iter([("title".to_owned(), title.as_str().into())]));
    tool.needs_approval = true;
    tool.remembers_approval = true;
    tool.keywords = vec![contract.id.clone(), contract.name.clone(), title.clone()];
    tool.plugins = vec![origin.plugin.clone()];
    tool.origin = Some(origin.clone());
    Ok(tool)
}

/// Refuses a request that the tool could not take, with the status that a direct call would have.
pub(crate) fn check(offer: &Offer, request: &ServiceCall) -> Result<(), Failure> {
    call::check_trust_and_version(&offer.0.definition, request)?;
    tool(offer)?;
    match request.parameters {
        Value::Null | Value::Object(_) => Ok(()),
        _ => Err(Failure::new(
            ServiceCallStatus::InvalidInput,
            "the parameters must be a JSON object",
        )),
    }
}

async fn run(
    (service, index): Offer,
    context: ExtensionContext,
    parameters: Value,
) -> Result<ToolOutput, Diagnostic> {
    let trace = Trace::begin();
    let mut request =
        ServiceCall::new(&service.definition.contract.capabilities[index].id, parameters);
    let outcome = call::call(&context, &service, index, &mut request, &trace).await;
    let result = trace.end(request.capability_id, outcome);
    // Outside `with_status` nobody asks.
    let _ = STATUS.try_with(|status| status.replace(Some(result.status.clone())));
    let mut output = ToolOutput::json(serde_json::json!(result));
    output.is_error = !result.is_success();
    Ok(output)
}

/// MCP clients refuse a tool whose schema does not say that it takes an object.
fn object_schema(schema: &str) -> Value {
    let mut schema: Map<String, Value> = serde_json::from_str(schema).unwrap_or_default();
    schema.insert("type".to_owned(), "object".into());
    schema.into()
}
