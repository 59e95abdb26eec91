//! Any bytes as a skill, a command and an agent role: each loads or is named, and the plugin stays.
#![no_main]

use plugwright::loaders::PluginLoader;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let manifest = (".claude-plugin/plugin.json", &br#"{"name":"p"}"#[..]);
    let files =
        [manifest, ("skills/a/SKILL.md", bytes), ("commands/b.md", bytes), ("agents/c.md", bytes)];
    let plugin =
        PluginLoader::new("p@m".parse().unwrap(), plugwright_fuzz::folder_with("p", &files)).load();
    assert!(plugin.error.is_none());
    assert!(
        (plugin.skills.len() == 2 && plugin.agents.len() == 1) || !plugin.diagnostics.is_empty()
    );
});
