//! The JSON Schema that editors and CI check a contract against.

use serde_json::{Value, json};

use super::parse::{DEFAULT_DISK_USAGE_MB, DEFAULT_TIMEOUT_MS, PROTOCOLS};
use super::runtime::TYPES;
use crate::Version;

const ID: &str = r"[a-z0-9][a-z0-9-]*(\.[a-z0-9][a-z0-9-]*)+";
const NUMBER: &str = "(0|[1-9][0-9]*)";
const LABELS: &str = r"[0-9A-Za-z-]+(\.[0-9A-Za-z-]+)*";

pub(super) fn schema() -> Value {
    let positive = |description: &str, default: u32| json!({"description": description, "type": "integer", "minimum": 1, "maximum": u32::MAX, "default": default});
    json!({
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "Plugwright service plugin",
        "type": "object",
        "required": ["id", "name", "version", "capabilities", "protocol", "endpoints", "runtime"],
        "properties": {
            "id": id("The plugin's name in its catalog."),
            "name": text("The name to show a person."),
            "version": {
                "description": "A semantic version.",
                "type": "string",
                "maxLength": Version::MAX_LENGTH,
                "pattern": format!(r"^{NUMBER}\.{NUMBER}\.{NUMBER}(-{LABELS})?(\+{LABELS})?$"),
            },
            "description": {"description": "What the service is for.", "type": "string"},
            "capabilities": {"type": "array", "minItems": 1, "items": capability()},
            "protocol": {
                "description": "`container` is HTTP over the Unix socket at PLUGIN_SOCKET.",
                "enum": PROTOCOLS,
            },
            "endpoints": {
                "type": "object",
                "required": ["invoke", "health"],
                "properties": {
                    "invoke": endpoint("The path that takes calls."),
                    "health": endpoint("The path that answers 200 while the service is well."),
                },
            },
            "runtime": runtime(),
            "timeout": positive("Milliseconds that one call may take.", DEFAULT_TIMEOUT_MS),
            "disk_usage_mb": positive("The size of the service's /tmp.", DEFAULT_DISK_USAGE_MB),
            "auth": {
                "type": "object",
                "required": ["provider", "audience"],
                "properties": {
                    "provider": text("Whom the host gets the token from."),
                    "audience": text("What the token's audience must be, exactly."),
                },
            },
            "debug": {"description": "Log raw input and output.", "type": "boolean", "default": false},
            "dependencies": {
                "description": "The services that it needs, each as `id`, `id@version` or `id@range`.",
                "type": "array",
                "items": {"type": "string", "pattern": format!("^{ID}(@.+)?$")},
            },
        },
        "if": {"properties": {"protocol": {"const": "container"}}},
        "then": {"properties": {"runtime": {"not": is_type("lambda")}}},
        "else": {"properties": {"runtime": {
            "if": is_type("container"),
            "then": {"required": ["ports"], "properties": {"ports": {"minItems": 1}}},
        }}},
    })
}

fn text(description: &str) -> Value {
    json!({"description": description, "type": "string", "pattern": r"\S"})
}

fn id(description: &str) -> Value {
    let pattern = format!("^{ID}$");
    json!({"description": description, "type": "string", "maxLength": 128, "pattern": pattern})
}

fn endpoint(description: &str) -> Value {
    let leaves = r"^//|^[^/?]*:|(^|/)\.\.(/|$)|[\\#]";
    json!({"description": description, "type": "string", "pattern": "^[!-~]+$", "not": {"pattern": leaves}})
}

fn capability() -> Value {
    let schema =
        |description: &str| json!({"description": description, "type": ["object", "boolean"]});
    json!({
        "type": "object",
        "required": ["id", "input_schema"],
        "properties": {
            "id": id("What a call names."),
            "name": {"description": "The name to show a person.", "type": "string"},
            "description": {"description": "When a model should use it.", "type": "string"},
            "input_schema": schema("The draft-07 schema of the parameters, with no remote reference."),
            "output_schema": schema("The draft-07 schema of the result, with no remote reference."),
        },
    })
}

fn is_type(name: &str) -> Value {
    json!({"required": ["type"], "properties": {"type": {"const": name}}})
}

fn runtime() -> Value {
    let needs = |name: &str, key: &str| json!({"if": is_type(name), "then": {"required": [key]}});
    json!({
        "type": "object",
        "required": ["type"],
        "properties": {
            "type": {"enum": TYPES},
            "command": text("The program, which starts in the package's root."),
            "args": {"type": "array", "items": {"type": "string"}},
            "env": {"type": "object", "additionalProperties": {"type": "string"}},
            "network": {"description": "Whether it may use the network.", "type": "boolean", "default": false},
            "image": {
                "description": "An image name. Without a registry, it is on Docker Hub.",
                "type": "string",
                "pattern": super::image::PATTERN,
            },
            "ports": {
                "description": "The ports inside the container.",
                "type": "array",
                "items": {"type": "integer", "minimum": 1, "maximum": u16::MAX},
            },
            "url": {
                "description": "HTTPS, or HTTP on loopback.",
                "type": "string",
                "pattern": r"^(https://[^/?#@]+|http://(localhost|127(\.[0-9]+){3}|\[::1\])(:[0-9]+)?)([/?#]|$)",
            },
        },
        "allOf": [needs("process", "command"), needs("container", "image"), needs("lambda", "url")],
    })
}
