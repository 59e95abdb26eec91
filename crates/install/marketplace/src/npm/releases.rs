//! When the versions of a package were published, by the registry's own clock.

use std::collections::HashMap;
use std::io::BufReader;
use std::path::Path;
use std::time::SystemTime;

use plugwright_manifest::limits::CATALOG_BYTES;
use plugwright_manifest::{Version, VersionRange};
use serde::Deserialize;
use serde_json::Value;

use super::NpmSource;
use crate::{FetchError, Fetcher};

/// One published version of a package.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct NpmRelease {
    /// The package at exactly this version.
    pub source: NpmSource,
    /// The version.
    pub version: Version,
    /// When the registry received it.
    pub published: SystemTime,
    /// Whether it can stand in for the version that the listed source selects: it is in the
    /// source's range or not above its tag, and is neither a prerelease nor deprecated.
    pub is_eligible: bool,
}

/// Only the long form of a package's document has dates.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Document {
    #[serde(rename = "dist-tags")]
    tags: HashMap<String, String>,
    time: HashMap<String, Value>,
    versions: HashMap<String, Release>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Release {
    deprecated: Value,
}

impl NpmSource {
    /// The versions that the registry has and gives a date for, highest first. The answer is
    /// spooled in the existing folder `scratch`, and nothing is left there.
    pub fn releases(
        &self,
        fetcher: &Fetcher,
        scratch: &Path,
    ) -> Result<Vec<NpmRelease>, FetchError> {
        let (settings, address) = self.address(fetcher)?;
        let mut download = fetcher.download(&address, scratch, &|_| {});
        download.authorization =
            address.authorization().or_else(|| settings.authorization(&address));
        download.accept = "application/json";
        download.limit = CATALOG_BYTES;
        let document: Document = serde_json::from_reader(BufReader::new(download.run()?))
            .map_err(|_| self.failed(format!("`{address}` gives no dates")))?;
        let wanted = self.version().unwrap_or("latest");
        let tagged = document.tags.get(wanted).and_then(|text| text.parse::<Version>().ok());
        let range = VersionRange::npm(wanted).ok();
        let is_selected = |version: &Version| match &tagged {
            Some(tagged) => version <= tagged,
            None => range.as_ref().is_some_and(|range| range.matches(version)),
        };
        let release = |(text, release): (&String, &Release)| {
            let version: Version = text.parse().ok()?;
            let is_deprecated = release.deprecated.as_str().is_some_and(|why| !why.is_empty());
            let is_eligible = self.integrity.is_none()
                && is_selected(&version)
                && version.semantic()?.pre.is_empty()
                && !is_deprecated;
            Some(NpmRelease {
                source: Self { version: Some(text.clone()), ..self.clone() },
                published: humantime::parse_rfc3339(document.time.get(text)?.as_str()?).ok()?,
                version,
                is_eligible,
            })
        };
        let mut releases: Vec<_> = document.versions.iter().filter_map(release).collect();
        releases.sort_by(|one, other| other.version.cmp(&one.version));
        Ok(releases)
    }
}
