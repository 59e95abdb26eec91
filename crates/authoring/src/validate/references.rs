//! Files of the plugin that its manifest, servers and hooks name, and that loading never opens.

use plugwright_manifest::codes::PATH_MISSING;
use plugwright_manifest::{
    Diagnostic, HookAction, McpTransport, PackagePath, ServiceRuntime, variables,
};

use crate::codes;
use crate::files::{Files, Reading};

/// Stands for the plugin's folder in a command. No declaration can hold it.
const ROOT: &str = "\0";

pub(super) fn check(files: &Files, reading: &Reading) -> Vec<Diagnostic> {
    let (manifest, interface, mut said) =
        (&reading.manifest, &reading.manifest.interface, Vec::new());
    let shown = [
        &interface.composer_icon,
        &interface.logo,
        &interface.logo_dark,
        &manifest.onboarding_skill,
    ];
    for path in shown.into_iter().flatten().chain(&interface.screenshots) {
        said.extend(
            fault(files, "the manifest", path, false)
                .map(|fault| fault.in_file(reading.file_name())),
        );
    }
    for server in &reading.found.mcp_servers {
        if let McpTransport::Stdio(stdio) = &server.transport {
            let program = in_package(&stdio.command, stdio.cwd.is_none());
            said.extend(command(
                files,
                &format!("the server `{}`", server.name),
                &program,
                &stdio.args,
            ));
        }
    }
    for file in &reading.found.hooks {
        for handler in &file.handlers {
            let HookAction::Command { command: line, args, .. } = &handler.action else { continue };
            let words = match args {
                Some(args) => [std::slice::from_ref(line), args].concat(),
                None => shell_words(line),
            };
            let Some((program, args)) = words.split_first() else { continue };
            let faults = command(files, &format!("a `{}` hook", handler.event), program, args);
            said.extend(faults.into_iter().map(|fault| fault.in_file(&file.source)));
        }
    }
    if let Some(ServiceRuntime::Process(process)) =
        reading.found.service.as_ref().map(|service| &service.runtime)
    {
        let faults =
            command(files, "the service", &in_package(&process.command, true), &process.args);
        said.extend(faults.into_iter().map(|fault| fault.in_file(reading.file_name())));
    }
    said
}

fn in_package(command: &str, starts_there: bool) -> String {
    let relative = command.strip_prefix("./").filter(|_| starts_there);
    relative.map_or_else(|| command.to_owned(), |path| format!("{ROOT}/{path}"))
}

/// The words of a simple command. A longer script may test for a file or make it, so it has none.
fn shell_words(line: &str) -> Vec<String> {
    let words = shlex::split(line).filter(|_| !line.contains([';', '|', '&', '>', '`', '(', '\n']));
    words.unwrap_or_default()
}

fn command(files: &Files, owner: &str, program: &str, args: &[String]) -> Vec<Diagnostic> {
    let words = [program].into_iter().chain(args.iter().map(String::as_str)).enumerate();
    let named = words.filter_map(|(index, word)| {
        let word = variables::expand_roots(word, ROOT, None);
        let path = word.strip_prefix(ROOT).filter(|path| !path.contains(['$', '*', '?', '\0']))?;
        fault(files, owner, &PackagePath::parse(path.strip_prefix('/')?).ok()?, index == 0)
    });
    named.collect()
}

fn fault(files: &Files, owner: &str, path: &PackagePath, is_program: bool) -> Option<Diagnostic> {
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
