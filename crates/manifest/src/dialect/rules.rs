//! Everything that differs from one format to the next.

use crate::manifest::vendor;
use crate::syntax::{Fault, Node, Report};
use crate::{Dialect, PackagePath, PluginManifest, RangeError, VersionRange};

/// The places, defaults and rules of one format. See [`Dialect::rules`].
#[derive(Debug)]
#[non_exhaustive]
pub struct Rules {
    /// The name in stored files. It is part of stored identities, so it never changes.
    pub(crate) key: &'static str,
    /// The name in messages.
    pub(crate) title: &'static str,
    /// The files that are this format's manifest by their place alone, the usual one first.
    pub manifests: &'static [&'static str],
    /// The places of its catalog, the usual one first.
    pub catalogs: &'static [&'static str],
    pub(crate) defaults: Defaults,

    /// Whether its host reads this format's manifest and catalog even where another comes first.
    pub(crate) host_prefers_own_files: bool,
    /// Reads one of `manifests`.
    pub(crate) parse_manifest: ParseManifest,
    pub(crate) parse_range: fn(&str) -> Result<VersionRange, RangeError>,
    /// Whether a manifest without a name gets a warning.
    pub(crate) requires_name: bool,
    pub(crate) is_name_character: fn(char) -> bool,
    /// Says in words what `is_name_character` accepts.
    pub(crate) name_hint: &'static str,
    /// Whether a version that cannot name a folder stops an install.
    pub requires_valid_version: bool,
    /// Whether a declared path must start with `./`.
    pub(crate) requires_dot_slash: bool,
    /// Whether a declared path may be the plugin's root.
    pub(crate) allows_root_path: bool,
    /// Whether a declared path may be a pattern.
    pub(crate) allows_globs: bool,

    /// Whether its host acts on the files and folders that [`keys`](crate::keys) lists as ignored.
    pub(crate) has_unsupported_folders: bool,

    /// Whether a catalog entry can stand in for a missing manifest.
    pub(crate) entry_replaces_manifest: bool,
    /// The keys of an entry that count when its package has a manifest. `None` means all.
    pub(crate) entry_keys_beside_manifest: Option<&'static [&'static str]>,
    /// Whether an entry's `stage` is its release stage.
    pub(crate) entry_has_stage: bool,

    /// Whether a `SKILL.md` at the root counts when there is no `skills` folder.
    pub(crate) allows_root_skill: bool,
    /// Whether only the folders directly inside a skills folder are skills.
    pub(crate) has_flat_skills: bool,
    /// Whether a `SKILL.md` inside the folder of another skill is a skill of its own.
    pub(crate) allows_nested_skills: bool,
    /// Whether front matter is held to the Agent Skills specification.
    pub(crate) has_strict_front_matter: bool,
    pub(crate) requires_skill_description: bool,
    pub(crate) max_skill_name_characters: usize,
    /// Whether the model may be sent more of a skill than the portable limit.
    pub allows_long_skills: bool,
    /// Whether `$ARGUMENTS` and `$1` are filled in a skill's text.
    pub expands_skill_arguments: bool,
    /// Whether variables such as the plugin's root are filled in a skill's text.
    pub expands_skill_variables: bool,

    /// The file whose servers are held to the Agent Plugins schema.
    pub(crate) strict_servers_file: Option<&'static str>,
    /// Whether `command` or `url` alone picks a server's transport, whatever its `type` says.
    pub(crate) ignores_server_type: bool,
    /// Whether a server without a `cwd` starts in the plugin's root.
    pub starts_servers_in_plugin_root: bool,
    /// The host in the redirect address that the format's OAuth clients are registered with.
    pub oauth_redirect_host: &'static str,
    /// The port in that address, if the format's host always uses the same one.
    pub oauth_redirect_port: Option<u16>,
    /// Whether `${NAME}` can name one of the plugin's options, and `${env:NAME}` and the
    /// [`EDITOR_NAMES`](crate::variables::EDITOR_NAMES) are expanded.
    pub has_cursor_variables: bool,

    /// Whether every hook expects Cursor's event names and payloads.
    pub has_cursor_hooks: bool,
    /// Whether a hook starts in the plugin's root instead of the project.
    pub runs_hooks_in_plugin_root: bool,
    /// Whether the default hooks still run when an Agent Plugins manifest lies beside this one.
    pub(crate) keeps_default_hooks_beside_portable: bool,
}

