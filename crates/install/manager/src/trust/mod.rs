//! The user's consent to run a plugin's servers, hooks and services.

mod file;
mod guard_record;
mod own_guards;
mod readings;
mod sandbox;

use plugwright_loaders::Package;
use plugwright_manifest::{
    Declarations, Diagnostic, HookAction, PartChanges, Permissions, PluginId, RunningPart,
    ServiceContract,
};
use plugwright_outcome::Reading;

pub(crate) use self::file::{
    TrustFault, TrustFile, edit_trust, read_trust, trust_path, trust_to_change,
};
pub(crate) use self::guard_record::{
    GuardEntries, GuardEntry, GuardRecord, edit_guard_record, guard_record_path, read_guard_record,
    save_guard_record,
};
pub(crate) use self::own_guards::{guards_among, guards_on_disk, is_own_guard};
pub(crate) use self::readings::readings_of;
use self::sandbox::SandboxReview;
pub(crate) use self::sandbox::declared_permissions;
use crate::config::ConfigEditor;
use crate::locate::Located;
use crate::{ManagerError, codes};

const DECLARED_PREFIX: &str = "declared:";

/// What a user would be trusting. Granting it covers this and nothing that changes later.
#[derive(Clone, Debug, PartialEq)]
pub struct TrustReview {
    id: PluginId,
    identity: String,
    /// The identity that a load of the hooks alone arrives at.
    hooks_identity: String,
    /// The identities of other hosts' manifests, and of the parts that a host runs itself.
    further_identities: Vec<String>,
    parts: Vec<RunningPart>,
    sees_all_variables: bool,
    has_stdio_server: bool,
    service: Option<Box<ServiceContract>>,
    sandbox: SandboxReview,
    is_trusted: bool,
}

impl TrustReview {
    pub(crate) fn of_folder(located: &Located, package: &Package, trust: &TrustFile) -> Self {
        let mut hooks_alone = Declarations::default();
        hooks_alone.hooks.clone_from(&package.declarations.hooks);
        let identity = trust_identity(located, &package.declarations);
        let review = Self::of_content(&located.id, &identity, package, trust);
        Self { hooks_identity: trust_identity(located, &hooks_alone), ..review }
    }

    pub(crate) fn of_content(
        id: &PluginId,
        identity: &str,
        package: &Package,
        trust: &TrustFile,
    ) -> Self {
        let variants = package.readable_variants().map(|(_, variant)| variant);
        let all: Vec<_> = variants.chain([package]).map(|package| &package.declarations).collect();
        let mut handlers = all.iter().flat_map(|declarations| declarations.hook_handlers());
        let further_identities: Vec<_> =
            readings_of(package, identity).iter().flat_map(Reading::identities).cloned().collect();
        let is_known = |identity: &str| trust.contains(id.as_str(), identity);
        Self {
            id: id.clone(),
            identity: identity.to_owned(),
            hooks_identity: identity.to_owned(),
            parts: package.running_parts(),
            has_stdio_server: all.iter().any(|declarations| declarations.has_stdio_server()),
            sees_all_variables: handlers
                .any(|handler| matches!(handler.action, HookAction::Command { .. })),
            service: package.declarations.service.as_deref().cloned().map(Box::new),
            sandbox: SandboxReview::new(id.as_str(), identity, package, trust),
            is_trusted: is_known(identity)
                && further_identities.iter().all(|further| is_known(further)),
            further_identities,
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

    /// Whether it starts a server, which gets the user's proxy, certificate, registry, display and
    /// folder variables without naming them.
    pub fn has_stdio_server(&self) -> bool {
        self.has_stdio_server
    }

    /// Its contract, if it is a service plugin.
    pub fn service(&self) -> Option<&ServiceContract> {
        self.service.as_deref()
    }

    /// The permissions that its manifests ask for.
    pub fn permissions(&self) -> &Permissions {
        &self.sandbox.declared
    }

    /// Those permissions, if consent would put it in the sandbox. That is so if it
    /// declares some, if it has been there before, or if policy requires it.
    pub fn sandbox(&self) -> Option<&Permissions> {
        if self.sandbox.is_on { Some(&self.sandbox.declared) } else { None }
    }

    /// Chooses whether consent puts it in the sandbox. Policy may forbid running it outside.
    pub fn choose_sandbox(&mut self, is_on: bool) -> Result<(), ManagerError> {
        if !is_on && self.sandbox.is_required {
            let message = format!("policy lets `{}` run only in the sandbox", self.id);
            let hint = "see `required` under `[sandbox]` in `requirements.toml`";
            return Err(Diagnostic::new(codes::SANDBOX_REQUIRED, message).with_hint(hint).into());
        }
        self.sandbox.is_on = is_on;
        self.sandbox.is_chosen = true;
        Ok(())
    }

    /// Whether the user had trusted all these parts, in the same sandbox, when the review was made.
    pub fn is_trusted(&self) -> bool {
        self.is_trusted && self.sandbox.is_unchanged()
    }

    /// Notes the choice of the sandbox in the config too, so that it outlasts the record of trust.
    pub(crate) fn write_sandbox_choice(&self, editor: &mut ConfigEditor) {
        if let Some(is_on) = self.sandbox_choice() {
            editor.set(&["plugins", self.id.as_str()], "sandbox", is_on);
        }
    }

    pub(crate) fn sandbox_choice(&self) -> Option<bool> {
        let SandboxReview { is_on, is_chosen, .. } = self.sandbox;
        if is_on || is_chosen { Some(is_on) } else { None }
    }

    /// The permissions, commands and addresses that come and go with `new`.
    pub(crate) fn changes_to(&self, new: &Self) -> PartChanges {
        let all = |review: &Self| {
            let permissions = review.sandbox.declared.iter().map(RunningPart::of_permission);
            permissions.chain(review.parts.iter().cloned()).collect::<Vec<_>>()
        };
        PartChanges::between(&all(self), &all(new))
    }

    /// Whether this is a trusted revision with running parts, which `new` would switch off.
    pub(crate) fn needs_consent_for(&self, new: &Self, trust: &TrustFile) -> bool {
        trust.contains(self.id.as_str(), &self.identity)
            && !self.parts.is_empty()
            && !trust.contains(new.id.as_str(), &new.identity)
    }

    fn identities(&self) -> impl Iterator<Item = &String> {
        [&self.identity, &self.hooks_identity].into_iter().chain(&self.further_identities)
    }
}

/// The hash of a revision's files or, where the store did not write them, of what it would run.
pub(crate) fn trust_identity(located: &Located, declarations: &Declarations) -> String {
    if let Some(identity) = located.content_identity() {
        return identity.to_owned();
    }
    let declared = declarations.identity_input(&located.root().to_string_lossy());
    readings::hash(DECLARED_PREFIX, &declared)
}

/// Whether an identity stands for what a folder declares, rather than for its bytes.
pub(crate) fn is_declared_identity(identity: &str) -> bool {
    identity.starts_with(DECLARED_PREFIX)
}
