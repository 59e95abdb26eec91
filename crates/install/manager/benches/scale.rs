//! How installing and loading grow with the number of plugins, and what the inventory saves.
//!
//! `PLUGWRIGHT_BENCH_PLUGINS` sets the smaller number of plugins.

use std::error::Error;
use std::fs;
use std::path::Path;
use std::time::Instant;

use plugwright_manager::{MarketplaceRequest, PluginsManager};
use serde_json::json;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// Times in seconds.
struct Times {
    install: f64,
    load: f64,
    load_without_inventory: f64,
    unchanged_snapshot: f64,
}

fn main() -> Result<()> {
    let usual = if cfg!(debug_assertions) { 10 } else { 300 };
    let plugins =
        std::env::var("PLUGWRIGHT_BENCH_PLUGINS").map_or(Ok(usual), |text| text.parse())?;
    let (few, many) = (measure(plugins)?, measure(10 * plugins)?);
    println!("ten times {plugins} plugins:");
    println!("  install  {:5.1}x the time (target: at most 12)", many.install / few.install);
    println!("  load     {:5.1}x the time (target: at most 12)", many.load / few.load);
    println!(
        "without the inventory, a load takes {:.1}x the time",
        few.load_without_inventory / few.load
    );
    println!(
        "an unchanged snapshot is {:.0}x as fast as a load",
        few.load / few.unchanged_snapshot
    );
    Ok(())
}

fn measure(plugins: usize) -> Result<Times> {
    let folder = tempfile::tempdir()?;
    let (market, home) = (folder.path().join("market"), folder.path().join("home"));
    let names: Vec<_> = (0..plugins).map(|number| format!("p{number}")).collect();
    write_marketplace(&market, &names)?;
    let manager = PluginsManager::new(&home);
    manager.add_marketplace(&MarketplaceRequest::new(market.to_string_lossy()))?;
    let load = |manager: &PluginsManager| {
        assert_eq!(manager.snapshot()?.outcome().plugins().len(), plugins);
        Ok(())
    };
    Ok(Times {
        install: median(1, || {
            let attempts = manager.plan_install(&names)?.commit()?;
            Ok(attempts.into_iter().try_for_each(|attempt| attempt.result.map(drop))?)
        })?,
        load: median(9, || load(&PluginsManager::new(&home)))?,
        load_without_inventory: median(5, || {
            fs::remove_dir_all(home.join("state/cache"))?;
            load(&PluginsManager::new(&home))
        })?,
        unchanged_snapshot: median(99, || load(&manager))?,
    })
}

fn median(runs: usize, mut action: impl FnMut() -> Result<()>) -> Result<f64> {
    let mut times = Vec::new();
    for _ in 0..runs {
        let began = Instant::now();
        action()?;
        times.push(began.elapsed().as_secs_f64());
    }
    times.sort_by(f64::total_cmp);
    Ok(times[runs / 2])
}

fn write_marketplace(root: &Path, names: &[String]) -> Result<()> {
    let write = |folder: &str, file: &str, content: String| {
        fs::create_dir_all(root.join(folder))
            .and_then(|()| fs::write(root.join(folder).join(file), content))
    };
    for name in names {
        write(
            &format!("{name}/.codex-plugin"),
            "plugin.json",
            json!({ "name": name, "version": "1.0.0" }).to_string(),
        )?;
        for skill in ["draft", "review", "ship"] {
            let text = format!(
                "---\ndescription: {}\n---\n{}",
                "When to use it. ".repeat(16),
                "A step.\n".repeat(400)
            );
            write(&format!("{name}/skills/{skill}"), "SKILL.md", text)?;
        }
    }
    let entries: Vec<_> =
        names.iter().map(|name| json!({ "name": name, "source": format!("./{name}") })).collect();
    Ok(write(
        ".agents/plugins",
        "marketplace.json",
        json!({ "name": "bench", "plugins": entries }).to_string(),
    )?)
}
