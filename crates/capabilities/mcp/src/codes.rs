//! The diagnostics of this crate.

plugwright_manifest::diagnostic_codes! {
    SERVER_FAILED = Error "mcp-server-failed" "An MCP server could not be started or reached, or has ended.";
    SERVER_SLOW = Warning "mcp-server-slow" "An MCP server is still starting, so its tools are absent for now.";
    SERVER_INVALID = Error "mcp-server-invalid" "An MCP server's address or header is unusable once its variables are filled in.";
    SERVER_RECURSIVE = Note "mcp-server-recursive" "An MCP server is left out, because the host runs inside that very server.";
    REQUEST_FAILED = Error "mcp-request-failed" "An MCP server refused a request, or its answer was unusable.";
    TIMED_OUT = Error "mcp-timed-out" "An MCP server did not start or answer in time.";
    OUTPUT_SKIPPED = Warning "mcp-output-skipped" "An MCP server printed something that is no MCP message.";
    TOOL_SKIPPED = Warning "mcp-tool-skipped" "Part of an MCP server's list of tools, prompts or skills is malformed or past a limit.";
    TOOL_CHANGED = Warning "mcp-tool-changed" "An MCP server has changed a tool's description or schema with no new revision of its plugin.";
    HIDDEN_TEXT = Warning "mcp-hidden-text" "An MCP server's instructions or lists have invisible text, which no model is sent.";
    SKILL_SKIPPED = Warning "mcp-skill-skipped" "An entry of an MCP server's skill list is malformed.";
    INSTRUCTIONS_CUT = Note "mcp-instructions-cut" "The model gets only the start of an MCP server's instructions.";
    VARIABLE_UNSET = Note "mcp-variable-unset" "An MCP server goes without an optional variable that is not set.";
    CREDENTIALS_WITHHELD = Note "mcp-credentials-withheld" "An MCP server gets a registry's address without the credentials in it.";
    SETTING_UNUSED = Note "mcp-setting-unused" "A server's table has a setting that only the other transport uses.";
    HEADER_SKIPPED = Note "mcp-header-skipped" "A declared header is one that the transport sets itself.";
    CACHE_UNWRITABLE = Note "mcp-cache-unwritable" "A tool list could not be saved, so the next host starts its server to list it.";
    LOGIN_REQUIRED = Error "mcp-login-required" "An MCP server wants a login, or refused the credentials that it got.";
    LOGIN_FAILED = Error "mcp-login-failed" "A login to an MCP server could not be made, kept or removed.";
}
