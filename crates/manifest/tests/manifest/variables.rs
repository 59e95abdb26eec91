//! Variables whose defaults hold variables.

use plugwright_manifest::variables::{expand, expand_roots};

fn at_launch(text: &str) -> String {
    expand(text, |name, default| match name {
        "SET" => Some("${B}".to_owned()),
        "B" => Some("b".to_owned()),
        "NEVER" => panic!("a default that is not used was looked at"),
        _ => default.map(str::to_owned),
    })
}

#[test]
fn a_default_may_hold_variables() {
    for (text, expected) in [
        ("${A:-${B}}", "b"),
        ("<${A:-x${C:-${B}y}z}>${B}}", "<xbyz>b}"),
        ("${SET:-${NEVER}}/x", "${B}/x"),
        ("${A:-${C}}", "${C}"),
        ("${A:-${B}", "${A:-b"),
        ("${A:-}${B}", "b"),
    ] {
        assert_eq!(at_launch(text), expected, "{text}");
    }
    assert_eq!(expand_roots("${A:-${PLUGIN_ROOT}/x}", "/p", None), "${A:-/p/x}");
    assert_eq!(expand_roots("${PLUGIN_ROOT:-${HOME}}/x", "/p", None), "/p/x");
}

#[test]
fn deep_defaults_need_no_stack() {
    assert_eq!(
        at_launch(&format!("{}${{B}}{}", "${A:-".repeat(100_000), "}".repeat(100_000))),
        "b"
    );
}
