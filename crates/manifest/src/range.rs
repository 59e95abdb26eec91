//! Which versions will do, and which of them is best.

use std::cmp::Ordering;
use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::{Version, text};

const MAX_RANGE_LENGTH: usize = 256;
/// Longer ones first, so that `>=` is not taken for `>`.
const OPERATORS: [&str; 8] = [">=", "<=", "~>", ">", "<", "=", "^", "~"];

/// The versions that somebody wants, in npm's notation.
///
/// A bare version prefers itself and also accepts its later patches. In a range made by
/// [`npm`](Self::npm) it accepts nothing else.
///
/// ```
/// use plugwright_manifest::{Version, VersionRange};
/// let offered: [Version; 3] = ["1.9.0".parse()?, "2.1.0".parse()?, "2.1.3".parse()?];
/// let best = |range: &str, allow_downgrade| {
///     let range: VersionRange = range.parse().ok()?;
///     range.choose(&offered, allow_downgrade).map(Version::as_str)
/// };
/// assert_eq!(best("2.1.0", false), Some("2.1.0"));
/// assert_eq!(best("2.1.1", false), Some("2.1.3"));
/// assert_eq!(best("^3", false), None);
/// assert_eq!(best("^3", true), Some("2.1.3"));
/// # Ok::<(), plugwright_manifest::VersionError>(())
/// ```
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct VersionRange {
    text: String,
    compatible: Box<nodejs_semver::Range>,
    exact: Option<Box<semver::Version>>,
}

/// A text that is no range of versions.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("`{0}` is not a version or a range of versions")]
pub struct RangeError(String);

impl RangeError {
    /// What a valid range looks like.
    pub fn hint(&self) -> &'static str {
        "write it as npm does, such as `2.1.0`, `^2.0.0`, `~2.1`, `>=1.2 <3` or `1.x || 3.x`"
    }
}

/// How well a version suits a range, worst first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Fit {
    LowerMajor,
    Compatible,
    Exact,
}

impl VersionRange {
    /// Reads a range by npm's own rule, in which `2.1.0` means `=2.1.0`.
    pub fn npm(text: &str) -> Result<Self, RangeError> {
        let range: Self = text.parse()?;
        range.exact.as_ref().map(|exact| format!("={exact}").parse()).unwrap_or(Ok(range))
    }

    /// The range as text. Parsing that text gives this range again.
    pub fn as_str(&self) -> &str {
        &self.text
    }

    /// Whether `version` is in the range.
    ///
    /// A pre-release is only in a range that names a pre-release of the same three numbers. A
    /// version that is not SemVer is only in `*`.
    pub fn matches(&self, version: &Version) -> bool {
        self.accepts(version, false)
    }

    /// Whether `version` is in the range or, with `allow_downgrade`, is of a lower major.
    pub fn accepts(&self, version: &Version, allow_downgrade: bool) -> bool {
        self.fit(version).is_some_and(|fit| allow_downgrade || fit > Fit::LowerMajor)
    }

    /// The exact version, else the highest in the range, else with `allow_downgrade` the highest
    /// of a lower major.
    pub fn choose<'a>(
        &self,
        versions: impl IntoIterator<Item = &'a Version>,
        allow_downgrade: bool,
    ) -> Option<&'a Version> {
        let accepted =
            versions.into_iter().filter(|version| self.accepts(version, allow_downgrade));
        accepted.max_by(|one, other| self.compare(one, other))
    }

    /// Orders two versions as [`choose`](Self::choose) does: the better one is the greater.
    pub fn compare(&self, one: &Version, other: &Version) -> Ordering {
        self.fit(one).cmp(&self.fit(other)).then_with(|| one.cmp(other))
    }

    fn fit(&self, version: &Version) -> Option<Fit> {
        let semantic = whole_version(version.as_str());
        let Some((semantic, comparable)) = semantic.and_then(|semantic| {
            let comparable = nodejs_semver::Version::parse(semantic.to_string()).ok()?;
            Some((semantic, comparable))
        }) else {
            let is_wildcard = matches!(self.as_str(), "*" | "x" | "X");
            return if is_wildcard { Some(Fit::Compatible) } else { None };
        };
        if self.exact.as_ref().is_some_and(|exact| exact.cmp_precedence(&semantic).is_eq()) {
            Some(Fit::Exact)
        } else if self.compatible.satisfies(&comparable) {
            Some(Fit::Compatible)
        } else {
            let lowest = self.compatible.min_version()?;
            let is_lower = semantic.major < lowest.major() && semantic.pre.is_empty();
            if is_lower { Some(Fit::LowerMajor) } else { None }
        }
    }
}

fn whole_version(text: &str) -> Option<semver::Version> {
    text.strip_prefix('v').unwrap_or(text).parse().ok()
}

/// A whole version, or the start of one such as `1`, `1.2` or `1.x`.
fn is_partial_version(word: &str) -> bool {
    let parts: Vec<_> = word.strip_prefix('v').unwrap_or(word).split('.').collect();
    let is_number = |part: &&&str| {
        (1..=15).contains(&part.len()) && part.bytes().all(|byte| byte.is_ascii_digit())
    };
    let mut rest = parts.iter().skip_while(is_number);
    whole_version(word).is_some()
        || parts.len() <= 3 && rest.all(|part| matches!(*part, "*" | "x" | "X"))
}

/// npm's parser passes over what it does not understand, which would widen a range.
fn is_well_formed(alternative: &str) -> bool {
    let words: Vec<_> = alternative.split_whitespace().collect();
    if let [low, "-", high] = words[..] {
        return is_partial_version(low) && is_partial_version(high);
    }
    let mut rest = words.iter().copied();
    while let Some(word) = rest.next() {
        let version = match OPERATORS.iter().find_map(|operator| word.strip_prefix(operator)) {
            Some("") => rest.next(),
            bare => bare.or(Some(word)),
        };
        if !version.is_some_and(is_partial_version) {
            return false;
        }
    }
    !words.is_empty()
}

impl FromStr for VersionRange {
    type Err = RangeError;

    fn from_str(written: &str) -> Result<Self, RangeError> {
        let refused = || RangeError(text::shorten(written, MAX_RANGE_LENGTH).into_owned());
        let text = text::one_line(written);
        if text.len() > MAX_RANGE_LENGTH || !text.split("||").all(is_well_formed) {
            return Err(refused());
        }
        let exact = whole_version(&text);
        let widened = exact.as_ref().map(|exact| format!("~{exact}"));
        let compatible = nodejs_semver::Range::parse(widened.as_ref().unwrap_or(&text))
            .map_err(|_| refused())?;
        Ok(Self { text, compatible: Box::new(compatible), exact: exact.map(Box::new) })
    }
}

impl PartialEq for VersionRange {
    fn eq(&self, other: &Self) -> bool {
        self.text == other.text
    }
}

impl Eq for VersionRange {}

impl TryFrom<String> for VersionRange {
    type Error = RangeError;

    fn try_from(text: String) -> Result<Self, RangeError> {
        text.parse()
    }
}

impl From<VersionRange> for String {
    fn from(range: VersionRange) -> Self {
        range.text
    }
}

impl fmt::Display for VersionRange {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(&self.text)
    }
}
