//! Everything that is true of one key.

use std::ops::RangeInclusive;

use crate::{ByDay, Change, Day, Figures, KeyState, Quantity};

/// A key's facts that have a day.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Timeline {
    pub balances: ByDay<Quantity>,
    pub alerts: ByDay<Figures>,
    pub recoveries: ByDay<Figures>,
}

impl Timeline {
    /// The close of any calendar day: its own, the one that carries into it, or else `opening`.
    pub fn close_on(&self, day: Day, opening: Quantity) -> Quantity {
        self.balances.within(..=day).last().map_or(opening, |(_, close)| *close)
    }

    /// The close that carries into `day`. An alert or a recovery on a day without movements knows it too.
    pub fn close_before(&self, day: Day) -> Option<Quantity> {
        let balance = self.balances.within(..day).last().copied();
        let crossings = [&self.alerts, &self.recoveries].into_iter().filter_map(|all| all.within(..day).last());
        let closes = crossings.map(|(day, figures)| (*day, figures.close)).chain(balance);
        closes.max_by_key(|(day, _)| *day).map(|(_, close)| close)
    }

    /// Puts `new` in the place of all that stands on those days.
    pub fn replace(&mut self, days: RangeInclusive<Day>, new: Self) {
        self.balances.replace(days.clone(), new.balances);
        self.alerts.replace(days.clone(), new.alerts);
        self.recoveries.replace(days, new.recoveries);
    }
}

/// A key's facts.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Facts {
    /// `None` until the key has been stated.
    pub state: Option<KeyState>,
    /// The figures with which the shortage opened.
    pub shortage: Option<Figures>,
    pub timeline: Timeline,
}

impl Facts {
    pub fn apply(&mut self, change: Change) {
        self.apply_all([change]);
    }

    /// Applies changes in their order. Many at once cost one pass over the days that they span.
    pub fn apply_all(&mut self, changes: impl IntoIterator<Item = Change>) {
        use Change::*;
        let mut balances = Vec::new();
        let mut alerts = Vec::new();
        let mut recoveries = Vec::new();
        for change in changes {
            match change {
                BalanceStated(day, close) => balances.push((day, Some(close))),
                BalanceWithdrawn(day) => balances.push((day, None)),
                AlertRaised(day, figures) | AlertRestated(day, figures) => alerts.push((day, Some(figures))),
                AlertWithdrawn(day) => alerts.push((day, None)),
                RecoveryStated(day, figures) => recoveries.push((day, Some(figures))),
                RecoveryWithdrawn(day) => recoveries.push((day, None)),
                ShortageOpened(figures) => self.shortage = Some(figures),
                ShortageClosed(_) => self.shortage = None,
                KeyBlocked(state) | KeyUnblocked(state) | KeyStated(state) => self.state = Some(*state),
                ValueStated(..) | ValueWithdrawn(_) | ItemStated(_) => {}
            }
        }
        self.timeline.balances.update(balances);
        self.timeline.alerts.update(alerts);
        self.timeline.recoveries.update(recoveries);
    }

    /// The changes that state these facts from nothing.
    pub fn into_changes(self) -> impl Iterator<Item = Change> {
        let Timeline { balances, alerts, recoveries } = self.timeline;
        (balances.into_iter().map(|(day, close)| Change::BalanceStated(day, close)))
            .chain(alerts.into_iter().map(|(day, figures)| Change::AlertRaised(day, figures)))
            .chain(recoveries.into_iter().map(|(day, figures)| Change::RecoveryStated(day, figures)))
            .chain(self.shortage.map(Change::ShortageOpened))
            .chain(self.state.map(|state| Change::KeyStated(Box::new(state))))
    }

    /// The close of any calendar day: its own, the one that carries into it, or the opening stock.
    pub fn close_on(&self, day: Day) -> Quantity {
        self.timeline.close_on(day, self.opening())
    }

    pub fn opening(&self) -> Quantity {
        self.state.as_ref().map_or(Quantity::ZERO, |state| state.settings.opening)
    }

    pub fn is_blocked(&self) -> bool {
        self.state.as_ref().is_some_and(KeyState::is_blocked)
    }
}
