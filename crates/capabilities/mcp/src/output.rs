//! A call's result, with bounded text.

use plugwright_registry::ToolOutput;
use serde_json::{Value, json};

use crate::reporter::Fault;
use crate::settings::LEAST_OUTPUT_BYTES;

/// Data cannot be cut and still match its schema, so it is kept whole up to this or the text limit.
const DATA_BYTES: usize = 1 << 20;

/// `limit` is asked only for a result that may be too long.
pub(crate) fn read(result: Value, limit: impl FnOnce() -> usize) -> Result<ToolOutput, Fault> {
    let Value::Object(mut members) = result else {
        return Err(Fault::Malformed("a result must be an object".to_owned()));
    };
    if let Some(kind) =
        members.get("resultType").and_then(Value::as_str).filter(|kind| *kind != "complete")
    {
        return Err(Fault::Malformed(format!("a result of the type `{kind}` was not asked for")));
    }
    let mut output = ToolOutput::default();
    output.is_error = members.get("isError").and_then(Value::as_bool).unwrap_or_default();
    output.structured_content = members.remove("structuredContent").filter(|data| !data.is_null());
    output.content = match members.remove("content") {
        Some(Value::Array(blocks)) => blocks.into_iter().map(block).collect(),
        Some(Value::Null) => Vec::new(),
        Some(other) => vec![block(other)],
        None => {
            // A hand-written server may give its data as the result itself.
            members.retain(|key, _| !matches!(key.as_str(), "isError" | "resultType" | "_meta"));
            Vec::from_iter(
                (!members.is_empty()).then(|| text_block(Value::from(members).to_string())),
            )
        }
    };
    let text_bytes: usize =
        output.content.iter_mut().filter_map(text_of).map(|text| text.len()).sum();
    let data_bytes = output.structured_content.as_ref().map_or(0, weight);
    if text_bytes.max(data_bytes) > LEAST_OUTPUT_BYTES {
        bound(&mut output, data_bytes, limit());
    }
    Ok(output)
}

fn bound(output: &mut ToolOutput, data_bytes: usize, limit: usize) {
    let dropped = output.structured_content.take_if(|_| data_bytes > limit.max(DATA_BYTES));
    // Data without text is shown as text, which must be bounded too.
    if let Some(data) = dropped
        .as_ref()
        .or(output.structured_content.as_ref())
        .filter(|_| output.content.is_empty() && data_bytes > limit)
    {
        output.content.push(text_block(data.to_string()));
    }
    cut_middle(&mut output.content, limit);
    if dropped.is_some() {
        output.content.push(text_block(format!(
            "[structured content of about {data_bytes} bytes is left out]"
        )));
    }
}

/// Treats all the blocks' texts as one, and keeps its first and last `limit / 2` bytes.
fn cut_middle(blocks: &mut Vec<Value>, limit: usize) {
    let total: usize = blocks.iter_mut().filter_map(text_of).map(|text| text.len()).sum();
    if total <= limit {
        return;
    }
    let (cut, mut offset) = (limit / 2..total - limit / 2, 0);
    blocks.retain_mut(|block| {
        let Some(text) = text_of(block) else { return true };
        let (start, end) = (offset, offset + text.len());
        offset = end;
        if end <= cut.start || start >= cut.end {
            return true;
        }
        let from = text.floor_char_boundary(cut.start.saturating_sub(start));
        let to = text.ceil_char_boundary(cut.end.min(end) - start);
        let mark = (start <= cut.start)
            .then(|| format!("\n[… {} of {total} bytes are left out …]\n", cut.len()));
        *text = [&text[..from], &mark.unwrap_or_default(), &text[to..]].concat();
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

fn block(block: Value) -> Value {
    match block {
        Value::String(text) => text_block(text),
        _ if block["type"].is_string() => block,
        other => text_block(other.to_string()),
    }
}

fn text_block(text: String) -> Value {
    json!({ "type": "text", "text": text })
}

/// About as many bytes as the value takes in JSON.
pub(crate) fn weight(value: &Value) -> usize {
    match value {
        Value::String(text) => text.len() + 3,
        Value::Array(items) => 2 + items.iter().map(weight).sum::<usize>(),
        Value::Object(members) => {
            2 + members.iter().map(|(key, value)| key.len() + 3 + weight(value)).sum::<usize>()
        }
        _ => 5,
    }
}
