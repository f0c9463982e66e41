//! The ledger's results, derived from its whole history in the plainest way.
//!
//! This is the second opinion that `refold verify` and the tests trust. It shares the value types with the engine
//! and nothing else: no totals, no pages, no early stop.

mod costing;
mod summary;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};

use refold_protocol::{
    Content, Day, Document, Facts, Figures, ItemFacts, ItemSettings, ItemState, Key, KeyState, MovementType, Name,
    OccurredAt, Outcome, Price, Quantity, Record, Settings, Status, Valuation,
};

use crate::costing::{DayFlows, PricedReceipt};

pub use summary::summaries;

/// What must become of `record`, given every record stored before it.
pub fn outcome(stored: &[Record], record: &Record) -> Outcome {
    let same_id = || stored.iter().filter(|other| other.id == record.id);
    if same_id().any(|other| other.revision == record.revision && other.same_content(record)) {
        Outcome::Duplicate
    } else if same_id().any(|other| other.revision > record.revision) {
        Outcome::Stale
    } else if same_id().any(|other| other.revision == record.revision) {
        Outcome::Conflict
    } else {
        Outcome::Applied
    }
}

/// What must become of `document`, given every content stored before it.
pub fn document_outcome(stored: &[Document], document: &Document) -> Outcome {
    let revision = document.header.revision;
    let same_id = || stored.iter().filter(|other| other.header.id == document.header.id);
    if same_id().any(|other| other.header.revision == revision && lines_by_id(other) == lines_by_id(document)) {
        Outcome::Duplicate
    } else if same_id().any(|other| other.header.revision > revision) {
        Outcome::Stale
    } else if same_id().any(|other| other.header.revision == revision) {
        Outcome::Conflict
    } else {
        Outcome::Applied
    }
}

/// Whether passing from one key's facts to others lowers its stock, on some day, to below zero. Gives the first such day.
pub fn overdrawn(before: &Facts, after: &Facts) -> Option<Day> {
    let mut days = BTreeSet::from([Day::FIRST]);
    days.extend(before.timeline.balances.days().chain(after.timeline.balances.days()));
    days.into_iter().find(|&day| after.close_on(day) < before.close_on(day) && after.close_on(day) < Quantity::ZERO)
}

/// Every item's facts, given all stored records of all revisions and the latest settings.
///
/// A blocked item has its status and settings, and opens at zero with no values: see [`Oracle::item_facts`].
pub fn value_items(
    valuation: Valuation,
    records: &[Record],
    settings: &BTreeMap<Key, Settings>,
    item_settings: &BTreeMap<Name, ItemSettings>,
) -> BTreeMap<Name, ItemFacts> {
    let mut oracle = Oracle::default();
    for (key, settings) in settings {
        oracle.settings(key.clone(), settings.clone());
    }
    for (item, settings) in item_settings {
        oracle.item_settings(item.clone(), settings.clone());
    }
    let mut by_id: BTreeMap<&Name, Vec<Record>> = BTreeMap::new();
    for record in records {
        by_id.entry(&record.id).or_default().push(record.clone());
    }
    for revisions in by_id.values() {
        oracle.movement(revisions);
    }
    oracle.item_facts(valuation).collect()
}

#[derive(Debug, Default)]
pub struct Oracle {
    books: BTreeMap<Key, Book>,
    item_settings: BTreeMap<Name, ItemSettings>,
}

/// All that bears on one key.
#[derive(Debug, Default)]
struct Book {
    settings: Settings,
    conflicts: BTreeSet<Name>,
    moves: Vec<Entry>,
    counts: Vec<(Entry, Name)>,
    /// The receipts that have a price, which are not among the `moves`.
    priced: Vec<(Entry, Price, Name)>,
}

/// 32 bytes, so that millions fit in memory.
#[derive(Clone, Copy, Debug)]
struct Entry {
    kind: MovementType,
    day: Day,
    /// Microseconds. The least stands for the start of the day and the greatest for its end.
    time: i64,
    quantity: Quantity,
}

impl Oracle {
    /// Gives a key its latest settings.
    pub fn settings(&mut self, key: Key, settings: Settings) {
        self.book(key).settings = settings;
    }

    /// Gives an item its latest settings.
    pub fn item_settings(&mut self, item: Name, settings: ItemSettings) {
        self.item_settings.insert(item, settings);
    }

