//! An item's row and some of its pages: for a write, the last ones, and those that its oldest layers are in.

use refold_protocol::{Amount, ByDay, Day, DayValue, ItemFacts, ItemState, ValueSummary};

use super::flows::Shifts;
use super::fold::{Fold, open};
use super::money::Layer;
use super::page::{ItemPage, ItemRow};
use super::sheet::Sheet;
use super::shelf::{Place, Shelves};
use super::stop::Stop;
use super::update::ItemUpdate;
use crate::damage::Damage;
use crate::totals::Span;

/// What an update keeps for the next one.
const LAST_PAGES: usize = 2;
const SHELF_PAGES: usize = 4;

#[derive(Clone, Debug, PartialEq)]
pub struct ItemTail {
    pub presence: Presence,
    /// In order, but not always adjacent.
    pub pages: Vec<ItemPage>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Presence {
    Valued(ItemRow),
    /// It has neither keys nor settings.
    New,
    /// It has no row yet, and a rerun waits to value it.
    Queued,
    /// It has no row, and nothing waits to give it one.
    Unvalued,
}

/// An item's values in a period.
#[derive(Debug)]
pub struct ValuesWithin {
    pub state: ItemState,
    /// The value before the period.
    pub opening: Amount,
    pub values: ByDay<DayValue>,
}

impl ValuesWithin {
    /// `None` if the item had not been stated.
    pub fn of(facts: &ItemFacts, period: Span) -> Option<Self> {
        Some(Self {
            state: facts.state.clone()?,
            opening: facts.value_on(period.first.plus(-1))?,
            values: facts.values.within(period.days()).iter().copied().collect(),
        })
    }

    pub fn summary(&self) -> ValueSummary {
        ValueSummary::of(self.opening, self.values.iter().map(|(_, value)| value))
    }
}

impl ItemTail {
    pub fn page(&self, day: Day) -> Option<&ItemPage> {
        let place = self.pages.partition_point(|page| page.days.last < day);
        self.pages.get(place).filter(|page| page.days.first <= day)
    }

    pub(super) fn sheet(&self, day: Day) -> Result<Sheet, Stop> {
        Ok(self.page(day).ok_or(Stop::NeedsPage(day))?.read()?)
    }

    /// It must start where the previous one ends.
    pub(super) fn sheet_after(&self, previous: &Sheet) -> Result<Sheet, Stop> {
        let first = previous.days.last.plus(1);
        let sheet = self.sheet(first)?;
        let follows = sheet.days.first == first && sheet.pool.total == previous.closing();
        if follows { Ok(sheet) } else { Err(Damage::Values(first).into()) }
    }

    pub(crate) fn add_pages(&mut self, mut pages: Vec<ItemPage>) {
        pages.append(&mut self.pages);
        pages.sort_by_key(|page| page.days.last);
        pages.dedup_by_key(|page| page.days.last);
        self.pages = pages;
    }

    /// The tail once an update is stored.
    pub(crate) fn updated(mut self, row: ItemRow, update: &ItemUpdate) -> Self {
        let is_rewritten =
            |old: &ItemPage| update.pages.binary_search_by_key(&old.days.last, |new| new.days.last).is_ok();
        self.pages.retain(|old| !update.is_rebuilt && !is_rewritten(old));
        self.add_pages(update.pages.iter().rev().take(LAST_PAGES).cloned().collect());
        let last = self.pages.split_off(self.pages.len().saturating_sub(LAST_PAGES));
        let shelf = &update.shelf_pages[..update.shelf_pages.len().min(SHELF_PAGES)];
        self.pages.retain(|page| shelf.contains(&page.days.last));
        self.pages.extend(last);
        Self { presence: Presence::Valued(row), ..self }
    }

    /// Given the period's pages. `None` for an item without a row.
    pub fn within(&self, period: Span) -> Result<Option<ValuesWithin>, Damage> {
        let Presence::Valued(row) = &self.presence else { return Ok(None) };
        let state = row.state()?;
        let sheets = self.sheets(period).map_err(damage)?;
        let values = Sheet::values(&sheets);
        let before_pages = Amount::new(sheets[0].pool.total.amount, state.opening_value.decimals());
        if sheets[0].days.first == Day::FIRST && before_pages != state.opening_value {
            return Err(Damage::Values(Day::FIRST));
        }
        let opening = values.within(..period.first).last().map_or(before_pages, |(_, last)| last.value);
        Ok(Some(ValuesWithin { state, opening, values: values.within(period.days()).iter().copied().collect() }))
    }

    /// Given all its pages.
    pub fn facts(&self) -> Result<ItemFacts, Damage> {
        let facts = self.within(Span::ALL)?.map(|all| ItemFacts { state: Some(all.state), values: all.values });
        Ok(facts.unwrap_or_default())
    }

    /// Given all its pages, checks that each follows from the flows. A blocked item's need not.
    pub fn audit(&self) -> Result<(), Damage> {
        let facts = self.facts()?;
        let Some(mut state) = facts.state.clone().filter(|_| !facts.is_blocked()) else { return Ok(()) };
        let pool = open(&mut state).map_err(damage)?;
        let no_shifts = Shifts::default();
        let mut fold = Fold::new(&state, &no_shifts, self, Day::FIRST, pool);
        for stored in self.sheets(Span::ALL).map_err(damage)? {
            let starts_alike = fold.pool == stored.pool;
            let folded = fold.page(&stored).map_err(damage)?;
            if !starts_alike || folded.iter().flat_map(|sheet| &sheet.entries).ne(&stored.entries) {
                return Err(Damage::Values(stored.days.first));
            }
        }
        Ok(())
    }

    fn sheets(&self, period: Span) -> Result<Vec<Sheet>, Stop> {
        let mut sheets = vec![self.sheet(period.first.clamp(Day::FIRST, Day::LAST))?];
        while let Some(last) = sheets.last().filter(|last| last.days.last < period.last.min(Day::LAST)) {
            sheets.push(self.sheet_after(last)?);
        }
        Ok(sheets)
    }
}

impl Shelves for ItemTail {
    fn shelved_around(&self, day: Day) -> Result<(Day, Vec<(Place, Layer)>), Stop> {
        let sheet = self.sheet(day)?;
        let mut placed = Vec::new();
        for (day, layers) in sheet.shelving() {
            placed.extend(layers.iter().enumerate().map(|(nth, layer)| (Place { day, nth }, *layer)));
        }
        Ok((sheet.days.last, placed))
    }
}

/// For a reader that holds all the pages that it asked for.
fn damage(stop: Stop) -> Damage {
    match stop {
        Stop::Damaged(damage) => damage,
        Stop::NeedsPage(day) => Damage::NoPage(day),
        Stop::TooLarge(day) => Damage::Values(day),
        Stop::NeedsHistory { .. } | Stop::OpeningTooLarge => Damage::Values(Day::FIRST),
    }
}
