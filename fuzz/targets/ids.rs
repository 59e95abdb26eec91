//! Ids, versions and ranges: what is accepted reads back the same, and is safe as a folder's name.
#![no_main]

use plugwright::manifest::{PluginId, Version, VersionRange};

fn is_one_folder(name: &str) -> bool {
    !matches!(name, "" | "." | "..") && !name.contains(['/', '\\', '\0'])
}

libfuzzer_sys::fuzz_target!(|text: &str| {
    if let Ok(id) = text.parse::<PluginId>() {
        assert!(is_one_folder(id.plugin()) && is_one_folder(id.marketplace()));
        assert_eq!(id.as_str().parse::<PluginId>().ok(), Some(id));
    }
    let (range, version) = text.split_once('\n').unwrap_or((text, "1.2.3"));
    let Ok(version) = version.parse::<Version>() else { return };
    assert!(is_one_folder(version.as_str()));
    for range in [range.parse::<VersionRange>(), VersionRange::npm(range)].into_iter().flatten() {
        assert!(!range.matches(&version) || range.accepts(&version, true));
    }
});
