//! The host's own tools: reading and writing files of the project.

use std::io;
use std::path::{Path, PathBuf};

use plugwright::manifest::text;
use plugwright::registry::{ExtensionContext, Tool, ToolAnnotations, ToolOutput};
use schemars::JsonSchema;
use serde::Deserialize;
use tokio::io::AsyncReadExt;

const READ_BYTES: u64 = 256 * 1024;

#[derive(Deserialize, JsonSchema)]
struct Read {
    file_path: PathBuf,
}

#[derive(Deserialize, JsonSchema)]
struct Write {
    file_path: PathBuf,
    content: String,
}

/// The aliases and parameters are those that plugins' roles and hooks expect.
pub(crate) fn tools() -> [Tool; 2] {
    let mut reader =
        Tool::typed("read_file", "Reads a file of the project.", |step, input| async {
            Ok(ToolOutput::text(read(step, input).await?))
        });
    reader.aliases.push("Read".to_owned());

    let about = "Writes a file in a folder of the project, and gives its full path.";
    let mut writer = Tool::typed("write_file", about, |step, input| async {
        Ok(ToolOutput::text(write(step, input).await?))
    });
    writer.aliases.push("Write".to_owned());
    [reader.with_annotations(ToolAnnotations::READ_ONLY), writer.needing_approval()]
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
