//! What this machine's kernel allows, and images that need no registry.
//!
//! `PLUGWRIGHT_ENGINE_ARGS` and `PLUGWRIGHT_RUN_ARGS` replace the arguments that Podman is given.

use std::path::Path;
use std::process::Command;
use std::{env, fs};

use tempfile::TempDir;

use super::sample_program;

fn words(variable: &str, default: &str) -> Vec<String> {
    env::var(variable).as_deref().unwrap_or(default).split_whitespace().map(str::to_owned).collect()
}

pub(crate) fn engine_args() -> Vec<String> {
    words("PLUGWRIGHT_ENGINE_ARGS", "--runtime runc")
}

pub(crate) fn run_args() -> Vec<String> {
    words("PLUGWRIGHT_RUN_ARGS", "--pull never --ulimit nofile=1024:1024 --ulimit nproc=1024:1024")
}

pub(crate) fn podman(arguments: &[&str]) -> Command {
    let mut podman = Command::new("podman");
    podman.args(engine_args()).args(arguments);
    podman
}

/// Lets a developer's machine skip a test that it cannot run. In CI the test fails instead.
fn skip(cause: &str) {
    let is_ci = env::var_os("CI").is_some_and(|value| !value.is_empty());
    assert!(!is_ci, "CI must run every isolation test, but {cause}");
    eprintln!("skipped: {cause}");
}

/// Whether a trial passes. It uses none of the product, so a fault there never skips a test.
fn allows(what: &str, trial: &mut Command) -> bool {
    let stderr = match trial.output() {
        Ok(output) if output.status.success() => return true,
        Ok(output) => String::from_utf8_lossy(&output.stderr).into_owned(),
        Err(error) => error.to_string(),
    };
    skip(&format!("this machine cannot {what}: {}", stderr.trim()));
    false
}

pub(crate) fn has_sandbox() -> bool {
    let arguments =
        "--unshare-all --ro-bind / / --proc /proc --dev /dev --size 1048576 --tmpfs /tmp true";
    allows("run bubblewrap", Command::new("bwrap").args(arguments.split(' ')))
}

/// Whether a process can be put under memory and CPU limits: in a child of this process's cgroup
/// (v1, or v2 with delegation), or in a systemd scope.
#[allow(dead_code, reason = "the tests of the binary include this file, and set no limits")]
pub(crate) fn has_cgroups() -> bool {
    const TRIAL: &str = r#"
limit() { # controller, its file under v1, its file under v2, a value
  own=$(sed -nE "s/^[0-9]+:([^:]*,)?$1(,[^:]*)?://p" /proc/self/cgroup)
  if [ -n "$own" ]; then parent=/sys/fs/cgroup/$1$own file=$2
    [ -d "$parent" ] || parent=/sys/fs/cgroup/$1
  else parent=/sys/fs/cgroup$(sed -n 's/^0:://p' /proc/self/cgroup) file=$3
  fi
  group=$parent/plugwright-test-$$
  mkdir "$group" || return
  [ -f "$group/$file" ] && echo "$4" > "$group/$file" && sh -c 'echo $$ > "$0/cgroup.procs"' "$group"
  status=$?
  rmdir "$group"
  return $status
}
scope() {
  systemd-run "$1" --scope --quiet --no-ask-password -p MemoryMax=512M -p CPUQuota=50% \
    sh -c 'cd "/sys/fs/cgroup`sed -n s/^0:://p /proc/self/cgroup`" && grep -q ^5 memory.max && grep -q ^5 cpu.max'
}
limit memory memory.limit_in_bytes memory.max 536870912 && limit cpu cpu.cfs_quota_us cpu.max 50000 ||
  scope --user || scope --system"#;
    allows("limit memory and CPU with cgroups", Command::new("sh").args(["-c", TRIAL]))
}

/// An image of one test's own. Dropping it removes it, with its containers.
pub(crate) struct Image {
    pub(crate) name: String,
    root: TempDir,
}

impl Image {
    /// A name that is yet to be filled.
    pub(crate) fn reserve() -> Self {
        let root = tempfile::tempdir().unwrap();
        let mark =
            root.path().file_name().unwrap().to_str().unwrap().replace('.', "").to_lowercase();
        // No layer is then shared with an image that another test is removing.
        fs::write(root.path().join("mark"), &mark).unwrap();
        Self { name: format!("localhost/plugwright-test-{mark}"), root }
    }

    /// An image of what `fill` puts in its root, if this machine can run `trial` in it under limits.
    pub(crate) fn import(fill: impl FnOnce(&Path), change: &str, trial: &[&str]) -> Option<Self> {
        if !allows("run Podman", &mut podman(&["info"])) {
            return None;
        }
        let (image, archive) = (Self::reserve(), tempfile::NamedTempFile::new().unwrap());
        fill(image.root.path());
        let archive = archive.path().to_str().unwrap();
        let mut tar = Command::new("tar");
        assert!(
            tar.current_dir(&image.root).args(["-cf", archive, "."]).status().unwrap().success()
        );
        let mut run = podman(&["run", "--rm", "--network=none", "--memory=512m", "--cpus=0.5"]);
        run.args(run_args()).arg(&image.name).args(trial);
        let is_usable = allows(
            "import an image",
            &mut podman(&["import", "--change", change, archive, &image.name]),
        ) && allows("run a container under limits", &mut run);
        if is_usable { Some(image) } else { None }
    }

    /// An image that holds nothing but the sample service.
    pub(crate) fn of_sample() -> Option<Self> {
        let fill =
            |root: &Path| assert_ne!(fs::copy(sample_program(), root.join("sample")).unwrap(), 0);
        Self::import(fill, r#"CMD ["/sample"]"#, &["/sample", "--exit"])
    }

    /// The ids of its containers, running or not.
    pub(crate) fn containers(&self) -> Vec<String> {
        let filter = format!("ancestor={}", self.name);
        let listed = podman(&["ps", "--all", "--quiet", "--filter", &filter]).output().unwrap();
        assert!(listed.status.success(), "{listed:?}");
        String::from_utf8(listed.stdout).unwrap().lines().map(str::to_owned).collect()
    }
}

impl Drop for Image {
    fn drop(&mut self) {
        let _ = podman(&["rmi", "--force", &self.name]).output();
    }
}
