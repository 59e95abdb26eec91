//! Answers what a script asks of the host.

use std::collections::BTreeMap;

use parking_lot::Mutex;
use plugwright_registry::{ScriptCallResult, ScriptRouter, ToolOutput};
use serde_json::Value;

use crate::declaration;
use crate::engine::{Answer, Question, Request};
use crate::failure::Failure;

const MAX_DECLARATIONS: usize = 5;
const SERVER_PREFIX: &str = "mcp__";

pub(crate) struct Calls<'a> {
    router: &'a dyn ScriptRouter,
    /// The qualified names of the tools that the script may call.
    pub(crate) names: Vec<String>,
    /// How often it has called each of them.
    begun: Mutex<BTreeMap<String, usize>>,
}

impl<'a> Calls<'a> {
    pub(crate) fn new(router: &'a dyn ScriptRouter) -> Self {
        Self { names: router.names(), router, begun: Mutex::default() }
    }

    /// A failed call is an answer, which the script may catch. An error ends the script.
    pub(crate) async fn answer(
        &self,
        Request { id, question }: Request,
    ) -> Result<Answer, Failure> {
        let result = match question {
            Question::Declarations { query } => Ok(self.declarations(&query).into()),
            Question::Call { name, input } => match serde_json::from_str(&input) {
                Ok(input) => self.call(&name, input).await?,
                Err(error) => Err(format!("The arguments of `{name}` are not JSON: {error}")),
            },
        };
        Ok(Answer { id, result: result.map(|value: Value| value.to_string()) })
    }

    /// The tools that have been called, if any, as a list for the model.
    pub(crate) fn summary(&self) -> Option<String> {
        let begun = self.begun.lock();
        let each: Vec<_> =
            begun.iter().map(|(name, count)| format!("{count} of `{name}`")).collect();
        if each.is_empty() { None } else { Some(each.join(", ")) }
    }

    async fn call(&self, name: &str, input: Value) -> Result<Result<Value, String>, Failure> {
        let known = self.qualified(name);
        if let Some(known) = known {
            *self.begun.lock().entry(known.to_owned()).or_default() += 1;
        }
        // The router refuses an unknown name, and suggests a near one.
        match self.router.call(known.unwrap_or(name), input).await {
            ScriptCallResult::Answered(output) if output.is_error => Ok(Err(output.to_text())),
            ScriptCallResult::Answered(output) => Ok(Ok(value_of(output))),
            ScriptCallResult::Stopped(reason) => Err(Failure::Stopped(reason)),
        }
    }

    fn declarations(&self, query: &str) -> String {
        let query = self.qualified(query.trim()).unwrap_or(query);
        let mut found = self.router.search(query, MAX_DECLARATIONS);
        if found.first().is_some_and(|best| best.name == query) {
            found.truncate(1);
        }
        if found.is_empty() {
            return "// No tool matches. `Object.keys(tools)` lists them all.".to_owned();
        }
        declaration::of_tools(&found)
    }

    /// A script may leave out `mcp__`, as the gateway does, and write `_` for `-`, as JavaScript
    /// needs. A name that fits two tools in that way fits neither.
    fn qualified(&self, name: &str) -> Option<&str> {
        let names = || self.names.iter().map(String::as_str);
        let prefixed = format!("{SERVER_PREFIX}{name}");
        for wanted in [name, &prefixed] {
            if let Some(exact) = names().find(|known| *known == wanted) {
                return Some(exact);
            }
        }
        let mut fitting =
            names().filter(|known| [name, &prefixed].contains(&&*known.replace('-', "_")));
        match (fitting.next(), fitting.next()) {
            (only, None) => only,
            (_, Some(_)) => None,
        }
    }
}

/// The result as a script wants it: data where there is some, else text, else the content blocks.
fn value_of(output: ToolOutput) -> Value {
    if let Some(data) = output.structured_content {
        return data;
    }
    if output.content.iter().any(|block| block["type"] != "text") {
        return output.content.into();
    }
    let text = output.to_text();
    match serde_json::from_str(&text) {
        Ok(data @ (Value::Object(_) | Value::Array(_))) => data,
        _ => text.into(),
    }
}
