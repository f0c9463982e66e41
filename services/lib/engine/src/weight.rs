//! Roughly how many bytes of memory a value takes, with all that it owns. Bounds on memory are in this unit.

use refold_protocol::{
    Day, Document, DocumentHeader, FieldError, Incoming, IncomingDocument, ItemPatch, ItemSettings, Key, KeyState,
    Name, Record, Settings, SettingsPatch, outbox,
};

use crate::admission::{NewDocument, NewItemSettings, NewRecord, NewSettings};
use crate::page::{Page, PageNumber};
use crate::revert::Undo;
use crate::tail::{KeyRow, Tail};
use crate::valuation::{ItemPage, ItemRow, ItemTail, Presence};

pub trait Weigh: Sized {
    /// The bytes that it owns on the heap.
    fn owned(&self) -> usize;

    fn weight(&self) -> usize {
        size_of::<Self>() + self.owned()
    }
}

impl<T: Weigh> Weigh for Vec<T> {
    fn owned(&self) -> usize {
        self.iter().map(T::weight).sum()
    }
}

impl<T: Weigh> Weigh for Option<T> {
    fn owned(&self) -> usize {
        self.as_ref().map_or(0, T::owned)
    }
}

impl<K: Weigh, T: Weigh> Weigh for (K, T) {
    fn owned(&self) -> usize {
        self.0.owned() + self.1.owned()
    }
}

impl Weigh for String {
    fn owned(&self) -> usize {
        self.len()
    }
}

impl Weigh for Name {
    fn owned(&self) -> usize {
        self.as_str().len()
    }
}

impl Weigh for Key {
    fn owned(&self) -> usize {
        self.item.owned() + self.location.owned()
    }
}

impl Weigh for Record {
    fn owned(&self) -> usize {
        let names = self.movement.as_ref().map_or(0, |movement| movement.key.owned() + movement.to_location.owned());
        self.id.owned() + names + self.source.owned() + self.reference.owned() + self.note.owned()
    }
}

impl Weigh for Incoming {
    fn owned(&self) -> usize {
        self.record.owned()
    }
}

impl Weigh for NewRecord {
    fn owned(&self) -> usize {
        self.record.weight()
    }
}

impl Weigh for DocumentHeader {
    fn owned(&self) -> usize {
        self.id.owned() + self.source.owned() + self.reference.owned() + self.note.owned()
    }
}

impl Weigh for Document {
    fn owned(&self) -> usize {
        self.header.owned() + self.lines.owned()
    }
}

impl Weigh for IncomingDocument {
    fn owned(&self) -> usize {
        self.document.owned()
    }
}

impl Weigh for NewDocument {
    fn owned(&self) -> usize {
        self.header.owned() + self.lines.iter().map(|(id, _)| id.weight()).sum::<usize>()
    }
}

impl Weigh for Undo {
    fn owned(&self) -> usize {
        match self {
            Self::Movement { id, records, .. } => id.owned() + records.owned(),
            Self::Document { id, contents, .. } => id.owned() + contents.owned(),
            Self::Settings { current, patch } => current.owned() + patch.weight(),
            Self::Item { current, patch } => current.owned() + patch.weight(),
        }
    }
}

impl Weigh for Settings {
    fn owned(&self) -> usize {
        size_of_val(self.threshold_changes.as_slice())
    }
}

impl Weigh for SettingsPatch {
    fn owned(&self) -> usize {
        self.key.owned() + self.threshold_changes.as_deref().map_or(0, size_of_val)
    }
}

impl Weigh for NewSettings {
    fn owned(&self) -> usize {
        self.key.owned() + self.settings.owned()
    }
}

impl Weigh for KeyState {
    fn owned(&self) -> usize {
        self.settings.owned() + self.conflicts.owned()
    }
}

impl Weigh for KeyRow {
    fn owned(&self) -> usize {
        self.state.owned()
    }
}

impl Weigh for Page {
    fn owned(&self) -> usize {
        self.totals.len() + self.results.len()
    }
}

impl Weigh for PageNumber {
    fn owned(&self) -> usize {
        0
    }
}

impl Weigh for Tail {
    fn owned(&self) -> usize {
        self.row.owned() + self.pages.owned()
    }
}

impl Weigh for Day {
    fn owned(&self) -> usize {
        0
    }
}

impl Weigh for ItemSettings {
    fn owned(&self) -> usize {
        size_of_val(self.revaluations.as_slice())
    }
}

impl Weigh for ItemPatch {
    fn owned(&self) -> usize {
        self.item.owned() + self.revaluations.as_deref().map_or(0, size_of_val)
    }
}

impl Weigh for NewItemSettings {
    fn owned(&self) -> usize {
        self.item.owned() + self.settings.owned()
    }
}

impl Weigh for ItemRow {
    fn owned(&self) -> usize {
        self.0.len()
    }
}

impl Weigh for ItemPage {
    fn owned(&self) -> usize {
        self.bytes.len()
    }
}

impl Weigh for ItemTail {
    fn owned(&self) -> usize {
        let row = if let Presence::Valued(row) = &self.presence { row.owned() } else { 0 };
        row + self.pages.owned()
    }
}

impl Weigh for FieldError {
    fn owned(&self) -> usize {
        self.field.capacity() + self.detail.capacity()
    }
}

impl Weigh for outbox::Row {
    fn owned(&self) -> usize {
        self.first_item.owned() + self.last_item.owned() + self.events.len()
    }
}
