//! Hooks in another host's terms. Matchers and the scripts' input and output stay as they are.

use plugwright_manifest::syntax::{Fault, Node, is_comment};
use plugwright_manifest::{CodingAgent, Diagnostic, HookHandler};
use serde_json::{Value, json};

use super::Object;
use super::derive::{SourceManifest, SourceSettings, note, one_or_many, value};
use super::folders::respell_folders;
use crate::hosts::hooks::{check, event_name, handler_kinds};
use crate::some_of;

const DEFAULT: &str = "hooks/hooks.json";
const CURSOR_KEYS: &[&str] = &["type", "command", "prompt", "timeout", "matcher", "failClosed"];

/// The value of `hooks`: nothing or paths if the host can use the author's files as they are.
pub(super) fn derive(
    original: &SourceManifest<'_>,
    host: CodingAgent,
    diagnostics: &mut Vec<Diagnostic>,
) -> Result<Option<Value>, Diagnostic> {
    let manifest = &original.parsed.manifest;
    let mut parts = original.parts(manifest.default_hook_files(), &manifest.hooks)?;
    let is_usable = |part: &SourceSettings| {
        !part.is_inline
            && check(host, &part.node, false).is_ok_and(|loaded| loaded.losses.is_empty())
    };
    if host == CodingAgent::Claude {
        // Claude Code reads this file whatever a manifest says, so hooks derived from it would run twice.
        parts.retain(|part| {
            part.file != DEFAULT
                || !check(host, &part.node, false).is_ok_and(|loaded| !loaded.events.is_empty())
        });
        if let Ok(node) = original.files.json(DEFAULT) {
            let losses = check(host, &node, false).map_or_else(
                |fault| vec![fault.within("skips all these hooks")],
                |loaded| loaded.losses,
            );
            diagnostics.extend(losses.into_iter().map(|loss| note(host, DEFAULT, loss)));
        }
    }
    if parts.iter().all(is_usable) && (host != CodingAgent::Cursor || parts.len() < 2) {
        if parts.iter().all(|part| part.file == DEFAULT) {
            return Ok(None);
        }
        return Ok(one_or_many(
            parts.iter().map(|part| json!(format!("./{}", part.file))).collect(),
        ));
    }
    let mut events = Object::new();
    for SourceSettings { file, node, .. } in &parts {
        translate(host, node, &mut events, &mut |loss| diagnostics.push(note(host, file, loss)));
    }
    Ok(match host {
        CodingAgent::Codex => Some(json!({ "hooks": events })),
        CodingAgent::Claude if events.is_empty() => None,
        CodingAgent::Claude => Some(Value::Object(events)),
        CodingAgent::Cursor => Some(json!({ "version": 1, "hooks": events })),
        _ => None,
    })
}

fn translate(
    host: CodingAgent,
    file: &Node,
    events: &mut Object,
    report_dropped: &mut impl FnMut(Fault),
) {
    let written = file.get("hooks").unwrap_or(file).pairs().iter();
    for (event, groups) in
        written.filter(|(event, groups)| !is_comment(event) && groups.as_text().is_none())
    {
        let mut own = event_name(host, event);
        if own.is_none() {
            report_dropped(groups.fault(format!("fires no event like `{event}`")));
            // Codex ignores events that it does not know, and Plugwright finds them in its manifest.
            if host == CodingAgent::Codex {
                own = HookHandler::canonical_event(event).map(str::to_owned);
            }
        }
        let Some(own) = own else { continue };
        let mut derived = Vec::new();
        for group in groups.one_or_many() {
            let members = group.get("hooks").map_or(std::slice::from_ref(group), Node::one_or_many);
            let handlers: Vec<_> = members
                .iter()
                .filter_map(|member| handler(host, &own, member, report_dropped))
                .collect();
            let with_matcher = |mut object: Object| {
                if let Some(matcher) = group.get("matcher") {
                    object.shift_insert(0, "matcher".to_owned(), value(matcher));
                }
                Value::Object(object)
            };
            match host {
                CodingAgent::Cursor => derived.extend(handlers.into_iter().map(with_matcher)),
                _ if handlers.is_empty() => {}
                _ => derived
                    .push(with_matcher(Object::from_iter([("hooks".to_owned(), json!(handlers))]))),
            }
        }
        if !derived.is_empty()
            && let Value::Array(known) = events.entry(own).or_insert(json!([]))
        {
            known.extend(derived);
        }
    }
}

fn handler(
    host: CodingAgent,
    event: &str,
    node: &Node,
    report_dropped: &mut impl FnMut(Fault),
) -> Option<Object> {
    let Value::Object(mut handler) = value(node) else { return None };
    let kind = node.get("type").and_then(Node::as_text).unwrap_or("command");
    if !handler_kinds(host, event).contains(&kind) {
        report_dropped(
            node.fault(format!("runs no `{kind}` handler for `{event}`, so this hook is left out")),
        );
        return None;
    }
    handler.shift_remove("matcher");
    let blocks = handler.shift_remove("failClosed") == Some(json!(true))
        || handler.get("onFailure") == Some(&json!("block"));
    if let Some(command) = node.get("command").and_then(Node::as_text) {
        let mut command = respell_folders(host, command);
        if let Ok(Some(args)) = node.texts("args") {
            let args: Vec<_> = args.iter().map(|arg| respell_folders(host, arg)).collect();
            if host == CodingAgent::Claude {
                handler.insert("args".to_owned(), json!(args));
            } else {
                handler.shift_remove("args");
                let words: Vec<_> =
                    [command].iter().chain(&args).map(|word| quoted(word)).collect();
                command = words.join(" ");
            }
        }
        handler.insert("command".to_owned(), json!(command));
    }
    if let Some(seconds) = handler.get("timeout").and_then(Value::as_f64)
        && host == CodingAgent::Codex
    {
        handler.insert("timeout".to_owned(), json!(seconds.ceil() as u64));
    }
    if host != CodingAgent::Cursor {
        handler.shift_insert(0, "type".to_owned(), json!(kind));
        if blocks {
            handler.insert("onFailure".to_owned(), json!("block"));
        }
        return Some(handler);
    }
    handler.shift_remove("onFailure");
    if blocks {
        handler.insert("failClosed".to_owned(), json!(true));
    }
    let left_out: Vec<_> =
        handler.keys().filter(|key| !CURSOR_KEYS.contains(&key.as_str())).collect();
    if !left_out.is_empty() {
        report_dropped(
            node.fault(format!("runs a `{event}` hook without its {}", some_of(left_out))),
        );
    }
    handler.retain(|key, _| CURSOR_KEYS.contains(&key.as_str()));
    Some(handler)
}

/// One word for a shell, in which `${…}` is still filled in.
fn quoted(word: &str) -> String {
    if !word.is_empty() && word.chars().all(|c| c.is_ascii_alphanumeric() || "-_./".contains(c)) {
        return word.to_owned();
    }
    let escaped = ["\\", "\"", "`", "$"]
        .iter()
        .fold(word.to_owned(), |word, mark| word.replace(mark, &format!("\\{mark}")));
    format!("\"{}\"", escaped.replace("\\${", "${"))
}
