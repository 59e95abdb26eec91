//! The parts that only Claude Code takes, and those that no agent does.

use plugwright_manifest::{PackagePath, Remedy};
use plugwright_outcome::LoadedPlugin;
use serde_json::{Map, Value};

use super::markdown::map_strings;
use super::source::PluginSource;
use super::{Renderer, pretty};
use crate::copy::Source;

impl Renderer<'_> {
    /// Adds output styles and, once they are trusted, language servers and programs.
    pub(super) fn bundle_extras(&mut self, source: &mut PluginSource<'_>) {
        let plugin = source.plugin;
        let parts = &plugin.host_parts;
        // A style can replace the agent's own instructions, and turn itself on.
        if plugin.trusted {
            for style in &parts.output_styles {
                match source.read(style) {
                    Ok(markdown) => {
                        source.add(
                            format!("output-styles/{}", style.name()),
                            Source::Text(markdown.text()),
                        );
                    }
                    Err(cause) => {
                        let part = format!("output style `{}`", style.name());
                        self.lose(&plugin.config_name, part, format!("it cannot be read: {cause}"));
                    }
                }
            }
        }
        if !plugin.host_parts_trusted {
            return;
        }
        let mut servers = Map::new();
        for server in &parts.language_servers {
            let mut declaration = serde_json::from_str(&server.json).unwrap_or_default();
            map_strings(&mut declaration, &|text| source.expand(text, &PackagePath::default()));
            servers.insert(server.name.clone(), declaration);
        }
        if !servers.is_empty() {
            source.add(".lsp.json".to_owned(), Source::Text(pretty(&Value::Object(servers))));
        }
        for program in &parts.programs {
            // A program may find its neighbours by `$0`, so it is started where they are.
            let path = program.under(&source.delivered_root());
            let path = shlex::try_quote(&path.to_string_lossy()).unwrap_or_default().into_owned();
            let script = format!("#!/bin/sh\nexec {path} \"$@\"\n");
            source.add(format!("bin/{}", program.name()), Source::Script(script));
        }
    }

    pub(super) fn lose_extras(&mut self, plugin: &LoadedPlugin) {
        let id = &plugin.config_name;
        let parts = &plugin.host_parts;
        let mut lose = |part: String, is_trusted: bool| {
            if self.agent.parts.is_some() {
                self.lose(id, part, "only Claude Code takes this from a plugin");
            } else if !is_trusted {
                self.lose_untrusted(plugin, part);
            }
        };
        for server in &parts.language_servers {
            lose(format!("language server `{}`", server.name), plugin.host_parts_trusted);
        }
        for program in &parts.programs {
            lose(format!("program `{}`", program.as_str()), plugin.host_parts_trusted);
        }
        for style in &parts.output_styles {
            lose(format!("output style `{}`", style.name()), plugin.trusted);
        }
        if plugin.service.is_some() {
            let settings = Remedy::ShowClientSettings { agent: None }.worded("see {}");
            self.lose(id, "its service", format!("only the gateway offers it; {settings}"));
        }
        if plugin.declared_apps().next().is_some() {
            self.lose(id, "apps", "they run in the backend of the agent that they were made for");
        }
    }
}
