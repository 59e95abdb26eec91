//! A host over a real home, with a real server and hook.
#![cfg(unix)]

use std::path::Path;

use plugwright::manager::MarketplaceRequest;
use plugwright::registry::{Approval, HookEvent};
use plugwright::turn::{CallStatus, StepContext, Thread, ToolRouter, TurnContext};
use plugwright::{Host, HostBuilder};
use serde_json::json;
use tempfile::TempDir;

const CHECK_PAGE: &str = "mcp__browser__check_page";

fn open(change: impl FnOnce(HostBuilder) -> HostBuilder) -> (TempDir, Host) {
    let home = tempfile::tempdir().unwrap();
    let builder = Host::builder(home.path())
        .with_thread_defaults(|settings| settings.working_folder = home.path().into());
    let host = change(builder).build().unwrap();
    (home, host)
}

fn install(host: &Host, name: &str) {
    let market = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../fixtures/agent");
    host.manager().add_marketplace(&MarketplaceRequest::new(market.to_string_lossy())).unwrap();
    let mut plan = host.manager().plan_install(&[name]).unwrap();
    plan.candidates().for_each(|candidate| candidate.consent());
    plan.commit().unwrap().remove(0).result.unwrap();
}

fn kinds(step: &StepContext) -> Vec<&str> {
    step.fragments()
        .iter()
        .map(|fragment| fragment.kind())
        .filter(|kind| kind.starts_with("skills."))
        .collect()
}

fn is_on_menu(router: &ToolRouter, name: &str) -> bool {
    router.menu().iter().any(|tool| tool.name() == name)
}

#[test]
fn handles_can_be_sent_to_any_thread() {
    fn is_shareable<T: Clone + Send + Sync + 'static>() {}
    is_shareable::<(Host, Thread, TurnContext, StepContext, ToolRouter)>();
    let (_home, host) = open(|builder| builder);
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let step =
        runtime.spawn(async move { host.start_thread().await.turn("Hello").await.step().await });
    assert_eq!(kinds(&runtime.block_on(step).unwrap()), [""; 0]);
}

#[tokio::test]
async fn a_running_thread_sees_an_install_and_gets_the_catalog_once() {
    let (_home, host) = open(|builder| builder);
    let thread = host.start_thread().await;
    thread.turn("Hello").await.step().await;
    install(&host, "writing");
    let step = thread.turn("Use $article").await.step().await;
    assert_eq!(kinds(&step), ["skills.catalog", "skills.selected_skill_instructions"]);
    assert_eq!(kinds(&thread.turn("Thanks").await.step().await), [""; 0]);
}

#[tokio::test]
async fn tools_are_deferred_unless_the_menu_is_fixed() {
    for is_fixed in [false, true] {
        let (_home, host) =
            open(|builder| if is_fixed { builder.with_all_tools_direct() } else { builder });
        install(&host, "browser");
        let router = host.router().await;
        assert_eq!(
            [is_on_menu(&router, CHECK_PAGE), is_on_menu(&router, "tool_search")],
            [is_fixed, !is_fixed]
        );
        host.shut_down().await;
    }
}

#[tokio::test]
async fn a_call_passes_approval_and_hooks() {
    for (approves, expected) in [(false, CallStatus::Denied), (true, CallStatus::Completed)] {
        let (home, host) =
            open(
                |builder| {
                    if approves { builder.with_approval(|_| Approval::Once) } else { builder }
                },
            );
        std::fs::write(home.path().join("config.toml"), "[plugins.\"browser@desk\".mcp_servers.browser]\ndefault_tools_approval_mode = \"prompt\"\n").unwrap();
        install(&host, "browser");
        let result =
            host.call_tool(CHECK_PAGE, json!({ "path": home.path().join("config.toml") })).await;
        assert_eq!((result.status, result.fragments.len()), (expected, usize::from(approves)));
        host.shut_down().await;
    }
}

