//! The tree that an archive describes, checked in memory before any of it is written.

use std::collections::HashMap;

use plugwright_manifest::Dialect;
use plugwright_manifest::PackagePath;
use plugwright_manifest::limits::{
    ARCHIVE_NAME_BYTES, NESTING_LEVELS, PACKAGE_BYTES, PACKAGE_FILES,
};

use super::members::display_name;
use super::{ArchiveError, Member, MemberKind};

const ROOT: usize = 0;
/// How many path components one link may resolve through before it counts as a loop.
const MAX_LINK_STEPS: usize = 1024;
/// Bytes of link targets followed for all links together.
const MAX_FOLLOWED_BYTES: usize = 8 << 20;
/// A lone folder of one of these names is part of the plugin, unless a manifest lies in it.
const COMPONENTS: &[&str] = &["skills", "commands", "agents", "hooks"];

struct Node {
    name: String,
    parent: usize,
    kind: Kind,
}

enum Kind {
    /// The folder's entries, by lower-case name.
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
        let top = Node { name: String::new(), parent: ROOT, kind: Kind::Folder(HashMap::new()) };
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
            MemberKind::Copy(original) => match self.size_of(original) {
                Some(size) if *original != member.path => Kind::File(size),
                _ => {
                    let path = display_name(member.path.as_str());
                    return Err(ArchiveError::Link {
                        path,
                        target: display_name(original.as_str()),
                    });
                }
            },
        };
        self.name_bytes += member.path.as_str().len() as u64;
        if let Kind::Link(target) = &kind {
            self.name_bytes += target.len() as u64;
        }
        // A repeated member counts each time, since it is unpacked each time.
        if matches!(kind, Kind::Folder(_)) {
            self.folders += 1;
        } else {
            self.files += 1;
        }
        if let Kind::File(size) = kind {
            self.bytes = self.bytes.saturating_add(size);
        }
        match member.path.parent() {
            Some(parent) => {
                let mut folder = ROOT;
                for part in parent.parts() {
                    folder = self.insert(folder, part, Kind::Folder(HashMap::new()))?;
                }
                self.insert(folder, member.path.name(), kind)?;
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

    fn insert(&mut self, folder: usize, name: &str, kind: Kind) -> Result<usize, ArchiveError> {
        let Some(known) = self.child(folder, name) else {
            let index = self.nodes.len();
            if let Kind::Folder(entries) = &mut self.nodes[folder].kind {
                entries.insert(name.to_lowercase(), index);
            }
            self.nodes.push(Node { name: name.to_owned(), parent: folder, kind });
            return Ok(index);
        };
        if self.nodes[known].name != name {
            return Err(ArchiveError::LetterCase(self.path_of(known), display_name(name)));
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
        let found = file.parts().try_fold(ROOT, |folder, part| self.child(folder, part))?;
        if let Kind::File(size) = self.nodes[found].kind { Some(size) } else { None }
    }

    fn path_of(&self, node: usize) -> String {
        let upwards = std::iter::successors(Some(node), |node| Some(self.nodes[*node].parent));
        let mut names: Vec<_> =
            upwards.take_while(|node| *node != ROOT).map(|node| &*self.nodes[node].name).collect();
        names.reverse();
        display_name(&names.join("/"))
    }

    /// The single top-level folder that wraps the plugin, if there is one.
    pub(super) fn wrapper(&self) -> Option<&str> {
        let Kind::Folder(entries) = &self.nodes[ROOT].kind else { return None };
        let mut entries = entries.iter();
        let (Some((name, only)), None) = (entries.next(), entries.next()) else { return None };
        let markers = Dialect::manifest_files().filter_map(|(_, file)| file.split('/').next());
        let has_manifest =
            markers.chain(["package.json"]).any(|marker| self.child(*only, marker).is_some());
        let is_part = name.starts_with('.') || COMPONENTS.contains(&name.as_str()) && !has_manifest;
        let is_folder = matches!(self.nodes[*only].kind, Kind::Folder(_));
        if is_folder && !is_part { Some(&self.nodes[*only].name) } else { None }
    }

    /// Checks that there are files, and that every link ends inside `wrapper`, or else the top.
    pub(crate) fn finish(&self, wrapper: Option<&str>) -> Result<(), ArchiveError> {
        let root = wrapper.and_then(|name| self.child(ROOT, name)).unwrap_or(ROOT);
        let mut followed_bytes = 0;
        for (index, node) in self.nodes.iter().enumerate() {
            if followed_bytes > MAX_FOLLOWED_BYTES {
                return Err(ArchiveError::TooMuchMetadata);
            }
            if let Kind::Link(target) = &node.kind
                && self.resolve_link(root, node.parent, target, &mut followed_bytes).is_none()
            {
                let path = self.path_of(index);
                return Err(ArchiveError::Link { path, target: display_name(target) });
            }
        }
        if self.files == 0 { Err(ArchiveError::Empty) } else { Ok(()) }
    }

    /// Resolves a link as the system would, where `..` after a link is the parent of its target.
    /// Returns `None` if the link leaves `root` or loops.
    fn resolve_link<'a>(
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
            if is_relative { Some(target.split('/')) } else { None }
        };
        let mut pending = vec![parts(target)?];
        // How many levels the walk is below the last folder that exists.
        let mut missing = 0_usize;
        for _ in 0..MAX_LINK_STEPS {
            let Some(rest) = pending.last_mut() else { return Some(()) };
            match rest.next() {
                None => {
                    pending.pop();
                }
                Some("" | ".") => {}
                Some("..") if missing > 0 => missing -= 1,
                Some("..") if folder == root => return None,
                Some("..") => folder = self.nodes[folder].parent,
                Some(_) if missing > 0 => missing += 1,
                Some(name) => match self.child(folder, name) {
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
