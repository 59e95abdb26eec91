//! Long lists in error messages.

const MAX_ITEMS_SHOWN: usize = 8;

/// The first few items, separated by commas, and the count of the rest.
pub fn abbreviate(items: &[impl ToString]) -> String {
    let shown: Vec<_> = items.iter().take(MAX_ITEMS_SHOWN).map(ToString::to_string).collect();
    match items.len() - shown.len() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}
