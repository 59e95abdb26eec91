//! [`Delivery`]: the connections of one home, and the operations on them.

use std::collections::BTreeSet;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::time::Instant;

use plugwright_manager::{PluginsManager, Snapshot};
use plugwright_manifest::{CodingAgent, Diagnostic};
use plugwright_store::{FileLock, LockMode, PluginStore, write_step};

use crate::agents::Agent;
use crate::copy::{self, Retention};
use crate::ledger::{ClaimKind, Ledger, Ledgers};
use crate::placement::found_at;
use crate::reconcile::{Mode, Reconciler};
use crate::render::{Input, Rendered, render};
use crate::{Action, Connection, DeliveryError, Launcher, Report, codes, disk, pasted, team};

/// The result for one connection. One that fails does not stop the others.
pub type Outcome = Result<Report, DeliveryError>;

/// The agents that get the plugins of one home.
#[derive(Debug)]
pub struct Delivery {
    store: PluginStore,
    ledgers: Ledgers,
    program: PathBuf,
}

impl Delivery {
    /// `home` is absolute, and `program` is the `plugwright` that agents are to start.
    pub fn new(home: impl Into<PathBuf>, program: impl Into<PathBuf>) -> Self {
        let store = PluginStore::new(home);
        let ledgers = Ledgers::in_home(store.home());
        Self { store, ledgers, program: program.into() }
    }

    /// Whether any agent is connected to `home`. This lists one folder.
    pub fn is_in_use(home: &Path) -> bool {
        !Ledgers::in_home(home).files().is_empty()
    }

    /// Whether a change to `home` was [announced](Self::announce_change) and not yet followed.
    pub fn is_behind(home: &Path) -> bool {
        Ledgers::in_home(home).pending_mark().exists()
    }

    /// The agents that a project asks every teammate to connect.
    pub fn agents_of_project(root: &Path) -> Result<Vec<CodingAgent>, DeliveryError> {
        team::agents(root)
    }

    /// The connections whose ledgers can be read.
    pub fn connections(&self) -> Vec<Connection> {
        self.ledgers.all().into_iter().flatten().map(|ledger| ledger.connection).collect()
    }

    /// How the entries that are written start Plugwright.
    pub fn launcher(&self) -> Result<Launcher, DeliveryError> {
        Ok(Launcher { program: text_of(&self.program)?, home: Some(text_of(self.store.home())?) })
    }

    /// What [`connect`](Self::connect) would do. It writes nothing.
    pub fn plan(&self, connection: &Connection) -> Outcome {
        self.open(connection, Mode::Inspect)
    }

    /// Delivers every plugin to the agent, and mends what is missing of an earlier delivery.
    pub fn connect(&self, connection: &Connection) -> Outcome {
        let _lock = self.lock()?;
        self.while_announced(|| {
            let report = self.open(connection, Mode::Repair)?;
            if let Some(root) = &connection.project {
                team::set(root, connection.agent, true)?;
            }
            self.follow_projects_of(connection);
            self.prune(connection.agent, Retention::ForConversations)?;
            Ok(report)
        })
    }

    /// Takes back all that was delivered. `None` if there is no such connection.
    pub fn disconnect(&self, connection: &Connection) -> Result<Option<Report>, DeliveryError> {
        let is_listed =
            |root: &PathBuf| team::agents(root).is_ok_and(|all| all.contains(&connection.agent));
        if self.ledgers.find(connection)?.is_none()
            && !connection.project.as_ref().is_some_and(is_listed)
        {
            return Ok(None);
        }
        let _lock = self.lock()?;
        self.while_announced(|| {
            let saved = self.ledgers.find(connection)?;
            let mut ledger =
                saved.clone().unwrap_or_else(|| Ledger::new(connection.clone(), String::new()));
            ledger.is_leaving = true;
            let report = self.reconcile(saved, ledger, Mode::Repair)?;
            self.follow_projects_of(connection);
            self.prune(connection.agent, Retention::None)?;
            Ok(Some(report))
        })
    }

    /// Notes that the home is about to change, so that a kill before [`follow`](Self::follow) shows.
    pub fn announce_change(&self) -> Result<(), DeliveryError> {
        let mark = self.ledgers.pending_mark();
        Ok(write_step("write", &mark, || File::create(&mark).map(drop))?)
    }

    /// Brings every connection up to date with the home, writing only what differs.
    pub fn follow(&self) -> Vec<Outcome> {
        let outcomes = self.follow_where(|_| true);
        // A mark that stays only makes the next command look again.
        let _ = disk::remove(&self.ledgers.pending_mark());
        outcomes
    }

    /// The same for this agent's connections with a linked plugin, which can change at any time.
    pub fn follow_linked(&self, agent: CodingAgent) -> Vec<Outcome> {
        self.follow_where(|ledger| ledger.connection.agent == agent && ledger.has_linked_plugins)
    }

