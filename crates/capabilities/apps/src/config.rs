//! The directory that `[apps]` describes.

use plugwright_manifest::{HttpServer, McpServerDeclaration, McpTransport, text};
use plugwright_registry::{Diagnostic, ExtensionContext, Surfaces, async_trait};
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use crate::{Connector, ConnectorDirectory, Directory, codes};

const SERVER_KEYS: &[&str] = &[
    "url",
    "bearer_token_env_var",
    "http_headers",
    "env_http_headers",
    "default_tools_approval_mode",
    "omit_tools_from",
];
const TOP_KEYS: &[&str] = &["include_instructions"];
const CONNECTOR_KEYS: &[&str] = &["name", "enabled", "accessible"];
/// The table that speaks for every connector without a word of its own.
const DEFAULTS: &str = "_default";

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

/// Whether a whole config has apps on, and an address at which some connector may be reached.
pub fn has_route(config: &Value) -> bool {
    let table = |key| member(config.as_object()?, key)?.as_object();
    let is_off = table("features").and_then(|features| member(features, "apps"))
        == Some(&Value::Bool(false));
    let Some(directory) = table("apps").filter(|_| !is_off).map(|apps| parse(apps, &mut drop))
    else {
        return false;
    };
    let has_front = directory.server.is_some();
    let is_routed =
        |connector: &Connector| connector.is_usable() && (has_front || connector.server.is_some());
    has_front && directory.admits_unlisted || directory.connectors.iter().any(is_routed)
}

fn parse(apps: &Map<String, Value>, report: &mut dyn FnMut(Diagnostic)) -> Directory {
    let top = Table { members: apps, path: "apps".to_owned() };
    let mut directory = Directory { admits_unlisted: true, ..Directory::default() };
    directory.server = top.server().map_err(&mut *report).unwrap_or_default();
    if let Some(members) = member(apps, DEFAULTS).and_then(Value::as_object) {
        let defaults = Table { members, path: format!("apps.{DEFAULTS}") };
        members
            .keys()
            .filter_map(|key| defaults.unknown(key, &[&["enabled"]]))
            .for_each(&mut *report);
        directory.admits_unlisted =
            defaults.flag("enabled", true).map_err(&mut *report).unwrap_or(false);
    }
    for (id, value) in apps.iter().filter(|(id, _)| !id.eq_ignore_ascii_case(DEFAULTS)) {
        let Some(unknown) = top.unknown(id, &[SERVER_KEYS, TOP_KEYS]) else { continue };
        let Some(members) = value.as_object() else {
            report(unknown);
            continue;
        };
        let table = Table { members, path: format!("apps.{id}") };
        members
            .keys()
            .filter_map(|key| table.unknown(key, &[SERVER_KEYS, CONNECTOR_KEYS]))
            .for_each(&mut *report);
        // A faulty table may have been meant to hold the connector back, so it does.
        let connector = table.connector(id, directory.admits_unlisted).map_err(&mut *report);
        directory.connectors.push(
            connector.unwrap_or_else(|()| Connector { is_enabled: false, ..Connector::new(id) }),
        );
    }
    directory
}

fn member<'a>(table: &'a Map<String, Value>, key: &str) -> Option<&'a Value> {
    table.iter().find(|(name, _)| name.eq_ignore_ascii_case(key)).map(|(_, value)| value)
}

struct Table<'a> {
    members: &'a Map<String, Value>,
    path: String,
}

impl Table<'_> {
    fn connector(&self, id: &str, is_enabled: bool) -> Result<Connector, Diagnostic> {
        Ok(Connector {
            name: self.get("name", "a text")?,
            is_accessible: self.flag("accessible", true)?,
            is_enabled: self.flag("enabled", is_enabled)?,
            omit_tools_from: self.omitted()?.unwrap_or_default(),
            server: self.server()?,
            ..Connector::new(id)
        })
    }

    fn server(&self) -> Result<Option<McpServerDeclaration>, Diagnostic> {
        let Some(url) = self.get::<String>("url", "a text")? else {
            let needs_url = SERVER_KEYS
                .iter()
                .find(|key| **key != "omit_tools_from" && member(self.members, key).is_some());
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
        server.policy.default_approval =
            self.get("default_tools_approval_mode", "`auto`, `prompt`, `writes` or `approve`")?;
        server.policy.omit_tools_from = self.omitted()?;
        Ok(Some(server))
    }

    fn omitted(&self) -> Result<Option<Vec<String>>, Diagnostic> {
        let (key, wanted) = ("omit_tools_from", "a list of `direct`, `deferred` and `code_mode`");
        let names: Option<Vec<String>> = match member(self.members, key) {
            Some(Value::String(names)) => {
                Some(names.split(',').map(|name| name.trim().to_owned()).collect())
            }
            _ => self.get(key, wanted)?,
        };
        let is_unknown = |name: &String| Surfaces::ALL.without([name]) == Surfaces::ALL;
        if names.iter().flatten().any(is_unknown) {
            Err(self.invalid(key, wanted))
        } else {
            Ok(names)
        }
    }

    fn flag(&self, key: &str, default: bool) -> Result<bool, Diagnostic> {
        Ok(self.get(key, "`true` or `false`")?.unwrap_or(default))
    }

    /// Serde's own message would quote the value, which may be a secret.
    fn get<T: DeserializeOwned>(&self, key: &str, wanted: &str) -> Result<Option<T>, Diagnostic> {
        member(self.members, key)
            .map(T::deserialize)
            .transpose()
            .map_err(|_| self.invalid(key, wanted))
    }

    fn invalid(&self, key: &str, wanted: &str) -> Diagnostic {
        Diagnostic::new(
            codes::SETTING_INVALID,
            format!("`[{}]` is not used: `{key}` must be {wanted}", self.path),
        )
        .with_hint("correct it in `config.toml`")
    }

    fn unknown(&self, key: &str, known: &[&[&str]]) -> Option<Diagnostic> {
        let known = known.concat();
        (!known.iter().any(|known| known.eq_ignore_ascii_case(key))).then(|| {
            Diagnostic::new(
                codes::SETTING_UNKNOWN,
                format!("unknown key `{key}` under `[{}]` is ignored", self.path),
            )
            .with_optional_hint(text::did_you_mean(key, known))
        })
    }
}
