//! What can be said without starting a server.

use crate::host::*;
use crate::launching::option;

#[tokio::test]
async fn a_check_names_all_that_is_missing() {
    let host = Host::new();
    let arguments = [
        "${ONE_KEY} ${TWO_KEY} ${ONE_KEY}",
        "${OPTIONAL:-x} ${OUTER:-${INNER_KEY}} ${PLUGIN_ROOT}",
        "${user_config.port}",
    ];
    let server = host.add_with(program("a", "no-such-program-here", &arguments), |origin| {
        (origin.is_trusted, origin.options) = (false, vec![option("port", true)]);
    });
    let check = host.mcp.check(&host.context, &server).await;
    assert_eq!(
        (check.is_trusted, check.missing_program.as_deref(), check.has_login),
        (false, Some("no-such-program-here"), None)
    );
    assert_eq!(check.missing_variables, ["ONE_KEY", "TWO_KEY", "INNER_KEY", "user_config.port"]);
    assert_eq!(check.diagnostics.len(), 6);
}

#[tokio::test]
async fn a_check_starts_nothing_and_leaves_other_environments_alone() {
    let host = Host::new();
    let elsewhere = host.add_with(program("b", "only-over-there", &[]), |origin| {
        origin.environment_id = "box".to_owned()
    });
    for server in [host.add(host.program("a", &[])), elsewhere] {
        assert_eq!(host.mcp.check(&host.context, &server).await.diagnostics, []);
    }
    assert_eq!(host.starts("a").len(), 0);
}

#[tokio::test]
async fn a_check_of_an_address_names_its_token_or_its_fault() {
    let host = Host::new();
    let server = host.add(remote("${ADDRESS}", |http| {
        http.bearer_token_env_var = Some("TIDE_TOKEN".to_owned())
    }));
    assert_eq!(
        host.mcp.check(&host.context, &server).await.missing_variables,
        ["ADDRESS", "TIDE_TOKEN"]
    );
    host.set("ADDRESS", "not an address");
    host.set("TIDE_TOKEN", "token");
    assert_eq!(
        host.mcp.check(&host.context, &server).await.diagnostics[0].code(),
        "mcp-server-invalid"
    );
}
