//! What a permission can say, and what it covers.

use plugwright_manifest::{Permission, PermissionKind, Permissions};

fn permission(text: &str) -> Permission {
    Permission::from_shown(text).unwrap_or_else(|| panic!("`{text}` should parse"))
}

#[test]
fn each_spelling_gives_one_form() {
    for (written, shown) in [
        ("read  ~/notes/ ", Some("read ~/notes")),
        ("write ${CLAUDE_PROJECT_DIR}/./docs", Some("write project/docs")),
        ("read /srv//my data", Some("read /srv/my data")),
        ("host API.Example.com.", Some("host api.example.com")),
        ("host *.example.com:8443", Some("host *.example.com:8443")),
        ("host 0x7f.1:80", Some("host 127.0.0.1:80")),
        ("host [::ffff:10.0.0.1]", Some("host 10.0.0.1")),
        ("host [::1]:9", Some("host [::1]:9")),
        ("read /", None),
        ("read notes", None),
        ("read project/../other", None),
        ("read ~/*.md", None),
        ("read ~/${USER}", None),
        ("host https://example.com", None),
        ("host example.com/path", None),
        ("host a.*.com", None),
        ("host example.com:65536", None),
        ("variable A=B", None),
    ] {
        let found = Permission::from_shown(written).map(|permission| permission.to_string());
        assert_eq!(found.as_deref(), shown, "{written}");
    }
}

#[test]
fn a_permission_covers_only_what_lies_inside_it() {
    for (outer, inner, covers) in [
        ("write ~/notes", "read ~/notes/a", true),
        ("read ~/notes", "write ~/notes", false),
        ("read ~/notes", "read ~/notes-old", false),
        ("host example.com", "host example.com:443", true),
        ("host example.com", "host example.com:22", false),
        ("host example.com", "host a.example.com:443", false),
        ("host *.example.com", "host a.b.example.com:80", true),
        ("host *.example.com", "host badexample.com:80", false),
        ("host *", "host example.com:443", true),
        ("host *", "host localhost:443", false),
        ("host *", "host 10.0.0.1:443", false),
    ] {
        assert_eq!(permission(outer).covers(&permission(inner)), covers, "{outer} and {inner}");
    }
}

#[test]
fn narrowing_never_adds_a_right() {
    let set = |texts: &[&str]| texts.iter().map(|text| permission(text)).collect::<Permissions>();
    let mut granted = set(&["write project", "write ~/notes", "host *.a.com", "variable KEY"]);
    let limit = set(&["write project/docs", "write ~/.ssh", "host x.a.com", "host b.com"]);
    granted.narrow(PermissionKind::Write, &limit);
    granted.narrow(PermissionKind::Host, &limit);
    assert_eq!(granted, set(&["write project/docs", "host x.a.com", "variable KEY"]));
}
