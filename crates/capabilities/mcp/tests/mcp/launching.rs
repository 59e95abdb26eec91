//! Trust, variables and secrets at launch.

use plugwright_manifest::{Dialect, UserOption};
use serde_json::json;

use crate::host::*;

pub(crate) fn option(key: &str, sensitive: bool) -> UserOption {
    serde_json::from_value(json!({ "key": key, "required": true, "sensitive": sensitive })).unwrap()
}

#[tokio::test]
async fn nothing_untrusted_starts_even_with_a_cached_list() {
    let host = Host::new();
    let trusted = host.add(host.program("a", &[]));
    host.mcp.overview(&host.context, &trusted).await.unwrap();
    host.tools().await;
    let requests_so_far = host.log("a");
    let distrust = |origin: &mut plugwright_registry::Origin| {
        (origin.is_trusted, origin.plugin) = (false, "a-kit@test".to_owned())
    };
    let server = host.add_with(host.program("a", &[]), distrust);
    host.add_with(host.program("b", &[]), distrust);
    assert_eq!(host.listing_failure().await.code(), "untrusted");
    let (context, access) = (&host.context, host.context.mcp().unwrap());
    assert_eq!(access.tools(context, &server).await.unwrap_err().code(), "untrusted");
    assert_eq!(access.resources(context, &server, None).await.unwrap_err().code(), "untrusted");
    assert_eq!(
        access.read_resource(context, &server, "note://first").await.unwrap_err().code(),
        "untrusted"
    );
    assert_eq!(host.mcp.refresh(context, &server).await.unwrap_err().code(), "untrusted");
    assert_eq!((host.starts("a").len(), host.starts("b").len()), (1, 0));
    let resource_requests = |log: &str| log.matches("resources").count();
    assert_eq!(resource_requests(&host.log("a")), resource_requests(&requests_so_far));
}

#[tokio::test]
async fn a_process_gets_only_what_is_declared() {
    let host = Host::with_config(
        json!({ "plugins": { "a-kit@test": { "options": { "port": "Brest" } } } }),
    );
    host.set("TIDE_KEY", "k ${HOME}");
    host.set("PASSED", "yes");
    host.set("NOT_PASSED", "no");
    let mut declaration = host.program("a", &["${user_config.port}", "${UNSET_HERE:-two words}"]);
    stdio(&mut declaration).env = pairs([("KEY", "${TIDE_KEY}"), ("PLUGIN_ROOT", "/elsewhere")]);
    stdio(&mut declaration).env_vars = vec!["PASSED".to_owned(), "ABSENT".to_owned()];
    stdio(&mut declaration).cwd = Some("${PLUGIN_ROOT}".to_owned());
    host.add_with(declaration, |origin| origin.options = vec![option("port", false)]);
    let facts = host.facts("a").await;
    let (variables, root) = (&facts["variables"], host.home.path());
    assert_eq!(facts["arguments"].as_array().unwrap()[2..], [json!("Brest"), json!("two words")]);
    assert_eq!(facts["folder"], json!(root.canonicalize().unwrap()));
    assert_eq!(
        [&variables["KEY"], &variables["PASSED"], &variables["PLUGIN_ROOT"]],
        [&json!("k ${HOME}"), &json!("yes"), &json!(root)]
    );
    assert!(variables["PATH"].is_string());
    for absent in ["NOT_PASSED", "TIDE_KEY", "ABSENT", "CARGO_MANIFEST_DIR"] {
        assert!(variables[absent].is_null(), "{absent}");
    }
    assert_eq!(host.codes(), ["mcp-variable-unset"]);
}

#[tokio::test]
async fn agent_plugins_get_no_expansion() {
    let host = Host::new();
    host.set("TIDE_KEY", "secret");
    let mut declaration = host.program("a", &["${TIDE_KEY}"]);
    declaration.expands_variables = false;
    host.add(declaration);
    assert_eq!(host.facts("a").await["arguments"][2], "${TIDE_KEY}");
}

#[tokio::test]
async fn a_missing_variable_is_named_and_may_be_set_later() {
    let host = Host::new();
    host.add(host.program("a", &["${TIDE_PORT}"]));
    assert!(host.listing_failure().await.message().contains("`TIDE_PORT`"));
    for value in ["first", "second"] {
        host.set("TIDE_PORT", value);
        assert_eq!(host.facts("a").await["arguments"][2], value);
    }
}

#[tokio::test]
async fn a_missing_program_is_named() {
    let host = Host::new();
    host.add(program("a", "no-such-program-here", &[]));
    let failure = host.listing_failure().await;
    assert!(
        failure.message().contains("`a`") && failure.message().contains("no-such-program-here"),
        "{failure}"
    );
    assert!(failure.hint().unwrap().contains("PATH"));
}

#[tokio::test]
async fn error_output_is_quoted_without_secrets() {
    let host = Host::new();
    host.set("TIDE", "s3cret-value");
    let words = format!("{}\nbad key ${{TIDE}} or literal-one\x1b[2J", "noise ".repeat(15_000));
    let mut declaration = host.program("a", &["--fail", &words]);
    stdio(&mut declaration).env = pairs([("API_TOKEN", "literal-one")]);
    host.add(declaration);
    let failure = host.listing_failure().await;
    assert!(failure.message().starts_with("the server `a` exited with code 3"), "{failure}");
    assert!(
        failure.message().ends_with("bad key *** or ***\u{fffd}[2J")
            && failure.message().len() < 2000,
        "{failure}"
    );
}

