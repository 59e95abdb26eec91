//! A plugin with every part, installed natively and through Plugwright.

use std::time::{Duration, Instant};

use super::table::{self, Row};
use crate::rig::{CLAUDE, Conversation, Host, OPENCODE, User};

/// How long a detached job has to show that it is alive.
const BACKGROUND_TIMEOUT: Duration = Duration::from_secs(20);

test_each_host!(gets_what_a_native_install_gives);

/// Whether an agent does one thing with the plugin.
struct Finding {
    /// Its row in the manual.
    label: &'static str,
    /// Whether every agent must do it through Plugwright, whatever the manual says.
    is_promised: bool,
    holds: bool,
}

#[derive(Default)]
struct Findings {
    all: Vec<Finding>,
    /// The lines of the first request that name the plugin.
    menu: Vec<String>,
}

impl Findings {
    fn promise(&mut self, label: &'static str, holds: bool) {
        self.all.push(Finding { label, is_promised: true, holds });
    }

    fn note(&mut self, label: &'static str, holds: bool) {
        self.all.push(Finding { label, is_promised: false, holds });
    }
}

fn gets_what_a_native_install_gives(host: &'static dyn Host) {
    let native_user = User::new(&[host]);
    let native = observe(&native_user, host, |plugin| host.install_natively(&native_user, plugin));
    // OpenCode has no packages that could be recognised.
    if host.key() != OPENCODE.key() {
        native_user.plugwright(&["marketplace", "add", &native_user.market.to_string_lossy()]);
        native_user.plugwright(&["add", "workshop", "--trust"]);
        native_user
            .plugwright(&["connect", host.key(), "--dry-run"])
            .says("has installed it itself");
    }

    let user = User::new(&[host]);
    user.plugwright(&["connect", host.key(), "--write"]);
    let delivered = observe(&user, host, |plugin| {
        user.plugwright(&["marketplace", "add", &user.market.to_string_lossy()]);
        user.plugwright(&["add", plugin, "--trust"]);
    });

    let mut rows = Vec::new();
    let mut broken = Vec::new();
    for (native, delivered) in native.all.iter().zip(&delivered.all) {
        if !delivered.holds && (native.holds || delivered.is_promised) {
            broken.push(delivered.label);
        }
        rows.push(Row { label: delivered.label, holds: delivered.holds });
    }
    assert!(broken.is_empty(), "lost in {}: {broken:#?}", host.title());
    if host.key() == CLAUDE.key() {
        assert_eq!(delivered.menu, native.menu, "Claude Code keeps the plugin's own names");
    }
    table::assert_current(host.title(), &rows);
}

fn observe(user: &User, host: &'static dyn Host, install: impl Fn(&str)) -> Findings {
    let mut findings = Findings::default();
    user.publish(&["signs", "workshop", "yard"]);
    // Without a terminal, Gemini CLI 0.72.0 puts a session's text before the message and then
    // sees no command in it. So the command is tried before any hook is installed.
    install("yard");
    let arguments = host.command_arguments("yard", "order", "two oak boards");
    let mut conversation = user.start(host, &arguments);
    // An agent without commands leaves it to the model to load the skill that the person named.
    if let Some(skill) = conversation.skills_ending("order").first()
        && !conversation.first.contains("COMMAND_BODY")
    {
        conversation.load_skill(skill);
    }
    let command = conversation.finish();
    install("workshop");
    install("signs");

    let mut conversation = user.talk_to(host);
    let menu = conversation.first.text.lines().filter(|line| line.contains("workshop"));
    findings.menu = menu.map(str::to_owned).collect();
    findings.menu.sort();

    observe_skills(&mut conversation, &mut findings);
    let has_arguments = command.contains("COMMAND_BODY") && command.contains("two oak boards");
    findings.note("A command, with all its arguments", has_arguments);
    findings.note("The output of a command's inline shell", command.contains("INLINE_SHELL"));
    let has_subagent = conversation.delegate("inspector", "SUBAGENT_PROMPT", "touch by-subagent");
    findings.promise("A subagent, with its prompt", has_subagent);
    let is_limited = has_subagent && !user.has_file("by-subagent");
    findings.promise("A read-only subagent cannot write", is_limited);
    findings.promise("A rule that always applies", conversation.first.count("RULE_TEXT") == 1);
    let has_style = conversation.first.contains("OUTPUT_STYLE");
    findings.note("An output style", has_style);
    let has_program = conversation.shell_shows("workshop-level", "PROGRAM_ON_PATH");
    findings.note("Programs in `bin/`", has_program);
    // An agent offers this tool only when it has a language server.
    let has_lsp_tool = conversation.first.text.lines().any(|line| line.eq_ignore_ascii_case("lsp"));
    findings.note("An LSP server", has_lsp_tool);
    observe_server(&mut conversation, &mut findings);
    observe_guard(user, &mut conversation, &mut findings);
    observe_other_hooks(user, conversation, &mut findings);
    findings
}

