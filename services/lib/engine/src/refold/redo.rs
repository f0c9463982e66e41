//! Refolding a key from its first day: when its last conflict ends, and in a rerun.

use refold_protocol::{Day, Timeline};

use super::step::{KeyNeed, Known, Step, Update};
use crate::damage::Damage;
use crate::diff::{differences, first_difference, state_change, timeline_changes, update_shortage};
use crate::fold::{End, fold_all};
use crate::needs::History;
use crate::page::Page;
use crate::request::{Depth, Rerun};
use crate::tail::{KeyRow, Tail};
use crate::totals::{Span, Totals, derive};
use crate::work::Work;

fn legs_needed(span: Span) -> Step {
    Step::Needs(KeyNeed::Legs(vec![span]))
}

/// The key starts again from its records. If its totals agree with those, its pages are trusted to say what was
/// published; otherwise only the outbox is.
pub(super) fn unblock(work: &Work, tail: &Tail, known: &Known, row: KeyRow) -> Step {
    if !tail.is_whole {
        return Step::Needs(KeyNeed::Pages(Tail::ALL_PAGES));
    }
    let Some(legs) = known.legs_of(&[Span::ALL]) else { return legs_needed(Span::ALL) };
    let totals_agree = Page::totals(&tail.pages) == Ok(derive(legs.clone()));
    let frozen = Page::results(&tail.pages).ok().filter(|_| totals_agree);
    let published = match (&frozen, &known.history) {
        (Some(frozen), _) => frozen,
        (None, Some(history)) => &history.published.timeline,
        (None, None) => return Step::Needs(KeyNeed::History),
    };

    let mut update = restate(tail, &derive(work.legs_after(legs, |_| true)), published, row);
    update.doubts_records = frozen.is_none();
    Step::Done(update)
}

/// A rerun doubts the key's row and its pages, so it takes its state from the log and compares with the outbox.
pub(super) fn rerun(rerun: &Rerun, tail: &Tail, known: &Known) -> Result<Step, Damage> {
    let Some(history) = &known.history else { return Ok(Step::Needs(KeyNeed::History)) };
    let is_blocked = history.recorded.is_blocked();
    let stored_totals = Page::totals(&tail.pages);

    let totals = if rerun.depth == Depth::Totals {
        let totals = stored_totals.clone()?;
        // Totals alone are no ground for publishing anything new.
        if !is_blocked && first_unpublished_day(history, &totals).is_some() {
            let Some(legs) = known.legs_of(&[Span::ALL]) else { return Ok(legs_needed(Span::ALL)) };
            if let Some((day, ..)) = differences(&totals, &derive(legs), Span::ALL).next() {
                return Err(Damage::Totals(day));
            }
        }
        totals
    } else {
        // The totals before `from` are kept only if what was published follows from them.
        let is_sound = |totals: &Totals| first_unpublished_day(history, totals).is_none_or(|day| day >= rerun.from);
        let kept = stored_totals.clone().ok().filter(is_sound);
        let span = if kept.is_some() { Span::since(rerun.from) } else { Span::ALL };
        let Some(legs) = known.legs_of(&[span]) else { return Ok(legs_needed(span)) };
        let mut totals = kept.unwrap_or_default();
        totals.replace(span.days(), derive(legs));
        totals
    };

    let published = &history.published;
    let row = KeyRow { state: history.recorded.clone(), shortage: published.shortage };
    let mut update = match is_blocked {
        true => keep_frozen(tail, &totals, history, row),
        false => restate(tail, &totals, &published.timeline, row),
    };
    update.changes.extend(state_change(published.state.as_ref(), &history.recorded));
    update.was_blocked = tail.row.as_ref().map_or(published.is_blocked(), |row| row.state.is_blocked());
    // Even with nothing to publish, new totals must not wipe out the trace of a missing record.
    update.doubts_records = !update.changes.is_empty() || stored_totals != Ok(totals);
    update.heals = history.lacks_events;
    Ok(Step::Done(update))
}

/// The first day on which the results of these totals are not the published ones.
fn first_unpublished_day(history: &History, totals: &Totals) -> Option<Day> {
    let folded = fold_all(&history.recorded.settings, totals);
    first_difference(&history.published.timeline, &folded.timeline, Span::ALL)
}

/// Folds all the totals, and states whatever differs from what was published.
fn restate(tail: &Tail, totals: &Totals, published: &Timeline, row: KeyRow) -> Box<Update> {
    let folded = fold_all(&row.state.settings, totals);
    let mut update = Update::of(row);
    update.changes = timeline_changes(published, &folded.timeline, Span::ALL);
    if let End::Last(last) = folded.end {
        update.changes.extend(update_shortage(&mut update.row.shortage, last));
    }
    update.days_folded = folded.timeline.balances.len();
    update.is_checked = true;
    update.repack(&tail.pages, totals, &folded.timeline, Span::ALL);
    update
}

/// A blocked key's results are what was published. If events are lost, only its pages still know that.
fn keep_frozen(tail: &Tail, totals: &Totals, history: &History, row: KeyRow) -> Box<Update> {
    let published = &history.published.timeline;
    let remembered = Page::results(&tail.pages).ok().filter(|_| history.lacks_events);
    let frozen = remembered.as_ref().unwrap_or(published);
    let mut update = Update::of(row);
    update.changes = timeline_changes(published, frozen, Span::ALL);
    update.repack(&tail.pages, totals, frozen, Span::ALL);
    update
}
