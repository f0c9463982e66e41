//! A whole ledger in memory. It commits as ingest does, and hands the engine exactly what it asks for.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use refold_protocol::outbox::{self, Contents};
use refold_protocol::{Document, Facts, Key, KeyChanges, KeyState, MAX_FACTS, Name, Record, Sequence, Settings};

use super::stored_items::Items;
use crate::admission::NewDocument;
use crate::authority::Revisions;
use crate::damage::Missing;
use crate::decision::{Abort, Context, Decision, Prepared};
use crate::duplicate::{Fate, Neighbour};
use crate::needs::{ConflictsWanted, History, Loaded, Mention, Needs};
use crate::page::{Page, PageNumber};
use crate::request::{Input, Judged, Refusal, Request, Rules};
use crate::tail::{KeyRow, Tail};
use crate::totals::{Leg, Span};

pub(super) const SOUND: &str = "a ledger in memory is never damaged";

#[derive(Debug, Default)]
pub struct Memory {
    pub(crate) records: Vec<Arc<Record>>,
    pub(crate) documents: Vec<Document>,
    pub(crate) settings: BTreeMap<Key, Settings>,
    pub(crate) rows: BTreeMap<Key, KeyRow>,
    pub(crate) pages: BTreeMap<Key, BTreeMap<PageNumber, Page>>,
    pub(crate) published: BTreeMap<Key, Facts>,
    /// The tails that commits have left, like ingest's cache.
    pub(crate) tails: BTreeMap<Key, Tail>,
    pub(crate) items: Items,
    pub(crate) sequence: Sequence,
    pub(crate) blocked_keys: i64,
}

impl Memory {
    /// Commits a group of requests. Gives what became of each, and the changed facts.
    pub fn write(&mut self, group: &[Input], rules: Rules) -> (Vec<Result<Vec<Judged>, Refusal>>, Vec<KeyChanges>) {
        let requests: Vec<_> =
            group.iter().map(|input| Request { input, rules, precondition: None, invalid: Vec::new() }).collect();
        let prepared = decide(&requests, self.context(), |needs| self.load(needs)).expect(SOUND);
        let changes = self.store(&prepared);
        let replies = prepared.verdicts.into_iter().map(|verdict| verdict.map(|accepted| accepted.judged));
        (replies.collect(), changes)
    }

    /// Every key's facts, read back from its pages.
    pub fn facts(&self) -> BTreeMap<Key, Facts> {
        let facts = |key, row: &KeyRow| Facts {
            state: Some(row.state.clone()),
            shortage: row.shortage,
            timeline: Page::results(self.pages_of(key)).expect(SOUND),
        };
        self.rows.iter().map(|(key, row)| (key.clone(), facts(key, row))).collect()
    }

    pub(crate) fn context(&self) -> Context {
        let Self { sequence, blocked_keys, .. } = *self;
        let valuation = self.items.valuation;
        Context { sequence, blocked_keys, valuation, max_facts: MAX_FACTS, may_assume_new_ids: false }
    }

    pub(crate) fn store(&mut self, prepared: &Prepared) -> Vec<KeyChanges> {
        let rows = &prepared.rows;
        self.records.extend(rows.records.iter().map(|new| new.record.clone()));
        for new in &rows.documents {
            self.documents.push(self.document(new));
        }
        self.settings.extend(rows.settings.iter().map(|new| (new.key.clone(), new.settings.clone())));
        self.rows.extend(rows.keys.iter().cloned());
        for (key, page) in &rows.pages {
            self.pages.entry(key.clone()).or_default().insert(page.number, page.clone());
        }
        for (key, number) in &rows.emptied_pages {
            self.pages.entry(key.clone()).or_default().remove(number);
        }
        if prepared.lacks_tails {
            self.tails.clear();
        }
        self.tails.extend(prepared.tails.iter().cloned());
        self.sequence = prepared.sequence;
        self.blocked_keys = prepared.blocked_keys;

        let mut changes = Vec::new();
        for row in &prepared.outbox {
            if let Contents::Events(of_keys) = outbox::read(&row.events).expect(SOUND) {
                changes.extend(of_keys);
            }
        }
        self.items.store(prepared, &changes);
        for of_key in changes.iter().filter(|of| !of.is_of_item()) {
            self.published.entry(of_key.key.clone()).or_default().apply_all(of_key.changes.iter().cloned());
        }
        changes
    }

    pub(crate) fn load(&self, needs: &Needs) -> Loaded {
        let ids = Ids::of(&self.records);
        let documents = self.documents(needs);
        let lowest: BTreeMap<_, _> = needs.revisions_with(&documents).into_iter().collect();
        let is_wanted = |record: &Record| {
            let is_top = Some(record.revision) == ids.0[&record.id].highest();
            lowest.get(&record.id).is_some_and(|lowest| is_top || record.revision >= *lowest)
        };
        let conflicts = |ConflictsWanted { key, from, limit }: &ConflictsWanted| {
            let wanted = ids.blocking(key).into_iter().filter(|id| id >= from).take(*limit);
            (key.clone(), wanted.collect())
        };
        let revisions = self.records().filter(|record| is_wanted(record)).cloned().collect();
        Loaded {
            documents,
            revisions,
            reverted_movements: Vec::new(),
            reverted_documents: Vec::new(),
            neighbours: needs.neighbours.map_or(Vec::new(), |id| self.neighbours(id, &ids)),
            quarantined: BTreeSet::new(),
            tails: needs.tails.iter().map(|(key, count)| (key.clone(), self.tail(key, *count))).collect(),
            legs: needs.legs.iter().map(|(key, span)| (key.clone(), *span, ids.legs(key, *span))).collect(),
            conflicts: needs.conflicts.iter().map(conflicts).collect(),
            histories: needs.histories.iter().map(|key| (key.clone(), self.history(key, &ids))).collect(),
            item_logs: needs.item_logs.iter().map(|&item| (item.clone(), self.item_log(item))).collect(),
            item_tails: needs.item_tails.iter().map(|of| (of.item.clone(), self.item_tail(of))).collect(),
            item_histories: needs.item_histories.iter().map(|of| (of.item.clone(), self.item_history(of))).collect(),
            mentions: needs.mentions.iter().flat_map(|id| self.mentions(id)).collect(),
            census: Missing::default(),
        }
    }

