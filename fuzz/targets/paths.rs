//! Paths never leave their package, and addresses and variables never panic.
#![no_main]

use std::path::{Component, Path};

use plugwright::manifest::{PackagePath, text, variables};
use plugwright::marketplace::{GitRevision, GitSource};

libfuzzer_sys::fuzz_target!(|input: &str| {
    if let Ok(path) = PackagePath::parse(input) {
        let full = path.under(Path::new("root"));
        assert!(
            full.starts_with("root")
                && full.components().all(|part| matches!(part, Component::Normal(_)))
        );
        assert_eq!(PackagePath::parse(&format!("./{}", path.as_str())).ok(), Some(path));
    }
    if let Ok(source) = GitSource::new(input, GitRevision::Default) {
        assert!(!source.url().starts_with('-'));
    }
    assert_eq!(variables::expand(input, |_, _| None), input);
    variables::expand(input, |_, default| default.map(str::to_owned));
    assert!(!text::printable(&text::without_credentials(input)).contains('\u{1b}'));
});
