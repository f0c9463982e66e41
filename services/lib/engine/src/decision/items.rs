//! The rounds after the keys', in a ledger that values its stock: the items join the commit likewise, in order.

use std::collections::{BTreeMap, VecDeque};

use refold_protocol::{Change, Day, DayValue, Name, Valuation};

use super::prepared::{Abort, Prepared};
use super::results::Results;
use crate::admission::NewItemSettings;
use crate::damage::Damage;
use crate::needs::{HistoryWanted, Loaded, Needs, PagesWanted};
use crate::request::{Refusal, Revalue};
use crate::valuation::{ItemUpdate, ItemWork, KeyOutcome, Known, Presence, Stop, attribute, revalue};
use crate::weight::Weigh;

/// How many items are loaded at once.
const SLICE: usize = 128;
/// Once a slice's first items hold or have asked for this many pages, its later items wait.
const SLICE_PAGES: usize = 8_192;
/// An item is given so many pages first, and so many times what it holds whenever they don't reach.
const FIRST_PAGES: usize = 3;
const GROWTH: usize = 16;

pub(super) struct Items {
    pub valuation: Option<Valuation>,
    waiting: BTreeMap<Name, ItemWork>,
    /// The slice at hand, less the items at its start that have joined the commit.
    open: VecDeque<OpenItem>,
    max_facts: usize,
    facts: usize,
}

struct OpenItem {
    item: Name,
    work: ItemWork,
    known: Known,
    /// The day whose page was last asked for.
    asked: Option<Day>,
    /// Set once it is revalued, while it waits for an earlier item to finish. `Some(None)` if nothing has changed.
    update: Option<Option<ItemUpdate>>,
}

impl Items {
    pub fn new(valuation: Option<Valuation>, max_facts: usize) -> Self {
        Self { valuation, waiting: BTreeMap::new(), open: VecDeque::new(), max_facts, facts: 0 }
    }

    pub fn has_work(&self) -> bool {
        !self.waiting.is_empty()
    }

    pub fn add_settings(&mut self, settings: &[NewItemSettings]) {
        for new in settings {
            self.waiting.entry(new.item.clone()).or_default().settings = Some(new.settings.clone());
        }
    }

    pub fn add_rerun(&mut self, Revalue { id, item }: &Revalue) -> Result<(), Refusal> {
        self.valuation.ok_or(Refusal::ValuationOff)?;
        self.waiting.entry(item.clone()).or_default().rerun = Some(*id);
        Ok(())
    }

    pub fn add_key(&mut self, item: Name, location: Name, outcome: KeyOutcome) {
        let work = self.waiting.entry(item).or_default();
        work.rerun = outcome.work.rerun.as_ref().map(|rerun| rerun.id);
        work.keys.insert(location, outcome);
    }

    pub fn learn(&mut self, loaded: Loaded) {
        for (item, tail) in loaded.item_tails {
            match &mut self.known(&item).tail {
                Some(held) => held.add_pages(tail.pages),
                none => *none = Some(tail),
            }
        }
        for (item, history) in loaded.item_histories {
            self.known(&item).history = Some(history);
        }
    }

    fn known(&mut self, item: &Name) -> &mut Known {
        let place = self.open.partition_point(|open| open.item < *item);
        &mut self.open[place].known
    }

    /// Values whatever can be valued, and says what the rest need. `None` once all are done.
    pub fn revalue<'a>(&mut self, results: &mut Results, prepared: &mut Prepared) -> Result<Option<Needs<'a>>, Abort> {
        let Some(valuation) = self.valuation else { return Ok(None) };
        loop {
            let needs = self.revalue_slice(valuation, results, prepared)?;
            if !self.open.is_empty() {
                return Ok(Some(needs));
            }
            if self.waiting.is_empty() {
                return Ok(None);
            }
            let slice = std::iter::from_fn(|| self.waiting.pop_first()).take(SLICE);
            let open = |(item, work)| OpenItem { item, work, known: Known::default(), asked: None, update: None };
            self.open.extend(slice.map(open));
        }
    }

