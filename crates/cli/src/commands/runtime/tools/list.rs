//! `plugwright tools list`.

use serde_json::json;

use crate::commands::runtime::report;
use crate::commands::runtime::roots::Roots;
use crate::context::Context;
use crate::failure::CommandResult;
use crate::hosting;

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    roots: Roots,
}

pub(crate) fn run(args: Args, context: &Context) -> CommandResult {
    let terminal = &context.terminal;
    hosting::run(hosting::builder(&context.manager), async |host| {
        let (settings, failures) = args.roots.select(host).await?;
        let thread = host.threads().start(settings).await;
        let router = thread.router().await;
        let diagnostics = [failures.clone(), thread.take_diagnostics()].concat();
        if context.json {
            terminal.json(&json!({ "tools": router.tools(), "diagnostics": diagnostics }));
        } else {
            let rows = router.tools().iter();
            let rows = rows.map(|spec| {
                [
                    spec.name().to_owned(),
                    spec.exposure().to_string(),
                    super::brief(spec.description()),
                ]
            });
            terminal.table(["TOOL", "EXPOSURE", "DESCRIPTION"], rows);
        }
        report::diagnostics(terminal, &diagnostics);
        report::status(failures.is_empty())
    })
}
