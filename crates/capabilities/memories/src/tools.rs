//! The model's four tools.

use std::sync::Arc;

use plugwright_registry::{Diagnostic, ExtensionContext, Tool, ToolAnnotations, ToolOutput};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::folder::Folder;
use crate::{add, browse, search};

/// A tool's handler. It adds a diagnostic to the list for each file that it skips.
type Handler<Input> = fn(&Folder, Input, &mut Vec<Diagnostic>) -> Result<Value, Diagnostic>;

fn schema(required: &[&str], properties: Value) -> Value {
    json!({
        "type": "object",
        "properties": properties,
        "required": required,
        "additionalProperties": false,
    })
}

pub(crate) fn all(folder: &Folder) -> Arc<[Tool]> {
    let up_to = |maximum: usize| json!({ "type": "integer", "minimum": 1, "maximum": maximum });
    let path = json!({ "type": "string", "description": "Relative to the memories folder." });
    let cursor =
        json!({ "type": "string", "description": "The `nextCursor` of the reply before." });

    let list = schema(
        &[],
        json!({ "path": path, "cursor": cursor, "max_results": up_to(browse::MAX_ENTRIES) }),
    );
    let read = schema(
        &["path"],
        json!({
            "path": path,
            "line_offset": { "type": "integer", "minimum": 1, "description": "The first line, counted from 1." },
            "max_lines": { "type": "integer", "minimum": 1 },
        }),
    );
    let search = schema(
        &["queries"],
        json!({
            "queries": { "type": "array", "items": { "type": "string" }, "minItems": 1, "maxItems": search::MAX_QUERIES },
            "match_mode": schema(&["type"], json!({
                "type": { "type": "string", "enum": ["any", "all_on_same_line", "all_within_lines"] },
                "line_count": up_to(search::MAX_WINDOW_LINES),
            })),
            "path": path,
            "cursor": cursor,
            "context_lines": { "type": "integer", "minimum": 0, "maximum": search::MAX_CONTEXT_LINES },
            "case_sensitive": { "type": "boolean", "default": false },
            "normalized": { "type": "boolean", "description": "Compare letters and digits only." },
            "max_results": up_to(search::MAX_MATCHES),
        }),
    );
    let add = schema(
        &["note"],
        json!({
            "filename": { "type": "string", "description": "Such as `build-tips.md`. The time is put before it." },
            "note": { "type": "string", "description": "Markdown that begins with its main point." },
        }),
    );

    let read_only = |tool: Tool| tool.with_annotations(ToolAnnotations::READ_ONLY);
    Arc::from([
        read_only(tool(
            folder,
            "memories_list",
            "Lists the files and folders of memories kept from earlier threads.",
            list,
            browse::list,
        )),
        read_only(tool(
            folder,
            "memories_read",
            "Reads a file of memories, or some of its lines.",
            read,
            browse::read,
        )),
        read_only(tool(
            folder,
            "memories_search",
            "Recalls memories: finds the lines that contain the given texts.",
            search,
            search::search,
        )),
        tool(
            folder,
            "memories_add_ad_hoc_note",
            "Saves a note for later threads. Use it when the user asks you to remember something. Never save a secret.",
            add,
            add::add,
        ),
    ])
}

fn tool<Input: DeserializeOwned + Send + 'static>(
    folder: &Folder,
    name: &str,
    description: &str,
    schema: Value,
    run: Handler<Input>,
) -> Tool {
    let folder = folder.clone();
    Tool::new(name, description, schema, move |context: ExtensionContext, input| {
        folder.clone().run(move |folder| {
            let mut skipped = Vec::new();
            let mut reply = run(folder, input, &mut skipped)?;
            if !skipped.is_empty() {
                reply["skippedFiles"] = skipped.len().into();
            }
            for diagnostic in skipped {
                context.report(diagnostic);
            }
            Ok(ToolOutput::json(reply))
        })
    })
}
