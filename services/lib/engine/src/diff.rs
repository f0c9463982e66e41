//! Names each fact that differs between what was published and what is true now.

use itertools::{EitherOrBoth, Itertools};
use refold_protocol::{ByDay, Change, Day, Figures, KeyState, Timeline};

use crate::totals::Span;

pub(crate) fn timeline_changes(old: &Timeline, new: &Timeline, span: Span) -> Vec<Change> {
    let balances = differences(&old.balances, &new.balances, span).map(|(day, _, close)| match close {
        Some(close) => Change::BalanceStated(day, close),
        None => Change::BalanceWithdrawn(day),
    });
    let alerts = differences(&old.alerts, &new.alerts, span).map(|(day, stood, figures)| match figures {
        Some(figures) if stood => Change::AlertRestated(day, figures),
        Some(figures) => Change::AlertRaised(day, figures),
        None => Change::AlertWithdrawn(day),
    });
    let recoveries = differences(&old.recoveries, &new.recoveries, span).map(|(day, _, figures)| match figures {
        Some(figures) => Change::RecoveryStated(day, figures),
        None => Change::RecoveryWithdrawn(day),
    });
    let mut changes = Vec::with_capacity(new.balances.within(span.days()).len());
    changes.extend(balances);
    changes.extend(alerts);
    changes.extend(recoveries);
    changes
}

/// The first day of a span on which two timelines differ.
pub(crate) fn first_difference(old: &Timeline, new: &Timeline, span: Span) -> Option<Day> {
    timeline_changes(old, new, span).iter().filter_map(Change::day).min()
}

/// Each day that differs, whether it had a value, and its value now.
pub(crate) fn differences<T: Copy + PartialEq>(
    old: &ByDay<T>,
    new: &ByDay<T>,
    span: Span,
) -> impl Iterator<Item = (Day, bool, Option<T>)> {
    let pairs = old.within(span.days()).iter().merge_join_by(new.within(span.days()), |old, new| old.0.cmp(&new.0));
    pairs.filter_map(|pair| match pair {
        EitherOrBoth::Both(old, new) => (old != new).then_some((new.0, true, Some(new.1))),
        EitherOrBoth::Left((day, _)) => Some((*day, true, None)),
        EitherOrBoth::Right((day, value)) => Some((*day, false, Some(*value))),
    })
}

/// Opens or closes the shortage of a key that ends at `last`, and gives the change if there is one.
pub(crate) fn update_shortage(shortage: &mut Option<Figures>, last: Figures) -> Option<Change> {
    if shortage.is_some() == last.is_low() {
        return None;
    }
    *shortage = last.is_low().then_some(last);
    Some(if last.is_low() { Change::ShortageOpened(last) } else { Change::ShortageClosed(last) })
}

pub(crate) fn state_change(old: Option<&KeyState>, new: &KeyState) -> Option<Change> {
    let change = match (old.is_some_and(KeyState::is_blocked), new.is_blocked()) {
        (false, true) => Change::KeyBlocked,
        (true, false) => Change::KeyUnblocked,
        _ => Change::KeyStated,
    };
    (old != Some(new)).then(|| change(Box::new(new.clone())))
}
