//! The diagnostics that combining plugins can give.

plugwright_manifest::diagnostic_codes! {
    SERVER_SHADOWED = Warning "server-shadowed" "Two plugins declare different MCP servers under one name; one is not used.";
}
