//! Everything that is true of one key.

use std::collections::BTreeMap;

use crate::{Change, Day, Figures, KeyState, Quantity};

/// A key's facts that have a day.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Timeline {
    pub balances: BTreeMap<Day, Quantity>,
    pub alerts: BTreeMap<Day, Figures>,
    pub recoveries: BTreeMap<Day, Figures>,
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
        let Timeline { balances, alerts, recoveries } = &mut self.timeline;
        match change {
            Change::BalanceStated(day, close) => _ = balances.insert(day, close),
            Change::BalanceWithdrawn(day) => _ = balances.remove(&day),
            Change::AlertRaised(day, figures) | Change::AlertRestated(day, figures) => _ = alerts.insert(day, figures),
            Change::AlertWithdrawn(day) => _ = alerts.remove(&day),
            Change::RecoveryStated(day, figures) => _ = recoveries.insert(day, figures),
            Change::RecoveryWithdrawn(day) => _ = recoveries.remove(&day),
            Change::ShortageOpened(figures) => self.shortage = Some(figures),
            Change::ShortageClosed(_) => self.shortage = None,
            Change::KeyBlocked(state) | Change::KeyUnblocked(state) | Change::KeyStated(state) => {
                self.state = Some(*state)
            }
        }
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
        let opening = self.state.as_ref().map_or(Quantity::ZERO, |state| state.settings.opening);
        self.timeline.balances.range(..=day).next_back().map_or(opening, |(_, close)| *close)
    }

    pub fn is_blocked(&self) -> bool {
        self.state.as_ref().is_some_and(KeyState::is_blocked)
    }
}
