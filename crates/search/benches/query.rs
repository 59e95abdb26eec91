//! A query through the index, beside scoring every tool; and the cost of building an index.

use std::collections::HashMap;
use std::hint::black_box;
use std::time::{Duration, Instant};

use fastrand::Rng;
use plugwright_search::{Document, Index};

const VOCABULARY: usize = 8_000;
/// Text follows Zipf's law, in which the first ranks go to stop words. They are left out here.
const STOP_RANKS: f64 = 30.0;
const LIMIT: usize = 8;

fn main() {
    let mut random = Rng::with_seed(1);
    let words: Vec<_> = (0..VOCABULARY).map(|_| word(&mut random)).collect();
    let mut draw = |count| -> Vec<&str> {
        let rank = |share| STOP_RANKS * (VOCABULARY as f64 / STOP_RANKS).powf(share) - STOP_RANKS;
        (0..count).map(|_| words[rank(random.f64()) as usize].as_str()).collect()
    };
    let tools: Vec<_> = (0..10_000).map(|_| draw(18)).collect();
    let queries: Vec<_> = (0..50).map(|_| draw(6).join(" ")).collect();
    let document = |words: &Vec<&str>| {
        Document::new(&words[..3].join("_"))
            .with_description(&words[3..15].join(" "))
            .with_detail(&words[15..].join(" "))
    };
    let documents: Vec<_> = tools.iter().map(document).collect();

    let small = fastest(|| Index::new(documents[..1_000].iter().cloned()));
    let large = fastest(|| Index::new(documents.iter().cloned()));
    let growth = large.div_duration_f64(small);
    println!(
        "building: 1,000 tools {small:.1?}, 10,000 tools {large:.1?}, ratio {growth:.1} (target at most 12)"
    );

    let (index, scan) = (Index::new(documents), Scan::new(&tools));
    let count = queries.len() as u32;
    // The two take turns, so that other work on the machine slows both alike.
    let (mut indexed, mut scanned) = (Duration::ZERO, Duration::ZERO);
    for query in &queries {
        indexed += fastest(|| index.search(query, LIMIT)) / count;
        scanned += fastest(|| scan.search(query)) / count;
    }
    let ratio = scanned.div_duration_f64(indexed);
    println!(
        "a query over 10,000 tools: {indexed:.1?}, scoring every tool {scanned:.1?}, ratio {ratio:.1} (target at least 10)"
    );
}

/// Plain BM25 that looks at every tool, with their words counted beforehand.
struct Scan<'a> {
    counts: Vec<HashMap<&'a str, f32>>,
    rarities: HashMap<&'a str, f32>,
}

impl<'a> Scan<'a> {
    fn new(tools: &[Vec<&'a str>]) -> Self {
        let counts: Vec<_> = tools.iter().map(|words| count(words.iter().copied())).collect();
        let mut rarities = count(counts.iter().flat_map(HashMap::keys).copied());
        rarities
            .values_mut()
            .for_each(|value| *value = ((tools.len() as f32 + 1.0) / (*value + 0.5)).ln());
        Self { counts, rarities }
    }

    fn search(&self, query: &str) -> Vec<(usize, f32)> {
        let words: Vec<_> =
            query.split(' ').filter_map(|word| self.rarities.get_key_value(word)).collect();
        let score = |counts: &HashMap<&str, f32>| {
            let found = words.iter().filter_map(|&(word, rarity)| {
                counts.get(word).map(|count| rarity * count / (count + 1.2))
            });
            found.sum::<f32>()
        };
        let mut hits: Vec<_> = self.counts.iter().map(score).enumerate().collect();
        hits.select_nth_unstable_by(LIMIT, |a, b| b.1.total_cmp(&a.1));
        hits[..LIMIT].to_vec()
    }
}

fn count<'a>(words: impl Iterator<Item = &'a str>) -> HashMap<&'a str, f32> {
    let mut counts = HashMap::new();
    words.for_each(|word| *counts.entry(word).or_default() += 1.0);
    counts
}

fn word(random: &mut Rng) -> String {
    let letters = (0..random.usize(5..10))
        .map(|place| if place % 2 == 0 { "bcdfghklmnprstvw" } else { "aeiou" });
    letters.map(|choice| char::from(choice.as_bytes()[random.usize(..choice.len())])).collect()
}

fn fastest<T>(mut work: impl FnMut() -> T) -> Duration {
    let time = |_| {
        let start = Instant::now();
        let _result = black_box(work());
        start.elapsed()
    };
    (0..if cfg!(debug_assertions) { 1 } else { 9 }).map(time).min().unwrap_or_default()
}
