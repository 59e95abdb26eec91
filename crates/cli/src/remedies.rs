//! The command for each remedy that a library's hint can carry.

use plugwright::manifest::{CodingAgent, Permission, Remedy};

pub(crate) fn command(remedy: &Remedy) -> Option<String> {
    let arguments = match remedy {
        Remedy::Trust { plugin } => format!("trust {plugin}"),
        Remedy::TrustInSandbox { plugin } => format!("trust {plugin} --sandbox"),
        Remedy::TrustWithoutSandbox { plugin } => format!("trust {plugin} --no-sandbox"),
        Remedy::TrustAgain => "trust ID".to_owned(),
        Remedy::TrustRoot => return Some("--trust".to_owned()),
        Remedy::RevokeTrust { plugin } => format!("trust --revoke {plugin}"),
        Remedy::Allow { plugin, permissions } => {
            let options: Vec<_> = permissions.iter().map(option_for).collect();
            format!("allow {plugin} {}", options.join(" "))
        }
        Remedy::Login { server } => format!("login {server}"),
        Remedy::ReviewToolChanges => "audit".to_owned(),
        Remedy::AcceptToolChanges { server } => format!("audit --accept {server}"),
        Remedy::Enable { plugin } => format!("enable {plugin}"),
        Remedy::EnableServer { plugin, server } => format!("enable {plugin} --server {server}"),
        Remedy::EnableSkill { name } => format!("enable --skill {name}"),
        Remedy::Disable { plugin } => format!("disable {plugin}"),
        Remedy::DisableOthers => "disable".to_owned(),
        Remedy::DisableServer { plugin, server } => format!("disable {plugin} --server {server}"),
        Remedy::Install { plugin } => format!("add {plugin}"),
        Remedy::InstallMatching { plugin, range } => format!("add {plugin} --version '{range}'"),
        Remedy::InstallOtherVersion { plugin } => format!("add {plugin} --version VERSION"),
        Remedy::InstallAlone => "add".to_owned(),
        Remedy::InstallFromSource { plugin } => format!("add SOURCE --plugin {plugin}"),
        Remedy::Link => "add --link DIR".to_owned(),
        Remedy::LinkFolder { folder } => format!("add --link {folder}"),
        Remedy::LinkAgain => "add --link FOLDER".to_owned(),
        Remedy::AddStdioServer { name } => {
            format!("mcp add {} -- COMMAND", name.as_deref().unwrap_or("NAME"))
        }
        Remedy::AddHttpServer { name } => format!("mcp add {name} URL"),
        Remedy::Update { plugin } => format!("update {plugin}"),
        Remedy::UpdateAll => "update".to_owned(),
        Remedy::Remove { plugin } => format!("remove {plugin}"),
        Remedy::BeginProject => "add --project ID".to_owned(),
        Remedy::RemoveFromProject { plugin } => format!("remove --project {plugin}"),
        Remedy::Sync => "sync".to_owned(),
        Remedy::RepairProject => "sync --repair".to_owned(),
        Remedy::AddMarketplace => "marketplace add SOURCE".to_owned(),
        Remedy::WidenMarketplace { source, path } => {
            format!("marketplace add {source} --sparse {path}")
        }
        Remedy::UpdateMarketplace { name } => format!("marketplace update {name}"),
        Remedy::RemoveMarketplace { name } => format!("marketplace remove {name}"),
        Remedy::Set { key, example } => {
            format!("config set {key} {}", example.as_deref().unwrap_or("VALUE"))
        }
        Remedy::SetSecret { key } => format!("config set {key}"),
        Remedy::ManageMarketplaces => "marketplace add".to_owned(),
        Remedy::ManageLinks => "add --link".to_owned(),
        Remedy::ManageSandbox => "trust --sandbox".to_owned(),
        Remedy::ManageSkills => "disable --skill".to_owned(),
        Remedy::ShowSetting { key } => format!("config get {key}"),
        Remedy::ListSettings => "config list".to_owned(),
        Remedy::ListSettingKeys => "config list --keys".to_owned(),
        Remedy::ShowPlugin { plugin } => format!("info {plugin}"),
        Remedy::ListInstalled => "list".to_owned(),
        Remedy::ListAvailable => "list --available".to_owned(),
        Remedy::ListLoaded => "outcome".to_owned(),
        Remedy::ListTools => "tools list".to_owned(),
        Remedy::Explain { name } => format!("explain {name}"),
        Remedy::CheckServers => "doctor --live".to_owned(),
        Remedy::CheckServices => "services status".to_owned(),
        Remedy::Connect { agent, is_project } => {
            let scope = if *is_project { " --project" } else { "" };
            format!("connect {}{scope} --write", agent.map_or("HOST", CodingAgent::key))
        }
        Remedy::ShowClientSettings { agent } => {
            format!("connect {}", agent.map_or("generic", CodingAgent::key))
        }
        Remedy::ForwardHooks => "hooks run".to_owned(),
        Remedy::DownloadModel => "model download".to_owned(),
        Remedy::Pack => "pack".to_owned(),
        Remedy::WriteManifests => "manifests --write".to_owned(),
        _ => return None,
    };
    Some(format!("plugwright {arguments}"))
}

fn option_for(permission: &Permission) -> String {
    let value = permission.value();
    format!("--{} {}", permission.kind().word(), shlex::try_quote(&value).unwrap_or_default())
}
