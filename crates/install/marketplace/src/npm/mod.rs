//! npm packages as sources. The registry is asked directly, so Node need not be installed and no
//! package script can run.

mod bun;
mod dependencies;
mod document;
mod install;
mod lock;
mod releases;
mod settings;

use std::fmt;
use std::fs::File;
use std::io::BufReader;
use std::path::Path;

use plugwright_manifest::limits::CATALOG_BYTES;
use plugwright_manifest::{Diagnostic, Version, VersionRange, text};

pub use self::dependencies::NodeDependencies;
use self::document::{PackageMetadata, Release};
pub use self::releases::NpmRelease;
use self::settings::Settings;
use crate::archive::unpack;
use crate::checksum::{Algorithm, Checksum};
use crate::location::Location;
use crate::web::Download;
use crate::{FetchError, Fetcher, WebAddress, codes};

/// Asks for the short form of a package's document, which has no READMEs.
const ACCEPT: &str = "application/vnd.npm.install-v1+json; q=1.0, application/json; q=0.8, */*";

/// A package in an npm registry.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct NpmSource {
    package: String,
    version: Option<String>,
    pub(crate) registry: Option<WebAddress>,
    pub(crate) integrity: Option<Checksum>,
}

impl NpmSource {
    /// The error says which text is wrong.
    pub(crate) fn new(package: &str, version: Option<String>) -> Result<Self, String> {
        let is_word = |word: &str| {
            !word.is_empty()
                && !word.starts_with('.')
                && word.chars().all(|c| c.is_ascii_alphanumeric() || "._-~".contains(c))
        };
        let scoped = package.strip_prefix('@').and_then(|rest| rest.split_once('/'));
        if package.len() > 214
            || !scoped.map_or(is_word(package), |(scope, name)| is_word(scope) && is_word(name))
        {
            let package = text::without_credentials(package);
            return Err(format!("`{package}` is not the name of an npm package"));
        }
        if let Some(version) = &version
            && !is_word(version)
            && VersionRange::npm(version).is_err()
        {
            let version = text::without_credentials(version);
            return Err(format!("`{version}` is not a version, range or tag"));
        }
        Ok(Self { package: package.to_owned(), version, registry: None, integrity: None })
    }

    /// The same package limited to `range`, or `None` if the source already selects a version.
    pub fn narrowed_to(&self, range: &VersionRange) -> Option<Self> {
        if self.version.is_some() || self.integrity.is_some() {
            return None;
        }
        Some(Self { version: Some(range.to_string()), ..self.clone() })
    }

    /// The package's name, with its scope.
    pub fn package(&self) -> &str {
        &self.package
    }

    /// The version, range or tag. `None` means `latest`.
    pub fn version(&self) -> Option<&str> {
        self.version.as_deref()
    }

    /// What the tarball must hash to, such as `sha512-…`.
    pub fn integrity(&self) -> Option<String> {
        self.integrity.as_ref().map(Checksum::integrity)
    }

    /// Returns the exact version, and a warning if it is deprecated.
    pub(crate) fn fetch(
        &self,
        fetcher: &Fetcher,
        into: &Path,
        progress: &(dyn Fn(&str) + Sync),
    ) -> Result<(Self, Option<Diagnostic>), FetchError> {
        let (settings, address) = self.address(fetcher)?;
        let authorization = address.authorization().or_else(|| settings.authorization(&address));
        let mut download = fetcher.download(&address, into, progress);
        download.authorization = authorization.clone();
        download.accept = ACCEPT;
        download.limit = CATALOG_BYTES;
        let file = download.run()?;
        let document: PackageMetadata =
            serde_json::from_reader(BufReader::new(file)).map_err(|error| {
                let cause = text::printable(&text::shorten(&error.to_string(), 100)).into_owned();
                self.failed(format!("`{address}` does not answer as an npm registry does: {cause}"))
            })?;
        let (version, chosen) = self.choose(&document)?;
        let release = &chosen.dist;

        let stated = release.integrity.as_deref().and_then(Checksum::from_integrity);
        let stated =
            stated.or_else(|| Checksum::from_hex(Algorithm::Sha1, release.shasum.as_deref()?));
        let expected = self.integrity.clone().or(stated);
        let expected = expected.ok_or_else(|| self.failed("the registry states no checksum"))?;
        let Some(tarball) = &release.tarball else {
            return Err(self.failed("the registry names no tarball"));
        };
        let tarball = address
            .join(tarball)
            .map_err(|error| self.failed(format!("its tarball is refused: {error}")))?;
        if Location::of_address(&tarball) < Location::of_address(&address) {
            return Err(self.failed(format!("its tarball is on this machine, at `{tarball}`")));
        }
        let is_at_registry = tarball.url().origin() == address.url().origin();
        let inherited = if is_at_registry { authorization } else { None };
        let authorization = settings.authorization(&tarball).or(inherited);
        let file =
            Download { authorization, ..fetcher.download(&tarball, into, progress) }.run()?;

        let name = format!("{}@{version}", self.package);
        verify(&file, &expected, &name, into)?;
        let strongest = if expected.algorithm == Algorithm::Sha512 {
            expected
        } else {
            Checksum::of(Algorithm::Sha512, &file).map_err(|error| FetchError::disk(into, error))?
        };
        unpack(&file, &name, into)?;
        let mut warning = None;
        if chosen.is_deprecated() {
            let reason = text::one_line(&text::shorten(chosen.deprecation_reason(), 300));
            let message = format!("`{name}` is deprecated: {}", text::printable(&reason));
            warning = Some(Diagnostic::new(codes::NPM_DEPRECATED, message));
        }
        let version = Some(version.into());
        Ok((Self { version, integrity: Some(strongest), ..self.clone() }, warning))
    }

