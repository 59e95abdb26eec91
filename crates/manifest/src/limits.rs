//! Sizes past which one item is refused.

/// Bytes in a manifest, skill, server, app or hook file.
pub const DECLARATION_BYTES: u64 = 4 << 20;
/// Bytes in a text file that is searched for invisible text.
pub const TEXT_FILE_BYTES: u64 = 64 << 20;
/// Bytes in a marketplace catalog.
pub const CATALOG_BYTES: u64 = 64 << 20;
/// Bytes of front matter in one Markdown file.
pub const FRONT_MATTER_BYTES: usize = 64 << 10;
/// Levels of nesting in JSON, YAML or a package's folders.
pub const NESTING_LEVELS: usize = 128;
/// Bytes in one package, with links followed.
pub const PACKAGE_BYTES: u64 = 1 << 30;
/// Files in one package, with links followed.
pub const PACKAGE_FILES: usize = 100_000;
/// Entries in a marketplace catalog, usable or not.
pub const CATALOG_ENTRIES: usize = 200_000;
/// Values in one JSON file, at all levels together.
pub const JSON_VALUES: usize = 2_000_000;
/// Bytes in the names, link targets or ZIP directory of one archive.
pub const ARCHIVE_NAME_BYTES: u64 = 32 << 20;
