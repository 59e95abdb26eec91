//! Which occurrences of its event a handler is for.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use plugwright_manifest::{Guard, HookHandler, HookMatcher};
use plugwright_registry::{Diagnostic, ExtensionContext, HookEvent};
use serde_json::Value;

use crate::codes;
use crate::condition::{Call, Condition, Match};
use crate::event::{self, EventType};
use crate::occurrence::Occurrence;
use crate::tool_names::{self, MCP_PREFIX, McpCall, text};

/// Plugins come and go while a host runs, so the cache is cleared at this size.
const MAX_CACHED: usize = 16_384;

/// An event, a matcher and a condition, as written.
#[derive(Clone, Copy)]
pub(crate) struct FilterSource<'a> {
    event: &'a str,
    matcher: Option<&'a str>,
    condition: Option<&'a str>,
}

/// A handler's compiled `matcher` and `if`.
pub(crate) struct Filter {
    matcher: Arc<HookMatcher>,
    condition: Option<Arc<Condition>>,
    /// The matcher and the condition as written.
    text: String,
}

/// How a handler came to be chosen.
pub(crate) struct Selection {
    /// What the event matched on. On a tool event that is one of the tool's names.
    pub(crate) subject: String,
    /// False if the handler runs only because a match could not be ruled out.
    pub(crate) is_certain: bool,
}

type Cache<T> = Mutex<HashMap<String, Result<Arc<T>, Diagnostic>>>;

/// Every matcher and condition that has been compiled.
#[derive(Default)]
pub(crate) struct Filters {
    matchers: Cache<HookMatcher>,
    conditions: Cache<Condition>,
}

impl<'a> From<&'a HookHandler> for FilterSource<'a> {
    fn from(handler: &'a HookHandler) -> Self {
        let HookHandler { event, matcher, condition, .. } = handler;
        Self { event, matcher: matcher.as_deref(), condition: condition.as_deref() }
    }
}

impl<'a> From<&'a Guard> for FilterSource<'a> {
    fn from(Guard { event, matcher, condition }: &'a Guard) -> Self {
        Self { event, matcher: matcher.as_deref(), condition: condition.as_deref() }
    }
}

impl Filters {
    pub(crate) fn compile(&self, source: FilterSource<'_>) -> Result<Filter, Diagnostic> {
        let kind = EventType::of(source.event);
        let pattern = match (kind.facts.matched_field(), source.matcher.map(str::trim)) {
            (None, _) | (_, None | Some("*")) => String::new(),
            // Cursor searches the command line even for plain words.
            (Some("command"), Some(matcher)) => format!("(?:{matcher})"),
            (_, Some(matcher)) => matcher.to_owned(),
        };
        let matcher = cached(&self.matchers, &pattern, || HookMatcher::new(&pattern))?;
        let Some(rule) = source.condition.map(str::trim).filter(|rule| !rule.is_empty()) else {
            return Ok(Filter { matcher, condition: None, text: pattern });
        };
        let unsupported = |cause: String| {
            let message = format!("its condition `{rule}` cannot be honoured: {cause}");
            Diagnostic::new(codes::HOOK_UNSUPPORTED, message)
                .with_hint("on a tool event, write one rule such as `Bash(git *)` or `Edit(*.ts)`")
        };
        if !kind.is_tool_event() {
            return Err(unsupported("only tool events have conditions".to_owned()));
        }
        let condition =
            cached(&self.conditions, rule, || Condition::new(rule).map_err(unsupported))?;
        Ok(Filter { matcher, condition: Some(condition), text: format!("{pattern} {rule}") })
    }

    /// Whether a handler that cannot be asked might have been for this occurrence. A part of its
    /// filter that does not compile rules nothing out.
    pub(crate) fn may_select(
        &self,
        source: FilterSource<'_>,
        context: &ExtensionContext,
        occurrence: &Occurrence,
        is_for_cursor: bool,
    ) -> bool {
        let filter = self
            .compile(source)
            .or_else(|_| self.compile(FilterSource { condition: None, ..source }))
            .or_else(|_| self.compile(FilterSource { matcher: None, ..source }));
        match filter {
            Ok(filter) => filter.select(context, occurrence, is_for_cursor).is_some(),
            Err(_) => occurrence.is_for(is_for_cursor),
        }
    }
}

fn cached<T>(
    cache: &Cache<T>,
    text: &str,
    compile: impl FnOnce() -> Result<T, Diagnostic>,
) -> Result<Arc<T>, Diagnostic> {
    let mut compiled = cache.lock();
    if compiled.len() > MAX_CACHED {
        compiled.clear();
    }
    compiled.entry(text.to_owned()).or_insert_with(|| compile().map(Arc::new)).clone()
}

