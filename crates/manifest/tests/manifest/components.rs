//! The list of what can run, and the identity that stored trust rests on.

use plugwright_manifest::{Components, HookFile, McpServerDeclaration, McpTransport, StdioServer};
use serde_json::json;

fn server_and_hooks() -> Components {
    let mut stdio = StdioServer::default();
    stdio.command = "${TOOL}".to_owned();
    stdio.env_vars = vec!["KEY".to_owned()];
    let handler = |action| json!({ "event": "Stop", "action": action, "is_async": false, "once": false, "blocks_on_failure": false });
    let handlers = [
        handler(json!({ "Command": { "command": "true" } })),
        handler(json!({ "Unusable": { "cause": "it has no type" } })),
    ];
    let file = json!({ "source": "hooks.json", "handlers": handlers });
    Components {
        mcp_servers: vec![McpServerDeclaration::new("db", McpTransport::Stdio(stdio))],
        hooks: vec![serde_json::from_value::<HookFile>(file).unwrap()],
        ..Components::default()
    }
}

#[test]
fn the_review_lists_each_runnable_with_its_variables() {
    let parts = server_and_hooks().running_parts();
    assert_eq!(
        Vec::from_iter(parts.iter().map(|part| part.runs.as_str())),
        ["${TOOL} (is given $KEY, $TOOL)", "true", "nothing, and so it blocks: it has no type"]
    );
}

#[test]
fn the_identity_of_a_linked_plugin_keeps_its_stored_form() {
    assert_eq!(
        server_and_hooks().identity_input("/p"),
        concat!(
            r#"["/p",[["db",{"Stdio":{"command":"${TOOL}","args":[],"env":{},"cwd":null,"envVars":["KEY"]}}]],"#,
            r#"[["Stop",null,null,{"Command":{"command":"true","args":null,"command_windows":null,"shell":null}}]],null]"#
        )
    );
}

#[test]
fn the_identity_of_a_remote_server_keeps_its_stored_form() {
    let server = McpServerDeclaration::new("web", McpTransport::Http(Box::default()));
    let components: Components = Components { mcp_servers: vec![server], ..Components::default() };
    assert_eq!(
        components.identity_input("/p"),
        concat!(
            r#"["/p",[["web",{"Http":{"url":"","headers":{},"envHeaders":{},"bearerTokenEnvVar":null,"#,
            r#""oauth":{"clientId":null,"callbackPort":null,"scopes":[],"resource":null}}}]],[],null]"#
        )
    );
}
