//! Codex in a throw-away home, with no network.

use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use anyhow::{Context, Result, bail};
use serde_json::{Value, json};

use crate::process;

pub(super) struct Codex {
    binary: PathBuf,
    home: PathBuf,
}

impl Codex {
    pub(super) fn new(binary: &Path, home: PathBuf) -> Result<Self> {
        std::fs::create_dir_all(&home)?;
        Ok(Self { binary: binary.to_owned(), home })
    }

    pub(super) fn add_marketplace(&self, folder: &Path) -> Result<()> {
        let added = self.command(&["plugin", "marketplace", "add"]).arg(folder).output()?;
        anyhow::ensure!(
            added.status.success(),
            "Codex says: {}",
            String::from_utf8_lossy(&added.stderr)
        );
        Ok(())
    }

    /// The plugins that lie inside their marketplaces, and so need no download.
    pub(super) fn local_plugins(&self) -> Result<Vec<String>> {
        let listing =
            process::read(&mut self.command(&["plugin", "list", "--available", "--json"]))?;
        let listing: Value = serde_json::from_str(&listing)?;
        let entries = listing["available"].as_array().into_iter().flatten();
        let local = entries.filter(|entry| entry["source"]["source"] == "local");
        Ok(local.filter_map(|entry| entry["pluginId"].as_str().map(str::to_owned)).collect())
    }

    /// Whether Codex accepts the plugin. It takes one at a time.
    pub(super) fn install(&self, id: &str) -> Result<bool> {
        Ok(self.command(&["plugin", "add", id]).output()?.status.success())
    }

    /// Starts the app server, and stops it once it has listed the skills.
    pub(super) fn list_skills(&self) -> Result<()> {
        let mut command = self.command(&["app-server"]);
        let mut server =
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
        let listed = self.ask_for_skills(&mut server);
        server.kill()?;
        server.wait()?;
        listed
    }

    fn ask_for_skills(&self, server: &mut Child) -> Result<()> {
        let (input, output) =
            server.stdin.as_mut().zip(server.stdout.as_mut()).context("no pipes")?;
        let mut lines = BufReader::new(output).lines();
        let mut await_reply = |id: u32| {
            for line in &mut lines {
                let message: Value = serde_json::from_str(&line?)?;
                if message["id"] == id && message.get("result").is_some() {
                    return Ok(());
                } else if message["id"] == id && message.get("error").is_some() {
                    bail!("Codex says: {message}");
                }
            }
            bail!("Codex ended before it answered")
        };
        let client = json!({ "clientInfo": { "name": "bench", "version": "0" } });
        writeln!(input, "{}", json!({ "id": 1, "method": "initialize", "params": client }))?;
        await_reply(1)?;
        writeln!(input, "{}", json!({ "method": "initialized" }))?;
        writeln!(
            input,
            "{}",
            json!({ "id": 2, "method": "skills/list", "params": { "cwds": [self.home] } })
        )?;
        await_reply(2)
    }

    fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new("unshare");
        command
            .args(["--map-root-user", "--net"])
            .arg(&self.binary)
            .args(arguments)
            .current_dir(&self.home);
        command.env_clear().envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
        command.env("HOME", &self.home).env("CODEX_HOME", &self.home);
        command
    }
}
