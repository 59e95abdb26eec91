//! The plugin formats. Each has one file here, which holds all its [`Rules`] as one value.
//!
//! Other code asks for a rule by name and never compares dialects. To add a format, write its
//! file and name it in the list below. The value is a `static`, since a `const` would be copied into
//! every part of a program that asks for a rule, and each copy relocated at every start.

mod agent_plugins;
mod claude;
mod codex;
mod copilot;
mod cursor;
mod gemini;
mod mcpb;
mod rules;
mod service;
pub(crate) mod translate;

use std::fmt;

use serde::{Deserialize, Serialize};

pub(crate) use self::rules::DefaultPath;
pub use self::rules::Rules;

macro_rules! dialects {
    ($($(#[$doc:meta])* $variant:ident => $rules:expr,)*) => {
        /// The format that a manifest or catalog is written in.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[serde(rename_all = "kebab-case")]
        #[non_exhaustive]
        pub enum Dialect {
            $($(#[$doc])* $variant,)*
        }

        impl Dialect {
            /// Every format, in the order in which manifests and catalogs are looked for.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// Where the format keeps its files, and how they are read.
            pub const fn rules(self) -> &'static Rules {
                match self {
                    $(Self::$variant => &$rules,)*
                }
            }
        }
    };
}

dialects! {
    /// A root `plugin.json` under the Agent Plugins 1.0 or 1.1 schema.
    AgentPlugins => agent_plugins::RULES,
    /// `.codex-plugin/plugin.json`.
    Codex => codex::RULES,
    /// `.claude-plugin/plugin.json`.
    Claude => claude::RULES,
    /// `.cursor-plugin/plugin.json`.
    Cursor => cursor::RULES,
    /// A root `plugin.json` with `capabilities`, or a flat catalog of such plugins.
    Service => service::RULES,
    /// `.plugin/plugin.json`, `.github/plugin/plugin.json`, or a root `plugin.json` with no schema.
    Copilot => copilot::RULES,
    /// `gemini-extension.json`.
    Gemini => gemini::RULES,
    /// The `manifest.json` of an MCP bundle.
    Mcpb => mcpb::RULES,
}

impl Dialect {
    /// The manifest that several formats share. Its content tells which format it is in.
    pub const ROOT_MANIFEST: &str = "plugin.json";
    /// The catalog that lies in no format's own folder.
    pub const ROOT_CATALOG: &str = "marketplace.json";
    /// The rules for files that name no format, such as a folder of skills or the root catalog.
    pub const FALLBACK: Self = Self::Claude;

    /// Every place at which a file is a manifest, with its format, in the order in which they are
    /// tried. [`Discovery`](crate::Discovery) also knows those that count by their content.
    pub fn manifest_files() -> impl Iterator<Item = (Self, &'static str)> {
        let root = (Self::AgentPlugins, Self::ROOT_MANIFEST);
        let own = Self::files(|rules| rules.manifests).filter(|(dialect, file)| {
            dialect.rules().shared_manifest.as_ref().is_none_or(|shared| shared.file != *file)
        });
        std::iter::once(root).chain(own)
    }

    /// Every place of a catalog, with its format. Of two entries with one name, the earlier counts.
    pub fn catalog_files() -> impl Iterator<Item = (Self, &'static str)> {
        let (last, first): (Vec<_>, Vec<_>) = Self::files(|rules| rules.catalogs)
            .partition(|(dialect, _)| dialect.rules().is_last_resort);
        first.into_iter().chain([(Self::FALLBACK, Self::ROOT_CATALOG)]).chain(last)
    }

    /// The formats that this one's host takes from a package with several manifests, best first.
    pub fn preferences(self) -> impl Iterator<Item = Self> {
        std::iter::once(self).chain(self.rules().host_fallback)
    }

    fn files(
        select: fn(&Rules) -> &'static [&'static str],
    ) -> impl Iterator<Item = (Self, &'static str)> {
        Self::ALL.iter().flat_map(move |&dialect| {
            select(dialect.rules()).iter().map(move |&file| (dialect, file))
        })
    }
}

impl fmt::Display for Dialect {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(self.rules().title)
    }
}
