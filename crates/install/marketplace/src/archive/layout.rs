//! The tree that an archive describes, checked in memory before any of it is written.

use std::collections::HashMap;

use plugwright_manifest::PackagePath;
use plugwright_manifest::limits::{
    ARCHIVE_NAME_BYTES, NESTING_LEVELS, PACKAGE_BYTES, PACKAGE_FILES,
};

use super::members::shown;
use super::{ArchiveError, Member, MemberKind};

const TOP: usize = 0;
/// Path parts followed for one link, past which it is taken to loop.
const MOST_STEPS: usize = 1024;
/// Bytes of link targets followed for all links together.
const MAX_FOLLOWED_BYTES: usize = 8 << 20;
/// A lone folder of one of these names is part of the plugin, unless a manifest lies in it.
const COMPONENTS: &[&str] = &["skills", "commands", "agents", "hooks"];
const MANIFESTS: &[&str] =
    &["plugin.json", ".codex-plugin", ".claude-plugin", ".cursor-plugin", "package.json"];

struct Node {
    name: String,
    parent: usize,
    kind: Kind,
}

enum Kind {
    /// Its entries, by lower-case name.
    Folder(HashMap<String, usize>),
    File(u64),
    Link(String),
}

pub(crate) struct Layout {
    nodes: Vec<Node>,
    bytes: u64,
    name_bytes: u64,
    files: usize,
    folders: usize,
}

impl Layout {
    pub(crate) fn new() -> Self {
        let top = Node { name: String::new(), parent: TOP, kind: Kind::Folder(HashMap::new()) };
        Self { nodes: vec![top], bytes: 0, name_bytes: 0, files: 0, folders: 0 }
    }

    pub(crate) fn add(&mut self, member: &Member) -> Result<(), ArchiveError> {
        if member.path.parts().count() > NESTING_LEVELS {
            return Err(ArchiveError::TooDeep);
        }
        let kind = match &member.kind {
            MemberKind::Folder => Kind::Folder(HashMap::new()),
            MemberKind::File { size, .. } => Kind::File(*size),
            MemberKind::Link(target) => Kind::Link(target.clone()),
            MemberKind::Copy(original) => {
                Kind::File(self.size_of(original).filter(|_| *original != member.path).ok_or_else(
                    || ArchiveError::Link {
                        path: shown(member.path.as_str()),
                        target: shown(original.as_str()),
                    },
                )?)
            }
        };
        self.name_bytes += member.path.as_str().len() as u64;
        if let Kind::Link(target) = &kind {
            self.name_bytes += target.len() as u64;
        }
        // A repeated member counts each time, since it is unpacked each time.
        *if matches!(kind, Kind::Folder(_)) { &mut self.folders } else { &mut self.files } += 1;
        if let Kind::File(size) = kind {
            self.bytes = self.bytes.saturating_add(size);
        }
        match member.path.parent() {
            Some(parent) => {
                let mut parts = parent.parts();
                let folder = parts.try_fold(TOP, |folder, part| {
                    self.place(folder, part, Kind::Folder(HashMap::new()))
                })?;
                self.place(folder, member.path.name(), kind)?;
            }
            None if matches!(kind, Kind::Folder(_)) => {}
            None => return Err(ArchiveError::Clash(member.path.to_string())),
        }
        if self.bytes > PACKAGE_BYTES {
            Err(ArchiveError::TooLarge)
        } else if self.files.max(self.folders) > PACKAGE_FILES
            || self.nodes.len() > 2 * PACKAGE_FILES
        {
            Err(ArchiveError::TooManyFiles)
        } else if self.name_bytes > ARCHIVE_NAME_BYTES {
            Err(ArchiveError::TooMuchMetadata)
        } else {
            Ok(())
        }
    }

