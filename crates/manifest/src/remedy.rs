//! What a user can do about a fault, as data that each program words in its own way.

use std::fmt;
use std::sync::OnceLock;

use serde::{Deserialize, Serialize};

use crate::{CodingAgent, Hint, Permissions};

type Commands = fn(&Remedy) -> Option<String>;

static COMMANDS: OnceLock<Commands> = OnceLock::new();

/// An action that mends a fault or shows its cause. A host can offer it as a button.
///
/// It displays as an instruction that names no program, such as "log in to `web`".
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
#[non_exhaustive]
pub enum Remedy {
    /// Review a plugin and trust it.
    Trust {
        /// The plugin's id or name.
        plugin: String,
    },
    /// Review the permissions that a plugin asks for, and grant them.
    TrustInSandbox {
        /// The plugin's id or name.
        plugin: String,
    },
    /// Trust a plugin outside the sandbox.
    TrustWithoutSandbox {
        /// The plugin's id or name.
        plugin: String,
    },
    /// Trust again the plugins whose trust was lost.
    TrustAgain,
    /// Select a root as a trusted one.
    TrustRoot,
    /// Withdraw the trust in a plugin.
    RevokeTrust {
        /// The plugin's id or name.
        plugin: String,
    },
    /// Grant a sandboxed plugin more permissions.
    Allow {
        /// The plugin's id or name.
        plugin: String,
        /// What it lacks.
        permissions: Permissions,
    },
    /// Log in to a server.
    Login {
        /// The server's name.
        server: String,
    },
    /// Look at how servers have changed their tools.
    ReviewToolChanges,
    /// Accept the changed tools of a server.
    AcceptToolChanges {
        /// The server's name.
        server: String,
    },
    /// Turn a plugin on.
    Enable {
        /// The plugin's id or name.
        plugin: String,
    },
    /// Turn a plugin's server on.
    EnableServer {
        /// The plugin's id or name.
        plugin: String,
        /// The server's name.
        server: String,
    },
    /// Turn a skill on.
    EnableSkill {
        /// The skill's name.
        name: String,
    },
    /// Turn a plugin off.
    Disable {
        /// The plugin's id or name.
        plugin: String,
    },
    /// Turn off all but one of the plugins that the message names.
    DisableOthers,
    /// Turn a plugin's server off.
    DisableServer {
        /// The plugin's id or name.
        plugin: String,
        /// The server's name.
        server: String,
    },
    /// Install a plugin, or install it afresh.
    Install {
        /// The plugin's id, name or folder.
        plugin: String,
    },
    /// Install a version of a plugin that is in a range.
    InstallMatching {
        /// The plugin's id or name.
        plugin: String,
        /// The versions that will do.
        range: String,
    },
    /// Install another version of a plugin.
    InstallOtherVersion {
        /// The plugin's id or name.
        plugin: String,
    },
    /// Install the folder or file that the message names, as a plugin of its own.
    InstallAlone,
    /// Install a plugin from its marketplace's repository.
    InstallFromSource {
        /// The plugin's id or name.
        plugin: String,
    },
    /// Use a folder in place, as a plugin.
    Link,
    /// Use this folder in place, as a plugin.
    LinkFolder {
        /// The folder.
        folder: String,
    },
    /// Name the folder of a linked plugin that has none.
    LinkAgain,
    /// Add an MCP server by its command.
    AddStdioServer {
        /// Its name, where that is known.
        name: Option<String>,
    },
    /// Add an MCP server by its address.
    AddHttpServer {
        /// Its name.
        name: String,
    },
    /// Update a plugin.
    Update {
        /// The plugin's id or name.
        plugin: String,
    },
    /// Update every plugin.
    UpdateAll,
    /// Remove a plugin.
    Remove {
        /// The plugin's id or name.
        plugin: String,
    },
    /// Add a plugin to a project, which begins that project.
    BeginProject,
    /// Remove a plugin from the project.
    RemoveFromProject {
        /// The plugin's id or name.
        plugin: String,
    },
    /// Install what the project pins.
    Sync,
    /// Install the project's damaged plugins afresh.
    RepairProject,
    /// Add a marketplace.
    AddMarketplace,
    /// Fetch one more folder of a sparse marketplace.
    WidenMarketplace {
        /// The marketplace's address.
        source: String,
        /// The folder to fetch as well.
        path: String,
    },
    /// Fetch a marketplace again.
    UpdateMarketplace {
        /// The marketplace's name.
        name: String,
    },
    /// Remove a marketplace.
    RemoveMarketplace {
        /// The marketplace's name.
        name: String,
    },
    /// Give a setting a value.
    Set {
        /// The dotted key in `config.toml`.
        key: String,
        /// A value that would do.
        example: Option<String>,
    },
    /// Give a secret option a value.
    SetSecret {
        /// The dotted key in `config.toml`.
        key: String,
    },
    /// Change a marketplace's settings, by adding it.
    ManageMarketplaces,
    /// Change a linked plugin's path, by linking it.
    ManageLinks,
    /// Change whether a plugin is sandboxed, by trusting it.
    ManageSandbox,
    /// Change the rules for skills, by turning one on or off.
    ManageSkills,
    /// Look at one setting or table.
    ShowSetting {
        /// The dotted key in `config.toml`.
        key: String,
    },
    /// Look at the settings.
    ListSettings,
    /// Look at the keys that can be set.
    ListSettingKeys,
    /// Look at a plugin's details.
    ShowPlugin {
        /// The plugin's id or name.
        plugin: String,
    },
    /// Look at the installed plugins.
    ListInstalled,
    /// Look at what the marketplaces offer.
    ListAvailable,
    /// Look at what is loaded.
    ListLoaded,
    /// Look at the tools.
    ListTools,
    /// Find out why something is not available.
    Explain {
        /// The name of a plugin or of one of its parts.
        name: String,
    },
    /// Start the servers, to see what they need and offer.
    CheckServers,
    /// Look at the services' status.
    CheckServices,
    /// Connect an agent, or bring its connection up to date.
    Connect {
        /// The agent, where that is known.
        agent: Option<CodingAgent>,
        /// Whether the connection is the project's, rather than the user's.
        is_project: bool,
    },
    /// Look at the settings that make a client use the gateway and forward its hooks.
    ShowClientSettings {
        /// The agent; `None` for any MCP client.
        agent: Option<CodingAgent>,
    },
    /// Have a client forward its events to the plugins' hooks.
    ForwardHooks,
    /// Pack a plugin's release, which writes its catalog entry.
    Pack,
    /// Derive each host's manifest.
    WriteManifests,
    /// Download the model for search by meaning.
    DownloadModel,
}

