//! `cargo xtask bench`: the binary beside Codex and `cp`, then every crate's own benchmark.

mod chart;
mod codex;
mod comparison;
mod market;

use std::path::PathBuf;
use std::time::Instant;

use anyhow::{Result, ensure};

use crate::{interop, peers, process};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Marketplace folders whose own plugins are measured [default: a generated one]
    #[arg(value_name = "MARKETPLACE")]
    marketplaces: Vec<PathBuf>,
    /// Tools and labelled queries, for the recall of search
    #[arg(long, value_name = "FILE")]
    queries: Option<PathBuf>,
    /// Leave out the crates' own benchmarks
    #[arg(long)]
    comparison_only: bool,
}

pub(crate) fn run(args: &Args) -> Result<()> {
    ensure!(cfg!(target_os = "linux"), "the comparison needs Linux, to keep Codex off the network");
    let binary = process::build_binary("release")?;
    let codex = peers::CODEX.provide()?;
    let scratch = tempfile::tempdir()?;
    let mut marketplaces =
        args.marketplaces.iter().map(std::path::absolute).collect::<Result<Vec<_>, _>>()?;
    if marketplaces.is_empty() {
        marketplaces.push(market::generate(scratch.path())?);
    }
    let figures = comparison::measure(&binary, &codex, &marketplaces, scratch.path())?;
    println!("{figures}");
    let chart = process::target_folder("performance.svg");
    std::fs::write(&chart, chart::draw(&figures))?;
    println!("chart: {}", chart.display());
    if args.comparison_only {
        return Ok(());
    }
    let mut benches = process::cargo(&["bench", "--workspace", "--bench", "*", "--no-fail-fast"]);
    interop::provide_system_programs()?;
    for peer in peers::AGENTS.into_iter().chain(peers::INSTALLERS).chain([
        peers::FASTMCP,
        peers::MCP_EVERYTHING,
        peers::ONNX_RUNTIME,
        peers::SANDBOX_RUNTIME,
        peers::TOKENIZER,
    ]) {
        benches.env(peer.variable, peer.provide()?);
    }
    benches.env("PLUGWRIGHT_BENCH_BINARY", &binary);
    benches.env("PLUGWRIGHT_BENCH_PLUGIN", &figures.plugin_with_most_skills);
    benches.env("PLUGWRIGHT_BENCH_HOME", &figures.home);
    if !args.marketplaces.is_empty() {
        benches.env("PLUGWRIGHT_BENCH_MARKETPLACES", std::env::join_paths(&marketplaces)?);
    }
    if let Some(queries) = &args.queries {
        benches.env("PLUGWRIGHT_BENCH_QUERIES", std::path::absolute(queries)?);
    }
    process::run(&mut benches)
}

/// The median of the seconds that `action` reports.
fn median(runs: usize, action: impl FnMut(usize) -> Result<f64>) -> Result<f64> {
    let mut times = (0..runs).map(action).collect::<Result<Vec<_>>>()?;
    times.sort_by(f64::total_cmp);
    Ok(times[runs / 2])
}

fn seconds(action: impl FnOnce() -> Result<()>) -> Result<f64> {
    let began = Instant::now();
    action()?;
    Ok(began.elapsed().as_secs_f64())
}
