//! Folders on this machine, turned into loaded plugins.

use std::collections::BTreeMap;
use std::fs;

use plugwright_loaders::{PluginLoader, SkillRules};
use plugwright_manifest::{LoadScope, McpTransport, ServerPolicy};
use plugwright_outcome::SkillState;
use tempfile::TempDir;

const MANIFEST: (&str, &str) = (".claude-plugin/plugin.json", r#"{"name": "p"}"#);
const SKILL: &str = "---\ndescription: Does it.\n---\n";
const HOOKS: (&str, &str) =
    ("hooks/hooks.json", r#"{"Stop": [{"hooks": [{"type": "command", "command": "true"}]}]}"#);

fn folder(files: &[(&str, &str)]) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    for (path, content) in files {
        fs::create_dir_all(folder.path().join(path).parent().unwrap()).unwrap();
        fs::write(folder.path().join(path), content).unwrap();
    }
    folder
}

fn loader(folder: &TempDir) -> PluginLoader<'static> {
    PluginLoader::new("p@m".parse().unwrap(), folder.path())
}

#[test]
fn only_a_missing_or_broken_manifest_is_an_error() {
    for (files, code) in [
        (&[("skills/a/SKILL.md", SKILL)][..], Some("manifest-missing")),
        (&[(MANIFEST.0, "{")], Some("json-invalid")),
        (&[MANIFEST, ("skills/a/SKILL.md", "---\n"), (".mcp.json", "["), (HOOKS.0, "[")], None),
    ] {
        let plugin = loader(&folder(files)).load();
        assert_eq!(plugin.error.as_ref().map(|error| error.code()), code);
        assert!(
            code.is_some()
                || (
                    plugin.diagnostics.len(),
                    plugin.hook_load_warnings.len(),
                    plugin.has_enabled_skills()
                ) == (3, 1, true)
        );
    }
}

#[test]
fn the_later_skill_rule_wins_whether_by_name_or_by_path() {
    let folder = folder(&[MANIFEST, ("skills/a/SKILL.md", SKILL), ("skills/b/SKILL.md", SKILL)]);
    let mut rules = SkillRules::default();
    rules.set_name("p:a", false);
    rules.set_path(&folder.path().join("skills/a/SKILL.md"), true);
    rules.set_name("p:b", true);
    rules.set_path(&folder.path().join("skills/b"), false);
    let plugin = loader(&folder).with_skill_rules(&rules).load();
    assert_eq!(
        plugin.skills.iter().map(|skill| skill.state).collect::<Vec<_>>(),
        [SkillState::Enabled, SkillState::DisabledByConfig]
    );
}

#[test]
fn a_skill_for_other_products_is_off_only_where_the_host_has_a_name() {
    let folder = folder(&[
        MANIFEST,
        ("skills/a/SKILL.md", SKILL),
        ("skills/a/agents/openai.yaml", "policy:\n  products: [ATLAS]\n"),
    ]);
    for (product, enabled) in [(None, true), (Some("atlas"), true), (Some("codex"), false)] {
        assert_eq!(loader(&folder).with_product(product).load().has_enabled_skills(), enabled);
    }
}

#[test]
fn servers_get_their_roots_and_the_users_overlay_but_no_variable() {
    let folder = folder(&[
        MANIFEST,
        (".mcp.json", r#"{"s": {"command": "x", "args": ["${PLUGIN_DATA}/db", "${PATH}"]}}"#),
    ]);
    let mut policy = ServerPolicy::default();
    policy.disabled_tools = Some(vec!["reset".into()]);
    let policies = BTreeMap::from([("s".to_owned(), policy)]);
    let plugin =
        loader(&folder).with_data_root("/data".into()).with_server_policies(&policies).load();
    let McpTransport::Stdio(server) = &plugin.mcp_servers[0].transport else { panic!("not stdio") };
    assert_eq!(server.args, ["/data/db", "${PATH}"]);
    assert!(!plugin.mcp_servers[0].policy.allows_tool("reset"));
}

#[test]
fn hooks_alone_leave_other_files_unread() {
    let folder = folder(&[MANIFEST, HOOKS, ("skills/a/SKILL.md", "---\n"), (".mcp.json", "[")]);
    let plugin = loader(&folder).with_scope(LoadScope::HooksOnly).load();
    assert_eq!((plugin.hook_handlers().count(), &plugin.diagnostics[..]), (1, &[][..]));
    assert_eq!((&*plugin.hooks[0].source, &*plugin.hooks[0].plugin_root), (HOOKS.0, folder.path()));
}

#[test]
fn a_service_contract_is_a_part_that_runs() {
    let contract = r#"{"id": "tide.now", "name": "Tide", "version": "1.0.0", "protocol": "http",
        "capabilities": [{"id": "tide.now", "input_schema": {"type": "object"}}],
        "endpoints": {"invoke": "/invoke", "health": "/health"}, "runtime": {"type": "process", "command": "tide"}}"#;
    let plugin = loader(&folder(&[("plugin.json", contract)])).load();
    assert!(plugin.has_parts_that_run());
    assert_eq!(plugin.service.as_ref().unwrap().id, "tide.now");
}

#[cfg(unix)]
#[test]
fn a_link_out_of_the_folder_is_not_read() {
    let (outside, folder) = (folder(&[("a/SKILL.md", SKILL)]), folder(&[MANIFEST]));
    std::os::unix::fs::symlink(outside.path(), folder.path().join("skills")).unwrap();
    let plugin = loader(&folder).load();
    assert_eq!((plugin.skills.len(), plugin.diagnostics[0].code()), (0, "link-outside-root"));
}
