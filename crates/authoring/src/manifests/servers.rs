//! MCP servers in another host's terms.

use plugwright_manifest::codes::SERVER_INVALID;
use plugwright_manifest::syntax::{Fault, Node, parse_json};
use plugwright_manifest::variables::{self, ROOT_NAMES};
use plugwright_manifest::{CodingAgent, Diagnostic, Dialect, PackagePath};
use serde_json::{Value, json};

use super::Object;
use super::derive::{SourceManifest, SourceSettings, note, value};
use super::folders::respell_folders;
use crate::files::PluginFiles;
use crate::hosts::servers;
use crate::some_of;

/// The value of `mcpServers`: nothing or a path if the host can use the author's file as it is.
pub(super) fn derive(
    original: &SourceManifest<'_>,
    host: CodingAgent,
    diagnostics: &mut Vec<Diagnostic>,
) -> Result<Option<Value>, Diagnostic> {
    let manifest = &original.parsed.manifest;
    let parts = original.parts(manifest.default_server_files(), &manifest.mcp_servers)?;
    let mut derived = Object::new();
    let mut is_same = true;
    for SourceSettings { file, node, .. } in &parts {
        // Plugwright takes these wrappers too, and the other hosts do not.
        let wrapper = ["mcp_servers", "servers"].into_iter().find_map(|key| node.get(key));
        let wrapped = if servers::listed(node).is_err() { wrapper } else { None };
        is_same &= wrapped.is_none();
        let unusable = |fault: Fault| {
            Diagnostic::new(SERVER_INVALID, fault.message).in_file(file).at_line(fault.line)
        };
        for (name, written) in servers::listed(wrapped.unwrap_or(node)).map_err(unusable)? {
            let Value::Object(settings) = value(written) else { continue };
            let mut server =
                Server { files: original.files, settings: settings.clone(), lost: Vec::new() };
            if host == CodingAgent::Codex {
                server.for_codex()
            } else {
                server.for_others(host, manifest.dialect)
            }
            is_same &= server.settings == settings;
            let losses = server.losses(host, name).into_iter();
            diagnostics
                .extend(losses.map(|message| note(host, file, Fault::new(written.line, message))));
            derived.insert(name.clone(), Value::Object(server.settings));
        }
    }
    let default = if host == CodingAgent::Cursor { "mcp.json" } else { ".mcp.json" };
    Ok(match &parts[..] {
        [] => None,
        [SourceSettings { file, is_inline: false, .. }] if is_same => {
            if file == default {
                None
            } else {
                Some(json!(format!("./{file}")))
            }
        }
        _ => Some(Value::Object(derived)),
    })
}

struct Server<'a> {
    files: &'a PluginFiles,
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
                    if ROOT_NAMES.contains(&name) { Some(".".to_owned()) } else { None }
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
            let is_authorization = name.eq_ignore_ascii_case("authorization");
            let token = if is_authorization { written.strip_prefix("Bearer ") } else { None };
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
    fn for_others(&mut self, host: CodingAgent, dialect: Dialect) {
        self.anchor_paths(dialect);
        self.rewrite(|text| respell_folders(host, text));
        // Claude Code would pass an unset variable on as it is written.
        let default = if host == CodingAgent::Claude { ":-" } else { "" };
        let passed = self.settings.shift_remove("env_vars").unwrap_or_default();
        let items = passed.as_array().into_iter().flatten();
        for name in items.filter_map(|item| item.get("name").unwrap_or(item).as_str()) {
            self.put_member("env", name.to_owned(), json!(format!("${{{name}{default}}}")));
        }
        for (name, text) in self.take_members("http_headers") {
            self.put_member("headers", name, text);
        }
        for (name, variable) in self.take_members("env_http_headers") {
            let variable = variable.as_str().unwrap_or_default();
            self.put_member("headers", name, json!(format!("${{{variable}}}")));
        }
        if let Some(Value::String(variable)) = self.settings.shift_remove("bearer_token_env_var") {
            let value = json!(format!("Bearer ${{{variable}}}"));
            self.put_member("headers", "Authorization".to_owned(), value);
        }
        if host == CodingAgent::Claude {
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
        let folder = match self.settings.get("cwd").and_then(Value::as_str) {
            Some(cwd) => Some(variables::expand_roots(cwd, ".", None)),
            None if dialect.rules().starts_servers_in_plugin_root => Some(".".to_owned()),
            None => None,
        };
        let anchored = |word: &str| {
            let path =
                PackagePath::parse(&format!("{}/{word}", folder.as_deref().unwrap_or("."))).ok()?;
            let is_file = word.starts_with("./")
                || !word.starts_with('/') && path.under(&self.files.root).is_file();
            if is_file { Some(json!(format!("${{PLUGIN_ROOT}}/{}", path.as_str()))) } else { None }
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
    fn losses(&self, host: CodingAgent, name: &str) -> Vec<String> {
        let node =
            parse_json(&json!(self.settings).to_string()).map_or(Node::EMPTY_MAP, |(node, _)| node);
        let remaining = servers::check(host, name, &node, &[]).unwrap_or_else(|fault| vec![fault]);
        let mut losses: Vec<_> = remaining.into_iter().map(|fault| fault.message).collect();
        if !self.lost.is_empty() {
            let keys = some_of(&self.lost);
            losses.insert(0, format!("has no counterpart of {keys} for the server `{name}`"));
        }
        losses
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
        for key in keys {
            if self.settings.shift_remove(*key).is_some() {
                self.lost.push(key);
            }
        }
    }

    fn take_members(&mut self, key: &str) -> Object {
        let members =
            self.settings.get(key).and_then(Value::as_object).cloned().unwrap_or_default();
        if !members.is_empty() {
            self.settings.shift_remove(key);
        }
        members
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
    if is_plain && !servers::is_foreign_folder(name, &[]) { Some(name) } else { None }
}
