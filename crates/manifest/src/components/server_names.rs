//! Which of several MCP servers with one name is used.

use std::collections::BTreeMap;

use crate::McpServerDeclaration;

/// An enabled server that asks for its name.
#[derive(Clone, Copy, Debug)]
pub struct ServerClaim<'a, Owner> {
    /// The server.
    pub server: &'a McpServerDeclaration,
    /// Whether its plugin is trusted.
    pub is_trusted: bool,
    /// Whatever the caller knows the server or its plugin by.
    pub owner: Owner,
}

/// The server that each name goes to.
#[derive(Clone, Debug)]
pub struct ServerNames<'a, Owner> {
    /// The server in use, by name.
    pub winners: BTreeMap<&'a str, ServerClaim<'a, Owner>>,
    /// The servers whose name went to one with other settings. An exact copy is not listed.
    pub shadowed: Vec<ServerClaim<'a, Owner>>,
}

impl<'a, Owner> ServerNames<'a, Owner> {
    /// Gives each name to its first trusted claim or, if none is trusted, to its first claim.
    pub fn assign(mut claims: Vec<ServerClaim<'a, Owner>>) -> Self {
        claims.sort_by_key(|claim| !claim.is_trusted);
        let mut names = Self { winners: BTreeMap::new(), shadowed: Vec::new() };
        for claim in claims {
            match names.winners.get(claim.server.name.as_str()) {
                Some(winner) if winner.server == claim.server => {}
                Some(_) => names.shadowed.push(claim),
                None => {
                    names.winners.insert(&claim.server.name, claim);
                }
            }
        }
        names
    }
}
