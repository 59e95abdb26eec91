//! The manual's table of what each agent gets. Each agent's test owns one column.

use std::fs::File;
use std::path::Path;

const PAGE: &str = "docs/agent-support.md";
const FIRST_HEADING: &str = "What the plugin has";
/// When this is set, a test rewrites its column instead of failing.
const RENEW_VARIABLE: &str = "PLUGWRIGHT_RENEW_TABLE";

pub(super) struct Row {
    pub(super) label: &'static str,
    pub(super) holds: bool,
}

pub(super) fn assert_current(heading: &str, rows: &[Row]) {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(PAGE);
    // The tests of other agents may be renewing their columns.
    let lock = File::open(&path).unwrap();
    lock.lock().unwrap();
    let page = std::fs::read_to_string(&path).unwrap();
    let renewed = with_column(&page, heading, rows);
    if std::env::var_os(RENEW_VARIABLE).is_some() {
        std::fs::write(&path, renewed).unwrap();
        return;
    }
    assert!(
        page.lines().eq(renewed.lines()),
        "{PAGE} is stale for {heading}; run `{RENEW_VARIABLE}=1 cargo xtask interop parts::`"
    );
}

/// The page with exactly these rows in its table, and their results under `heading`.
fn with_column(page: &str, heading: &str, rows: &[Row]) -> String {
    let lines: Vec<_> = page.lines().collect();
    let header = lines.iter().position(|line| cells(line).first() == Some(&FIRST_HEADING));
    let header = header.expect("the page has the table");
    let headings = cells(lines[header]);
    let column = headings.iter().position(|cell| *cell == heading).expect("the agent has a column");
    let (before, rest) = lines.split_at(header + 2);
    let (stored, after) = rest.split_at(rest.iter().take_while(|line| !line.is_empty()).count());

    let mut renewed = before.join("\n") + "\n";
    for row in rows {
        let stored_row = stored.iter().map(|line| cells(line)).find(|cells| cells[0] == row.label);
        let mut cells = stored_row.unwrap_or_else(|| vec!["?"; headings.len()]);
        cells[0] = row.label;
        cells[column] = if row.holds { "yes" } else { "no" };
        renewed += &format!("| {} |\n", cells.join(" | "));
    }
    renewed + &after.join("\n") + "\n"
}

fn cells(line: &str) -> Vec<&str> {
    line.trim_matches('|').split('|').map(str::trim).collect()
}