impl Remedy {
    /// Has hints name this program's own command for each remedy that has one.
    ///
    /// It holds for the whole process, because hints also reach the user inside tool results and
    /// hooks' answers. Call it first thing in `main`; later calls have no effect.
    pub fn set_commands(commands: fn(&Remedy) -> Option<String>) {
        COMMANDS.get_or_init(|| commands);
    }

    /// A hint that says to run the program's command for it, or else says it in plain words.
    pub fn run(self) -> Hint {
        self.worded("run {}")
    }

    /// A hint that is `sentence` with the program's command in place of `{}`. In a program without
    /// such a command, the remedy's plain words replace the whole sentence.
    pub fn worded(self, sentence: &'static str) -> Hint {
        let plain = self.to_string();
        self.worded_or(sentence, &plain)
    }

    /// As [`worded`](Self::worded), with other plain words than the remedy's own.
    pub fn worded_or(self, sentence: &'static str, plain: &str) -> Hint {
        let text = match COMMANDS.get().and_then(|commands| commands(&self)) {
            Some(command) => sentence.replacen("{}", &format!("`{command}`"), 1),
            None => plain.to_owned(),
        };
        Hint { text, remedies: vec![self] }
    }
}

impl fmt::Display for Remedy {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Trust { plugin } => write!(formatter, "review and trust `{plugin}`"),
            Self::TrustInSandbox { plugin } => write!(
                formatter,
                "review the permissions of `{plugin}`, and trust it in the sandbox"
            ),
            Self::TrustWithoutSandbox { plugin } => {
                write!(formatter, "trust `{plugin}` without the sandbox")
            }
            Self::TrustAgain => write!(formatter, "renew your trust"),
            Self::TrustRoot => write!(formatter, "select the root as a trusted one"),
            Self::RevokeTrust { plugin } => write!(formatter, "revoke your trust in `{plugin}`"),
            Self::Allow { plugin, permissions } => {
                let listed: Vec<_> = permissions.iter().map(|one| format!("`{one}`")).collect();
                write!(formatter, "grant `{plugin}` {}", listed.join(", "))
            }
            Self::Login { server } => write!(formatter, "log in to `{server}`"),
            Self::ReviewToolChanges => write!(formatter, "review the change first"),
            Self::AcceptToolChanges { server } => {
                write!(formatter, "accept the changed tools of `{server}`")
            }
            Self::Enable { plugin } => write!(formatter, "enable `{plugin}`"),
            Self::EnableServer { plugin, server } => {
                write!(formatter, "enable the server `{server}` of `{plugin}`")
            }
            Self::EnableSkill { name } => write!(formatter, "enable the skill `{name}`"),
            Self::Disable { plugin } => write!(formatter, "disable `{plugin}`"),
            Self::DisableOthers => write!(formatter, "disable the others"),
            Self::DisableServer { plugin, server } => {
                write!(formatter, "disable the server `{server}` of `{plugin}`")
            }
            Self::Install { plugin } => write!(formatter, "install `{plugin}`"),
            Self::InstallMatching { plugin, range } => {
                write!(formatter, "install a version of `{plugin}` that matches `{range}`")
            }
            Self::InstallOtherVersion { plugin } => {
                write!(formatter, "install another version of `{plugin}`")
            }
            Self::InstallAlone => write!(formatter, "install it as a plugin of its own"),
            Self::InstallFromSource { plugin } => {
                write!(formatter, "install `{plugin}` from its marketplace's repository")
            }
            Self::Link => write!(formatter, "link its folder"),
            Self::LinkFolder { folder } => write!(formatter, "link the folder `{folder}`"),
            Self::LinkAgain => write!(formatter, "link its folder again"),
            Self::AddStdioServer { .. } => write!(formatter, "add the server by its command"),
            Self::AddHttpServer { name } => {
                write!(formatter, "add the server `{name}` by its address")
            }
            Self::Update { plugin } => write!(formatter, "update `{plugin}`"),
            Self::UpdateAll => write!(formatter, "update the plugins"),
            Self::Remove { plugin } => write!(formatter, "remove `{plugin}`"),
            Self::BeginProject => write!(formatter, "begin a project by adding a plugin to it"),
            Self::RemoveFromProject { plugin } => {
                write!(formatter, "remove `{plugin}` from the project")
            }
            Self::Sync => write!(formatter, "sync the project"),
            Self::RepairProject => write!(formatter, "reinstall the project's plugins"),
            Self::AddMarketplace => write!(formatter, "add a marketplace"),
            Self::WidenMarketplace { source, path } => {
                write!(formatter, "add the marketplace `{source}` with the sparse path `{path}`")
            }
            Self::UpdateMarketplace { name } => {
                write!(formatter, "update the marketplace `{name}`")
            }
            Self::RemoveMarketplace { name } => {
                write!(formatter, "remove the marketplace `{name}`")
            }
            Self::Set { key, example: Some(example) } => {
                write!(formatter, "give `{key}` a value such as `{example}`")
            }
            Self::Set { key, example: None } => write!(formatter, "give `{key}` a value"),
            Self::SetSecret { key } => write!(formatter, "give the secret `{key}` a value"),
            Self::ManageMarketplaces => write!(formatter, "add the marketplace again"),
            Self::ManageLinks => write!(formatter, "link the plugin again"),
            Self::ManageSandbox => write!(formatter, "trust the plugin again"),
            Self::ManageSkills => write!(formatter, "turn the skill on or off"),
            Self::ShowSetting { key } => write!(formatter, "look at `{key}` in the settings"),
            Self::ListSettings => write!(formatter, "look at the settings"),
            Self::ListSettingKeys => write!(formatter, "look at the list of keys"),
            Self::ShowPlugin { plugin } => write!(formatter, "look at the details of `{plugin}`"),
            Self::ListInstalled => write!(formatter, "look at the installed plugins"),
            Self::ListAvailable => write!(formatter, "look at what the marketplaces offer"),
            Self::ListLoaded => write!(formatter, "look at what is loaded"),
            Self::ListTools => write!(formatter, "look at the names of the tools"),
            Self::Explain { name } => write!(formatter, "look at the diagnosis of `{name}`"),
            Self::CheckServers => write!(formatter, "check the servers by starting them"),
            Self::CheckServices => write!(formatter, "look at the services' status"),
            Self::Connect { agent: Some(agent), .. } => write!(formatter, "connect {agent} again"),
            Self::Connect { agent: None, .. } => write!(formatter, "connect the agent"),
            Self::ShowClientSettings { .. } => {
                write!(formatter, "look at the settings for the client")
            }
            Self::ForwardHooks => write!(formatter, "forward the client's events to the hooks"),
            Self::Pack => write!(formatter, "pack the release"),
            Self::DownloadModel => write!(formatter, "download the model"),
            Self::WriteManifests => write!(formatter, "derive each host's manifest"),
        }
    }
}
