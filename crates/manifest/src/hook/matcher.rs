//! Which occurrences of an event a hook is for.

use fancy_regex::{Expr, Regex, RegexBuilder};

use crate::{Diagnostic, codes};

const MAX_CHARACTERS: usize = 4096;
/// The greatest [`cost`] of one matcher.
const MAX_COST: usize = 100_000;
/// The steps back that a pattern with look-around or back-references may take on one subject.
const MAX_BACKTRACKS: usize = 100_000;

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
        cost(matcher)?;
        if matches!(matcher, "" | "*") {
            return Ok(Self(Rule::All));
        }
        if is_list_of_names(matcher) {
            let names = matcher.split(['|', ',']).map(|name| name.trim().to_owned());
            return Ok(Self(Rule::Names(names.collect())));
        }
        let regex = RegexBuilder::new(matcher).backtrack_limit(MAX_BACKTRACKS).build();
        let regex = regex.map_err(|error| not_a_regex(matcher, &error))?;
        Ok(Self(Rule::Pattern(Box::new(regex))))
    }

    /// Whether it covers this tool name, or whatever else the event matches on.
    ///
    /// A pattern that gives up counts as a match, so that no subject is too hard for a guard.
    pub fn matches(&self, subject: &str) -> bool {
        self.try_match(subject).unwrap_or(true)
    }

    /// As [`matches`](Self::matches), but `None` if the pattern gives up.
    pub fn try_match(&self, subject: &str) -> Option<bool> {
        match &self.0 {
            Rule::All => Some(true),
            Rule::Names(names) => Some(names.iter().any(|name| name == subject)),
            Rule::Pattern(regex) => regex.is_match(subject).ok(),
        }
    }
}

/// Estimates the work of compiling a matcher, in about microseconds, without compiling it.
pub(super) fn cost(matcher: &str) -> Result<usize, Diagnostic> {
    const PER_PATTERN: usize = 100;
    if matcher.chars().nth(MAX_CHARACTERS).is_some() {
        let message = format!("the matcher is over {MAX_CHARACTERS} characters");
        return Err(Diagnostic::new(codes::HOOK_INVALID, message));
    }
    if matcher == "*" || is_list_of_names(matcher) {
        return Ok(matcher.len());
    }
    let tree = Expr::parse_tree(matcher).map_err(|error| not_a_regex(matcher, &error))?;
    let cost = cost_of(&tree.expr).saturating_add(PER_PATTERN);
    // A subroutine call is copied into its place, so its cost has no bound. No host knows them.
    if cost > MAX_COST || tree.contains_subroutines {
        return Err(Diagnostic::new(codes::HOOK_INVALID, "the matcher is too complex")
            .with_hint("write `+` or `*` in place of a long counted repetition"));
    }
    Ok(cost)
}

fn cost_of(expression: &Expr) -> usize {
    const SMALL_CLASS: usize = 10;
    /// A class such as `\w` holds hundreds of Unicode ranges.
    const LARGE_CLASS: usize = 300;
    /// Ignoring case visits each character of a class.
    const FOLDED_CLASS: usize = 8000;
    /// It brings in the backtracking engine, which costs at each event too.
    const BACKTRACKING: usize = 1000;
    let children = expression.children_iter().map(cost_of).fold(0, usize::saturating_add);
    let own = match expression {
        Expr::Repeat { lo, hi, .. } => {
            let copies = if *hi == usize::MAX { *lo } else { *hi };
            return children.saturating_mul(copies.max(1)).saturating_add(1);
        }
        Expr::Literal { val, .. } => val.len(),
        Expr::Any { .. } => SMALL_CLASS,
        Expr::Delegate { inner, casei } => {
            let count = |escapes: &[&str]| -> usize {
                escapes.iter().map(|escape| inner.matches(escape).count()).sum()
            };
            let large = count(&[r"\w", r"\W", r"\p", r"\P"]) * LARGE_CLASS;
            let small = (1 + 4 * count(&[r"\d", r"\D"])) * SMALL_CLASS;
            let mut wide_items = 0;
            if *casei && !matches!(inner.as_str(), r"\w" | r"\W" | r"\S" | r"\D") {
                wide_items = count(&[r"\S", r"\W", r"\D", r"\p", r"\P", r"\x", r"\u", r"\U", ":^"]);
                wide_items += inner.strip_prefix('[').unwrap_or(inner).matches("[^").count();
                if !inner.is_ascii() {
                    wide_items += count(&["-"]);
                }
            }
            inner.len() + large + small + wide_items * FOLDED_CLASS
        }
        Expr::Empty | Expr::Assertion(_) | Expr::Concat(_) | Expr::Alt(_) | Expr::Group(_) => 1,
        _ => BACKTRACKING,
    };
    children.saturating_add(own)
}

fn is_list_of_names(matcher: &str) -> bool {
    matcher.chars().all(|c| c.is_ascii_alphanumeric() || "_-|, ".contains(c))
}

fn not_a_regex(matcher: &str, error: &fancy_regex::Error) -> Diagnostic {
    let message = format!("the matcher `{matcher}` is not a regular expression: {error}");
    Diagnostic::new(codes::HOOK_INVALID, message)
}
