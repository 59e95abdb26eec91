//! Quotes the variables that name a plugin's folders, so that each gives one whole path.
//!
//! Other hosts paste the path into the command, and authors count on that even in single quotes.
//! Here the path stays in the environment, where no shell takes it for code.

use std::ops::Range;

use plugwright_manifest::variables::{self, DATA_NAMES, ROOT_NAMES};

use super::{
    MAX_NESTED_SHELLS, Quoting, Script, Word, code_arguments, invocations, is_name_character,
    quoted,
};

/// The command for `sh` and its kin.
pub(crate) fn for_posix(source: &str) -> String {
    rewrite(source, 0)
}

fn rewrite(source: &str, depth: usize) -> String {
    if depth > MAX_NESTED_SHELLS || !mentions_folder(source) {
        return source.to_owned();
    }
    let script = Script::read(source);
    let code =
        script.commands.iter().flat_map(|command| invocations(command)).flat_map(code_arguments);
    let code = code.filter(|word| mentions_folder(&word.text));
    let mut edits: Vec<(Range<usize>, String)> =
        code.map(|word| (word.span.clone(), for_inner_shell(word, depth))).collect();
    for (span, quoting) in
        script.fragile_spans.iter().filter(|(span, _)| mentions_folder(&source[span.clone()]))
    {
        let text = &source[span.clone()];
        let replacement = match quoting {
            Quoting::Unquoted => format!("\"{text}\""),
            Quoting::Literal(opening) => variables::expand(text, |name, _| {
                if is_folder(name) { Some(format!("'\"${{{name}}}\"{opening}")) } else { None }
            }),
        };
        edits.push((span.clone(), replacement));
    }
    // An edit that lies inside another gives way to it.
    edits.sort_by_key(|(span, _)| (span.start, std::cmp::Reverse(span.end)));
    let mut rewritten = String::new();
    let mut position = 0;
    for (span, replacement) in edits {
        if let Some(before) = source.get(position..span.start) {
            rewritten.extend([before, &replacement]);
            position = span.end;
        }
    }
    rewritten + &source[position..]
}

/// Leaves the folders in an argument of `sh -c` or `eval` for the inner shell to expand.
fn for_inner_shell(word: &Word, depth: usize) -> String {
    // A control character stands for each expansion of the outer shell, another one at each depth.
    let placeholder = char::from(depth as u8);
    let mut code = String::new();
    let mut outer = Vec::new();
    let mut position = 0;
    for span in &word.expansions {
        code.push_str(&word.text[position..span.start]);
        position = span.end;
        match &word.text[span.clone()] {
            text if text.strip_prefix('$').is_some_and(is_folder) => {
                code.push_str(&format!("${{{}}}", &text[1..]))
            }
            text if text.starts_with("${") && mentions_folder(text) => code.push_str(text),
            text => {
                code.push(placeholder);
                outer.push(format!("\"{}\"", rewrite(text, depth + 1)));
            }
        }
    }
    code.push_str(&word.text[position..]);
    let mut outer = outer.into_iter();
    rewrite(&code, depth + 1)
        .split(placeholder)
        .map(|piece| quoted(piece) + &outer.next().unwrap_or_default())
        .collect()
}

/// The command for PowerShell, which spells the variables `${env:NAME}`.
pub(crate) fn for_powershell(source: &str) -> String {
    let respell = |text: &str| {
        let text = names().fold(text.to_owned(), |text, name| {
            text.replace(&format!("%{name}%"), &format!("${{{name}}}"))
        });
        variables::expand(&text, |name, _| {
            if is_folder(name) { Some(format!("${{env:{name}}}")) } else { None }
        })
    };
    let mut rewritten = String::new();
    let mut rest = source.trim();
    while let Some(open) = rest.find(['\'', '"']) {
        let quote = &rest[open..=open];
        let Some((inside, after)) = rest[open + 1..].split_once(quote) else {
            break;
        };
        rewritten.push_str(&respell(&rest[..open]));
        if quote == "'" && mentions_folder(inside) {
            let escaped = respell(inside).replace('`', "``").replace('"', "`\"").replace('$', "`$");
            rewritten.extend(["\"", &escaped.replace("`${env:", "${env:"), "\""]);
        } else {
            rewritten.extend([quote, &respell(inside), quote]);
        }
        rest = after;
    }
    rewritten.push_str(&respell(rest));
    // A path in first place is an expression, unless it is called.
    if rewritten.starts_with("${env:") {
        rewritten.insert(rewritten.find(char::is_whitespace).unwrap_or(rewritten.len()), '"');
        rewritten.insert(0, '"');
    }
    if rewritten.starts_with("\"${env:") {
        rewritten.insert_str(0, "& ");
    }
    // PowerShell would turn a program's exit code 2 into 1.
    rewritten + "\nif (-not $?) { if ($LASTEXITCODE) { exit $LASTEXITCODE } else { exit 1 } }"
}

fn names() -> impl Iterator<Item = &'static str> {
    ROOT_NAMES.iter().chain(DATA_NAMES).copied().chain(["CLAUDE_PROJECT_DIR"])
}

fn is_folder(name: &str) -> bool {
    names().any(|known| known == name)
}

fn mentions_folder(text: &str) -> bool {
    text.split(|c| !is_name_character(c)).any(is_folder)
}
