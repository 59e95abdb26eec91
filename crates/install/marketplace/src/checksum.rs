//! Digests of downloaded files, in the spellings of catalogs and of npm.

use std::fs::File;
use std::io::{self, Read, Seek};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use sha2::Digest;

/// Weakest first. SHA-1 is all that old npm packages and some private registries state.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Algorithm {
    Sha1,
    Sha256,
    Sha512,
}

const ALGORITHMS: [(Algorithm, &str, usize); 3] = [
    (Algorithm::Sha1, "sha1", 20),
    (Algorithm::Sha256, "sha256", 32),
    (Algorithm::Sha512, "sha512", 64),
];

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Checksum {
    pub(crate) algorithm: Algorithm,
    digest: Vec<u8>,
}

impl Checksum {
    /// Hashes a whole file, wherever its cursor is.
    pub(crate) fn of(algorithm: Algorithm, mut file: &File) -> io::Result<Self> {
        file.rewind()?;
        let digest = match algorithm {
            Algorithm::Sha1 => digest::<sha1::Sha1>(file),
            Algorithm::Sha256 => digest::<sha2::Sha256>(file),
            Algorithm::Sha512 => digest::<sha2::Sha512>(file),
        }?;
        Ok(Self { algorithm, digest })
    }

    /// Hex digits in either case, with or without `sha256:` or the like in front.
    pub(crate) fn from_hex(wanted: Algorithm, text: &str) -> Option<Self> {
        let (name, digits) = text.split_once(':').unwrap_or((wanted.name(), text));
        Self::checked(name, hex::decode(digits.trim()).ok()?).filter(|sum| sum.algorithm == wanted)
    }

    /// The strongest digest of a Subresource Integrity text, such as `sha512-<base64>`.
    pub(crate) fn from_integrity(text: &str) -> Option<Self> {
        let parse = |word: &str| {
            let (name, encoded) = word.split('?').next()?.split_once('-')?;
            Self::checked(name, STANDARD.decode(encoded).ok()?)
        };
        text.split_whitespace().filter_map(parse).max_by_key(|sum| sum.algorithm)
    }

    fn checked(name: &str, digest: Vec<u8>) -> Option<Self> {
        let (algorithm, ..) = ALGORITHMS.into_iter().find(|(_, known, length)| {
            known.eq_ignore_ascii_case(name) && *length == digest.len()
        })?;
        Some(Self { algorithm, digest })
    }

    pub(crate) fn hex(&self) -> String {
        hex::encode(&self.digest)
    }

    /// `sha256:<hex>`.
    pub(crate) fn labelled_hex(&self) -> String {
        format!("{}:{}", self.algorithm.name(), self.hex())
    }

    /// `sha512-<base64>`.
    pub(crate) fn integrity(&self) -> String {
        format!("{}-{}", self.algorithm.name(), STANDARD.encode(&self.digest))
    }
}

impl Algorithm {
    fn name(self) -> &'static str {
        ALGORITHMS[self as usize].1
    }
}

fn digest<D: Digest>(mut file: &File) -> io::Result<Vec<u8>> {
    let mut hasher = D::new();
    let mut buffer = vec![0; 64 << 10];
    loop {
        match file.read(&mut buffer) {
            Ok(0) => return Ok(hasher.finalize().to_vec()),
            Ok(count) => hasher.update(&buffer[..count]),
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) => return Err(error),
        }
    }
}
