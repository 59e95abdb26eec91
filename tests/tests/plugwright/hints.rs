//! Hints: each command that the source names can be typed, and the common ones end their problem.

use std::fs;
use std::path::Path;

use plugwright::manifest::Remedy;
use plugwright_tests::{Run, Sandbox, hook, sandbox, skill};

/// A command between backticks in a message.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Mention {
    /// What follows `plugwright`.
    arguments: String,
    /// Whether the user is told to run it, so that it must be complete.
    is_instruction: bool,
}

fn mentions_in(text: &str) -> Vec<Mention> {
    let mention = |(at, opening): (usize, &str)| {
        let (arguments, _) = text[at + opening.len()..].split_once('`')?;
        Some(Mention {
            arguments: arguments.to_owned(),
            is_instruction: text[..at].ends_with("run "),
        })
    };
    text.match_indices("`plugwright ").filter_map(mention).collect()
}

fn mentions_under(path: &Path, found: &mut Vec<Mention>) {
    if path.is_dir() && !path.ends_with("tests") {
        for entry in fs::read_dir(path).unwrap() {
            mentions_under(&entry.unwrap().path(), found);
        }
    } else if path.extension().is_some_and(|extension| extension == "rs") {
        let source = fs::read_to_string(path).unwrap();
        let code = source.lines().map(str::trim).filter(|line| !line.starts_with("//"));
        // A backslash at the end of a line continues its string.
        let code = code.collect::<Vec<_>>().join("\n").replace("\\\n", "");
        found.extend(code.lines().flat_map(mentions_in));
    }
}

fn source(path: &str) -> String {
    fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join("../crates").join(path)).unwrap()
}

/// The commands in the program's table of remedies.
fn mentions_in_remedies() -> Vec<Mention> {
    let table = source("cli/src/remedies.rs");
    let (_, table) = table.split_once("match remedy {").unwrap();
    let (table, _) = table.split_once("_ => return None").unwrap();
    let literals = table.split('"').skip(1).step_by(2);
    let commands =
        literals.filter(|text| text.starts_with(|first: char| first.is_ascii_lowercase()));
    let commands = commands.filter(|text| *text != "generic");
    let mention = |text: &str| {
        // These two only name an option, which does not parse without a value.
        let value = if text.ends_with("--link") || text.ends_with("--skill") { " X" } else { "" };
        Mention { arguments: text.replace('\'', "") + value, is_instruction: text.contains('{') }
    };
    commands.map(mention).collect()
}

#[test]
fn no_library_names_a_command_of_the_program() {
    let crates = Path::new(env!("CARGO_MANIFEST_DIR")).join("../crates");
    let mut mentions = Vec::new();
    for entry in fs::read_dir(crates).unwrap() {
        let folder = entry.unwrap().path();
        if !folder.ends_with("cli") {
            mentions_under(&folder, &mut mentions);
        }
    }
    // Comments in three files that are written for a repository, and so must be the same from every host.
    let mut found: Vec<_> = mentions.iter().map(|mention| mention.arguments.as_str()).collect();
    found.sort_unstable();
    assert_eq!(found, ["hooks read-only", "sync", "update"], "give the hint a `Remedy`");
}

#[test]
fn the_program_has_a_command_for_every_remedy() {
    let table = source("cli/src/remedies.rs");
    let remedies = source("manifest/src/remedy.rs");
    let arms: Vec<_> = remedies
        .lines()
        .filter_map(|line| line.trim().strip_prefix("Self::")?.split(' ').next())
        .collect();
    assert!(arms.len() > 50, "{arms:?}");
    for name in arms {
        assert!(table.contains(&format!("Remedy::{name} ")), "{name}");
    }
}

#[tokio::test]
async fn a_host_gets_a_remedy_as_data_and_the_program_gives_its_command() {
    let sandbox = sandbox!();
    sandbox.write("p/hooks/hooks.json", hook("PreToolUse", "./one"));
    sandbox.ok(&["add", "--link", "p", "--trust"]);
    sandbox.write("p/hooks/hooks.json", hook("PreToolUse", "./two"));

    let host = plugwright::Host::open(sandbox.home()).unwrap();
    let thread = host.start_thread().await;
    thread.context().plugins().await;
    let diagnostics = thread.take_diagnostics();
    let broken = diagnostics.iter().find(|one| one.code() == "guard-broken").unwrap();
    assert_eq!(broken.hint(), Some("review and trust `p@link`; or disable `p@link`"));
    let plugin = "p@link".to_owned();
    assert_eq!(
        broken.remedies(),
        [Remedy::Trust { plugin: plugin.clone() }, Remedy::Disable { plugin }]
    );
    assert!(serde_json::json!(broken).get("remedies").is_none());

    let command = "run `plugwright trust p@link`; or do without it by `plugwright disable p@link`";
    sandbox.run(&["doctor"]).says(command);
}

fn is_placeholder_start(first: char) -> bool {
    first == '{' || first.is_ascii_uppercase()
}

