//! MCP servers in another host's terms.

use std::iter::once;

use plugwright_manifest::codes::SERVER_INVALID;
use plugwright_manifest::syntax::{Fault, Node, parse_json};
use plugwright_manifest::variables::{self, ROOT_NAMES};
use plugwright_manifest::{Diagnostic, Dialect, PackagePath};
use serde_json::{Value, json};

use super::Object;
use super::derive::{Original, Part, note, value};
use crate::files::Files;
use crate::hosts::servers;
use crate::{Vendor, some_of};

/// The value of `mcpServers`: nothing or a path if the host can use the author's file as it is.
pub(super) fn derive(
    original: &Original<'_>,
    host: Vendor,
    said: &mut Vec<Diagnostic>,
) -> Result<Option<Value>, Diagnostic> {
    let dialect = original.reading.manifest.dialect;
    let defaults: &[&str] = match dialect {
        Dialect::AgentPlugins => &["mcp.json"],
        Dialect::Cursor => &[".mcp.json", "mcp.json"],
        _ => &[".mcp.json"],
    };
    let parts = original.parts(defaults, &original.reading.manifest.mcp_servers)?;
    let (mut derived, mut is_same) = (Object::new(), true);
    for Part { file, node, .. } in &parts {
        // Plugwright takes these wrappers too, and the other hosts do not.
        let wrapped = ["mcp_servers", "servers"]
            .into_iter()
            .find_map(|key| node.get(key))
            .filter(|_| servers::listed(node).is_err());
        is_same &= wrapped.is_none();
        let unusable = |fault: Fault| {
            Diagnostic::new(SERVER_INVALID, fault.message).in_file(file).at_line(fault.line)
        };
        for (name, written) in servers::listed(wrapped.unwrap_or(node)).map_err(unusable)? {
            let Value::Object(settings) = value(written) else { continue };
            let mut server =
                Server { files: original.files, settings: settings.clone(), lost: Vec::new() };
            if host == Vendor::Codex {
                server.for_codex()
            } else {
                server.for_others(host, dialect)
            }
            is_same &= server.settings == settings;
            let losses = server.losses(host, name).into_iter();
            said.extend(losses.map(|message| note(host, file, Fault::new(written.line, message))));
            derived.insert(name.clone(), Value::Object(server.settings));
        }
    }
    let default = if host == Vendor::Cursor { "mcp.json" } else { ".mcp.json" };
    Ok(match &parts[..] {
        [] => None,
        [Part { file, is_inline: false, .. }] if is_same => {
            (file != default).then(|| json!(format!("./{file}")))
        }
        _ => Some(Value::Object(derived)),
    })
}

struct Server<'a> {
    files: &'a Files,
    settings: Object,
    /// The keys that were left out.
    lost: Vec<&'static str>,
}

