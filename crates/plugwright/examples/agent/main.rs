//! A terminal agent for any OpenAI-compatible chat endpoint, with the plugins of a Plugwright home.

mod chat;
mod files;
mod scripted;
mod show;
mod terminal;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Context;
use clap::Parser;
use plugwright::manager::PluginsManager;

/// A terminal agent with the plugins of a Plugwright home. OPENAI_API_KEY holds the endpoint's key.
#[derive(Parser)]
#[command(name = "agent")]
struct Arguments {
    /// An OpenAI-compatible endpoint, up to `/v1`
    #[arg(
        long,
        env = "OPENAI_BASE_URL",
        hide_env_values = true,
        required_unless_present = "scripted"
    )]
    url: Option<String>,
    /// The model's name at that endpoint
    #[arg(long, value_name = "NAME", required_unless_present = "scripted")]
    model: Option<String>,
    /// The home whose plugins are used [default: PLUGWRIGHT_HOME, else ~/.plugwright]
    #[arg(long, value_name = "DIR")]
    home: Option<PathBuf>,
    /// Play one request with sample plugins, a throw-away home and no model
    #[arg(long, conflicts_with_all = ["model", "home"])]
    scripted: bool,
}

#[tokio::main]
async fn main() -> ExitCode {
    match run(Arguments::parse()).await {
        Ok(status) => status,
        Err(error) => {
            eprintln!("{}", show::failure(error));
            ExitCode::FAILURE
        }
    }
}

async fn run(arguments: Arguments) -> anyhow::Result<ExitCode> {
    let Arguments { url: Some(url), model: Some(name), home, scripted: false } = arguments else {
        return scripted::play(show::print).await.map(|()| ExitCode::SUCCESS);
    };
    let home =
        home.or_else(PluginsManager::default_home).context("there is no home; give `--home`")?;
    terminal::converse(home, chat::Chat::new(&url), name).await
}
