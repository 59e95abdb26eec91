//! The names by which a client of the whole gateway knows the router's tools.

use std::borrow::Cow;

use plugwright_turn::{Exposure, ToolRouter, ToolSpec};
use sha2::{Digest, Sha256};

/// Clients add a prefix of their own, so the router's is left off.
const ROUTER_PREFIX: &str = "mcp__";
/// Models take names of 64 characters, and Claude Code's prefix is the longest.
const MAX_NAME_BYTES: usize = 64 - "mcp__plugwright__".len();
const HASH_BYTES: usize = 4;
/// A long name keeps at least this much of its server's, and otherwise the tool's own part.
const MIN_SERVER_BYTES: usize = 8;

pub(crate) fn name_of(spec: &ToolSpec) -> Cow<'_, str> {
    let name = spec.name().strip_prefix(ROUTER_PREFIX).unwrap_or(spec.name());
    if name.len() <= MAX_NAME_BYTES {
        return name.into();
    }
    let room = MAX_NAME_BYTES - "_".len() - 2 * HASH_BYTES;
    // The router's names are ASCII, so they can be cut anywhere.
    let mut short = match name.split_once("__") {
        Some((server, tool)) => {
            let kept = room.saturating_sub(tool.len() + "__".len()).max(MIN_SERVER_BYTES);
            format!("{}__{tool}", &server[..kept.min(server.len())])
        }
        None => name.to_owned(),
    };
    short.truncate(room);
    format!("{short}_{}", hex::encode(&Sha256::digest(name)[..HASH_BYTES])).into()
}

pub(crate) fn is_offered(spec: &ToolSpec) -> bool {
    matches!(spec.exposure(), Exposure::Direct | Exposure::Deferred)
}

/// The tool that a client may call by this name. Its qualified name serves too.
pub(crate) fn find<'a>(router: &'a ToolRouter, name: &str) -> Option<&'a ToolSpec> {
    let offered = |name: &str| router.tool(name).filter(|spec| is_offered(spec));
    let shortened = || router.tools().iter().find(|spec| is_offered(spec) && name_of(spec) == name);
    offered(&[ROUTER_PREFIX, name].concat()).or_else(|| offered(name)).or_else(shortened)
}

/// Whether another tool answers to its name, as a server's does to that of a host's tool.
pub(crate) fn is_shadowed(router: &ToolRouter, spec: &ToolSpec) -> bool {
    router.tool(&[ROUTER_PREFIX, spec.name()].concat()).is_some_and(is_offered)
}
