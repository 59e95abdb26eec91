//! Which occurrences of its event a handler is for.

use std::collections::HashMap;
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};

use plugwright_manifest::{HookHandler, HookMatcher};
use plugwright_registry::{Diagnostic, ExtensionContext, HookEvent};
use serde_json::Value;

use crate::codes;
use crate::condition::{Call, Condition};
use crate::event::{self, Kind};

/// Plugins come and go while a host runs, so the cache starts afresh at this size.
const MOST_CACHED: usize = 4096;

/// A handler's compiled `matcher` and `if`.
pub(crate) struct Filter {
    matcher: HookMatcher,
    condition: Option<Condition>,
}

/// An event, a matcher and a condition, as written.
type Source = (String, Option<String>, Option<String>);

/// Every filter that has been compiled.
#[derive(Default)]
pub(crate) struct Filters(Mutex<HashMap<Source, Result<Arc<Filter>, Diagnostic>>>);

impl Filters {
    pub(crate) fn of(&self, handler: &HookHandler) -> Result<Arc<Filter>, Diagnostic> {
        let mut compiled = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if compiled.len() > MOST_CACHED {
            compiled.clear();
        }
        let source = (handler.event.clone(), handler.matcher.clone(), handler.condition.clone());
        compiled.entry(source).or_insert_with(|| Filter::new(handler).map(Arc::new)).clone()
    }
}

impl Filter {
    pub(crate) fn new(handler: &HookHandler) -> Result<Self, Diagnostic> {
        let kind = Kind::of(&handler.event);
        let matcher = match (kind.matched_member(), handler.matcher.as_deref().map(str::trim)) {
            (None, _) | (_, None | Some("*")) => HookMatcher::new("")?,
            // Cursor searches the command line even for plain words.
            (Some("command"), Some(matcher)) => HookMatcher::new(&format!("(?:{matcher})"))?,
            (_, Some(matcher)) => HookMatcher::new(matcher)?,
        };
        let compile = |rule: &str| {
            let condition = match kind.is_about_a_tool() {
                true => Condition::new(rule),
                false => Err("only tool events have conditions".to_owned()),
            };
            condition.map_err(|cause| {
                Diagnostic::new(
                    codes::HOOK_UNSUPPORTED,
                    format!("its condition `{rule}` cannot be honoured: {cause}"),
                )
                .with_hint("on a tool event, write one rule such as `Bash(git *)` or `Edit(*.ts)`")
            })
        };
        let rule = handler.condition.as_deref().map(str::trim).filter(|rule| !rule.is_empty());
        Ok(Self { matcher, condition: rule.map(compile).transpose()? })
    }

    /// What the event matched on, if the handler is for it. On a tool event that is one of the tool's names.
    pub(crate) fn select<'a>(
        &self,
        context: &'a ExtensionContext,
        kind: Kind<'_>,
        event: &'a HookEvent,
    ) -> Option<&'a str> {
        let text = |member| event.fields.get(member).and_then(Value::as_str);
        let subject = match kind.matched_member() {
            Some("agent_type") => {
                text("agent_type").or(text("subagent_type")).or(event::agent_type(context))
            }
            Some("file_path") => text("file_path").and_then(|path| path.rsplit(['/', '\\']).next()),
            member => member.and_then(text),
        };
        let aliases =
            event.tool_aliases.iter().filter(|_| kind.is_about_a_tool()).map(String::as_str);
        let names = std::iter::once(subject.unwrap_or_default()).chain(aliases);
        let mut matched = names.clone().filter(|name| self.matcher.matches(name));
        let first = matched.clone().next()?;
        let Some(condition) = &self.condition else { return Some(first) };
        let call = Call {
            input: event.fields.get("tool_input").unwrap_or(&Value::Null),
            folder: text("cwd").map_or(context.settings().working_folder.as_path(), Path::new),
        };
        let holds = names.clone().any(|name| condition.covers(name)) && condition.accepts(&call);
        holds.then(|| matched.find(|name| condition.covers(name)).unwrap_or(first))
    }
}