impl Filter {
    pub(crate) fn select(
        &self,
        context: &ExtensionContext,
        occurrence: &Occurrence,
        is_for_cursor: bool,
    ) -> Option<Selection> {
        let select = |event| self.select_event(context, event, is_for_cursor);
        if !occurrence.is_for(is_for_cursor)
            || occurrence.reported_as.as_ref().and_then(select).is_some()
        {
            return None;
        }
        select(&occurrence.event)
    }

    fn select_event(
        &self,
        context: &ExtensionContext,
        event: &HookEvent,
        is_for_cursor: bool,
    ) -> Option<Selection> {
        let subjects = self.subjects(context, event, is_for_cursor);
        let mut matched = Vec::new();
        for subject in &subjects {
            let verdict = self.matcher.try_match(subject);
            if verdict != Some(false) {
                matched.push(Selection { subject: subject.clone(), is_certain: verdict.is_some() });
            }
        }
        let Some(condition) = &self.condition else {
            return matched.into_iter().next();
        };
        if matched.is_empty() || !subjects.iter().any(|name| condition.covers(name)) {
            return None;
        }
        let input = event.fields.get("tool_input").unwrap_or(&Value::Null);
        let decoded = input.as_str().map(|_| event::decoded(input));
        let verdict = condition.evaluate(&Call {
            input: decoded.as_ref().unwrap_or(input),
            project: &context.settings().working_folder,
            folder: event::current_folder(context, event),
            home: context.host_variables().home_folder().as_deref(),
        });
        if verdict == Match::No {
            return None;
        }
        let covered = matched.iter().position(|selection| condition.covers(&selection.subject));
        let selection = matched.swap_remove(covered.unwrap_or(0));
        Some(Selection { is_certain: selection.is_certain && verdict == Match::Yes, ..selection })
    }

    /// The texts that the matcher is tried on.
    fn subjects(
        &self,
        context: &ExtensionContext,
        event: &HookEvent,
        is_for_cursor: bool,
    ) -> Vec<String> {
        let subject = match EventType::of(&event.name).facts.matched_field() {
            Some("tool_name") => return self.tool_names(event, is_for_cursor),
            Some("agent_type") => {
                let role = text(event, "agent_type")
                    .or(text(event, "subagent_type"))
                    .or(event::agent_type(context));
                let role = role.unwrap_or_default().to_owned();
                return std::iter::once(role).chain(event.tool_aliases.clone()).collect();
            }
            Some("file_path") => {
                text(event, "file_path").and_then(|path| path.rsplit(['/', '\\']).next())
            }
            member => member.and_then(|member| text(event, member)),
        };
        vec![subject.unwrap_or_default().to_owned()]
    }

    /// A spelling that the handler's host does not use counts only if the filter has it, since it
    /// would make a matcher such as `^(?!mcp__)` hold for every tool.
    fn tool_names(&self, event: &HookEvent, is_for_cursor: bool) -> Vec<String> {
        let mut names = tool_names::all(event, is_for_cursor || self.text.contains("MCP:"));
        let is_written = |name: &&str| self.text.split(['|', ',', ' ']).any(|word| word == *name);
        let gateway_names = names.iter().filter_map(|name| name.strip_prefix(MCP_PREFIX));
        let gateway_names: Vec<_> = gateway_names.filter(is_written).map(str::to_owned).collect();
        names.extend(gateway_names);
        if let Some(McpCall { server: None, tool }) = McpCall::of(event) {
            names.extend(self.names_on_any_server(tool));
        }
        names
    }

    /// For a call whose server is not known: its name on each server for which the filter singles
    /// out this tool, and on a server that no filter names.
    fn names_on_any_server(&self, tool: &str) -> Vec<String> {
        let covers = |name: &str| {
            self.matcher.matches(name)
                && self.condition.as_ref().is_none_or(|rule| rule.covers(name))
        };
        let written = self.text.split(MCP_PREFIX).skip(1).filter_map(|rest| rest.split_once("__"));
        let prefixes = written.map(|(server, _)| format!("{MCP_PREFIX}{server}__"));
        let selective = prefixes.filter(|prefix| !covers(&format!("{prefix}\0")));
        let prefixes = selective.chain([format!("{MCP_PREFIX}unknown__")]);
        prefixes.map(|prefix| prefix + tool).collect()
    }
}
