//! Renders the catalog. Costs are measured on the same strings that are written.

use std::borrow::Cow;

use plugwright_manifest::text;
use plugwright_registry::{Authority, Fragment, Role, Section};

use super::aliases::{Aliases, Root};
use super::allocation::Allocation;
use super::{Draft, DraftSection};
use crate::settings::Unit;
use crate::{Listing, locator};

const KIND: &str = "skills.catalog";
const MARKER: &str = "skills_instructions";
const MAX_DESCRIPTION_CHARS: usize = 1024;
const ELLIPSIS: &str = "...";
const ROOTS_HEADING: &str = "Locators may start with an alias:\n";
const BRIEF_USAGE: &str = "Read a skill with `skill_read` before you use it.\n";
const USAGE: &str = "A skill is a set of instructions for one kind of task. Use one when the user names it or the \
    task fits its description, which may be cut short here. First read it with `skill_read`, by name or locator, unless \
    its text is already in this turn; read the files that it refers to the same way, as you need them. Only a `file` \
    locator is a path on this machine. If a skill cannot be read, say so and go on without it.\n";

/// A description on one line, cut to the greatest length that may be shown.
pub(super) struct Description {
    pub(super) text: String,
    is_capped: bool,
}

impl Description {
    pub(super) fn new(description: &str, is_pinned: bool) -> Self {
        let is_tidy =
            !description.contains(['\n', '\r', '\t']) && description.trim() == description;
        let text = if is_tidy {
            escape(description).into_owned()
        } else {
            escape(&text::one_line(description)).into_owned()
        };
        if is_pinned
            || text.len() <= MAX_DESCRIPTION_CHARS
            || text.chars().nth(MAX_DESCRIPTION_CHARS).is_none()
        {
            return Self { text, is_capped: false };
        }
        let start = text.chars().take(MAX_DESCRIPTION_CHARS - ELLIPSIS.len());
        Self { text: start.chain(ELLIPSIS.chars()).collect(), is_capped: true }
    }

    pub(super) fn listing(&self, shown_bytes: usize) -> Listing {
        match shown_bytes {
            bytes if bytes == self.text.len() && !self.is_capped => Listing::Whole,
            0 => Listing::NameOnly,
            bytes => {
                Listing::Shortened { characters: self.text[..bytes].trim_end().chars().count() }
            }
        }
    }
}

/// Escapes a text so that it stays on one line and contains no marker, wherever it is cut.
///
/// [`Fragment::escape`] leaves `<markers` alone, which a cut could turn into `<marker`.
pub(super) fn escape(raw: &str) -> Cow<'_, str> {
    // No early exit, so that this common case is vectorised.
    let is_plain_byte = |byte: u8| (b' '..=b'~').contains(&byte) & (byte != b'<');
    if raw.bytes().fold(true, |is_plain, byte| is_plain & is_plain_byte(byte)) {
        return Cow::Borrowed(raw);
    }
    let line = text::printable(raw).replace(['\u{2028}', '\u{2029}'], " ");
    let is_marker = |after: &str| {
        let name = after.trim_start_matches(|c: char| c == '/' || c.is_whitespace());
        name.get(..MARKER.len()).is_some_and(|name| name.eq_ignore_ascii_case(MARKER))
    };
    let mut pieces = line.split('<');
    let mut escaped = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        escaped += if is_marker(piece) { "&lt;" } else { "<" };
        escaped += piece;
    }
    Cow::Owned(escaped)
}

/// The longest usage instructions that fit in a quarter of the capacity.
pub(super) fn usage(capacity: usize) -> &'static str {
    [USAGE, BRIEF_USAGE].into_iter().find(|usage| usage.len() * 4 <= capacity).unwrap_or_default()
}

pub(super) fn part(authority: Authority, provider: &str, first_row: usize) -> DraftSection {
    let (id, title) = match authority {
        Authority::Host => (KIND.to_owned(), "Skills on this machine".to_owned()),
        _ => (format!("{KIND}.{provider}"), format!("Skills from `{}`", escape(provider))),
    };
    DraftSection { id, authority, title, usage: "", rows: first_row..first_row }
}

/// The cost of a section without its lines, assuming the longest notice of left-out skills.
pub(super) fn frame_cost(part: &DraftSection, omits_rows: bool, unit: Unit) -> usize {
    let notice = if omits_rows { notice(part.rows.len(), part.rows.len()).len() } else { 0 };
    unit.sum(&["<", MARKER, ">\n", "</", MARKER, ">"]) + unit.sum(&opening(part)) + notice
}

pub(super) fn root_cost(root: &Root<'_>, is_first: bool, unit: Unit) -> usize {
    unit.sum(&root_line(root)) + if is_first { ROOTS_HEADING.len() } else { 0 }
}

/// What more of a description adds to a line that shows `shown_bytes` of it. The first of it
/// brings a space along.
pub(super) fn description_cost(more: &str, shown_bytes: usize, unit: Unit) -> usize {
    unit.count(more) + usize::from(shown_bytes == 0 && !more.is_empty())
}

pub(super) fn line<'r>(
    draft: &'r Draft<'_>,
    position: usize,
    aliases: &'r Aliases<'_>,
    description_bytes: usize,
) -> [&'r str; 11] {
    let row = &draft.rows[position];
    let description = if description_bytes == 0 {
        ""
    } else {
        row.description().text[..description_bytes].trim_end()
    };
    let gap = if description_bytes == 0 { "" } else { " " };
    let [alias, rest] = aliases.locator(position, row);
    let label = locator::label(draft.parts[row.part].authority);
    ["- ", &row.name, ": ", description, gap, "(", label, ": ", alias, rest, ")\n"]
}

pub(super) fn section(
    draft: &Draft<'_>,
    part: &DraftSection,
    allocation: &Allocation<'_>,
) -> Section {
    let mut body = opening(part).concat();
    let mut kept: Vec<_> =
        part.rows.clone().filter_map(|row| Some((row, allocation.shown[row]?))).collect();
    if part.authority == Authority::Host {
        kept.sort_by_key(|(row, _)| (&draft.rows[*row].name, &draft.rows[*row].locator));
    }
    for (row, bytes) in &kept {
        body.extend(line(draft, *row, &allocation.aliases, *bytes));
    }
    let roots = allocation.used_roots().filter(|root| draft.parts[root.part].rows == part.rows);
    for (number, root) in roots.enumerate() {
        if number == 0 {
            body += ROOTS_HEADING;
        }
        body.extend(root_line(root));
    }
    if kept.len() < part.rows.len() {
        body += &notice(part.rows.len() - kept.len(), part.rows.len());
    }
    let fragment = |body: &str| Fragment::new(Role::Developer, KIND, MARKER, body);
    Section::new(&part.id, fragment(&body))
        .with_withdrawal(fragment(&format!("{}: the earlier list no longer applies.", part.title)))
}

fn opening(part: &DraftSection) -> [&str; 4] {
    [part.usage, "## ", &part.title, "\n"]
}

fn root_line<'r>(root: &'r Root<'_>) -> [&'r str; 5] {
    ["`", &root.alias, "` = `", root.path, "`\n"]
}

fn notice(left_out: usize, count: usize) -> String {
    format!(
        "Left out for space: {left_out} of these {count} skills. Find them with `skill_search`.\n"
    )
}
