//! The home as one client sees it: a thread, and a router that is kept while nothing changes.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::SystemTime;

use futures::StreamExt;
use plugwright_registry::{Diagnostic, ExtensionContext, ThreadSettings, TurnEnd};
use plugwright_turn::{Thread, ToolRouter};
use serde_json::{Value, json};

use super::{Reporter, lock};
use plugwright_host::Host;

const REMEMBERED_DIAGNOSTICS: usize = 4096;

pub(super) struct View {
    pub(super) host: Host,
    thread: Thread,
    config: PathBuf,
    kept: Mutex<Option<(Basis, ToolRouter)>>,
    /// Grows with each change that leaves no sign, such as one in a linked folder.
    epoch: AtomicU64,
    pub(super) reporter: Reporter,
    reported: Mutex<HashSet<String>>,
}

/// What moves at once when any process installs, trusts or configures something.
#[derive(PartialEq)]
pub(super) struct Signs(Vec<u8>, Option<FileMark>);

pub(super) type FileMark = (u64, SystemTime);

/// What a router was gathered from: the signs, the tools' version and the epoch.
type Basis = (Signs, u64, u64);

impl View {
    pub(super) async fn open(host: Host, reporter: Reporter) -> Self {
        let mut settings = host.thread_settings();
        set(&mut settings, "skills", "always_search", true.into());
        // A goal lives by the turns of a conversation, and those stay with the client.
        set(&mut settings, "features", "goals", false.into());
        let (thread, config) =
            (host.threads().start(settings).await, host.manager().home().join("config.toml"));
        let (kept, epoch, reported) = Default::default();
        let view = Self { host, thread, config, kept, epoch, reporter, reported };
        // What is wrong with the home or the project is said at once, whatever the client asks.
        view.thread.context().plugins().await;
        view.report();
        view
    }

    pub(super) async fn close(&self) {
        self.discard_router();
        self.thread.end().await;
        self.report();
    }

    /// Has the next call take a new step.
    pub(super) fn discard_router(&self) {
        lock(&self.kept).take();
    }

    /// A step that sees the home as it is now. Skills are looked for once in a turn, so it begins one.
    pub(super) async fn context(&self) -> ExtensionContext {
        self.thread.turn("").await.end(TurnEnd::Completed).await;
        self.thread.context()
    }

    /// The tools that are known without starting a server. Unless something changed, this reads two files' signs.
    pub(super) async fn current(&self) -> ToolRouter {
        let now = self.basis();
        let kept = lock(&self.kept)
            .as_ref()
            .filter(|(basis, _)| *basis == now)
            .map(|(_, router)| router.clone());
        match kept {
            Some(router) => router,
            None => Box::pin(self.afresh()).await,
        }
    }

    /// The same tools in a new step, which also sees the skill folders as they are now.
    pub(super) async fn afresh(&self) -> ToolRouter {
        self.gather(false).await
    }

    /// All tools, after starting the servers whose lists are unknown.
    pub(super) async fn with_every_server(&self) -> ToolRouter {
        self.gather(true).await;
        self.current().await
    }

    /// Starts those servers too, but waits only until `is_enough` holds.
    pub(super) async fn until(&self, is_enough: impl Fn(&ToolRouter) -> bool) -> ToolRouter {
        let mut changes = self.host.mcp().tool_changes();
        let early = async {
            loop {
                changes.next().await?;
                let router = self.current().await;
                if is_enough(&router) {
                    return Some(router);
                }
            }
        };
        tokio::select! {
            router = self.with_every_server() => router,
            Some(router) = early => router,
        }
    }

    async fn gather(&self, starts_servers: bool) -> ToolRouter {
        // Taken first, so that a change made meanwhile shows at the next call.
        let basis = self.basis();
        self.context().await;
        // Nothing else runs before the router has taken its step, since all requests share one task.
        self.thread.update_settings(|settings| {
            set(settings, "mcp", "start_to_list", starts_servers.into())
        });
        let router = self.thread.router().await;
        *lock(&self.kept) = Some((basis, router.clone()));
        router
    }

    fn basis(&self) -> Basis {
        (self.signs(), self.tools_version(), self.epoch.load(Ordering::Relaxed))
    }

    pub(super) fn signs(&self) -> Signs {
        Signs(self.host.manager().store().stamp(), file_mark(&self.config))
    }

    pub(super) fn tools_version(&self) -> u64 {
        self.host.mcp().tools_version()
    }

    /// Takes a new step, so that the servers and files of what has gone are let go.
    pub(super) async fn notice_change(&self) {
        self.epoch.fetch_add(1, Ordering::Relaxed);
        lock(&self.reported).clear();
        self.afresh().await;
        self.report();
    }

    /// Passes on what has been skipped and is news. Returns all of it.
    pub(super) fn report(&self) -> Vec<Diagnostic> {
        let diagnostics = self.thread.take_diagnostics();
        for diagnostic in &diagnostics {
            let mut reported = lock(&self.reported);
            if reported.len() == REMEMBERED_DIAGNOSTICS {
                reported.clear();
            }
            if reported.insert(diagnostic.to_string()) {
                (self.reporter)(diagnostic);
            }
        }
        diagnostics
    }
}

pub(super) fn file_mark(path: &Path) -> Option<FileMark> {
    let file = path.metadata().ok()?;
    Some((file.len(), file.modified().ok()?))
}

fn set(settings: &mut ThreadSettings, table: &str, key: &str, value: Value) {
    match settings.config.entry(table).or_insert(Value::Null) {
        Value::Object(table) => drop(table.insert(key.to_owned(), value)),
        other => *other = json!({ key: value }),
    }
}
