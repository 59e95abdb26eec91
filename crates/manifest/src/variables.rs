//! `${NAME}` and `${NAME:-default}` in settings.

/// The names under which hosts give a plugin its own folder.
pub const ROOT_NAMES: &[&str] =
    &["PLUGIN_ROOT", "CLAUDE_PLUGIN_ROOT", "CODEX_PLUGIN_ROOT", "CURSOR_PLUGIN_ROOT"];
/// The names under which hosts give a plugin its data folder.
pub const DATA_NAMES: &[&str] =
    &["PLUGIN_DATA", "CLAUDE_PLUGIN_DATA", "CODEX_PLUGIN_DATA", "CURSOR_PLUGIN_DATA"];

/// Replaces each variable for which `value(name, default)` answers; the rest stay as written.
///
/// There is one pass, so a value is never searched for further variables.
///
/// ```
/// use plugwright_manifest::variables::expand;
/// let text = expand("${A}/${B:-b}/${C}", |name, default| match name {
///     "A" => Some("${C}".to_owned()),
///     _ => default.map(str::to_owned),
/// });
/// assert_eq!(text, "${C}/b/${C}");
/// ```
pub fn expand(text: &str, mut value: impl FnMut(&str, Option<&str>) -> Option<String>) -> String {
    let mut expanded = String::with_capacity(text.len());
    let (mut position, mut close) = (0, 0);
    while let Some(found) = text[position..].find("${") {
        let inside = position + found + 2;
        // Remembering the brace keeps a run of unclosed openers linear.
        if close < inside {
            let Some(distance) = text[inside..].find('}') else { break };
            close = inside + distance;
        }
        expanded.push_str(&text[position..inside - 2]);
        match name_and_default(&text[inside..close]).and_then(|(name, or)| value(name, or)) {
            Some(replacement) => {
                expanded.push_str(&replacement);
                position = close + 1;
            }
            None => {
                expanded.push_str("${");
                position = inside;
            }
        }
    }
    expanded + &text[position..]
}

fn name_and_default(inside: &str) -> Option<(&str, Option<&str>)> {
    let is_name = |c: char| c.is_ascii_alphanumeric() || matches!(c, '_' | '.' | '-');
    let (name, rest) = inside.split_at(inside.find(|c| !is_name(c)).unwrap_or(inside.len()));
    match rest {
        _ if name.is_empty() => None,
        "" => Some((name, None)),
        _ => Some((name, Some(rest.strip_prefix(":-")?))),
    }
}

/// Expands every spelling of the plugin's root and, if it has one, of its data folder.
pub fn expand_roots(text: &str, root: &str, data: Option<&str>) -> String {
    expand(text, |name, _| match name {
        _ if ROOT_NAMES.contains(&name) => Some(root.to_owned()),
        _ if DATA_NAMES.contains(&name) => data.map(str::to_owned),
        _ => None,
    })
}
