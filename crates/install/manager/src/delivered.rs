//! Telling the copies that Plugwright delivers to an agent from that agent's own files.
//!
//! A delivered skill is an installed plugin's, and must not come back as one of the user's.

use std::path::Path;

/// The file that lists a delivered copy of a plugin. It is written last, so a copy without it is
/// incomplete.
pub const INDEX: &str = ".plugwright-index.json";
/// An empty file in each folder that is copied into an agent's own.
pub const MARK: &str = ".plugwright-delivered";

/// Whether `path` lies in something that was delivered, or is a link into it.
pub fn contains(path: &Path) -> bool {
    let is_marked = |folder: &Path| folder.join(INDEX).exists() || folder.join(MARK).exists();
    dunce::canonicalize(path).is_ok_and(|real| real.ancestors().any(is_marked))
}
