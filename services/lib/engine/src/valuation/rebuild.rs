//! Valuing an item from its records: if it had stock before valuation was on, in a rerun, when its method changes, and
//! when its last conflict ends.

use std::collections::BTreeMap;

use refold_protocol::{Change, Day, ItemFacts, ItemSettings, Name, Quantity, Settings, Valuation};

use super::flows::{Shifts, net_shifts};
use super::fold::{Fold, open};
use super::known::{ItemHistory, Known, Published};
use super::page::ItemPage;
use super::sheet::{Item, Sheet};
use super::stop::Stop;
use super::update::{ItemUpdate, value_changes};
use super::work::ItemWork;
use crate::damage::Damage;
use crate::fold::fold_all;
use crate::totals::{Leg, Span, derive};

/// Trusts the item's pages to say what was published.
pub(super) fn against_pages(
    work: &ItemWork,
    known: &Known,
    before: &Item,
    valuation: Valuation,
) -> Result<ItemUpdate, Stop> {
    let history = known.history.as_ref().ok_or(Stop::NeedsHistory { published: false })?;
    let facts = ItemFacts { state: Some(before.state.clone()), ..history.stored.facts()? };
    restate(work, history, &facts, &facts, valuation)
}

/// Doubts the item's row and its pages, and compares with the outbox.
pub(super) fn against_outbox(work: &ItemWork, known: &Known, valuation: Valuation) -> Result<ItemUpdate, Stop> {
    let history = known.history.as_ref();
    let published = history.and_then(|history| Some((history, history.published.as_ref()?)));
    let (history, Published { facts, lacks_events }) = published.ok_or(Stop::NeedsHistory { published: true })?;
    // If events are lost, only its pages still know what a blocked item had said.
    let remembered = history.stored.facts().ok().filter(|stored| *lacks_events && stored.state.is_some());

    let mut update = restate(work, history, facts, remembered.as_ref().unwrap_or(facts), valuation)?;
    if facts.state.as_ref() != Some(&update.item.state) {
        update.changes.push(Change::ItemStated(Box::new(update.item.state.clone())));
    }
    update.is_first = facts.state.is_none();
    update.doubts_records = !update.is_first && !update.changes.is_empty();
    update.heals = *lacks_events;
    Ok(update)
}

/// States whatever differs from the `published` values. A blocked item keeps the `frozen` ones.
fn restate(
    work: &ItemWork,
    history: &ItemHistory,
    published: &ItemFacts,
    frozen: &ItemFacts,
    valuation: Valuation,
) -> Result<ItemUpdate, Stop> {
    let mut item = recorded(work, history, valuation);
    let sheets = if item.is_blocked() {
        if let Some(state) = &frozen.state {
            item.state.opening = state.opening;
            item.state.opening_value = state.opening_value;
        }
        vec![Sheet::frozen(&item.state, &frozen.values)]
    } else {
        fold_records(work, history, &mut item)?
    };

    let values = Sheet::values(&sheets);
    let pages: Vec<ItemPage> = sheets.iter().map(Sheet::pack).collect();
    let is_replaced = |day: &Day| pages.binary_search_by_key(day, |page| page.days.last).is_ok();
    let stored = &history.stored;
    Ok(ItemUpdate {
        changes: value_changes(&published.values, &values),
        days_folded: values.len(),
        dropped_pages: stored.pages.iter().map(|page| page.days.last).filter(|day| !is_replaced(day)).collect(),
        pages: pages.iter().filter(|page| stored.page(page.days.last) != Some(page)).cloned().collect(),
        is_rebuilt: true,
        ..ItemUpdate::of(item)
    })
}

/// The item's settings and status after the commit. It has no opening yet.
fn recorded(work: &ItemWork, history: &ItemHistory, valuation: Valuation) -> Item {
    let settings = work.settings.as_ref().or(history.settings.as_ref()).cloned();
    let mut item = Item::new(settings.unwrap_or(ItemSettings::default_in(valuation)), valuation);
    let untouched = history.keys.iter().filter(|(location, _)| !work.keys.contains_key(*location));
    let statuses = untouched.map(|(_, key)| key.is_blocked).chain(work.keys.values().map(|key| key.is_blocked));
    item.set_blocked_keys(statuses.map(i64::from).sum());
    item
}

fn fold_records(work: &ItemWork, history: &ItemHistory, item: &mut Item) -> Result<Vec<Sheet>, Stop> {
    let mut prices = history.prices.clone();
    for edit in work.keys.values().flat_map(|key| &key.work.removed) {
        prices.remove(&edit.leg.id);
    }
    for edit in work.keys.values().flat_map(|key| &key.work.added) {
        prices.extend(edit.price.map(|price| (edit.leg.id.clone(), price)));
    }

    let mut keys = BTreeMap::<&Name, (Quantity, Vec<&Leg>)>::new();
    for (location, key) in &history.keys {
        keys.insert(location, (key.opening, key.legs.iter().collect()));
    }
    for (location, key) in &work.keys {
        let (_, stored) = keys.remove(location).unwrap_or_default();
        keys.insert(location, (key.opening, key.work.legs_after(stored, |_| true)));
    }

    let mut shifts = Shifts::default();
    for (opening, legs) in keys.into_values() {
        legs.iter().for_each(|leg| shifts.add_leg(leg, prices.get(&leg.id).copied()));
        let closes = fold_all(&Settings { opening, ..Settings::default() }, &derive(legs)).timeline.balances;
        shifts.add_nets(&net_shifts((opening, &[]), (opening, closes.within(..))));
        item.state.opening += opening;
    }
    let pool = open(&mut item.state)?;
    Fold::new(&item.state, &shifts, &history.stored, Day::FIRST, pool).page(&Sheet::blank())
}

/// The first day of a span on which a blocked item's frozen values are still to change.
pub fn held_back_value(history: &ItemHistory, valuation: Valuation, span: Span) -> Result<Option<Day>, Damage> {
    let frozen = history.stored.facts()?;
    let work = ItemWork::default();
    let mut item = recorded(&work, history, valuation);
    let Ok(sheets) = fold_records(&work, history, &mut item) else { return Ok(Some(span.first)) };
    let unblocked = ItemFacts { state: Some(item.state), values: Sheet::values(&sheets) };
    if frozen.value_on(span.first) != unblocked.value_on(span.first) {
        return Ok(Some(span.first));
    }
    let changes = value_changes(&frozen.values, &unblocked.values);
    Ok(changes.iter().filter_map(Change::day).find(|day| span.days().contains(day)))
}
