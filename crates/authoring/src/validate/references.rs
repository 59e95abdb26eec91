//! Files of the plugin that its manifest, servers and hooks name, and that loading never opens.

use plugwright_manifest::codes::PATH_MISSING;
use plugwright_manifest::{
    Diagnostic, HookAction, McpTransport, PackagePath, ServiceRuntime, variables,
};

use crate::codes;
use crate::files::{ParsedPlugin, PluginFiles};

/// Stands for the plugin's folder in a command. No declaration can hold it.
const ROOT: &str = "\0";

pub(super) fn check(files: &PluginFiles, parsed: &ParsedPlugin) -> Vec<Diagnostic> {
    let manifest = &parsed.manifest;
    let interface = &parsed.manifest.interface;
    let mut diagnostics = Vec::new();
    let shown = [
        &interface.composer_icon,
        &interface.logo,
        &interface.logo_dark,
        &manifest.onboarding_skill,
    ];
    for path in shown.into_iter().flatten().chain(&interface.screenshots) {
        if let Some(fault) = fault(files, "the manifest", path, false) {
            diagnostics.push(fault.in_file(parsed.file_name()));
        }
    }
    for server in &parsed.declarations.mcp_servers {
        if let McpTransport::Stdio(stdio) = &server.transport {
            let program = in_package(&stdio.command, stdio.cwd.is_none());
            let owner = format!("the server `{}`", server.name);
            diagnostics.extend(command(files, &owner, &program, &stdio.args));
        }
    }
    for file in &parsed.declarations.hooks {
        for handler in &file.handlers {
            let HookAction::Command { command: line, args, .. } = &handler.action else { continue };
            let words = match args {
                Some(args) => [std::slice::from_ref(line), args].concat(),
                None => shell_words(line),
            };
            let Some((program, args)) = words.split_first() else { continue };
            let faults = command(files, &format!("a `{}` hook", handler.event), program, args);
            diagnostics.extend(faults.into_iter().map(|fault| fault.in_file(&file.source)));
        }
    }
    if let Some(ServiceRuntime::Process(process)) =
        parsed.declarations.service.as_ref().map(|service| &service.runtime)
    {
        let faults =
            command(files, "the service", &in_package(&process.command, true), &process.args);
        diagnostics.extend(faults.into_iter().map(|fault| fault.in_file(parsed.file_name())));
    }
    diagnostics
}

fn in_package(command: &str, starts_there: bool) -> String {
    match command.strip_prefix("./") {
        Some(path) if starts_there => format!("{ROOT}/{path}"),
        _ => command.to_owned(),
    }
}

/// The words of a simple command. A longer script may test for a file or make it, so it has none.
fn shell_words(line: &str) -> Vec<String> {
    if line.contains([';', '|', '&', '>', '`', '(', '\n']) {
        return Vec::new();
    }
    shlex::split(line).unwrap_or_default()
}

fn command(files: &PluginFiles, owner: &str, program: &str, args: &[String]) -> Vec<Diagnostic> {
    let words = [program].into_iter().chain(args.iter().map(String::as_str)).enumerate();
    let named = words.filter_map(|(index, word)| {
        let word = variables::expand_roots(word, ROOT, None);
        let path = word.strip_prefix(ROOT).filter(|path| !path.contains(['$', '*', '?', '\0']))?;
        fault(files, owner, &PackagePath::parse(path.strip_prefix('/')?).ok()?, index == 0)
    });
    named.collect()
}

fn fault(
    files: &PluginFiles,
    owner: &str,
    path: &PackagePath,
    is_program: bool,
) -> Option<Diagnostic> {
    match path.under(&files.root).metadata() {
        Err(_) => Some(Diagnostic::new(
            PATH_MISSING,
            format!("{owner} names `{path}`, which does not exist"),
        )),
        Ok(metadata) if is_program && !is_executable(&metadata) => {
            let message = format!("{owner} starts `{path}`, which is not executable");
            Some(
                Diagnostic::new(codes::SCRIPT_NOT_EXECUTABLE, message)
                    .with_hint("use `chmod +x`, and commit the change"),
            )
        }
        Ok(_) => None,
    }
}

#[cfg(unix)]
fn is_executable(metadata: &std::fs::Metadata) -> bool {
    std::os::unix::fs::MetadataExt::mode(metadata) & 0o100 != 0
}

#[cfg(not(unix))]
fn is_executable(_: &std::fs::Metadata) -> bool {
    true
}
