use std::sync::Arc;

use plugwright_registry::*;
use serde_json::json;

use crate::context;

struct Vault(&'static [(&'static str, &'static str)]);

impl Credentials for Vault {
    fn variable(&self, name: &str) -> Option<String> {
        self.0.iter().find(|(known, _)| *known == name).map(|(_, value)| (*value).to_owned())
    }
}

fn expand(text: &str) -> Result<String, Diagnostic> {
    let options = json!({ "port": 80, "seas": ["north", "red"], "key": "${TIDES_KEY}", "lost": "${TIDES_UNSET}", "blank": "" });
    let context = context(|builder| {
        builder.add_config(Arc::new(json!({ "plugins": { "tides@sea": { "options": options }, "other@sea": { "options": { "user": "x" } } } })));
        builder.add_credentials(Vault(&[
            ("TIDES_KEY", "first"),
            ("TIDES_EMPTY", ""),
            ("PATH", "vault"),
        ]));
        builder.add_credentials(Vault(&[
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
fn the_environment_comes_before_the_hosts_credentials() {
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
        context(|builder| builder.add_credentials(Vault(&[("PLUGIN_DATA", "/the/hosts")])));
    let origin = Origin::new("tides", "/plugin");
    assert!(
        context.expand(&origin, "${PLUGIN_DATA}").unwrap_err().message().contains("`PLUGIN_DATA`")
    );
    assert_eq!(context.expand(&origin, "${PLUGIN_DATA:-/tmp}").unwrap(), "/tmp");
}

#[test]
fn credentials_that_panic_leave_the_others_in_use() {
    struct Broken;
    impl Credentials for Broken {
        fn variable(&self, _: &str) -> Option<String> {
            panic!("sealed")
        }
    }
    let context = context(|builder| {
        builder.add_credentials(Broken).add_credentials(Vault(&[("TIDES_KEY", "k")]))
    });
    assert_eq!(context.variable("TIDES_KEY").as_deref(), Some("k"));
    assert_eq!(crate::reported(&context), ["an extension panicked: sealed"]);
}