    /// The user's npm settings, and the address of the package's document.
    fn address(&self, fetcher: &Fetcher) -> Result<(Settings, WebAddress), FetchError> {
        let settings = Settings::read(fetcher.npmrc.as_deref(), &fetcher.variables.host)
            .map_err(|cause| self.failed(cause))?;
        let registry = self.registry.clone().map_or_else(|| settings.registry(&self.package), Ok);
        let registry =
            registry.map_err(|error| self.failed(format!("its registry is refused: {error}")))?;
        let folder = registry.url().path().trim_end_matches('/');
        let address = registry
            .join(&format!("{folder}/{}", self.package.replace('/', "%2f")))
            .map_err(|error| self.failed(error))?;
        Ok((settings, address))
    }

    /// As npm chooses: a tag, else `latest` if it is in the range, else the highest that is.
    /// A range gets a deprecated version only if it has no other.
    fn choose<'a>(
        &self,
        document: &'a PackageMetadata,
    ) -> Result<(Version, &'a Release), FetchError> {
        let offered: Vec<Version> =
            document.versions.keys().filter_map(|text| text.parse().ok()).collect();
        let named = |text: &str| offered.iter().find(|version| version.as_str() == text);
        let tagged = |tag: &str| named(document.tags.get(tag)?);
        let is_current = |version: &&Version| {
            document.versions.get(version.as_str()).is_some_and(|release| !release.is_deprecated())
        };
        let in_range = |text: &str| {
            let range = VersionRange::npm(text).ok()?;
            // For `*`, npm takes `latest` even if that is a prerelease.
            let latest = tagged("latest").filter(|latest| text == "*" || range.matches(latest));
            latest
                .filter(is_current)
                .or_else(|| range.choose(offered.iter().filter(is_current), false))
                .or_else(|| range.choose(&offered, false))
                .or(latest)
        };
        let wanted = self.version().unwrap_or("*");
        let chosen = named(wanted).or_else(|| in_range(wanted)).or_else(|| tagged(wanted));
        if let Some(version) = chosen
            && let Some(release) = document.versions.get(version.as_str())
        {
            return Ok((version.clone(), release));
        }
        let mut cause = format!("no version matches `{}`", self.version().unwrap_or("latest"));
        if let Some(highest) = offered.iter().max() {
            cause += &format!("; the highest is {highest}");
        }
        Err(self.failed(cause))
    }

    fn failed(&self, cause: impl fmt::Display) -> FetchError {
        FetchError::Npm { package: self.package.clone(), cause: cause.to_string() }
    }
}

/// Fails unless the tarball of the package `name`, downloaded to `folder`, has this checksum.
fn verify(file: &File, expected: &Checksum, name: &str, folder: &Path) -> Result<(), FetchError> {
    let found =
        Checksum::of(expected.algorithm, file).map_err(|error| FetchError::disk(folder, error))?;
    if found != *expected {
        return Err(FetchError::Checksum {
            name: name.to_owned(),
            expected: expected.integrity(),
            found: found.integrity(),
        });
    }
    Ok(())
}

impl fmt::Display for NpmSource {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "npm:{}", self.package)?;
        self.version().map_or(Ok(()), |version| write!(formatter, "@{version}"))
    }
}
