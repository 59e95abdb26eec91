//! The date of a commit.

use std::path::Path;
use std::time::{Duration, SystemTime};

use super::GitSource;
use super::command::git_in;

impl GitSource {
    /// The committer's date of the commit that the checkout in `folder` is at.
    ///
    /// Whoever makes a commit chooses its date, so this is a claim and no proof.
    pub fn checked_out_date(folder: &Path) -> Option<SystemTime> {
        let arguments = ["rev-list", "--max-count=1", "--timestamp", "HEAD", "--"];
        let output = git_in(folder).args(arguments).output().ok()?;
        let line = String::from_utf8_lossy(&output.stdout);
        let seconds = line.split(' ').next()?.parse().ok()?;
        SystemTime::UNIX_EPOCH.checked_add(Duration::from_secs(seconds))
    }
}
