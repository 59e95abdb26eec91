//! Lets a model call its tools from JavaScript, so that their results stay out of its context.
//!
//! Invariant: a script reaches the world only through the step's
//! [`ScriptRouter`](plugwright_registry::ScriptRouter), so hooks and approval see every call.
//!
#![doc = include_str!("../README.md")]

mod calls;
mod declaration;
mod engine;
mod failure;
mod limits;
mod output;
mod run;

use std::sync::Arc;

use plugwright_registry::{
    Diagnostic, ExtensionContext, ExtensionRegistryBuilder, Tool, ToolContributor, ToolOutput,
    async_trait,
};
use serde::Deserialize;
use serde_json::json;

use crate::limits::Limits;

/// The name of the tool.
pub const RUN_CODE: &str = "run_code";

const DESCRIPTION: &str = "Runs JavaScript that calls your tools. Only what it returns or logs \
    reaches you, so use it to chain calls or to filter large results. Some tools exist only here.\n\
    - `await declarations(\"what a tool should do, or its name\")` gives the TypeScript signatures \
    of the best matches. Return it first to learn a tool's arguments. `Object.keys(tools)` lists \
    all names.\n\
    - `await tools.NAME({ … })` gives the result as data if it is JSON, and otherwise as text. A \
    failed or refused call throws.\n\
    There are no files, network, clock, timers or imports, and nothing is kept between runs.";

/// The diagnostics that this capability can give.
pub mod codes {
    plugwright_manifest::diagnostic_codes! {
        SCRIPT_NOT_STARTED = Error "script-not-started" "A script of `run_code` could not be started.";
    }
}

/// Adds `run_code`, which is offered while `features.code_mode` is on.
pub fn install(builder: &mut ExtensionRegistryBuilder) {
    let schema = json!({
        "type": "object",
        "properties": {
            "code": { "type": "string", "description": "The body of an async function." },
        },
        "required": ["code"],
    });
    let tool = Tool::new(RUN_CODE, DESCRIPTION, schema, run_code).direct_only();
    builder.add_tools(CodeMode { tools: Arc::from([tool]) });
}

struct CodeMode {
    tools: Arc<[Tool]>,
}

#[async_trait]
impl ToolContributor for CodeMode {
    async fn tools(&self, context: &ExtensionContext) -> Result<Arc<[Tool]>, Diagnostic> {
        let is_enabled = context.setting(&["features", "code_mode"]).unwrap_or(false);
        Ok(if is_enabled { self.tools.clone() } else { Arc::default() })
    }
}

#[derive(Deserialize)]
struct Input {
    code: String,
}

async fn run_code(context: ExtensionContext, input: Input) -> Result<ToolOutput, Diagnostic> {
    let router = context.script_router().ok_or_else(|| {
        Diagnostic::new(codes::SCRIPT_NOT_STARTED, "`run_code` was called without a router")
            .with_hint("call it through `ToolRouter`, and not with `Tool::run`")
    })?;
    run::script(without_fence(&input.code).to_owned(), &*router, Limits::of(&context))
        .await
        .map_err(|error| {
            Diagnostic::new(codes::SCRIPT_NOT_STARTED, format!("the script cannot start: {error}"))
        })
}

/// Models sometimes wrap code in a Markdown fence, which JavaScript reads as template strings.
fn without_fence(code: &str) -> &str {
    let fenced = code.trim().strip_prefix("```").and_then(|rest| rest.strip_suffix("```"));
    fenced.and_then(|fenced| fenced.split_once('\n')).map_or(code, |(_language, body)| body)
}
