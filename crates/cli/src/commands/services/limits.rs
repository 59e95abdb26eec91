//! What a user should know of a service's isolation before trusting it.

use std::sync::Arc;

use plugwright::manifest::ServiceContract;
use plugwright::registry::{ExtensionContext, ExtensionRegistryBuilder, ThreadSettings};
use plugwright::services::{ServiceSettings, check_isolation, unenforced_limits};

use crate::context::Context;

/// Names on stderr each limit of the service that this machine cannot enforce.
pub(crate) fn name_unenforced_limits(context: &Context, plugin: &str, contract: &ServiceContract) {
    let mut builder = ExtensionRegistryBuilder::new();
    if let Ok(config) = context.manager.config() {
        builder.add_config(Arc::new(config.json().clone()));
    }
    let settings = ServiceSettings::read(&ExtensionContext::new(
        builder.build(),
        ThreadSettings::new("trust"),
    ));
    let unenforced = unenforced_limits(contract, &settings);
    if unenforced.is_empty() {
        return;
    }
    let terminal = &context.terminal;
    terminal.note(format!("this machine cannot enforce these limits on `{}`:", contract.id));
    for missing in &unenforced {
        terminal.say(format!("  {}: {}", missing.limit, missing.detail));
    }
    terminal.hint(match check_isolation(plugin, &unenforced, &settings) {
        Ok(()) => {
            "it runs without them, unless you set `services.require_isolation = true`".to_owned()
        }
        Err(refusal) => match refusal.hint() {
            Some(fix) => format!("it will not run, because it could read your files: {fix}"),
            None => "it will not run while `services.require_isolation` is on".to_owned(),
        },
    });
}
