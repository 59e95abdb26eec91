//! The diagnostics that resolving a selected root can give.

plugwright_manifest::diagnostic_codes! {
    ENVIRONMENT_UNAVAILABLE = Error "environment-unavailable" "A selected root's environment is unknown, or does not answer as it should.";
    ROOT_INVALID = Error "root-invalid" "A selected root is not the absolute path of a folder that can be read.";
    RESOURCE_OUTSIDE_ROOT = Error "resource-outside-root" "A manifest names a resource that does not lie under its selected root.";
}
