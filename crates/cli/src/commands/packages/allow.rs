//! `plugwright allow`.

use std::path::Path;

use plugwright::manifest::{Permission, PermissionKind};
use serde_json::json;

use crate::context::Context;
use crate::failure::CommandResult;
use crate::render;

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("permissions").required(true).multiple(true))]
pub(crate) struct Args {
    /// The sandboxed plugin
    id: String,
    /// Let it read this: `~/folder`, `./folder` or an absolute path; may be repeated
    #[arg(long, value_name = "PATH", group = "permissions", value_parser = parser(PermissionKind::Read))]
    read: Vec<Permission>,
    /// Let it read and change this, which may also be `project` or `project/folder`; may be repeated
    #[arg(long, value_name = "PATH", group = "permissions", value_parser = parser(PermissionKind::Write))]
    write: Vec<Permission>,
    /// Let it reach `example.com`, `*.example.com` or an address, with an optional `:port`; may be repeated
    #[arg(long, value_name = "HOST", group = "permissions", value_parser = parser(PermissionKind::Host))]
    host: Vec<Permission>,
    /// Give it your variable of this name; may be repeated
    #[arg(long, value_name = "NAME", group = "permissions", value_parser = parser(PermissionKind::Variable))]
    variable: Vec<Permission>,
    /// Take these back instead
    #[arg(long)]
    revoke: bool,
}

fn parser(kind: PermissionKind) -> impl Fn(&str) -> Result<Permission, String> + Clone {
    move |text| {
        let is_path = matches!(kind, PermissionKind::Read | PermissionKind::Write);
        let typed = if is_path { portable_path(text) } else { None };
        kind.parse(typed.as_deref().unwrap_or(text)).map_err(|error| error.hint().to_owned())
    }
}

/// A shell has turned `~/notes` into an absolute path, which is turned back here. `./notes` is
/// made absolute first.
fn portable_path(text: &str) -> Option<String> {
    let path = if text == "." || text.starts_with("./") {
        std::path::absolute(text).ok()?
    } else {
        Path::new(text).to_owned()
    };
    match path.strip_prefix(std::env::home_dir()?) {
        Ok(rest) => Some(format!("~/{}", rest.to_str()?)),
        Err(_) => Some(path.to_str()?.to_owned()),
    }
}

pub(crate) fn run(args: Args, context: &Context) -> CommandResult {
    let Args { id, read, write, host, variable, revoke } = args;
    let Context { manager, terminal, .. } = context;
    let named = [read, write, host, variable].concat();
    let (id, allowed) =
        if revoke { manager.disallow(&id, &named)? } else { manager.allow(&id, &named)? };
    let sandbox = manager.installed(&id)?.sandbox;
    if context.json {
        terminal.json(&json!({
            "id": id,
            "allowed": render::json::permissions(&allowed),
            "sandbox": sandbox.as_ref().map(render::json::permissions),
        }));
    } else {
        let verb = if revoke { "no longer allowed" } else { "allowed" };
        terminal.lines(named.iter().map(|one| format!("{id} is {verb}: {one}")));
    }
    let Some(granted) = sandbox else {
        terminal.note(format!("{id} is not sandboxed, so this has no effect yet"));
        terminal.hint(format!("run `plugwright trust {id} --sandbox`"));
        return Ok(());
    };
    for one in &named {
        if revoke && granted.covers(one) {
            terminal.note(format!("it still has `{one}`, by its manifest or a wider permission"));
        } else if !revoke && !granted.covers(one) {
            terminal.note(format!("this project's `plugwright.toml` keeps `{one}` from it here"));
        }
    }
    Ok(())
}
