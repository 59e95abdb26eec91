//! What a model gets of servers besides their tools: instructions, resources, prompts and skills.
//!
//! A thread with a peer gets none of this, because its own client has the protocol for it.

mod instructions;
mod skills;
mod tools;

use std::sync::Arc;

use plugwright_registry::{ExtensionContext, ExtensionRegistryBuilder};

use crate::access::Access;
use crate::thread::ClientThread;

pub(crate) fn install(builder: &mut ExtensionRegistryBuilder, access: &Arc<Access>) {
    builder
        .add_context(instructions::Instructions(access.clone()))
        .add_skills(skills::ServedSkills::new(access.clone()))
        .add_tools(tools::ContentTools::new(access.clone()));
}

fn has_peer(context: &ExtensionContext) -> bool {
    ClientThread::of(context).peer().is_some()
}
