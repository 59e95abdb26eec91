use plugwright_registry::ExtensionContext;
use serde_json::json;

use crate::plugin::*;

async fn obstacles(context: ExtensionContext) -> Vec<String> {
    let statuses = plugwright_hooks::list(&context).await;
    statuses
        .iter()
        .map(|status| {
            status.obstacles.iter().map(|obstacle| obstacle.code()).collect::<Vec<_>>().join(" ")
        })
        .collect()
}

#[tokio::test]
async fn each_handler_is_listed_with_what_keeps_it_from_running() {
    let mut plugin = Plugin::new();
    let hooks = [
        shell("Stop", "touch ran"),
        shell("Stop", "no-such-program-here || exit 0"),
        shell("Stop", "A=1 exit 0"),
        shell("Stop", "no-such-program-here"),
        with(shell("Stop", "true"), |hook| hook.condition = Some("Bash".into())),
        handler("Stop", json!({ "McpTool": { "server": "s", "tool": "t" } })),
    ];
    assert_eq!(
        obstacles(plugin.context(hooks)).await,
        ["", "", "", "hook-program-unusable", "hook-unsupported", "hook-unsupported"]
    );
    assert!(!plugin.has("ran"));

    plugin.origin.is_trusted = false;
    plugin.settings.config.insert("features".into(), json!({ "hooks": false }));
    assert_eq!(obstacles(plugin.context([shell("Stop", "true")])).await, ["hooks-off untrusted"]);
}
