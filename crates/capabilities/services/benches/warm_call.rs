//! A warm call beside a direct keep-alive HTTP call to the same service, and a crowded cold start.

#[path = "../tests/services/parts/sample.rs"]
mod sample;

use std::error::Error;
use std::time::{Duration, Instant};

use plugwright_manifest::ServiceContract;
use plugwright_registry::{Contribution, ExtensionRegistryBuilder, testing};
use plugwright_services::ServiceCall;
use serde_json::{Value, json};

const ID: &str = "bench.sample";
const CALLS: usize = if cfg!(debug_assertions) { 500 } else { 5000 };

fn main() -> Result<(), Box<dyn Error>> {
    match std::env::args().nth(1).as_deref() {
        Some("serve") => Ok(sample::main()?),
        _ => tokio::runtime::Runtime::new()?.block_on(measure()),
    }
}

async fn measure() -> Result<(), Box<dyn Error>> {
    let folder = tempfile::tempdir()?;
    let input = json!({ "type": "object", "properties": { "do": { "type": "string" }, "with": { "type": "string" } }, "required": ["do"] });
    let contract = json!({
        "id": ID, "name": "Sample", "version": "1.0.0", "protocol": "http",
        "capabilities": [{ "id": ID, "input_schema": input, "output_schema": { "type": ["object", "string"] } }],
        "endpoints": { "invoke": "/invoke", "health": "/health" },
        "runtime": { "type": "process", "command": std::env::current_exe()?, "args": ["serve"] },
    });
    let mut origin = testing::origin("sample", folder.path());
    origin.data_root = Some(folder.path().join("data").to_string_lossy().into_owned());
    let mut builder = ExtensionRegistryBuilder::new();
    builder.add_provider(vec![Contribution::new(
        ServiceContract::parse(contract.to_string().as_bytes(), &mut Vec::new())?,
        origin,
    )]);
    let agreed = json!({ "sample@test": { "allow_unisolated": true } });
    builder.add_config(std::sync::Arc::new(json!({ "services": { "plugins": agreed } })));
    let services = plugwright_services::install(&mut builder, None);
    let context = testing::context(builder);
    let call = async |parameters: Value| {
        let result = services.call(&context, ServiceCall::new(ID, parameters)).await;
        result.message.map_or(Ok(result.output), Err)
    };

    let ports = futures::future::try_join_all(
        (0..100).map(|_| call(json!({ "do": "variable", "with": "PORT" }))),
    )
    .await?;
    println!(
        "starts for 100 concurrent calls: {} (target: 1)",
        std::fs::read(folder.path().join("data/starts"))?.len()
    );

    let client = reqwest::Client::builder().no_proxy().build()?;
    let url: reqwest::Url =
        format!("http://127.0.0.1:{}/invoke", ports[0].as_str().ok_or("no port")?).parse()?;
    let parameters = || json!({ "do": "echo", "with": "Oslo" });
    let (mut ours, mut direct) = (Vec::new(), Vec::new());
    // In turns, so that both suffer the same from a busy machine and from the service's CPU limit.
    for _ in 0..CALLS {
        let began = Instant::now();
        call(parameters()).await?;
        ours.push(began.elapsed());
        let began = Instant::now();
        let body = json!({ "capability_id": ID, "parameters": parameters(), "trace_id": "0af7651916cd43dd8448eb211c80319c" });
        client
            .post(url.clone())
            .json(&body)
            .send()
            .await?
            .error_for_status()?
            .json::<Value>()
            .await?;
        direct.push(began.elapsed());
    }
    let (ours, direct) = (median(ours), median(direct));
    println!(
        "warm call / direct call: {:.2} (target: at most 1.5; medians {ours:?} and {direct:?})",
        ours.div_duration_f64(direct)
    );
    context.registry().shut_down().await;
    Ok(())
}

fn median(mut times: Vec<Duration>) -> Duration {
    times.sort();
    times[times.len() / 2]
}
