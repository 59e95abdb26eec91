//! `plugwright.agents`, in which a project names the agents that `sync` connects for each teammate.

use std::path::Path;

use plugwright_manifest::{CodingAgent, text};
use plugwright_store::StoreError;

use crate::{DeliveryError, disk};

const FILE: &str = "plugwright.agents";
const HEADER: &str = "# `plugwright sync` gives this project's plugins to these agents.\n";

/// A line that names no agent is skipped, since a later release may know more of them.
pub(crate) fn agents(project: &Path) -> Result<Vec<CodingAgent>, DeliveryError> {
    let bytes = read(&project.join(FILE))?.unwrap_or_default();
    Ok(text::decode(&bytes).0.lines().filter_map(|line| CodingAgent::find(line.trim())).collect())
}

pub(crate) fn set(
    project: &Path,
    agent: CodingAgent,
    is_listed: bool,
) -> Result<(), DeliveryError> {
    let path = project.join(FILE);
    disk::clear_staging(&path);
    if agents(project)?.contains(&agent) == is_listed {
        return Ok(());
    }
    let bytes = read(&path)?.unwrap_or_else(|| HEADER.into());
    let (old, _) = text::decode(&bytes);
    let others =
        old.split_inclusive('\n').filter(|line| CodingAgent::find(line.trim()) != Some(agent));
    let mut new: String = others.collect();
    if is_listed {
        let separator = if new.is_empty() || new.ends_with('\n') { "" } else { "\n" };
        new += &format!("{separator}{}\n", agent.key());
    }
    if new.trim() == HEADER.trim() {
        return Ok(disk::remove(&path)?);
    }
    Ok(disk::write(&path, new.as_bytes(), false)?)
}

fn read(path: &Path) -> Result<Option<Vec<u8>>, DeliveryError> {
    if path.is_symlink() {
        return Err(DeliveryError::OutsideProject(path.to_owned()));
    }
    Ok(disk::read(path).map_err(|error| StoreError::io("read", path.to_owned(), error))?)
}
