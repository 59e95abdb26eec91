//! A process's view of the machine, built by bubblewrap.
//!
//! The view starts empty. The system's programs, the interpreter, the package and its data are
//! added, so whatever is not named here is not there.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::limit::Limit;
use super::probe::{self, ProbeCache};
use super::toolchain;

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
const BASE_OPTIONS: &[&str] = &[
    "--unshare-all",
    "--die-with-parent",
    "--new-session",
    "--cap-drop",
    "ALL",
    "--clearenv",
    "--proc",
    "/proc",
    "--dev",
    "/dev",
];
/// How deep in `/etc` to look for what only its owner may read.
const MAX_SECRET_DEPTH: usize = 3;

#[derive(Clone)]
pub(crate) struct Bubblewrap {
    pub(crate) program: PathBuf,
    can_limit_tmp: bool,
}

/// What one service sees.
pub(crate) struct View {
    pub(crate) program: PathBuf,
    pub(crate) package: PathBuf,
    /// Folders of the host, and where they appear.
    pub(crate) writable: Vec<(PathBuf, PathBuf)>,
    pub(crate) readable: Vec<PathBuf>,
    /// To be hidden like the user's home, even inside a folder that is seen.
    pub(crate) private: Vec<PathBuf>,
    pub(crate) tmp_bytes: u64,
    pub(crate) has_network: bool,
}

enum Mount {
    Read,
    Write(PathBuf),
    Link(PathBuf),
    Hide { is_folder: bool },
}

impl Bubblewrap {
    /// Runs bubblewrap once, since it may be installed where namespaces are forbidden.
    pub(crate) fn find(name: &str) -> Result<Self, String> {
        static CACHE: ProbeCache<Bubblewrap> = ProbeCache::new();
        if !cfg!(target_os = "linux") {
            return Err("bubblewrap runs only on Linux".to_owned());
        }
        CACHE.get_or_try(vec![name.to_owned()], || {
            let program = probe::find_program(name)?;
            let attempt = |size: &[&str]| {
                let mut command = Command::new(&program);
                command
                    .args(["--ro-bind", "/", "/"])
                    .args(BASE_OPTIONS)
                    .args(size)
                    .args(["--tmpfs", "/tmp", "/bin/sh", "-c", ":"]);
                probe::output(&mut command)
            };
            let can_limit_tmp = attempt(&["--size", "1048576"]).is_ok();
            if !can_limit_tmp {
                attempt(&[]).map_err(|cause| format!("bubblewrap does not work here: {cause}"))?;
            }
            Ok(Self { program, can_limit_tmp })
        })
    }

    pub(super) fn enforces(&self, limit: Limit) -> Result<String, String> {
        match limit {
            Limit::Tmp if !self.can_limit_tmp => Err("this bubblewrap has no `--size`".to_owned()),
            _ => Ok("bubblewrap".to_owned()),
        }
    }

    /// The options that build the view. It reads folders, so it blocks.
    pub(crate) fn options(&self, view: &View) -> Vec<String> {
        let text = |path: &Path| path.to_string_lossy().into_owned();
        let mut options: Vec<String> =
            BASE_OPTIONS.iter().map(|option| (*option).to_owned()).collect();
        let mut add = |words: &[&str]| options.extend(words.iter().map(|word| (*word).to_owned()));
        if view.has_network {
            add(&["--share-net"]);
        }
        if self.can_limit_tmp {
            add(&["--size", &view.tmp_bytes.to_string()]);
        }
        add(&["--tmpfs", "/tmp"]);
        let mounts = mounts(view);
        for (place, mount) in &mounts {
            let place = &text(place);
            match mount {
                Mount::Read => add(&["--ro-bind", place, place]),
                Mount::Write(source) => add(&["--bind", &text(source), place]),
                Mount::Link(target) => add(&["--symlink", &text(target), place]),
                Mount::Hide { is_folder: true } => add(&["--tmpfs", place]),
                Mount::Hide { is_folder: false } => add(&["--ro-bind", "/dev/null", place]),
            }
        }
        // Otherwise each of these would be one more `/tmp`, of any size.
        for (place, _) in
            mounts.iter().filter(|(_, mount)| matches!(mount, Mount::Hide { is_folder: true }))
        {
            add(&["--remount-ro", &text(place)]);
        }
        add(&["--remount-ro", "/", "--chdir", &text(&view.package)]);
        options
    }
}

