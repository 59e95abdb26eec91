//! The diagnostics that this crate gives.

plugwright_manifest::diagnostic_codes! {
    CAPABILITY_CONFLICT = Error "service-capability-conflict" "Two active plugins have one capability id, so neither is called for it.";
    CONTRACT_INVALID = Error "service-contract-invalid" "A service's `plugin.json` does not satisfy the published JSON Schema.";
    SCHEMA_INVALID = Error "service-schema-invalid" "A capability's schema cannot be compiled, so the capability is not offered.";
    PLAN_INVALID = Error "service-plan-invalid" "A plan is not JSON with a list `required_capabilities`.";
    UNAVAILABLE = Error "service-unavailable" "A service cannot be started here, or its health endpoint does not answer 200.";
    TRAFFIC = Note "service-traffic" "The raw input or output of a service that has `debug` on.";
}
