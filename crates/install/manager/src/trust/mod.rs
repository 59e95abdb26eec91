//! The user's consent to run a plugin's servers, hooks and services.

mod file;
mod parts;

use plugwright_manifest::{Declarations, LoadScope, PluginId};
use sha2::{Digest, Sha256};

pub(crate) use self::file::TrustFile;
pub(crate) use self::parts::running_parts;
pub use self::parts::{PartChanges, RunningPart};
use crate::load::Located;
use crate::{ManagerError, PluginsManager};

/// What a user would be trusting. Granting it covers this and nothing that changes later.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TrustReview {
    id: PluginId,
    identity: String,
    /// The identity that a load of the hooks alone arrives at.
    hooks_identity: String,
    parts: Vec<RunningPart>,
    is_trusted: bool,
}

impl TrustReview {
    pub(crate) fn of_folder(
        located: &Located,
        declarations: &Declarations,
        trust: &TrustFile,
    ) -> Self {
        let mut hooks_alone = Declarations::default();
        hooks_alone.hooks.clone_from(&declarations.hooks);
        let review =
            Self::of_content(&located.id, &identity(located, declarations), declarations, trust);
        Self { hooks_identity: identity(located, &hooks_alone), ..review }
    }

    pub(crate) fn of_content(
        id: &PluginId,
        identity: &str,
        declarations: &Declarations,
        trust: &TrustFile,
    ) -> Self {
        Self {
            id: id.clone(),
            identity: identity.to_owned(),
            hooks_identity: identity.to_owned(),
            parts: running_parts(declarations),
            is_trusted: trust.contains(id.as_str(), identity),
        }
    }

    /// The plugin.
    pub fn id(&self) -> &PluginId {
        &self.id
    }

    /// What the trust would be tied to.
    pub fn identity(&self) -> &str {
        &self.identity
    }

    /// Its commands and addresses.
    pub fn parts(&self) -> &[RunningPart] {
        &self.parts
    }

    /// Whether the user had trusted this identity when the review was made.
    pub fn is_trusted(&self) -> bool {
        self.is_trusted
    }

    /// Whether this is a trusted revision with running parts, which `new` would switch off.
    pub(crate) fn guards_against(&self, new: &Self, trust: &TrustFile) -> bool {
        self.is_trusted && !self.parts.is_empty() && !trust.contains(new.id.as_str(), &new.identity)
    }

    fn identities(&self) -> impl Iterator<Item = &String> {
        [&self.identity, &self.hooks_identity].into_iter()
    }
}

/// The hash of a revision's files or, where the store did not write them, of what it would run.
pub(crate) fn identity(located: &Located, declarations: &Declarations) -> String {
    if let Some(identity) = located.content_identity() {
        return identity.to_owned();
    }
    let servers: Vec<_> =
        declarations.mcp_servers.iter().map(|server| (&server.name, &server.transport)).collect();
    let handlers = declarations.hooks.iter().flat_map(|file| &file.handlers);
    let hooks: Vec<_> =
        handlers.map(|hook| (&hook.event, &hook.matcher, &hook.condition, &hook.action)).collect();
    let service = declarations.service.as_ref().map(|service| (&service.runtime, &service.auth));
    // The folder counts, since it decides what `${PLUGIN_ROOT}/run.sh` is.
    let declared = serde_json::json!([located.root().to_string_lossy(), servers, hooks, service]);
    format!("declared:{}", hex::encode(Sha256::digest(declared.to_string())))
}

impl PluginsManager {
    /// What trusting an installed plugin would let run. It need not be enabled.
    pub fn review(&self, name: &str) -> Result<TrustReview, ManagerError> {
        let config = self.config()?;
        let located = self.locate_configured(&config, &self.installed_name(&config, name)?)?;
        let package = self.read_package(&located, LoadScope::AllCapabilities)?;
        Ok(TrustReview::of_folder(&located, &package.declarations, &self.trust_to_change()?))
    }

    /// Records the user's consent to exactly what was reviewed.
    pub fn trust(&self, review: &TrustReview) -> Result<(), ManagerError> {
        let staging = self.store.staging()?;
        self.edit_trust(&self.begin(&staging)?.writer, |trust| trust.grant(review)).map(drop)
    }

    /// Withdraws trust from every revision of a plugin, and returns its full name.
    pub fn revoke_trust(&self, name: &str) -> Result<String, ManagerError> {
        let staging = self.store.staging()?;
        let change = self.begin(&staging)?;
        let name = match self.trust_to_change()?.knows(name) {
            true => name.to_owned(),
            false => self.installed_name(&self.with_project(change.config.clone()), name)?,
        };
        self.edit_trust(&change.writer, |trust| trust.revoke(&name))?;
        Ok(name)
    }
}
