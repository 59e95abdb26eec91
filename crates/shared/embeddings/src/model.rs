//! A loaded model, which turns a text into a vector.

use std::fmt;
use std::path::Path;

use plugwright_search::Passage;
use tokenizers::{Tokenizer, TruncationParams};

use crate::ModelError;
use crate::bert::{Bert, add};
use crate::layout::{self, Layout, Pooling};
use crate::weights::Weights;

/// More than the longest text that fits the limit of tokens, so that the rest need not be split.
const MAX_TEXT_BYTES: usize = 8192;

/// A sentence-transformers BERT model. It computes on the current `rayon` pool.
pub struct Model {
    layout: Layout,
    tokenizer: Tokenizer,
    bert: Bert,
}

impl Model {
    /// Loads the model whose files are in `folder`.
    pub fn load(folder: &Path) -> Result<Self, ModelError> {
        let layout = Layout::read(folder)?;
        let bert = Bert::load(Weights::open(&folder.join(layout::WEIGHTS))?, &layout.bert)?;
        let tokenizer = tokenizer(&folder.join(layout::TOKENIZER), layout.max_tokens)?;
        Ok(Self { layout, tokenizer, bert })
    }

    /// The length of each vector.
    pub fn dimensions(&self) -> usize {
        self.layout.bert.hidden_size
    }

    /// The unit vector of what is searched for.
    pub fn embed_query(&self, query: &str) -> Result<Vec<f32>, ModelError> {
        self.embed(&self.layout.query_prompt, query)
    }

    /// The unit vector of what can be found: the mean of its name's and its description's. In one
    /// text, a long description would drown the name.
    pub fn embed_passage(&self, passage: &Passage) -> Result<Vec<f32>, ModelError> {
        let mut vector = vec![0.0; self.dimensions()];
        for text in [&passage.name, &passage.description] {
            if !text.is_empty() {
                add(&mut vector, &self.embed(&self.layout.document_prompt, text)?);
            }
        }
        normalized(vector)
    }

    /// The ids of the tokens that the model reads of a text.
    pub fn tokenize(&self, text: &str) -> Result<Vec<u32>, ModelError> {
        let text = &text[..text.floor_char_boundary(MAX_TEXT_BYTES)];
        let encoding = self.tokenizer.encode_fast(text, true);
        Ok(encoding.map_err(|error| ModelError::Inference(error.to_string()))?.get_ids().to_vec())
    }

    fn embed(&self, prompt: &str, text: &str) -> Result<Vec<f32>, ModelError> {
        let tokens = self.tokenize(&[prompt, text].concat())?;
        let mut vector = vec![0.0; self.dimensions()];
        if tokens.is_empty() {
            return Ok(vector);
        }
        let pooled = match self.layout.pooling {
            Pooling::Mean => tokens.len(),
            Pooling::FirstToken => 1,
        };
        for token in self.bert.forward(&tokens)?.chunks(vector.len()).take(pooled) {
            add(&mut vector, token);
        }
        normalized(vector)
    }
}

fn normalized(mut vector: Vec<f32>) -> Result<Vec<f32>, ModelError> {
    let length = dot(&vector, &vector).sqrt();
    if !length.is_finite() {
        return Err(ModelError::Inference("its result is not a number".to_owned()));
    }
    if length > 0.0 {
        for value in &mut vector {
            *value /= length;
        }
    }
    Ok(vector)
}

impl fmt::Debug for Model {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Model").field("layout", &self.layout).finish_non_exhaustive()
    }
}

fn tokenizer(path: &Path, max_length: usize) -> Result<Tokenizer, ModelError> {
    let invalid = |cause| ModelError::invalid(path, cause);
    let mut tokenizer: Tokenizer = layout::read_text(path)?.parse().map_err(invalid)?;
    // The file may pad every text to a fixed length, which only a batch needs.
    tokenizer.with_padding(None);
    let truncation = TruncationParams { max_length, ..Default::default() };
    tokenizer.with_truncation(Some(truncation)).map_err(invalid)?;
    Ok(tokenizer)
}

/// The dot product, which for unit vectors is their cosine.
pub(crate) fn dot(one: &[f32], other: &[f32]) -> f32 {
    // The compiler may not reorder one sum of floats, but it vectorizes separate ones.
    const LANES: usize = 16;
    let (one, one_rest) = one.as_chunks::<LANES>();
    let (other, other_rest) = other.as_chunks::<LANES>();
    let mut sums = [0.0; LANES];
    for (one, other) in one.iter().zip(other) {
        for lane in 0..LANES {
            sums[lane] += one[lane] * other[lane];
        }
    }
    let rest = one_rest.iter().zip(other_rest).map(|(one, other)| one * other);
    sums.into_iter().chain(rest).sum()
}
