//! The diagnostics that a thread's selection of roots can give.

plugwright_manifest::diagnostic_codes! {
    ROOT_GUARD_BROKEN = Error "root-guard-broken" "A trusted root cannot be read, so the calls that it may guard are denied.";
    ROOT_ID_TAKEN = Error "root-id-taken" "Two selected roots have one id; the later is skipped, and the first is not trusted.";
}
