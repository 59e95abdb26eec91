//! The files of a sentence-transformers model, and what its small JSON files say.

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::path::Path;
use std::time::UNIX_EPOCH;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use sha2::{Digest, Sha256};

use crate::ModelError;

pub(crate) const CONFIG: &str = "config.json";
pub(crate) const TOKENIZER: &str = "tokenizer.json";
pub(crate) const WEIGHTS: &str = "model.safetensors";
const MODULES: &str = "modules.json";
const POOLING: &str = "1_Pooling/config.json";
const LIMITS: &str = "sentence_bert_config.json";
const PROMPTS: &str = "config_sentence_transformers.json";
/// The files that [`Layout::read`] reads besides [`CONFIG`]. A model may lack any of them.
#[cfg(feature = "download")]
pub(crate) const SETTINGS: [&str; 4] = [MODULES, POOLING, LIMITS, PROMPTS];

/// Time grows faster than length, and a text's first lines say what it is about.
const MAX_TOKENS: usize = 256;

/// Everything about a model but its weights and vocabulary.
#[derive(Debug)]
pub(crate) struct Layout {
    pub(crate) bert: BertConfig,
    pub(crate) pooling: Pooling,
    pub(crate) max_tokens: usize,
    pub(crate) query_prompt: String,
    pub(crate) document_prompt: String,
}

#[derive(Debug, Deserialize)]
pub(crate) struct BertConfig {
    architectures: Option<Vec<String>>,
    pub(crate) hidden_size: usize,
    pub(crate) intermediate_size: usize,
    pub(crate) num_attention_heads: usize,
    pub(crate) num_hidden_layers: usize,
    pub(crate) max_position_embeddings: usize,
    pub(crate) type_vocab_size: usize,
    pub(crate) vocab_size: usize,
    pub(crate) layer_norm_eps: f32,
}

/// How the vectors of a text's tokens become one.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Pooling {
    Mean,
    FirstToken,
}

#[derive(Deserialize)]
struct Module {
    r#type: String,
}

#[derive(Default, Deserialize)]
struct Limits {
    max_seq_length: Option<usize>,
}

#[derive(Default, Deserialize)]
struct Prompts {
    #[serde(default)]
    prompts: BTreeMap<String, String>,
}

impl Layout {
    /// Reads the small files, and refuses a model that cannot be run.
    pub(crate) fn read(folder: &Path) -> Result<Self, ModelError> {
        let bert = bert_config(&folder.join(CONFIG))?;
        let modules: Option<Vec<Module>> = optional_json(&folder.join(MODULES))?;
        let head = bert.architectures.iter().flatten().find(|name| *name != "BertModel");
        if let (None, Some(head)) = (&modules, head) {
            return Err(ModelError::Unsupported(format!(
                "it is a `{head}` without `{MODULES}`, and so not trained to compare sentences"
            )));
        }
        for module in modules.into_iter().flatten() {
            let name = module.r#type.rsplit('.').next().unwrap_or_default();
            if !["Transformer", "Pooling", "Normalize"].contains(&name) {
                return Err(ModelError::Unsupported(format!("it has a `{name}` module")));
            }
        }
        let limits: Limits = optional_json(&folder.join(LIMITS))?.unwrap_or_default();
        let Prompts { prompts } = optional_json(&folder.join(PROMPTS))?.unwrap_or_default();
        let prompt = |names: &[&str]| {
            names.iter().find_map(|name| prompts.get(*name)).cloned().unwrap_or_default()
        };
        let max_tokens = limits.max_seq_length.unwrap_or(MAX_TOKENS);
        let max_tokens = max_tokens.min(MAX_TOKENS).min(bert.max_position_embeddings);
        // The tokenizer adds a token at each end.
        if max_tokens <= 2 {
            return Err(ModelError::Unsupported(format!("it reads only {max_tokens} tokens")));
        }
        Ok(Self {
            pooling: pooling(&folder.join(POOLING))?,
            max_tokens,
            query_prompt: prompt(&["query"]),
            document_prompt: prompt(&["document", "passage"]),
            bert,
        })
    }

    /// A name that changes when the model does. Large files count by size and time, since hashing
    /// them would take longer than loading them.
    pub(crate) fn fingerprint(&self, folder: &Path) -> Result<String, ModelError> {
        let mut hasher = Sha256::new();
        hasher.update(format!("{self:?}"));
        for path in [TOKENIZER, WEIGHTS].map(|name| folder.join(name)) {
            let metadata = path.metadata().map_err(|cause| ModelError::read(&path, cause))?;
            let time = metadata.modified().ok().and_then(|at| at.duration_since(UNIX_EPOCH).ok());
            hasher.update(metadata.len().to_le_bytes());
            hasher.update(time.unwrap_or_default().as_nanos().to_le_bytes());
        }
        Ok(hex::encode(&hasher.finalize()[..16]))
    }
}

fn bert_config(path: &Path) -> Result<BertConfig, ModelError> {
    let config: Value = json(path)?;
    if config["model_type"].is_null() {
        return Err(ModelError::invalid(path, "it has no `model_type`"));
    }
    for (key, supported) in
        [("model_type", "bert"), ("hidden_act", "gelu"), ("position_embedding_type", "absolute")]
    {
        let value = &config[key];
        if !value.is_null() && value != supported {
            return Err(ModelError::Unsupported(format!(
                "its `{key}` is {value}, not \"{supported}\""
            )));
        }
    }
    let bert = BertConfig::deserialize(config).map_err(|cause| ModelError::invalid(path, cause))?;
    let sizes = [bert.hidden_size, bert.intermediate_size, bert.type_vocab_size];
    if sizes.contains(&0) || !bert.hidden_size.is_multiple_of(bert.num_attention_heads) {
        return Err(ModelError::invalid(path, "its sizes do not fit together"));
    }
    Ok(bert)
}

fn pooling(path: &Path) -> Result<Pooling, ModelError> {
    let Some(config) = optional_json::<BTreeMap<String, Value>>(path)? else {
        // As sentence-transformers does for a bare encoder.
        return Ok(Pooling::Mean);
    };
    // Older files have a flag for each mode, and newer ones name the mode.
    let flags = config.iter().filter(|(_, value)| **value == true);
    let mut modes: Vec<_> =
        flags.filter_map(|(key, _)| key.strip_prefix("pooling_mode_")).collect();
    modes.extend(config.get("pooling_mode").and_then(Value::as_str));
    match modes[..] {
        ["mean_tokens" | "mean"] => Ok(Pooling::Mean),
        ["cls_token" | "cls"] => Ok(Pooling::FirstToken),
        _ => Err(ModelError::Unsupported(format!("it pools by `{}`", modes.join("` and `")))),
    }
}

/// A file's content without its byte order mark.
pub(crate) fn read_text(path: &Path) -> Result<String, ModelError> {
    let text = std::fs::read_to_string(path).map_err(|cause| ModelError::read(path, cause))?;
    Ok(text.trim_start_matches('\u{feff}').to_owned())
}

fn json<T: DeserializeOwned>(path: &Path) -> Result<T, ModelError> {
    serde_json::from_str(&read_text(path)?).map_err(|cause| ModelError::invalid(path, cause))
}

fn optional_json<T: DeserializeOwned>(path: &Path) -> Result<Option<T>, ModelError> {
    match json(path) {
        Err(ModelError::Read { cause, .. }) if cause.kind() == ErrorKind::NotFound => Ok(None),
        result => result.map(Some),
    }
}
