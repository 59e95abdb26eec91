//! A person at a terminal.

use std::io::{Read, Write};
use std::process::{Command, Stdio};

use plugwright_tests::Sandbox;

/// Runs the program on a pseudo-terminal, types each answer after its question, and returns
/// all that the screen showed.
pub(crate) fn converse(sandbox: &Sandbox, arguments: &str, dialogue: &[(&str, &str)]) -> String {
    converse_at_width(sandbox, 80, arguments, dialogue)
}

pub(super) fn converse_at_width(
    sandbox: &Sandbox,
    columns: usize,
    arguments: &str,
    dialogue: &[(&str, &str)],
) -> String {
    let plain = sandbox.command(&[]);
    let program = plain.get_program().display();
    let line = format!("stty cols {columns} rows 24; NO_COLOR=1 '{program}' {arguments}");
    let variables = plain.get_envs().filter_map(|(name, value)| Some((name, value?)));
    let mut script = Command::new("script");
    script.args(["--quiet", "--return", "--command", &line, "/dev/null"]);
    script.env_clear().envs(variables).current_dir(sandbox.path(""));
    let mut child = script.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let mut keyboard = child.stdin.take().unwrap();
    let mut output = child.stdout.take().unwrap();
    let mut screen = Vec::new();
    for (question, answer) in dialogue {
        while !screen.ends_with(question.as_bytes()) {
            let mut byte = [0];
            assert_eq!(output.read(&mut byte).unwrap(), 1, "{}", screen.escape_ascii());
            screen.extend(byte);
        }
        writeln!(keyboard, "{answer}").unwrap();
        screen.push(b'\n');
    }
    output.read_to_end(&mut screen).unwrap();
    assert!(child.wait().unwrap().success(), "{}", screen.escape_ascii());
    String::from_utf8_lossy(&screen).into_owned()
}
