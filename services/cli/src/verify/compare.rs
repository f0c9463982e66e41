//! Finds where one key's or one item's facts first differ from the oracle's.

use itertools::Itertools;
use refold_protocol::{ByDay, Damage, Day, DayValue, Facts, Figures, ItemFacts, ItemState, Key, KeyState, Quantity};
use serde::Serialize;

use crate::show::count;

#[derive(Debug, PartialEq, Serialize)]
pub struct Drift {
    #[serde(flatten)]
    pub key: Key,
    /// Its location is then `*`.
    #[serde(skip)]
    pub is_of_item: bool,
    /// A kind of fact, or `page`.
    pub fact: &'static str,
    pub day: Option<Day>,
    /// `None` where there is no such fact.
    pub expected: Option<String>,
    pub actual: Option<String>,
}

/// Such as "2 keys", or "2 keys and 1 item".
pub fn keys_and_items(keys: u64, items: u64) -> String {
    match (keys, items) {
        (_, 0) => count(keys, "key"),
        (0, _) => count(items, "item"),
        _ => format!("{} and {}", count(keys, "key"), count(items, "item")),
    }
}

pub fn drift(key: &Key, expected: &Facts, actual: &Facts, damage: Option<Damage>) -> Option<Drift> {
    let drift =
        |fact, day, expected, actual| Drift { key: key.clone(), is_of_item: false, fact, day, expected, actual };
    let dated = |fact, (day, expected, actual)| drift(fact, Some(day), expected, actual);
    let (want, have) = (&expected.timeline, &actual.timeline);
    let days = [
        first_difference(&want.balances, &have.balances, Quantity::to_string).map(|found| dated("balance", found)),
        first_difference(&want.alerts, &have.alerts, figures).map(|found| dated("alert", found)),
        first_difference(&want.recoveries, &have.recoveries, figures).map(|found| dated("recovery", found)),
    ];
    let is_open = |facts: &Facts| facts.shortage.map(|_| "open".to_owned());
    let shortage =
        (is_open(expected) != is_open(actual)).then(|| drift("shortage", None, is_open(expected), is_open(actual)));
    // A blocked key's figures are frozen at a moment that the records don't tell.
    let results =
        days.into_iter().flatten().min_by_key(|drift| drift.day).or(shortage).filter(|_| !expected.is_blocked());

    let state = (expected.state != actual.state)
        .then(|| drift("key", None, expected.state.as_ref().map(state), actual.state.as_ref().map(state)));
    results
        .or(state)
        .or(damage.map(|damage| drift("page", Some(damage.day), Some("sound".into()), Some(damage.detail))))
}

pub fn item_drift(key: &Key, expected: &ItemFacts, actual: &ItemFacts, damage: Option<Damage>) -> Option<Drift> {
    let drift = |fact, day, expected, actual| Drift { key: key.clone(), is_of_item: true, fact, day, expected, actual };
    // A blocked item's opening and values are frozen at a moment that the records don't tell.
    let is_frozen = expected.is_blocked();
    if !is_frozen && let Some(day) = first_unlike_day(&expected.values, &actual.values) {
        let want = expected.values.on(day);
        let have = actual.values.on(day);
        let wanted = want.map(|want| unlike_fields(&want, have.as_ref()));
        let found = have.map(|have| unlike_fields(&have, want.as_ref()));
        return Some(drift("value", Some(day), wanted, found));
    }
    let want = expected.state.as_ref().map(|state| item_state(state, !is_frozen));
    let have = actual.state.as_ref().map(|state| item_state(state, !is_frozen));
    if want != have {
        return Some(drift("item", None, want, have));
    }
    damage.map(|damage| drift("page", Some(damage.day), Some("sound".into()), Some(damage.detail)))
}

fn first_unlike_day<T: Copy + PartialEq>(expected: &ByDay<T>, actual: &ByDay<T>) -> Option<Day> {
    let first_unlike = |one: &ByDay<T>, other: &ByDay<T>| {
        one.iter().find(|(day, value)| other.on(*day) != Some(*value)).map(|(day, _)| *day)
    };
    first_unlike(expected, actual).into_iter().chain(first_unlike(actual, expected)).min()
}

fn first_difference<T: Copy + PartialEq>(
    expected: &ByDay<T>,
    actual: &ByDay<T>,
    describe: impl Fn(&T) -> String,
) -> Option<(Day, Option<String>, Option<String>)> {
    let day = first_unlike_day(expected, actual)?;
    Some((day, expected.on(day).as_ref().map(&describe), actual.on(day).as_ref().map(&describe)))
}

fn threshold(threshold: Option<Quantity>) -> String {
    threshold.map_or("none".into(), |threshold| threshold.to_string())
}

fn figures(figures: &Figures) -> String {
    format!("close {}, threshold {}", figures.close, threshold(figures.threshold))
}

fn state(KeyState { settings, conflicts, conflict_count }: &KeyState) -> String {
    let unlisted = conflict_count - conflicts.len() as u64;
    let more = if unlisted > 0 { format!(" and {unlisted} more") } else { String::new() };
    let changes = settings
        .threshold_changes
        .iter()
        .map(|change| format!(", {} from {}", threshold(change.threshold), change.from));
    format!(
        "opening {}, threshold {}{}, conflicts {conflicts:?}{more}",
        settings.opening,
        threshold(settings.threshold),
        changes.collect::<String>()
    )
}

/// The figures in which a day differs from the other side's, or just its value if the other side lacks the day.
fn unlike_fields(day: &DayValue, other: Option<&DayValue>) -> String {
    let Some(other) = other else { return format!("value {}", day.value) };
    let pairs = value_fields(day).into_iter().zip(value_fields(other));
    pairs.filter(|(field, other)| field != other).map(|(field, _)| field).join(", ")
}

fn value_fields(day: &DayValue) -> [String; 11] {
    [
        format!("quantity {}", day.quantity),
        format!("value {}", day.value),
        format!("received {}", day.received),
        format!("received_value {}", day.received_value),
        format!("issued {}", day.issued),
        format!("issued_value {}", day.issued_value),
        format!("adjusted {}", day.adjusted),
        format!("adjusted_value {}", day.adjusted_value),
        format!("true_up {}", day.true_up),
        format!("revalued {}", day.revalued),
        format!("estimated {}", day.estimated),
    ]
}

/// Two states are the same if their descriptions are.
fn item_state(state: &ItemState, with_opening: bool) -> String {
    let ItemState { status, settings, currency, opening, opening_value } = state;
    let mut parts =
        vec![status.to_string(), settings.method.to_string(), format!("unit_cost {} {currency}", settings.unit_cost)];
    for revaluation in &settings.revaluations {
        parts.push(format!("{} on {}", revaluation.unit_cost, revaluation.on));
    }
    if with_opening {
        parts.push(format!("opening {opening} worth {opening_value}"));
    }
    parts.join(", ")
}
