//! Every key of `config.toml` that Plugwright reads, and the values that it takes.
//!
//! The crates that use a setting read it themselves. This table only lets a command check one.

use plugwright_manifest::{CodingAgent, Remedy, VersionRange};
use toml_edit::{Array, Value};

use self::Accepts::{
    Command, Count, Duration, Flag, Format, List, ListOf, OneOf, PluginOption, Port, Range,
    Seconds, Secret, Text, Variable,
};
use super::updates::{self, DURATION_RULE};

/// In a key, the id of a plugin.
pub(crate) const ID: &str = "ID";
/// In a key, a name that the user or a plugin chooses.
pub(crate) const NAME: &str = "NAME";

/// The values that a key takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Accepts {
    Flag,
    Count,
    Port,
    Seconds,
    Duration,
    Text,
    Range,
    Format,
    OneOf(&'static [&'static str]),
    List,
    ListOf(&'static [&'static str]),
    /// Text that is a secret unless it only refers to a variable.
    Secret,
    /// A variable's value, whose name tells whether it is a secret.
    Variable,
    /// One of the options that the plugin declares.
    PluginOption,
    /// None: this command changes the key, and checks more than its value.
    Command(&'static Remedy),
}

type Keys = &'static [(&'static str, Accepts)];

const APPROVAL: Accepts = OneOf(&["auto", "prompt", "writes", "approve"]);
const MARKETPLACE: Accepts = Command(&Remedy::ManageMarketplaces);

/// What restricts the tools of a server or an app.
const TOOL_RULES: Keys = &[
    ("enabled_tools", List),
    ("disabled_tools", List),
    ("default_tools_approval_mode", APPROVAL),
    ("omit_tools_from", ListOf(&["direct", "deferred", "code_mode"])),
    ("tools.NAME.enabled", Flag),
    ("tools.NAME.approval_mode", APPROVAL),
];
const SERVER: Keys = &[
    ("enabled", Flag),
    ("env.NAME", Variable),
    ("env_vars", List),
    ("scopes", List),
    ("oauth_resource", Text),
    ("oauth.client_id", Text),
    ("oauth.client_secret", Secret),
    ("oauth.client_metadata_url", Text),
    ("oauth.auth_server_metadata_url", Text),
    ("oauth.callback_port", Port),
    ("oauth.callback_url", Text),
    ("oauth.scopes", List),
];
const APP_ADDRESS: Keys = &[
    ("url", Text),
    ("bearer_token_env_var", Text),
    ("http_headers.NAME", Secret),
    ("env_http_headers.NAME", Text),
];
const APP_SWITCHES: Keys = &[
    ("enabled", Flag),
    ("default_tools_enabled", Flag),
    ("destructive_enabled", Flag),
    ("open_world_enabled", Flag),
];

/// Each table with its keys. The first row that fits a key counts.
const TABLES: &[(&str, Keys)] = &[
    (
        "features",
        &[
            ("plugins", Flag),
            ("hooks", Flag),
            ("apps", Flag),
            ("agents", Flag),
            ("goals", Flag),
            ("memories", Flag),
            ("code_mode", Flag),
            ("remote_plugin", Flag),
        ],
    ),
    ("updates", &[("min_age", Duration)]),
    ("formats", &[("prefer", Format)]),
    (
        "marketplaces.NAME",
        &[
            ("source", MARKETPLACE),
            ("source_type", MARKETPLACE),
            ("ref", MARKETPLACE),
            ("sparse_paths", MARKETPLACE),
            ("folder", MARKETPLACE),
            ("auto_remove", Flag),
        ],
    ),
    (
        "plugins.ID",
        &[
            ("enabled", Flag),
            ("version", Range),
            ("path", Command(&Remedy::ManageLinks)),
            ("sandbox", Command(&Remedy::ManageSandbox)),
            ("allow_secrets_in_args", Flag),
            ("options.NAME", PluginOption),
        ],
    ),
    (
        "plugins.ID.permissions",
        &[("read", List), ("write", List), ("hosts", List), ("variables", List)],
    ),
    ("plugins.ID.mcp_servers.NAME", SERVER),
    ("plugins.ID.mcp_servers.NAME", TOOL_RULES),
    ("mcp_servers.NAME", SERVER),
    ("mcp_servers.NAME", TOOL_RULES),
    (
        "mcp",
        &[
            ("listing_wait_sec", Seconds),
            ("start_to_list", Flag),
            ("idle_timeout_sec", Seconds),
            ("max_output_bytes", Count),
            ("login_wait_sec", Seconds),
            ("client_metadata_url", Text),
        ],
    ),
    (
        "skills",
        &[
            ("include_instructions", Flag),
            ("budget", Count),
            ("pinned", List),
            ("folders", List),
            ("always_search", Flag),
            ("suggestion_budget", Count),
            ("run_commands", Flag),
            ("grant_tools", Flag),
            ("max_body_bytes", Count),
            ("timeout_sec", Seconds),
            ("orchestrator", Flag),
            ("orchestrator_servers", List),
            ("config", Command(&Remedy::ManageSkills)),
        ],
    ),
    ("search", &[("model", Text)]),
    ("rules", &[("budget", Count)]),
    ("tools", &[("search", Flag), ("direct_only_tool_namespaces", List)]),
    ("memories", &[("dedicated_tools", Flag)]),
    (
        "code_mode",
        &[
            ("timeout_sec", Seconds),
            ("compute_sec", Seconds),
            ("memory_mb", Count),
            ("max_calls", Count),
            ("max_output_chars", Count),
        ],
    ),
    (
        "agents",
        &[
            ("max_threads", Count),
            ("max_depth", Count),
            ("max_steps", Count),
            ("model_aliases.NAME", Text),
        ],
    ),
    ("sandbox", &[("backend", OneOf(&["auto", "bubblewrap", "landlock", "seatbelt"]))]),
    (
        "services",
        &[
            ("stage", OneOf(&["stable", "beta", "alpha"])),
            ("require_isolation", Flag),
            ("start_timeout_sec", Seconds),
            ("bubblewrap", Text),
            ("readable_paths", List),
            ("engine", Text),
            ("engine_args", List),
            ("run_args", List),
            ("allow_docker_hub", Flag),
            ("ca_file", Text),
            ("plugins.ID.allow_unisolated", Flag),
            ("tokens.ID.audience", Text),
            ("tokens.ID.variable", Text),
        ],
    ),
    ("apps", &[("include_instructions", Flag)]),
    ("apps", APP_ADDRESS),
    ("apps", TOOL_RULES),
    ("apps.NAME", &[("name", Text), ("accessible", Flag)]),
    ("apps.NAME", APP_SWITCHES),
    ("apps.NAME", APP_ADDRESS),
    ("apps.NAME", TOOL_RULES),
];

