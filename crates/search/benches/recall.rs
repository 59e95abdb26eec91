//! How often the right tool is among the first hits: `cargo bench --bench recall -- FILE`.
//!
//! The file holds `{"tools": {NAME: DESCRIPTION}, "queries": [[QUERY, NAME]]}`.

use std::error::Error;

use plugwright_search::{Document, Index};
use serde_json::Value;

const LIMIT: usize = 8;

fn main() -> Result<(), Box<dyn Error>> {
    let given = std::env::args().skip(1).find(|argument| !argument.starts_with("--"));
    let Some(path) = given.or_else(|| std::env::var("PLUGWRIGHT_BENCH_QUERIES").ok()) else {
        println!(
            "recall: skipped; give the absolute path of a file of labelled queries after `--`"
        );
        return Ok(());
    };
    let mut data: Value = serde_json::from_slice(&std::fs::read(path)?)?;
    let queries: Vec<(String, String)> = serde_json::from_value(data["queries"].take())?;
    let tools = data["tools"].as_object().ok_or("the file has no `tools` object")?;
    let names: Vec<_> = tools.keys().collect();
    let index = Index::new(tools.iter().map(|(name, text)| {
        Document::new(name).with_description(text.as_str().unwrap_or_default())
    }));
    let rank = |(query, name): &(String, String)| {
        index.search(query, LIMIT).iter().position(|hit| names[hit.position] == name)
    };
    let ranks: Vec<_> = queries.iter().map(rank).collect();

    // Tune on the even queries, and keep a change only if the odd ones agree.
    for (label, skip, step) in [("all", 0, 1), ("even", 0, 2), ("odd", 1, 2)] {
        let ranks = ranks.iter().skip(skip).step_by(step);
        let recall = |limit| {
            ranks.clone().flatten().filter(|&&rank| rank < limit).count() as f64
                / ranks.len() as f64
        };
        println!(
            "{label:>4} queries: recall at {LIMIT} is {:.3} (target 0.68), at 1 is {:.3}",
            recall(LIMIT),
            recall(1)
        );
    }
    Ok(())
}
