//! The BERT encoder (Devlin et al., 2018) on RTen's kernels, which choose among AVX-512, AVX2 and
//! Neon at run time. Activations are row-major, with one row for each token.

use rten_gemm::{BiasVector, GemmExecutor, GemmInputA, GemmInputB, GemmOptions, PackedBMatrix};
use rten_simd::{SimdOp, SimdUnaryOp};
use rten_tensor::Matrix;
use rten_vecmath::{Gelu, Normalize, NormalizeOptions, Softmax, Sum, SumSquareSub};

use crate::ModelError;
use crate::layout::BertConfig;
use crate::weights::{Tensor, Weights};

type Gemm = GemmExecutor<f32>;

pub(crate) struct Bert {
    weights: Weights,
    words: Tensor,
    /// For each position, its embedding plus that of the first token type.
    positions: Vec<f32>,
    norm: LayerNorm,
    layers: Vec<Layer>,
    width: usize,
}

struct Layer {
    heads: usize,
    query: Linear,
    key: Linear,
    value: Linear,
    attention_output: Linear,
    attention_norm: LayerNorm,
    intermediate: Linear,
    output: Linear,
    output_norm: LayerNorm,
}

struct Linear {
    /// Packed once for the kernel. For a short text, packing takes as long as multiplying.
    weight: PackedBMatrix<f32>,
    bias: Vec<f32>,
}

struct LayerNorm {
    scale: Vec<f32>,
    bias: Vec<f32>,
    epsilon: f32,
}

/// The name of the matrix kernel that this processor gets, such as `x86_64-f32-avx512`.
pub fn kernel_name() -> String {
    Gemm::new().kernel_name().to_owned()
}

impl Bert {
    pub(crate) fn load(weights: Weights, config: &BertConfig) -> Result<Self, ModelError> {
        let width = config.hidden_size;
        let name = |table| format!("embeddings.{table}_embeddings.weight");
        let types = weights.values(&name("token_type"), &[config.type_vocab_size, width])?;
        let mut positions =
            weights.values(&name("position"), &[config.max_position_embeddings, width])?;
        for position in positions.chunks_mut(width) {
            add(position, &types);
        }
        let layers =
            (0..config.num_hidden_layers).map(|layer| Layer::load(&weights, config, layer));
        Ok(Self {
            layers: layers.collect::<Result<_, _>>()?,
            words: weights.tensor(&name("word"), &[config.vocab_size, width])?,
            norm: LayerNorm::load(&weights, config, "embeddings.LayerNorm")?,
            positions,
            weights,
            width,
        })
    }

    /// The last layer's vector for each token.
    pub(crate) fn forward(&self, tokens: &[u32]) -> Result<Vec<f32>, ModelError> {
        let mut hidden = Vec::with_capacity(tokens.len() * self.width);
        for &token in tokens {
            hidden.extend(self.weights.row(&self.words, token as usize)?);
        }
        add(&mut hidden, &self.positions);
        self.norm.apply(&mut hidden);
        let gemm = Gemm::new();
        for layer in &self.layers {
            hidden = layer.forward(&gemm, &hidden)?;
        }
        Ok(hidden)
    }
}

impl Layer {
    fn load(weights: &Weights, config: &BertConfig, number: usize) -> Result<Self, ModelError> {
        let width = config.hidden_size;
        let name = |part| format!("encoder.layer.{number}.{part}");
        let linear = |part, inputs, outputs| Linear::load(weights, &name(part), inputs, outputs);
        Ok(Self {
            heads: config.num_attention_heads,
            query: linear("attention.self.query", width, width)?,
            key: linear("attention.self.key", width, width)?,
            value: linear("attention.self.value", width, width)?,
            attention_output: linear("attention.output.dense", width, width)?,
            attention_norm: LayerNorm::load(weights, config, &name("attention.output.LayerNorm"))?,
            intermediate: linear("intermediate.dense", width, config.intermediate_size)?,
            output: linear("output.dense", config.intermediate_size, width)?,
            output_norm: LayerNorm::load(weights, config, &name("output.LayerNorm"))?,
        })
    }

