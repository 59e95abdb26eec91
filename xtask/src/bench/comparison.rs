//! Installing and loading the same plugins with Plugwright and with Codex, in one run.

use std::fmt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use serde_json::Value;
use wait4::Wait4;

use super::codex::Codex;
use super::{median, seconds};
use crate::process;

/// Times are in seconds.
pub(super) struct Figures {
    pub(super) plugins: usize,
    pub(super) install: f64,
    pub(super) codex_install: f64,
    pub(super) copy: f64,
    pub(super) load: f64,
    pub(super) load_without_inventory: f64,
    pub(super) codex_load: f64,
    peak_bytes: u64,
    /// A home with all the plugins in it.
    pub(super) home: PathBuf,
    pub(super) plugin_with_most_skills: PathBuf,
}

pub(super) fn measure(
    binary: &Path,
    codex: &Path,
    marketplaces: &[PathBuf],
    scratch: &Path,
) -> Result<Figures> {
    let full = Codex::new(codex, scratch.join("codex"))?;
    let empty = Codex::new(codex, scratch.join("empty"))?;
    marketplaces.iter().try_for_each(|folder| full.add_marketplace(folder))?;
    let mut ids = Vec::new();
    let mut codex_install = 0.0;
    for id in full.local_plugins()? {
        let mut is_accepted = false;
        let time = seconds(|| full.install(&id).map(|accepted| is_accepted = accepted))?;
        if is_accepted {
            codex_install += time;
            ids.push(id);
        }
    }
    ensure!(!ids.is_empty(), "Codex installs no plugin from these folders");
    let start = |codex: &Codex| median(7, |_| seconds(|| codex.list_skills()));
    let codex_load = start(&full)? - start(&empty)?;

    let home = |run: usize| scratch.join(format!("home-{run}"));
    let plugwright = |run: usize| {
        let mut command = Command::new(binary);
        command
            .arg("--home")
            .arg(home(run))
            .current_dir(scratch)
            .stdout(Stdio::null())
            .stderr(Stdio::null());
        command
    };
    let copy = median(5, |run| durable_copy(marketplaces, &scratch.join(format!("copy-{run}"))))?;
    let install = median(5, |run| {
        marketplaces.iter().try_for_each(|folder| {
            process::run(plugwright(run).args(["marketplace", "add"]).arg(folder))
        })?;
        process::run(&mut Command::new("sync"))?;
        seconds(|| process::run(plugwright(run).arg("add").args(&ids)))
    })?;
    let load = || seconds(|| process::run(plugwright(0).args(["outcome", "--json"])));
    let load_without_inventory = median(9, |_| {
        let cache = home(0).join("state/cache");
        if cache.exists() {
            std::fs::remove_dir_all(cache)?;
        }
        load()
    })?;
    let load = median(21, |_| load())?;
    let usage = plugwright(0).args(["outcome", "--json"]).spawn()?.wait4()?;

    let outcome = process::read(plugwright(0).args(["outcome", "--json"]).stdout(Stdio::piped()))?;
    let outcome: Value = serde_json::from_str(&outcome)?;
    let plugins = outcome["plugins"].as_array().into_iter().flatten();
    let largest = plugins.max_by_key(|plugin| plugin["skills"].as_array().map(Vec::len));
    Ok(Figures {
        plugins: ids.len(),
        install,
        codex_install,
        copy,
        load,
        load_without_inventory,
        codex_load,
        peak_bytes: usage.rusage.maxrss,
        home: home(0),
        plugin_with_most_skills: largest
            .and_then(|plugin| plugin["root"].as_str())
            .context("nothing loaded")?
            .into(),
    })
}

fn durable_copy(folders: &[PathBuf], target: &Path) -> Result<f64> {
    std::fs::create_dir(target)?;
    process::run(&mut Command::new("sync"))?;
    seconds(|| {
        process::run(Command::new("cp").arg("-a").args(folders).arg(target))?;
        process::run(Command::new("sync").arg("-f").arg(target))
    })
}

impl fmt::Display for Figures {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(formatter, "{} plugins", self.plugins)?;
        for (name, ours, codex) in [
            ("install", self.install, self.codex_install),
            ("load", self.load, self.codex_load),
            ("load, no inventory", self.load_without_inventory, self.codex_load),
        ] {
            let ratio = codex / ours;
            let ours = ours * 1e3;
            let codex = codex * 1e3;
            writeln!(
                formatter,
                "  {name:<19}{ours:>7.1} ms, Codex {codex:>8.1} ms: {ratio:.0}x as fast"
            )?;
        }
        writeln!(
            formatter,
            "  an install takes {:.1}x the time of a durable copy",
            self.install / self.copy
        )?;
        write!(formatter, "  a load peaks at {:.0} MB", self.peak_bytes as f64 / 1e6)
    }
}
