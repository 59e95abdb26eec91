//! The diagnostics that copying a package can give.

plugwright_manifest::diagnostic_codes! {
    NOT_COPIED = Warning "not-copied" "A link that leads outside, dangles or loops, or a file that is not a regular one, is left out of the installed copy.";
}