    /// Takes all the stored contents of one document, in any order. Only the highest revision's lines count.
    pub fn document(&mut self, contents: &[Document]) {
        for key in contents.iter().flat_map(|content| &content.lines).flat_map(Record::keys) {
            self.book(key);
        }
        let highest = contents.iter().map(|content| content.header.revision).max();
        let top: Vec<_> = contents.iter().filter(|content| Some(content.header.revision) == highest).collect();
        if top.iter().any(|content| lines_by_id(content) != lines_by_id(top[0])) {
            for line in top.iter().flat_map(|content| &content.lines) {
                for key in line.keys() {
                    self.book(key).conflicts.insert(line.id.clone());
                }
            }
        } else if let Some(content) = top.first() {
            content.lines.iter().for_each(|line| self.apply(line));
        }
    }

    /// Takes all the stored records of one plain id, in any order. Lines come with their [documents](Self::document).
    pub fn movement(&mut self, records: &[Record]) {
        for key in records.iter().flat_map(Record::keys) {
            self.book(key);
        }
        let highest = records.iter().map(|record| record.revision).max();
        let top: Vec<_> = records.iter().filter(|record| Some(record.revision) == highest).collect();
        if top.iter().any(|record| !record.same_content(top[0])) {
            for key in top.iter().flat_map(|record| record.keys()) {
                self.book(key).conflicts.insert(top[0].id.clone());
            }
        } else if let Some(record) = top.first() {
            self.apply(record);
        }
    }

    fn apply(&mut self, record: &Record) {
        let Some(movement) = &record.movement else { return };
        let time = match movement.occurred_at {
            OccurredAt::Instant(instant) => instant.micros(),
            OccurredAt::Date(_) if movement.kind == MovementType::Count => i64::MAX,
            OccurredAt::Date(_) => i64::MIN,
        };
        let plus = Entry { kind: movement.kind, day: movement.day, time, quantity: movement.quantity };
        let minus = Entry { quantity: -movement.quantity, ..plus };
        let book = self.book(movement.key.clone());
        match movement.kind {
            MovementType::Receipt => match movement.price {
                Some(price) => book.priced.push((plus, price, record.id.clone())),
                None => book.moves.push(plus),
            },
            MovementType::Adjustment => book.moves.push(plus),
            MovementType::Issue | MovementType::Transfer => book.moves.push(minus),
            MovementType::Count => book.counts.push((plus, record.id.clone())),
            MovementType::Cancel => {}
        }
        if let Some(destination) = movement.destination() {
            self.book(destination).moves.push(plus);
        }
    }

    fn book(&mut self, key: Key) -> &mut Book {
        self.books.entry(key).or_default()
    }

    /// Lets blocked keys have the figures of the movements that apply, by which a guard judges them.
    pub fn without_conflicts(mut self) -> Self {
        for book in self.books.values_mut() {
            book.conflicts.clear();
        }
        self
    }

    /// Every key's facts, in key order.
    ///
    /// A blocked key has its state alone: its frozen figures depend on when it was blocked, which the records don't
    /// say. For the same reason a shortage has the figures of today, not those with which it opened.
    pub fn into_facts(self) -> impl Iterator<Item = (Key, Facts)> {
        self.books.into_iter().map(|(key, book)| (key, book.facts()))
    }

    /// The same, leaving the oracle to be asked for [items](Self::item_facts).
    pub fn key_facts(&self) -> impl Iterator<Item = (Key, Facts)> {
        self.books.iter().map(|(key, book)| (key.clone(), book.facts()))
    }

    /// Every item's facts, in item order, worked out one item at a time.
    ///
    /// A blocked item's opening and values are frozen at a moment that the records don't tell. They are left empty.
    pub fn item_facts(&self, valuation: Valuation) -> impl Iterator<Item = (Name, ItemFacts)> {
        let mut items: BTreeMap<&Name, Vec<&Book>> = self.item_settings.keys().map(|item| (item, Vec::new())).collect();
        for (key, book) in &self.books {
            items.entry(&key.item).or_default().push(book);
        }
        items.into_iter().map(move |(item, books)| {
            let settings = self.item_settings.get(item).cloned().unwrap_or(ItemSettings::default_in(valuation));
            (item.clone(), value_item(valuation, settings, &books))
        })
    }
}

