//! Whether a plugin runs in the sandbox, and with which permissions.
//!
//! Policy, the user's config, the project and the record of trust can each put it there, and none
//! of them can take it out against another.

use std::collections::BTreeMap;

use plugwright_loaders::Package;
use plugwright_manifest::{Diagnostic, Permissions, Remedy};
use plugwright_outcome::LoadedPlugin;

use super::TrustFile;
use crate::config::SandboxSettings;
use crate::home::Home;
use crate::{ManagerError, PluginsConfig, codes};

/// What policy and the user's config say, for the reviews of one command.
#[derive(Clone, Default, PartialEq)]
pub(super) struct SandboxDefaults {
    is_required: bool,
    choices: BTreeMap<String, bool>,
}

/// The sandbox's part in a review.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct SandboxReview {
    /// Whether consent would put the plugin in the sandbox.
    pub(super) is_on: bool,
    /// Whether the user has just said so.
    pub(super) is_chosen: bool,
    pub(super) is_required: bool,
    pub(super) declared: Permissions,
    /// Whether the reviewed revision, if it is trusted, runs in the sandbox now.
    was_on: bool,
    has_new_permissions: bool,
}

impl SandboxDefaults {
    pub(super) const NONE: Self = Self { is_required: false, choices: BTreeMap::new() };

    pub(super) fn read(home: &Home) -> Result<Self, ManagerError> {
        let plugins = home.user_config()?.plugins.into_iter();
        let choices = plugins.filter_map(|(name, own)| Some((name, own.sandbox.choice?)));
        Ok(Self { is_required: home.requires_sandbox(), choices: choices.collect() })
    }
}

impl SandboxReview {
    pub(super) fn new(name: &str, identity: &str, package: &Package, trust: &TrustFile) -> Self {
        let declared = declared_permissions(package);
        let is_required = trust.defaults.is_required;
        let choice = trust.defaults.choices.get(name).copied();
        let was_on = is_required || choice == Some(true) || trust.is_sandboxed(name, identity);
        let is_on = if was_on || trust.contains(name, identity) {
            was_on
        } else {
            choice.unwrap_or_else(|| declared.is_some() || trust.has_sandboxed_revision(name))
        };
        let declared = declared.unwrap_or_default();
        let consented = trust.permissions(name);
        let has_new_permissions = !declared.iter().all(|one| consented.covers(one));
        Self { is_on, is_chosen: false, is_required, declared, was_on, has_new_permissions }
    }

    /// Whether consent would leave a trusted revision's sandbox as it is.
    pub(super) fn is_unchanged(&self) -> bool {
        self.is_on == self.was_on && !(self.is_on && self.has_new_permissions)
    }
}

/// What any manifest of the package asks for. `None` if none of them has `permissions`.
pub(crate) fn declared_permissions(package: &Package) -> Option<Permissions> {
    let variants = package.readable_variants().map(|(_, variant)| variant);
    let declared = variants.chain([package]).filter_map(|one| one.manifest.permissions.clone());
    declared.reduce(|mut all, more| {
        all.extend(more.iter().cloned());
        all
    })
}

impl TrustFile {
    /// Marks a plugin as trusted or not, and puts it in the sandbox if anything asks for that.
    pub(crate) fn apply_and_confine(
        &self,
        plugin: &mut LoadedPlugin,
        config: &PluginsConfig,
        is_required: bool,
    ) {
        self.apply_to(plugin);
        let name = &plugin.config_name;
        let unset = SandboxSettings::default();
        let settings = config.plugins.get(name).map_or(&unset, |settings| &settings.sandbox);
        let is_sandboxed = is_required
            || settings.choice == Some(true)
            || settings.limits.is_some()
            || plugin.identity.as_ref().is_some_and(|identity| self.is_sandboxed(name, identity));
        if !is_sandboxed {
            return;
        }
        let consented = self.permissions(name);
        let declared = plugin.manifest.iter().flat_map(|manifest| &manifest.permissions);
        let (granted, pending): (Vec<_>, Vec<_>) = declared
            .flat_map(Permissions::iter)
            .partition(|one| consented.covers(one) || settings.allowed.covers(one));
        let mut permissions = granted.into_iter().chain(settings.allowed.iter()).cloned().collect();
        if let Some(limits) = &settings.limits {
            limits.narrow(&mut permissions);
        }
        if plugin.trusted && !pending.is_empty() {
            let shown: Vec<_> = pending.iter().map(|one| format!("`{one}`")).collect();
            let message =
                format!("`{name}` asks for {}, and does not get that yet", shown.join(", "));
            let hint =
                Remedy::TrustInSandbox { plugin: name.to_string() }.worded("review it with {}");
            plugin
                .diagnostics
                .push(Diagnostic::new(codes::PERMISSIONS_PENDING, message).with_hint(hint));
        }
        plugin.sandbox = Some(permissions);
        // An agent would run those parts itself, with all the user's rights.
        plugin.host_parts_trusted = false;
    }
}