    /// How each connection differs from what it should be. It writes nothing.
    pub fn status(&self) -> Vec<Outcome> {
        let inspect = |ledger: Ledger| self.reconcile(Some(ledger.clone()), ledger, Mode::Inspect);
        self.reachable_ledgers().into_iter().map(|ledger| inspect(ledger?)).collect()
    }

    fn follow_where(&self, is_wanted: impl Fn(&Ledger) -> bool) -> Vec<Outcome> {
        if self.ledgers.files().is_empty() && !Self::is_behind(self.store.home()) {
            return Vec::new();
        }
        let _lock = match self.lock() {
            Ok(lock) => lock,
            Err(error) => return vec![Err(error)],
        };
        let mut outcomes = Vec::new();
        for ledger in self.reachable_ledgers() {
            match ledger {
                Ok(ledger) if !is_wanted(&ledger) => {}
                Ok(ledger) => {
                    outcomes.push(self.reconcile(Some(ledger.clone()), ledger, Mode::Follow))
                }
                Err(error) => outcomes.push(Err(error)),
            }
        }
        for &agent in CodingAgent::ALL {
            if let Err(error) = self.prune(agent, Retention::ForConversations) {
                outcomes.push(Err(error));
            }
        }
        outcomes
    }

    /// A project leaves out what the user's connection delivers, so it changes along with that.
    fn follow_projects_of(&self, connection: &Connection) {
        for ledger in self.reachable_ledgers().into_iter().flatten() {
            if connection.is_user()
                && !ledger.connection.is_user()
                && ledger.connection.agent == connection.agent
            {
                // A fault of a project is not this connection's, and `status` shows it.
                let _ = self.reconcile(Some(ledger.clone()), ledger, Mode::Follow);
            }
        }
    }

    /// The user's connections come first. A project whose folder is gone, or not mounted, waits.
    fn reachable_ledgers(&self) -> Vec<Result<Ledger, DeliveryError>> {
        let project = |ledger: &Result<Ledger, _>| ledger.as_ref().ok()?.connection.project.clone();
        let mut ledgers = self.ledgers.all();
        ledgers.retain(|ledger| project(ledger).is_none_or(|root| root.is_dir()));
        ledgers.sort_by_key(project);
        ledgers
    }

    fn open(&self, connection: &Connection, mode: Mode) -> Outcome {
        let program = self.launcher()?.program;
        let saved = self.ledgers.find(connection)?;
        let mut ledger =
            saved.clone().unwrap_or_else(|| Ledger::new(connection.clone(), String::new()));
        ledger.program = program;
        ledger.is_leaving = false;
        self.reconcile(saved, ledger, mode)
    }

    fn reconcile(&self, saved: Option<Ledger>, mut ledger: Ledger, mode: Mode) -> Outcome {
        let start = Instant::now();
        let connection = ledger.connection.clone();
        let mut report =
            Report::new(connection.agent, connection.folder.clone(), connection.project.clone());
        let mut launcher = self.launcher()?;
        // Another build of Plugwright that runs one command does not take the entries over.
        if Path::new(&ledger.program).is_file() {
            launcher.program.clone_from(&ledger.program);
        }
        ledger.program.clone_from(&launcher.program);

        let mut rendered = Rendered::default();
        let mut manager = PluginsManager::new(self.store.home());
        if let Some(root) = &connection.project {
            manager = manager.with_working_folder(root);
        }
        // The lease keeps the store's files in place until they have been copied.
        let mut leased = None;
        if !ledger.is_leaving {
            let snapshot = match mode {
                Mode::Inspect => manager.snapshot_for(connection.agent)?,
                _ => (**leased.insert(manager.leased_snapshot_for(connection.agent)?)).clone(),
            };
            rendered = self.render(&snapshot, &mut ledger, &launcher, &mut report);
            if connection.is_user() && (mode != Mode::Follow || ledger.is_interrupted) {
                pasted::replace(&connection, self.store.home(), &mut rendered.settings);
            }
            if mode != Mode::Follow {
                self.add_overlaps(&connection, &mut report);
            }
        }
        let copies = &self.copies(connection.agent);
        Reconciler { ledgers: &self.ledgers, copies, saved, ledger, mode, report: &mut report }
            .run(&rendered)?;
        add_next_steps(&connection, &mut report);
        tracing::info!(
            agent = connection.agent.key(),
            ?mode,
            changes = report.changes.len(),
            elapsed = ?start.elapsed(),
            "compared an agent's folder with the plugins"
        );
        Ok(report)
    }

