//! Paths as the `file:` URIs that the protocol carries.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

use crate::{EnvironmentPath, PathStyle};

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

pub(super) fn encode(path: &EnvironmentPath) -> String {
    let escape = |part| utf8_percent_encode(part, ESCAPED).to_string();
    let start = match path.anchor().strip_prefix(r"\\") {
        Some(share) => share.split('\\').map(escape).collect::<Vec<_>>().join("/"),
        None if path.style() == PathStyle::Windows => {
            format!("/{}", path.anchor().replace('\\', "/"))
        }
        None => "/".to_owned(),
    };
    format!("file://{start}{}", path.parts().map(escape).collect::<Vec<_>>().join("/"))
}

pub(super) fn decode(style: PathStyle, uri: &str) -> Option<EnvironmentPath> {
    let text = percent_decode_str(uri.strip_prefix("file://")?).decode_utf8().ok()?;
    let path = match (style, text.strip_prefix('/')) {
        (PathStyle::Posix, _) => EnvironmentPath::parse(style, &text),
        // The top of a drive may come without its slash.
        (_, Some(on_drive)) => EnvironmentPath::parse(style, &format!("{on_drive}/")),
        (_, None) => EnvironmentPath::parse(style, &format!("//{text}")),
    };
    path.ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_survive_the_trip() {
        for (style, path, uri) in [
            (PathStyle::Posix, "/", "file:///"),
            (PathStyle::Posix, r"/a b/é#?%\", "file:///a%20b/%C3%A9%23%3F%25%5C"),
            (PathStyle::Windows, r"C:\a b\c", "file:///C:/a%20b/c"),
            (PathStyle::Windows, r"\\box\share\c", "file://box/share/c"),
        ] {
            let path = EnvironmentPath::parse(style, path).unwrap();
            assert_eq!(encode(&path), uri);
            assert_eq!(decode(style, uri), Some(path));
        }
    }
}
