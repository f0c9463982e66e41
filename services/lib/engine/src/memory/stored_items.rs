//! What a ledger in memory keeps of its items.

use std::collections::BTreeMap;

use refold_protocol::{Day, ItemFacts, ItemSettings, KeyChanges, Name, Valuation};

use crate::decision::Prepared;
use crate::valuation::{ItemPage, ItemRow, ItemTail};

#[derive(Debug, Default)]
pub(crate) struct Items {
    pub valuation: Option<Valuation>,
    pub settings: BTreeMap<Name, ItemSettings>,
    pub rows: BTreeMap<Name, ItemRow>,
    /// By their last days.
    pub pages: BTreeMap<Name, BTreeMap<Day, ItemPage>>,
    pub published: BTreeMap<Name, ItemFacts>,
    /// The tails that commits have left, like ingest's cache.
    pub tails: BTreeMap<Name, ItemTail>,
}

impl Items {
    pub(super) fn store(&mut self, prepared: &Prepared, changes: &[KeyChanges]) {
        let rows = &prepared.rows;
        self.settings.extend(rows.item_settings.iter().map(|new| (new.item.clone(), new.settings.clone())));
        self.rows.extend(rows.items.iter().cloned());
        for (item, page) in &rows.item_pages {
            self.pages.entry(item.clone()).or_default().insert(page.days.last, page.clone());
        }
        for (item, last_day) in &rows.dropped_item_pages {
            self.pages.entry(item.clone()).or_default().remove(last_day);
        }
        if prepared.lacks_tails {
            self.tails.clear();
        }
        self.tails.extend(prepared.item_tails.iter().cloned());
        for of_item in changes.iter().filter(|of| of.is_of_item()) {
            self.published.entry(of_item.key.item.clone()).or_default().apply_all(of_item.changes.iter().cloned());
        }
    }
}
