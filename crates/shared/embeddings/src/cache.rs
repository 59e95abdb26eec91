//! One model's vectors on disk, by the hash of their text.
//!
//! The file is a row of records: a key, the vector, and a CRC-32 of both. Processes append under a
//! lock. A damaged record is skipped, and its vector is made again.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{self, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use plugwright_search::Passage;
use sha2::{Digest, Sha256};

use crate::weights::floats;

const KEY_BYTES: usize = 16;
const CHECKSUM_BYTES: usize = 4;
/// A file that reaches this size starts again. It then holds some 40,000 vectors of a small model.
const MAX_FILE_BYTES: u64 = 64 << 20;

pub(crate) type Key = [u8; KEY_BYTES];

pub(crate) fn key(Passage { name, description }: &Passage) -> Key {
    let hash = Sha256::new().chain_update((name.len() as u64).to_le_bytes());
    let hash = hash.chain_update(name).chain_update(description).finalize();
    std::array::from_fn(|position| hash[position])
}

pub(crate) struct CacheFile {
    path: PathBuf,
    record_bytes: usize,
}

impl CacheFile {
    pub(crate) fn new(folder: &Path, fingerprint: &str, dimensions: usize) -> Self {
        let vector_bytes = dimensions.saturating_mul(size_of::<f32>());
        let record_bytes = vector_bytes.saturating_add(KEY_BYTES + CHECKSUM_BYTES);
        Self { path: folder.join(fingerprint), record_bytes }
    }

    /// Every whole record. A file that cannot be read has none.
    pub(crate) fn read(&self) -> HashMap<Key, Vec<f32>> {
        let bytes = fs::read(&self.path).unwrap_or_default();
        bytes.chunks_exact(self.record_bytes).filter_map(decode).collect()
    }

    pub(crate) fn append(&self, vectors: &[(Key, Vec<f32>)]) -> io::Result<()> {
        let mut bytes = Vec::with_capacity(vectors.len() * self.record_bytes);
        for (key, vector) in vectors {
            let start = bytes.len();
            bytes.extend(key);
            bytes.extend(vector.iter().flat_map(|value| value.to_le_bytes()));
            bytes.extend(crc32fast::hash(&bytes[start..]).to_le_bytes());
        }
        if let Some(folder) = self.path.parent() {
            fs::create_dir_all(folder)?;
        }
        let mut file = File::options().write(true).create(true).truncate(false).open(&self.path)?;
        // A search must not hang on another process, and a lost batch is only made again.
        file.try_lock()?;
        let length = file.metadata()?.len();
        // A writer that was killed may have left part of a record.
        let whole_records = length - length % self.record_bytes as u64;
        let end = if length < MAX_FILE_BYTES { whole_records } else { 0 };
        file.set_len(end)?;
        file.seek(SeekFrom::Start(end))?;
        file.write_all(&bytes)
    }
}

fn decode(record: &[u8]) -> Option<(Key, Vec<f32>)> {
    let (content, checksum) = record.split_last_chunk::<CHECKSUM_BYTES>()?;
    if crc32fast::hash(content) != u32::from_le_bytes(*checksum) {
        return None;
    }
    let (key, vector) = content.split_first_chunk()?;
    Some((*key, floats(vector)))
}
