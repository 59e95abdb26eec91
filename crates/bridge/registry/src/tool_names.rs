//! The names under which a tool is shown.

use sha2::{Digest, Sha256};

use crate::Tool;

const MAX_LENGTH: usize = 64;
const PREFIX: &str = "mcp__";
const HASH_BYTES: usize = 4;
/// When both parts are long, the server keeps this much and the tool the rest.
const SERVER_SHARE: usize = 16;

impl Tool {
    /// The name that it gets if its qualified name is too long, or taken by another tool.
    pub fn hashed_name(&self) -> String {
        let room = MAX_LENGTH - 1 - 2 * HASH_BYTES;
        let name = cleaned(&self.name);
        let server = self.server.as_deref().map(cleaned).map(|mut server| {
            server.truncate((room - PREFIX.len() - 2).saturating_sub(name.len()).max(SERVER_SHARE));
            server
        });
        let mut kept = joined(server.as_deref(), &name);
        kept.truncate(room);
        let server = self.server.as_deref().unwrap_or_default();
        let hash = Sha256::digest([server, &self.name].join("\0"));
        format!("{kept}_{}", hex::encode(&hash[..HASH_BYTES]))
    }

    /// Its own name, its qualified and hashed ones and its aliases, each also as the gateway shows it.
    pub(crate) fn spellings(&self) -> Vec<String> {
        let mut names = vec![self.name.clone()];
        let qualified = [joined(self.server.as_deref(), &self.name), self.hashed_name()];
        for name in qualified.into_iter().chain(self.aliases.iter().cloned()) {
            names.extend(name.strip_prefix(PREFIX).map(str::to_owned));
            names.push(name);
        }
        names
    }
}

fn joined(server: Option<&str>, name: &str) -> String {
    server.map_or_else(|| name.to_owned(), |server| format!("{PREFIX}{server}__{name}"))
}

/// The text with `_` for each character that some model refuses in a name.
pub(crate) fn cleaned(text: &str) -> String {
    text.replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "_")
}