/// Takes the value, its format, its file, and the name for a manifest that has none.
type ParseManifest =
    fn(&Node, Dialect, &str, &str, &mut Report<'_>) -> Result<PluginManifest<PackagePath>, Fault>;

/// Where each component is looked for without being declared.
#[derive(Debug)]
pub(crate) struct Defaults {
    pub(crate) skills: &'static [DefaultPath],
    pub(crate) commands: &'static [DefaultPath],
    pub(crate) agents: &'static [DefaultPath],
    pub(crate) servers: &'static [DefaultPath],
    pub(crate) apps: &'static [DefaultPath],
    pub(crate) hooks: &'static [DefaultPath],
    pub(crate) rules: &'static [DefaultPath],
    pub(crate) output_styles: &'static [DefaultPath],
    pub(crate) language_servers: &'static [DefaultPath],
    /// The folder whose files the host puts on its shell's `PATH`.
    pub(crate) programs: Option<&'static str>,
}

/// A default place, and what a declaration of the same component does to it.
#[derive(Clone, Copy, Debug)]
pub(crate) enum DefaultPath {
    /// Declarations add to it.
    Always(&'static str),
    /// Declarations replace it.
    UnlessDeclared(&'static str),
}

impl Rules {
    /// What most formats do. A format's file states where it differs.
    pub(super) const fn common(key: &'static str, title: &'static str) -> Self {
        Self {
            key,
            title,
            manifests: &[],
            catalogs: &[],
            defaults: Defaults::COMMON,
            host_prefers_own_files: false,
            parse_manifest: vendor::parse,
            parse_range: VersionRange::npm,
            requires_name: true,
            is_name_character: |c| c.is_ascii_alphanumeric() || "._-".contains(c),
            name_hint: "use ASCII letters, digits, `.`, `_` and `-`",
            requires_valid_version: false,
            requires_dot_slash: true,
            allows_root_path: false,
            allows_globs: false,
            has_unsupported_folders: false,
            entry_replaces_manifest: true,
            entry_keys_beside_manifest: None,
            entry_has_stage: false,
            allows_root_skill: false,
            has_flat_skills: false,
            allows_nested_skills: true,
            has_strict_front_matter: false,
            requires_skill_description: false,
            max_skill_name_characters: crate::skill::MAX_NAME_CHARACTERS,
            allows_long_skills: true,
            expands_skill_arguments: false,
            expands_skill_variables: false,
            strict_servers_file: None,
            ignores_server_type: false,
            starts_servers_in_plugin_root: false,
            oauth_redirect_host: "127.0.0.1",
            oauth_redirect_port: None,
            has_cursor_variables: false,
            has_cursor_hooks: false,
            runs_hooks_in_plugin_root: false,
            keeps_default_hooks_beside_portable: true,
        }
    }
}

impl Defaults {
    pub(super) const COMMON: Self = Self {
        skills: &[DefaultPath::UnlessDeclared("skills")],
        commands: &[DefaultPath::UnlessDeclared("commands")],
        agents: &[DefaultPath::UnlessDeclared("agents")],
        servers: &[DefaultPath::UnlessDeclared(".mcp.json")],
        apps: &[DefaultPath::UnlessDeclared(".app.json")],
        hooks: &[DefaultPath::UnlessDeclared("hooks/hooks.json")],
        rules: &[],
        output_styles: &[],
        language_servers: &[],
        programs: None,
    };
    pub(super) const ONLY_SKILLS: Self =
        Self { commands: &[], agents: &[], servers: &[], apps: &[], hooks: &[], ..Self::COMMON };
}

impl DefaultPath {
    /// Those of `defaults` that no declaration replaces.
    pub(crate) fn applied(defaults: &[Self], is_declared: bool) -> Vec<PackagePath> {
        let paths = defaults.iter().filter_map(|default| match *default {
            Self::UnlessDeclared(_) if is_declared => None,
            Self::Always(path) | Self::UnlessDeclared(path) => Some(PackagePath::known(path)),
        });
        paths.collect()
    }
}
