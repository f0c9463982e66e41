//! What the engine works on: lists sorted by day. A refold walks them in order, so a tree would only be in its way.

use std::collections::BTreeMap;
use std::ops::{Range, RangeInclusive};

use refold_protocol::{Day, Figures, Quantity, Timeline};

/// At most one value for each day, in order.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct ByDay<T>(pub Vec<(Day, T)>);

impl<T> Default for ByDay<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T: Copy> ByDay<T> {
    pub fn within(&self, days: &RangeInclusive<Day>) -> &[(Day, T)] {
        &self.0[self.places(days)]
    }

    pub fn on(&self, day: Day) -> Option<T> {
        self.within(&(day..=day)).first().map(|(_, value)| *value)
    }

    pub fn last_before(&self, day: Day) -> Option<(Day, T)> {
        self.0[..self.0.partition_point(|(known, _)| *known < day)].last().copied()
    }

    pub fn days(&self) -> impl Iterator<Item = Day> {
        self.0.iter().map(|(day, _)| *day)
    }

    fn replace(&mut self, days: &RangeInclusive<Day>, new: Self) {
        self.0.splice(self.places(days), new.0);
    }

    fn places(&self, days: &RangeInclusive<Day>) -> Range<usize> {
        self.0.partition_point(|(day, _)| day < days.start())..self.0.partition_point(|(day, _)| day <= days.end())
    }
}

impl<T: Copy> From<&BTreeMap<Day, T>> for ByDay<T> {
    fn from(map: &BTreeMap<Day, T>) -> Self {
        Self(map.iter().map(|(day, value)| (*day, *value)).collect())
    }
}

/// A [`Timeline`] in that form.
#[derive(Debug, Default, PartialEq)]
pub(crate) struct Results {
    pub balances: ByDay<Quantity>,
    pub alerts: ByDay<Figures>,
    pub recoveries: ByDay<Figures>,
}

impl Results {
    /// The close that carries into `day`. An alert or a recovery on a day without movements knows it too.
    pub fn close_before(&self, day: Day) -> Option<Quantity> {
        let crossings = [&self.alerts, &self.recoveries].map(|crossings| crossings.last_before(day));
        let closes = crossings.into_iter().flatten().map(|(day, figures)| (day, figures.close));
        closes.chain(self.balances.last_before(day)).max_by_key(|(day, _)| *day).map(|(_, close)| close)
    }

    /// Puts `new` in the place of all that stands on those days.
    pub fn replace(&mut self, days: &RangeInclusive<Day>, new: Self) {
        self.balances.replace(days, new.balances);
        self.alerts.replace(days, new.alerts);
        self.recoveries.replace(days, new.recoveries);
    }
}

impl From<&Timeline> for Results {
    fn from(Timeline { balances, alerts, recoveries }: &Timeline) -> Self {
        Self { balances: balances.into(), alerts: alerts.into(), recoveries: recoveries.into() }
    }
}

impl From<Results> for Timeline {
    fn from(Results { balances, alerts, recoveries }: Results) -> Self {
        Self {
            balances: BTreeMap::from_iter(balances.0),
            alerts: BTreeMap::from_iter(alerts.0),
            recoveries: BTreeMap::from_iter(recoveries.0),
        }
    }
}
