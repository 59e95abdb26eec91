//! The plugin formats. Each has one file here, which holds all its [`Rules`] as one value.
//!
//! Other code asks for a rule by name and never compares dialects. To add a format, write its
//! file and name it in the list below.

mod agent_plugins;
mod claude;
mod codex;
mod cursor;
mod rules;
mod service;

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
            pub fn rules(self) -> &'static Rules {
                match self {
                    $(Self::$variant => &$rules,)*
                }
            }
        }
    };
}

dialects! {
    /// A root `plugin.json` under the Agent Plugins 1.0 schema.
    AgentPlugins => agent_plugins::RULES,
    /// `.codex-plugin/plugin.json`.
    Codex => codex::RULES,
    /// `.claude-plugin/plugin.json`.
    Claude => claude::RULES,
    /// `.cursor-plugin/plugin.json`.
    Cursor => cursor::RULES,
    /// A root `plugin.json` with `capabilities`, or a flat catalog of such plugins.
    Service => service::RULES,
}

impl Dialect {
    /// The manifest that several formats share. Its content tells which format it is in.
    pub const ROOT_MANIFEST: &str = "plugin.json";
    /// The catalog that lies in no format's own folder.
    pub const ROOT_CATALOG: &str = "marketplace.json";
    /// The rules for files that name no format, such as a folder of skills or the root catalog.
    pub const FALLBACK: Self = Self::Claude;

    /// Every place of a manifest, with its format. The first that exists is the manifest.
    pub fn manifest_files() -> impl Iterator<Item = (Self, &'static str)> {
        let root = (Self::AgentPlugins, Self::ROOT_MANIFEST);
        std::iter::once(root).chain(Self::files(|rules| rules.manifests))
    }

    /// Every place of a catalog, with its format. The first that exists is the catalog.
    pub fn catalog_files() -> impl Iterator<Item = (Self, &'static str)> {
        Self::files(|rules| rules.catalogs).chain([(Self::FALLBACK, Self::ROOT_CATALOG)])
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
