//! Everything that differs from one format to the next.

use crate::manifest::vendor;
use crate::syntax::{Fault, Node, Report};
use crate::{
    AgentDeclaration, Dialect, HookSyntax, PackagePath, PluginManifest, RangeError, VersionRange,
};

/// The places, defaults and rules of one format. See [`Dialect::rules`].
#[derive(Debug)]
#[non_exhaustive]
pub struct Rules {
    /// The name in stored files. It is part of stored identities, so it never changes.
    pub(crate) key: &'static str,
    /// The name in messages.
    pub(crate) title: &'static str,
    /// The places of this format's manifest, in the order in which its host tries them.
    pub manifests: &'static [&'static str],
    /// The one of `manifests` whose name other programs use too.
    pub(crate) shared_manifest: Option<SharedManifest>,
    /// Whether its manifest and catalog come after all else that can describe a package.
    pub(crate) is_last_resort: bool,
    /// Where its host's own parts lie in an Agent Plugins package.
    pub(crate) extension_folder: Option<ExtensionFolder>,
    /// The places of its catalog, the usual one first.
    pub catalogs: &'static [&'static str],
    pub(crate) defaults: Defaults,

    /// Whether its host reads this format's manifest and catalog even where another comes first.
    pub(crate) host_prefers_own_files: bool,
    /// The format that is taken for its host from a package that has nothing in this one.
    pub(crate) host_fallback: Option<Dialect>,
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

    /// The files and folders that its host acts on, and that [`keys`](crate::keys) lists as ignored.
    pub(crate) unsupported_folders: &'static [&'static str],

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

    /// Reads a command, if commands are TOML, into the form of an entry of a manifest's `commands`.
    pub(crate) parse_toml_command: Option<ParseCommand>,
    /// What may stand before `.md` in the file of a command, role or rule, and is not in its name.
    pub(crate) name_suffixes: &'static [&'static str],
    /// Puts a role into the common words. It is also given the role's name by its file.
    pub(crate) translate_agent: fn(&mut AgentDeclaration, String),
    /// Whether its rules are single files that always apply, and that can import others.
    pub(crate) has_context_files: bool,

    /// The format's own variables in servers and hooks, each with the text that replaces it.
    pub(crate) variables: &'static [(&'static str, &'static str)],
    /// Whether servers and hooks get each option's value in the variable that its key names.
    pub exports_options: bool,
    /// Whether the format cannot mark an option as required, so that each is asked for on install.
    pub asks_for_every_option: bool,
    /// Puts a file of servers into the common words.
    pub(crate) translate_servers: fn(&mut Node),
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

    /// How its hooks differ from Claude Code's, if they are translated.
    pub hooks: Option<&'static HookSyntax>,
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

type ParseCommand = fn(&str, &mut Report<'_>) -> Result<Node, Fault>;

/// A file that is a manifest only if its content says so.
#[derive(Debug)]
pub(crate) struct SharedManifest {
    pub(crate) file: &'static str,
    pub(crate) is_claimed: fn(&Node) -> bool,
}

/// A host's folder in an Agent Plugins package, and the places in it from the package's root.
#[derive(Debug)]
pub(crate) struct ExtensionFolder {
    pub(crate) name: &'static str,
    pub(crate) commands: &'static str,
    pub(crate) agents: &'static str,
    pub(crate) rules: &'static str,
    pub(crate) hooks: &'static str,
    pub(crate) language_servers: &'static str,
}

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
    /// Whether only the first that exists is read, of several places for one component.
    pub(crate) are_alternatives: bool,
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
            shared_manifest: None,
            is_last_resort: false,
            extension_folder: None,
            catalogs: &[],
            defaults: Defaults::COMMON,
            host_prefers_own_files: false,
            host_fallback: None,
            parse_manifest: vendor::parse,
            parse_range: VersionRange::npm,
            requires_name: true,
            is_name_character: |c| c.is_ascii_alphanumeric() || "._-".contains(c),
            name_hint: "use ASCII letters, digits, `.`, `_` and `-`",
            requires_valid_version: false,
            requires_dot_slash: true,
            allows_root_path: false,
            allows_globs: false,
            unsupported_folders: &[],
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
            parse_toml_command: None,
            name_suffixes: &[],
            translate_agent: |_, _| {},
            has_context_files: false,
            variables: &[],
            exports_options: false,
            asks_for_every_option: false,
            translate_servers: |_| {},
            strict_servers_file: None,
            ignores_server_type: false,
            starts_servers_in_plugin_root: false,
            oauth_redirect_host: "127.0.0.1",
            oauth_redirect_port: None,
            has_cursor_variables: false,
            hooks: None,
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
        are_alternatives: false,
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
