//! From flows to values, a stretch of days at a time, cut into pages on the way.

use std::collections::BTreeMap;

use refold_protocol::{Amount, Day, ItemState};

use super::flows::{Costing, Flows, Shifts};
use super::money::can_hold;
use super::pool::Pool;
use super::sheet::{Entry, Sheet};
use super::shelf::{Shelf, Shelves};
use super::stop::Stop;
use crate::damage::Damage;
use crate::totals::Span;

/// A page is full at 16 days without lots. An append folds and rewrites its page.
const PAGE_WEIGHT: usize = 48;
const DAY_WEIGHT: usize = 3;

pub(super) struct Fold<'a> {
    state: &'a ItemState,
    shifts: &'a Shifts<'a>,
    pub pool: Pool,
    pub shelf: Shelf<'a>,
}

/// Works out the opening value, and gives the pool that precedes every day.
pub(super) fn open(state: &mut ItemState) -> Result<Pool, Stop> {
    let decimals = state.opening_value.decimals();
    let pool = Pool::at(state.settings.unit_cost, state.opening, decimals);
    state.opening_value = Amount::new(pool.total.amount, decimals);
    if can_hold(pool.total.amount, decimals) { Ok(pool) } else { Err(Stop::OpeningTooLarge) }
}

impl<'a> Fold<'a> {
    /// `pool` is that before the day `start`.
    pub fn new(state: &'a ItemState, shifts: &'a Shifts<'a>, pages: &'a dyn Shelves, start: Day, pool: Pool) -> Self {
        Self { state, shifts, pool, shelf: Shelf::new(pages, start, pool.shelved) }
    }

    /// Folds the next page's days, as the commit leaves them. It may come out as several pages.
    pub fn page(&mut self, old: &Sheet) -> Result<Vec<Sheet>, Stop> {
        let costing = Costing::of(self.state);
        let days = self.flows(old)?;
        // Only the last page is cut as soon as it is full, or backdated days would leave a trail of tiny ones.
        let may_cut = old.days.last == Day::LAST || days.values().map(weight).sum::<usize>() > 2 * PAGE_WEIGHT;

        let mut sheets = Vec::new();
        let mut sheet = Sheet { days: old.days, pool: self.pool, entries: Vec::new() };
        let mut filled = 0;
        for (day, flows) in days {
            if may_cut && filled >= PAGE_WEIGHT {
                let next = Sheet { days: Span { first: day, ..old.days }, pool: self.pool, entries: Vec::new() };
                sheet.days.last = day.plus(-1);
                sheets.push(std::mem::replace(&mut sheet, next));
                filled = 0;
            }
            filled += weight(&flows);
            let revaluation = self.state.settings.revaluation_on(day);
            let value = self.pool.run_day(day, &flows, revaluation, costing, &mut self.shelf)?;
            sheet.entries.push(Entry { day, flows, shelved: self.shelf.end_day(), value });
        }
        sheets.push(sheet);
        Ok(sheets)
    }

    /// Of each day that has a value.
    fn flows(&self, old: &Sheet) -> Result<BTreeMap<Day, Flows>, Damage> {
        let costing = Costing::of(self.state);
        let mut days: BTreeMap<_, _> = old.entries.iter().map(|entry| (entry.day, entry.flows.clone())).collect();
        for (day, shift) in self.shifts.0.range(old.days.days()) {
            days.entry(*day).or_default().shift(shift, costing);
        }
        if let Some((day, _)) = days.iter().find(|(_, flows)| !flows.is_sound(costing.method)) {
            return Err(Damage::Values(*day));
        }
        days.retain(|_, flows| flows.active_keys > 0);
        for revaluation in self.state.settings.revaluations.iter().filter(|it| old.days.days().contains(&it.on)) {
            days.entry(revaluation.on).or_default();
        }
        Ok(days)
    }
}

fn weight(flows: &Flows) -> usize {
    DAY_WEIGHT + flows.lots.len()
}
