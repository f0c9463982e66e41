//! The everyday way: shift the flows of the days touched, and fold forward until the pool comes out as it was.

use itertools::Itertools;
use refold_protocol::{Day, ItemState};

use super::flows::Shifts;
use super::fold::{Fold, open};
use super::sheet::{Item, Sheet};
use super::stop::Stop;
use super::tail::ItemTail;
use super::update::{ItemUpdate, value_changes};
use super::work::ItemWork;
use crate::damage::Damage;
use crate::totals::Span;

/// For an item that is not blocked, and was not. `item` has its new settings, and `before` is `None` if it is new.
pub(super) fn advance(
    work: &ItemWork,
    tail: &ItemTail,
    before: Option<&Item>,
    mut item: Item,
) -> Result<ItemUpdate, Stop> {
    item.state.opening += work.opening_shift();
    let opening_pool = open(&mut item.state)?;
    let shifts = work.shifts();
    let Some(touched) = days_touched(&shifts, before.map(|before| &before.state), &item.state) else {
        return Ok(ItemUpdate::of(item));
    };

    let mut old = if before.is_some() { tail.sheet(touched.first)? } else { Sheet::blank() };
    let pool = if old.days.first == Day::FIRST { opening_pool } else { old.pool };
    let mut fold = Fold::new(&item.state, &shifts, tail, old.days.first, pool);
    let mut update = ItemUpdate::of(item.clone());
    let mut last_reshelved = None;
    loop {
        let sheets = fold.page(&old)?;
        update.days_folded += sheets.iter().map(|sheet| sheet.entries.len()).sum::<usize>();
        update.changes.extend(value_changes(&Sheet::values([&old]), &Sheet::values(&sheets)));
        last_reshelved = last_day_reshelved(&old, &sheets).or(last_reshelved);
        if before.is_none() || sheets.iter().ne([&old]) {
            update.pages.extend(sheets.iter().map(Sheet::pack));
        }
        if old.days.last == Day::LAST {
            break;
        }

        old = tail.sheet_after(&old)?;
        let shelf_is_as_it_was = fold.pool.shelved.is_none_or(|first| last_reshelved < Some(first.day));
        if touched.last < old.days.first && fold.pool == old.pool && shelf_is_as_it_was {
            break;
        }
    }

    // The first page's earlier days were folded too, and must come out as they are stored.
    if let Some(day) = update.changes.first().and_then(|change| change.day()).filter(|day| *day < touched.first) {
        return Err(Damage::Values(day).into());
    }
    update.shelf_pages = fold.shelf.pages_read;
    Ok(update)
}

fn days_touched(shifts: &Shifts, before: Option<&ItemState>, after: &ItemState) -> Option<Span> {
    let Some(before) = before else { return Some(Span::ALL) };
    let opens_otherwise = before.opening != after.opening || before.settings.unit_cost != after.settings.unit_cost;
    let revalued = before.settings.revaluations_changed(&after.settings);
    let days = shifts.0.keys().copied().chain(revalued).chain(opens_otherwise.then_some(Day::FIRST));
    days.minmax().into_option().map(|(first, last)| Span { first, last })
}

/// The last day that puts other layers on the shelf than it did.
fn last_day_reshelved(old: &Sheet, new: &[Sheet]) -> Option<Day> {
    let pairs = old.shelving().merge_join_by(new.iter().flat_map(Sheet::shelving), |old, new| old.0.cmp(&new.0));
    pairs.filter(|pair| pair.as_ref().left() != pair.as_ref().right()).map(|pair| pair.into_left().0).last()
}
