//! Files that were not meant to be published.

use std::fs::Metadata;

/// These mark a `.env` that documents its variables and has no values.
const EXAMPLE_WORDS: &[&str] = &["example", "sample", "template", "tpl", "tmpl", "dist", "schema"];
const CREDENTIAL_FILES: &[&str] = &[".netrc", ".git-credentials", ".pypirc", ".dev.vars"];

/// Whether a file of this name usually holds secrets, as `.env`, `.env.local` and `prod.env` do.
pub(super) fn has_secret_name(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    let words = || name.split(|c: char| !c.is_ascii_alphanumeric());
    let is_env = name.ends_with(".env")
        || name.starts_with('.') && matches!(words().nth(1), Some("env" | "envrc"));
    is_env && !words().any(|word| EXAMPLE_WORDS.contains(&word))
        || CREDENTIAL_FILES.contains(&name.as_str())
}

/// Whether only the owner may read the file. Packing would make it readable by all.
#[cfg(unix)]
pub(super) fn is_owner_only(metadata: &Metadata) -> bool {
    std::os::unix::fs::MetadataExt::mode(metadata) & 0o044 == 0
}

#[cfg(not(unix))]
pub(super) fn is_owner_only(_: &Metadata) -> bool {
    false
}
