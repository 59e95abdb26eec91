//! Expansion in which a handler's kind decides which variables the host may be asked for.

use plugwright_manifest::variables;
use plugwright_registry::{Diagnostic, ExtensionContext, Origin};

/// Fills in the plugin's options and the `allowed` variables, in one pass. `other` gets every
/// other name with its default, and `None` leaves it as written.
pub(crate) fn expand(
    context: &ExtensionContext,
    origin: &Origin,
    text: &str,
    allowed: &[String],
    other: impl Fn(&str, Option<&str>) -> Option<String>,
) -> Result<String, Diagnostic> {
    let mut failure = None;
    let expanded = variables::expand(text, |name, default| {
        if !name.starts_with(variables::OPTION_PREFIX) && !allowed.iter().any(|known| known == name)
        {
            return other(name, default);
        }
        let value = context.expand(origin, &format!("${{{name}}}"));
        value
            .or_else(|missing| default.map(str::to_owned).ok_or(missing))
            .map_err(|missing| failure = Some(missing))
            .ok()
    });
    failure.map_or(Ok(expanded), Err)
}
