//! What a process sees of the file system. Every backend builds its rules from this.
//!
//! The view starts empty, so whatever is not named here is not there. Its paths are free of links,
//! and are the same inside the sandbox as outside.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Component, Path, PathBuf};

use plugwright_manifest::{GrantedPath, PathBase, Permission, Permissions};

use crate::plan::PathRules;
use crate::{Places, protected, toolchain};

#[cfg(not(target_os = "macos"))]
const SYSTEM_FOLDERS: &[&str] = &[
    "/usr",
    "/bin",
    "/sbin",
    "/lib",
    "/lib32",
    "/lib64",
    "/libx32",
    "/etc",
    "/opt",
    "/nix/store",
    "/gnu/store",
    "/home/linuxbrew/.linuxbrew",
];
#[cfg(target_os = "macos")]
const SYSTEM_FOLDERS: &[&str] = &[
    "/usr",
    "/bin",
    "/sbin",
    "/etc",
    "/opt",
    "/nix/store",
    "/System/Library",
    "/System/Cryptexes",
    "/System/Volumes/Preboot/Cryptexes",
    "/Library/Apple",
    "/Library/Developer",
    "/Library/Frameworks",
    "/Applications/Xcode.app",
    "/var/db/timezone",
    "/var/select",
];
/// These lead to other processes and to devices, so no permission opens them.
const KERNEL_FOLDERS: &[&str] = &["/proc", "/sys", "/dev"];
/// How deep in `/etc` to look for what only root may read.
const MAX_SECRET_DEPTH: usize = 3;

/// What the kernel lets the process do with a path and all below it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Access {
    Hidden,
    Read,
    Own,
}

/// Whether the process may change a path.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Writing {
    /// It lies in one of the process's own folders.
    Own,
    /// A permission covers it.
    Granted,
    /// A permission would cover it, if it were not protected.
    Protected,
    NotGranted,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct View {
    /// The deepest rule above a path decides. The order puts a folder before what is in it.
    pub(crate) rules: BTreeMap<PathBuf, Access>,
    /// Other spellings that the process is given, and the paths that they lead to.
    pub(crate) links: BTreeMap<PathBuf, PathBuf>,
    /// What the permissions let it change. To the kernel these are read-only.
    pub(crate) writable: Vec<PathBuf>,
    /// What is protected besides the files that have a protected name.
    pub(crate) protected: Vec<PathBuf>,
    pub(crate) project: Option<PathBuf>,
    pub(crate) user_home: Option<PathBuf>,
    /// The user's home and that of this process's account. They differ in a service with many users.
    homes: Vec<PathBuf>,
    pub(crate) private: Option<PathBuf>,
    /// The folders in which a plugin or a repository may have planted a link.
    untrusted: Vec<PathBuf>,
}

impl View {
    /// It reads folders, so it blocks.
    pub(crate) fn new(places: &Places, permissions: &Permissions) -> Self {
        let real = |path: &PathBuf| fs::canonicalize(path).ok();
        let mut view = Self {
            user_home: places.user_home.as_ref().and_then(real),
            private: places.private.as_ref().and_then(real),
            ..Self::default()
        };
        view.homes.extend(view.user_home.clone());
        // An account without a home has the root in its place, which cannot be hidden.
        let of_account = std::env::home_dir().as_ref().and_then(real);
        view.homes.extend(of_account.filter(|home| home.parent().is_some()));
        view.homes.dedup();
        for folder in SYSTEM_FOLDERS {
            view.show(Path::new(folder));
        }
        for hidden in view.homes.iter().chain(&view.private) {
            view.rules.insert(hidden.clone(), Access::Hidden);
        }
        view.add_untrusted(&places.package, Access::Read);
        for folder in &places.own {
            view.add_untrusted(folder, Access::Own);
        }
        if let Some(spelling) = &places.project
            && let Some(project) = real(spelling).filter(|project| view.is_fit_project(project))
        {
            view.add_untrusted(spelling, Access::Read);
            view.project = Some(project);
        }
        view.add_permissions(places, permissions);
        for path in &places.readable {
            view.show(path);
        }
        view
    }

