//! The name of a container image, by the grammar of
//! [`distribution/reference`](https://pkg.go.dev/github.com/distribution/reference).
//!
//! The grammar also keeps an engine from taking the name for an option, or for one of Podman's
//! transports such as `dir:`.

/// The grammar as a regular expression, for the published schema.
pub(super) const PATTERN: &str = concat!(
    r"^((localhost|[A-Za-z0-9][A-Za-z0-9_-]*\.[A-Za-z0-9._-]*|[A-Za-z0-9][A-Za-z0-9._-]*:[0-9]+)/)?",
    r"[a-z0-9]+(([._]|__|-+|/)[a-z0-9]+)*",
    r"(:[A-Za-z0-9_][A-Za-z0-9._-]{0,127})?(@[a-z0-9]+:[0-9A-Fa-f]{32,})?$",
);
const MAX_TAG_LENGTH: usize = 128;
const MIN_DIGEST_LENGTH: usize = 32;

/// The name with its registry, or `None` if no engine would take it.
///
/// A short name means Docker Hub. Spelling that out keeps Podman from searching other registries.
pub(super) fn qualified(image: &str) -> Option<String> {
    match image.split_once('/') {
        Some((first, rest)) if first.contains(['.', ':']) || first == "localhost" => {
            if is_registry(first) && is_reference(rest) { Some(image.to_owned()) } else { None }
        }
        _ if !is_reference(image) => None,
        Some(_) => Some(format!("docker.io/{image}")),
        None => Some(format!("docker.io/library/{image}")),
    }
}

fn is_registry(registry: &str) -> bool {
    let (host, port) = registry.split_once(':').unzip();
    let host = host.unwrap_or(registry);
    host.starts_with(|c: char| c.is_ascii_alphanumeric())
        && host.chars().all(is_word_character)
        && port.is_none_or(|port| !port.starts_with('+') && port.parse::<u16>().is_ok())
}

/// `path[:tag][@digest]`.
fn is_reference(reference: &str) -> bool {
    let (tagged, digest) = reference.split_once('@').unzip();
    let tagged = tagged.unwrap_or(reference);
    let (path, tag) = tagged.split_once(':').unzip();
    is_path(path.unwrap_or(tagged)) && tag.is_none_or(is_tag) && digest.is_none_or(is_digest)
}

fn is_path(path: &str) -> bool {
    let is_separator =
        |text: &str| matches!(text, "." | "_" | "__" | "/") || text.chars().all(|c| c == '-');
    path.starts_with(is_lower_alphanumeric)
        && path.ends_with(is_lower_alphanumeric)
        && path.split(is_lower_alphanumeric).all(is_separator)
}

fn is_tag(tag: &str) -> bool {
    (1..=MAX_TAG_LENGTH).contains(&tag.len())
        && !tag.starts_with(['.', '-'])
        && tag.chars().all(is_word_character)
}

fn is_digest(digest: &str) -> bool {
    digest.split_once(':').is_some_and(|(algorithm, hex)| {
        !algorithm.is_empty()
            && algorithm.chars().all(is_lower_alphanumeric)
            && hex.len() >= MIN_DIGEST_LENGTH
            && hex.chars().all(|c| c.is_ascii_hexdigit())
    })
}

fn is_lower_alphanumeric(character: char) -> bool {
    character.is_ascii_lowercase() || character.is_ascii_digit()
}

fn is_word_character(character: char) -> bool {
    character.is_ascii_alphanumeric() || "._-".contains(character)
}
