//! What a plugin says about itself.

mod interface;
mod other_keys;
pub(crate) mod portable;
pub(crate) mod resources;
pub(crate) mod vendor;

use serde::{Deserialize, Serialize};

pub use self::interface::Interface;
pub use self::other_keys::OtherKeys;
use crate::dialect::DefaultPath;
use crate::syntax::Node;
use crate::{
    Dialect, ExtensionProcess, Hint, PackagePath, Permissions, RangeError, Remedy, VersionRange,
};

/// A plugin's manifest, generic over how it points at the files of its package.
///
/// It holds only what is declared. [`Discovery`](crate::Discovery) adds the defaults.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct PluginManifest<Resource> {
    /// The rules that it was read by.
    pub dialect: Dialect,
    /// The namespace of the plugin's skills. It may differ from the name in the id.
    pub name: String,
    /// The version as written.
    pub version: Option<String>,
    /// What the plugin is for.
    pub description: Option<String>,
    /// Words to find it by.
    pub keywords: Vec<String>,
    /// How a host presents it.
    pub interface: Interface<Resource>,
    /// Folders to search for skills.
    pub skills: Vec<Resource>,
    /// The `SKILL.md` that introduces the plugin to a new user.
    pub onboarding_skill: Option<Resource>,
    /// MCP servers.
    pub mcp_servers: Vec<Source<Resource>>,
    /// The file that declares its apps.
    pub apps: Option<Resource>,
    /// Hooks.
    pub hooks: Vec<Source<Resource>>,
    /// Commands, which load as skills.
    pub commands: Vec<Source<Resource>>,
    /// Agent roles.
    pub agents: Vec<Resource>,
    /// Rules, which a host adds to the model's instructions.
    pub rules: Vec<Resource>,
    /// Output styles.
    pub output_styles: Vec<Resource>,
    /// Language servers.
    pub language_servers: Vec<Source<Resource>>,
    /// Other plugins that it needs.
    pub dependencies: Vec<Dependency>,
    /// Values that it asks the user for.
    pub user_config: Vec<UserOption>,
    /// What it needs inside a sandbox. A plugin that declares this is sandboxed by default.
    pub permissions: Option<Permissions>,
    /// Programs for capabilities from outside.
    pub processes: Vec<ExtensionProcess>,
    /// What it says that Plugwright itself does not read.
    pub other_keys: OtherKeys,
}

/// A declaration that lies in a file of its own, or in the manifest.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Source<Resource> {
    /// In this file or folder.
    Path(Resource),
    /// In the manifest or the catalog entry.
    Inline(InlineValue),
}

/// A declaration written into a manifest or a catalog entry.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct InlineValue {
    pub(crate) file: String,
    pub(crate) node: Node,
}

impl InlineValue {
    /// The declaration as compact JSON.
    pub fn json(&self) -> String {
        self.node.canonical_json()
    }

    /// The file that holds the declaration, and its tree.
    pub fn written(&self) -> (&str, &Node) {
        (&self.file, &self.node)
    }
}

/// Another plugin that this one needs.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Dependency {
    /// Its name.
    pub name: String,
    /// Its marketplace, if not this plugin's own.
    pub marketplace: Option<String>,
    /// The versions that will do, as written. See [`versions`](Self::versions).
    pub range: Option<String>,
}

impl Dependency {
    /// The versions that will do for a plugin of this dialect; `None` means any.
    pub fn versions(&self, dialect: Dialect) -> Result<Option<VersionRange>, RangeError> {
        self.range.as_deref().map(dialect.rules().parse_range).transpose()
    }
}

/// A value that the user supplies, used as `${user_config.KEY}`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct UserOption {
    /// The `KEY`.
    pub key: String,
    /// What to ask for.
    pub description: Option<String>,
    /// The value when the user gives none.
    pub default: Option<String>,
    /// Whether the plugin cannot work without it.
    pub required: bool,
    /// Whether it is a secret, which must not reach a prompt.
    pub sensitive: bool,
    /// Set if it takes several values, which become several arguments: the items of its default.
    #[serde(default)]
    pub default_items: Option<Vec<String>>,
}

impl UserOption {
    /// An optional value without a default, which is a secret if `declaration` says so.
    pub(crate) fn declared(key: String, declaration: &Node) -> Self {
        Self {
            key,
            description: None,
            default: None,
            required: false,
            // A flag that cannot be read must not let a secret through.
            sensitive: declaration.flag("sensitive").map_or(true, |flag| flag.unwrap_or(false)),
            default_items: None,
        }
    }

