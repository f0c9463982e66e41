//! Names each fact that differs between what was published and what is true now.

use std::ops::RangeInclusive;

use itertools::{EitherOrBoth, Itertools};
use refold_protocol::{ByDay, Change, Day, Figures, KeyState, Timeline};

pub(crate) fn result_changes(old: &Timeline, new: &Timeline, days: &RangeInclusive<Day>) -> Vec<Change> {
    let balances = differences(&old.balances, &new.balances, days).map(|(day, _, close)| match close {
        Some(close) => Change::BalanceStated(day, close),
        None => Change::BalanceWithdrawn(day),
    });
    let alerts = differences(&old.alerts, &new.alerts, days).map(|(day, stood, figures)| match figures {
        Some(figures) if stood => Change::AlertRestated(day, figures),
        Some(figures) => Change::AlertRaised(day, figures),
        None => Change::AlertWithdrawn(day),
    });
    let recoveries = differences(&old.recoveries, &new.recoveries, days).map(|(day, _, figures)| match figures {
        Some(figures) => Change::RecoveryStated(day, figures),
        None => Change::RecoveryWithdrawn(day),
    });
    balances.chain(alerts).chain(recoveries).collect()
}

/// Each day that differs, whether it had a value, and its value now.
fn differences<T: Copy + PartialEq>(
    old: &ByDay<T>,
    new: &ByDay<T>,
    days: &RangeInclusive<Day>,
) -> impl Iterator<Item = (Day, bool, Option<T>)> {
    let pairs = old.within(days.clone()).iter().merge_join_by(new.within(days.clone()), |old, new| old.0.cmp(&new.0));
    pairs.filter_map(|pair| match pair {
        EitherOrBoth::Both(old, new) => (old != new).then_some((new.0, true, Some(new.1))),
        EitherOrBoth::Left((day, _)) => Some((*day, true, None)),
        EitherOrBoth::Right((day, value)) => Some((*day, false, Some(*value))),
    })
}

/// The shortage of a key that ends at `last`, and the change if it began or ended.
pub(crate) fn shortage_change(old: Option<Figures>, last: Figures) -> (Option<Figures>, Option<Change>) {
    match (old, last.is_low()) {
        (None, true) => (Some(last), Some(Change::ShortageOpened(last))),
        (Some(_), false) => (None, Some(Change::ShortageClosed(last))),
        _ => (old, None),
    }
}

pub(crate) fn state_change(old: Option<&KeyState>, new: &KeyState) -> Option<Change> {
    let change = match (old.is_some_and(KeyState::is_blocked), new.is_blocked()) {
        (false, true) => Change::KeyBlocked,
        (true, false) => Change::KeyUnblocked,
        _ => Change::KeyStated,
    };
    (old != Some(new)).then(|| change(Box::new(new.clone())))
}
