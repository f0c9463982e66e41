//! Admitting a revert. It was planned without the ledger's lock, so each thing must still be as the plan found it.

use super::{Admission, Terms};
use crate::request::{Judged, Refusal};
use crate::revert::Undo;

impl Admission {
    pub fn take_undos(&mut self, undos: &[Undo], terms: Terms) -> Result<Vec<Judged>, Refusal> {
        let mut patches = Vec::new();
        let mut item_patches = Vec::new();
        for (index, undo) in undos.iter().enumerate() {
            if !self.is_as_planned(undo) {
                return Err(Refusal::ChangedMeanwhile(undo.subject()));
            }
            match undo {
                Undo::Movement { records, .. } => {
                    records.iter().try_for_each(|record| self.take_record(index, record, terms).map(drop))?;
                }
                Undo::Document { contents, .. } => {
                    contents.iter().try_for_each(|content| self.take_document(index, content, terms).map(drop))?;
                }
                Undo::Settings { patch, .. } => patches.push((index, patch.as_ref())),
                Undo::Item { patch, .. } => item_patches.push((index, patch.as_ref())),
            }
        }
        self.take_settings(patches, terms)?;
        self.take_items(item_patches, terms)?;
        Ok(Vec::new())
    }

    fn is_as_planned(&self, undo: &Undo) -> bool {
        match undo {
            Undo::Movement { id, highest, contents_now, .. } => self.revisions.get(id).is_some_and(|revisions| {
                revisions.highest() == Some(*highest) && revisions.top().0.len() == *contents_now
            }),
            Undo::Document { id, highest, contents_now, .. } => {
                self.highest_of_document(id) == Some(*highest)
                    && self.contents_at(id, Some(*highest)).len() == *contents_now
            }
            Undo::Settings { current, patch } => self.current_settings.get(&patch.key) == Some(current),
            Undo::Item { current, patch } => self.item_logs[&patch.item].settings.as_ref() == Some(current),
        }
    }
}
