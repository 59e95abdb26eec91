//! The view as bubblewrap's mounts, in namespaces of its own for processes and the network.

use std::path::{Path, PathBuf};
use std::process::Command;

use crate::probe::{self, ProbeCache};
use crate::view::{Access, View};
use crate::{Network, Profile};

const BASE_OPTIONS: &[&str] =
    &["--unshare-all", "--die-with-parent", "--new-session", "--cap-drop", "ALL", "--clearenv"];
const KERNEL_MOUNTS: &[&str] = &["--proc", "/proc", "--dev", "/dev"];
pub(crate) const INNER_TMP: &str = "/tmp";

#[derive(Clone, Debug)]
pub(crate) struct Bubblewrap {
    pub(crate) program: PathBuf,
    pub(crate) can_limit_tmp: bool,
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
                command.args(["--ro-bind", "/", "/"]).args(BASE_OPTIONS).args(KERNEL_MOUNTS);
                command.args(size).args(["--tmpfs", INNER_TMP, "/bin/sh", "-c", ":"]);
                probe::output(&mut command)
            };
            let can_limit_tmp = attempt(&["--size", "1048576"]).is_ok();
            if !can_limit_tmp {
                attempt(&[]).map_err(|cause| format!("bubblewrap does not work here: {cause}"))?;
            }
            Ok(Self { program, can_limit_tmp })
        })
    }

    /// The options that build the view. `extra` has files to show, each with its place inside.
    pub(crate) fn options(
        &self,
        profile: &Profile,
        view: &View,
        extra: &[(&Path, &str)],
    ) -> Vec<String> {
        let mut options = Vec::new();
        let mut add = |words: &[&str]| options.extend(words.iter().map(|word| (*word).to_owned()));
        add(BASE_OPTIONS);
        add(KERNEL_MOUNTS);
        if matches!(profile.network, Network::Host) {
            add(&["--share-net"]);
        }
        if self.can_limit_tmp
            && let Some(bytes) = profile.tmp_bytes
        {
            add(&["--size", &bytes.to_string()]);
        }
        add(&["--tmpfs", INNER_TMP]);
        // Through a writable `/proc`, a process could change bubblewrap's own, which has no filter.
        let mut read_only = vec![Path::new("/"), Path::new("/proc")];
        for (path, access) in &view.rules {
            let place = &path.to_string_lossy();
            match access {
                Access::Read => add(&["--ro-bind", place, place]),
                Access::Own => add(&["--bind", place, place]),
                Access::Hidden if !needs_cover(view, path) => {}
                Access::Hidden if path.is_dir() => {
                    add(&["--tmpfs", place]);
                    read_only.push(path);
                }
                Access::Hidden => add(&["--ro-bind", "/dev/null", place]),
            }
        }
        for (spelling, real) in &view.links {
            let is_there = view.access(spelling) != Access::Hidden
                || spelling.ancestors().skip(1).any(|outer| view.links.contains_key(outer));
            if !is_there {
                add(&["--symlink", &real.to_string_lossy(), &spelling.to_string_lossy()]);
            }
        }
        for (file, place) in extra {
            add(&["--ro-bind", &file.to_string_lossy(), place]);
        }
        let working_folder = &profile.working_folder.to_string_lossy();
        if view.access(&profile.working_folder) == Access::Hidden {
            add(&["--dir", working_folder]);
        }
        // Otherwise each of these would be one more `/tmp`, of any size.
        for folder in read_only {
            add(&["--remount-ro", &folder.to_string_lossy()]);
        }
        add(&["--chdir", working_folder]);
        options
    }
}

/// Whether a hidden path needs a mount, so that it is empty and a write to it fails.
fn needs_cover(view: &View, hidden: &Path) -> bool {
    let outer_rule = hidden.ancestors().skip(1).find_map(|outer| view.rules.get(outer));
    match outer_rule {
        Some(access) => *access != Access::Hidden,
        None => !Path::new(INNER_TMP).starts_with(hidden),
    }
}
