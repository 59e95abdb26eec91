//! `plugwright services status`.

use plugwright::services::{ServiceState, ServiceStatus};
use serde_json::json;

use crate::context::Context;
use crate::failure::{CommandResult, Failure};
use crate::hosting;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Start each trusted service and ask for its health; exit 1 unless all are healthy
    #[arg(long)]
    live: bool,
}

pub(crate) fn run(args: Args, context: &Context) -> CommandResult {
    let (services, diagnostics) = hosting::run(hosting::builder(&context.manager), async |host| {
        let step = host.start_thread().await.context();
        if args.live {
            host.services().start_all(&step).await;
        }
        Ok((host.services().status(&step).await, step.take_diagnostics()))
    })?;
    let terminal = &context.terminal;
    terminal.diagnostics(&diagnostics);
    if context.json {
        terminal.json(&json!({ "services": services, "diagnostics": diagnostics }));
    } else if services.is_empty() {
        terminal.say("No active plugin is a service");
    } else {
        terminal.lines(services.iter().map(lines).collect::<Vec<_>>().join(&String::new()));
    }
    let has_failed =
        args.live && services.iter().any(|service| service.state != ServiceState::Healthy);
    if has_failed { Err(Failure::Reported) } else { Ok(()) }
}

fn lines(service: &ServiceStatus) -> Vec<String> {
    let ServiceStatus { plugin, version, runtime, state, .. } = service;
    let remark = match (&service.message, state) {
        (Some(message), _) => format!(": {message}"),
        (None, ServiceState::Stopped) => " until it is called".to_owned(),
        (None, _) => String::new(),
    };
    let row = |label: &dyn std::fmt::Display, text: String| format!("  {label:17}  {text}");
    let mut lines = vec![
        format!("{plugin} {version} ({runtime})"),
        row(&"state", format!("{state}{remark}")),
        row(&"capabilities", service.capabilities.join(", ")),
    ];
    lines.extend(
        service
            .limits
            .iter()
            .map(|held| row(&held.limit, format!("{} ({})", held.enforcement, held.detail))),
    );
    lines
}
