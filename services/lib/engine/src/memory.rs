//! A whole ledger in memory. It hands the engine exactly what it asks for, as the database does.

use std::collections::BTreeMap;
use std::ops::Bound::{Excluded, Unbounded};

use refold_protocol::{Facts, Key, KeyChanges, Name, Record};

use crate::authority::Revisions;
use crate::{Admission, Input, Judged, KeyRow, Leg, Page, PageNumber, PageSpan, Refusal, Rules, Stored, Work, refold};

const SOUND: &str = "pages in memory are never damaged";

#[derive(Debug, Default)]
pub struct Memory {
    records: Vec<Record>,
    movements: BTreeMap<Name, Revisions>,
    keys: BTreeMap<Key, (KeyRow, BTreeMap<PageNumber, Page>)>,
}

impl Memory {
    /// Commits a group of requests. Gives what became of each, and the changed facts.
    pub fn write(&mut self, group: &[Input], rules: Rules) -> (Vec<Result<Vec<Judged>, Refusal>>, Vec<KeyChanges>) {
        let settings = self.keys.iter().map(|(key, (row, _))| (key.clone(), row.state.settings.clone()));
        let mut admission = Admission::new(self.records.iter().cloned(), settings);
        let replies = group.iter().enumerate().map(|(request, input)| admission.admit(request, input, rules)).collect();
        let admitted = admission.finish();
        let changes = admitted.work.into_iter().filter_map(|(key, work)| self.run(key, work)).collect();
        for new in admitted.records {
            self.records.push(Record::clone(&new.record));
            self.movements.entry(new.record.id.clone()).or_default().insert(new.record);
        }
        (replies, changes)
    }

    /// Does one key's work, such as a rerun, and gives its changed facts if there are any.
    pub fn run(&mut self, key: Key, work: Work) -> Option<KeyChanges> {
        let update = refold(&work, &self.load(&key, &work)).expect(SOUND);
        let (row, pages) = self.keys.entry(key.clone()).or_default();
        if let Some(new) = update.row {
            *row = new;
        }
        pages.extend(update.pages.into_iter().map(|page| (page.number, page)));
        pages.retain(|number, _| !update.emptied_pages.contains(number));
        (!update.changes.is_empty()).then_some(KeyChanges { key, cause: work.cause, changes: update.changes })
    }

    fn load(&self, key: &Key, work: &Work) -> Stored {
        let Some((row, pages)) = self.keys.get(key) else { return Stored::default() };
        let needs = work.needs();
        let applying = self.movements.iter().filter_map(|(id, revisions)| Some(Leg::all(id, revisions.movement()?)));
        let wanted = |(of, leg): &(Key, Leg)| of == key && needs.legs.iter().any(|days| days.contains(&leg.day));
        Stored {
            row: Some(row.clone()),
            pages: needs.pages.map(|span| within(pages, span)).unwrap_or_default(),
            legs: applying.flatten().filter(wanted).map(|(_, leg)| leg).collect(),
            ..Stored::default()
        }
    }

    /// Every key's facts, read back from its pages.
    pub fn facts(&self) -> BTreeMap<Key, Facts> {
        let read = |(row, pages): &(KeyRow, BTreeMap<_, Page>)| {
            let timeline = Page::results(pages.values()).expect(SOUND);
            Facts { state: Some(row.state.clone()), shortage: row.shortage, timeline }
        };
        self.keys.iter().map(|(key, stored)| (key.clone(), read(stored))).collect()
    }
}

fn within(pages: &BTreeMap<PageNumber, Page>, span: PageSpan) -> Vec<Page> {
    let start = pages.range(..span.first).next_back().map_or(span.first, |(number, _)| *number);
    let count = pages.range((Excluded(span.last_touched), Unbounded)).find(|(_, page)| page.has_count);
    let end = count.map_or(PageNumber(i16::MAX), |(number, _)| *number);
    pages.range(start..=end).map(|(_, page)| page.clone()).collect()
}
