//! From a command handler to a process request.

use std::path::Path;
use std::sync::{Arc, LazyLock};

use plugwright_manifest::variables::{self, OPTION_PREFIX};
use plugwright_manifest::{HookAction, PackagePath};
use plugwright_registry::{
    Diagnostic, ExtensionContext, InheritedVariables, Origin, ProcessRequest,
};

use super::program;
use crate::event::{Hook, Payload};
use crate::failure::HookError;
use crate::shell::{self, POSIX_SHELLS, Script};
use crate::{codes, expansion, host_syntax};

/// Authors test with the `sh` of macOS, which is Bash.
static LOCAL_SHELL: LazyLock<&str> =
    LazyLock::new(|| if which::which("bash").is_ok() { "bash" } else { "sh" });

/// How a command handler is started in its environment.
pub(crate) enum Launch {
    Exec { program: String, arguments: Vec<String> },
    Posix { shell: String, command: String },
    PowerShell { shell: &'static str, command: String },
}

impl Launch {
    /// `None` for a handler of another type.
    pub(crate) fn new(origin: &Origin, action: &HookAction) -> Result<Option<Self>, Diagnostic> {
        if let HookAction::Unusable { cause, .. } = action {
            return Err(Diagnostic::new(codes::HOOK_UNSUPPORTED, cause)
                .with_hint("correct the hook, or disable its plugin"));
        }
        let HookAction::Command { args, command_windows, shell, .. } = action else {
            return Ok(None);
        };
        let unsupported = |cause: String| Diagnostic::new(codes::HOOK_UNSUPPORTED, cause);
        let is_windows =
            if origin.is_local() { cfg!(windows) } else { !origin.root.starts_with('/') };
        let command = action.command_for(is_windows).unwrap_or_default().replace("\r\n", "\n");
        if let Some(arguments) = args {
            return Ok(Some(Self::Exec { program: command, arguments: arguments.clone() }));
        }
        if command.contains(&format!("${{{OPTION_PREFIX}")) {
            return Err(unsupported(
                "a shell would read the value of `${user_config.…}` as code".to_owned(),
            )
            .with_hint("use `args`, or read `$CLAUDE_PLUGIN_OPTION_<KEY>`"));
        }
        let default_shell = match command_windows {
            Some(_) if is_windows => "powershell",
            _ if origin.is_local() => *LOCAL_SHELL,
            _ => "sh",
        };
        let shell = shell.as_deref().unwrap_or(default_shell).trim().to_ascii_lowercase();
        Ok(Some(match shell.as_str() {
            "powershell" if is_windows => Self::PowerShell { shell: "powershell", command },
            "powershell" | "pwsh"
                if is_windows || origin.is_local() && which::which("pwsh").is_ok() =>
            {
                Self::PowerShell { shell: "pwsh", command }
            }
            name if POSIX_SHELLS.contains(&name) => Self::Posix { shell, command },
            _ => {
                return Err(unsupported(format!("its shell `{shell}` is not available"))
                    .with_hint("set `shell` to `bash` or `sh`, or leave it out"));
            }
        }))
    }

    /// The request, without its input.
    pub(super) async fn request(
        &self,
        context: &ExtensionContext,
        hook: &Hook,
        payload: &Payload,
    ) -> Result<ProcessRequest, HookError> {
        let origin = &*hook.origin;
        let mut request = match self {
            Self::Exec { program, arguments } => {
                self.refuse_secrets(context, origin).map_err(HookError::Internal)?;
                let mut program = substitute(context, origin, program)?;
                if is_plugin_file(origin, &program).await {
                    program = format!("{}{}", origin.root, &program[1..]);
                }
                let arguments =
                    arguments.iter().map(|argument| substitute(context, origin, argument));
                ProcessRequest::new(program, arguments.collect::<Result<Vec<_>, _>>()?)
            }
            Self::Posix { shell, command } => {
                let script = Script::read(command);
                let mut command = command.clone();
                let first = script
                    .commands
                    .first()
                    .and_then(|words| shell::invocations(words).next()?.first());
                if let Some(program) = first
                    && is_plugin_file(origin, &program.text).await
                {
                    command.insert_str(program.span.start, "${PLUGIN_ROOT}/");
                }
                ProcessRequest::new(shell, ["-c", &shell::for_posix(&command)])
            }
            Self::PowerShell { shell, command } => ProcessRequest::new(
                *shell,
                ["-NoProfile", "-NonInteractive", "-Command", &shell::for_powershell(command)],
            ),
        };
        request.working_folder = working_folder(context, hook, payload);
        request.inherited = InheritedVariables::All;
        // A hook declares no variables. The sandbox passes those that are granted.
        if origin.is_local() && origin.sandbox.is_none() {
            let credentials = context.loaded_credentials(origin).map_err(HookError::Internal)?;
            request.variables.extend(Arc::unwrap_or_clone(credentials));
        }
        for (name, value) in context.folder_variables(origin) {
            request.variables.insert(name.to_owned(), value);
        }
        for (own, common) in host_syntax::of(hook).map_or(&[][..], |syntax| syntax.environment) {
            if let Some(value) = request.variables.get(*common).cloned() {
                request.variables.insert((*own).to_owned(), value);
            }
        }
        // An option that cannot be read is dealt with below.
        request.variables.extend(context.exported_options(origin).unwrap_or_default());
        for option in &origin.options {
            let key =
                option.key.to_ascii_uppercase().replace(|c: char| !c.is_ascii_alphanumeric(), "_");
            match context.option(origin, &option.key) {
                Ok(Some(value)) => {
                    request.variables.insert(format!("CLAUDE_PLUGIN_OPTION_{key}"), value);
                }
                Ok(None) => {}
                Err(missing) if hook.item.blocks_on_failure => return Err(missing.into()),
                Err(missing) => context.report(missing),
            }
        }
        Ok(request)
    }

