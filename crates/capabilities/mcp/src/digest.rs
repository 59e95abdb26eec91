//! The short digest that names cache files, login files and running servers.

use sha2::{Digest, Sha256};

pub(crate) fn digest(text: &str) -> String {
    hex::encode(&Sha256::digest(text)[..16])
}
