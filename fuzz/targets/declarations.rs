//! Any bytes as each dialect's manifest, and as a plugin's servers, hooks and apps.
#![no_main]

use plugwright::loaders::PluginLoader;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let load = |name, files: &[_]| {
        PluginLoader::new("p@m".parse().unwrap(), plugwright_fuzz::folder_with(name, files)).load()
    };
    load("codex", &[(".codex-plugin/plugin.json", bytes)]);
    load("claude", &[(".claude-plugin/plugin.json", bytes)]);
    load("root", &[("plugin.json", bytes)]);
    let manifest = (".codex-plugin/plugin.json", &br#"{"name":"p"}"#[..]);
    let parts = load(
        "parts",
        &[manifest, (".mcp.json", bytes), (".app.json", bytes), ("hooks/hooks.json", bytes)],
    );
    assert!(parts.error.is_none());
});