fn observe_skills(conversation: &mut Conversation, findings: &mut Findings) {
    let names = conversation.skills_ending("measure");
    assert_eq!(names.len(), 1, "the skill is offered once: {names:?}");
    let folder = conversation.load_skill(&names[0]);
    findings.promise("A skill, with its text", conversation.latest.contains("SKILL_BODY"));

    let output = conversation.shell(&format!("'{}/scripts/measure.sh'", folder.display()));
    findings.promise("A skill's script and its own files", output.contains("OWN_FILE_1"));
    let has_shared_files = output.contains("NEIGHBOUR_FILE") && output.contains("SHARED_FILE");
    findings.promise("Files that a skill shares with others", has_shared_files);

    let path = output.between("The saw is at <<", ">>").concat();
    let has_root = conversation.shell_shows(&format!("cat '{path}'"), "ROOT_FILE");
    findings.promise("`${CLAUDE_PLUGIN_ROOT}` in a skill", has_root);
}

fn observe_server(conversation: &mut Conversation, findings: &mut Findings) {
    let has_tool = conversation.call_server_tools("tally") == 1;
    findings.promise("An MCP server's tools", has_tool);
    let has_instructions = conversation.latest.contains("SERVER_INSTRUCTIONS");
    findings.note("An MCP server's instructions", has_instructions);
}

fn observe_guard(user: &User, conversation: &mut Conversation, findings: &mut Findings) {
    let mut is_run = |file: &str| {
        conversation.shell(&format!("touch {file}"));
        user.has_file(file)
    };
    assert!(is_run("harmless"), "a call that no guard objects to runs");
    findings.promise("A guard blocks a call by exiting with 2", !is_run("blocked-by-status"));
    findings.promise("A guard blocks a call by answering `deny`", !is_run("blocked-by-answer"));
    findings.promise("A hook's own failure blocks nothing", is_run("hook-fails"));
    let is_rewritten = !is_run("as-written") && user.has_file("rewritten");
    findings.note("A guard rewrites a call's input", is_rewritten);
    let is_held = !is_run("needs-consent") && conversation.call_server_tools("burn") == 0;
    findings.promise("After `ask`, a call does not run unasked", is_held);
    let has_reasons = ["STATUS_REASON", "ANSWER_REASON"].map(|it| conversation.latest.contains(it));
    findings.promise("The model is told a guard's reason", has_reasons == [true, true]);
}

fn observe_other_hooks(user: &User, mut conversation: Conversation, findings: &mut Findings) {
    let first = &conversation.first;
    findings.promise("Text from a `SessionStart` hook", first.count("SESSION_TEXT") == 1);
    findings.note("Text from a `UserPromptSubmit` hook", first.count("PROMPT_TEXT") == 1);
    let has_text = conversation.shell_shows("echo remarkable", "AFTER_TOOL_TEXT");
    findings.note("Text from a `PostToolUse` hook", has_text);
    let has_variable = conversation.shell_shows("printenv WORKSHOP_VARIABLE", "EXPORTED_VALUE");
    findings.note("Variables from `CLAUDE_ENV_FILE`", has_variable);

    user.sandbox.write(user.home.join("background-wanted"), "");
    let is_alive =
        user.home.join("background-started").exists() && appears(user, "background-done");
    findings.promise("A job that a hook detaches lives on", is_alive);

    user.sandbox.write(user.home.join("unfinished"), "");
    let is_continued = conversation.finish().contains("STOP_REASON");
    findings.note("A `Stop` hook keeps the agent going", is_continued);
}

/// Waits for a file in the home.
fn appears(user: &User, name: &str) -> bool {
    let deadline = Instant::now() + BACKGROUND_TIMEOUT;
    while !user.home.join(name).exists() && Instant::now() < deadline {
        std::thread::sleep(Duration::from_millis(50));
    }
    user.home.join(name).exists()
}
