//! The user's consent to run a plugin's servers, hooks and services.

mod file;
mod parts;

use plugwright_manifest::{Declarations, HookAction, LoadScope, PluginId, ServiceContract};
use sha2::{Digest, Sha256};

pub(crate) use self::file::{TrustFault, TrustFile};
pub(crate) use self::parts::running_parts;
pub use self::parts::{PartChanges, RunningPart};
use crate::guards::Refresh;
use crate::load::Located;
use crate::{ManagerError, PluginsManager};

const DECLARED_PREFIX: &str = "declared:";

/// What a user would be trusting. Granting it covers this and nothing that changes later.
#[derive(Clone, Debug, PartialEq)]
pub struct TrustReview {
    id: PluginId,
    identity: String,
    /// The identity that a load of the hooks alone arrives at.
    hooks_identity: String,
    parts: Vec<RunningPart>,
    sees_all_variables: bool,
    service: Option<Box<ServiceContract>>,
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
        let mut handlers = declarations.hooks.iter().flat_map(|file| &file.handlers);
        Self {
            id: id.clone(),
            identity: identity.to_owned(),
            hooks_identity: identity.to_owned(),
            parts: running_parts(declarations),
            sees_all_variables: handlers
                .any(|handler| matches!(handler.action, HookAction::Command { .. })),
            service: declarations.service.clone().map(Box::new),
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

    /// Whether it has a command hook, which inherits the whole environment and the plugin's options.
    pub fn sees_all_variables(&self) -> bool {
        self.sees_all_variables
    }

    /// Its contract, if it is a service plugin.
    pub fn service(&self) -> Option<&ServiceContract> {
        self.service.as_deref()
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
    // A handler that did not parse runs nothing, so there is nothing in it to consent to.
    let handlers = handlers.filter(|hook| !matches!(hook.action, HookAction::Unusable { .. }));
    let hooks: Vec<_> =
        handlers.map(|hook| (&hook.event, &hook.matcher, &hook.condition, &hook.action)).collect();
    let service = declarations.service.as_ref().map(|service| (&service.runtime, &service.auth));
    // The folder counts, since it decides what `${PLUGIN_ROOT}/run.sh` is.
    let declared = serde_json::json!([located.root().to_string_lossy(), servers, hooks, service]);
    format!("{DECLARED_PREFIX}{}", hex::encode(Sha256::digest(declared.to_string())))
}

/// Whether an identity stands for what a folder declares, rather than for its bytes.
pub(crate) fn is_declared_identity(identity: &str) -> bool {
    identity.starts_with(DECLARED_PREFIX)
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
        let writer = &self.begin(&staging)?.writer;
        self.edit_trust(writer, |trust| trust.grant(review))?;
        self.refresh_guards(writer, Refresh::after_consent_to(review.id.as_str()))
    }

    /// Withdraws trust from every revision of a plugin, and returns its full name.
    pub fn revoke_trust(&self, name: &str) -> Result<String, ManagerError> {
        let staging = self.store.staging()?;
        let change = self.begin(&staging)?;
        let is_on_record =
            self.guard_record().is_some_and(|record| record.plugins().contains(name));
        let name = if is_on_record || self.trust_to_change()?.knows(name) {
            name.to_owned()
        } else {
            self.installed_name(&self.with_project(change.config.clone()), name)?
        };
        self.edit_guard_record(&change.writer, |record| record.forget(&name))?;
        self.edit_trust(&change.writer, |trust| trust.revoke(&name))?;
        Ok(name)
    }
}