    pub(super) fn records(&self) -> impl Iterator<Item = &Record> {
        self.records.iter().map(Arc::as_ref)
    }

    /// Puts a document together from its stored lines.
    fn document(&self, new: &NewDocument) -> Document {
        let line = |(id, variant): &(Name, usize)| {
            let mut contents = self.records().filter(|line| line.id == *id && line.revision == new.header.revision);
            contents.nth(*variant).expect(SOUND).clone()
        };
        Document { header: new.header.clone(), lines: new.lines.iter().map(line).collect() }
    }

    fn documents(&self, needs: &Needs) -> Vec<Document> {
        let is_wanted = |document: &&Document| {
            let header = &document.header;
            let same_id = self.documents.iter().filter(|other| other.header.id == header.id);
            let is_top = same_id.map(|other| other.header.revision).max() == Some(header.revision);
            needs.documents.iter().any(|&(id, revision)| *id == header.id && (is_top || revision == header.revision))
        };
        self.documents.iter().filter(is_wanted).cloned().collect()
    }

    fn pages_of(&self, key: &Key) -> Vec<&Page> {
        self.pages.get(key).into_iter().flat_map(BTreeMap::values).collect()
    }

    fn tail(&self, key: &Key, count: usize) -> Tail {
        if let Some(remembered) = self.tails.get(key).and_then(|tail| tail.clone().last(count)) {
            return remembered;
        }
        let pages = self.pages_of(key);
        let naming = self.records().filter(|record| record.keys().any(|named| named == *key));
        let row = self.rows.get(key).cloned();
        let last_pages = pages[pages.len().saturating_sub(count)..].iter().copied().cloned().collect();
        let last_named = naming.filter_map(Record::day).max();
        Tail::read(row, last_pages, count, self.settings.contains_key(key), last_named)
    }

    fn neighbours(&self, id: &Name, ids: &Ids) -> Vec<Neighbour> {
        let neighbour = |record: &Record| {
            let applying = ids.0[&record.id].top().applying()?;
            let fate = match applying.movement {
                None => Fate::Cancelled,
                Some(_) if applying == record => Fate::Applying,
                Some(_) => return None,
            };
            Some(Neighbour { record: record.clone(), fate })
        };
        self.records().filter(|record| record.id != *id).filter_map(neighbour).collect()
    }

    fn history(&self, key: &Key, ids: &Ids) -> History {
        let settings = self.settings.get(key).cloned().unwrap_or_default();
        History {
            recorded: KeyState::new(settings, ids.blocking(key), None),
            published: self.published.get(key).cloned().unwrap_or_default(),
            lacks_events: false,
        }
    }

    fn mentions(&self, id: &Name) -> Vec<Mention> {
        let mention = |key: Key| {
            let is_blocked = self.rows.get(&key).is_some_and(|row| row.state.is_blocked());
            Mention { id: id.clone(), key, is_blocked }
        };
        self.records().filter(|record| record.id == *id).flat_map(Record::keys).map(mention).collect()
    }
}

pub(crate) fn decide(
    requests: &[Request],
    context: Context,
    mut load: impl FnMut(&Needs) -> Loaded,
) -> Result<Prepared, Abort> {
    let mut decision = Decision::new(requests, context);
    while let Some(needs) = decision.needs() {
        let loaded = load(needs);
        decision = decision.decide(loaded)?;
    }
    Ok(decision.into_prepared())
}

/// The stored records, by id.
pub(super) struct Ids(pub BTreeMap<Name, Revisions>);

impl Ids {
    pub fn of(records: &[Arc<Record>]) -> Self {
        let mut ids = BTreeMap::<Name, Revisions>::new();
        for record in records {
            ids.entry(record.id.clone()).or_default().insert(record.clone());
        }
        Self(ids)
    }

    pub fn legs(&self, key: &Key, span: Span) -> Vec<Leg> {
        let applying = self.0.iter().filter_map(|(id, revisions)| Some(Leg::all(id, revisions.top().movement()?)));
        let wanted = applying.flatten().filter(|(of, leg)| of == key && span.days().contains(&leg.day));
        wanted.map(|(_, leg)| leg).collect()
    }

    fn blocking(&self, key: &Key) -> Vec<Name> {
        let blocking = self.0.iter().filter(|(_, revisions)| revisions.top().blocked_keys().contains(key));
        blocking.map(|(id, _)| id.clone()).collect()
    }
}