/// Each place and what is put there, outer ones first.
fn mounts(view: &View) -> Vec<(PathBuf, Mount)> {
    let user_home = std::env::home_dir();
    let private: Vec<_> = view
        .private
        .iter()
        .chain(&user_home)
        .filter_map(|path| fs::canonicalize(path).ok())
        .collect();
    let mut mounts: Vec<_> = SYSTEM_FOLDERS
        .iter()
        .map(PathBuf::from)
        .filter(|path| path.exists())
        .map(|path| {
            let mount = fs::read_link(&path).map_or(Mount::Read, Mount::Link);
            (path, mount)
        })
        .collect();
    mounts.push((view.package.clone(), Mount::Read));

    // An interpreter finds its library by following the link that it was started by.
    let toolchain = toolchain::paths(&view.program, user_home.as_deref()).into_iter().map(|path| {
        match fs::read_link(&path) {
            Ok(target) if path.is_file() => (path, Mount::Link(target)),
            _ => (path, Mount::Read),
        }
    });
    // `resolv.conf` is often a link into `/run`.
    let resolver = if view.has_network { fs::canonicalize("/etc/resolv.conf").ok() } else { None };
    let readable = view.readable.iter().filter(|path| path.is_absolute() && path.exists()).cloned();
    for (path, mount) in readable.chain(resolver).map(|path| (path, Mount::Read)).chain(toolchain) {
        let is_seen = |(outer, _): &(PathBuf, Mount)| {
            path.starts_with(outer)
                && !private.iter().any(|hidden| {
                    path.starts_with(hidden) && hidden.starts_with(outer) && hidden != outer
                })
        };
        if !mounts.iter().any(is_seen) {
            mounts.push((path, mount));
        }
    }

    let mut hidden = Vec::new();
    for (place, _) in mounts.iter().filter(|(_, mount)| matches!(mount, Mount::Read)) {
        let Ok(source) = fs::canonicalize(place) else { continue };
        let inside = private.iter().filter_map(|path| path.strip_prefix(&source).ok());
        let inside = inside.filter(|rest| *place != view.package || !rest.as_os_str().is_empty());
        hidden.extend(inside.map(|rest| place.join(rest)));
    }
    find_owner_only(Path::new("/etc"), MAX_SECRET_DEPTH, &mut hidden);
    hidden.sort();
    hidden.dedup();
    mounts.extend(hidden.into_iter().map(|path| {
        let is_folder = path.is_dir();
        (path, Mount::Hide { is_folder })
    }));
    mounts.extend(
        view.writable.iter().map(|(source, place)| (place.clone(), Mount::Write(source.clone()))),
    );
    mounts.sort_by_key(|(place, _)| place.components().count());
    mounts
}

/// A host that runs as root owns `/etc/shadow` and the machine's keys, and so would its services.
#[cfg(unix)]
fn find_owner_only(folder: &Path, depth: usize, found: &mut Vec<PathBuf>) {
    use std::os::unix::fs::MetadataExt;
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        let Ok(metadata) = entry.metadata() else { continue };
        if metadata.mode() & 0o004 == 0 && metadata.uid() == rustix::process::geteuid().as_raw() {
            found.push(entry.path());
        } else if metadata.is_dir() && depth > 1 {
            find_owner_only(&entry.path(), depth - 1, found);
        }
    }
}

#[cfg(not(unix))]
fn find_owner_only(_: &Path, _: usize, _: &mut Vec<PathBuf>) {}
