//! Any bytes as a catalog: every entry that is kept has a usable name.
#![no_main]

use plugwright::manifest::PluginId;
use plugwright::marketplace::Catalog;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let root = plugwright_fuzz::folder_with("m", &[(".claude-plugin/marketplace.json", bytes)]);
    for entry in Catalog::read(&root).iter().flat_map(Catalog::entries) {
        assert!(PluginId::new(&entry.name, "m").is_ok());
        let _ = (entry.source.to_string(), entry.requirements("m"));
    }
});