    /// Whether its value is kept out of the config: it is sensitive, or named like a secret.
    pub fn is_secret(&self) -> bool {
        self.sensitive || crate::variables::is_secret_name(&self.key)
    }

    /// A hint that says how to give it a value in `plugin`, which is an id or a folder's name.
    pub fn how_to_set(&self, plugin: &str) -> Hint {
        let key = &self.key;
        // The plugin chooses the key, and the user pastes the command into a shell.
        let is_plain = key.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c));
        if !is_plain || plugin.parse::<crate::PluginId>().is_err() {
            return format!("set `{key}` under `[plugins.\"{plugin}\".options]` in `config.toml`")
                .into();
        }
        let setting = format!("plugins.{plugin}.options.{key}");
        if self.is_secret() {
            Remedy::SetSecret { key: setting }.worded("run {}, which asks for the value")
        } else {
            Remedy::Set { key: setting, example: None }.run()
        }
    }
}

impl<Resource> PluginManifest<Resource> {
    /// A manifest that declares nothing but its name.
    pub fn new(dialect: Dialect, name: impl Into<String>) -> Self {
        Self {
            dialect,
            name: name.into(),
            version: None,
            description: None,
            keywords: Vec::new(),
            interface: Interface::default(),
            skills: Vec::new(),
            onboarding_skill: None,
            mcp_servers: Vec::new(),
            apps: None,
            hooks: Vec::new(),
            commands: Vec::new(),
            agents: Vec::new(),
            rules: Vec::new(),
            output_styles: Vec::new(),
            language_servers: Vec::new(),
            dependencies: Vec::new(),
            user_config: Vec::new(),
            permissions: None,
            processes: Vec::new(),
            other_keys: OtherKeys::default(),
        }
    }

    /// The name to show a person.
    pub fn display_name(&self) -> &str {
        self.interface.display_name.as_deref().unwrap_or(&self.name)
    }

    /// The files that are searched for MCP servers besides the declared ones.
    pub fn default_server_files(&self) -> Vec<PackagePath> {
        DefaultPath::applied(self.dialect.rules().defaults.servers, !self.mcp_servers.is_empty())
    }

    /// The files that are searched for hooks besides the declared ones.
    pub fn default_hook_files(&self) -> Vec<PackagePath> {
        DefaultPath::applied(self.dialect.rules().defaults.hooks, !self.hooks.is_empty())
    }

    /// Turns every resource, icons included, into another type. Inline values pass through.
    pub fn try_map_resources<Mapped, Error>(
        self,
        mut map: impl FnMut(Resource) -> Result<Mapped, Error>,
    ) -> Result<PluginManifest<Mapped>, Error> {
        let mut sources = |sources: Vec<Source<Resource>>| {
            let mapped = sources.into_iter().map(|source| match source {
                Source::Path(resource) => map(resource).map(Source::Path),
                Source::Inline(value) => Ok(Source::Inline(value)),
            });
            mapped.collect::<Result<Vec<_>, Error>>()
        };
        Ok(PluginManifest {
            mcp_servers: sources(self.mcp_servers)?,
            hooks: sources(self.hooks)?,
            commands: sources(self.commands)?,
            language_servers: sources(self.language_servers)?,
            interface: self.interface.try_map_resources(&mut map)?,
            skills: self.skills.into_iter().map(&mut map).collect::<Result<_, _>>()?,
            onboarding_skill: self.onboarding_skill.map(&mut map).transpose()?,
            apps: self.apps.map(&mut map).transpose()?,
            agents: self.agents.into_iter().map(&mut map).collect::<Result<_, _>>()?,
            rules: self.rules.into_iter().map(&mut map).collect::<Result<_, _>>()?,
            output_styles: self
                .output_styles
                .into_iter()
                .map(&mut map)
                .collect::<Result<_, _>>()?,
            dialect: self.dialect,
            name: self.name,
            version: self.version,
            description: self.description,
            keywords: self.keywords,
            dependencies: self.dependencies,
            user_config: self.user_config,
            permissions: self.permissions,
            processes: self.processes,
            other_keys: self.other_keys,
        })
    }

    pub(crate) fn declares_components(&self) -> bool {
        let lists = [&self.mcp_servers, &self.hooks, &self.commands];
        !(self.skills.is_empty()
            && self.agents.is_empty()
            && self.processes.is_empty()
            && lists.iter().all(|list| list.is_empty()))
    }
}