    fn revalue_slice<'a>(
        &mut self,
        valuation: Valuation,
        results: &mut Results,
        prepared: &mut Prepared,
    ) -> Result<Needs<'a>, Abort> {
        let mut needs = Needs::default();
        let mut pages = 0;
        for mut open in std::mem::take(&mut self.open) {
            if open.update.is_none() && pages < SLICE_PAGES {
                match revalue(&open.work, &open.known, valuation) {
                    Ok(update) => {
                        self.count_facts(&open.work, update.as_ref())?;
                        open.known.history = None;
                        open.update = Some(update);
                    }
                    Err(stop) => pages += open.ask(stop, &mut needs)?,
                }
            }
            match open.update.take_if(|_| self.open.is_empty()) {
                Some(Some(update)) => join(open, update, results, prepared),
                Some(None) => {}
                None => {
                    pages += open.pages_held();
                    self.open.push_back(open);
                }
            }
        }
        Ok(needs)
    }

    /// Holds the commit to its limit of facts. A rebuild is not counted, or a long item's conflict could never be ended.
    /// One for a change of method is counted, but may pass the limit if it comes first.
    fn count_facts(&mut self, work: &ItemWork, update: Option<&ItemUpdate>) -> Result<(), Abort> {
        let Some(update) = update.filter(|update| !update.is_rebuilt || work.settings.is_some()) else { return Ok(()) };
        let is_only_rebuild = update.is_rebuilt && self.facts == 0;
        self.facts += update.changes.len();
        if self.facts > self.max_facts && !is_only_rebuild { Err(Abort::TooMuchWork(self.max_facts)) } else { Ok(()) }
    }
}

impl OpenItem {
    fn pages_held(&self) -> usize {
        self.known.tail.as_ref().map_or(0, |tail| tail.pages.len())
    }

    /// Gives the room that the answer may take, in pages. A history takes all there is.
    fn ask(&mut self, stop: Stop, needs: &mut Needs) -> Result<usize, Abort> {
        let item = self.item.clone();
        match stop {
            Stop::NeedsPage(from) if self.asked == Some(from) => Err(Abort::DamagedItem(item, Damage::NoPage(from))),
            Stop::NeedsPage(from) => {
                let count = FIRST_PAGES.max(GROWTH * self.pages_held());
                self.asked = Some(from);
                needs.item_tails.push(PagesWanted { item, from, count });
                Ok(count)
            }
            Stop::NeedsHistory { published } => {
                needs.item_histories.push(HistoryWanted { item, published });
                Ok(SLICE_PAGES)
            }
            Stop::Damaged(damage) => Err(Abort::DamagedItem(item, damage)),
            Stop::OpeningTooLarge => Err(Abort::OpeningTooLarge(item)),
            Stop::TooLarge(day) => Err(Abort::TooLarge(item, day)),
        }
    }
}

/// Adds a finished item to the commit.
fn join(open: OpenItem, mut update: ItemUpdate, results: &mut Results, prepared: &mut Prepared) {
    let OpenItem { item, work, known, .. } = open;
    let tail = known.tail.expect("an item is valued only once its tail is loaded");

    results.doubts_records |= update.doubts_records;
    // A key's rerun says only whether it healed that key.
    prepared.heals |= update.heals && work.keys.is_empty();
    prepared.days_folded += update.days_folded;
    let days = update.changes.iter().filter_map(Change::day).filter(|_| !update.is_first);
    prepared.first_day_changed = days.chain(prepared.first_day_changed).min();

    let row = update.item.pack();
    if !matches!(&tail.presence, Presence::Valued(stored) if *stored == row) {
        prepared.rows.items.push((item.clone(), row.clone()));
    }
    results.weight += row.owned() + update.pages.owned();
    let changes = std::mem::take(&mut update.changes);
    let bytes = item.owned() + update.item.state.settings.owned() + changes.len() * size_of::<DayValue>();
    results.publish(attribute(&item, &work, changes), bytes, prepared);

    let kept = results.keep((item.clone(), tail.updated(row, &update)), prepared);
    prepared.item_tails.extend(kept);
    prepared.rows.item_pages.extend(update.pages.into_iter().map(|page| (item.clone(), page)));
    prepared.rows.dropped_item_pages.extend(update.dropped_pages.into_iter().map(|day| (item.clone(), day)));
}
