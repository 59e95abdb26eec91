//! Spends the budget, in order, on section frames, pinned skills, bare lines and descriptions.

use super::aliases::{Aliases, Root};
use super::{Draft, render};

pub(super) struct Allocation<'a> {
    draft: &'a Draft<'a>,
    pub(super) aliases: Aliases<'a>,
    /// How many sections fit, counted from the first.
    pub(super) parts: usize,
    /// For each row that is kept, the bytes of its description that are shown.
    pub(super) shown: Vec<Option<usize>>,
    /// Whether everything fits, with nothing shortened or left out.
    pub(super) is_complete: bool,
    is_root_used: Vec<bool>,
    has_roots: Vec<bool>,
    whole_pins: usize,
    /// In the unit of the budget.
    remaining: usize,
}

impl<'a> Allocation<'a> {
    pub(super) fn new(draft: &'a Draft<'a>, aliases: Aliases<'a>) -> Self {
        let mut allocation = Self {
            draft,
            aliases,
            parts: 0,
            shown: Vec::new(),
            is_complete: false,
            is_root_used: Vec::new(),
            has_roots: Vec::new(),
            whole_pins: 0,
            remaining: 0,
        };
        allocation.reset(false);
        if (0..draft.rows.len())
            .all(|row| allocation.shown[row].is_some() || allocation.try_add_row(row, 0))
        {
            allocation.allocate_descriptions();
        } else {
            allocation.reset(true);
            allocation.allocate_lines();
        }
        allocation
    }

    /// Orders allocations: by pinned skills kept whole, then lines, then bytes of description.
    pub(super) fn score(&self) -> (usize, usize, usize) {
        let shown = self.shown.iter().flatten();
        (self.whole_pins, shown.clone().count(), shown.sum())
    }

    pub(super) fn used_roots(&self) -> impl Iterator<Item = &Root<'a>> {
        let roots = self.aliases.roots.iter().zip(&self.is_root_used);
        roots.filter(|(_, is_used)| **is_used).map(|(root, _)| root)
    }

    /// Resets the allocation, then pays for the section frames and the pinned skills.
    fn reset(&mut self, omits_rows: bool) {
        let draft = self.draft;
        self.shown = vec![None; draft.rows.len()];
        self.is_root_used = vec![false; self.aliases.roots.len()];
        self.has_roots = vec![false; draft.parts.len()];
        self.remaining = draft.capacity;
        self.parts = 0;
        for part in &draft.parts {
            if !self.try_spend(render::frame_cost(part, omits_rows, draft.unit)) {
                break;
            }
            self.parts += 1;
        }
        self.whole_pins = 0;
        for (position, row) in draft.rows.iter().enumerate() {
            if row.is_pinned && self.try_add_row(position, row.description().text.len()) {
                self.whole_pins += 1;
            }
        }
    }

    fn try_spend(&mut self, cost: usize) -> bool {
        let Some(remaining) = self.remaining.checked_sub(cost) else { return false };
        self.remaining = remaining;
        true
    }

    /// Pays for a row's line, and for its alias on first use. Returns whether the row fits.
    fn try_add_row(&mut self, position: usize, description_bytes: usize) -> bool {
        let row = &self.draft.rows[position];
        let new_root = self.aliases.root_of(position).filter(|root| !self.is_root_used[*root]);
        let root_cost = new_root.map_or(0, |root| {
            render::root_cost(&self.aliases.roots[root], !self.has_roots[row.part], self.draft.unit)
        });
        let line = render::line(self.draft, position, &self.aliases, description_bytes);
        let is_kept =
            row.part < self.parts && self.try_spend(root_cost + self.draft.unit.sum(&line));
        if is_kept {
            self.shown[position] = Some(description_bytes);
            if let Some(root) = new_root {
                self.is_root_used[root] = true;
                self.has_roots[row.part] = true;
            }
        }
        is_kept
    }

    /// Shares what remains round-robin, one character of each description at a time.
    fn allocate_descriptions(&mut self) {
        let Draft { rows, unit, .. } = self.draft;
        let mut unfinished: Vec<_> =
            (0..rows.len()).filter(|row| self.shown[*row] == Some(0)).collect();
        let text = |row: usize| &*rows[row].description().text;
        let all: usize =
            unfinished.iter().map(|row| render::description_cost(text(*row), 0, *unit)).sum();
        if self.try_spend(all) {
            for row in unfinished {
                self.shown[row] = Some(text(row).len());
            }
            self.is_complete = true;
            return;
        }
        while !unfinished.is_empty() {
            unfinished.retain(|row| {
                let before = self.shown[*row].unwrap_or(0);
                let Some(next) = text(*row)[before..].chars().next() else { return false };
                let after = before + next.len_utf8();
                let is_paid = self.try_spend(render::description_cost(
                    &text(*row)[before..after],
                    before,
                    *unit,
                ));
                if is_paid {
                    self.shown[*row] = Some(after);
                }
                is_paid
            });
        }
    }

    /// Shares what remains round-robin, one bare line for each plugin at a time.
    fn allocate_lines(&mut self) {
        let mut queues: Vec<_> = self.draft.plugins.iter().map(|plugin| plugin.iter()).collect();
        while !queues.is_empty() {
            queues.retain_mut(|queue| {
                queue.any(|row| self.shown[*row].is_none() && self.try_add_row(*row, 0))
            });
        }
    }
}
