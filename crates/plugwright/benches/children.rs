//! What many subagents cost: `cargo bench -p plugwright --bench children`. It needs `sh`.
//!
//! Each child forks the whole history, calls an MCP tool, and answers.

use std::alloc::{GlobalAlloc, Layout, System};
use std::collections::HashSet;
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::Instant;

use plugwright::Host;
use plugwright::agent::{
    Agent, Call, Item, Model, ModelError, Reply, Request, SavedAgent, async_trait,
};
use plugwright::manager::MarketplaceRequest;
use serde_json::json;

const PROBE: &str = "mcp__probe__ping";
const SERVER: &str = r#"echo >> "$1"
while IFS= read -r line; do
  case $line in *'"id":'*) id=${line#*'"id":'}; id=${id%%[!0-9]*} ;; *) continue ;; esac
  case $line in
    *'"initialize"'*) body='"result":{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"probe","version":"1"}}' ;;
    *'"tools/list"'*) body='"result":{"tools":[{"name":"ping","inputSchema":{"type":"object"},"annotations":{"readOnlyHint":true}}]}' ;;
    *'"tools/call"'*) body='"result":{"content":[{"type":"text","text":"pong"}]}' ;;
    *) body='"error":{"code":-32601,"message":"no such method"}' ;;
  esac
  echo "{\"jsonrpc\":\"2.0\",\"id\":$id,$body}"
done"#;

static LIVE_BYTES: AtomicUsize = AtomicUsize::new(0);

struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

#[allow(unsafe_code, reason = "an allocator is the only way to count live bytes")]
// SAFETY: every request goes to the system's allocator unchanged.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        LIVE_BYTES.fetch_add(layout.size(), Relaxed);
        // SAFETY: the caller's promises are those that `System` needs.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        LIVE_BYTES.fetch_sub(layout.size(), Relaxed);
        // SAFETY: the pointer came from `System` with this layout.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[derive(Default)]
struct Crowd {
    children: usize,
    pongs: AtomicUsize,
    /// The address of each menu that a child was given.
    menus: Mutex<HashSet<usize>>,
}

#[async_trait]
impl Model for Crowd {
    async fn sample(&self, request: Request<'_>) -> Result<Reply, ModelError> {
        let latest = request.history.latest().next();
        if request.agent.is_root() {
            let spawn = |number| {
                Call::new(
                    "spawn_agent",
                    json!({ "task_name": format!("c{number}"), "message": "Ping." }),
                )
            };
            return Ok(match latest {
                Some(Item::User { .. }) => Reply::calls((0..self.children).map(spawn)),
                _ => Reply::text("They are at work."),
            });
        }
        let menu = std::ptr::from_ref(request.tools[0]).addr();
        self.menus.lock().map_err(|_| "poisoned")?.insert(menu);
        let Some(Item::Reply { calls, .. }) = latest else {
            return Ok(Reply::calls([Call::new(PROBE, json!({}))]));
        };
        self.pongs.fetch_add(usize::from(calls[0].1.to_text() == "pong"), Relaxed);
        Ok(Reply::text("It answers."))
    }
}

struct Cost {
    seconds: f64,
    bytes: f64,
    menus: usize,
}

/// The least time of three runs, and what is held while all children are alive.
async fn cost(host: &Host, children: usize, history_turns: usize) -> Result<Cost, ModelError> {
    let mut best = Cost { seconds: f64::MAX, bytes: 0.0, menus: 0 };
    for _ in 0..3 {
        let model = Arc::new(Crowd { children, ..Crowd::default() });
        let mut settings = host.thread_settings();
        settings.config.insert("agents".to_owned(), json!({ "max_threads": children }));
        let history = vec![[json!({ "user": { "text": "word ".repeat(200) } })]; history_turns];
        let saved = json!({ "thread": host.start_thread().await.state(), "history": history });
        let saved: SavedAgent = serde_json::from_value(saved)?;
        let mut agent = Agent::resume(host.threads(), settings, model.clone(), saved).await;

        let (began, before, control) = (Instant::now(), LIVE_BYTES.load(Relaxed), agent.control());
        agent.run("Send them out.").await?;
        while control.wait(std::time::Duration::from_secs(60)).await
            == plugwright::agent::WaitEnd::Mail
        {
            control.take_mail();
        }
        best.seconds = best.seconds.min(began.elapsed().as_secs_f64());
        best.bytes = LIVE_BYTES.load(Relaxed).saturating_sub(before) as f64;
        best.menus = model.menus.lock().map_err(|_| "poisoned")?.len();
        assert_eq!(model.pongs.load(Relaxed), children, "every child reaches the server");
        agent.end().await;
    }
    Ok(best)
}

fn host_with_a_server(folder: &Path) -> Result<Host, ModelError> {
    let server = json!({ "command": "sh", "args": ["${CLAUDE_PLUGIN_ROOT}/server.sh", folder.join("starts")] });
    let catalog = json!({ "name": "m", "plugins": [{ "name": "probe", "source": "./probe" }] });
    std::fs::create_dir_all(folder.join("m/.claude-plugin"))?;
    std::fs::create_dir_all(folder.join("m/probe/.claude-plugin"))?;
    for (path, text) in [
        ("m/.claude-plugin/marketplace.json", catalog.to_string()),
        ("m/probe/.claude-plugin/plugin.json", json!({ "name": "probe" }).to_string()),
        ("m/probe/.mcp.json", json!({ "mcpServers": { "probe": server } }).to_string()),
        ("m/probe/server.sh", SERVER.to_owned()),
    ] {
        std::fs::write(folder.join(path), text)?;
    }
    let builder = Host::builder(folder.join("home"));
    let host = builder
        .with_thread_defaults(|settings| settings.working_folder = folder.to_owned())
        .build()?;
    host.manager().add_marketplace(&MarketplaceRequest::new(folder.join("m").to_string_lossy()))?;
    let mut plan = host.manager().plan_install(&["probe@m"])?;
    plan.candidates().for_each(|candidate| candidate.consent());
    for attempt in plan.commit()? {
        attempt.result?;
    }
    Ok(host)
}

#[tokio::main]
async fn main() -> Result<(), ModelError> {
    let folder = tempfile::tempdir()?;
    let host = host_with_a_server(folder.path())?;
    let snapshot = host.manager().snapshot()?;
    let few = cost(&host, 250, 10).await?;
    let many = cost(&host, 1000, 10).await?;
    let long = cost(&host, 1000, 10_000).await?;
    let starts = std::fs::read(folder.path().join("starts"))?.len();
    let reloads = usize::from(!host.manager().snapshot()?.is_same(&snapshot));
    host.shut_down().await;

    println!("1,000 children: {:.0} ms, {:.1} KiB each", many.seconds * 1e3, many.bytes / 1024e3);
    println!("time, 1,000 children / 250: {:.2} (target: at most 5)", many.seconds / few.seconds);
    println!("memory, 1,000 children / 250: {:.2} (target: at most 5)", many.bytes / few.bytes);
    println!(
        "time, 10 MB of history / 10 kB: {:.2} (target: at most 1.5)",
        long.seconds / many.seconds
    );
    println!(
        "memory, 10 MB of history / 10 kB: {:.2} (target: at most 1.1)",
        long.bytes / many.bytes
    );
    println!("server processes: {starts} (target: 1)");
    println!("snapshots: {} (target: 1)", 1 + reloads);
    println!("tool menus among 1,000 children: {} (target: 1)", many.menus);
    Ok(())
}
