//! The names under which a tool is shown.

use sha2::{Digest, Sha256};

use crate::Tool;

const MAX_LENGTH: usize = 64;
const PREFIX: &str = "mcp__";
const HASH_BYTES: usize = 4;
/// When both parts are long, the server keeps this much and the tool the rest.
const MIN_SERVER_LENGTH: usize = 16;

impl Tool {
    /// The name that the tool gets if its qualified name is too long, or taken by another tool.
    pub fn hashed_name(&self) -> String {
        let room = MAX_LENGTH - 1 - 2 * HASH_BYTES;
        let name = sanitize(&self.name);
        let server = self.server.as_deref().map(sanitize).map(|mut server| {
            server.truncate(
                (room - PREFIX.len() - 2).saturating_sub(name.len()).max(MIN_SERVER_LENGTH),
            );
            server
        });
        let mut kept = qualified_name(server.as_deref(), &name);
        kept.truncate(room);
        let server = self.server.as_deref().unwrap_or_default();
        let hash = Sha256::digest([server, &self.name].join("\0"));
        format!("{kept}_{}", hex::encode(&hash[..HASH_BYTES]))
    }

    /// Its own name, its qualified and hashed ones and its aliases, each also as the gateway shows it.
    pub(crate) fn known_names(&self) -> Vec<String> {
        let mut names = vec![self.name.clone()];
        let qualified = [qualified_name(self.server.as_deref(), &self.name), self.hashed_name()];
        for name in qualified.into_iter().chain(self.aliases.iter().cloned()) {
            if let Some(unprefixed) = name.strip_prefix(PREFIX) {
                names.push(unprefixed.to_owned());
            }
            names.push(name);
        }
        names
    }
}

fn qualified_name(server: Option<&str>, name: &str) -> String {
    server.map_or_else(|| name.to_owned(), |server| format!("{PREFIX}{server}__{name}"))
}

/// The text with `_` for each character that some model refuses in a name.
pub(crate) fn sanitize(text: &str) -> String {
    text.replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "_")
}
