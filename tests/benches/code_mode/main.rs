//! The tokens of a task with three tools, with and without code mode.
//!
//! No model takes part. Each way is the shortest that solves the task, and is played through the
//! real router. `PLUGWRIGHT_TOKENIZER` names a folder in which Node finds `js-tiktoken`.

mod shop;

use std::process::Command;
use std::sync::Arc;

use plugwright::code_mode::RUN_CODE;
use plugwright::registry::{ExtensionRegistryBuilder, ThreadSettings};
use plugwright::turn::{CallStatus, ThreadManager};
use plugwright_tests::Run;
use serde_json::{Value, json};

use self::shop::Shop;

const TASK: &str = "Post to #sales the three customers with the highest total of unpaid orders.";
const ANSWER: &str = "I have posted the three customers to #sales.";
const QUERY: &str = "orders customers post message";
const SCRIPT: &str = r##"const [{ orders }, { customers }] = await Promise.all([
  tools.mcp__shop__list_orders({}),
  tools.mcp__shop__list_customers({}),
]);
const totals = new Map();
for (const order of orders.filter((order) => order.status === "unpaid")) {
  totals.set(order.customerId, (totals.get(order.customerId) ?? 0) + order.total);
}
const top = [...totals].sort((a, b) => b[1] - a[1] || a[0] - b[0]).slice(0, 3);
const text = top.map(([id, total]) => `${customers.find((c) => c.id === id).name}: ${total}`).join(", ");
await tools.mcp__chat__post_message({ channel: "#sales", text });
return text;"##;

/// The calls that the model makes at once, each a tool's name and its arguments.
type Reply = Vec<(&'static str, Value)>;

/// What a model is sent at one sampling, and what it writes.
struct Sampling {
    input: String,
    output: String,
}

struct Tokens {
    last_input: u64,
    all_input: u64,
    output: u64,
}

#[tokio::main]
async fn main() {
    let tokenizer = std::env::var("PLUGWRIGHT_TOKENIZER").expect("set PLUGWRIGHT_TOKENIZER");
    println!(
        "| Orders | Way | Samplings | Last context | Read in all | Written | Read, as a share |"
    );
    println!("|---|---|---|---|---|---|---|");
    for orders in [10, 100, 1000] {
        let shop = Shop::generate(orders);
        let plain = vec![
            vec![("tool_search", json!({ "query": QUERY }))],
            vec![("mcp__shop__list_orders", json!({})), ("mcp__shop__list_customers", json!({}))],
            vec![("mcp__chat__post_message", shop.expected_post())],
        ];
        let scripted = [&format!("return declarations({QUERY:?})"), SCRIPT];
        let scripted = scripted.map(|code| vec![(RUN_CODE, json!({ "code": code }))]).into();
        let mut baseline = None;
        for (way, has_code_mode, replies) in
            [("Calls", false, plain), ("Code mode", true, scripted)]
        {
            let samplings = play(&shop, has_code_mode, replies).await;
            let Tokens { last_input, all_input, output } = count(&tokenizer, &samplings);
            let share = all_input as f64 / *baseline.get_or_insert(all_input) as f64;
            println!(
                "| {orders} | {way} | {} | {last_input} | {all_input} | {output} | {:.1}% |",
                samplings.len(),
                100.0 * share
            );
        }
    }
}

async fn play(shop: &Shop, has_code_mode: bool, replies: Vec<Reply>) -> Vec<Sampling> {
    let mut builder = ExtensionRegistryBuilder::new();
    builder.add_config(Arc::new(json!({ "features": { "code_mode": has_code_mode } })));
    builder.add_tools(shop.tools());
    plugwright::code_mode::install(&mut builder);
    let thread = ThreadManager::new(builder.build()).start(ThreadSettings::new("bench")).await;
    let turn = thread.turn(TASK).await;

    let mut history = TASK.to_owned();
    let mut samplings = Vec::new();
    // The last reply has no call, and is the answer.
    for calls in replies.into_iter().chain([Vec::new()]) {
        let step = turn.step().await;
        let menu = step.router().menu().into_iter().map(|spec| {
            json!({ "name": spec.name(), "description": spec.description(), "parameters": spec.input_schema() })
        });
        let input = format!("{}\n{history}", Value::from_iter(menu));
        let output = if calls.is_empty() { ANSWER.to_owned() } else { json!(calls).to_string() };
        history += &format!("\n{output}");
        for (name, arguments) in calls {
            let result = step.router().call(name, arguments).await;
            assert_eq!(result.status, CallStatus::Completed, "{}", result.output.to_text());
            history += &format!("\n{}", result.output.to_text());
        }
        if samplings.is_empty() {
            let is_found = |tool: &&str| history.contains(tool);
            assert!(["list_orders", "list_customers", "post_message"].iter().all(is_found));
        }
        samplings.push(Sampling { input, output });
    }
    assert_eq!(shop.take_posts(), [shop.expected_post()]);
    samplings
}

fn count(tokenizer: &str, samplings: &[Sampling]) -> Tokens {
    let texts: Vec<_> = samplings.iter().flat_map(|one| [&one.input, &one.output]).collect();
    let file = tempfile::NamedTempFile::new().unwrap();
    serde_json::to_writer(&file, &texts).unwrap();
    let mut node = Command::new("node");
    node.args(["-e", include_str!("count.cjs")])
        .current_dir(tokenizer)
        .stdin(file.reopen().unwrap());
    let counts: Vec<u64> = serde_json::from_value(Run::of(&mut node).exits(0).json()).unwrap();
    Tokens {
        last_input: counts[counts.len() - 2],
        all_input: counts.iter().step_by(2).sum(),
        output: counts.iter().skip(1).step_by(2).sum(),
    }
}
