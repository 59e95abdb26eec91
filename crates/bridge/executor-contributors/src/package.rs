//! One root's declarations, as the registry's values.

use std::sync::Arc;

use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};
use plugwright_executor::{BoundRoot, InspectedRoot, PathStyle, ResolveError};
use plugwright_manifest::limits::DECLARATION_BYTES;
use plugwright_manifest::{FolderListing, PackagePath, Permissions, ReadError};
use plugwright_registry::{
    Origin, PackageFiles, PluginSummary, ProcessLauncher, Skill, async_trait,
};

/// What would end the host part of a `skill://` address.
const ESCAPED_IN_ID: &AsciiSet = &CONTROLS.add(b' ').add(b'/').add(b'?').add(b'#').add(b'%');

/// `None` for a root with no manifest, which is not a plugin.
pub(crate) fn summary(inspected: &InspectedRoot) -> Option<PluginSummary> {
    let manifest = inspected.manifest.as_ref()?;
    let declarations = &inspected.declarations;
    let has_skills = declarations.skills_had_errors || !declarations.skills.is_empty();
    let mut summary =
        PluginSummary::new(manifest.display_name(), manifest.description.clone(), has_skills);
    let onboarding = declarations.skills.iter().find(|skill| skill.is_onboarding);
    summary.onboarding_skill = onboarding.map(|skill| skill.name.clone());
    Some(summary)
}

pub(crate) fn origin(
    id: &str,
    inspected: &InspectedRoot,
    is_trusted: bool,
    launcher: Arc<dyn ProcessLauncher>,
) -> Origin {
    let mut origin = Origin::new(id, inspected.root.path().as_str());
    if let Some(manifest) = &inspected.manifest {
        origin.name.clone_from(&manifest.name);
        origin.dialect = Some(manifest.dialect);
        origin.options.clone_from(&manifest.user_config);
        origin.other_keys = manifest.other_keys.clone();
    }
    origin.environment_id = inspected.root.environment_id().to_owned();
    origin.is_selected = true;
    origin.is_trusted = is_trusted;
    origin.files = Some(Arc::new(RootFiles(inspected.root.clone())));
    origin.launcher = Some(launcher);
    origin
}

/// A root that declares permissions is held to them on this machine. In another environment there
/// is no sandbox, so a root there runs as it is, or not at all if policy requires one.
pub(crate) fn sandbox(
    inspected: &InspectedRoot,
    origin: &Origin,
    is_required: bool,
) -> Option<Permissions> {
    let declared = inspected.manifest.as_ref().and_then(|manifest| manifest.permissions.clone());
    if is_required {
        return Some(declared.unwrap_or_default());
    }
    if origin.is_local() { declared } else { None }
}

/// The root's skills. Each has the address `skill://<root id>/<absolute path of its file>`.
pub(crate) fn skills(
    inspected: &InspectedRoot,
    origin: &Arc<Origin>,
) -> impl Iterator<Item = Skill> {
    let root = inspected.root.path();
    let folder = match root.style() {
        PathStyle::Windows => root.as_str().replace('\\', "/"),
        _ => root.to_string(),
    };
    let id = utf8_percent_encode(&origin.plugin, ESCAPED_IN_ID);
    let base = format!("skill://{id}/{}", folder.trim_matches('/'));
    inspected.declarations.skills.iter().map(move |skill| {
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
        self.0.read_file(path, DECLARATION_BYTES).await.map_err(read_error)
    }

    async fn list(&self, folder: &PackagePath) -> Result<FolderListing, ReadError> {
        self.0.list_folder(folder).await.map_err(read_error)
    }
}

fn read_error(error: ResolveError) -> ReadError {
    match error {
        ResolveError::UnreadableFile { cause, .. } => cause,
        other => ReadError::Other(other.to_string()),
    }
}