    fn forward(&self, gemm: &Gemm, input: &[f32]) -> Result<Vec<f32>, ModelError> {
        let mut attended = self.attention_output.apply(gemm, &self.attention(gemm, input)?)?;
        add(&mut attended, input);
        self.attention_norm.apply(&mut attended);
        let mut intermediate = self.intermediate.apply(gemm, &attended)?;
        Gelu {}.map_mut(&mut intermediate);
        let mut output = self.output.apply(gemm, &intermediate)?;
        add(&mut output, &attended);
        self.output_norm.apply(&mut output);
        Ok(output)
    }

    /// Scaled dot-product attention, head by head.
    fn attention(&self, gemm: &Gemm, input: &[f32]) -> Result<Vec<f32>, ModelError> {
        let width = self.query.bias.len();
        let tokens = input.len() / width;
        let head_width = width / self.heads;
        let queries = self.query.apply(gemm, input)?;
        let keys = self.key.apply(gemm, input)?;
        let values = self.value.apply(gemm, input)?;
        let mut scores = vec![0.0; tokens * tokens];
        let mut head_output = vec![0.0; tokens * head_width];
        let mut output = vec![0.0; input.len()];
        for start in (0..width).step_by(head_width) {
            let columns = start..start + head_width;
            let [queries, keys, values] = [&queries, &keys, &values].map(|all| {
                Matrix::from_data([tokens, width], all.as_slice()).slice((.., columns.clone()))
            });
            gemm.gemm(
                &mut scores,
                GemmInputA::Unpacked(queries),
                GemmInputB::Unpacked(keys.transposed()),
                GemmOptions { alpha: (head_width as f32).sqrt().recip(), ..Default::default() },
            )?;
            for row in scores.chunks_mut(tokens) {
                Softmax::new_mut(row).dispatch();
            }
            gemm.gemm(
                &mut head_output,
                GemmInputA::Unpacked(Matrix::from_data([tokens, tokens], scores.as_slice())),
                GemmInputB::Unpacked(values),
                GemmOptions::default(),
            )?;
            for (row, head_row) in output.chunks_mut(width).zip(head_output.chunks(head_width)) {
                row[columns.clone()].copy_from_slice(head_row);
            }
        }
        Ok(output)
    }
}

impl Linear {
    fn load(
        weights: &Weights,
        name: &str,
        inputs: usize,
        outputs: usize,
    ) -> Result<Self, ModelError> {
        let weight = weights.values(&format!("{name}.weight"), &[outputs, inputs])?;
        let weight = Matrix::from_data([outputs, inputs], weight.as_slice()).transposed();
        let bias = weights.values(&format!("{name}.bias"), &[outputs])?;
        Ok(Self { weight: Gemm::new().prepack_b(weight), bias })
    }

    fn apply(&self, gemm: &Gemm, input: &[f32]) -> Result<Vec<f32>, ModelError> {
        let inputs = self.weight.rows();
        let tokens = input.len() / inputs;
        let mut output = vec![0.0; tokens * self.bias.len()];
        gemm.gemm(
            &mut output,
            GemmInputA::Unpacked(Matrix::from_data([tokens, inputs], input)),
            GemmInputB::Packed(&self.weight),
            GemmOptions { bias: Some(BiasVector::Row(&self.bias)), ..Default::default() },
        )?;
        Ok(output)
    }
}

impl LayerNorm {
    fn load(weights: &Weights, config: &BertConfig, name: &str) -> Result<Self, ModelError> {
        Ok(Self {
            scale: weights.values(&format!("{name}.weight"), &[config.hidden_size])?,
            bias: weights.values(&format!("{name}.bias"), &[config.hidden_size])?,
            epsilon: config.layer_norm_eps,
        })
    }

    fn apply(&self, rows: &mut [f32]) {
        for row in rows.chunks_mut(self.scale.len()) {
            let mean = Sum::new(row).dispatch() / row.len() as f32;
            let variance = SumSquareSub::new(row, mean).dispatch() / row.len() as f32;
            let options = NormalizeOptions {
                pre_scale_bias: mean,
                scale: (variance + self.epsilon).sqrt().recip(),
                element_scale: Some(&self.scale),
                element_bias: Some(&self.bias),
                ..Default::default()
            };
            Normalize::new_mut(row, options).dispatch();
        }
    }
}

/// Adds as many values as both have.
pub(crate) fn add(sum: &mut [f32], values: &[f32]) {
    for (sum, value) in sum.iter_mut().zip(values) {
        *sum += value;
    }
}
