//! A capability as a tool.

use std::cell::RefCell;
use std::sync::Arc;

use plugwright_manifest::Diagnostic;
use plugwright_manifest::invisible;
use plugwright_registry::{ExtensionContext, Tool, ToolOutput};
use serde_json::{Map, Value};

use crate::definition::Definition;
use crate::result::{CallError, Trace};
use crate::service::Capability;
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
pub(crate) fn tool(capability: &Capability) -> Result<Tool, Diagnostic> {
    let definition = &*capability.service.definition;
    let Definition { contract, origin, .. } = definition;
    origin.require_trust()?;
    runtime::check_allowed(definition)?;
    capability.schemas()?;

    let declared = capability.declaration();
    let title = invisible::remove(declared.name.as_ref().unwrap_or(&contract.name)).into_owned();
    let description =
        declared.description.as_ref().or(contract.description.as_ref()).unwrap_or(&title);
    let mut schema = object_schema(&declared.input_schema);
    invisible::remove_from_json(&mut schema);
    let capability = capability.clone();
    let handler = move |context, parameters| run(capability.clone(), context, parameters);
    let mut tool = Tool::new(&declared.id, invisible::remove(description), schema, handler);
    tool.details = Arc::new(Map::from_iter([("title".to_owned(), title.as_str().into())]));
    tool.needs_approval = true;
    tool.remembers_approval = true;
    tool.keywords = vec![contract.id.clone(), contract.name.clone(), title.clone()];
    tool.plugins = vec![origin.plugin.clone()];
    tool.origin = Some(origin.clone());
    Ok(tool)
}

/// Refuses a request that the tool could not take, with the status that a direct call would have.
pub(crate) fn check(capability: &Capability, request: &ServiceCall) -> Result<(), CallError> {
    call::check_trust_and_version(&capability.service.definition, request)?;
    tool(capability)?;
    match request.parameters {
        Value::Null | Value::Object(_) => Ok(()),
        _ => Err(CallError::new(
            ServiceCallStatus::InvalidInput,
            "the parameters must be a JSON object",
        )),
    }
}

async fn run(
    capability: Capability,
    context: ExtensionContext,
    parameters: Value,
) -> Result<ToolOutput, Diagnostic> {
    let trace = Trace::begin();
    let mut request = ServiceCall::new(&capability.declaration().id, parameters);
    let outcome = call::call(&context, &capability, &mut request, &trace).await;
    let result = trace.end(request.capability_id, outcome);
    // The task-local exists only inside `with_status`.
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
