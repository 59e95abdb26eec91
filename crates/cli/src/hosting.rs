//! A [`Host`] for the length of one command.

use std::io::Write;
use std::sync::Arc;

use futures::future::LocalBoxFuture;
use plugwright::manager::PluginsManager;
use plugwright::search::Wait;
use plugwright::{Host, HostBuilder};

use crate::approval::Approver;
use crate::context::Context;
use crate::failure::Failure;

/// The command line's host, for a command that has nobody to ask for approval.
pub(crate) fn builder(manager: &Arc<PluginsManager>) -> HostBuilder {
    builder_with(manager, Approver::Nobody)
}

/// The host of a command that calls a tool. `has_yes` says whether it was given `--yes`.
pub(crate) fn builder_for_calls(context: &Context, has_yes: bool) -> HostBuilder {
    let approver = if has_yes { Approver::Yes } else { Approver::on(context.terminal.clone()) };
    builder_with(&context.manager, approver)
}

fn builder_with(manager: &Arc<PluginsManager>, approver: Approver) -> HostBuilder {
    // Most commands end before work in the background would.
    let builder =
        HostBuilder::new(manager.clone()).with_search_wait(Wait::ForModel).extend(|registry| {
            registry.add_approval(approver);
        });
    match std::env::home_dir() {
        Some(home) => builder.with_skill_folder(home.join(".agents").join("skills")),
        None => builder,
    }
}

/// Runs `work` on the host, and then stops what the host started, also after Ctrl-C.
pub(crate) fn run<T>(
    builder: HostBuilder,
    work: impl AsyncFnOnce(&Host) -> Result<T, Failure>,
) -> Result<T, Failure> {
    // Boxed, so that what surrounds the work is compiled once and not for every command.
    let mut result = Err(Failure::Reported);
    let finished = &mut result;
    run_boxed(builder, Box::new(|host| Box::pin(async move { *finished = work(&host).await })))?;
    result
}

fn run_boxed<'a>(
    builder: HostBuilder,
    work: Box<dyn FnOnce(Host) -> LocalBoxFuture<'a, ()> + 'a>,
) -> Result<(), Failure> {
    block_on(async {
        let host = builder.build()?;
        host.mcp().on_lock_wait(|lock| {
            // With no stderr there is nobody to tell.
            let _ = writeln!(
                std::io::stderr(),
                "Waiting for another Plugwright process to release `{}`",
                lock.display()
            );
        });
        tokio::select! {
            () = work(host.clone()) => {}
            Ok(()) = tokio::signal::ctrl_c() => {}
        }
        host.shut_down().await;
        Ok(())
    })
}

/// Only the commands that need a runtime pay for one.
pub(crate) fn block_on<T>(work: impl Future<Output = Result<T, Failure>>) -> Result<T, Failure> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    let runtime = runtime.map_err(|error| Failure::Usage(format!("cannot start: {error}")))?;
    let result = runtime.block_on(work);
    // A read of stdin that is still waiting must not hold up the exit.
    runtime.shutdown_background();
    result
}
