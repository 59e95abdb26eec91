//! The overview in `--help`: the commands in groups, everyday ones first, each as an example.

use anstyle::Style;
use clap::Command;

use crate::terminal::{fill, width};

const HEADING: Style = Style::new().bold().underline();
const NAME: Style = Style::new().bold();
const MAX_WIDTH: usize = 100;
/// The least room for a description beside its example. With less, it goes below.
const MIN_ABOUT_WIDTH: usize = 36;

/// Each group with its commands: a name and an example, as typed after `plugwright`.
const GROUPS: &[(&str, &[(&str, &str)])] = &[
    (
        "Everyday",
        &[
            ("add", "add owner/repo"),
            ("connect", "connect claude --write"),
            ("list", "list"),
            ("search", "search code review"),
            ("info", "info notes"),
            ("trust", "trust notes"),
            ("outdated", "outdated"),
            ("update", "update --diff"),
            ("remove", "remove notes"),
            ("doctor", "doctor"),
        ],
    ),
    (
        "Sources and projects",
        &[
            ("marketplace", "marketplace add owner/repo"),
            ("mcp", "mcp add time -- uvx mcp-time"),
            ("import", "import claude"),
            ("install", "install"),
            ("sync", "sync --locked"),
            ("uninstall", "uninstall notes"),
            ("rollback", "rollback notes"),
        ],
    ),
    (
        "Settings and safety",
        &[
            ("enable", "enable notes"),
            ("disable", "disable --skill notes:file"),
            ("config", "config set updates.min_age 3d"),
            ("model", "model download"),
            ("allow", "allow notes --host example.com"),
            ("audit", "audit"),
            ("verify", "verify"),
            ("login", "login chat"),
            ("logout", "logout chat"),
            ("gc", "gc"),
        ],
    ),
    (
        "Agents and tools",
        &[
            ("status", "status"),
            ("disconnect", "disconnect claude"),
            ("serve", "serve"),
            ("tools", "tools search weather"),
            ("hooks", "hooks list"),
            ("services", "services status"),
            ("call", "call weather.current"),
        ],
    ),
    (
        "Finding out why",
        &[
            ("explain", "explain notes:file"),
            ("logs", "logs --follow"),
            ("outcome", "outcome"),
            ("turn", "turn 'File this note'"),
        ],
    ),
    (
        "Writing plugins",
        &[
            ("new", "new notes --with mcp,hooks"),
            ("validate", "validate ./notes"),
            ("inspect", "inspect ./notes"),
            ("manifests", "manifests ./notes --write"),
            ("pack", "pack --catalog catalog.json"),
        ],
    ),
    ("Your shell", &[("completions", "completions zsh"), ("man", "man ./man1")]),
];

/// The same program with the overview as its help, and with an example in each command's own.
pub(crate) fn with_examples(program: Command) -> Command {
    let overview = overview(&program, width().unwrap_or(MAX_WIDTH).min(MAX_WIDTH));
    let template = format!(
        "{{about-with-newline}}\n{{usage-heading}} {{usage}}{{after-help}}\n\n\
         {HEADING}Global options:{HEADING:#}\n{{options}}"
    );
    program.help_template(template).after_help(overview).mut_subcommands(|command| {
        match example(command.get_name()) {
            Some(example) if command.get_after_help().is_none() => {
                command.after_help(format!("{HEADING}Example:{HEADING:#}\n  plugwright {example}"))
            }
            _ => command,
        }
    })
}

fn rows() -> impl Iterator<Item = (&'static str, &'static str)> {
    GROUPS.iter().flat_map(|(_, rows)| rows.iter().copied())
}

fn example(command: &str) -> Option<&'static str> {
    rows().find(|(name, _)| *name == command).map(|(_, example)| example)
}

fn overview(program: &Command, width: usize) -> String {
    let longest = rows().map(|(_, example)| example.len()).max().unwrap_or(0);
    let is_beside = longest + 4 + MIN_ABOUT_WIDTH <= width;
    let indent = if is_beside { longest + 4 } else { 6 };
    let mut text = String::new();
    for (heading, rows) in GROUPS {
        text += &format!("{HEADING}{heading}:{HEADING:#}\n");
        for (name, example) in *rows {
            let Some(command) = program.find_subcommand(name) else { continue };
            let arguments = example.strip_prefix(name).unwrap_or_default();
            text += &format!("  {NAME}{name}{NAME:#}{arguments}");
            let about = command.get_about().unwrap_or_default().to_string();
            let lines = fill(about.split(' '), " ", width.saturating_sub(indent));
            for (index, line) in lines.iter().enumerate() {
                if index == 0 && is_beside {
                    text += &" ".repeat(indent - 2 - example.len());
                } else {
                    text += &format!("\n{:indent$}", "");
                }
                text += line;
            }
            text.push('\n');
        }
        text.push('\n');
    }
    text + "`plugwright COMMAND --help` lists all that a command takes."
}

#[cfg(test)]
mod tests {
    use clap::{CommandFactory, Parser};

    use super::*;
    use crate::Cli;

    #[test]
    fn every_command_is_in_one_group() {
        let program = Cli::command();
        let shown = program.get_subcommands().filter(|command| !command.is_hide_set());
        let mut commands: Vec<_> = shown.map(Command::get_name).collect();
        let mut grouped: Vec<_> = rows().map(|(name, _)| name).collect();
        commands.sort_unstable();
        grouped.sort_unstable();
        assert_eq!(commands, grouped, "each command needs one row in `GROUPS`");
    }

    #[test]
    fn no_group_of_options_replaces_a_command_s_description() {
        let descriptions = |program: &Command| -> Vec<_> {
            let description = |name| program.find_subcommand(name)?.get_about().cloned();
            rows().map(|(name, _)| description(name)).collect()
        };
        let mut program = Cli::command();
        let declared = descriptions(&program);
        program.build();
        assert_eq!(descriptions(&program), declared);
    }

    #[test]
    fn every_example_parses() {
        for (name, example) in rows() {
            let words = shlex::split(&format!("plugwright {example}")).unwrap();
            assert_eq!(words[1], name);
            if let Err(error) = Cli::try_parse_from(words) {
                panic!("`{example}`: {error}");
            }
        }
    }
}
