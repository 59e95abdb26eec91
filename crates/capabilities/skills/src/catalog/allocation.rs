//! Spending the budget: on the frames, then pins, then bare lines, then descriptions.

use super::aliases::{Aliases, Root};
use super::{Draft, wording};

pub(super) struct Allocation<'a> {
    draft: &'a Draft<'a>,
    pub(super) aliases: Aliases<'a>,
    /// How many sections, from the first, there is room for.
    pub(super) parts: usize,
    /// For each row that is kept, the bytes of its description that are shown.
    pub(super) shown: Vec<Option<usize>>,
    /// Whether the budget has cost nothing.
    pub(super) is_complete: bool,
    is_root_used: Vec<bool>,
    has_roots: Vec<bool>,
    whole_pins: usize,
    room: usize,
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
            room: 0,
        };
        allocation.begin(false);
        if (0..draft.rows.len())
            .all(|row| allocation.shown[row].is_some() || allocation.keep(row, 0))
        {
            allocation.deal_descriptions();
        } else {
            allocation.begin(true);
            allocation.deal_lines();
        }
        allocation
    }

    /// Pins kept whole, then lines, then bytes of description.
    pub(super) fn merit(&self) -> (usize, usize, usize) {
        let shown = self.shown.iter().flatten();
        (self.whole_pins, shown.clone().count(), shown.sum())
    }

    pub(super) fn used_roots(&self) -> impl Iterator<Item = &Root<'a>> {
        self.aliases
            .roots
            .iter()
            .zip(&self.is_root_used)
            .filter_map(|(root, is_used)| is_used.then_some(root))
    }

    /// Starts afresh, and pays for the frames and the pins.
    fn begin(&mut self, leaves_out: bool) {
        let draft = self.draft;
        self.shown = vec![None; draft.rows.len()];
        self.is_root_used = vec![false; self.aliases.roots.len()];
        self.has_roots = vec![false; draft.parts.len()];
        self.room = draft.capacity;
        self.parts = draft
            .parts
            .iter()
            .take_while(|part| self.spend(wording::frame_cost(part, leaves_out)))
            .count();
        let pinned = draft.rows.iter().enumerate().filter(|(_, row)| row.is_pinned);
        self.whole_pins = pinned
            .filter(|(position, row)| self.keep(*position, row.description().text.len()))
            .count();
    }

    fn spend(&mut self, cost: usize) -> bool {
        self.room.checked_sub(cost).map(|room| self.room = room).is_some()
    }

    /// Pays for a row's line, and for its alias if it is the first to use that.
    fn keep(&mut self, position: usize, description_bytes: usize) -> bool {
        let row = &self.draft.rows[position];
        let new_root = self.aliases.root_of(position).filter(|root| !self.is_root_used[*root]);
        let root_cost = new_root.map_or(0, |root| {
            wording::root_cost(&self.aliases.roots[root], !self.has_roots[row.part])
        });
        let line = wording::line(self.draft, position, &self.aliases, description_bytes);
        let is_kept = row.part < self.parts && self.spend(root_cost + wording::cost(&line));
        if is_kept {
            self.shown[position] = Some(description_bytes);
            if let Some(root) = new_root {
                self.is_root_used[root] = true;
                self.has_roots[row.part] = true;
            }
        }
        is_kept
    }

    /// Gives each description one more character, round after round.
    fn deal_descriptions(&mut self) {
        let rows = &self.draft.rows;
        let mut wanting: Vec<_> =
            (0..rows.len()).filter(|row| self.shown[*row] == Some(0)).collect();
        let text = |row: usize| &*rows[row].description().text;
        let all: usize =
            wanting.iter().map(|row| wording::description_cost(text(*row).len())).sum();
        if self.spend(all) {
            wanting.iter().for_each(|row| self.shown[*row] = Some(text(*row).len()));
            self.is_complete = true;
            return;
        }
        while !wanting.is_empty() {
            wanting.retain(|row| {
                let before = self.shown[*row].unwrap_or(0);
                let Some(next) = text(*row)[before..].chars().next() else { return false };
                let after = before + next.len_utf8();
                let is_paid = self
                    .spend(wording::description_cost(after) - wording::description_cost(before));
                if is_paid {
                    self.shown[*row] = Some(after);
                }
                is_paid
            });
        }
    }

    /// Gives each plugin one more bare line, round after round.
    fn deal_lines(&mut self) {
        let mut queues: Vec<_> = self.draft.plugins.iter().map(|plugin| plugin.iter()).collect();
        while !queues.is_empty() {
            queues.retain_mut(|queue| {
                queue.any(|row| self.shown[*row].is_none() && self.keep(*row, 0))
            });
        }
    }
}