impl Server<'_> {
    /// Codex fills in no variable, but has keys that name one, and can start in the plugin's folder.
    fn for_codex(&mut self) {
        let is_root =
            |cwd: &str| matches!(variables::expand_roots(cwd, ".", None).as_str(), "." | "./");
        if self.settings.contains_key("command")
            && self.settings.get("cwd").and_then(Value::as_str).is_none_or(is_root)
        {
            let before = self.settings.clone();
            self.rewrite(|text| {
                variables::expand(text, |name, _| {
                    ROOT_NAMES.contains(&name).then(|| ".".to_owned())
                })
            });
            if self.settings != before {
                self.settings.insert("cwd".to_owned(), json!("."));
            }
        }
        for (name, text) in self.take_members("env") {
            match only_variable(text.as_str().unwrap_or_default()) {
                Some(variable) if variable == name => {
                    if let Value::Array(passed) =
                        self.settings.entry("env_vars").or_insert(json!([]))
                    {
                        passed.push(json!(name));
                    }
                }
                _ => self.put_member("env", name, text),
            }
        }
        for (name, text) in self.take_members("headers") {
            let written = text.as_str().unwrap_or_default();
            let token = written
                .strip_prefix("Bearer ")
                .filter(|_| name.eq_ignore_ascii_case("authorization"));
            match (token.and_then(only_variable), only_variable(written)) {
                (Some(variable), _) => {
                    drop(self.settings.insert("bearer_token_env_var".to_owned(), json!(variable)))
                }
                (_, Some(variable)) => self.put_member("env_http_headers", name, json!(variable)),
                _ => self.put_member("http_headers", name, text),
            }
        }
        self.rename("headersHelper", "http_headers_helper", Some);
        self.rename("timeout", "tool_timeout_sec", |millis| Some(json!(millis.as_f64()? / 1000.0)));
        // Cursor's `auth` is an object, for which Codex would skip the server.
        if self.settings.get("auth").is_some_and(Value::is_object) {
            self.leave_out(&["auth"]);
        }
        if let Some(Value::String(scopes)) = self
            .settings
            .get_mut("oauth")
            .and_then(|oauth| oauth.as_object_mut()?.shift_remove("scopes"))
        {
            self.settings.insert("scopes".to_owned(), scopes.split_whitespace().collect());
        }
    }

    /// Claude Code and Cursor have no working folder, and take variables anywhere.
    fn for_others(&mut self, host: Vendor, dialect: Dialect) {
        self.anchor_paths(dialect);
        self.rewrite(|text| host.respell_folders(text));
        // Claude Code would pass an unset variable on as it is written.
        let default = if host == Vendor::Claude { ":-" } else { "" };
        let passed = self.settings.shift_remove("env_vars").unwrap_or_default();
        for name in passed
            .as_array()
            .into_iter()
            .flatten()
            .filter_map(|item| item.get("name").unwrap_or(item).as_str())
        {
            self.put_member("env", name.to_owned(), json!(format!("${{{name}{default}}}")));
        }
        for (name, text) in self.take_members("http_headers") {
            self.put_member("headers", name, text);
        }
        for (name, variable) in self.take_members("env_http_headers") {
            self.put_member(
                "headers",
                name,
                json!(format!("${{{}}}", variable.as_str().unwrap_or_default())),
            );
        }
        if let Some(Value::String(variable)) = self.settings.shift_remove("bearer_token_env_var") {
            self.put_member(
                "headers",
                "Authorization".to_owned(),
                json!(format!("Bearer ${{{variable}}}")),
            );
        }
        if host == Vendor::Claude {
            if self.settings.contains_key("url") {
                self.settings.entry("type").or_insert(json!("http"));
            }
            self.rename("http_headers_helper", "headersHelper", Some);
            self.rename("tool_timeout_sec", "timeout", |seconds| {
                Some(json!((seconds.as_f64()? * 1000.0).round() as u64))
            });
            if let Some(Value::Array(scopes)) = self.settings.shift_remove("scopes") {
                let scopes: Vec<_> = scopes.iter().filter_map(Value::as_str).collect();
                self.put_member("oauth", "scopes".to_owned(), json!(scopes.join(" ")));
            }
        }
        self.leave_out(&[
            "cwd",
            "enabled",
            "enabled_tools",
            "disabled_tools",
            "default_tools_approval_mode",
            "tools",
            "oauth_resource",
        ]);
    }

    /// Spells out the files that the command line finds through its working folder.
    fn anchor_paths(&mut self, dialect: Dialect) {
        let cwd = self
            .settings
            .get("cwd")
            .and_then(Value::as_str)
            .map(|cwd| variables::expand_roots(cwd, ".", None));
        let folder = cwd.or((dialect == Dialect::AgentPlugins).then(|| ".".to_owned()));
        let anchored = |word: &str| {
            let path =
                PackagePath::parse(&format!("{}/{word}", folder.as_deref().unwrap_or("."))).ok()?;
            let is_file = word.starts_with("./")
                || !word.starts_with('/') && path.under(&self.files.root).is_file();
            is_file.then(|| json!(format!("${{PLUGIN_ROOT}}/{}", path.as_str())))
        };
        for (key, setting) in &mut self.settings {
            let words = match (key.as_str(), setting) {
                ("command", command)
                    if command.as_str().is_some_and(|command| command.contains('/')) =>
                {
                    std::slice::from_mut(command)
                }
                ("args", Value::Array(args)) if folder.is_some() => args,
                _ => continue,
            };
            for word in words {
                if let Some(anchored) = word.as_str().and_then(anchored) {
                    *word = anchored;
                }
            }
        }
    }

    /// What is left out, and what the host would still not take.
    fn losses(&self, host: Vendor, name: &str) -> Vec<String> {
        let node =
            parse_json(&json!(self.settings).to_string()).map_or(Node::EMPTY_MAP, |(node, _)| node);
        let remaining = servers::check(host, name, &node, &[]).unwrap_or_else(|fault| vec![fault]);
        let left_out =
            format!("has no counterpart of {} for the server `{name}`", some_of(&self.lost));
        once(left_out)
            .filter(|_| !self.lost.is_empty())
            .chain(remaining.into_iter().map(|fault| fault.message))
            .collect()
    }

    fn rewrite(&mut self, change: impl Fn(&str) -> String) {
        let mut values: Vec<_> = self.settings.values_mut().collect();
        while let Some(value) = values.pop() {
            match value {
                Value::String(text) => *text = change(text),
                Value::Array(items) => values.extend(items),
                Value::Object(members) => values.extend(members.values_mut()),
                _ => {}
            }
        }
    }

    fn rename(&mut self, from: &str, to: &str, convert: impl FnOnce(Value) -> Option<Value>) {
        if let Some(value) = self.settings.shift_remove(from).and_then(convert) {
            self.settings.entry(to).or_insert(value);
        }
    }

    fn leave_out(&mut self, keys: &[&'static str]) {
        self.lost.extend(keys.iter().filter(|key| self.settings.shift_remove(**key).is_some()));
    }

    fn take_members(&mut self, key: &str) -> Object {
        let members = self
            .settings
            .get(key)
            .and_then(Value::as_object)
            .filter(|members| !members.is_empty())
            .cloned();
        members.inspect(|_| drop(self.settings.shift_remove(key))).unwrap_or_default()
    }

    fn put_member(&mut self, key: &str, name: String, value: Value) {
        if let Value::Object(members) = self.settings.entry(key).or_insert(json!({})) {
            members.entry(name).or_insert(value);
        }
    }
}

/// The name in a text that is one environment variable and no more, with no default or an empty one.
fn only_variable(text: &str) -> Option<&str> {
    let inside = text.strip_prefix("${")?.strip_suffix('}')?;
    let name = inside.strip_suffix(":-").unwrap_or(inside);
    let is_plain = !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    (is_plain && !servers::is_foreign_folder(name, &[])).then_some(name)
}
