//! The rules that depend on a key's stock. In a group without such a rule there are no stocks, and this does nothing.

use std::collections::BTreeMap;

use foldhash::HashMap;
use refold_protocol::{Key, Record, SettingsPatch};

use crate::authority::Top;
use crate::request::{Refusal, Rules};
use crate::stock::{Step, Stock};
use crate::totals::Leg;

#[derive(Default)]
pub(super) struct Guard {
    /// As the requests that have passed leave them.
    stocks: HashMap<Key, Stock>,
    /// What the request at hand does to each key that it names, with the place of the record or the settings.
    steps: BTreeMap<Key, Vec<(usize, Step)>>,
}

impl Guard {
    pub fn of(stocks: HashMap<Key, Stock>) -> Self {
        Self { stocks, steps: BTreeMap::new() }
    }

    pub fn name_keys(&mut self, index: usize, record: &Record, rules: Rules) -> Result<(), Refusal> {
        if self.stocks.is_empty() {
            return Ok(());
        }
        for key in record.keys() {
            if rules.known_keys_only && !self.stocks[&key].exists {
                return Err(Refusal::UnknownKey { index, key });
            }
            self.steps.entry(key).or_default();
        }
        Ok(())
    }

    pub fn set_up(&mut self, index: usize, patch: &SettingsPatch) {
        if !self.stocks.is_empty() {
            let steps = self.steps.entry(patch.key.clone()).or_default();
            steps.extend(patch.opening.map(|opening| (index, Step::Open(opening))));
        }
    }

    /// An id's highest revision is about to change.
    pub fn take_out(&mut self, index: usize, top: Top) {
        self.note_legs(index, top, Step::Remove);
    }

    /// An id's highest revision has changed.
    pub fn put_in(&mut self, index: usize, top: Top) {
        self.note_legs(index, top, Step::Add);
    }

    fn note_legs(&mut self, index: usize, top: Top, step: fn(Leg) -> Step) {
        if !self.stocks.is_empty()
            && let Some(Record { id, movement: Some(movement), .. }) = top.applying()
        {
            for (key, leg) in Leg::all(id, movement) {
                self.steps.entry(key).or_default().push((index, step(leg)));
            }
        }
    }

    /// Judges the request at hand as a whole. If it passes, the stocks move on.
    pub fn pass(&mut self, rules: Rules) -> Result<(), Refusal> {
        let mut moved = Vec::with_capacity(self.steps.len());
        for (key, steps) in std::mem::take(&mut self.steps) {
            let before = &self.stocks[&key];
            let after = before.after(steps.iter().map(|(_, step)| step));
            if rules.reject_negative
                && let Some(shortfall) = before.shortfall(&after)
            {
                let by_then = steps.iter().filter(|(_, step)| step.day() <= shortfall.day);
                let index = by_then.max_by_key(|(_, step)| step.day()).map_or(0, |(index, _)| *index);
                return Err(Refusal::InsufficientStock { index, key, shortfall });
            }
            moved.push((key, after));
        }
        self.stocks.extend(moved);
        Ok(())
    }

    pub fn forget_request(&mut self) {
        self.steps.clear();
    }
}
