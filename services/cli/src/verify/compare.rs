//! Finds where one key's facts first differ from the oracle's.

use refold_protocol::{ByDay, Damage, Day, Facts, Figures, Key, KeyState, Quantity};
use serde::Serialize;

#[derive(Debug, PartialEq, Serialize)]
pub struct Drift {
    #[serde(flatten)]
    pub key: Key,
    /// A kind of fact, or `page`.
    pub fact: &'static str,
    pub day: Option<Day>,
    /// `None` where there is no such fact.
    pub expected: Option<String>,
    pub actual: Option<String>,
}

pub fn drift(key: &Key, expected: &Facts, actual: &Facts, damage: Option<Damage>) -> Option<Drift> {
    let drift = |fact, day, expected, actual| Drift { key: key.clone(), fact, day, expected, actual };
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

fn first_difference<T: Copy + PartialEq>(
    expected: &ByDay<T>,
    actual: &ByDay<T>,
    describe: impl Fn(&T) -> String,
) -> Option<(Day, Option<String>, Option<String>)> {
    let first_unlike = |one: &ByDay<T>, other: &ByDay<T>| {
        one.iter().find(|(day, value)| other.on(*day) != Some(*value)).map(|(day, _)| *day)
    };
    let day = first_unlike(expected, actual).into_iter().chain(first_unlike(actual, expected)).min()?;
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
