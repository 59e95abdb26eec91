//! The files that no permission makes writable, because something outside the sandbox obeys them.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};

/// A file or folder of such a name is protected at any depth, whether or not it exists yet.
pub(crate) const NAMES: &[&str] = &[
    // git runs hooks, and the programs that its settings name.
    ".git",
    ".gitconfig",
    ".githooks",
    ".husky",
    ".pre-commit-config.yaml",
    "lefthook.yml",
    // Agents and editors take hooks, servers and instructions from these.
    ".agents",
    ".claude",
    ".claude.json",
    ".claude-plugin",
    ".codex",
    ".codex-plugin",
    ".copilot",
    ".cursor",
    ".cursor-plugin",
    ".cursorrules",
    ".gemini",
    ".github",
    ".idea",
    ".mcp.json",
    ".opencode",
    ".plugwright",
    ".vscode",
    "AGENTS.md",
    "AGENTS.override.md",
    "CLAUDE.md",
    "CLAUDE.local.md",
    "GEMINI.md",
    "opencode.json",
    "opencode.jsonc",
    "plugwright.lock",
    "plugwright.toml",
    // Shells and ssh run what these say.
    ".bash_login",
    ".bash_profile",
    ".bashrc",
    ".envrc",
    ".profile",
    ".ssh",
    ".zprofile",
    ".zshenv",
    ".zshrc",
];
/// The same kinds of settings, below the user's home.
const IN_USER_HOME: &[&str] = &[".config/git", ".config/opencode", ".config/fish"];

/// Letter case does not count, since it does not on every file system.
pub(crate) fn is_name(name: &OsStr) -> bool {
    NAMES.iter().any(|protected| name.eq_ignore_ascii_case(protected))
}

pub(crate) fn in_user_home(home: &Path) -> impl Iterator<Item = PathBuf> {
    IN_USER_HOME.iter().map(move |path| home.join(path))
}

/// What the protected files of a project stand for under other names: the targets of links, such
/// as a `CLAUDE.md` that leads to `docs/agent.md`, and the folder in git's `core.hooksPath`.
pub(crate) fn aliases_in(project: &Path) -> Vec<PathBuf> {
    let named: Vec<_> = NAMES.iter().map(|name| project.join(name)).collect();
    let hooks = project.join(".git/hooks");
    let inside = named.iter().chain([&hooks]).flat_map(fs::read_dir).flatten().flatten();
    let inside: Vec<_> = inside.map(|entry| entry.path()).collect();
    let mut aliases: Vec<_> = named.iter().chain(&inside).filter_map(|link| target(link)).collect();
    let config = fs::read_to_string(project.join(".git/config")).unwrap_or_default();
    for (key, value) in config.lines().filter_map(|line| line.split_once('=')) {
        if key.trim().eq_ignore_ascii_case("hooksPath") {
            let folder = project.join(value.trim().trim_matches('"'));
            aliases.push(fs::canonicalize(&folder).unwrap_or(folder));
        }
    }
    aliases
}

fn target(link: &Path) -> Option<PathBuf> {
    let written = link.parent()?.join(fs::read_link(link).ok()?);
    Some(fs::canonicalize(link).unwrap_or_else(|_| crate::toolchain::normalize(&written)))
}
