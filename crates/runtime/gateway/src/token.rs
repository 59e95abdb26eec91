//! The secret that a client must present over HTTP.

use std::path::Path;
use std::{fmt, io};

use plugwright_manifest::text;
use plugwright_support::AtomicWrite;
use sha2::{Digest, Sha256};

const RANDOM_BYTES: usize = 32;
const MIN_TOKEN_BYTES: usize = 16;

/// A bearer token. Only its digest is kept.
#[derive(Clone)]
pub struct Token([u8; 32]);

impl Token {
    /// Reads the token from this file. A missing file is created, readable by its owner alone.
    ///
    /// It blocks. It refuses a file that others can read, or whose token is too short.
    pub fn load_or_create(path: &Path) -> io::Result<Self> {
        if !path.exists() {
            match AtomicWrite::PRIVATE.create_new(path, format!("{}\n", random_hex()?).as_bytes()) {
                // Another gateway was quicker.
                Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {}
                other => other?,
            }
        }
        #[cfg(unix)]
        if std::os::unix::fs::PermissionsExt::mode(&path.metadata()?.permissions()) & 0o077 != 0 {
            return Err(io::Error::other("other users have access to it"));
        }
        let bytes = std::fs::read(path)?;
        let (token, _) = text::decode(&bytes);
        if token.trim().len() < MIN_TOKEN_BYTES {
            return Err(io::Error::other(format!(
                "it has fewer than {MIN_TOKEN_BYTES} characters"
            )));
        }
        Ok(Self(Sha256::digest(token.trim()).into()))
    }

    /// Digests are compared, so the time taken tells nothing about the token.
    pub(crate) fn matches(&self, presented: &str) -> bool {
        self.0[..] == Sha256::digest(presented)[..]
    }
}

impl fmt::Debug for Token {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Token").finish_non_exhaustive()
    }
}

/// A text that nobody can guess.
pub(crate) fn random_hex() -> io::Result<String> {
    let mut bytes = [0; RANDOM_BYTES];
    getrandom::fill(&mut bytes).map_err(|error| io::Error::other(error.to_string()))?;
    Ok(hex::encode(bytes))
}
