//! The rounds before admission in a group with a guard: the stock of each key that the group may move is read.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashMap;
use refold_protocol::{Day, Key, MovementType, Record};

use super::prepared::Abort;
use crate::needs::{Loaded, Needs};
use crate::request::Request;
use crate::stock::Stock;
use crate::tail::Tail;
use crate::totals::{Leg, Span};

/// How many keys are loaded at once. A group with no more than this hands its tails on to the refold.
const SLICE: usize = 64;
/// Once a round has asked for this many pages, the slice's later keys wait.
const SLICE_PAGES: usize = 4_096;
/// The stocks may hold a day or a leg for every so many facts that a request may restate.
const FACTS_FOR_A_DAY: usize = 4;

#[derive(Default)]
pub(super) struct Watch {
    wanted: BTreeMap<Key, Wanted>,
    room: usize,
    max_facts: usize,
    pub stocks: HashMap<Key, Stock>,
    pub tails: HashMap<Key, Tail>,
}

struct Wanted {
    from: Day,
    count_days: BTreeSet<Day>,
    pages: usize,
}

impl Watch {
    /// Empty unless a request has a guard. `stored` are the records that the requests may replace.
    pub fn of(requests: &[Request], stored: &[Record], max_facts: usize) -> Self {
        let mut watch = Self { room: max_facts / FACTS_FOR_A_DAY, max_facts, ..Self::default() };
        if !requests.iter().any(|request| request.rules.reject_negative || request.rules.known_keys_only) {
            return watch;
        }
        for record in requests.iter().flat_map(|request| request.input.records()).chain(stored) {
            let Some(movement) = &record.movement else { continue };
            for key in record.keys() {
                let wanted = watch.want(key, movement.day);
                if movement.kind == MovementType::Count {
                    wanted.count_days.insert(movement.day);
                }
            }
        }
        for patch in requests.iter().flat_map(|request| request.input.patches()) {
            watch.want(patch.key.clone(), if patch.opening.is_some() { Day::FIRST } else { Day::LAST });
        }
        watch
    }

    fn want(&mut self, key: Key, from: Day) -> &mut Wanted {
        let wanted = self.wanted.entry(key).or_insert(Wanted { from, count_days: BTreeSet::new(), pages: Tail::PAGES });
        wanted.from = wanted.from.min(from);
        wanted
    }

    /// `None` once every stock is read.
    pub fn needs<'a>(&self) -> Option<Needs<'a>> {
        let mut needs = Needs::default();
        let mut pages = 0;
        for (key, wanted) in self.wanted.iter().take(SLICE) {
            needs.tails.push((key.clone(), wanted.pages));
            needs.legs.extend(wanted.count_days.iter().map(|day| (key.clone(), Span::of_day(*day))));
            pages += wanted.pages;
            if pages >= SLICE_PAGES {
                break;
            }
        }
        (!needs.tails.is_empty()).then_some(needs)
    }

    pub fn learn(&mut self, loaded: Loaded) -> Result<(), Abort> {
        let keeps_tails = self.stocks.len() + self.wanted.len() <= SLICE;
        let mut count_days = HashMap::<Key, BTreeMap<Day, Vec<Leg>>>::default();
        for (key, span, legs) in loaded.legs {
            count_days.entry(key).or_default().insert(span.first, legs);
        }
        for (key, tail) in loaded.tails {
            let Some(wanted) = self.wanted.remove(&key) else { continue };
            if let Some(pages) = Stock::pages_needed(&tail, wanted.from) {
                self.wanted.insert(key, Wanted { pages, ..wanted });
                continue;
            }
            let stock = Stock::read(&tail, wanted.from, count_days.remove(&key).unwrap_or_default());
            let stock = stock.map_err(|damage| Abort::Damaged(key.clone(), damage))?;
            self.room = self.room.checked_sub(stock.size()).ok_or(Abort::TooMuchWork(self.max_facts))?;
            if keeps_tails && tail.pages.len() <= SLICE_PAGES / SLICE {
                self.tails.insert(key.clone(), tail);
            }
            self.stocks.insert(key, stock);
        }
        Ok(())
    }
}
