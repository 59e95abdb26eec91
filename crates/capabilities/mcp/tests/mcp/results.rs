//! What comes back from a call.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use serde_json::{Value, json};

use crate::host::*;

fn host(config: Value) -> Host {
    let host = Host::with_config(config);
    host.add(host.program("a", &[]));
    host
}

#[tokio::test]
async fn results_pass_through_whatever_their_blocks() {
    let host = host(json!({}));
    let text =
        |text: &str| json!({ "content": [{ "type": "text", "text": text }], "isError": false });
    let whole = json!({ "content": [{ "type": "hologram", "data": "x" }], "structuredContent": { "a": 1 }, "isError": true });
    for (result, expected) in [
        (whole.clone(), whole),
        (json!({ "content": "plain" }), text("plain")),
        (json!({ "height": 3 }), text(r#"{"height":3}"#)),
        (json!({}), json!({ "content": [], "isError": false })),
    ] {
        assert_eq!(
            json!(host.call("a", "reply", json!({ "result": result })).await.unwrap()),
            expected
        );
    }
    for result in [json!(7), json!({ "resultType": "input_required" })] {
        assert_eq!(
            host.call("a", "reply", json!({ "result": result })).await.unwrap_err().code(),
            "mcp-request-failed"
        );
    }
    assert_eq!(host.call("a", "echo", json!([1])).await.unwrap_err().code(), "tool-input-invalid");
}

#[tokio::test]
async fn huge_text_loses_its_middle_and_huge_data_is_left_out() {
    let host = host(json!({}));
    let huge = format!("start{}end", "x".repeat(2_000_000));
    let text = host.call("a", "echo", json!({ "message": huge })).await.unwrap().to_text();
    assert!(text.starts_with("startx") && text.ends_with("xend") && text.len() < 48_100);
    assert!(text.contains("[… 1952008 of 2000008 bytes are left out …]"));
    let output = host
        .call(
            "a",
            "reply",
            json!({ "result": { "content": [], "structuredContent": { "all": huge } } }),
        )
        .await
        .unwrap();
    assert!(output.structured_content.is_none() && output.to_text().len() < 48_200);
    assert!(
        output.to_text().starts_with(r#"{"all":"start"#)
            && output.to_text().ends_with("is left out]")
    );
}

#[test]
fn any_blocks_keep_both_ends_within_the_limit() {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let host = host(json!({ "mcp": { "max_output_bytes": 1024 } }));
    let config = Config {
        cases: 200,
        rng_seed: RngSeed::Fixed(5),
        failure_persistence: None,
        ..Config::default()
    };
    let checked =
        TestRunner::new(config).run(&prop::collection::vec("[aé😀]{0,300}", 0..8), |texts| {
            let blocks: Vec<_> =
                texts.iter().map(|text| json!({ "type": "text", "text": text })).collect();
            let output = runtime
                .block_on(host.call("a", "reply", json!({ "result": { "content": blocks } })))
                .unwrap();
            let kept: String =
                output.content.iter().map(|block| block["text"].as_str().unwrap()).collect();
            match (texts.concat(), &kept.split('\n').collect::<Vec<_>>()[..]) {
                (whole, [all]) => prop_assert!(whole == *all && whole.len() <= 1024),
                (whole, [head, _, tail]) => {
                    prop_assert!(
                        whole.len() > 1024 && whole.starts_with(head) && whole.ends_with(tail)
                    );
                    prop_assert!(
                        (509..=512).contains(&head.len()) && (509..=512).contains(&tail.len())
                    );
                }
                _ => prop_assert!(false, "more than one mark"),
            }
            Ok(())
        });
    checked.unwrap();
}

#[tokio::test]
async fn one_budget_holds_for_all_the_blocks_of_a_result() {
    let host = host(json!({}));
    let reply = async |blocks: Vec<Value>| {
        host.call("a", "reply", json!({ "result": { "content": blocks } })).await.unwrap()
    };
    let long = "x".repeat(100_000);
    for (block, count) in [
        (json!({ "type": "text", "text": "" }), 20_000),
        (json!({ "type": "text", "text": "a few words" }), 20_000),
        (json!({ "type": "image", "data": "" }), 20_000),
        (json!({ "type": "resource", "resource": { "text": "words" } }), 20_000),
        (json!({ "type": "text", "text": "words", "_meta": { "padding": long } }), 1),
        (json!({ "type": "resource_link", "name": long }), 1),
        (json!({ "type": long }), 1),
    ] {
        let bytes = json!(reply(vec![block.clone(); count]).await).to_string().len();
        assert!(bytes < 53_000, "{bytes} bytes of {}", &block.to_string()[..20]);
    }
    let lines = reply(vec![json!({ "type": "text", "text": "row" }); 5000]).await;
    assert_eq!(lines.to_text(), ["row"; 5000].join("\n"));
    let image = vec![json!({ "type": "image", "data": long, "mimeType": "image/png" })];
    assert_eq!(reply(image.clone()).await.content, image);
}
