//! Copies of the receipts in one disposable file, so that a load need not open each of them.
//!
//! A copy is used only while the receipt and its folder are unchanged, whoever may have changed
//! them. So no writer has to keep this file up to date.

use std::collections::HashMap;

use parking_lot::Mutex;
use plugwright_manifest::PluginId;
use plugwright_store::{PluginStore, ReceiptCopy, Revision};

use super::cache_file::CacheFile;
use crate::home::Home;

pub(super) struct Receipts<'a> {
    store: &'a PluginStore,
    file: CacheFile,
    /// By the plugin's id.
    copies: HashMap<String, ReceiptCopy>,
    renewed: Mutex<Vec<(String, ReceiptCopy)>>,
}

impl<'a> Receipts<'a> {
    pub(super) fn read(home: &'a Home) -> Self {
        let file = CacheFile::new(home, "receipts");
        let copies = file.read().map(|(copies, _)| copies).unwrap_or_default();
        Self { store: &home.store, file, copies, renewed: Mutex::default() }
    }

    /// The active revision, if its folder exists. With `None`, ask the store.
    pub(super) fn active(&self, id: &PluginId) -> Option<Revision> {
        let by_copy = |copy| self.store.active_by_copy(id, copy);
        if let Some(revision) = self.copies.get(id.as_str()).and_then(by_copy) {
            return Some(revision);
        }
        let copy = self.store.copy_receipt(id)?;
        let revision = self.store.active_by_copy(id, &copy);
        self.renewed.lock().push((id.to_string(), copy));
        revision
    }

    /// Writes the file if a copy was renewed, without the plugins that have been removed.
    pub(super) fn save(mut self) {
        let renewed = self.renewed.into_inner();
        if renewed.is_empty() {
            return;
        }
        self.copies.retain(|id, _| id.parse().is_ok_and(|id| self.store.contains(&id)));
        self.copies.extend(renewed);
        self.file.save(&self.copies, &[]);
    }
}