fn value_item(valuation: Valuation, settings: ItemSettings, books: &[&Book]) -> ItemFacts {
    let is_blocked = books.iter().any(|book| !book.conflicts.is_empty());
    let status = if is_blocked { Status::Blocked } else { Status::Ready };
    let mut opening = Quantity::ZERO;
    let mut days: BTreeMap<Day, DayFlows> = BTreeMap::new();
    if !is_blocked {
        for book in books {
            opening += book.settings.opening;
            book.add_flows(&mut days);
        }
        for revaluation in &settings.revaluations {
            days.entry(revaluation.on).or_default().revaluation = Some(revaluation.unit_cost);
        }
    }
    let (opening_value, values) = costing::cost(&settings, valuation.decimals, opening, days);
    let state = ItemState { status, settings, currency: valuation.currency, opening, opening_value };
    ItemFacts { state: Some(state), values }
}

fn lines_by_id(document: &Document) -> BTreeMap<&Name, Option<Content<'_>>> {
    document.lines.iter().map(|line| (&line.id, line.content())).collect()
}

/// One calendar day on which something happens.
#[derive(Default)]
struct Happenings<'a> {
    moves: Vec<Entry>,
    counts: Vec<&'a (Entry, Name)>,
}

impl Book {
    /// Adds what happens at this key to its item's days.
    fn add_flows<'a>(&'a self, days: &mut BTreeMap<Day, DayFlows<'a>>) {
        let mut yesterday = self.settings.opening;
        for (day, close) in self.facts().timeline.balances {
            days.entry(day).or_default().change += close - yesterday;
            yesterday = close;
        }
        for entry in &self.moves {
            let flows = days.entry(entry.day).or_default();
            match entry.kind {
                MovementType::Receipt => flows.unpriced += entry.quantity,
                MovementType::Issue => flows.issued += -entry.quantity,
                _ => {}
            }
        }
        for (entry, price, id) in &self.priced {
            let receipt = PricedReceipt { time: entry.time, id, quantity: entry.quantity, price };
            days.entry(entry.day).or_default().priced.push(receipt);
        }
    }

    fn facts(&self) -> Facts {
        let state = KeyState {
            settings: self.settings.clone(),
            conflicts: self.conflicts.iter().take(50).cloned().collect(),
            conflict_count: self.conflicts.len() as u64,
        };
        let mut facts = Facts { state: Some(state), ..Facts::default() };
        if !self.conflicts.is_empty() {
            return facts;
        }

        let mut days: BTreeMap<Day, Happenings> = BTreeMap::new();
        self.moves.iter().for_each(|entry| days.entry(entry.day).or_default().moves.push(*entry));
        self.priced.iter().for_each(|(entry, ..)| days.entry(entry.day).or_default().moves.push(*entry));
        self.counts.iter().for_each(|count| days.entry(count.0.day).or_default().counts.push(count));
        self.settings.threshold_changes.iter().for_each(|change| _ = days.entry(change.from).or_default());

        let low = |figures: Figures| matches!(figures.threshold, Some(threshold) if figures.close < threshold);
        let mut yesterday = Figures { close: self.settings.opening, threshold: self.settings.threshold };
        for (day, Happenings { moves, counts }) in days {
            let close = match counts.iter().max_by_key(|(count, id)| (count.time, id.as_str().as_bytes())) {
                Some((count, _)) => {
                    count.quantity + moves.iter().filter(|m| m.time > count.time).map(|m| m.quantity).sum()
                }
                None => yesterday.close + moves.iter().map(|m| m.quantity).sum(),
            };
            let change = self.settings.threshold_changes.iter().find(|change| change.from == day);
            let today = Figures { close, threshold: change.map_or(yesterday.threshold, |change| change.threshold) };
            if !moves.is_empty() || !counts.is_empty() {
                facts.timeline.balances.push(day, close);
            }
            if low(today) && !low(yesterday) {
                facts.timeline.alerts.push(day, today);
            }
            if !low(today) && low(yesterday) {
                facts.timeline.recoveries.push(day, today);
            }
            yesterday = today;
        }
        facts.shortage = low(yesterday).then_some(yesterday);
        facts
    }
}
