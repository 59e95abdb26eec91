//! What the sandbox has refused, kept for the call that failed and for `doctor`.

use std::net::IpAddr;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

use parking_lot::Mutex;
use plugwright_manifest::{Diagnostic, Hint, HostPattern, Permission, Permissions, Remedy, text};
use plugwright_support::AtomicWrite;
use serde::{Deserialize, Serialize};

use crate::codes;

const RECORD: &str = "state/sandbox-refusals.json";
/// A plugin that tries name after name must fill neither the memory nor the log.
const MAX_PER_PLUGIN: usize = 20;
const MAX_RECORDED: usize = 200;
const MAX_SHOWN_TOGETHER: usize = 3;
/// What Node and the C library say where no name server can be reached.
const NO_NETWORK_SYMPTOMS: &[&str] =
    &["EAI_AGAIN", "fetch failed", "Temporary failure in name resolution"];
const RECORD_LIFETIME: Duration = Duration::from_secs(7 * 24 * 60 * 60);

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Refusal {
    /// Words that go on from "the sandbox of the plugin".
    what: String,
    way_out: WayOut,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
enum WayOut {
    Grant(Permission),
    UseProxy,
    /// The path is protected.
    None,
}

#[derive(Serialize, Deserialize)]
struct Recorded {
    plugin: String,
    refusal: Refusal,
    time: SystemTime,
}

/// The refusals of one plugin in this process.
#[derive(Debug)]
pub struct Refusals {
    plugin: String,
    record: Option<PathBuf>,
    /// Each refusal once, with the last time that it happened. The latest comes last.
    recent: Mutex<Vec<(Refusal, Instant)>>,
}

impl Refusal {
    pub(crate) fn host(host: &HostPattern) -> Self {
        let way_out = WayOut::Grant(Permission::Host(host.clone().without_web_port()));
        Self { what: format!("blocked a connection to `{host}`"), way_out }
    }

    pub(crate) fn private_address(name: &str, address: IpAddr, port: u16) -> Self {
        let what = format!("blocked `{name}`, which leads to the private address {address}");
        Self {
            what,
            way_out: WayOut::Grant(Permission::Host(HostPattern::of_address(address, port))),
        }
    }

    pub(crate) fn protected(path: &Path) -> Self {
        Self {
            what: format!("keeps it from `{}`, which is protected", shown(path)),
            way_out: WayOut::None,
        }
    }

    /// A path that a failure names. The text is the plugin's own, so it proves nothing.
    pub(crate) fn suspected(path: &Path, permission: Permission) -> Self {
        let verb = if matches!(permission, Permission::Write(_)) { "writing" } else { "reading" };
        let what = format!("seems to have kept it from {verb} `{}`", shown(path));
        Self { what, way_out: WayOut::Grant(permission) }
    }

    /// A failure that reads as if the process had looked for the network without the proxy.
    pub(crate) fn without_proxy(failure: &str) -> Option<Self> {
        if !NO_NETWORK_SYMPTOMS.iter().any(|symptom| failure.contains(symptom)) {
            return None;
        }
        Some(Self {
            what: "seems to have kept it from the network".to_owned(),
            way_out: WayOut::UseProxy,
        })
    }

    fn permission(&self) -> Option<&Permission> {
        match &self.way_out {
            WayOut::Grant(permission) => Some(permission),
            WayOut::UseProxy | WayOut::None => None,
        }
    }
}

fn shown(path: &Path) -> String {
    text::printable(&text::shorten(&text::one_line(&path.to_string_lossy()), 300)).into_owned()
}

impl Refusals {
    /// The refusals of `plugin`. With a Plugwright `home`, they are also recorded there.
    pub fn new(plugin: &str, home: Option<&Path>) -> Self {
        let record = home.map(|home| home.join(RECORD));
        Self { plugin: plugin.to_owned(), record, recent: Mutex::default() }
    }

    /// What has been refused since then, with the command that would grant it.
    pub fn since(&self, start: Instant) -> Option<Diagnostic> {
        let recent = self.recent.lock();
        let latest = recent.iter().rev().take_while(|(_, time)| *time >= start);
        let latest: Vec<_> = latest.take(MAX_SHOWN_TOGETHER).map(|(refusal, _)| refusal).collect();
        if latest.is_empty() { None } else { Some(diagnostic(&self.plugin, &latest)) }
    }

    pub(crate) fn describe(&self, refusal: &Refusal) -> String {
        let diagnostic = diagnostic(&self.plugin, &[refusal]);
        format!("{}; {}", diagnostic.message(), diagnostic.hint().unwrap_or_default())
    }

    /// It writes the record when a refusal is new, so it blocks.
    pub(crate) fn record(&self, refusal: Refusal) {
        let mut recent = self.recent.lock();
        let known = recent.iter().position(|(known, _)| *known == refusal);
        let is_full = recent.len() == MAX_PER_PLUGIN;
        if known.is_some() || is_full {
            recent.remove(known.unwrap_or(0));
        }
        recent.push((refusal.clone(), Instant::now()));
        drop(recent);
        if known.is_none() && !is_full {
            tracing::warn!(
                activity = "sandbox",
                plugin = self.plugin,
                "{}",
                self.describe(&refusal)
            );
            self.save(refusal);
        }
    }

    fn save(&self, refusal: Refusal) {
        let Some(path) = &self.record else { return };
        let mut all = read_record(path);
        all.retain(|old| old.plugin != self.plugin || old.refusal != refusal);
        all.push(Recorded { plugin: self.plugin.clone(), refusal, time: SystemTime::now() });
        let kept = &all[all.len().saturating_sub(MAX_RECORDED)..];
        let json = serde_json::to_vec(kept).unwrap_or_default();
        if let Err(error) = AtomicWrite::CACHE.replace(path, &json) {
            tracing::debug!(%error, "a refusal was not recorded");
        }
    }
}

/// What the sandbox has refused a plugin in the last week, and `granted` still does not cover.
pub fn past_refusals(home: &Path, plugin: &str, granted: &Permissions) -> Vec<Diagnostic> {
    let mut all = read_record(&home.join(RECORD));
    all.retain(|old| {
        let is_granted = old.refusal.permission().is_some_and(|one| granted.covers(one));
        old.plugin == plugin && !is_granted
    });
    all.iter().rev().take(MAX_PER_PLUGIN).map(|old| diagnostic(plugin, &[&old.refusal])).collect()
}

/// The record only informs, so one that cannot be read counts as empty.
fn read_record(path: &Path) -> Vec<Recorded> {
    let bytes = std::fs::read(path).unwrap_or_default();
    let mut all: Vec<Recorded> = serde_json::from_slice(&bytes).unwrap_or_default();
    all.retain(|old| old.time.elapsed().unwrap_or_default() < RECORD_LIFETIME);
    all
}

fn diagnostic(plugin: &str, refusals: &[&Refusal]) -> Diagnostic {
    let events: Vec<_> = refusals.iter().map(|refusal| refusal.what.as_str()).collect();
    let message = format!("the sandbox of `{plugin}` {}", events.join(", and "));
    let needed: Permissions = refusals.iter().filter_map(|one| one.permission().cloned()).collect();
    let hint = if needed.is_empty() && refusals.iter().any(|one| one.way_out == WayOut::UseProxy) {
        "it reaches granted hosts only if it obeys `HTTPS_PROXY`, as Node's `fetch` does from Node 22.21"
            .into()
    } else if needed.is_empty() {
        "no permission opens Plugwright's home, or lets a plugin change what configures git, an \
         agent or a shell"
            .into()
    } else {
        let allow = Remedy::Allow { plugin: plugin.to_owned(), permissions: needed };
        Hint::from("if it should have that, ") + allow.run()
    };
    Diagnostic::new(codes::SANDBOX_REFUSED, message).with_hint(hint)
}