    fn place(&mut self, folder: usize, name: &str, kind: Kind) -> Result<usize, ArchiveError> {
        let Some(known) = self.child(folder, name) else {
            let index = self.nodes.len();
            if let Kind::Folder(entries) = &mut self.nodes[folder].kind {
                entries.insert(name.to_lowercase(), index);
            }
            self.nodes.push(Node { name: name.to_owned(), parent: folder, kind });
            return Ok(index);
        };
        if self.nodes[known].name != name {
            return Err(ArchiveError::LetterCase(self.path_of(known), shown(name)));
        }
        match (&mut self.nodes[known].kind, kind) {
            (Kind::Folder(_), Kind::Folder(_)) => {}
            // As with `tar`, the later of two files stays.
            (Kind::File(size), Kind::File(later)) => *size = later,
            _ => return Err(ArchiveError::Clash(self.path_of(known))),
        }
        Ok(known)
    }

    fn child(&self, folder: usize, name: &str) -> Option<usize> {
        let Kind::Folder(entries) = &self.nodes[folder].kind else { return None };
        entries.get(&name.to_lowercase()).copied()
    }

    fn size_of(&self, file: &PackagePath) -> Option<u64> {
        let found = file.parts().try_fold(TOP, |folder, part| self.child(folder, part))?;
        if let Kind::File(size) = self.nodes[found].kind { Some(size) } else { None }
    }

    fn path_of(&self, node: usize) -> String {
        let upwards = std::iter::successors(Some(node), |node| Some(self.nodes[*node].parent));
        let mut names: Vec<_> =
            upwards.take_while(|node| *node != TOP).map(|node| &*self.nodes[node].name).collect();
        names.reverse();
        shown(&names.join("/"))
    }

    /// The one folder that holds everything, if it is not itself a part of the plugin.
    pub(super) fn wrapper(&self) -> Option<&str> {
        let Kind::Folder(entries) = &self.nodes[TOP].kind else { return None };
        let (name, only) = entries.iter().next().filter(|_| entries.len() == 1)?;
        let has_manifest = MANIFESTS.iter().any(|manifest| self.child(*only, manifest).is_some());
        let is_part = name.starts_with('.') || COMPONENTS.contains(&name.as_str()) && !has_manifest;
        let is_folder = matches!(self.nodes[*only].kind, Kind::Folder(_));
        (is_folder && !is_part).then_some(&self.nodes[*only].name)
    }

    /// Checks that there are files, and that every link ends inside `wrapper`, or else the top.
    pub(crate) fn finish(&self, wrapper: Option<&str>) -> Result<(), ArchiveError> {
        let root = wrapper.and_then(|name| self.child(TOP, name)).unwrap_or(TOP);
        let mut followed_bytes = 0;
        for (index, node) in self.nodes.iter().enumerate() {
            if followed_bytes > MAX_FOLLOWED_BYTES {
                return Err(ArchiveError::TooMuchMetadata);
            }
            if let Kind::Link(target) = &node.kind
                && self.follow(root, node.parent, target, &mut followed_bytes).is_none()
            {
                return Err(ArchiveError::Link {
                    path: self.path_of(index),
                    target: shown(target),
                });
            }
        }
        if self.files == 0 { Err(ArchiveError::Empty) } else { Ok(()) }
    }

    /// Walks as the system would, since `..` after a link is not the folder that holds the link.
    fn follow<'a>(
        &'a self,
        root: usize,
        mut folder: usize,
        target: &'a str,
        followed_bytes: &mut usize,
    ) -> Option<()> {
        let mut parts = |target: &'a str| {
            *followed_bytes += target.len();
            let is_relative = !target.is_empty()
                && !target.starts_with('/')
                && !target.contains(['\\', ':', '\0']);
            is_relative.then(|| target.split('/'))
        };
        // How far the walk is below the last folder that exists.
        let (mut pending, mut missing) = (vec![parts(target)?], 0_usize);
        for _ in 0..MOST_STEPS {
            let Some(rest) = pending.last_mut() else { return Some(()) };
            match rest.next() {
                None => drop(pending.pop()),
                Some("" | ".") => {}
                Some("..") if missing > 0 => missing -= 1,
                Some("..") => folder = (folder != root).then_some(self.nodes[folder].parent)?,
                Some(name) => match self.child(folder, name).filter(|_| missing == 0) {
                    Some(found) => match &self.nodes[found].kind {
                        Kind::Link(next) => pending.push(parts(next)?),
                        _ => folder = found,
                    },
                    None => missing += 1,
                },
            }
        }
        None
    }
}
