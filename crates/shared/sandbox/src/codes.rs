//! The diagnostics that the sandbox can give.

plugwright_manifest::diagnostic_codes! {
    SANDBOX_UNAVAILABLE = Error "sandbox-unavailable" "A sandboxed plugin's process is not started, because this machine cannot confine it.";
    SANDBOX_REFUSED = Warning "sandbox-refused" "The sandbox has kept a plugin from a host or a path.";
}