    /// Adds what `program` and the usual interpreters run from, and hides the machine's secrets.
    pub(crate) fn prepare_to_run(&mut self, program: &Path) {
        // What lies in the plugin's own folders could be a link to anything.
        let is_own = |folder: &Path| {
            fs::canonicalize(folder).is_ok_and(|real| self.access(&real) == Access::Own)
        };
        let program = if program.ancestors().any(is_own) { None } else { Some(program) };
        for path in toolchain::paths(program, &self.homes) {
            self.show(&path);
        }
        let mut secrets = Vec::new();
        if let Ok(folder) = fs::canonicalize("/etc") {
            find_root_only(&folder, MAX_SECRET_DEPTH, &mut secrets);
        }
        for secret in secrets {
            self.rules.entry(secret).or_insert(Access::Hidden);
        }
    }

    pub(crate) fn access(&self, path: &Path) -> Access {
        path.ancestors().find_map(|outer| self.rules.get(outer).copied()).unwrap_or(Access::Hidden)
    }

    pub(crate) fn writing(&self, path: &Path) -> Writing {
        if self.access(path) == Access::Own {
            return Writing::Own;
        }
        if !self.writable.iter().any(|granted| path.starts_with(granted)) {
            return Writing::NotGranted;
        }
        if self.is_protected(path) { Writing::Protected } else { Writing::Granted }
    }

    /// Whether no permission could make the path writable.
    pub(crate) fn is_protected(&self, path: &Path) -> bool {
        // A project may itself lie in a protected folder, as Claude Code's work trees do.
        let in_project = self.project.as_ref().and_then(|project| path.strip_prefix(project).ok());
        in_project.unwrap_or(path).iter().any(protected::is_name)
            || self.protected.iter().chain(&self.private).any(|outer| path.starts_with(outer))
    }

    /// Whether moving or replacing this folder would move something that is protected.
    pub(crate) fn holds_protected(&self, folder: &Path) -> bool {
        self.protected.iter().chain(&self.private).any(|inner| inner.starts_with(folder))
    }

    /// Landlock can only allow, so a folder with something hidden inside is allowed entry by entry.
    pub(crate) fn path_rules(&self) -> PathRules {
        let mut rules = PathRules::default();
        for (path, access) in &self.rules {
            match access {
                Access::Own => rules.writable.push(path.clone()),
                Access::Read => self.allow_around_hidden(path, &mut rules),
                Access::Hidden => {}
            }
        }
        rules
    }

    fn allow_around_hidden(&self, path: &Path, rules: &mut PathRules) {
        let mut inside =
            self.rules.range(path.to_owned()..).take_while(|(inner, _)| inner.starts_with(path));
        if !inside.any(|(_, access)| *access == Access::Hidden) {
            rules.readable.push(path.to_owned());
            return;
        }
        rules.listed.push(path.to_owned());
        for entry in fs::read_dir(path).into_iter().flatten().flatten() {
            let is_link = entry.file_type().map_or(true, |kind| kind.is_symlink());
            if !is_link && !self.rules.contains_key(&entry.path()) {
                self.allow_around_hidden(&entry.path(), rules);
            }
        }
    }

    /// An agent that is started in the user's home, or in the temporary folder, has no project.
    fn is_fit_project(&self, project: &Path) -> bool {
        let shared = [std::env::temp_dir(), "/tmp".into()];
        let shared = shared.iter().filter_map(|folder| fs::canonicalize(folder).ok());
        let holds_too_much =
            shared.chain(self.homes.clone()).any(|folder| folder.starts_with(project));
        !holds_too_much && self.can_be_granted(project)
    }

    pub(crate) fn can_be_granted(&self, path: &Path) -> bool {
        !self.private.as_ref().is_some_and(|private| path.starts_with(private))
            && !KERNEL_FOLDERS.iter().any(|folder| path.starts_with(folder))
    }

