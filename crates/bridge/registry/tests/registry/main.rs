//! The registry as a host and a contributor use it.

mod config;
mod data;
mod fragments;
mod gathering;
mod servers;
mod variables;

use plugwright_registry::{ExtensionContext, ExtensionRegistryBuilder, ThreadSettings};

/// The first turn of a thread, with the contributors that `fill` registers.
fn context(
    fill: impl FnOnce(&mut ExtensionRegistryBuilder) -> &mut ExtensionRegistryBuilder,
) -> ExtensionContext {
    let mut builder = ExtensionRegistryBuilder::new();
    fill(&mut builder);
    ExtensionContext::new(builder.build(), ThreadSettings::new("test")).next_turn()
}

fn reported(context: &ExtensionContext) -> Vec<String> {
    context.take_diagnostics().iter().map(|diagnostic| diagnostic.message().to_owned()).collect()
}

/// Lets other futures run once.
async fn pause() {
    let mut has_paused = false;
    std::future::poll_fn(|task| {
        task.waker().wake_by_ref();
        if std::mem::replace(&mut has_paused, true) {
            std::task::Poll::Ready(())
        } else {
            std::task::Poll::Pending
        }
    })
    .await;
}
