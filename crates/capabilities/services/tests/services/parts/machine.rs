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

/// Says why a test does nothing here.
pub(crate) fn skip(cause: &str) {
    eprintln!("skipped: {cause}");
}

/// Whether a trial passes. It uses none of the product, so a fault there never skips a test.
fn allows(what: &str, trial: &mut Command) -> bool {
    let complaint = match trial.output() {
        Ok(output) if output.status.success() => return true,
        Ok(output) => String::from_utf8_lossy(&output.stderr).into_owned(),
        Err(error) => error.to_string(),
    };
    skip(&format!("this machine cannot {what}: {}", complaint.trim()));
    false
}

pub(crate) fn has_sandbox() -> bool {
    let arguments =
        "--unshare-all --ro-bind / / --proc /proc --dev /dev --size 1048576 --tmpfs /tmp true";
    allows("run bubblewrap", Command::new("bwrap").args(arguments.split(' ')))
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
        is_usable.then_some(image)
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
