//! Search by meaning with all-MiniLM-L6-v2: a whole search beside ONNX Runtime's inference alone,
//! and the recall on labelled queries.
//!
//! `PLUGWRIGHT_ONNX_PYTHON` is a Python with `onnxruntime`. `PLUGWRIGHT_BENCH_QUERIES` may name a
//! file that holds `{"tools": {NAME: DESCRIPTION}, "queries": [[QUERY, NAME]]}`.

use std::error::Error;
use std::ffi::OsStr;
use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::time::{Duration, Instant};

use plugwright::embeddings::download::Hub;
use plugwright::embeddings::{LocalEmbedder, Model, kernel_name};
use plugwright::search::{Document, Index, Wait};
use plugwright_tests::median;
use serde_json::Value;

const MODEL: &str = "sentence-transformers/all-MiniLM-L6-v2";
const LIMIT: usize = 8;
const TOOLS: usize = 200;
const ROUNDS: usize = 100;
const QUERIES: [&str; 3] = [
    "send mail",
    "Which of my pull requests still need a review before the release?",
    "I am planning a trip along the coast next month with two children, and would like to know \
     which ferries run, what the tickets cost, and whether the weather is usually calm enough.",
];

type Result<T = ()> = std::result::Result<T, Box<dyn Error>>;

fn main() -> Result {
    let Some(python) = std::env::var_os("PLUGWRIGHT_ONNX_PYTHON") else {
        println!("meaning: skipped; run it through `cargo xtask bench`");
        return Ok(());
    };
    let scratch = tempfile::tempdir()?;
    let folder = scratch.path().join("model");
    let hub = Hub::from_variables(|name| std::env::var(name).ok())?;
    tokio::runtime::Runtime::new()?.block_on(hub.download(MODEL, &folder, |_| {}))?;
    let embedder = LocalEmbedder::new(&folder, scratch.path().join("vectors"));
    let embedder = Arc::new(embedder.with_wait(Wait::ForVectors));

    let began = Instant::now();
    let model = Model::load(&folder)?;
    println!(
        "meaning: the model loads in {:.0?}, on the kernel {}",
        began.elapsed(),
        kernel_name()
    );
    let tool = |number| {
        Document::new(&format!("tool_{number}")).with_description(&format!(
            "Lists the {number} newest records of a project, and their owners."
        ))
    };
    let index = Index::new((0..TOOLS).map(tool)).with_embedder(Some(embedder.clone()));
    let began = Instant::now();
    index.search("records", LIMIT);
    println!(
        "meaning: the first search, which indexes {TOOLS} tools, takes {:.1?}",
        began.elapsed()
    );
    compare_speed(&index, &model, &python)?;
    if let Some(file) = std::env::var_os("PLUGWRIGHT_BENCH_QUERIES") {
        report_recall(file.as_ref(), embedder)?;
    }
    Ok(())
}

fn compare_speed(index: &Index, model: &Model, python: &OsStr) -> Result {
    // As many as a search uses.
    let threads = std::thread::available_parallelism()?.get().min(4);
    let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("benches/meaning/peer.py");
    let mut peer = Command::new(python);
    peer.arg(script).arg(threads.to_string()).stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut peer = peer.spawn()?;
    let (mut input, output) = peer.stdin.take().zip(peer.stdout.take()).ok_or("no pipes")?;
    let mut answers = BufReader::new(output).lines();
    for query in QUERIES {
        let tokens = model.tokenize(query)?;
        let vector = model.embed_query(query)?;
        let mut ours = Vec::new();
        let mut theirs = Vec::new();
        for _ in 0..ROUNDS {
            writeln!(input, "{tokens:?}")?;
            let answer = answers.next().ok_or("ONNX Runtime has ended")??;
            let (seconds, expected): (f64, Vec<f32>) = serde_json::from_str(&answer)?;
            let cosine: f32 = vector.iter().zip(expected).map(|(one, other)| one * other).sum();
            assert!(cosine > 0.9999, "the vectors differ: {cosine}");
            theirs.push(Duration::from_secs_f64(seconds));
            let began = Instant::now();
            let hits = index.search(query, LIMIT);
            ours.push(began.elapsed());
            assert!(hits.iter().all(|hit| hit.similarity.is_some()));
        }
        let ours = median(ours);
        let theirs = median(theirs);
        println!(
            "meaning: {} tokens on {threads} threads: {ours:.2?}, ONNX Runtime {theirs:.2?}, ratio {:.2} (target 2)",
            tokens.len(),
            ours.div_duration_f64(theirs)
        );
    }
    drop(input);
    peer.wait()?;
    Ok(())
}

fn report_recall(file: &Path, embedder: Arc<LocalEmbedder>) -> Result {
    let mut data: Value = serde_json::from_slice(&std::fs::read(file)?)?;
    let queries: Vec<(String, String)> = serde_json::from_value(data["queries"].take())?;
    let tools = data["tools"].as_object().ok_or("the file has no `tools` object")?;
    let names: Vec<_> = tools.keys().collect();
    let index = || {
        Index::new(tools.iter().map(|(name, text)| {
            Document::new(name).with_description(text.as_str().unwrap_or_default())
        }))
    };
    for (label, index) in [("words", index()), ("fused", index().with_embedder(Some(embedder)))] {
        let rank = |(query, name): &(String, String)| {
            index.search(query, LIMIT).iter().position(|hit| names[hit.position] == name)
        };
        let ranks: Vec<_> = queries.iter().filter_map(rank).collect();
        let recall = |limit| {
            ranks.iter().filter(|&&rank| rank < limit).count() as f64 / queries.len() as f64
        };
        println!(
            "meaning: {label}: recall at {LIMIT} is {:.3} (target 0.83 fused), at 1 is {:.3}",
            recall(LIMIT),
            recall(1)
        );
    }
    Ok(())
}
