//! A plugin in a throw-away folder, with a project beside it.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::time::Duration;

use plugwright_manifest::HookHandler;
use plugwright_registry::{
    Contribution, ExtensionContext, ExtensionRegistryBuilder, HookEvent, HookOutcome, Origin,
    ThreadSettings, testing,
};
use serde_json::{Value, json};

/// Gives what it was sent back as context.
pub(crate) const ECHO: &str = r#"printf '{"additionalContext":"%s"}' "$(sed 's/["\\]/\\&/g')""#;

pub(crate) struct Plugin {
    _folder: tempfile::TempDir,
    pub(crate) root: PathBuf,
    pub(crate) origin: Origin,
    pub(crate) settings: ThreadSettings,
}

impl Plugin {
    pub(crate) fn new() -> Self {
        Self::in_folder("guard")
    }

    pub(crate) fn in_folder(name: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let top = folder.path().canonicalize().unwrap();
        let (root, mut settings) = (top.join(name), ThreadSettings::new("thread"));
        settings.working_folder = top.join("project");
        fs::create_dir(&root).unwrap();
        fs::create_dir(&settings.working_folder).unwrap();
        Self { _folder: folder, origin: testing::origin("guard", &root), root, settings }
    }

    pub(crate) fn script(&self, name: &str, text: &str, mode: u32) {
        fs::write(self.root.join(name), text).unwrap();
        fs::set_permissions(self.root.join(name), fs::Permissions::from_mode(mode)).unwrap();
    }

    pub(crate) fn with_secret(mut self, value: &str) -> Self {
        let option = json!({ "key": "api-key", "required": true, "sensitive": true });
        self.origin.options.push(serde_json::from_value(option).unwrap());
        self.settings
            .config
            .insert("plugins".into(), json!({ "guard@test": { "options": { "api-key": value } } }));
        self
    }

    pub(crate) fn context(
        &self,
        handlers: impl IntoIterator<Item = HookHandler>,
    ) -> ExtensionContext {
        self.context_with(ExtensionRegistryBuilder::new(), handlers)
    }

    pub(crate) fn context_with(
        &self,
        mut builder: ExtensionRegistryBuilder,
        handlers: impl IntoIterator<Item = HookHandler>,
    ) -> ExtensionContext {
        let hooks =
            handlers.into_iter().map(|handler| Contribution::new(handler, self.origin.clone()));
        plugwright_hooks::install(builder.add_provider(hooks.collect::<Vec<_>>()));
        ExtensionContext::new(builder.build(), self.settings.clone()).next_turn()
    }

    /// Fires the handler's event, and gives the outcome with each diagnostic as `code: message`.
    pub(crate) async fn run(&self, handler: HookHandler) -> (HookOutcome, String) {
        let event = HookEvent::new(
            &handler.event,
            json!({ "tool_name": "Bash", "tool_input": { "command": "ls" } }),
        );
        let context = self.context([handler]);
        (context.fire(&event).await, reports(&context))
    }

    pub(crate) fn has(&self, file: &str) -> bool {
        self.settings.working_folder.join(file).exists()
    }

    pub(crate) async fn wait_for(&self, file: &str) {
        let appears = async {
            while !self.has(file) {
                tokio::time::sleep(Duration::from_millis(10)).await;
            }
        };
        tokio::time::timeout(Duration::from_secs(60), appears).await.expect(file);
    }
}

pub(crate) fn handler(event: &str, action: Value) -> HookHandler {
    let handler = json!({ "event": event, "action": action, "is_async": false, "once": false, "blocks_on_failure": false });
    serde_json::from_value(handler).unwrap()
}

pub(crate) fn shell(event: &str, command: &str) -> HookHandler {
    handler(event, json!({ "Command": { "command": command } }))
}

pub(crate) fn exec(event: &str, program: &str, arguments: &[&str]) -> HookHandler {
    handler(event, json!({ "Command": { "command": program, "args": arguments } }))
}

pub(crate) fn with(mut handler: HookHandler, change: impl FnOnce(&mut HookHandler)) -> HookHandler {
    change(&mut handler);
    handler
}

pub(crate) fn event(name: &str) -> HookEvent {
    HookEvent::new(name, json!({}))
}

pub(crate) fn reports(context: &ExtensionContext) -> String {
    let lines =
        context.take_diagnostics().into_iter().map(|said| format!("{}: {said}", said.code()));
    lines.collect::<Vec<_>>().join("\n")
}

/// What an [`ECHO`] handler was sent.
pub(crate) fn sent(outcome: &HookOutcome) -> Value {
    serde_json::from_str(&outcome.additional_context[0]).unwrap()
}
