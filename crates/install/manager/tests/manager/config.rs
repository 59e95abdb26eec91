//! Reading `config.toml`, and editing it without a trace beyond the edit.

use std::fs;
use std::path::Path;

use plugwright_manager::{PluginsConfig, PluginsManager};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::home::Home;

fn edited(before: impl AsRef<[u8]>, edit: impl FnOnce(&PluginsManager)) -> Vec<u8> {
    let home = Home::new();
    home.write("home/plugins/cache/m/p/1.0.0/.codex-plugin/plugin.json", r#"{"name": "p"}"#);
    home.write("home/plugins/cache/m/p/1.0.0/skills/s/SKILL.md", "---\ndescription: S\n---\n");
    home.write("home/config.toml", before);
    edit(&home.manager);
    home.manager.config().unwrap();
    fs::read(home.path("home/config.toml")).unwrap()
}

#[track_caller]
fn check(cases: &[(&str, &str)], edit: impl Fn(&PluginsManager)) {
    for (before, after) in cases {
        assert_eq!(String::from_utf8(edited(before, &edit)).unwrap(), *after, "from {before:?}");
    }
}

fn disable(manager: &PluginsManager) {
    manager.set_enabled("p@m", false).unwrap();
}

#[test]
fn a_switch_changes_only_its_own_value() {
    let cases = [
        ("[plugins.'p@m']\nenabled   = true # why\n", "[plugins.'p@m']\nenabled   = false # why\n"),
        ("[Plugins.'p@m']\nEnabled = 'yes'\n", "[Plugins.'p@m']\nEnabled = false\n"),
        (
            "plugins = { 'p@m' = { enabled = true } }\n",
            "plugins = { 'p@m' = { enabled = false } }\n",
        ),
        ("plugins.'p@m'.enabled = true\n", "plugins.'p@m'.enabled = false\n"),
        ("# only a note", "# only a note\n\n[plugins.\"p@m\"]\nenabled = false\n"),
        (
            "[plugins.'a@m']\n[z]\n# end\n",
            "[plugins.'a@m']\n[z]\n# end\n\n[plugins.\"p@m\"]\nenabled = false\n",
        ),
        ("\u{feff}a = 1\r\n", "a = 1\r\n\r\n[plugins.\"p@m\"]\r\nenabled = false\r\n"),
    ];
    check(&cases, disable);
    let utf16 = |text: &str| {
        format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>()
    };
    assert_eq!(edited(utf16(cases[0].0), disable), cases[0].1.as_bytes());
}

#[test]
fn a_removal_keeps_the_comments_around_its_tables() {
    let cases = [
        ("# head\n[plugins.'p@m']\nenabled = true\n\n[z]\n", "# head\n\n[z]\n"),
        (
            "a = 1\n\n# mine\n[plugins.'p@m']\n# sub\n[plugins.'p@m'.options]\n# end\n",
            "a = 1\n\n# mine\n# sub\n# end\n",
        ),
        ("[plugins.'p@m']\n\n[z]\n", "[z]\n"),
        ("[plugins]\n# inline\n'p@m' = { enabled = true }\n", "[plugins]\n# inline\n"),
    ];
    check(&cases, |manager| drop(manager.remove(&["p"], false).unwrap()));
}

#[test]
fn a_skill_rule_is_changed_in_place_or_else_appended() {
    let rule = "\n[[skills.config]]\nname = \"p:s\"\nenabled = false\n";
    let by_path = "[plugins.'p@m']\n[[skills.config]]\nname = 'p:s'\nenabled = true\n[[skills.config]]\npath = '/x'\nenabled = true\n";
    let cases = [
        ("[plugins.'p@m']\n", &*format!("[plugins.'p@m']\n{rule}")),
        (by_path, &format!("{by_path}{rule}")),
        (
            "skills.config = [{ name = 'p:s', enabled = true }]\n[plugins.'p@m']\n",
            "skills.config = [{ name = 'p:s', enabled = false }]\n[plugins.'p@m']\n",
        ),
    ];
    check(&cases, |manager| drop(manager.set_skill_enabled(None, "s", false).unwrap()));
}

#[cfg(unix)]
#[test]
fn a_linked_config_stays_a_link() {
    let home = Home::new();
    home.write("dotfiles/config.toml", "# mine\n");
    fs::create_dir(home.path("home")).unwrap();
    std::os::unix::fs::symlink("../dotfiles/config.toml", home.path("home/config.toml")).unwrap();
    home.install("1.0.0");
    assert!(home.path("home/config.toml").is_symlink());
    assert!(fs::read_to_string(home.path("dotfiles/config.toml")).unwrap().contains("p@m"));
}

#[test]
fn a_bad_value_costs_only_its_plugin() {
    let home = Home::new();
    home.write("home/config.toml", "unknown = 1\n[plugins.'a@m']\nenabled = [1]\n[plugins.'no id']\n[[skills.config]]\nname = 'x'\n");
    home.install("1.0.0");
    let outcome = home.outcome();
    let errors: Vec<_> = outcome
        .plugins()
        .iter()
        .map(|plugin| plugin.error.as_ref().map(|error| (error.code(), error.line())))
        .collect();
    assert_eq!(errors, [Some(("setting-invalid", Some(3))), Some(("id-invalid", None)), None]);
    let config = home.manager.config().unwrap();
    assert_eq!(
        config.diagnostics().iter().map(|fault| fault.line()).collect::<Vec<_>>(),
        [Some(5)]
    );
}

#[test]
fn common_slips_get_a_hint() {
    for (line, hint) in [
        ("[plugins.notes@team]", "quotes"),
        ("name = “x”", "straight"),
        ("enabled =\u{a0}true", "no-break"),
        ("a = 1\rb = 2", "line ends"),
        (r#"path = "C:\Users\me""#, "single quotes"),
    ] {
        let error = PluginsConfig::parse(&format!("# first\n{line}"), Path::new("config.toml"))
            .unwrap_err();
        assert!(
            error.line() == Some(2) && error.hint().unwrap().contains(hint),
            "{line}: {error:?}"
        );
    }
}

#[test]
fn options_are_handed_on_but_never_shown() {
    let config = PluginsConfig::parse(
        "[plugins.'p@m'.Options]\ntoken = 'secret'\nratio = 1.5\n",
        Path::new("config.toml"),
    )
    .unwrap();
    assert_eq!(config.plugin_options("p@m").unwrap()["ratio"], 1.5);
    assert!(!format!("{config:?}").contains("secret"));
}

const LINES: &[&str] = &[
    "# note",
    "",
    "[plugins]",
    "[[plugins]]",
    "plugins = 3",
    "plugins = {}",
    "[plugins.'p@m']",
    "'p@m' = true",
    "'p@m'.enabled = true",
    "[plugins.'p@m'.mcp_servers.x]",
    "enabled = 'é'",
    "enabled = true",
    "enabled.x = 1",
    "[skills]",
    "[z]",
    "= [",
    "plugins.'a@m'.x = 1",
];

proptest! {
    #![proptest_config(ProptestConfig { cases: 192, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_config_is_refused_or_takes_an_edit(lines in prop::collection::vec(prop::sample::select(LINES), 0..6)) {
        let text = lines.join("\n");
        if PluginsConfig::parse(&text, Path::new("config.toml")).is_ok() {
            edited(&text, |manager| {
                disable(manager);
                assert!(!manager.snapshot().unwrap().outcome().plugin("p@m").unwrap().enabled);
            });
        }
    }
}