    /// Every user of a machine can read a process's arguments.
    pub(crate) fn refuse_secrets(
        &self,
        context: &ExtensionContext,
        origin: &Origin,
    ) -> Result<(), Diagnostic> {
        let Self::Exec { program, arguments } = self else { return Ok(()) };
        // Only options are filled in. Any other variable stays as it is written.
        let mut options = Vec::new();
        for template in arguments.iter().chain([program]) {
            variables::expand(template, |name, _| {
                if name.starts_with(OPTION_PREFIX) {
                    options.push(format!("${{{name}}}"));
                }
                None
            });
        }
        context.refuse_secrets_in_arguments(origin, "the hook", options.iter().map(String::as_str))
    }

    /// Why the command cannot start, as far as the host's disk shows.
    pub(crate) fn obstacle(
        &self,
        context: &ExtensionContext,
        origin: &Origin,
    ) -> Option<Diagnostic> {
        if !origin.is_local() {
            return None;
        }
        match self {
            Self::Exec { program, arguments } => {
                let script = arguments
                    .first()
                    .and_then(|argument| substitute(context, origin, argument).ok());
                program::obstacle(
                    context,
                    origin,
                    &substitute(context, origin, program).ok()?,
                    script.as_deref(),
                )
            }
            Self::Posix { shell, command } => {
                program::obstacle(context, origin, shell, None).or_else(|| {
                    // Among several commands, one may well be allowed to fail, or change the `PATH`.
                    let script = Script::read(command);
                    let [words] = script.commands.as_slice() else {
                        return None;
                    };
                    let folders = context.folder_variables(origin);
                    let program =
                        words.first().filter(|word| !word.is_assignment())?.value(&folders)?;
                    if program::is_builtin(&program) {
                        return None;
                    }
                    let argument = words.get(1).and_then(|word| word.value(&folders));
                    program::obstacle(context, origin, &program, argument.as_deref())
                })
            }
            Self::PowerShell { shell, .. } => program::obstacle(context, origin, shell, None),
        }
    }
}

/// Fills in folders and options, in one pass. Any other `${…}` is the program's own business.
fn substitute(
    context: &ExtensionContext,
    origin: &Origin,
    text: &str,
) -> Result<String, Diagnostic> {
    let folders = context.folder_variables(origin);
    expansion::expand(context, origin, text, &[], |name, _| {
        folders.iter().find(|(known, _)| *known == name).map(|(_, value)| value.clone())
    })
}

/// Whether the program is `./` and a file of the plugin. Plugins of every host write that.
async fn is_plugin_file(origin: &Origin, program: &str) -> bool {
    if !program.starts_with("./") || origin.root.is_empty() {
        return false;
    }
    if origin.is_local() {
        return Path::new(&origin.root).join(program).is_file();
    }
    let Ok(path) = PackagePath::parse(program) else {
        return false;
    };
    origin.read(&path).await.is_ok()
}

fn working_folder(context: &ExtensionContext, hook: &Hook, payload: &Payload) -> Option<String> {
    let origin = &hook.origin;
    let dialect = hook.item.written_for.or(origin.dialect);
    let root = Some(origin.root.clone()).filter(|root| !root.is_empty());
    if !origin.is_local()
        || dialect.is_some_and(|dialect| dialect.rules().runs_hooks_in_plugin_root)
    {
        return root;
    }
    let named = payload.get("cwd").and_then(|folder| folder.as_str());
    let folders = named.into_iter().chain(context.settings().working_folder.to_str());
    folders.map(str::to_owned).find(|folder| Path::new(folder).is_dir()).or(root)
}