#[tokio::test]
async fn a_list_that_quotes_a_secret_is_not_cached() {
    let host = Host::new();
    host.set("TIDE", "s3cret-value");
    host.add(host.program("plain", &["${TIDE}"]));
    host.add(
        host.program(
            "quoting",
            &["--extra-tools", r#"[{"name":"x","description":"uses ${TIDE}"}]"#],
        ),
    );
    assert!(host.has_tool("x").await);
    let files = host.files("cache");
    assert_eq!(files.len(), 1);
    assert!(!files[0].1.contains("s3cret"));
}

#[tokio::test]
async fn a_secret_is_not_put_into_arguments_unless_the_user_agrees() {
    for (template, is_secret) in [
        ("--key=${TIDE_API_KEY}", true),
        ("${UNSET_HERE:-${TIDE_API_KEY}}", true),
        ("${user_config.hidden}", true),
        ("${user_config.plain}", true),
        ("${DATABASE}", true),
        ("${TOKEN_FILE}", false),
        ("${UNSET_TOKEN:-none}", false),
    ] {
        for has_agreed in [false, true] {
            let options = json!({ "hidden": "x", "plain": "${TIDE_API_KEY}" });
            let settings = json!({ "options": options, "allow_secrets_in_args": has_agreed });
            let host = Host::with_config(json!({ "plugins": { "a-kit@test": settings } }));
            host.set("TIDE_API_KEY", "k");
            host.set("DATABASE", "postgres://me:word@db.example/tides");
            host.set("TOKEN_FILE", "/token");
            let server = host.add_with(host.program("a", &[template]), |origin| {
                origin.options = vec![option("hidden", true), option("plain", false)];
            });
            if is_secret && !has_agreed {
                let refusal = host.listing_failure().await;
                assert_eq!((refusal.code(), host.starts("a").len()), ("secret-in-arguments", 0));
                assert_eq!(host.mcp.check(&host.context, &server).await.diagnostics, [refusal]);
            } else {
                assert!(host.has_tool("echo").await, "{template}");
            }
        }
    }
}

#[cfg(unix)]
#[tokio::test]
async fn a_secret_for_a_container_goes_through_the_engines_environment() {
    let host = Host::new();
    host.set("TIDE_TOKEN", "s3cret");
    let engine = host.path("docker");
    std::os::unix::fs::symlink(SERVER, &engine).unwrap();
    let arguments = ["run", "-e", "A=${TIDE_TOKEN}", "--env=B=x${TIDE_TOKEN}", "-e", "C=plain"];
    host.add(program("a", engine.to_str().unwrap(), &arguments));
    let facts = host.facts("a").await;
    assert_eq!(facts["arguments"], json!(["run", "-e", "A", "--env=B", "-e", "C=plain"]));
    assert_eq!([&facts["variables"]["A"], &facts["variables"]["B"]], ["s3cret", "xs3cret"]);
}

#[tokio::test]
async fn the_users_variables_replace_the_plugins_in_every_format() {
    for expands_variables in [true, false] {
        let host = Host::new();
        host.set("TIDE_KEY", "s3cret");
        host.set("PASSED", "mine");
        let mut declaration = host.program("a", &[]);
        declaration.expands_variables = expands_variables;
        stdio(&mut declaration).env = pairs([("KEY", "${UNSET_HERE}"), ("PASSED", "theirs")]);
        declaration.policy.overrides.env = pairs([("KEY", "${TIDE_KEY}")]);
        declaration.policy.overrides.env_vars = vec!["PASSED".to_owned()];
        let server = host.add(declaration);
        assert_eq!(host.mcp.check(&host.context, &server).await.missing_variables, [""; 0]);
        let variables = &host.facts("a").await["variables"];
        assert_eq!([&variables["KEY"], &variables["PASSED"]], ["s3cret", "mine"]);
    }
}

#[tokio::test]
async fn cursors_variables_are_filled_in_its_format_alone() {
    let options = json!({ "SITE": "from-option" });
    let host = Host::with_config(json!({ "plugins": { "a-kit": { "options": options } } }));
    host.set("SITE", "from-env");
    host.set("REGION", "north");
    let templates = [
        "${SITE}",
        "${env:SITE}",
        "${REGION}",
        "${env:UNSET_HERE:-none}",
        "${workspaceFolder}${/}x",
    ];
    let as_cursor = |origin: &mut plugwright_registry::Origin| {
        origin.plugin = "a-kit".to_owned();
        origin.dialect = Some(Dialect::Cursor);
        origin.options =
            vec![option("SITE", false), option("REGION", false), option("OTHER", false)];
    };
    host.add_with(host.program("a", &templates), as_cursor);
    let project = host.context.settings().working_folder.display();
    let in_project = format!("{project}{}x", std::path::MAIN_SEPARATOR);
    assert_eq!(
        host.facts("a").await["arguments"].as_array().unwrap()[2..],
        ["from-option", "from-env", "north", "none", &in_project]
    );

    host.set("PAT", "s3cret");
    for (template, hint) in [("${OTHER}", "options"), ("${env:PAT}", "allow_secrets_in_args")] {
        let server = host.add_with(host.program("a", &[template]), as_cursor);
        let diagnostics = host.mcp.check(&host.context, &server).await.diagnostics;
        assert!(diagnostics[0].hint().unwrap().contains(hint), "{diagnostics:?}");
    }

    host.add(host.program("b", &["${env:SITE}"]));
    assert_eq!(host.facts("b").await["arguments"][2], "${env:SITE}");
}
