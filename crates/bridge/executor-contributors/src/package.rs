//! One root's declarations, as the registry's values.

use std::sync::Arc;

use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};
use plugwright_executor::{BoundRoot, InspectedRoot, PathStyle, ResolveError};
use plugwright_manifest::limits::DECLARATION_BYTES;
use plugwright_manifest::{
    AgentDeclaration, AppDeclaration, HookHandler, PackagePath, ReadError, ServiceContract,
};
use plugwright_registry::{
    Contribution, McpServerContribution, Origin, PackageFiles, PluginSummary, ProcessLauncher,
    Skill, async_trait,
};

/// What would end the host part of a `skill://` address.
const ESCAPED_IN_ID: &AsciiSet = &CONTROLS.add(b' ').add(b'/').add(b'?').add(b'#').add(b'%');

#[derive(Default)]
pub(crate) struct Offers {
    pub(crate) servers: Vec<McpServerContribution>,
    pub(crate) hooks: Vec<Contribution<HookHandler>>,
    pub(crate) apps: Vec<Contribution<AppDeclaration>>,
    pub(crate) agents: Vec<Contribution<AgentDeclaration>>,
    pub(crate) services: Vec<Contribution<ServiceContract>>,
}

impl Offers {
    pub(crate) fn add(&mut self, read: &InspectedRoot, origin: &Arc<Origin>) {
        let (Some(manifest), found) = (&read.manifest, &read.declarations) else { return };
        let has_skills = found.skills_had_errors || !found.skills.is_empty();
        let summary =
            PluginSummary::new(manifest.display_name(), manifest.description.clone(), has_skills);
        let package = Contribution::new(summary, origin.clone());
        self.servers.push(McpServerContribution::SelectedPluginPackage(package));
        self.servers
            .extend(from(origin, &found.mcp_servers).map(McpServerContribution::SelectedPlugin));
        self.hooks.extend(from(origin, found.hooks.iter().flat_map(|file| &file.handlers)));
        self.apps.extend(from(origin, &found.apps));
        self.agents.extend(from(origin, &found.agents));
        self.services.extend(from(origin, &found.service));
    }
}

fn from<'a, T: Clone + 'a>(
    origin: &Arc<Origin>,
    items: impl IntoIterator<Item = &'a T>,
) -> impl Iterator<Item = Contribution<T>> {
    items.into_iter().map(|item| Contribution::new(item.clone(), origin.clone()))
}

pub(crate) fn origin(
    id: &str,
    read: &InspectedRoot,
    is_trusted: bool,
    launcher: Arc<dyn ProcessLauncher>,
) -> Arc<Origin> {
    let mut origin = Origin::new(id, read.root.path().as_str());
    if let Some(manifest) = &read.manifest {
        origin.name.clone_from(&manifest.name);
        origin.dialect = Some(manifest.dialect);
        origin.options.clone_from(&manifest.user_config);
    }
    origin.environment_id = read.root.environment_id().to_owned();
    origin.is_selected = true;
    origin.is_trusted = is_trusted;
    origin.files = Some(Arc::new(RootFiles(read.root.clone())));
    origin.launcher = Some(launcher);
    Arc::new(origin)
}

/// Each has the address `skill://<root id>/<absolute path of its file>`.
pub(crate) fn skills(read: &InspectedRoot, origin: &Arc<Origin>) -> impl Iterator<Item = Skill> {
    let root = read.root.path();
    let folder = match root.style() {
        PathStyle::Windows => root.as_str().replace('\\', "/"),
        _ => root.to_string(),
    };
    let id = utf8_percent_encode(&origin.plugin, ESCAPED_IN_ID);
    let base = format!("skill://{id}/{}", folder.trim_matches('/'));
    read.declarations.skills.iter().map(move |skill| {
        let mut locator = format!("{}/{}", base.trim_end_matches('/'), skill.path);
        // Commands that are written into the manifest all have its path.
        if skill.inline_body.is_some() {
            locator = format!("{locator}#{}", skill.name);
        }
        Skill::declared(skill, origin, locator)
    })
}

struct RootFiles(BoundRoot);

#[async_trait]
impl PackageFiles for RootFiles {
    async fn read(&self, path: &PackagePath) -> Result<Vec<u8>, ReadError> {
        self.0.read_file(path, DECLARATION_BYTES).await.map_err(|error| match error {
            ResolveError::UnreadableFile { cause, .. } => cause,
            other => ReadError::Other(other.to_string()),
        })
    }
}
