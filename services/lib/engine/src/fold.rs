//! From day totals to results: closes, alerts and recoveries.

use itertools::Itertools;
use refold_protocol::{ByDay, Day, Figures, Quantity, Settings, Timeline};

use crate::totals::Totals;

pub(crate) struct Folded {
    pub timeline: Timeline,
    pub end: End,
}

pub(crate) enum End {
    /// The fold stopped after this day, because nothing later can differ.
    Early(Day),
    /// How the key stands after its last known day.
    Last(Figures),
}

/// Folds all of a key's days, from its opening stock.
pub(crate) fn fold_all(settings: &Settings, totals: &Totals) -> Folded {
    fold(settings, totals, Day::FIRST, settings.opening, |_, _| false)
}

/// Folds forward from `from`, given the close before it, until `settled` holds for an active day and its close.
pub(crate) fn fold(
    settings: &Settings,
    totals: &Totals,
    from: Day,
    previous_close: Quantity,
    mut settled: impl FnMut(Day, Quantity) -> bool,
) -> Folded {
    let totals = totals.within(from..);
    let changes = settings.threshold_changes.iter().skip_while(|change| change.from < from);
    let balances = ByDay::with_capacity(totals.len());
    let mut timeline = Timeline { balances, alerts: ByDay::default(), recoveries: ByDay::default() };
    let mut now = Figures { close: previous_close, threshold: settings.threshold_on(from.plus(-1)) };
    for pair in totals.iter().merge_join_by(changes, |(day, _), change| day.cmp(&change.from)) {
        let was_low = now.is_low();
        let day = pair.as_ref().map_any(|(day, _)| *day, |change| change.from).into_left();
        let (total, change) = pair.left_and_right();
        if let Some(change) = change {
            now.threshold = change.threshold;
        }
        if let Some((_, total)) = total {
            now.close = total.close(now.close);
            timeline.balances.push(day, now.close);
        }
        match (was_low, now.is_low()) {
            (false, true) => timeline.alerts.push(day, now),
            (true, false) => timeline.recoveries.push(day, now),
            _ => {}
        }
        if total.is_some() && settled(day, now.close) {
            return Folded { timeline, end: End::Early(day) };
        }
    }
    Folded { timeline, end: End::Last(now) }
}
