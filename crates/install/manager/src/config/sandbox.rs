//! What the user's config and a project say about one plugin's sandbox.

use plugwright_manifest::syntax::{Fault, Node, Report};
use plugwright_manifest::{PermissionKind, Permissions};

/// `sandbox` and `permissions` in a plugin's table.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct SandboxSettings {
    /// The user's choice, which later revisions follow.
    pub(crate) choice: Option<bool>,
    /// What the user allows besides what the plugin declares.
    pub(crate) allowed: Permissions,
    /// What the project holds the plugin to.
    pub(crate) limits: Option<SandboxLimits>,
}

/// A project's demand for the sandbox, with the most that it allows of each kind that it lists.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct SandboxLimits(Vec<(PermissionKind, Permissions)>);

impl SandboxSettings {
    /// A permission that cannot be read is reported, and is not granted.
    pub(super) fn read_allowed(&mut self, plugin: &Node, report: &mut Report<'_>) {
        if let Some(table) = plugin.get("permissions") {
            self.allowed = Permissions::read(table, report);
        }
    }
}

impl SandboxLimits {
    /// Reads a plugin's table in a project. `None` if it says nothing of the sandbox.
    pub(crate) fn read(plugin: &Node) -> Result<Option<Self>, Fault> {
        let choice = plugin.flag("sandbox")?;
        if choice == Some(false) {
            let message = "a project cannot take a plugin out of the sandbox";
            return Err(Fault::new(plugin.line_of("sandbox"), message).hint("remove this key"));
        }
        let Some(table) = plugin.get("permissions") else {
            return Ok(choice.map(|_| Self::default()));
        };
        let mut limits = Vec::new();
        for kind in PermissionKind::ALL {
            if table.get(kind.key()).is_some() {
                limits.push((kind, kind.read(table).collect::<Result<_, _>>()?));
            }
        }
        Ok(Some(Self(limits)))
    }

    pub(crate) fn narrow(&self, permissions: &mut Permissions) {
        for (kind, limit) in &self.0 {
            permissions.narrow(*kind, limit);
        }
    }
}
