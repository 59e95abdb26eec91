//! When two declarations are the same server.

use std::sync::Arc;

use plugwright_manifest::McpServerDeclaration;
use plugwright_registry::{ExtensionContext, McpServer};
use serde_json::{Value, json};

use crate::files;

/// All that decides which tools a server has, with no variable expanded.
pub(crate) struct Identity {
    item: Arc<McpServerDeclaration>,
    revision: Option<String>,
    environment: String,
    root: String,
    options: Vec<Value>,
}

impl Identity {
    pub(crate) fn new(declared: &McpServer, options: Vec<Value>) -> Self {
        let origin = &declared.origin;
        let (revision, environment, root) =
            (origin.revision.clone(), origin.environment_id.clone(), origin.root.clone());
        Self { item: declared.item.clone(), revision, environment, root, options }
    }

    /// The plugin's options as the user wrote them, less those that are secrets.
    pub(crate) fn options(context: &ExtensionContext, declared: &McpServer) -> Vec<Value> {
        let origin = &declared.origin;
        let public = origin.options.iter().filter(|option| !option.sensitive);
        public
            .map(|option| {
                context
                    .setting(&["plugins", &origin.plugin, "options", &option.key])
                    .unwrap_or_default()
            })
            .collect()
    }

    pub(crate) fn is(&self, declared: &McpServer, options: &[Value]) -> bool {
        let (own, other) = (&self.item, &declared.item);
        self.is_named(declared)
            && self.revision == declared.origin.revision
            && self.root == declared.origin.root
            && self.options == options
            && (Arc::ptr_eq(own, other)
                || own.transport == other.transport
                    && own.expands_variables == other.expands_variables)
    }

    pub(crate) fn is_named(&self, declared: &McpServer) -> bool {
        self.item.name == declared.item.name && self.environment == declared.origin.environment_id
    }

    pub(crate) fn is_replaced_by(&self, declared: &McpServer) -> bool {
        self.environment == declared.origin.environment_id
            && self.revision != declared.origin.revision
    }

    pub(crate) fn cache_key(&self, plugin: &str) -> String {
        let Self { item, revision, environment, root, options } = self;
        let key = json!([
            plugin,
            item.name,
            revision,
            environment,
            root,
            item.transport,
            item.expands_variables,
            options
        ]);
        files::digest(&key.to_string())
    }
}
