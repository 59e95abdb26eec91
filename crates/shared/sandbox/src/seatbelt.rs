//! The view as a profile for the sandbox of macOS. No test has run it there.

use std::path::Path;

use crate::view::{Access, View};
use crate::{Network, protected};

pub(crate) const PROGRAM: &str = "/usr/bin/sandbox-exec";

/// Of two rules that match, the later one decides.
const BASE: &str = r#"(version 1)
(deny default)
(allow process-exec process-fork sysctl-read file-read-metadata)
(allow signal process-info* (target same-sandbox))
(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo") (global-name "com.apple.trustd.agent"))
(allow file-read* (literal "/") (literal "/dev/random") (literal "/dev/urandom"))
(allow file-read* file-write-data (literal "/dev/null") (literal "/dev/zero") (subpath "/dev/fd"))
"#;

pub(crate) fn profile(view: &View, network: &Network) -> String {
    let mut lines = Vec::new();
    for (path, access) in &view.rules {
        let verb = if *access == Access::Hidden { "deny" } else { "allow" };
        lines.push(format!("({verb} file-read-data file-read-xattr {})", subpath(path)));
    }
    for path in &view.writable {
        lines.push(format!("(allow file-write* {})", subpath(path)));
        let names: Vec<_> = protected::NAMES.iter().map(|name| in_any_case(name)).collect();
        let below = escape_regex(&path.to_string_lossy());
        for name in names {
            let pattern = quoted(&format!("^{below}/(.*/)?{name}(/|$)"));
            lines.push(format!("(deny file-write* (regex {pattern}))"));
        }
    }
    let granted_in_vain = view.writable.iter().filter(|path| view.is_protected(path));
    for path in view.protected.iter().chain(&view.private).chain(granted_in_vain) {
        lines.push(format!("(deny file-write* {})", subpath(path)));
    }
    for (path, _) in view.rules.iter().filter(|(_, access)| **access == Access::Own) {
        lines.push(format!("(allow file-write* network-bind network-inbound {})", subpath(path)));
        lines.push(format!("(allow network-outbound {})", subpath(path)));
    }
    if matches!(network, Network::Host) {
        lines.push("(allow network* (local ip) (remote ip))".to_owned());
        lines.push(r#"(allow network-outbound (literal "/private/var/run/mDNSResponder"))"#.into());
    }
    format!("{BASE}{}\n", lines.join("\n"))
}

pub(crate) fn proxy_rule(port: u16) -> String {
    format!("(allow network-outbound (remote tcp \"localhost:{port}\"))\n")
}

fn subpath(path: &Path) -> String {
    format!("(subpath {})", quoted(&path.to_string_lossy()))
}

fn quoted(text: &str) -> String {
    format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\""))
}

fn escape_regex(text: &str) -> String {
    let escape = |c: char| if r"\.+*?()|[]{}^$".contains(c) { format!("\\{c}") } else { c.into() };
    text.chars().map(escape).collect()
}

/// The usual file system of macOS ignores letter case.
fn in_any_case(name: &str) -> String {
    let either = |c: char| {
        if c.is_ascii_alphabetic() {
            format!("[{}{}]", c.to_ascii_lowercase(), c.to_ascii_uppercase())
        } else {
            c.to_string()
        }
    };
    escape_regex(name).chars().map(either).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_stays_text_and_protection_comes_after_the_grant() {
        let mut view = View::default();
        view.writable.push(r#"/a") (allow default) ("b"#.into());
        let text = profile(&view, &Network::None);
        let grant = text.find(r#"(allow file-write* (subpath "/a\") (allow default) (\"b"))"#);
        let protection = text.find(r"/(.*/)?\\.[gG][iI][tT](/|$)");
        assert!(grant.is_some() && grant < protection, "{text}");
    }
}
