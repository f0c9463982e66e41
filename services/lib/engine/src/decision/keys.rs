//! A decision's middle rounds: the keys are refolded a slice at a time, and their updates join the commit in order.

use std::collections::VecDeque;

use foldhash::HashMap;
use refold_protocol::{Change, Key, Status};

use super::items::Items;
use super::prepared::{Abort, Prepared, Rebuild};
use super::results::Results;
use crate::cause::attribute;
use crate::needs::{ConflictsWanted, Loaded, Needs};
use crate::refold::{KeyNeed, Known, Step, Update, refold};
use crate::tail::Tail;
use crate::valuation::KeyOutcome;
use crate::weight::Weigh;
use crate::work::Work;

/// How many keys are loaded at once.
const SLICE: usize = 128;
/// A key that may be unblocked loads all its legs, and so takes the room of this many in a slice.
const UNBLOCKING_WEIGHT: usize = 8;
/// Once a slice's first keys hold or have asked for this many pages, its later keys wait.
const SLICE_PAGES: usize = 4_096;
/// A need for pages is an upper bound, and few keys have this many. Keys that share a slice are given so many first.
const LIKELY_PAGES: usize = 64;
/// More than any refold takes. Past it, the engine and its store disagree, and must not do so for ever.
const MAX_ROUNDS: usize = 16;

pub(super) struct Keys {
    waiting: VecDeque<(Key, Work)>,
    /// The slice at hand, less the keys at its start that have joined the commit.
    open: VecDeque<OpenKey>,
    /// Tails that admission has read already.
    at_hand: HashMap<Key, Tail>,
    max_facts: usize,
    /// The facts that the requests have restated, and the legs and facts that unblocking has taken.
    facts: usize,
    unblocking: usize,
    /// How the commit leaves each key that it finds or leaves blocked.
    pub statuses: Vec<(Key, Status)>,
}

/// Where a finished key goes.
pub(super) struct Outputs<'a> {
    pub prepared: &'a mut Prepared,
    pub results: &'a mut Results,
    pub items: &'a mut Items,
}

struct OpenKey {
    key: Key,
    work: Work,
    known: Known,
    rounds: usize,
    /// Set while it waits for an earlier key to finish.
    update: Option<Box<Update>>,
}

impl Keys {
    pub fn new(max_facts: usize) -> Self {
        Self {
            waiting: VecDeque::new(),
            open: VecDeque::new(),
            at_hand: HashMap::default(),
            max_facts,
            facts: 0,
            unblocking: 0,
            statuses: Vec::new(),
        }
    }

    pub fn add(&mut self, sorted: Vec<(Key, Work)>, at_hand: HashMap<Key, Tail>) {
        self.waiting = sorted.into();
        self.at_hand = at_hand;
    }

    /// Adds a whole slice, whose tails are at hand.
    pub fn add_loaded(&mut self, sorted: Vec<(Key, Work)>, tails: Vec<(Key, Tail)>) {
        let mut tails: HashMap<Key, Tail> = tails.into_iter().collect();
        for (key, work) in sorted {
            let known = Known { tail: tails.remove(&key), ..Known::default() };
            self.open.push_back(OpenKey { key, work, known, rounds: 0, update: None });
        }
    }

    pub fn learn(&mut self, loaded: Loaded) {
        for (key, tail) in loaded.tails {
            self.known(&key).tail = Some(tail);
        }
        for (key, span, legs) in loaded.legs {
            self.known(&key).legs.insert(span, legs);
        }
        for (key, ids) in loaded.conflicts {
            self.known(&key).conflicts = Some(ids);
        }
        for (key, history) in loaded.histories {
            self.known(&key).history = Some(history);
        }
    }

    fn known(&mut self, key: &Key) -> &mut Known {
        let place = self.open.partition_point(|open| open.key < *key);
        &mut self.open[place].known
    }

    /// Refolds whatever can be refolded, and says what the rest need. `None` once all are done.
    pub fn refold<'a>(&mut self, outputs: &mut Outputs) -> Result<Option<Needs<'a>>, Abort> {
        loop {
            let needs = self.refold_slice(outputs)?;
            if !self.open.is_empty() {
                return Ok(Some(needs));
            }
            if self.waiting.is_empty() {
                return Ok(None);
            }
            self.open_slice();
        }
    }

    fn open_slice(&mut self) {
        let mut room = SLICE;
        while room > 0
            && let Some((key, work)) = self.waiting.pop_front()
        {
            room = room.saturating_sub(if work.conflicts_ended.is_empty() { 1 } else { UNBLOCKING_WEIGHT });
            let known = Known { tail: self.at_hand.remove(&key), ..Known::default() };
            self.open.push_back(OpenKey { key, work, known, rounds: 0, update: None });
        }
    }

