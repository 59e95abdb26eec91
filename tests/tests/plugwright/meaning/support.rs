//! A real BERT model that knows a few synonyms and nothing else.

use std::collections::BTreeMap;

use plugwright_tests::Sandbox;
use serde_json::{Map, Value, json};

/// The words of a group have one vector, and all other words have none.
const SYNONYMS: [&[&str]; 3] =
    [&["weather", "umbrella"], &["mail", "correspondence"], &["spreadsheet", "ledger"]];
const SPECIAL: [&str; 3] = ["[UNK]", "[CLS]", "[SEP]"];
const WIDTH: usize = 32;
const POSITIONS: usize = 64;

pub(super) type Files = BTreeMap<&'static str, Vec<u8>>;

pub(super) fn model_files() -> Files {
    let words: Vec<_> = SPECIAL.iter().chain(SYNONYMS.into_iter().flatten()).collect();
    let vocabulary: Map<_, _> =
        words.iter().enumerate().map(|(id, word)| (word.to_string(), json!(id))).collect();
    let config = json!({
        "model_type": "bert", "hidden_size": WIDTH, "intermediate_size": WIDTH, "num_attention_heads": 2,
        "num_hidden_layers": 1, "max_position_embeddings": POSITIONS, "type_vocab_size": 1,
        "vocab_size": words.len(), "layer_norm_eps": 1e-12,
    });
    let tokenizer = json!({
        "version": "1.0", "normalizer": { "type": "Lowercase" }, "pre_tokenizer": { "type": "BertPreTokenizer" },
        "post_processor": { "type": "BertProcessing", "cls": ["[CLS]", 1], "sep": ["[SEP]", 2] },
        "model": {
            "type": "WordPiece", "vocab": vocabulary, "unk_token": "[UNK]",
            "continuing_subword_prefix": "##", "max_input_chars_per_word": 100,
        },
    });
    let bytes = |value: Value| value.to_string().into_bytes();
    Files::from([
        ("config.json", bytes(config)),
        ("modules.json", bytes(json!([{ "type": "sentence_transformers.models.Pooling" }]))),
        ("1_Pooling/config.json", bytes(json!({ "pooling_mode_mean_tokens": true }))),
        ("sentence_bert_config.json", bytes(json!({}))),
        ("tokenizer.json", bytes(tokenizer)),
        ("model.safetensors", weights()),
    ])
}

/// The layer has only zeros, so each token's vector passes through it unchanged.
fn weights() -> Vec<u8> {
    let mut words = vec![0.0; SPECIAL.len() * WIDTH];
    for (group, synonyms) in SYNONYMS.iter().enumerate() {
        let mut vector = [0.0; WIDTH];
        vector[2 * group] = 1.0;
        vector[2 * group + 1] = -1.0;
        words.extend(vector.repeat(synonyms.len()));
    }
    let mut header = Map::new();
    let mut data = Vec::new();
    let mut add = |name: String, shape: &[usize], pattern: &[f32]| {
        let start = data.len();
        let values = pattern.iter().cycle().take(shape.iter().product());
        data.extend(values.flat_map(|value| value.to_le_bytes()));
        header.insert(
            name,
            json!({ "dtype": "F32", "shape": shape, "data_offsets": [start, data.len()] }),
        );
    };
    add("embeddings.word_embeddings.weight".into(), &[words.len() / WIDTH, WIDTH], &words);
    add("embeddings.position_embeddings.weight".into(), &[POSITIONS, WIDTH], &[0.0]);
    add("embeddings.token_type_embeddings.weight".into(), &[1, WIDTH], &[0.0]);
    for part in ["embeddings", "encoder.layer.0.attention.output", "encoder.layer.0.output"] {
        add(format!("{part}.LayerNorm.weight"), &[WIDTH], &[1.0]);
        add(format!("{part}.LayerNorm.bias"), &[WIDTH], &[0.0]);
    }
    for linear in [
        "attention.self.query",
        "attention.self.key",
        "attention.self.value",
        "attention.output.dense",
        "intermediate.dense",
        "output.dense",
    ] {
        add(format!("encoder.layer.0.{linear}.weight"), &[WIDTH, WIDTH], &[0.0]);
        add(format!("encoder.layer.0.{linear}.bias"), &[WIDTH], &[0.0]);
    }
    let header = Value::Object(header).to_string();
    [&(header.len() as u64).to_le_bytes(), header.as_bytes(), &data].concat()
}

/// Writes the files into the folder `model`, and names that in the config.
pub(super) fn use_model(sandbox: &Sandbox, files: &Files) {
    for (name, content) in files {
        sandbox.write(format!("model/{name}"), content);
    }
    sandbox.ok(&["config", "set", "search.model", sandbox.path("model").to_str().unwrap()]);
}

pub(super) fn write_tools(sandbox: &Sandbox) {
    let tools = json!([
        { "name": "send", "description": "Sends mail." },
        { "name": "forecast", "description": "Tells the weather." },
        { "name": "sums", "description": "Edits a spreadsheet." },
    ]);
    sandbox.write("tools.json", tools.to_string());
}

/// The names of the tools in `tools.json` that a query finds, and what was said on stderr.
#[track_caller]
pub(super) fn find_tools(sandbox: &Sandbox, query: &str) -> (Vec<String>, String) {
    let run = sandbox.ok(&["tools", "search", "--json", "--from", "tools.json", query]);
    (each(&run.json()["tools"], "name"), run.stderr)
}

pub(super) fn each(list: &Value, key: &str) -> Vec<String> {
    list.as_array().unwrap().iter().map(|item| item[key].as_str().unwrap().to_owned()).collect()
}
