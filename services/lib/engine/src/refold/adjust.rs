//! The everyday refold: adjust the totals of the days touched, and fold forward until a close comes out as it was.

use itertools::Itertools;
use refold_protocol::{Day, Revision, Settings};

use super::step::{KeyNeed, Known, Step, Update};
use crate::damage::Damage;
use crate::diff::{timeline_changes, update_shortage};
use crate::fold::{End, fold};
use crate::page::{Page, PageNumber};
use crate::tail::{KeyRow, Tail};
use crate::totals::{Adjustment, Leg, Span, Totals, derive};
use crate::valuation::net_shifts;
use crate::work::{Edit, Work, first_day_changed};

/// A day with no more movements than this is cheap to read.
const QUIET_DAY: u64 = 32;

/// For a key that is not blocked, and was not. `row` has its new settings.
pub(super) fn advance(
    work: &Work,
    tail: &Tail,
    known: &Known,
    old_settings: &Settings,
    row: KeyRow,
) -> Result<Step, Damage> {
    let settings = &row.state.settings;
    let Some(from) = work.days().chain(first_day_changed(old_settings, settings)).min() else {
        return Ok(Step::Done(Update::of(row)));
    };
    if let Some(count) = tail.pages_needed(from) {
        return Ok(Step::Needs(KeyNeed::Pages(count)));
    }
    let totals = totals_from(tail, from)?;
    let reread = days_to_reread(work, &totals);
    let Some(legs) = known.legs_of(&reread) else { return Ok(Step::Needs(KeyNeed::Legs(reread))) };
    let mut outlasts_records = false;
    if !tail.is_checked {
        let unaccounted = Vec::from_iter(tail.unaccounted()?);
        let Some(legs) = known.legs_of(&unaccounted) else { return Ok(Step::Needs(KeyNeed::Legs(unaccounted))) };
        tail.check(old_settings, legs)?;
        outlasts_records = totals.days().last() > tail.last_named;
    }

    let Adjusted { totals, doubts_records } = adjust(work, totals, &reread, legs)?;
    let mut timeline = Page::results(&tail.pages)?;
    let previous_close = timeline.close_before(from).unwrap_or(settings.opening);

    // From the last day touched on, an equal close means that nothing later can differ, unless a threshold does.
    let keeps_thresholds =
        settings.threshold == old_settings.threshold && settings.threshold_changes == old_settings.threshold_changes;
    let mut old_closes = timeline.balances.within(work.days().max().unwrap_or(from)..).iter();
    let folded = fold(settings, &totals, from, previous_close, |day, close| {
        keeps_thresholds && old_closes.peeking_take_while(|old| old.0 <= day).any(|old| *old == (day, close))
    });

    let mut update = Update::of(row);
    let span = match folded.end {
        End::Early(last) => Span { first: from, last },
        End::Last(_) => Span::since(from),
    };
    update.changes = timeline_changes(&timeline, &folded.timeline, span);
    if let End::Last(last) = folded.end {
        update.changes.extend(update_shortage(&mut update.row.shortage, last));
    }
    let old_previous_close = timeline.close_before(from).unwrap_or(old_settings.opening);
    let old_closes = (old_previous_close, timeline.balances.within(span.days()));
    update.nets = net_shifts(old_closes, (previous_close, folded.timeline.balances.within(..)));
    update.days_folded = folded.timeline.balances.len();
    update.doubts_records = doubts_records || outlasts_records;
    update.is_checked = true;

    timeline.replace(span.days(), folded.timeline);
    update.repack(&tail.pages, &totals, &timeline, span);
    Ok(Step::Done(update))
}

/// For a blocked key. Its results stay frozen, but its totals keep up: when it is unblocked, they show whether the
/// records are all still there.
pub(super) fn hold_back(work: &Work, tail: &Tail, known: &Known, row: KeyRow) -> Step {
    let mut update = Update::of(row);
    let Some((first, last)) = work.days().minmax().into_option() else { return Step::Done(update) };
    if let Some(count) = tail.pages_needed(first) {
        return Step::Needs(KeyNeed::Pages(count));
    }
    let count_days = work.count_days();
    let Some(legs) = known.legs_of(&count_days) else { return Step::Needs(KeyNeed::Legs(count_days)) };

    // Damaged pages are left as they are. Nothing is published from them, and the unblocking will not trust them.
    if let Ok(totals) = totals_from(tail, first)
        && let Ok(adjusted) = adjust(work, totals, &count_days, legs)
        && let Ok(frozen) = Page::results(&tail.pages)
    {
        update.doubts_records = adjusted.doubts_records;
        update.repack(&tail.pages, &adjusted.totals, &frozen, Span { first, last });
    }
    Step::Done(update)
}

/// The stored totals, from the page of a day on.
fn totals_from(tail: &Tail, day: Day) -> Result<Totals, Damage> {
    Ok(Page::totals(tail.pages.iter().filter(|page| page.number >= PageNumber::of(day)))?)
}

/// The days whose totals are derived again from their legs, in order. A count needs that. And an id that looks new,
/// but amends or is backdated, may be one whose record is lost: its day is checked too, unless that day is busy.
fn days_to_reread(work: &Work, totals: &Totals) -> Vec<Span> {
    let last_day = totals.days().last();
    let may_be_lost = |edit: &&Edit| {
        let is_quiet = totals.on(edit.leg.day).is_some_and(|total| total.movements <= QUIET_DAY);
        edit.is_new_id && is_quiet && (edit.revision > Revision::FIRST || Some(edit.leg.day) < last_day)
    };
    let suspect_days = work.added.iter().filter(may_be_lost).map(|edit| Span::of_day(edit.leg.day));
    suspect_days.chain(work.count_days()).sorted().dedup().collect()
}

struct Adjusted {
    totals: Totals,
    doubts_records: bool,
}

/// The `reread` days are derived from their `legs`. On any other, a leg is simply added or taken out.
fn adjust(work: &Work, stored: Totals, reread: &[Span], legs: Vec<&Leg>) -> Result<Adjusted, Damage> {
    let is_reread = |day| reread.binary_search(&Span::of_day(day)).is_ok();
    let before = derive(legs.clone());
    let after = derive(work.legs_after(legs, is_reread));
    let doubts_records = reread.iter().any(|span| before.on(span.first) != stored.on(span.first));

    let mut adjustment = Adjustment::of(stored);
    for span in reread {
        adjustment.set(span.first, after.on(span.first).unwrap_or_default());
    }
    for edit in work.removed.iter().filter(|edit| !is_reread(edit.leg.day)) {
        if !adjustment.remove(&edit.leg) {
            return Err(Damage::Totals(edit.leg.day));
        }
    }
    for edit in work.added.iter().filter(|edit| !is_reread(edit.leg.day)) {
        adjustment.add(&edit.leg);
    }
    Ok(Adjusted { totals: adjustment.finish(), doubts_records })
}
