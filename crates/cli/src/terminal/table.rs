//! Tables without borders, which read well in a terminal and cut well in a pipe.

use comfy_table::{ColumnConstraint, ContentArrangement, Row, Table, presets};
use plugwright::manifest::text::printable;

use super::Terminal;

/// The least room that is worth cutting the last column to.
const MIN_LAST_COLUMN_WIDTH: u16 = 24;
const GAP: u16 = 2;

impl Terminal {
    /// Prints a table as the result. In a terminal, the last column is cut to fit.
    pub(crate) fn table<const N: usize>(
        &self,
        header: [&str; N],
        rows: impl IntoIterator<Item = [String; N]>,
    ) {
        let mut table = Table::new();
        table.load_style(presets::NOTHING).set_truncation_indicator("…").set_header(header);
        for cells in rows {
            let mut row = Row::from(cells.map(|cell| printable(&cell).into_owned()));
            row.max_height(1);
            table.add_row(row);
        }
        let fixed = table.column_max_content_widths().into_iter().take(N - 1);
        let fixed = fixed.fold(0_u16, |sum, width| sum.saturating_add(width).saturating_add(GAP));
        for (index, column) in table.column_iter_mut().enumerate() {
            column.set_padding((0, GAP));
            if index + 1 < N {
                column.set_constraint(ColumnConstraint::ContentWidth);
            }
        }
        if let Some((width, _)) = terminal_size::terminal_size_of(std::io::stdout()) {
            let width = width.0.max(fixed.saturating_add(MIN_LAST_COLUMN_WIDTH));
            table.set_content_arrangement(ContentArrangement::Dynamic).set_width(width);
        }
        self.lines(table.lines().map(|line| line.trim_end().to_owned()));
    }
}
