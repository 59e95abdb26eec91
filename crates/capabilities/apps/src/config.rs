//! The directory that `[apps]` describes.

use plugwright_manifest::syntax::parse_json;
use plugwright_manifest::{HttpServer, McpServerDeclaration, McpTransport, ServerPolicy, text};
use plugwright_registry::{Diagnostic, ExtensionContext, Surface, async_trait};
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use crate::directory::ToolDefaults;
use crate::{Connector, ConnectorDirectory, Directory, codes};

const ADDRESS_KEYS: &[&str] = &["url", "bearer_token_env_var", "http_headers", "env_http_headers"];
const RULE_KEYS: &[&str] = &["enabled_tools", "disabled_tools", "tools"];
const APPROVAL_KEY: &str = "default_tools_approval_mode";
const TOP_KEYS: &[&str] = &["include_instructions", "omit_tools_from", APPROVAL_KEY];
const DEFAULT_KEYS: &[&str] = &[
    "enabled",
    "default_tools_enabled",
    "destructive_enabled",
    "open_world_enabled",
    APPROVAL_KEY,
];
const CONNECTOR_KEYS: &[&str] = &["name", "accessible", "omit_tools_from"];
/// Codex 0.177.3 may write these into a shared config. None of them withholds a tool.
const CODEX_KEYS: &[&str] = &["approvals_reviewer", "links"];
const APPROVAL_MODES: &str = "`auto`, `prompt`, `writes` or `approve`";
/// The table of defaults for all connectors.
const DEFAULTS_TABLE: &str = "_default";

/// Reads the directory from the `[apps]` table of the thread's config.
#[derive(Clone, Copy, Debug, Default)]
pub struct ConfigDirectory;

#[async_trait]
impl ConnectorDirectory for ConfigDirectory {
    async fn directory(&self, context: &ExtensionContext) -> Result<Directory, Diagnostic> {
        let apps = context.setting::<Map<String, Value>>(&["apps"]).unwrap_or_default();
        Ok(parse(&apps, &mut |diagnostic| context.report(diagnostic)))
    }
}

/// Whether a config enables apps and has an address at which some connector can be reached.
pub fn has_route(config: &Value) -> bool {
    let table = |key| member(config.as_object()?, key)?.as_object();
    let is_off = table("features").and_then(|features| member(features, "apps"))
        == Some(&Value::Bool(false));
    if is_off {
        return false;
    }
    let Some(apps) = table("apps") else { return false };
    let directory = parse(apps, &mut drop);
    let has_front = directory.server.is_some();
    let is_routed =
        |connector: &Connector| connector.is_usable() && (has_front || connector.server.is_some());
    has_front && directory.admits_unlisted || directory.connectors.iter().any(is_routed)
}

/// Fails closed: an invalid table may have been meant to restrict, so all that it governs is off.
fn parse(apps: &Map<String, Value>, report: &mut dyn FnMut(Diagnostic)) -> Directory {
    let top_keys = [ADDRESS_KEYS, RULE_KEYS, TOP_KEYS].concat();
    let mut settings = Map::new();
    let mut tables = Vec::new();
    for (key, value) in apps {
        match value.as_object() {
            Some(members) if !contains_key(key, &top_keys) => tables.push((key, members)),
            _ => {
                settings.insert(key.clone(), value.clone());
            }
        }
    }
    let top = Table { members: &settings, path: "apps".to_owned() };
    let defaults = tables.iter().find(|(id, _)| id.eq_ignore_ascii_case(DEFAULTS_TABLE));
    let no_defaults = Map::new();
    let defaults = Table {
        members: defaults.map_or(&no_defaults, |(_, members)| members),
        path: format!("apps.{DEFAULTS_TABLE}"),
    };
    let mut directory = match top.directory(&top_keys, &defaults, report) {
        Ok(directory) => directory,
        Err(fault) => {
            report(fault);
            return Directory::default();
        }
    };
    directory.server = top.server().map_err(&mut *report).unwrap_or_default();
    for (id, members) in
        tables.into_iter().filter(|(id, _)| !id.eq_ignore_ascii_case(DEFAULTS_TABLE))
    {
        let table = Table { members, path: format!("apps.{id}") };
        let connector = table.connector(id, directory.admits_unlisted, report);
        directory.connectors.push(connector.unwrap_or_else(|fault| {
            report(fault);
            Connector { is_enabled: false, ..Connector::new(id) }
        }));
    }
    directory
}

fn contains_key(key: &str, known: &[&str]) -> bool {
    known.iter().any(|known| known.eq_ignore_ascii_case(key))
}

fn member<'a>(table: &'a Map<String, Value>, key: &str) -> Option<&'a Value> {
    table.iter().find(|(name, _)| name.eq_ignore_ascii_case(key)).map(|(_, value)| value)
}

struct Table<'a> {
    members: &'a Map<String, Value>,
    path: String,
}

