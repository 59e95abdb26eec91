//! Going back to the previous revision.

use plugwright_manifest::PluginId;

use crate::receipt::Receipt;
use crate::{Change, PluginStore, Published, Revision, StoreError, StoreWriter, active};

impl PluginStore {
    /// The revision that was active before the present one, if it is still there.
    pub fn previous(&self, id: &PluginId) -> Result<Option<Revision>, StoreError> {
        let folder = self.plugin_folder(id);
        let record = Receipt::read(&folder)?
            .and_then(|receipt| receipt.record(receipt.previous.as_ref()?).cloned());
        Ok(record.map(|record| Revision::new(&folder, record)).filter(|old| old.root().is_dir()))
    }
}

impl StoreWriter<'_> {
    /// Swaps the active revision with `previous`. `None` if that is no longer the previous one.
    pub fn roll_back(
        &self,
        id: &PluginId,
        previous: Revision,
    ) -> Result<Option<Published>, StoreError> {
        let folder = self.store.plugin_folder(id);
        if self.store.previous(id)?.as_ref() != Some(&previous) {
            return Ok(None);
        }
        let Some(mut receipt) = Receipt::read(&folder)? else { return Ok(None) };
        std::mem::swap(&mut receipt.active, &mut receipt.previous);
        self.replace_receipt(&folder, &receipt)?;
        let hidden_by = active::hand_placed(&folder, &receipt).map(|_| folder.join(active::LOCAL));
        Ok(Some(Published { revision: previous, change: Change::Updated, hidden_by }))
    }
}
