//! Text and JSON from an argument, a file or stdin.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use plugwright::manifest::syntax::{decode_strictly, parse_json};
use plugwright::manifest::{Diagnostic, ReadError, codes};
use serde_json::Value;

/// The name of a file that stands for stdin.
pub(super) const STDIN: &str = "-";
const MOST_BYTES: u64 = 64 << 20;

/// The whole text of a file, or of stdin.
pub(super) fn text(file: &Path) -> Result<String, Diagnostic> {
    let (name, mut bytes) = (shown(file), Vec::new());
    let mut read = |source: &mut dyn Read| source.take(MOST_BYTES + 1).read_to_end(&mut bytes);
    let length = match file == STDIN {
        true => read(&mut io::stdin()),
        false => File::open(file).and_then(|mut file| read(&mut file)),
    };
    if length.map_err(|error| ReadError::from(error).at(&name))? as u64 > MOST_BYTES {
        return Err(ReadError::TooLarge(MOST_BYTES).at(&name));
    }
    Ok(decode_strictly(&name, &bytes)?.into_owned())
}

/// The JSON in a file, or on stdin. Blank text is null.
pub(super) fn json(file: &Path) -> Result<Value, Diagnostic> {
    parse(&shown(file), &text(file)?)
}

/// The value of an `--input`: JSON, `@FILE` or `-`.
pub(super) fn json_argument(argument: &str) -> Result<Value, Diagnostic> {
    match argument.strip_prefix('@').or((argument == STDIN).then_some(argument)) {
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
        // The parser of manifests knows the usual slips, such as comments.
        let hint = parse_json(text).err().and_then(|fault| fault.hint);
        Diagnostic::new(codes::JSON_INVALID, format!("`{source}` is not valid JSON: {error}"))
            .with_optional_hint(hint)
    })
}
