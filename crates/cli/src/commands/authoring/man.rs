//! `plugwright man`.

use std::fs;
use std::path::PathBuf;

use clap_mangen::Man;
use serde_json::json;

use super::unwritable;
use crate::context::Context;
use crate::failure::CommandResult;
use crate::render::text::count;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The folder for the pages, such as ~/.local/share/man/man1
    #[arg(value_name = "DIR")]
    folder: PathBuf,
}

pub(crate) fn run(Args { folder }: Args, context: &Context) -> CommandResult {
    let mut program = super::public_commands();
    program.build();
    fs::create_dir_all(&folder).map_err(|error| unwritable(&folder, &error))?;
    let mut commands = vec![&program];
    let mut pages = Vec::new();
    while let Some(command) = commands.pop() {
        commands.extend(command.get_subcommands().filter(|inner| !inner.is_hide_set()));
        let page =
            Man::new(command.clone()).source(concat!("Plugwright ", env!("CARGO_PKG_VERSION")));
        let file = folder.join(page.get_filename());
        let mut text = Vec::new();
        page.render(&mut text)
            .and_then(|()| fs::write(&file, text))
            .map_err(|error| unwritable(&file, &error))?;
        pages.push(file.display().to_string());
    }
    pages.sort();
    if context.json {
        context.terminal.json(&json!({ "pages": pages }))
    } else {
        context.terminal.line(format_args!(
            "Wrote {} to {}",
            count(pages.len(), "page"),
            folder.display()
        ))
    }
    Ok(())
}
