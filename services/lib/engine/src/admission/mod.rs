//! Judges a group's requests one by one. A refused request leaves no trace, so the rest need no second look.

mod documents;
mod guard;
mod items;
mod records;
mod settings;
mod undo;

use std::sync::Arc;

use foldhash::{HashMap, HashMapExt};
use itertools::Itertools;
use refold_protocol::{Document, DocumentHeader, ItemSettings, Key, Name, Record, Settings, Valuation};

use self::guard::Guard;
use crate::authority::{Revisions, Top};
use crate::needs::{ItemLog, Loaded, Reversal};
use crate::request::{Precondition, Refusal, Rules};
use crate::stock::Stock;
use crate::work::{Work, add_movement_work};

#[derive(Debug)]
pub struct NewRecord {
    pub record: Arc<Record>,
    /// How many other contents its id and revision already had.
    pub variant: usize,
    /// The place in the group of the request that brought it.
    pub request: usize,
}

/// One content of a document's revision. Its lines are among the commit's records.
#[derive(Debug)]
pub struct NewDocument {
    pub header: DocumentHeader,
    /// How many other contents its id and revision already had.
    pub variant: usize,
    /// The id and the variant of each line's record.
    pub lines: Vec<(Name, usize)>,
    pub request: usize,
}

/// A key's complete settings after a request changed them.
#[derive(Debug)]
pub struct NewSettings {
    pub key: Key,
    pub settings: Settings,
    pub request: usize,
}

/// An item's complete settings after a request changed them.
#[derive(Debug)]
pub struct NewItemSettings {
    pub item: Name,
    pub settings: ItemSettings,
    pub request: usize,
}

/// All that a group adds to the ledger.
pub(crate) struct Admitted {
    pub records: Vec<NewRecord>,
    pub documents: Vec<NewDocument>,
    pub settings: Vec<NewSettings>,
    pub item_settings: Vec<NewItemSettings>,
    /// Sorted by key.
    pub work: Vec<(Key, Work)>,
}

/// The request that is being judged.
#[derive(Clone, Copy, Default)]
pub(crate) struct Terms<'a> {
    /// Its place in the group.
    pub request: usize,
    pub rules: Rules,
    pub precondition: Option<&'a Precondition>,
}

#[derive(Default)]
pub(crate) struct Admission {
    /// The highest revision of each stored id, as it was before the group.
    stored_tops: HashMap<Name, Vec<Arc<Record>>>,
    revisions: HashMap<Name, Revisions>,
    /// The contents of each document: the stored ones, and then those that the group brings.
    contents: HashMap<Name, Vec<Arc<Document>>>,
    current_settings: HashMap<Key, Settings>,
    item_logs: HashMap<Name, ItemLog>,
    valuation: Option<Valuation>,
    reverted_movements: HashMap<Name, Reversal>,
    reverted_documents: HashMap<Name, Reversal>,
    guard: Guard,
    records: Vec<NewRecord>,
    documents: Vec<NewDocument>,
    settings: Vec<NewSettings>,
    item_settings: Vec<NewItemSettings>,
    /// What the request at hand has replaced in `current_settings`.
    replaced_settings: Vec<(Key, Option<Settings>)>,
}

impl Admission {
    /// Starts from the stored settings of every key to be patched, and the stored revisions of every id to be sent:
    /// at least the highest, and those that the requests name. In a group with a guard, each key has its stock.
    pub fn new(loaded: Loaded, stocks: HashMap<Key, Stock>, valuation: Option<Valuation>) -> Self {
        let mut revisions = HashMap::<Name, Revisions>::new();
        for record in loaded.revisions {
            revisions.entry(record.id.clone()).or_default().insert(Arc::new(record));
        }
        let mut contents = HashMap::<Name, Vec<Arc<Document>>>::new();
        for document in loaded.documents {
            contents.entry(document.header.id.clone()).or_default().push(Arc::new(document));
        }
        let settings = loaded.tails.into_iter().filter_map(|(key, tail)| Some((key, tail.row?.state.settings)));
        Self {
            stored_tops: revisions.iter().map(|(id, revisions)| (id.clone(), revisions.top().0.to_vec())).collect(),
            revisions,
            contents,
            current_settings: settings.collect(),
            item_logs: loaded.item_logs.into_iter().collect(),
            valuation,
            reverted_movements: by_id(loaded.reverted_movements),
            reverted_documents: by_id(loaded.reverted_documents),
            guard: Guard::of(stocks),
            ..Self::default()
        }
    }

    /// `None` for an id that is not stored.
    pub fn stored_top(&self, id: &Name) -> Option<Top<'_>> {
        self.stored_tops.get(id).map(|records| Top(records))
    }

    /// Keeps all that `take` takes of one request, if that passes the guard, or none of it.
    pub fn admit<T>(&mut self, rules: Rules, take: impl FnOnce(&mut Self) -> Result<T, Refusal>) -> Result<T, Refusal> {
        let records = self.records.len();
        let documents = self.documents.len();
        let settings = self.settings.len();
        let item_settings = self.item_settings.len();
        let verdict = take(self).and_then(|taken| self.guard.pass(rules).map(|()| taken));
        if verdict.is_err() {
            self.guard.forget_request();
            self.take_back(records, documents, settings);
            self.item_settings.truncate(item_settings);
        }
        self.replaced_settings.clear();
        verdict
    }

    /// Goes back to when there were so many of each.
    fn take_back(&mut self, records: usize, documents: usize, settings: usize) {
        for NewRecord { record, .. } in self.records.drain(records..).rev() {
            self.revisions.entry(record.id.clone()).and_modify(|revisions| revisions.take_back(record.revision));
        }
        for NewDocument { header, .. } in self.documents.drain(documents..) {
            self.contents.entry(header.id).and_modify(|contents| drop(contents.pop()));
        }
        self.settings.truncate(settings);
        for (key, replaced) in self.replaced_settings.drain(..).rev() {
            match replaced {
                Some(settings) => self.current_settings.insert(key, settings),
                None => self.current_settings.remove(&key),
            };
        }
    }

    /// Nets the group: only where each id and each setting began and ended matters.
    pub fn finish(mut self) -> Admitted {
        let mut work = HashMap::<Key, Work>::new();
        for NewSettings { key, settings, .. } in &self.settings {
            work.entry(key.clone()).or_default().settings = Some(settings.clone());
        }
        for NewRecord { record, .. } in &self.records {
            if let Some(after) = self.revisions.remove(&record.id) {
                let before = self.stored_top(&record.id).unwrap_or(Top(&[]));
                add_movement_work(&mut work, before, after.top());
            }
            // Even a record that counts for nothing makes its keys exist.
            for key in record.keys() {
                work.entry(key).or_default().named_by.get_or_insert_with(|| record.clone());
            }
        }
        let work = work.into_iter().sorted_unstable_by(|one, other| one.0.cmp(&other.0)).collect();
        let Self { records, documents, settings, item_settings, .. } = self;
        Admitted { records, documents, settings, item_settings, work }
    }
}

fn by_id(reversals: Vec<Reversal>) -> HashMap<Name, Reversal> {
    reversals.into_iter().map(|reversal| (reversal.id.clone(), reversal)).collect()
}
