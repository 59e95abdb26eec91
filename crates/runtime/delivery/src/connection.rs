//! Which agent is given plugins, and in which folder.

use std::path::{Path, PathBuf};

use plugwright_manifest::CodingAgent;
use serde::{Deserialize, Serialize};

use crate::DeliveryError;
use crate::agents::{Agent, Links};

/// One agent's folder, either the user's or a project's.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Connection {
    pub(crate) agent: CodingAgent,
    /// It is stored, because a later command may lack the variable that chose it.
    pub(crate) folder: PathBuf,
    pub(crate) project: Option<PathBuf>,
}

impl Connection {
    /// The user's folder of this agent, where the agent itself would look for it.
    pub fn user(agent: CodingAgent) -> Result<Self, DeliveryError> {
        let moved = Agent::of(agent).folder_variable.and_then(|(name, below)| {
            let value = std::env::var_os(name).filter(|value| !value.is_empty())?;
            Some(PathBuf::from(value).join(below))
        });
        let folder = moved.or_else(|| Some(std::env::home_dir()?.join(agent.home_folder())));
        Ok(Self::in_folder(agent, &folder.ok_or(DeliveryError::NoUserFolder(agent))?))
    }

    /// The same, for an agent that is started with another folder.
    pub fn in_folder(agent: CodingAgent, folder: &Path) -> Self {
        let folder = std::path::absolute(folder).unwrap_or_else(|_| folder.to_owned());
        Self { agent, folder: folder.components().collect(), project: None }
    }

    /// The agent's folder in the project at `root`. It gets only that project's plugins.
    pub fn project(agent: CodingAgent, root: &Path) -> Self {
        let root = dunce::canonicalize(root).unwrap_or_else(|_| root.to_owned());
        Self { agent, folder: root.join(Agent::of(agent).project_folder), project: Some(root) }
    }

    /// The agent.
    pub fn agent(&self) -> CodingAgent {
        self.agent
    }

    /// The agent's folder.
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// The project's root, unless the connection is the user's.
    pub fn project_root(&self) -> Option<&Path> {
        self.project.as_deref()
    }

    /// Whether a delivered folder is a link to its copy.
    pub(crate) fn uses_links(&self) -> bool {
        let is_followed = match Agent::of(self.agent).follows_links {
            Links::Everywhere => true,
            Links::OutsideProjects => self.is_user(),
            Links::Nowhere => false,
        };
        cfg!(unix) && is_followed
    }

    pub(crate) fn is_user(&self) -> bool {
        self.project.is_none()
    }
}
