//! A call's result, within one budget for all its blocks.

use plugwright_registry::ToolOutput;
use serde_json::{Map, Value, json};

use crate::budget::json_size;
use crate::reporter::Fault;
use crate::settings::MIN_OUTPUT_BYTES;

/// Data cannot be cut and still match its schema, so it is kept whole up to this or the text limit.
const MAX_DATA_BYTES: usize = 1 << 20;
/// What the blocks of an ordinary result take beside their text, which is not held against it.
const FREE_OVERHEAD_BYTES: usize = 512;

/// `limit` is asked only for a result that may be too long.
pub(crate) fn read(
    result: Value,
    passes_interim_results: bool,
    limit: impl FnOnce() -> usize,
) -> Result<ToolOutput, Fault> {
    let Value::Object(mut members) = result else {
        return Err(Fault::Malformed("a result must be an object".to_owned()));
    };
    let mut output = ToolOutput::default();
    let interim_type =
        members.get("resultType").and_then(Value::as_str).filter(|kind| *kind != "complete");
    let is_task = members.get("task").is_some_and(|task| task["taskId"].is_string());
    if passes_interim_results && (interim_type.is_some() || is_task) {
        output.extra = members;
        return Ok(output);
    }
    if let Some(kind) = interim_type {
        return Err(Fault::Malformed(format!("a result of the type `{kind}` was not asked for")));
    }
    members.shift_remove("resultType");
    output.is_error = members.shift_remove("isError").is_some_and(|flag| flag == true);
    output.structured_content =
        members.shift_remove("structuredContent").filter(|data| !data.is_null());
    match members.shift_remove("content") {
        Some(Value::Array(blocks)) => output.content = blocks.into_iter().map(block).collect(),
        Some(Value::Null) => {}
        Some(other) => output.content.push(block(other)),
        // A hand-written server may give its data as the result itself.
        None => {
            let (meta, data): (Map<_, _>, Map<_, _>) =
                members.into_iter().partition(|(key, _)| key == "_meta");
            members = meta;
            if !data.is_empty() {
                output.content.push(text_block(Value::from(data).to_string()));
            }
        }
    }
    output.extra = members;
    let data_bytes = output.structured_content.as_ref().map_or(0, json_size);
    let content_bytes: usize = output.content.iter().map(json_size).sum();
    if content_bytes.max(data_bytes) > MIN_OUTPUT_BYTES {
        bound(&mut output, data_bytes, limit());
    }
    Ok(output)
}

fn bound(output: &mut ToolOutput, data_bytes: usize, limit: usize) {
    let dropped = if data_bytes > limit.max(MAX_DATA_BYTES) {
        output.structured_content.take()
    } else {
        None
    };
    // Data without text is shown as text, which must be bounded too.
    if output.content.is_empty()
        && data_bytes > limit
        && let Some(data) = dropped.as_ref().or(output.structured_content.as_ref())
    {
        output.content.push(text_block(data.to_string()));
    }
    bound_blocks(&mut output.content, limit);
    if dropped.is_some() {
        output.content.push(text_block(format!(
            "[structured content of about {data_bytes} bytes is left out]"
        )));
    }
}

/// The text and all that surrounds it share `limit`. Only the data of images and the like is free.
pub(crate) fn bound_blocks(blocks: &mut Vec<Value>, limit: usize) {
    let overhead_limit =
        (limit - text_bytes(blocks).min(limit / 2)).saturating_add(FREE_OVERHEAD_BYTES);
    if blocks.iter().map(overhead).sum::<usize>() > overhead_limit {
        join_texts(blocks);
    }
    let count = blocks.len();
    let mut spent = 0;
    blocks.retain(|block| {
        let total = spent + overhead(block);
        if total > overhead_limit {
            return false;
        }
        spent = total;
        true
    });
    let left_out = count - blocks.len();
    cut_middle(blocks, limit - spent.saturating_sub(FREE_OVERHEAD_BYTES));
    if left_out > 0 {
        blocks.push(text_block(format!("[{left_out} more blocks are left out]")));
    }
}

/// What a block takes beside its text and its binary data.
fn overhead(block: &Value) -> usize {
    let (text, data) = match block.get("resource") {
        Some(resource) => (&resource["text"], &resource["blob"]),
        None if block["type"] == "image" || block["type"] == "audio" => {
            (&block["text"], &block["data"])
        }
        None => (&block["text"], &Value::Null),
    };
    json_size(block)
        - [text, data].iter().filter_map(|part| part.as_str()).map(str::len).sum::<usize>()
}

/// Makes one plain block of each run of text blocks, with a line for each that is not empty.
fn join_texts(blocks: &mut Vec<Value>) {
    let mut joined: Vec<Value> = Vec::new();
    for block in blocks.drain(..) {
        let text = match block["text"].as_str() {
            Some(text) if block["type"] == "text" => text,
            _ => {
                joined.push(block);
                continue;
            }
        };
        match joined.last_mut().filter(|last| last["type"] == "text").and_then(text_of) {
            Some(_) if text.is_empty() => {}
            Some(lines) => {
                if !lines.is_empty() {
                    lines.push('\n');
                }
                lines.push_str(text);
            }
            None => joined.push(text_block(text.to_owned())),
        }
    }
    *blocks = joined;
}

fn text_bytes(blocks: &mut [Value]) -> usize {
    blocks.iter_mut().filter_map(text_of).map(|text| text.len()).sum()
}

/// Treats all the blocks' texts as one, and keeps its first and last `limit / 2` bytes.
fn cut_middle(blocks: &mut Vec<Value>, limit: usize) {
    let total = text_bytes(blocks);
    if total <= limit {
        return;
    }
    let cut = limit / 2..total - limit / 2;
    let mut offset = 0;
    blocks.retain_mut(|block| {
        let Some(text) = text_of(block) else { return true };
        let (start, end) = (offset, offset + text.len());
        offset = end;
        if end <= cut.start || start >= cut.end {
            return true;
        }
        let from = text.floor_char_boundary(cut.start.saturating_sub(start));
        let to = text.ceil_char_boundary(cut.end.min(end) - start);
        let mark = if start <= cut.start {
            format!("\n[… {} of {total} bytes are left out …]\n", cut.len())
        } else {
            String::new()
        };
        *text = [&text[..from], &mark, &text[to..]].concat();
        !text.is_empty()
    });
}

fn text_of(block: &mut Value) -> Option<&mut String> {
    let holder = if block.get("resource").is_some() { block.get_mut("resource")? } else { block };
    match holder.get_mut("text")? {
        Value::String(text) => Some(text),
        _ => None,
    }
}

pub(crate) fn block(block: Value) -> Value {
    match block {
        Value::String(text) => text_block(text),
        _ if block["type"].is_string() => block,
        other => text_block(other.to_string()),
    }
}

fn text_block(text: String) -> Value {
    json!({ "type": "text", "text": text })
}
