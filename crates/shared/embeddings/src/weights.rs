//! Reads tensors from a [safetensors](https://github.com/huggingface/safetensors#format) file.
//!
//! The `safetensors` crate needs the whole file in memory or mapped. Half or more of a small model
//! is its table of words, of which a text needs a few rows, so this reads ranges instead.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::Value;

use crate::ModelError;

const FLOAT_BYTES: usize = size_of::<f32>();
/// The file starts with the length of its JSON header.
const LENGTH_BYTES: u64 = 8;
const MAX_HEADER_BYTES: u64 = 16 << 20;

pub(crate) struct Weights {
    path: PathBuf,
    file: Mutex<File>,
    header: HashMap<String, Value>,
    data_start: u64,
    data_bytes: u64,
}

#[derive(Deserialize)]
struct Entry {
    dtype: String,
    shape: Vec<usize>,
    data_offsets: [u64; 2],
}

/// A tensor whose shape is as expected, and which lies inside the file.
pub(crate) struct Tensor {
    start: u64,
    rows: usize,
    columns: usize,
}

impl Weights {
    pub(crate) fn open(path: &Path) -> Result<Self, ModelError> {
        let unreadable = |cause| ModelError::read(path, cause);
        let mut file = File::open(path).map_err(unreadable)?;
        let file_bytes = file.metadata().map_err(unreadable)?.len();
        let mut length = [0; LENGTH_BYTES as usize];
        if file_bytes >= LENGTH_BYTES {
            file.read_exact(&mut length).map_err(unreadable)?;
        }
        let header_bytes = u64::from_le_bytes(length);
        if header_bytes > MAX_HEADER_BYTES || LENGTH_BYTES + header_bytes > file_bytes {
            let cause = "it holds no tensors; a clone without Git LFS has only a pointer there";
            return Err(ModelError::invalid(path, cause));
        }
        let mut header = vec![0; header_bytes as usize];
        file.read_exact(&mut header).map_err(unreadable)?;
        let header =
            serde_json::from_slice(&header).map_err(|cause| ModelError::invalid(path, cause))?;
        let data_start = LENGTH_BYTES + header_bytes;
        let data_bytes = file_bytes - data_start;
        Ok(Self { path: path.to_owned(), file: Mutex::new(file), header, data_start, data_bytes })
    }

    /// Finds a vector or a matrix.
    pub(crate) fn tensor(&self, name: &str, shape: &[usize]) -> Result<Tensor, ModelError> {
        let invalid = |cause: &str| ModelError::invalid(&self.path, format!("`{name}` {cause}"));
        // A model that was saved with a task's head has its encoder under `bert`.
        let entry = self.header.get(name).or_else(|| self.header.get(&format!("bert.{name}")));
        let entry = entry.ok_or_else(|| invalid("is missing"))?;
        let entry = Entry::deserialize(entry).map_err(|_| invalid("is not a tensor"))?;
        if entry.dtype != "F32" {
            let cause = format!("its weights are `{}`, not `F32`", entry.dtype);
            return Err(ModelError::Unsupported(cause));
        }
        if entry.shape != shape {
            return Err(invalid(&format!("has the shape {:?}, not {shape:?}", entry.shape)));
        }
        let [start, end] = entry.data_offsets;
        let bytes = shape.iter().try_fold(FLOAT_BYTES, |bytes, size| bytes.checked_mul(*size));
        let expected_end = bytes.and_then(|bytes| start.checked_add(bytes as u64));
        if expected_end != Some(end) || end > self.data_bytes {
            return Err(invalid("is cut short"));
        }
        let (rows, columns) = (shape[0], shape[1..].iter().product());
        Ok(Tensor { start: self.data_start + start, rows, columns })
    }

    /// All values of a tensor, row by row.
    pub(crate) fn values(&self, name: &str, shape: &[usize]) -> Result<Vec<f32>, ModelError> {
        let tensor = self.tensor(name, shape)?;
        self.floats(tensor.start, tensor.rows * tensor.columns)
    }

    pub(crate) fn row(&self, tensor: &Tensor, row: usize) -> Result<Vec<f32>, ModelError> {
        if row >= tensor.rows {
            return Err(ModelError::invalid(&self.path, format!("it lacks the token {row}")));
        }
        self.floats(tensor.start + (row * tensor.columns * FLOAT_BYTES) as u64, tensor.columns)
    }

    fn floats(&self, start: u64, count: usize) -> Result<Vec<f32>, ModelError> {
        let mut bytes = vec![0; count * FLOAT_BYTES];
        self.read_at(start, &mut bytes).map_err(|cause| ModelError::read(&self.path, cause))?;
        Ok(floats(&bytes))
    }

    fn read_at(&self, start: u64, bytes: &mut [u8]) -> io::Result<()> {
        let mut file = self.file.lock();
        file.seek(SeekFrom::Start(start))?;
        file.read_exact(bytes)
    }
}

/// Decodes little-endian floats.
pub(crate) fn floats(bytes: &[u8]) -> Vec<f32> {
    bytes.as_chunks().0.iter().map(|float| f32::from_le_bytes(*float)).collect()
}
