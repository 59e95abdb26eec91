//! What the program writes about itself: completions, man pages and two pages of the manual.

use std::fs;
use std::path::{Path, PathBuf};

use plugwright_tests::sandbox;

fn repository() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..")
}

#[test]
fn the_generated_pages_are_current() {
    for page in ["commands", "diagnostics"] {
        let stored = fs::read_to_string(repository().join(format!("docs/{page}.md"))).unwrap();
        assert!(
            stored.lines().eq(sandbox!().ok(&["reference", page]).stdout.lines()),
            "run `cargo run -p plugwright-cli -- reference {page} > docs/{page}.md`"
        );
    }
}

#[test]
fn every_code_that_a_crate_declares_is_in_the_reference() {
    let page = sandbox!().ok(&["reference", "diagnostics"]).stdout;
    let (mut paths, mut declared) = (vec![repository().join("crates")], 0);
    while let Some(path) = paths.pop() {
        paths.extend(fs::read_dir(&path).into_iter().flatten().map(|entry| entry.unwrap().path()));
        let source = fs::read_to_string(&path).unwrap_or_default();
        let is_declaring =
            source.contains("diagnostic_codes!") && path.iter().any(|part| part == "src");
        for line in
            source.lines().filter(|line| is_declaring && !line.trim_start().starts_with("//"))
        {
            if let [_, "=", severity @ ("Error" | "Warning" | "Note"), name, ..] =
                line.split_whitespace().collect::<Vec<_>>()[..]
            {
                let row = format!("| `{}` | {} |", name.trim_matches('"'), severity.to_lowercase());
                assert!(page.contains(&row), "no `{row}` for {}", path.display());
                declared += 1;
            }
        }
    }
    assert!(declared >= page.matches("\n| `").count(), "only {declared} declarations were found");
}

#[test]
fn no_two_codes_share_a_name() {
    let page = sandbox!().ok(&["reference", "diagnostics"]).stdout;
    let names: Vec<_> =
        page.lines().filter_map(|row| row.strip_prefix("| `")?.split('`').next()).collect();
    assert!(names.len() > 100);
    let repeated: Vec<_> = names.windows(2).filter(|pair| pair[0] == pair[1]).collect();
    assert!(repeated.is_empty(), "{repeated:?}");
}

#[test]
fn every_shell_gets_the_public_commands() {
    let sandbox = sandbox!();
    for shell in ["bash", "zsh", "fish", "elvish", "powershell"] {
        let run = sandbox.ok(&["completions", shell]).says("manifests").says("deny-warnings");
        assert!(!run.mentions("generated page"), "{shell}");
    }
    sandbox.run(&["completions", "dos"]).exits(2).says("bash");
}

#[test]
#[cfg(unix)]
fn bash_completes_a_command() {
    let sandbox = sandbox!();
    sandbox.write("script", sandbox.ok(&["completions", "bash"]).stdout);
    let script = r#". "$0"; COMP_WORDS=(plugwright vali); COMP_CWORD=1; _plugwright plugwright vali plugwright; echo "${COMPREPLY[@]}""#;
    let mut bash = std::process::Command::new("bash");
    assert_eq!(
        plugwright_tests::Run::of(bash.args(["-c", script]).arg(sandbox.path("script"))).stdout,
        "validate\n"
    );
}

#[test]
fn every_public_command_has_a_man_page() {
    let sandbox = sandbox!();
    let written = sandbox.ok(&["man", "man1", "--json"]).json();
    let pages = sandbox.names_in("man1");
    assert_eq!(written["pages"].as_array().unwrap().len(), pages.len());
    for (page, exists) in [
        ("plugwright.1", true),
        ("plugwright-marketplace-add.1", true),
        ("plugwright-reference.1", false),
    ] {
        assert_eq!(pages.iter().any(|name| name == page), exists, "{page}");
    }
    assert!(sandbox.read("man1/plugwright-validate.1").contains(r"\-\-deny\-warnings"));
    sandbox.run(&["man", "man1/plugwright.1"]).exits(1).says("cannot write");
}
