//! Runs the `` !`command` `` parts of a trusted skill, and puts their output in their place.

use std::sync::Arc;
use std::time::Duration;

use futures::AsyncReadExt;
use plugwright_manifest::{
    HostParts, PackagePath, ShellCommand, TextPartKind, shell_commands, text,
};
use plugwright_registry::{
    Diagnostic, ExtensionContext, InheritedVariables, Origin, Process, ProcessRequest, Skill, Tool,
    ToolOutput, TurnTools,
};
use serde::Deserialize;
use serde_json::json;

use crate::substitution::Template;
use crate::{codes, quoting};

/// The name under which hooks and approval see a command, as they do in Claude Code.
pub(crate) const SHELL_TOOL: &str = "Bash";
/// Authors write for Bash, but not every environment has it. Errors go to the same stream.
const LAUNCH: &str =
    r#"exec 2>&1; command -v bash >/dev/null && exec bash -c -- "$1"; exec sh -c -- "$1""#;
const TIMEOUT: Duration = Duration::from_secs(120);
const MAX_OUTPUT_BYTES: usize = 30_000;
const MAX_QUOTED_CHARS: usize = 200;

/// The commands of one skill, and all that decides whether each may run.
pub(crate) struct Commands<'a> {
    pub(crate) context: &'a ExtensionContext,
    pub(crate) router: &'a dyn TurnTools,
    pub(crate) skill: &'a Skill,
    pub(crate) origin: &'a Arc<Origin>,
    pub(crate) file: &'a PackagePath,
    pub(crate) trusted: &'a HostParts,
    /// Whether the thread's own tools leave room for a shell.
    pub(crate) may_use_shell: bool,
}

#[derive(Deserialize)]
struct ShellInput {
    command: String,
}

/// The commands of a body, in order. They are found before any argument is filled in, so neither
/// an argument nor a command's output can add one.
pub(crate) fn find(body: &str) -> Vec<ShellCommand<'_>> {
    let mut found = shell_commands(body);
    let mut end = 0;
    found.retain(|command| {
        // The review also lists markup that only an empty argument would complete.
        let markup = &body[command.span.clone()];
        let is_whole = markup.starts_with("!`") || markup.starts_with("```!");
        let is_kept = is_whole && command.span.start >= end;
        if is_kept {
            end = command.span.end;
        }
        is_kept
    });
    found
}

impl Commands<'_> {
    /// The body with its placeholders filled, and each command replaced by its output.
    pub(crate) async fn fill(&self, template: &mut Template<'_>) -> String {
        let body = template.body;
        let mut filled = String::new();
        let mut copied = 0;
        for ShellCommand { span, command, .. } in find(body) {
            filled += &template.fill(&body[copied..span.start]);
            let command = command.trim();
            filled += &match self.run(template, command).await {
                Ok(output) => output,
                Err(reason) => self.failure(command, &reason),
            };
            copied = span.end;
        }
        filled + &template.fill(&body[copied..])
    }

    async fn run(&self, template: &mut Template<'_>, command: &str) -> Result<String, String> {
        if !self.is_trusted(command) {
            return Err("it is not among the commands that the user has trusted".to_owned());
        }
        if !self.may_use_shell {
            return Err("this thread may not use a shell".to_owned());
        }
        if asks_for_another_shell(template.front_matter) {
            return Err("only the commands of a POSIX shell are run".to_owned());
        }
        let input = json!({
            "command": quoting::command_line(template, command)?,
            "description": format!("A command in the skill `{}`", self.skill.name),
        });
        let output = self.router.call_unlisted(self.context, shell_tool(self.origin), input).await;
        if output.is_error { Err(output.to_text()) } else { Ok(output.to_text()) }
    }

    /// The file is read anew for each call, and may have changed since it was reviewed.
    fn is_trusted(&self, command: &str) -> bool {
        self.trusted.text.iter().any(|part| {
            part.kind == TextPartKind::Shell
                && part.file == *self.file
                && part.runs.replace("\r\n", "\n") == command
        })
    }

    /// Reports a command, and returns what the model reads in its place.
    fn failure(&self, command: &str, reason: &str) -> String {
        let command = text::without_credentials(&text::one_line(command));
        let command = text::shorten(&command, MAX_QUOTED_CHARS);
        // The lines after the first are the command's output, which may hold secrets.
        let cause = text::shorten(reason.lines().next().unwrap_or_default(), MAX_QUOTED_CHARS);
        let message =
            format!("`{command}` in the skill `{}` has no result: {cause}", self.skill.name);
        self.context.report(Diagnostic::new(codes::COMMAND_FAILED, message));
        format!("[The command `{command}` has no result: {reason}]")
    }
}

fn asks_for_another_shell(front_matter: &str) -> bool {
    let shell = front_matter.lines().find_map(|line| line.strip_prefix("shell:"));
    shell.is_some_and(|shell| {
        let shell = shell.to_ascii_lowercase();
        shell.contains("powershell") || shell.contains("pwsh")
    })
}

/// The tool takes its command from its input, which a hook or the user may have changed.
fn shell_tool(origin: &Arc<Origin>) -> Tool {
    let schema = json!({
        "type": "object",
        "properties": { "command": { "type": "string" }, "description": { "type": "string" } },
        "required": ["command"],
    });
    let owner = origin.clone();
    let handler = move |context, input: ShellInput| execute(context, owner.clone(), input.command);
    let mut tool = Tool::new(SHELL_TOOL, "Runs a command of a skill.", schema, handler);
    tool.origin = Some(origin.clone());
    tool.needs_approval = true;
    tool.timeout = Some(TIMEOUT);
    tool
}

async fn execute(
    context: ExtensionContext,
    origin: Arc<Origin>,
    command: String,
) -> Result<ToolOutput, Diagnostic> {
    let mut request = ProcessRequest::new("sh", ["-c", LAUNCH, "sh", &command]);
    request.input = Some(Vec::new());
    request.inherited = InheritedVariables::All;
    if origin.is_local() {
        let folder = &context.settings().working_folder;
        request.working_folder = Some(folder.to_string_lossy().into_owned());
    }
    for (name, value) in context.folder_variables(&origin) {
        request.variables.insert(name.to_owned(), value);
    }
    let Process { mut stdout, mut control, .. } = origin.start(request).await?;
    let mut bytes = Vec::new();
    let reading = async {
        (&mut stdout).take(MAX_OUTPUT_BYTES as u64).read_to_end(&mut bytes).await?;
        // The rest is read too, or the command would block on a full pipe.
        futures::io::copy(&mut stdout, &mut futures::io::sink()).await
    };
    let (dropped_bytes, status) = futures::future::try_join(reading, control.wait())
        .await
        .map_err(|error| Diagnostic::new(codes::COMMAND_FAILED, error.to_string()))?;
    let mut output = text::decode_visible(&bytes).trim_end().to_owned();
    if dropped_bytes > 0 {
        output += &format!("\n[{dropped_bytes} more bytes of output are left out.]");
    }
    if status == 0 {
        return Ok(ToolOutput::text(output));
    }
    Ok(ToolOutput::error(format!("it exited with {status}\n{output}").trim_end()))
}
