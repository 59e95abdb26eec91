//! Plain MCP servers as plugins. Each is one manifest, in a folder that is read as a marketplace.

use std::fs;
use std::path::{Path, PathBuf};

use plugwright_manifest::{Diagnostic, EntryManifest, PackagePath, PluginId};
use plugwright_marketplace::{Catalog, CatalogEntry, MarketplaceSource};
use plugwright_store::{Readers, Replacement, StoreError, StoreWriter};

use super::copy::FetchedCatalog;
use super::request::{free_name, name_where};
use super::{Marketplaces, PendingSource};
use crate::home::Home;
use crate::{ManagerError, codes};

const HOME_FOLDER: &str = "mcp-servers";
const PROJECT_FOLDER: &str = ".plugwright/mcp-servers";
const MANIFEST: &str = ".claude-plugin/plugin.json";

/// A server's manifest, which is yet to be saved.
#[derive(Debug)]
pub(super) struct ServerFile {
    path: PathBuf,
    text: String,
}

impl Marketplaces<'_> {
    pub(crate) fn server_source(
        &self,
        name: &str,
        manifest: &serde_json::Value,
        for_project: bool,
    ) -> Result<PendingSource, ManagerError> {
        PluginId::check_plugin_name(name)?;
        let destination = self.destination(for_project)?;
        let folder = servers_folder(self.home, destination.project.as_deref());
        let file =
            ServerFile { path: folder.join(name).join(MANIFEST), text: format!("{manifest:#}\n") };
        let mut wanted_name = "mcp".to_owned();
        if let Some(root) = &destination.project {
            refuse_links(root, &file.path)?;
            // Options and data go by id, and two projects may each have a server of one name.
            let project_name = MarketplaceSource::Folder(root.clone()).default_name();
            wanted_name = format!("{}-mcp", project_name.as_deref().unwrap_or("project"));
        }
        refuse_namesake(&folder, name)?;

        let staging = self.home.store.staging()?;
        let root = staging.fresh_path();
        let staged = root.join(name).join(MANIFEST);
        fs::create_dir_all(staged.parent().unwrap_or(&root))
            .and_then(|()| fs::write(&staged, &file.text))
            .map_err(|error| StoreError::io("write", staged.clone(), error))?;
        let path = PackagePath::ROOT.child(name).unwrap_or_default();
        let entry = CatalogEntry::of_folder(name.to_owned(), path, EntryManifest::blank());
        let catalog = Catalog::inferred(&root, vec![entry]);

        let source = MarketplaceSource::Folder(folder);
        let sources = &destination.sources;
        let marketplace = name_where(sources, |_, known| known.is_same(&source))
            .unwrap_or_else(|| free_name(sources, &source, &wanted_name));
        let fetched = FetchedCatalog { catalog, commit: None, checkout: None };
        let mut pending = self.pending(destination, marketplace, source, fetched, staging)?;
        pending.server = Some(file);
        Ok(pending)
    }
}

impl ServerFile {
    pub(super) fn save(&self, writer: &StoreWriter<'_>) -> Result<(), ManagerError> {
        let old = fs::read(&self.path).ok();
        let bytes = self.text.as_bytes();
        match writer.replace_if_unchanged(&self.path, old.as_deref(), bytes, Readers::Anyone)? {
            Replacement::Done => Ok(()),
            Replacement::Conflict => Err(ManagerError::EditedMeanwhile { path: self.path.clone() }),
        }
    }
}

/// Deletes the manifest that was written for a server, if `source` is where those are kept.
/// Any other file that the user has put beside it stays. Returns whether `id` was such a server.
pub(crate) fn delete_server(
    home: &Home,
    project: Option<&Path>,
    source: &MarketplaceSource,
    id: &PluginId,
) -> Result<bool, ManagerError> {
    let folder = servers_folder(home, project);
    let file = folder.join(id.plugin()).join(MANIFEST);
    if !source.is_same(&MarketplaceSource::Folder(folder)) || !file.is_file() {
        return Ok(false);
    }
    if let Some(root) = project {
        refuse_links(root, &file)?;
    }
    fs::remove_file(&file).map_err(|error| StoreError::io("remove", file.clone(), error))?;
    let top = project.unwrap_or(home.path());
    for folder in file.ancestors().skip(1).take_while(|folder| *folder != top) {
        // This fails for a folder that still holds something, which is then meant to stay.
        let _ = fs::remove_dir(folder);
    }
    Ok(true)
}

fn servers_folder(home: &Home, project: Option<&Path>) -> PathBuf {
    match project {
        Some(root) => root.join(PROJECT_FOLDER),
        None => home.path().join(HOME_FOLDER),
    }
}

/// A checkout is somebody else's work, so a link in it must not steer a write.
fn refuse_links(root: &Path, file: &Path) -> Result<(), Diagnostic> {
    let mut inside = file.ancestors().take_while(|path| *path != root);
    let Some(link) = inside.find(|path| path.is_symlink()) else { return Ok(()) };
    let message = format!("`{}` is a link, so it is not written", link.display());
    Err(Diagnostic::new(codes::PROJECT_INVALID, message).with_hint("delete the link"))
}

/// On macOS and Windows, two names that differ in letter case would share one folder.
fn refuse_namesake(folder: &Path, name: &str) -> Result<(), Diagnostic> {
    let mut names = fs::read_dir(folder).into_iter().flatten().flatten().map(|one| one.file_name());
    let Some(other) = names.find(|other| other != name && other.eq_ignore_ascii_case(name)) else {
        return Ok(());
    };
    let other = other.display();
    let message = format!("`{name}` differs from the server `{other}` only in letter case");
    Err(Diagnostic::new(codes::NAME_IN_USE, message)
        .with_hint(format!("write `{other}` to replace that server, or choose another name")))
}
