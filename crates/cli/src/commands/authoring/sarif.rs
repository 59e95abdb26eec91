//! Findings as a SARIF 2.1.0 log.
//!
//! See <https://docs.oasis-open.org/sarif/sarif/v2.1.0/sarif-v2.1.0.html>.

use std::path::Path;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use plugwright::manifest::Code;
use serde_json::{Value, json};
use url::Url;

use super::audit::Finding;

const ESCAPED_IN_PATHS: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');

pub(super) fn log(codes: &[Code], findings: &[Finding]) -> Value {
    let rule = |code: &Code| {
        json!({
            "id": code.name(),
            "shortDescription": { "text": code.summary() },
            "defaultConfiguration": { "level": code.severity() },
        })
    };
    let driver = json!({
        "name": "plugwright",
        "version": env!("CARGO_PKG_VERSION"),
        "rules": codes.iter().map(rule).collect::<Value>(),
    });
    json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": { "driver": driver },
            "results": findings.iter().map(result).collect::<Value>(),
        }],
    })
}

fn result(Finding { plugin, diagnostic }: &Finding) -> Value {
    // In a message, `[text](target)` is a link and `{0}` an argument, and a plugin's text is neither.
    let text = diagnostic.message().replace('\\', r"\\").replace('[', r"\[").replace(']', r"\]");
    let mut result = json!({
        "ruleId": diagnostic.code(),
        "level": diagnostic.severity(),
        "message": { "text": text.replace('{', "{{").replace('}', "}}") },
        "properties": { "plugin": plugin, "hint": diagnostic.hint() },
    });
    if let Some(path) = diagnostic.path() {
        let mut place = json!({ "artifactLocation": { "uri": uri(path) } });
        if let Some(line) = diagnostic.line() {
            place["region"] = json!({ "startLine": line });
        }
        result["locations"] = json!([{ "physicalLocation": place }]);
    }
    result
}

/// A relative path stays relative, as code scanners expect for the files of a repository.
fn uri(path: &str) -> String {
    match Url::from_file_path(Path::new(path)) {
        Ok(absolute) => absolute.into(),
        Err(()) => {
            let path = path.replace(std::path::MAIN_SEPARATOR, "/");
            utf8_percent_encode(&path, ESCAPED_IN_PATHS).to_string()
        }
    }
}
