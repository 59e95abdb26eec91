//! Tables without borders, which fit a terminal and stay whole in a pipe.

use plugwright::manifest::text::printable;
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use super::Terminal;

/// The least room that is worth cutting the last column to.
const MIN_LAST_COLUMN_WIDTH: usize = 16;
const GAP: &str = "  ";
const INDENT: &str = "  ";

/// How cells are shown where there is no room for columns, and so no header.
#[derive(Clone, Copy, PartialEq)]
enum Narrow {
    Bare,
    Labelled,
}

impl Terminal {
    /// Prints a table as the result. In a terminal, only the last column is cut to fit, so it
    /// should hold the free text.
    pub(crate) fn table<const N: usize>(
        &self,
        header: [&str; N],
        rows: impl IntoIterator<Item = [String; N]>,
    ) {
        self.print_table(&header, rows, Narrow::Bare);
    }

    /// A table whose cells mean nothing without their headings, as numbers do.
    pub(crate) fn labelled_table<const N: usize>(
        &self,
        header: [&str; N],
        rows: impl IntoIterator<Item = [String; N]>,
    ) {
        self.print_table(&header, rows, Narrow::Labelled);
    }

    fn print_table<const N: usize>(
        &self,
        header: &[&str; N],
        rows: impl IntoIterator<Item = [String; N]>,
        narrow: Narrow,
    ) {
        let mut table = vec![header.map(str::to_owned).to_vec()];
        for row in rows {
            table.push(row.iter().map(|cell| printable(cell).into_owned()).collect());
        }
        self.lines(layout(&table, width().unwrap_or(usize::MAX), narrow));
    }

    /// A text of the result, which a terminal gets with its lines broken between words.
    pub(crate) fn paragraph(&self, text: &str) {
        self.lines(fill(text.split_whitespace(), " ", width().unwrap_or(usize::MAX)));
    }

    /// Lines of the result that a terminal may cut, since another command shows them whole.
    pub(crate) fn fitted_lines(&self, lines: impl IntoIterator<Item = String>) {
        let width = width().unwrap_or(usize::MAX);
        self.lines(lines.into_iter().map(|line| cut(&printable(&line), width)));
    }
}

/// The number of columns, if the result goes to a terminal.
pub(crate) fn width() -> Option<usize> {
    let (width, _) = terminal_size::terminal_size_of(std::io::stdout())?;
    Some(width.0.into())
}

/// Joins `pieces` into lines of at most `width` columns. A longer piece gets a line of its own.
pub(crate) fn fill<'a>(
    pieces: impl IntoIterator<Item = &'a str>,
    separator: &str,
    width: usize,
) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    for piece in pieces {
        match lines.last_mut() {
            Some(line) if line.width() + separator.len() + piece.width() <= width => {
                line.push_str(separator);
                line.push_str(piece);
            }
            _ => lines.push(piece.to_owned()),
        }
    }
    lines
}

/// The lines of a table whose first row is its header.
fn layout(table: &[Vec<String>], width: usize, narrow: Narrow) -> Vec<String> {
    let column_width = |column: usize| table.iter().map(|row| row[column].width()).max();
    let widths: Vec<_> = (0..table[0].len()).filter_map(column_width).collect();
    let Some((last_width, fixed)) = widths.split_last() else { return Vec::new() };
    let room = width.saturating_sub(fixed.iter().map(|width| width + GAP.len()).sum());
    if room < MIN_LAST_COLUMN_WIDTH.min(*last_width) {
        return table[1..].iter().flat_map(|row| stacked(&table[0], row, width, narrow)).collect();
    }
    let line = |row: &Vec<String>| {
        let mut line = String::new();
        for (cell, width) in row.iter().zip(fixed) {
            line.extend([cell.as_str(), &" ".repeat(width - cell.width()), GAP]);
        }
        line += &cut(&row[fixed.len()], room);
        line.trim_end().to_owned()
    };
    table.iter().map(line).collect()
}

/// One row for a terminal that is too narrow for columns: its cells in turn, and the last below.
fn stacked(header: &[String], row: &[String], width: usize, narrow: Narrow) -> Vec<String> {
    let Some((last, leading)) = row.split_last() else { return Vec::new() };
    let room = width.saturating_sub(INDENT.len());
    let mut cells = Vec::new();
    for (heading, cell) in header.iter().zip(leading) {
        if cells.is_empty() || (narrow == Narrow::Bare && !matches!(cell.as_str(), "" | "-")) {
            cells.push(cell.clone());
        } else if narrow == Narrow::Labelled {
            cells.push(format!("{}: {cell}", heading.to_lowercase()));
        }
    }
    let mut lines = fill(cells.iter().map(String::as_str), GAP, room);
    if !last.is_empty() {
        lines.push(last.clone());
    }
    // The first cell names the row, and is what a person copies, so it is never cut.
    for line in lines.iter_mut().skip(1) {
        *line = format!("{INDENT}{}", cut(line, room));
    }
    lines
}

/// At most `width` columns of the text, the last being `…` if it was cut.
fn cut(text: &str, width: usize) -> String {
    if text.width() <= width {
        return text.to_owned();
    }
    let mut kept = String::new();
    let mut used = 0;
    for character in text.chars() {
        used += character.width().unwrap_or(0);
        if used >= width {
            break;
        }
        kept.push(character);
    }
    // A selector can make the character before it wider than it is alone.
    while kept.width() >= width && kept.pop().is_some() {}
    kept + "…"
}

#[cfg(test)]
mod tests {
    use super::*;

    fn plugins() -> Vec<Vec<String>> {
        let rows = [
            ["PLUGIN", "VERSION", "DESCRIPTION"],
            ["notes@team", "1.2.0 (3fa9c1d)", "Files a note where the team will find it"],
            ["日本語@team", "-", "ノートを整理して、チームが見つけられるようにする ❤️❤️❤️❤️❤️❤️"],
        ];
        rows.iter().map(|row| row.map(str::to_owned).to_vec()).collect()
    }

    #[test]
    fn a_table_fits_every_width_and_keeps_its_names_whole() {
        for width in 12..120 {
            let lines = layout(&plugins(), width, Narrow::Bare);
            assert!(lines.iter().all(|line| line.width() <= width), "{width}: {lines:#?}");
            for name in ["notes@team", "日本語@team"] {
                assert!(lines.iter().any(|line| line.starts_with(name)), "{width}: {lines:#?}");
            }
        }
    }

    #[test]
    fn the_last_column_is_cut_and_then_moved_below() {
        assert_eq!(
            layout(&plugins(), 48, Narrow::Bare)[1],
            "notes@team   1.2.0 (3fa9c1d)  Files a note wher…"
        );
        assert_eq!(
            layout(&plugins(), 30, Narrow::Bare)[..2],
            ["notes@team  1.2.0 (3fa9c1d)", "  Files a note where the team…"]
        );
        assert_eq!(
            layout(&plugins(), 40, Narrow::Labelled)[0],
            "notes@team  version: 1.2.0 (3fa9c1d)"
        );
    }
}
