//! The one path to a key's results: adjust the totals, fold forward, diff, pack.
//! An append, an amendment, an unblocking and a rerun differ only in where they start.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use itertools::Itertools;
use refold_protocol::{Change, Day, Facts, Figures, KeyState, Settings, Timeline};

use crate::diff::{result_changes, shortage_change, state_change};
use crate::fold::{End, fold};
use crate::page::{DamagedPage, Page, PageNumber};
use crate::totals::{Adjustment, Leg, Totals};
use crate::work::{Depth, Work};

/// A key's facts that have no day.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct KeyRow {
    pub state: KeyState,
    pub shortage: Option<Figures>,
}

/// What is stored of a key, as far as its work [`Needs`](crate::Needs) it.
#[derive(Debug, Default)]
pub struct Stored {
    /// `None` for a new key.
    pub row: Option<KeyRow>,
    /// In order.
    pub pages: Vec<Page>,
    pub legs: Vec<Leg>,
    /// For a rerun, which doubts the pages: the facts as the key's events have stated them.
    pub published: Option<Facts>,
    /// For a rerun that doubts the key's row too: its state as the stored settings and records have it.
    pub recorded_state: Option<KeyState>,
}

/// What to write for a key. Whatever comes out as it was is left out.
#[derive(Debug, Default, PartialEq)]
pub struct Update {
    pub row: Option<KeyRow>,
    pub pages: Vec<Page>,
    pub emptied_pages: Vec<PageNumber>,
    pub changes: Vec<Change>,
    pub days_folded: usize,
}

pub fn refold(work: &Work, stored: &Stored) -> Result<Update, DamagedPage> {
    let row = stored.row.clone().unwrap_or_default();
    let state = work.next_state(stored.recorded_state.as_ref().unwrap_or(&row.state));
    let (told_state, mut shortage) = match &stored.published {
        Some(facts) => (facts.state.as_ref(), facts.shortage),
        None => (stored.row.as_ref().map(|row| &row.state), row.shortage),
    };

    let mut update = Update::default();
    if let Some(from) = work.from().filter(|_| !state.is_blocked())
        && let End::Last(last) = refold_days(work, stored, &state.settings, from, &mut update)?
    {
        let change;
        (shortage, change) = shortage_change(shortage, last);
        update.changes.extend(change);
    }
    update.changes.extend(state_change(told_state, &state));
    update.row = Some(KeyRow { state, shortage }).filter(|row| stored.row.as_ref() != Some(row));
    Ok(update)
}

fn refold_days(
    work: &Work,
    stored: &Stored,
    settings: &Settings,
    from: Day,
    update: &mut Update,
) -> Result<End, DamagedPage> {
    let (totals, mut results) = open(work, stored, from)?;
    let totals = adjust(totals, work, &stored.legs);

    let may_stop_from = work.may_stop_from();
    let mut closes = may_stop_from.map_or(&[][..], |first| results.balances.within(first..)).iter();
    let settled = |day, close| closes.peeking_take_while(|old| old.0 <= day).any(|old| *old == (day, close));
    let (folded, end) = fold(settings, &totals, from, results.close_before(from).unwrap_or(settings.opening), settled);
    let days = from..=if let End::Early(day) = end { day } else { Day::LAST };

    let published = stored.published.as_ref().map(|facts| &facts.timeline);
    update.changes = result_changes(published.unwrap_or(&results), &folded, &days);
    update.days_folded = folded.balances.len();

    results.replace(days.clone(), folded);
    repack(&stored.pages, &totals, &results, &days, update);
    Ok(end)
}

/// Unpacks the pages, but for the parts that a rerun replaces whole: that is how it gets past damaged ones.
fn open(work: &Work, stored: &Stored, from: Day) -> Result<(Totals, Timeline), DamagedPage> {
    let is_replaced = |page: &Page| page.number.first_day().max(Day::FIRST) >= from;
    let rebuilds = matches!(work.redo, Some((_, Depth::Records)));
    let totals =
        stored.pages.iter().filter(|page| page.number >= PageNumber::of(from) && !(rebuilds && is_replaced(page)));
    let results = stored.pages.iter().filter(|page| stored.published.is_none() || !is_replaced(page));
    Ok((Page::totals(totals)?, Page::results(results)?))
}

/// Days that were read again are derived from their legs; on every other day a leg is simply added or taken out.
fn adjust(mut totals: Totals, work: &Work, stored_legs: &[Leg]) -> Totals {
    let reread = work.needs().legs;
    let is_reread =
        |day: &Day| reread.get(reread.partition_point(|days| days.end() < day)).is_some_and(|days| days.contains(day));
    totals = totals.into_iter().filter(|(day, _)| !is_reread(day)).collect();
    let mut adjustment = Adjustment::of(&totals);
    work.removed.iter().filter(|leg| !is_reread(&leg.day)).for_each(|leg| adjustment.remove(leg));
    work.added.iter().filter(|leg| !is_reread(&leg.day)).for_each(|leg| adjustment.add(leg));
    if !reread.is_empty() {
        let removed: BTreeSet<_> = work.removed.iter().map(|leg| &leg.id).collect();
        let lasting = stored_legs.iter().filter(|leg| !removed.contains(&leg.id));
        adjustment.derive(lasting.chain(work.added.iter().filter(|leg| is_reread(&leg.day))));
    }
    adjustment.finish()
}

fn repack(stored: &[Page], totals: &Totals, results: &Timeline, days: &RangeInclusive<Day>, update: &mut Update) {
    let known_days = totals.days().chain(results.alerts.days()).chain(results.recoveries.days());
    let mut numbers: Vec<_> =
        known_days.map(PageNumber::of).dedup().chain(stored.iter().map(|page| page.number)).collect();
    numbers.sort();
    numbers.dedup();
    let touched = PageNumber::of(*days.start())..=PageNumber::of(*days.end());
    for number in numbers.into_iter().filter(|number| touched.contains(number)) {
        let old = stored.binary_search_by_key(&number, |page| page.number).ok().map(|place| &stored[place]);
        match Page::pack(number, totals, results) {
            Some(page) if old != Some(&page) => update.pages.push(page),
            Some(_) => {}
            None => update.emptied_pages.push(number),
        }
    }
}

/// Checks that all the pages of a key that is not blocked agree with themselves, and gives the first day on which
/// the results do not follow from the totals.
pub fn audit(settings: &Settings, pages: &[Page], timeline: &Timeline) -> Result<Option<Day>, DamagedPage> {
    let totals = Page::totals(pages)?;
    let (folded, _) = fold(settings, &totals, Day::FIRST, settings.opening, |_, _| false);
    let changes = result_changes(timeline, &folded, &(Day::FIRST..=Day::LAST));
    Ok(changes.iter().filter_map(Change::day).min())
}
