use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use plugwright_registry::*;
use serde_json::json;

use crate::context;

struct Vault(&'static [(&'static str, &'static str)]);

impl UserVariables for Vault {
    fn variable(&self, name: &str) -> Option<String> {
        self.0.iter().find(|(known, _)| *known == name).map(|(_, value)| (*value).to_owned())
    }
}

fn expand(text: &str) -> Result<String, Diagnostic> {
    let options = json!({ "port": 80, "seas": ["north", "red"], "key": "${TIDES_KEY}", "lost": "${TIDES_UNSET}", "blank": "" });
    let context = context(|builder| {
        builder.add_config(UserConfig(Arc::new(json!({ "plugins": { "tides@sea": { "options": options }, "other@sea": { "options": { "user": "x" } } } }))));
        builder.add_user_variables(Vault(&[
            ("TIDES_KEY", "first"),
            ("TIDES_EMPTY", ""),
            ("PATH", "vault"),
        ]));
        builder.add_user_variables(Vault(&[
            ("TIDES_KEY", "second"),
            ("TIDES_NESTED", "${TIDES_KEY}"),
            ("PLUGIN_ROOT", "vault"),
        ]))
    });
    let mut origin = Origin::new("tides@sea", "/a root");
    origin.data_root = Some("/data".to_owned());
    let declared = [
        ("port", Some("1"), true),
        ("unit", Some("m"), true),
        ("store", Some("${PLUGIN_DATA}/tides.db"), false),
        ("region", Some("${TIDES_KEY} ${TIDES_UNSET:-${TIDES_KEY}}"), false),
        ("note", None, false),
        ("user", None, true),
    ];
    let option = |(key, default, required)| json!({ "key": key, "default": default, "required": required, "sensitive": false });
    origin.options = serde_json::from_value(declared.map(option).into_iter().collect()).unwrap();
    context.expand(&origin, text)
}

#[test]
fn variables_options_and_folders_are_expanded_in_one_pass() {
    for (text, expected) in [
        ("<${TIDES_KEY}>", "<first>"),
        ("${TIDES_NESTED}", "${TIDES_KEY}"),
        ("${TIDES_EMPTY}", ""),
        ("${TIDES_EMPTY:-x} ${TIDES_UNSET:-y} ${TIDES_KEY:-z}", "x y first"),
        ("${TIDES_UNSET:-${TIDES_KEY}}", "first"),
        ("${PLUGIN_ROOT} ${CLAUDE_PLUGIN_ROOT} ${PLUGIN_DATA}", "/a root /a root /data"),
        ("${user_config.port} ${user_config.seas} ${user_config.key}", "80 north,red first"),
        ("${user_config.unit}[${user_config.note}]${user_config.user:-nobody}", "m[]nobody"),
        ("${user_config.store} ${user_config.blank:-none}", "/data/tides.db none"),
        ("${user_config.region}", "${TIDES_KEY} ${TIDES_UNSET:-${TIDES_KEY}}"),
        ("$5 $TIDES_KEY ${", "$5 $TIDES_KEY ${"),
    ] {
        assert_eq!(expand(text).unwrap(), expected, "{text}");
    }
}

#[test]
fn the_environment_comes_before_the_users_variables() {
    assert_eq!(expand("${PATH}").unwrap(), std::env::var("PATH").unwrap());
}

#[test]
fn what_is_missing_is_named_and_no_value_is_shown() {
    for (text, name) in [
        ("${TIDES_UNSET}", "`TIDES_UNSET`"),
        ("${user_config.lost}", "`TIDES_UNSET`"),
        ("${user_config.user}", "`user`"),
    ] {
        let error = expand(&format!("${{TIDES_KEY}} {text}")).unwrap_err();
        assert_eq!(error.code(), "variable-missing");
        assert!(
            error.message().contains(name)
                && error.hint().is_some()
                && !format!("{error:?}").contains("first"),
            "{error}"
        );
    }
    assert!(!format!("{:?}", Token::new("secret", "sea")).contains("secret"));
}

#[test]
fn a_remote_plugin_is_not_told_the_hosts_project_folder() {
    let (context, mut origin) = (context(|builder| builder), Origin::new("tides", "/plugin"));
    let is_told = |origin: &Origin| {
        context.folder_variables(origin).iter().any(|(name, _)| *name == "CLAUDE_PROJECT_DIR")
    };
    assert!(is_told(&origin));
    origin.environment_id = "box".to_owned();
    assert!(!is_told(&origin));
}

#[test]
fn a_folder_that_a_plugin_lacks_is_never_taken_from_the_host() {
    let context =
        context(|builder| builder.add_user_variables(Vault(&[("PLUGIN_DATA", "/the/hosts")])));
    let origin = Origin::new("tides", "/plugin");
    assert!(
        context.expand(&origin, "${PLUGIN_DATA}").unwrap_err().message().contains("`PLUGIN_DATA`")
    );
    assert_eq!(context.expand(&origin, "${PLUGIN_DATA:-/tmp}").unwrap(), "/tmp");
}

#[test]
fn variables_that_panic_leave_the_others_in_use() {
    struct Broken;
    impl UserVariables for Broken {
        fn variable(&self, _: &str) -> Option<String> {
            panic!("sealed")
        }
    }
    let context = context(|builder| {
        builder.add_user_variables(Broken).add_user_variables(Vault(&[("TIDES_KEY", "k")]))
    });
    assert_eq!(context.variable("TIDES_KEY").as_deref(), Some("k"));
    assert_eq!(crate::reported(&context), ["an extension panicked: sealed"]);
}

#[test]
fn variables_that_replace_the_process_hide_it_and_give_way_to_the_users() {
    let context = context(|builder| {
        builder
            .set_host_variables(HostVariables::only([
                ("A", "host"),
                ("B", "host"),
                ("HOME", "/ann"),
            ]))
            .add_user_variables(Vault(&[("A", "user")]))
    });
    let origin = Origin::new("tides", "/plugin");
    assert_eq!(context.expand(&origin, "${A} ${B} ${PATH:-none}").unwrap(), "user host none");
    assert!(context.network().ignores_system_proxies);
    #[cfg(unix)]
    assert_eq!(context.host_variables().home_folder(), Some("/ann".into()));
}

/// Has a `PATH` for `tides`, nothing for other plugins, and fails for `sealed`.
#[derive(Clone, Default)]
struct PerPlugin(Arc<AtomicUsize>);

#[async_trait]
impl Credentials for PerPlugin {
    async fn variables(
        &self,
        _: &ExtensionContext,
        origin: &Origin,
    ) -> Result<BTreeMap<String, String>, Diagnostic> {
        self.0.fetch_add(1, Ordering::Relaxed);
        tokio::task::yield_now().await;
        match origin.plugin.as_str() {
            "tides" if !origin.is_selected => Ok([("PATH".to_owned(), "own".to_owned())].into()),
            "sealed" => Err(Diagnostic::new(codes::CONTRIBUTOR_FAILED, "the vault is sealed")),
            _ => Ok(BTreeMap::new()),
        }
    }
}

#[tokio::test]
async fn credentials_beat_the_environment_for_their_plugin_alone() {
    let vault = PerPlugin::default();
    let context = context(|builder| builder.add_credentials(vault.clone()));
    let tides = Origin::new("tides", "/plugin");
    let mut namesake = tides.clone();
    namesake.is_selected = true;
    let usual = std::env::var("PATH").unwrap();
    let other = Origin::new("other", "/other");
    for (origin, expected) in
        [(&tides, "own"), (&other, &usual), (&namesake, &usual), (&tides, "own")]
    {
        context.load_credentials(origin).await.unwrap();
        assert_eq!(context.expand(origin, "${PATH}").unwrap(), expected);
    }
    assert_eq!(vault.0.load(Ordering::Relaxed), 3);
    context.next_step().load_credentials(&tides).await.unwrap();
    assert_eq!(vault.0.load(Ordering::Relaxed), 4);
}

#[tokio::test]
async fn no_other_value_stands_in_for_credentials_that_failed() {
    let context = context(|builder| builder.add_credentials(PerPlugin::default()));
    let sealed = Origin::new("sealed", "/plugin");
    let failure = context.load_credentials(&sealed).await.unwrap_err();
    assert_eq!(context.expand(&sealed, "${PATH:-default}"), Err(failure));
    assert_eq!(context.plugin_variable(&sealed, "PATH"), None);
}

#[test]
fn an_option_from_the_host_is_literal() {
    let options = |options| Arc::new(json!({ "plugins": { "tides": { "options": options } } }));
    let mut builder = ExtensionRegistryBuilder::new();
    builder
        .add_user_variables(Vault(&[("KEY", "secret")]))
        .add_config(UserConfig(options(json!({ "file": "${KEY}", "thread": "${KEY}" }))))
        .add_config(options(json!({ "layer": ["${KEY}"] })));
    let settings = ThreadSettings::new("t").with_option("tides", "thread", "<${KEY}>");
    let context = ExtensionContext::new(builder.build(), settings);
    let text = "${user_config.file} ${user_config.layer} ${user_config.thread}";
    let expanded = context.expand(&Origin::new("tides", "/plugin"), text);
    assert_eq!(expanded.unwrap(), "secret ${KEY} <${KEY}>");
}

#[test]
fn a_setting_of_the_home_is_refused_for_a_thread() {
    for (config, refused) in [
        (
            json!({ "features": { "hooks": false }, "mcp_servers": { "s": { "enabled": false } } }),
            None,
        ),
        (
            json!({ "plugins": { "p@m": { "options": { "a": 1 } }, "root": { "mcp_servers": {} } } }),
            None,
        ),
        (json!({ "Features": { "Plugins": false } }), Some("features.plugins")),
        (json!({ "services": { "stage": "beta" } }), Some("services.stage")),
        (json!({ "plugins": { "p@m": { "enabled": false } } }), Some("plugins.p@m.enabled")),
        (json!({ "plugins": { "p@m": { "mcp_servers": {} } } }), Some("plugins.p@m.mcp_servers")),
        (json!({ "plugins": { "root": { "sandbox": true } } }), Some("plugins.root.sandbox")),
        (json!({ "mcp_servers": { "s": { "command": "c" } } }), Some("mcp_servers.s.command")),
    ] {
        let root = plugwright_manifest::SelectedCapabilityRoot::new("root", "local", "/root");
        let mut settings = ThreadSettings::new("t").with_root(root, Trust::Untrusted);
        settings.config = serde_json::from_value(config).unwrap();
        assert_eq!(
            settings.check().err().map(|refusal| refusal.message().to_owned()),
            refused.map(|path| format!("`{path}` cannot be set for one thread"))
        );
    }
}