    fn add_permissions(&mut self, places: &Places, permissions: &Permissions) {
        for permission in permissions.iter() {
            if let Permission::Write(path) = permission
                && let Some(granted) = self.grant(places, path, true)
            {
                self.untrusted.push(granted.clone());
                self.writable.push(granted);
            }
        }
        for permission in permissions.iter() {
            if let Permission::Read(path) = permission {
                self.grant(places, path, false);
            }
        }
        if !self.writable.is_empty() {
            self.protected.extend(self.project.iter().flat_map(|root| protected::aliases_in(root)));
            self.protected.extend(self.homes.iter().flat_map(|root| protected::in_user_home(root)));
        }
    }

    /// Shows a granted path, and returns where it really is.
    fn grant(&mut self, places: &Places, path: &GrantedPath, is_writable: bool) -> Option<PathBuf> {
        let mut spelling = match path.base() {
            PathBase::Project => self.project.clone()?,
            PathBase::Home => places.user_home.clone()?,
            PathBase::Root => PathBuf::from("/"),
        };
        spelling.extend(path.names());
        let real = self.resolve(&spelling).filter(|real| self.can_be_granted(real))?;
        // A folder that is made later could not be shown any more.
        let is_missing_folder = is_writable && !real.exists() && real.extension().is_none();
        if is_missing_folder && self.access(&real) == Access::Hidden && !self.is_protected(&real) {
            fs::create_dir_all(&real).ok()?;
        }
        if real.exists() {
            if self.access(&real) == Access::Hidden {
                self.rules.insert(real.clone(), Access::Read);
            }
            self.link(&spelling, &real);
        }
        Some(real)
    }

    fn add_untrusted(&mut self, spelling: &Path, access: Access) {
        let Ok(real) = fs::canonicalize(spelling) else { return };
        if self.access(&real) != access {
            self.rules.insert(real.clone(), access);
        }
        self.link(spelling, &real);
        self.untrusted.push(real);
    }

    /// Makes a path readable, unless it is itself to be hidden.
    fn show(&mut self, spelling: &Path) {
        let Some(real) = self.resolve(spelling).filter(|real| real.exists()) else { return };
        if self.access(&real) == Access::Hidden {
            self.rules.entry(real.clone()).or_insert(Access::Read);
        }
        self.link(spelling, &real);
    }

    fn link(&mut self, spelling: &Path, real: &Path) {
        if spelling != real && !spelling.components().any(|part| part == Component::ParentDir) {
            self.links.insert(spelling.to_owned(), real.to_owned());
        }
    }

    /// Where a path really is, unless a link leads it out of a folder that is not trusted.
    fn resolve(&self, spelling: &Path) -> Option<PathBuf> {
        let real = real_path(spelling)?;
        if real == spelling {
            return Some(real);
        }
        let passed: Vec<_> = spelling.ancestors().skip(1).flat_map(fs::canonicalize).collect();
        let is_left = |folder: &PathBuf| {
            !real.starts_with(folder) && passed.iter().any(|step| step.starts_with(folder))
        };
        if self.untrusted.iter().any(is_left) { None } else { Some(real) }
    }
}

/// An absolute path without links. Its last parts need not exist.
pub(crate) fn real_path(path: &Path) -> Option<PathBuf> {
    if !path.is_absolute() {
        return None;
    }
    path.ancestors().find_map(|existing| {
        let mut real = fs::canonicalize(existing).ok()?;
        real.extend(path.strip_prefix(existing).ok()?);
        Some(toolchain::normalize(&real))
    })
}

/// A host that runs as root owns `/etc/shadow` and the machine's keys, and so would its plugins.
#[cfg(unix)]
fn find_root_only(folder: &Path, depth: usize, found: &mut Vec<PathBuf>) {
    use std::os::unix::fs::MetadataExt;
    if !rustix::process::geteuid().is_root() {
        return;
    }
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        // Most entries are links to certificates and programs, which need no further look.
        if entry.file_type().is_ok_and(|kind| kind.is_symlink()) {
            continue;
        }
        let Ok(metadata) = entry.metadata() else { continue };
        if metadata.mode() & 0o004 == 0 {
            found.push(entry.path());
        } else if metadata.is_dir() && depth > 1 {
            find_root_only(&entry.path(), depth - 1, found);
        }
    }
}

#[cfg(not(unix))]
fn find_root_only(_: &Path, _: usize, _: &mut Vec<PathBuf>) {}