impl Table<'_> {
    /// Reads the settings for all connectors from `[apps]` and `[apps._default]`.
    fn directory(
        &self,
        keys: &[&str],
        defaults: &Table<'_>,
        report: &mut dyn FnMut(Diagnostic),
    ) -> Result<Directory, Diagnostic> {
        self.check_keys(keys, report)?;
        defaults.check_keys(DEFAULT_KEYS, report)?;
        let mut tool_defaults = defaults.tool_defaults()?;
        if member(self.members, "url").is_none() {
            tool_defaults.approval =
                tool_defaults.approval.or(self.get(APPROVAL_KEY, APPROVAL_MODES)?);
        }
        Ok(Directory {
            admits_unlisted: defaults.flag("enabled", true)?,
            tool_rules: self.tool_rules()?,
            tool_defaults,
            ..Directory::default()
        })
    }

    fn connector(
        &self,
        id: &str,
        is_enabled: bool,
        report: &mut dyn FnMut(Diagnostic),
    ) -> Result<Connector, Diagnostic> {
        self.check_keys(&[ADDRESS_KEYS, RULE_KEYS, DEFAULT_KEYS, CONNECTOR_KEYS].concat(), report)?;
        Ok(Connector {
            name: self.get("name", "a text")?,
            is_accessible: self.flag("accessible", true)?,
            is_enabled: self.flag("enabled", is_enabled)?,
            omit_tools_from: self.omitted()?.unwrap_or_default(),
            server: self.server()?,
            tool_rules: self.tool_rules()?,
            tool_defaults: self.tool_defaults()?,
            ..Connector::new(id)
        })
    }

    /// Reads the tool rules, which have the syntax of an MCP server's table.
    fn tool_rules(&self) -> Result<ServerPolicy, Diagnostic> {
        let rules = self.members.iter().filter(|(key, _)| contains_key(key, RULE_KEYS));
        let rules: Value = rules.map(|(key, value)| (key.clone(), value.clone())).collect();
        let policy = parse_json(&rules.to_string())
            .and_then(|(table, _)| ServerPolicy::parse_strictly(&table));
        policy.map_err(|fault| self.unusable(&fault.message, fault.hint))
    }

    fn tool_defaults(&self) -> Result<ToolDefaults, Diagnostic> {
        let flag = |key| self.get(key, "`true` or `false`");
        Ok(ToolDefaults {
            enabled: flag("default_tools_enabled")?,
            destructive_enabled: flag("destructive_enabled")?,
            open_world_enabled: flag("open_world_enabled")?,
            approval: self.get(APPROVAL_KEY, APPROVAL_MODES)?,
        })
    }

    fn server(&self) -> Result<Option<McpServerDeclaration>, Diagnostic> {
        let Some(url) = self.get::<String>("url", "a text")? else {
            let needs_url = ADDRESS_KEYS.iter().find(|key| member(self.members, key).is_some());
            return needs_url.map_or(Ok(None), |key| Err(self.invalid(key, "beside a `url`")));
        };
        if !url.contains("${")
            && !url::Url::parse(&url).is_ok_and(|url| matches!(url.scheme(), "http" | "https"))
        {
            return Err(self.invalid("url", "an address that starts with `https://`"));
        }
        let mut address = HttpServer::default();
        address.url = url.trim().to_owned();
        address.bearer_token_env_var = self.get("bearer_token_env_var", "a variable's name")?;
        address.headers = self.get("http_headers", "a table of texts")?.unwrap_or_default();
        address.env_headers =
            self.get("env_http_headers", "a table of variables' names")?.unwrap_or_default();
        let mut server = McpServerDeclaration::new("", McpTransport::Http(Box::new(address)));
        server.policy.default_approval = self.get(APPROVAL_KEY, APPROVAL_MODES)?;
        server.policy.omit_tools_from = self.omitted()?;
        Ok(Some(server))
    }

    fn omitted(&self) -> Result<Option<Vec<String>>, Diagnostic> {
        let key = "omit_tools_from";
        let wanted = "a list of `direct`, `deferred` and `code_mode`";
        let names: Option<Vec<String>> = match member(self.members, key) {
            Some(Value::String(names)) => {
                Some(names.split(',').map(|name| name.trim().to_owned()).collect())
            }
            _ => self.get(key, wanted)?,
        };
        let is_unknown = |name: &String| Surface::named(name).is_none();
        if names.iter().flatten().any(is_unknown) {
            Err(self.invalid(key, wanted))
        } else {
            Ok(names)
        }
    }

    fn flag(&self, key: &str, default: bool) -> Result<bool, Diagnostic> {
        Ok(self.get(key, "`true` or `false`")?.unwrap_or(default))
    }

    /// Reads one key. Serde's error is discarded, because it quotes the value, which may be a secret.
    fn get<T: DeserializeOwned>(&self, key: &str, wanted: &str) -> Result<Option<T>, Diagnostic> {
        let value = member(self.members, key).map(T::deserialize).transpose();
        value.map_err(|_| self.invalid(key, wanted))
    }

    fn invalid(&self, key: &str, wanted: &str) -> Diagnostic {
        self.unusable(&format!("`{key}` must be {wanted}"), None)
    }

    fn unusable(&self, cause: &str, hint: Option<String>) -> Diagnostic {
        let message = format!("`[{}]` is not used, so what it governs is off: {cause}", self.path);
        Diagnostic::new(codes::SETTING_INVALID, message)
            .with_hint(hint.unwrap_or_else(|| "correct it in `config.toml`".to_owned()))
    }

    fn check_keys(
        &self,
        known: &[&str],
        report: &mut dyn FnMut(Diagnostic),
    ) -> Result<(), Diagnostic> {
        for key in self.members.keys().filter(|key| !contains_key(key, known)) {
            if !contains_key(key, CODEX_KEYS) {
                let hint = text::did_you_mean(key, known.iter().copied());
                return Err(self.unusable(&format!("unknown key `{key}`"), hint));
            }
            let message = format!("`{key}` under `[{}]` has no effect here", self.path);
            report(Diagnostic::new(codes::SETTING_UNKNOWN, message));
        }
        Ok(())
    }
}
