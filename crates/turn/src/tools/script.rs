//! The calls that a script makes from inside another call.

use std::sync::atomic::{AtomicU64, Ordering};

use parking_lot::Mutex;
use plugwright_registry::{
    Fragment, ScriptCallResult, ScriptRouter, ScriptTool, ToolOutput, async_trait,
};
use serde_json::Value;

use super::{CallResult, CallStatus, ToolCall, ToolRouter};

/// The inner calls of one outer call.
pub(super) struct ScriptCalls {
    router: ToolRouter,
    outer_id: String,
    count: AtomicU64,
    remarks: Mutex<Remarks>,
}

/// What hooks have said about inner calls. It goes around the script, which could drop it.
#[derive(Default)]
struct Remarks {
    fragments: Vec<Fragment>,
    system_messages: Vec<String>,
    objections: Vec<String>,
    stop_reason: Option<String>,
}

impl ScriptCalls {
    pub(super) fn new(router: ToolRouter, outer_id: String) -> Self {
        Self { router, outer_id, count: AtomicU64::new(0), remarks: Mutex::default() }
    }

    /// Adds the hooks' remarks to the result of the outer call.
    pub(super) fn add_remarks_to(&self, outer: &mut CallResult) {
        let remarks = std::mem::take(&mut *self.remarks.lock());
        extend_with_new(&mut outer.fragments, remarks.fragments);
        extend_with_new(&mut outer.system_messages, remarks.system_messages);
        outer.stop_reason = remarks.stop_reason.or(outer.stop_reason.take());
        if !remarks.objections.is_empty() {
            // An objection to the outer call stays the last block.
            let end = outer.output.content.len();
            let end = end.saturating_sub(usize::from(outer.objection.is_some()));
            let objections = ToolOutput::text(remarks.objections.join("\n"));
            outer.output.content.splice(end..end, objections.content);
        }
    }
}

#[async_trait]
impl ScriptRouter for ScriptCalls {
    fn names(&self) -> Vec<String> {
        let callable = self.router.tools().iter().filter(|spec| spec.runs_in_scripts);
        callable.map(|spec| spec.name().to_owned()).collect()
    }

    fn search(&self, query: &str, limit: usize) -> Vec<ScriptTool> {
        let found = self.router.find(query, limit, |spec| spec.runs_in_scripts);
        found.into_iter().map(|spec| ScriptTool::new(spec.name(), spec.tool().clone())).collect()
    }

    async fn call(&self, name: &str, input: Value) -> ScriptCallResult {
        let number = self.count.fetch_add(1, Ordering::Relaxed) + 1;
        let mut call = ToolCall::new(name, input).with_id(format!("{}.{number}", self.outer_id));
        call.is_from_script = true;
        let mut result = self.router.route(call).await;

        let mut remarks = self.remarks.lock();
        extend_with_new(&mut remarks.fragments, result.fragments);
        extend_with_new(&mut remarks.system_messages, result.system_messages);
        if let Some(reason) = result.objection {
            // It is for the model, and the script would take it for a part of the data.
            result.output.content.pop();
            let objection = format!("A hook objects to a result of `{name}`: {reason}");
            extend_with_new(&mut remarks.objections, [objection]);
        }
        if let Some(reason) = result.stop_reason {
            return ScriptCallResult::Stopped(remarks.stop_reason.get_or_insert(reason).clone());
        }
        match result.status {
            CallStatus::Cancelled => ScriptCallResult::Stopped(result.output.to_text()),
            _ => ScriptCallResult::Answered(result.output),
        }
    }
}

/// A hook that says the same about each of a hundred calls is heard once.
fn extend_with_new<T: PartialEq>(known: &mut Vec<T>, items: impl IntoIterator<Item = T>) {
    for item in items {
        if !known.contains(&item) {
            known.push(item);
        }
    }
}
