//! From day totals to results: closes, alerts and recoveries.

use itertools::Itertools;
use refold_protocol::{Day, Figures, Quantity, Settings, Timeline};

use crate::totals::Totals;

pub(crate) enum End {
    /// The fold stopped after this day, because nothing later can differ.
    Early(Day),
    /// How the key stands after its last known day.
    Last(Figures),
}

/// Folds forward from `from`, given the close before it, until `settled` holds for an active day and its close.
pub(crate) fn fold(
    settings: &Settings,
    totals: &Totals,
    from: Day,
    previous_close: Quantity,
    settled: impl Fn(Day, Quantity) -> bool,
) -> (Timeline, End) {
    let (mut balances, mut alerts, mut recoveries, mut end) = (Vec::new(), Vec::new(), Vec::new(), None);
    let mut now = Figures { close: previous_close, threshold: settings.threshold_on(from.plus(-1)) };
    let changes = settings.threshold_changes.iter().skip_while(|change| change.from < from);
    for pair in totals.0.range(from..).merge_join_by(changes, |(day, _), change| day.cmp(&&change.from)) {
        let was_low = now.is_low();
        let day = pair.as_ref().map_any(|(day, _)| **day, |change| change.from).into_left();
        let (total, change) = pair.left_and_right();
        if let Some(change) = change {
            now.threshold = change.threshold;
        }
        if let Some((_, total)) = total {
            now.close = total.close(now.close);
            balances.push((day, now.close));
        }
        match (was_low, now.is_low()) {
            (false, true) => alerts.push((day, now)),
            (true, false) => recoveries.push((day, now)),
            _ => {}
        }
        if total.is_some() && settled(day, now.close) {
            end = Some(End::Early(day));
            break;
        }
    }
    let timeline = Timeline {
        balances: balances.into_iter().collect(),
        alerts: alerts.into_iter().collect(),
        recoveries: recoveries.into_iter().collect(),
    };
    (timeline, end.unwrap_or(End::Last(now)))
}

/// The close that carries into `day`. An alert or a recovery on a day without movements knows it too.
pub(crate) fn close_before(timeline: &Timeline, day: Day) -> Option<Quantity> {
    let crossings = [&timeline.alerts, &timeline.recoveries].map(|days| days.range(..day).next_back());
    let closes = crossings.into_iter().flatten().map(|(day, figures)| (day, &figures.close));
    closes.chain(timeline.balances.range(..day).next_back()).max_by_key(|(day, _)| *day).map(|(_, close)| *close)
}
