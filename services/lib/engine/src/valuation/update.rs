//! What the valuing of an item gives.

use refold_protocol::{ByDay, Change, Day, DayValue};

use super::page::ItemPage;
use super::sheet::Item;
use crate::diff::differences;
use crate::totals::Span;

#[derive(Debug)]
pub(crate) struct ItemUpdate {
    pub item: Item,
    /// The pages that differ from the stored ones, in order.
    pub pages: Vec<ItemPage>,
    /// By their last days.
    pub dropped_pages: Vec<Day>,
    /// Likewise, the pages that layers were taken from. The next append will want them too.
    pub shelf_pages: Vec<Day>,
    pub changes: Vec<Change>,
    pub days_folded: usize,
    pub is_rebuilt: bool,
    /// It values an item that had records already.
    pub is_first: bool,
    /// The records say something else than was derived from them before. That stands only if none is missing.
    pub doubts_records: bool,
    /// It restates what lost events had said.
    pub heals: bool,
}

impl ItemUpdate {
    /// An update that changes no page.
    pub(super) fn of(item: Item) -> Self {
        Self {
            item,
            pages: Vec::new(),
            dropped_pages: Vec::new(),
            shelf_pages: Vec::new(),
            changes: Vec::new(),
            days_folded: 0,
            is_rebuilt: false,
            is_first: false,
            doubts_records: false,
            heals: false,
        }
    }
}

pub(super) fn value_changes(old: &ByDay<DayValue>, new: &ByDay<DayValue>) -> Vec<Change> {
    let change = |(day, _, value)| match value {
        Some(value) => Change::ValueStated(day, Box::new(value)),
        None => Change::ValueWithdrawn(day),
    };
    differences(old, new, Span::ALL).map(change).collect()
}