    /// After a ledger has been lost, the files that it claimed are in the way. One that is exactly
    /// what would be written is claimed again, so that its part does not arrive under a second name.
    fn render(
        &self,
        snapshot: &Snapshot,
        ledger: &mut Ledger,
        launcher: &Launcher,
        report: &mut Report,
    ) -> Rendered {
        let copies = &self.copies(ledger.connection.agent);
        let users_plugins = &self.users_plugins(&ledger.connection);
        let empty_report = report.clone();
        let attempt = |ledger: &Ledger, ignores_files, report: &mut Report| {
            *report = empty_report.clone();
            let input = Input { snapshot, ledger, launcher, copies, users_plugins, ignores_files };
            render(&input, report)
        };
        let rendered = attempt(ledger, false, report);
        if !rendered.has_avoided_files {
            return rendered;
        }
        for placement in attempt(ledger, true, report).placements {
            let claim = placement.claim;
            if found_at(&claim.path).as_ref() == Some(&claim.kind)
                && !ledger.claims.contains(&claim)
            {
                ledger.claims.push(claim);
            }
        }
        attempt(ledger, false, report)
    }

    fn users_plugins(&self, connection: &Connection) -> BTreeSet<String> {
        if connection.is_user() {
            return BTreeSet::new();
        }
        let ledgers = self.ledgers.all().into_iter().flatten();
        let users =
            ledgers.filter(|it| it.connection.is_user() && it.connection.agent == connection.agent);
        users.flat_map(|ledger| ledger.copies.into_keys()).collect()
    }

    fn add_overlaps(&self, connection: &Connection, report: &mut Report) {
        let mut neighbours = self.connections();
        neighbours.retain(|other| other.project == connection.project);
        for other in neighbours.iter().map(Connection::agent) {
            for (reader, owner) in [(connection.agent, other), (other, connection.agent)] {
                if let Some(overlap) = &Agent::of(reader).also_reads
                    && overlap.agents.contains(&owner)
                    && !(overlap.is_in_projects_only && connection.is_user())
                {
                    let message = format!("{reader} also reads the folder of {owner}");
                    let diagnostic = Diagnostic::new(codes::DELIVERY_DOUBLED, message);
                    report.diagnostics.push(diagnostic.with_hint(overlap.advice));
                }
            }
        }
    }

    fn copies(&self, agent: CodingAgent) -> PathBuf {
        self.store.home().join("delivered").join(agent.key())
    }

    fn prune(&self, agent: CodingAgent, mut retention: Retention) -> Result<(), DeliveryError> {
        let folder = self.copies(agent);
        if !folder.is_dir() {
            return Ok(());
        }
        // What a damaged ledger uses is not known.
        let Ok(ledgers) = self.ledgers.all().into_iter().collect::<Result<Vec<_>, _>>() else {
            return Ok(());
        };
        let mut in_use = BTreeSet::new();
        for ledger in ledgers.iter().filter(|ledger| ledger.connection.agent == agent) {
            retention = Retention::ForConversations;
            in_use.extend(ledger.copies.values().map(|copy| copy.folder.as_path()));
            for claim in &ledger.claims {
                if let ClaimKind::Folder { copy, .. } = &claim.kind {
                    in_use.insert(copy);
                }
            }
        }
        Ok(copy::prune(&folder, &in_use, retention)?)
    }

    /// Runs `work` with the mark set, which stays if it fails or was there before.
    fn while_announced<T>(
        &self,
        work: impl FnOnce() -> Result<T, DeliveryError>,
    ) -> Result<T, DeliveryError> {
        let was_behind = Self::is_behind(self.store.home());
        self.announce_change()?;
        let result = work()?;
        if !was_behind {
            disk::remove(&self.ledgers.pending_mark())?;
        }
        Ok(result)
    }

    fn lock(&self) -> Result<FileLock, DeliveryError> {
        let path = self.ledgers.folder.join("lock");
        let on_wait = || tracing::info!(lock = %path.display(), "waiting for another delivery");
        Ok(self.store.lock(&path, LockMode::Exclusive, on_wait)?)
    }
}

fn add_next_steps(connection: &Connection, report: &mut Report) {
    let agent = Agent::of(connection.agent);
    // Codex knows a reviewed hook by its place in the list, which the removal of another changes too.
    let has_changed_hooks = report.changes.iter().any(crate::Change::is_of_a_hook);
    let adds_a_hook =
        |change: &crate::Change| change.is_of_a_hook() && change.action == Action::Add;
    let has_hooks =
        report.plugins.iter().any(|plugin| plugin.hooks + plugin.rules + plugin.subagents > 0)
            || report.changes.iter().any(adds_a_hook);
    if has_changed_hooks
        && has_hooks
        && let Some(advice) = agent.hook_advice
    {
        report.next_steps.push(advice.to_owned());
    }
    if !connection.is_user()
        && !report.plugins.is_empty()
        && let Some(advice) = agent.project_advice
    {
        report.next_steps.push(advice.to_owned());
    }
}

fn text_of(path: &Path) -> Result<String, DeliveryError> {
    path.to_str().map(str::to_owned).ok_or_else(|| DeliveryError::NotUtf8(path.to_owned()))
}