/// Each key as its parts, of which some are [`ID`] or [`NAME`].
pub(crate) fn all() -> impl Iterator<Item = (Vec<&'static str>, Accepts)> {
    TABLES.iter().flat_map(|(table, keys)| {
        keys.iter()
            .map(|(key, accepts)| (table.split('.').chain(key.split('.')).collect(), *accepts))
    })
}

/// The row for the key with these parts. Keywords match in any letter case.
pub(crate) fn find(parts: &[String]) -> Option<(Vec<&'static str>, Accepts)> {
    all().find(|(pattern, _)| pattern.len() == parts.len() && fits(pattern, parts))
}

/// Whether the two agree for as long as the shorter one lasts.
pub(crate) fn fits(pattern: &[&str], parts: &[String]) -> bool {
    let mut pairs = pattern.iter().zip(parts);
    pairs.all(|(word, part)| [ID, NAME].contains(word) || word.eq_ignore_ascii_case(part))
}

impl Accepts {
    /// The value that `text` stands for, as a person types it after a key.
    pub(crate) fn parse(self, text: &str) -> Option<Value> {
        let word = text.trim();
        let listed = |words: &[&'static str], word: &str| {
            words.iter().copied().find(|known| known.eq_ignore_ascii_case(word))
        };
        match self {
            Flag => Some(word.to_ascii_lowercase().parse::<bool>().ok()?.into()),
            Count => Some(i64::from(word.parse::<u32>().ok()?).into()),
            Port => Some(i64::from(word.parse::<u16>().ok()?).into()),
            Seconds => Count.parse(word).or_else(|| {
                let seconds: f64 = word.parse().ok()?;
                std::time::Duration::try_from_secs_f64(seconds).ok()?;
                Some(seconds.into())
            }),
            Duration => updates::duration(word).map(|_| word.into()),
            Range => Some(word.parse::<VersionRange>().ok()?.as_str().into()),
            Format => Some(listed(&formats(), word)?.into()),
            OneOf(words) => Some(listed(words, word)?.into()),
            List => Some(Array::from_iter(list(word)?).into()),
            ListOf(words) => {
                let items: Option<Array> =
                    list(word)?.iter().map(|item| listed(words, item)).collect();
                Some(items?.into())
            }
            Text | Secret | Variable | PluginOption => Some(text.into()),
            Command(_) => None,
        }
    }

    /// What [`parse`](Self::parse) takes, in words.
    pub(crate) fn rule(self) -> String {
        let choices = |words: &[&str]| format!("`{}`", words.join("`, `"));
        match self {
            Flag => "`true` or `false`".to_owned(),
            Count => "a whole number".to_owned(),
            Port => "a port number".to_owned(),
            Seconds => "a number of seconds".to_owned(),
            Duration => DURATION_RULE.to_owned(),
            Text => "text".to_owned(),
            Range => "a range of versions, such as `^1.2`".to_owned(),
            Format => format!("one of {}", choices(&formats())),
            OneOf(words) => format!("one of {}", choices(words)),
            List => r#"a list, as `a,b` or `["a", "b"]`"#.to_owned(),
            ListOf(words) => format!("a list of {}", choices(words)),
            Secret => "a variable, as `${NAME}`".to_owned(),
            Variable | PluginOption => "text, or `${NAME}` for a secret".to_owned(),
            Command(remedy) => remedy.clone().worded_or("what {} writes", "not set directly").text,
        }
    }
}

fn formats() -> Vec<&'static str> {
    CodingAgent::with_own_format().map(CodingAgent::key).collect()
}

/// A TOML array of texts, or items between commas.
fn list(text: &str) -> Option<Vec<String>> {
    if !text.starts_with('[') {
        let items = text.split(',').map(str::trim).filter(|item| !item.is_empty());
        return Some(items.map(str::to_owned).collect());
    }
    let value: Value = text.parse().ok()?;
    value.as_array()?.iter().map(|item| Some(item.as_str()?.to_owned())).collect()
}
