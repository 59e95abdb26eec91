//! What a download does in a build without the feature `network`: it says so.

use std::fs::File;

use super::Download;
use crate::FetchError;

#[derive(Debug, Default)]
pub(crate) struct Clients;

impl Download<'_> {
    pub(crate) fn run(&self) -> Result<File, FetchError> {
        Err(FetchError::Download {
            address: self.address.to_string(),
            cause: "this program was built without downloads".to_owned(),
            hint: "use a folder, a local archive or a git repository, or build it with the feature `network`",
        })
    }
}
