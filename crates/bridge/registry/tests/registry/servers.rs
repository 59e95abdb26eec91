use futures::executor::block_on;
use plugwright_manifest::{HttpServer, McpServerDeclaration, McpTransport};
use plugwright_registry::McpServerContribution::{Backend, SelectedPlugin, Server};
use plugwright_registry::{McpServer, McpServerContribution, Origin};

use crate::{context, reported};

/// A server whose plugin is `untrusted` or `disabled` if it is so named. It is never contacted.
fn server(name: &str, plugin: &str) -> McpServer {
    let mut address = HttpServer::default();
    address.url = format!("https://{plugin}.example/mcp");
    let mut declaration = McpServerDeclaration::new(name, McpTransport::Http(Box::new(address)));
    declaration.policy.enabled = Some(plugin != "disabled");
    let mut origin = Origin::new(plugin, "/plugin");
    origin.is_trusted = plugin != "untrusted";
    McpServer::new(declaration, origin)
}

/// The plugins of the servers on offer, and what was reported.
fn bind<const COUNT: usize>(
    contributions: [McpServerContribution; COUNT],
) -> (Vec<String>, Vec<String>) {
    let context = context(|builder| {
        contributions.into_iter().fold(builder, |builder, one| builder.add_mcp_servers(vec![one]))
    });
    (
        block_on(context.mcp_servers()).iter().map(|server| server.origin.plugin.clone()).collect(),
        reported(&context),
    )
}

#[test]
fn a_name_goes_to_the_trusted_then_the_selected_then_the_first() {
    let tides = |plugin| server("tides", plugin);
    for (claims, winner, loser) in [
        ([Server(tides("a")), Server(tides("b"))], "a", "b"),
        ([Server(tides("a")), SelectedPlugin(tides("b"))], "b", "a"),
        ([SelectedPlugin(tides("a")), SelectedPlugin(tides("b"))], "a", "b"),
        ([SelectedPlugin(tides("untrusted")), Server(tides("b"))], "b", "untrusted"),
    ] {
        let note = format!("the server `tides` of `{loser}` gives way to that of `{winner}`");
        assert_eq!(bind(claims), (vec![winner.to_owned()], vec![note]));
    }
}

#[test]
fn a_disabled_server_or_an_equal_one_takes_no_name_and_needs_no_note() {
    let claims = [
        SelectedPlugin(server("tides", "disabled")),
        Server(server("tides", "a")),
        Server(server("tides", "a")),
    ];
    assert_eq!(bind(claims), (vec!["a".to_owned()], vec![]));
}

#[test]
fn servers_are_sorted_by_name_and_untrusted_ones_are_listed() {
    assert_eq!(
        bind([Server(server("winds", "a")), Server(server("tides", "untrusted"))]).0,
        ["untrusted", "a"]
    );
    assert_eq!(
        server("tides", "untrusted").origin.require_trust().unwrap_err().code(),
        "untrusted"
    );
}

#[test]
fn a_backend_is_reached_by_name_but_not_offered() {
    let context = context(|builder| builder.add_mcp_servers(vec![Backend(server("apps", "host"))]));
    assert!(block_on(context.mcp_servers()).is_empty());
    assert_eq!(block_on(context.mcp_server("apps")).unwrap().origin.plugin, "host");
    assert!(block_on(context.mcp_server("other")).is_none());
}

#[test]
fn a_disabled_or_untrusted_backend_takes_no_name_from_a_trusted_server() {
    let all = vec![
        Backend(server("a", "disabled")),
        Backend(server("a", "untrusted")),
        Server(server("a", "good")),
    ];
    let context = context(|builder| builder.add_mcp_servers(all));
    assert_eq!(block_on(context.mcp_server("a")).unwrap().origin.plugin, "good");
}