    fn refold_slice<'a>(&mut self, outputs: &mut Outputs) -> Result<Needs<'a>, Abort> {
        let mut needs = Needs::default();
        let is_shared = self.open.len() > 1;
        let mut pages = 0;
        for mut open in std::mem::take(&mut self.open) {
            let pages_held = open.known.tail.as_ref().map(|tail| tail.pages.len());
            if open.update.is_none() && pages < SLICE_PAGES {
                open.rounds += 1;
                assert!(open.rounds <= MAX_ROUNDS, "what was loaded of {} is never enough", open.key);
                let may_unblock = self.unblocking < self.max_facts;
                let step = refold(&open.work, &open.known, may_unblock);
                match step.map_err(|damage| Abort::Damaged(open.key.clone(), damage))? {
                    Step::Needs(mut need) => {
                        if let KeyNeed::Pages(count) = &mut need {
                            if is_shared && pages_held.is_some_and(|held| held < LIKELY_PAGES) {
                                *count = LIKELY_PAGES.min(*count);
                            }
                            pages += *count;
                        }
                        ask(&mut needs, &open.key, need);
                    }
                    Step::Done(update) => {
                        self.count_facts(&open, &update)?;
                        open.update = Some(update);
                    }
                }
            }
            match open.update.take_if(|_| self.open.is_empty()) {
                Some(update) => self.join(open, *update, outputs),
                None => {
                    pages += pages_held.unwrap_or(0);
                    self.open.push_back(open);
                }
            }
        }
        Ok(needs)
    }

    /// Holds the commit to its limit of facts. A rerun is of one key, and is not counted.
    fn count_facts(&mut self, open: &OpenKey, update: &Update) -> Result<(), Abort> {
        if update.was_blocked {
            if !update.row.state.is_blocked() {
                self.unblocking += update.changes.len() + open.known.legs.values().map(Vec::len).sum::<usize>();
            }
        } else if open.work.rerun.is_none() {
            self.facts += update.changes.len();
        }
        if self.facts > self.max_facts { Err(Abort::TooMuchWork(self.max_facts)) } else { Ok(()) }
    }

    /// Adds a finished key to the commit.
    fn join(&mut self, open: OpenKey, update: Update, outputs: &mut Outputs) {
        let Outputs { prepared, results, items } = outputs;
        let OpenKey { key, work, known, .. } = open;
        let mut tail = known.tail.expect("a key is refolded only once its tail is loaded");
        let old_row = tail.row.take();

        results.doubts_records |= update.doubts_records;
        prepared.heals |= update.heals;
        prepared.days_folded += update.days_folded;
        prepared.blocked_keys += i64::from(update.row.state.is_blocked()) - i64::from(update.was_blocked);
        let days = update.changes.iter().filter_map(Change::day);
        prepared.first_day_changed = days.chain(prepared.first_day_changed).min();
        if update.was_blocked || update.row.state.is_blocked() {
            self.statuses.push((key.clone(), update.row.state.status()));
        }
        if update.awaits_rebuild {
            prepared.rebuilds.push(Rebuild::ToUnblock(key.clone()));
        }
        let is_new_row = old_row.as_ref() != Some(&update.row);
        if is_new_row {
            prepared.rows.keys.push((key.clone(), update.row.clone()));
        }

        // A key's state may be in its row and in a row of settings.
        results.weight += 2 * update.row.owned() + update.pages.owned();
        let before = old_row.unwrap_or_default().state;
        let has_changed = is_new_row || !update.changes.is_empty() || work.edits().next().is_some();
        let runs = attribute(&key, &work, &before, update.changes);
        results.publish(runs, key.owned() + update.row.owned(), prepared);
        if items.valuation.is_some() && has_changed {
            let outcome = KeyOutcome {
                work: Work { settings: None, ..work },
                nets: update.nets,
                old_opening: before.settings.opening,
                opening: update.row.state.settings.opening,
                was_blocked: update.was_blocked,
                is_blocked: update.row.state.is_blocked(),
            };
            items.add_key(key.item.clone(), key.location.clone(), outcome);
        }

        tail.is_checked |= update.is_checked;
        let pages_to_keep = results.pages_to_keep(&tail);
        let tail = tail.updated(update.row, &update.pages, &update.emptied_pages, pages_to_keep);
        let kept = results.keep((key.clone(), tail), prepared);
        prepared.tails.extend(kept);
        prepared.rows.pages.extend(update.pages.into_iter().map(|page| (key.clone(), page)));
        prepared.rows.emptied_pages.extend(update.emptied_pages.into_iter().map(|number| (key.clone(), number)));
    }
}

fn ask(needs: &mut Needs, key: &Key, need: KeyNeed) {
    let key = key.clone();
    match need {
        KeyNeed::Pages(count) => needs.tails.push((key, count)),
        KeyNeed::Legs(spans) => needs.legs.extend(spans.into_iter().map(|span| (key.clone(), span))),
        KeyNeed::Conflicts { from, limit } => needs.conflicts.push(ConflictsWanted { key, from, limit }),
        KeyNeed::History => needs.histories.push(key),
    }
}
