//! Text and JSON from an argument, a file or stdin.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use plugwright::manifest::syntax::parse_json;
use plugwright::manifest::text::decode_strictly;
use plugwright::manifest::{Diagnostic, ReadError, codes};
use serde_json::Value;

/// The name of a file that stands for stdin.
pub(super) const STDIN: &str = "-";
const MAX_BYTES: u64 = 64 << 20;

/// The whole text of a file, or of stdin.
pub(super) fn text(file: &Path) -> Result<String, Diagnostic> {
    let name = shown(file);
    let mut bytes = Vec::new();
    let mut read = |source: &mut dyn Read| source.take(MAX_BYTES + 1).read_to_end(&mut bytes);
    let length = if file == STDIN {
        read(&mut io::stdin())
    } else {
        File::open(file).and_then(|mut file| read(&mut file))
    };
    if length.map_err(|error| ReadError::from(error).at(&name))? as u64 > MAX_BYTES {
        return Err(ReadError::TooLarge(MAX_BYTES).at(&name));
    }
    Ok(decode_strictly(&name, &bytes)?.into_owned())
}

/// The JSON in a file, or on stdin. Blank text is null.
pub(super) fn json(file: &Path) -> Result<Value, Diagnostic> {
    parse(&shown(file), &text(file)?)
}

/// The value of an `--input`: JSON, `@FILE` or `-`.
pub(super) fn json_argument(argument: &str) -> Result<Value, Diagnostic> {
    if argument == STDIN {
        return json(Path::new(STDIN));
    }
    match argument.strip_prefix('@') {
        Some(file) => json(Path::new(file)),
        None => parse("--input", argument).map_err(|invalid| {
            invalid
                .with_hint(r#"quote it for the shell, as in '{"key": "value"}', or give `@FILE`"#)
        }),
    }
}

pub(super) fn shown(file: &Path) -> String {
    if file == STDIN { "stdin".to_owned() } else { file.display().to_string() }
}

fn parse(source: &str, text: &str) -> Result<Value, Diagnostic> {
    if text.trim().is_empty() {
        return Ok(Value::Null);
    }
    serde_json::from_str(text).map_err(|error| {
        // The parser of manifests knows the usual mistakes, such as comments.
        let hint = parse_json(text).err().and_then(|fault| fault.hint);
        Diagnostic::new(codes::JSON_INVALID, format!("`{source}` is not valid JSON: {error}"))
            .with_optional_hint(hint)
    })
}
