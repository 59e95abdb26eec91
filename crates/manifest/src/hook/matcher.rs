//! Which occurrences of an event a hook is for.

use fancy_regex::Regex;

use crate::{Diagnostic, codes};

/// Every handler of a group holds a copy of its matcher.
const MOST_CHARACTERS: usize = 4096;

/// A compiled `matcher`: everything, a list of exact names, or an unanchored regular expression.
///
/// ```
/// use plugwright_manifest::HookMatcher;
/// assert!(!HookMatcher::new("Edit|Write")?.matches("NotebookEdit"));
/// assert!(HookMatcher::new("mcp__notes__.*")?.matches("mcp__notes__add"));
/// # Ok::<(), plugwright_manifest::Diagnostic>(())
/// ```
#[derive(Clone, Debug)]
pub struct HookMatcher(Rule);

#[derive(Clone, Debug)]
enum Rule {
    All,
    Names(Vec<String>),
    Pattern(Box<Regex>),
}

impl HookMatcher {
    /// Compiles a matcher by Claude Code's rules, which include Codex's.
    pub fn new(matcher: &str) -> Result<Self, Diagnostic> {
        let matcher = matcher.trim();
        if matcher.chars().nth(MOST_CHARACTERS).is_some() {
            let message = format!("the matcher is over {MOST_CHARACTERS} characters");
            return Err(Diagnostic::new(codes::HOOK_INVALID, message));
        }
        if matches!(matcher, "" | "*") {
            return Ok(Self(Rule::All));
        }
        if matcher.chars().all(|c| c.is_ascii_alphanumeric() || "_-|, ".contains(c)) {
            let names = matcher.split(['|', ',']).map(|name| name.trim().to_owned());
            return Ok(Self(Rule::Names(names.collect())));
        }
        Regex::new(matcher).map(|regex| Self(Rule::Pattern(Box::new(regex)))).map_err(|error| {
            let message = format!("the matcher `{matcher}` is not a regular expression: {error}");
            Diagnostic::new(codes::HOOK_INVALID, message)
        })
    }

    /// Whether it covers this tool name, or whatever else the event matches on.
    pub fn matches(&self, subject: &str) -> bool {
        match &self.0 {
            Rule::All => true,
            Rule::Names(names) => names.iter().any(|name| name == subject),
            Rule::Pattern(regex) => regex.is_match(subject).unwrap_or(false),
        }
    }
}
