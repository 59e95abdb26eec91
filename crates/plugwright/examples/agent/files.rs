//! The host's own tools: reading and writing files of the project.

use std::io;
use std::path::{Path, PathBuf};

use plugwright::manifest::text;
use plugwright::registry::{ExtensionContext, Tool, ToolOutput};
use serde::Deserialize;
use serde_json::json;
use tokio::io::AsyncReadExt;

const READ_BYTES: u64 = 256 * 1024;

#[derive(Deserialize)]
struct Read {
    file_path: PathBuf,
}

#[derive(Deserialize)]
struct Write {
    file_path: PathBuf,
    content: String,
}

/// The aliases and parameters are those that plugins' roles and hooks expect.
pub(crate) fn tools() -> [Tool; 2] {
    let string = json!({ "type": "string" });
    let schema = json!({ "type": "object", "properties": { "file_path": string }, "required": ["file_path"] });
    let mut reader =
        Tool::new("read_file", "Reads a file of the project.", schema, |step, input| async {
            Ok(output(read(step, input).await))
        });
    reader.aliases.push("Read".to_owned());

    let properties = json!({ "file_path": string, "content": string });
    let schema =
        json!({ "type": "object", "properties": properties, "required": ["file_path", "content"] });
    let about = "Writes a file in a folder of the project, and gives its full path.";
    let mut writer = Tool::new("write_file", about, schema, |step, input| async {
        Ok(output(write(step, input).await))
    });
    writer.aliases.push("Write".to_owned());
    writer.needs_approval = true;
    [reader, writer].map(Tool::direct_only)
}

fn output(result: io::Result<String>) -> ToolOutput {
    result.map_or_else(|error| ToolOutput::error(error.to_string()), ToolOutput::text)
}

async fn read(step: ExtensionContext, input: Read) -> io::Result<String> {
    let file = tokio::fs::File::open(confined(&step, &input.file_path)?).await?;
    let mut bytes = Vec::new();
    if file.take(READ_BYTES + 1).read_to_end(&mut bytes).await? as u64 > READ_BYTES {
        return Err(io::Error::other(format!("the file is longer than {READ_BYTES} bytes")));
    }
    Ok(text::decode(&bytes).0.into_owned())
}

async fn write(step: ExtensionContext, input: Write) -> io::Result<String> {
    let path = confined(&step, &input.file_path)?;
    tokio::fs::write(&path, input.content).await?;
    Ok(path.display().to_string())
}

/// The path with its links followed, unless that leaves the project.
fn confined(step: &ExtensionContext, path: &Path) -> io::Result<PathBuf> {
    let project = step.settings().working_folder.canonicalize()?;
    let path = project.join(path);
    let real = match (path.symlink_metadata(), path.parent(), path.file_name()) {
        (Err(_), Some(folder), Some(name)) => folder.canonicalize()?.join(name),
        _ => path.canonicalize()?,
    };
    if real.starts_with(&project) {
        Ok(real)
    } else {
        Err(io::Error::other("the path is outside the project"))
    }
}
