//! Files that exist only in memory.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use async_trait::async_trait;
use parking_lot::Mutex;
use plugwright_manifest::{EntryKind, ReadError};

use super::{Answers, ExecutorFileSystem, FileMetadata, within_limit};
use crate::{EnvironmentError, EnvironmentPath, PathStyle};

/// As many as Linux follows in one path.
const MAX_LINKS: usize = 40;

/// A file system in memory, with either path style. Clones share their files.
///
/// Names are matched exactly, in the Windows style too.
#[derive(Clone, Debug)]
pub struct MemoryFileSystem {
    top: EnvironmentPath,
    nodes: Arc<Mutex<Nodes>>,
}

/// The entries of each folder.
#[derive(Debug, Default)]
struct Nodes(HashMap<EnvironmentPath, BTreeMap<String, Node>>);

#[derive(Debug)]
enum Node {
    File(Vec<u8>),
    Folder,
    Link(String),
}

impl MemoryFileSystem {
    /// An empty file system, whose working folder is `/` or `C:\`.
    pub fn new(style: PathStyle) -> Self {
        Self { top: EnvironmentPath::top(style), nodes: Arc::default() }
    }

    /// Creates or replaces a file, and the folders above it.
    pub fn write(&self, path: &str, bytes: impl Into<Vec<u8>>) -> Result<(), EnvironmentError> {
        self.insert(path, Node::File(bytes.into()))
    }

    /// Creates a folder, and those above it.
    pub fn create_folder(&self, path: &str) -> Result<(), EnvironmentError> {
        self.insert(path, Node::Folder)
    }

    /// Creates or replaces a symbolic link. A relative `target` starts at the link's folder.
    pub fn link(&self, path: &str, target: &str) -> Result<(), EnvironmentError> {
        self.insert(path, Node::Link(target.to_owned()))
    }

    fn insert(&self, path: &str, mut node: Node) -> Result<(), EnvironmentError> {
        let mut path = self.top.resolve(path)?;
        let mut nodes = self.nodes.lock();
        while let Some(parent) = path.parent() {
            nodes.0.entry(parent.clone()).or_default().insert(path.name().to_owned(), node);
            path = parent;
            node = Node::Folder;
        }
        Ok(())
    }

    fn each<T>(
        &self,
        paths: &[EnvironmentPath],
        answer: impl Fn(&Nodes, EnvironmentPath, &Node) -> Result<T, ReadError>,
    ) -> Answers<T> {
        let nodes = self.nodes.lock();
        let found = paths.iter().map(|path| nodes.find(path));
        Ok(found.map(|found| found.and_then(|(real, node)| answer(&nodes, real, node))).collect())
    }
}

impl Nodes {
    /// The real path and what lies there, which is never a link.
    fn find(&self, path: &EnvironmentPath) -> Result<(EnvironmentPath, &Node), ReadError> {
        let mut path = path.clone();
        'links: for _ in 0..=MAX_LINKS {
            let parts: Vec<_> = path.parts().collect();
            let mut real = path.resolve("/").map_err(|_| ReadError::NotFound)?;
            let mut node = &Node::Folder;
            for (index, part) in parts.iter().enumerate() {
                if !matches!(node, Node::Folder) {
                    return Err(ReadError::NotAFolder);
                }
                let entry = self.0.get(&real).and_then(|entries| entries.get(*part));
                node = entry.ok_or(ReadError::NotFound)?;
                if let Node::Link(target) = node {
                    let target = real.resolve(target).map_err(|_| ReadError::NotFound)?;
                    path = target.follow(&parts[index + 1..].join("/"));
                    continue 'links;
                }
                real = real.follow(part);
            }
            return Ok((real, node));
        }
        Err(ReadError::Other("too many links lead to it".to_owned()))
    }
}

impl Node {
    fn describe(&self) -> FileMetadata {
        match self {
            Self::File(bytes) => FileMetadata::new(EntryKind::File, bytes.len() as u64),
            Self::Folder => FileMetadata::new(EntryKind::Folder, 0),
            Self::Link(_) => FileMetadata::new(EntryKind::Other, 0),
        }
    }
}

#[async_trait]
impl ExecutorFileSystem for MemoryFileSystem {
    async fn working_folder(&self) -> Result<EnvironmentPath, EnvironmentError> {
        Ok(self.top.clone())
    }

    async fn metadata(&self, paths: &[EnvironmentPath]) -> Answers<FileMetadata> {
        self.each(paths, |_, _, node| Ok(node.describe()))
    }

    async fn canonicalize(&self, paths: &[EnvironmentPath]) -> Answers<EnvironmentPath> {
        self.each(paths, |_, real, _| Ok(real))
    }

    async fn list(&self, folders: &[EnvironmentPath]) -> Answers<Vec<(String, EntryKind)>> {
        self.each(folders, |nodes, real, node| {
            let Node::Folder = node else { return Err(ReadError::NotAFolder) };
            let entries = nodes.0.get(&real).into_iter().flatten().map(|(name, node)| {
                let target = nodes.find(&real.clone().follow(name));
                (name.clone(), target.map_or(node, |(_, target)| target).describe().kind)
            });
            Ok(entries.collect())
        })
    }

    async fn read(&self, files: &[EnvironmentPath], limit: u64) -> Answers<Vec<u8>> {
        self.each(files, |_, _, node| match node {
            Node::File(bytes) => within_limit(bytes.clone(), limit),
            _ => Err(ReadError::NotAFile),
        })
    }
}
