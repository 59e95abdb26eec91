//! One walk over a plugin's folder, for its size and its links.

use std::fs;
use std::path::PathBuf;

use plugwright_manifest::limits::{NESTING_LEVELS, PACKAGE_BYTES, PACKAGE_FILES};
use plugwright_manifest::{Diagnostic, PackagePath};

use crate::codes;
use crate::files::PluginFiles;

#[derive(Default)]
pub(crate) struct FolderScan {
    /// Regular files, sorted. Links are not followed.
    pub(crate) files: Vec<PackagePath>,
    /// Each link and its target as written, sorted.
    pub(crate) links: Vec<(PackagePath, PathBuf)>,
    pub(crate) diagnostics: Vec<Diagnostic>,
}

impl FolderScan {
    pub(crate) fn of(files: &PluginFiles) -> Self {
        let mut scan = Self::default();
        let excess = scan.walk(files).err();
        scan.files.sort();
        scan.links.sort();
        scan.diagnostics.extend(scan.links.iter().filter_map(|(link, _)| dropped(files, link)));
        if let Some(limit) = excess {
            let message = format!("the folder is past the limit of {limit}");
            let hint = "keep build output and caches out of what is published";
            scan.diagnostics
                .push(Diagnostic::new(codes::PACKAGE_TOO_LARGE, message).with_hint(hint));
        }
        scan
    }

    /// Stops at the first limit that is passed, and names it.
    fn walk(&mut self, files: &PluginFiles) -> Result<(), String> {
        let mut folders = vec![PackagePath::ROOT];
        let mut bytes = 0_u64;
        let mut count = 0;
        while let Some(folder) = folders.pop() {
            if folder.parts().count() > NESTING_LEVELS {
                return Err(format!("{NESTING_LEVELS} levels of folders"));
            }
            for entry in fs::read_dir(folder.under(&files.root)).into_iter().flatten().flatten() {
                let path = folder
                    .child(&entry.file_name().to_string_lossy())
                    .filter(|path| path.name() != ".git");
                let (Some(path), Ok(metadata)) = (path, entry.metadata()) else { continue };
                if metadata.is_dir() {
                    folders.push(path);
                    count += 1;
                } else if let Ok(target) = fs::read_link(entry.path()) {
                    self.links.push((path, target));
                } else if metadata.is_file() {
                    self.files.push(path);
                    bytes = bytes.saturating_add(metadata.len());
                }
                if bytes > PACKAGE_BYTES {
                    return Err(format!("{} GiB", PACKAGE_BYTES >> 30));
                } else if count.max(self.files.len() + self.links.len()) > PACKAGE_FILES {
                    return Err(format!("{PACKAGE_FILES} files"));
                }
            }
        }
        Ok(())
    }
}

fn dropped(files: &PluginFiles, link: &PackagePath) -> Option<Diagnostic> {
    let place = link.under(&files.root);
    let cause = match dunce::canonicalize(&place) {
        Err(_) => "leads nowhere",
        Ok(real) if !real.starts_with(&files.boundary) => "leads outside",
        Ok(real) if place.starts_with(&real) => "loops",
        Ok(_) => return None,
    };
    let message = format!("`{link}` would not be installed: it is a link that {cause}");
    Some(Diagnostic::new(plugwright_store::codes::NOT_COPIED, message).in_file(link))
}