/// The words, with a value for each `{placeholder}` and `PLACEHOLDER`.
fn typed(arguments: &str) -> Vec<&str> {
    let mut words = Vec::new();
    for word in arguments.split(' ') {
        let is_placeholder = word.starts_with(is_placeholder_start);
        if is_placeholder && matches!(words[..], ["allow", _]) {
            words.push("--host=x.example");
            continue;
        }
        words.push(match words.last().copied() {
            _ if !is_placeholder => word.split('{').next().unwrap(),
            Some("connect" | "disconnect" | "import" | "--host") => "claude",
            Some("--version") => "1.0.0",
            _ => "x",
        });
    }
    words
}

#[test]
fn every_command_in_a_message_is_one_that_the_program_takes() {
    let mut mentions = Vec::new();
    mentions_under(&Path::new(env!("CARGO_MANIFEST_DIR")).join("../crates"), &mut mentions);
    mentions.extend(mentions_in_remedies());
    mentions.retain(|mention| !mention.arguments.starts_with(is_placeholder_start));
    mentions.sort();
    mentions.dedup();
    assert!(mentions.len() > 40, "{mentions:?}");

    let sandbox = sandbox!();
    // A log filter that cannot be read stops the program as soon as it has parsed its arguments.
    let parses = |words: &[&str]| {
        let run = Run::of(sandbox.command(words).env("PLUGWRIGHT_LOG", "a=b=c"));
        run.code == Some(0) || (run.mentions("PLUGWRIGHT_LOG") && !run.mentions("Usage:"))
    };
    assert!(parses(&["list"]) && !parses(&["lisp"]) && !parses(&["explain"]));
    mentions.retain(|mention| {
        let words = typed(&mention.arguments);
        let only_names_it =
            || !mention.is_instruction && parses(&[&words[..], &["--help"]].concat());
        !(parses(&words) || only_names_it())
    });
    assert_eq!(mentions, []);
}

/// Runs `check`, which must show `problem`, then the first command that it advises, and then `check`
/// again.
#[track_caller]
fn follow(sandbox: &Sandbox, check: &[&str], problem: &str) {
    let before = sandbox.run(check).says(problem);
    let output = format!("{}{}", before.stdout, before.stderr);
    let advice = mentions_in(&output[output.find(problem).unwrap()..]);
    let advice = advice.first().unwrap_or_else(|| panic!("no command in {output}"));
    sandbox.ok(&advice.arguments.split(' ').collect::<Vec<_>>());
    let after = sandbox.ok(check);
    assert!(!after.mentions(problem), "{advice:?} left {}{}", after.stdout, after.stderr);
}

fn publish(sandbox: &Sandbox, version: &str) {
    let files = [
        ("skills/a/SKILL.md", &*skill("Helps.")),
        ("hooks/hooks.json", &hook("Stop", "true")),
        (".mcp.json", r#"{"s": {"command": "git"}}"#),
    ];
    sandbox.publish("p", version, &files);
}

#[test]
fn what_explain_advises_makes_a_part_available() {
    let sandbox = sandbox!();
    publish(&sandbox, "1.0.0");
    sandbox.ok(&["marketplace", "add", "./market"]);
    follow(&sandbox, &["explain", "p@m"], "NO   installed");
    follow(&sandbox, &["explain", "s"], "NO ");
    for (switch, name) in [
        (&["disable", "p"][..], "p"),
        (&["disable", "--skill", "p:a"], "p:a"),
        (&["disable", "p", "--server", "s"], "s"),
    ] {
        sandbox.ok(switch);
        follow(&sandbox, &["explain", name], "NO ");
    }
}

#[test]
fn what_doctor_and_verify_advise_mends_a_home() {
    let sandbox = sandbox!();
    publish(&sandbox, "1.0.0");
    sandbox.ok(&["marketplace", "add", "./market"]);
    sandbox.configure("[plugins.\"p@m\"]\nenabled = true");
    follow(&sandbox, &["doctor"], "not installed");
    follow(&sandbox, &["doctor"], "not trusted");

    let root = sandbox.plugin("p@m")["root"].as_str().unwrap().to_owned();
    fs::remove_file(Path::new(&root).join("skills/a/SKILL.md")).unwrap();
    follow(&sandbox, &["verify"], "SKILL.md");
}

#[test]
fn what_a_project_and_an_author_are_advised_works() {
    let sandbox = sandbox!();
    sandbox.write(".claude-plugin/plugin.json", r#"{"name": "own", "version": "1.0.0"}"#);
    follow(&sandbox, &["manifests", "--check"], "error:");

    publish(&sandbox, "1.0.0");
    sandbox.ok(&["marketplace", "add", "./market"]);
    sandbox.ok(&["add", "p", "--project", "--trust"]);
    fs::remove_dir_all(sandbox.home()).unwrap();
    follow(&sandbox, &["doctor"], "until it is synced");
}