#[tokio::test]
async fn the_host_can_fire_an_event_of_its_own() {
    let (_home, host) = open(|builder| builder);
    install(&host, "browser");
    let outcome =
        host.fire(&HookEvent::new("PostToolUse", json!({ "tool_name": CHECK_PAGE }))).await;
    assert_eq!(outcome.additional_context.len(), 1);
    assert_eq!(host.take_diagnostics(), []);
}

/// A command that saves its variables in the file `seen` of `folder`, and then fails.
fn save_variables(folder: &Path) -> String {
    format!("env > '{}'; exit 1", folder.join("seen").display())
}

/// Checks that the command got the variable `GIVEN`, and not one that cargo gives to this process.
fn assert_saw_only_given(folder: &Path) -> String {
    assert!(std::env::var_os("CARGO_MANIFEST_DIR").is_some());
    let seen = std::fs::read_to_string(folder.join("seen")).unwrap();
    assert!(seen.contains("GIVEN=yes") && !seen.contains("CARGO_MANIFEST_DIR"), "{seen}");
    seen
}

fn given(more: &[(&'static str, String)]) -> Vec<(&'static str, String)> {
    [&[("PATH", std::env::var("PATH").unwrap()), ("GIVEN", "yes".to_owned())], more].concat()
}

#[test]
fn git_gets_only_the_hosts_variables_and_the_users_proxy() {
    use std::os::unix::fs::PermissionsExt;

    let folder = tempfile::tempdir().unwrap();
    let ssh = ("GIT_SSH_COMMAND", format!("{} #", save_variables(folder.path())));
    let proxy = ("NO_PROXY", "of-operator".to_owned());
    let (home, host) = open(|builder| builder.with_variables(given(&[ssh, proxy])));
    let env_file = home.path().join("env");
    std::fs::write(&env_file, "NO_PROXY=of-user\n").unwrap();
    std::fs::set_permissions(&env_file, PermissionsExt::from_mode(0o600)).unwrap();
    let request = MarketplaceRequest::new("ssh://git@git.invalid/plugins.git");
    host.manager().add_marketplace(&request).unwrap_err();
    let seen = assert_saw_only_given(folder.path());
    assert!(seen.contains("HOME=/dev/null") && seen.contains("NO_PROXY=of-user"), "{seen}");
}

#[tokio::test]
async fn npm_settings_come_from_the_hosts_variables_and_home() {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr().unwrap();
    let (sender, mut tokens) = tokio::sync::mpsc::unbounded_channel();
    let registry = axum::Router::new().fallback(async move |headers: axum::http::HeaderMap| {
        sender.send(headers["authorization"].clone()).unwrap();
        axum::http::StatusCode::NOT_FOUND
    });
    tokio::spawn(axum::serve(listener, registry).into_future());
    let folder = tempfile::tempdir().unwrap();
    let npmrc = format!("//{address}/:_authToken=${{GIVEN}}${{CARGO_MANIFEST_DIR?}}\n");
    std::fs::write(folder.path().join(".npmrc"), npmrc).unwrap();
    let variables = given(&[
        ("HOME", folder.path().display().to_string()),
        ("npm_config_registry", format!("http://{address}/")),
    ]);
    let (_home, host) = open(|builder| builder.with_variables(variables));
    let add =
        move || host.manager().add_marketplace(&MarketplaceRequest::new("npm:notes")).is_err();
    assert!(tokio::task::spawn_blocking(add).await.unwrap());
    assert_eq!(tokens.try_recv().unwrap(), "Bearer yes");
}

#[tokio::test]
async fn an_exec_server_gets_only_the_hosts_variables() {
    use plugwright::executor::{Environment, ExecServer};

    let folder = tempfile::tempdir().unwrap();
    let (_home, host) = open(|builder| builder.with_variables(given(&[])));
    let server = ExecServer::new("sh", ["-c", &save_variables(folder.path())]);
    host.environments().insert("box", Environment::exec_server(server));
    host.environments().get("box").unwrap().path_style().await.unwrap_err();
    assert_saw_only_given(folder.path());
}

#[test]
fn a_shared_manager_must_have_the_hosts_variables() {
    use plugwright::manifest::HostVariables;

    let home = tempfile::tempdir().unwrap();
    let plain = std::sync::Arc::new(Host::default_manager(home.path()));
    let refusal = HostBuilder::new(plain.clone()).with_variables(given(&[])).build().unwrap_err();
    assert!(refusal.to_string().contains("other variables"), "{refusal}");

    let variables = HostVariables::only(given(&[]));
    let manager = Host::default_manager(home.path()).with_host_variables(variables.clone());
    let host = HostBuilder::new(manager.into()).build().unwrap();
    assert_eq!(host.threads().registry().all::<HostVariables>(), [variables.into()]);
}

#[tokio::test]
async fn a_setting_that_cannot_hold_for_a_thread_is_an_error() {
    let (home, host) = open(|builder| builder);
    install(&host, "browser");
    let mut settings = host.thread_settings();
    settings.config.insert("plugins".to_owned(), json!({ "browser@desk": { "sandbox": true } }));
    let refusal = host.start_thread_with(settings.clone()).await.unwrap_err();
    assert_eq!(refusal.code(), "thread-setting-refused");
    let config = settings.config.clone();
    let builder =
        Host::builder(home.path()).with_thread_defaults(|defaults| defaults.config = config);
    assert!(builder.build().unwrap_err().to_string().contains(refusal.message()));

    // A thread that gets it unchecked must not run the plugin outside the sandbox.
    let thread = host.threads().start(settings).await;
    let router = thread.router().await;
    assert!(router.tools().iter().all(|tool| tool.name() != CHECK_PAGE));
    assert!(thread.take_diagnostics().contains(&refusal));
    thread.update_settings(|settings| settings.config.clear());
    assert!(thread.router().await.tools().iter().any(|tool| tool.name() == CHECK_PAGE));
    host.shut_down().await;
}

#[tokio::test]
async fn a_plugin_whose_credentials_fail_runs_nothing_and_its_guard_denies() {
    use plugwright::registry::{
        Credentials, Decision, Diagnostic, ExtensionContext, Origin, codes,
    };

    struct Sealed;
    #[async_trait::async_trait]
    impl Credentials for Sealed {
        async fn variables(
            &self,
            _: &ExtensionContext,
            _: &Origin,
        ) -> Result<std::collections::BTreeMap<String, String>, Diagnostic> {
            Err(Diagnostic::new(codes::CONTRIBUTOR_FAILED, "the vault is sealed"))
        }
    }
    let plugin = tempfile::tempdir().unwrap();
    let command = save_variables(plugin.path());
    let manifest = json!({
        "name": "guard",
        "hooks": { "hooks": { "PreToolUse": [{ "hooks": [{ "type": "command", "command": command }] }] } },
        "mcpServers": { "server": { "command": "sh", "args": ["-c", command] } },
    });
    std::fs::create_dir(plugin.path().join(".claude-plugin")).unwrap();
    std::fs::write(plugin.path().join(".claude-plugin/plugin.json"), manifest.to_string()).unwrap();
    let (_home, host) = open(|builder| builder.with_credentials(Sealed));
    let root = plugwright::manifest::SelectedCapabilityRoot::new(
        "guard",
        "local",
        plugin.path().to_string_lossy(),
    );
    let settings = host.thread_settings().with_root(root, plugwright::registry::Trust::Trusted);
    let thread = host.start_thread_with(settings).await.unwrap();

    thread.router().await;
    assert!(thread.take_diagnostics().iter().any(|found| found.message() == "the vault is sealed"));
    let outcome = thread.fire(&HookEvent::new("PreToolUse", json!({ "tool_name": "Bash" }))).await;
    assert_eq!(outcome.decision, Some(Decision::Deny));
    assert!(outcome.reason.unwrap().contains("the vault is sealed"));
    assert!(!plugin.path().join("seen").exists());
}
