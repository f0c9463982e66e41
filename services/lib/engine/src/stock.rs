//! A key's closes as a group's requests move them, one after another. This is what `on_negative=reject` judges.
//!
//! It follows the movements that apply, and so also the closes that a blocked key holds back.

use std::collections::BTreeMap;

use itertools::Itertools;
use refold_protocol::{Day, Quantity};

use crate::damage::Damage;
use crate::page::Page;
use crate::tail::Tail;
use crate::totals::{Adjustment, Leg, Totals, derive};

#[derive(Clone, Debug)]
pub(crate) struct Stock {
    /// A stored record or setting names the key.
    pub exists: bool,
    /// The close before the first day that the group may change.
    previous_close: Quantity,
    /// From that day on.
    totals: Totals,
    /// All the legs of each day on which a count may come or go.
    count_days: BTreeMap<Day, Vec<Leg>>,
}

/// One thing that a request does to a key's stock.
#[derive(Debug)]
pub(crate) enum Step {
    Add(Leg),
    Remove(Leg),
    /// Only for a stock that was read from the key's first day.
    Open(Quantity),
}

/// A close that a request would lower to below zero.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Shortfall {
    /// The first such day. The opening stands on [`Day::FIRST`].
    pub day: Day,
    pub close: Quantity,
    /// The most that could be taken: the least of the closes that it lowers, as they stand without it.
    pub available: Quantity,
}

impl Stock {
    /// How many of the key's last pages [`Self::read`] needs, if `tail` has too few.
    pub fn pages_needed(tail: &Tail, from: Day) -> Option<usize> {
        // A blocked key's stored closes are frozen, so it is folded from its opening.
        tail.pages_needed(if is_blocked(tail) { Day::FIRST } else { from })
    }

    pub fn read(tail: &Tail, from: Day, count_days: BTreeMap<Day, Vec<Leg>>) -> Result<Self, Damage> {
        let row = tail.row()?;
        let opening = row.map_or(Quantity::ZERO, |row| row.state.settings.opening);
        let totals = Page::totals(&tail.pages)?;
        let previous_close = match is_blocked(tail) {
            true => totals.within(..from).iter().fold(opening, |close, (_, total)| total.close(close)),
            false => Page::results(&tail.pages)?.close_before(from).unwrap_or(opening),
        };
        let totals = totals.within(from..).iter().copied().collect();
        Ok(Self { exists: row.is_some(), previous_close, totals, count_days })
    }

    /// How many days and legs it holds.
    pub fn size(&self) -> usize {
        self.totals.len() + self.count_days.values().map(Vec::len).sum::<usize>()
    }

    pub fn after<'a>(&self, steps: impl IntoIterator<Item = &'a Step>) -> Self {
        let mut previous_close = self.previous_close;
        let mut count_days = self.count_days.clone();
        let mut adjustment = Adjustment::of(self.totals.clone());
        for step in steps {
            match step {
                Step::Open(opening) => previous_close = *opening,
                Step::Add(leg) => match count_days.get_mut(&leg.day) {
                    Some(legs) => legs.push(leg.clone()),
                    None => adjustment.add(leg),
                },
                Step::Remove(leg) => match count_days.get_mut(&leg.day) {
                    Some(legs) => legs.retain(|other| other.id != leg.id),
                    // If the day has no total, the refold reports the damage.
                    None => _ = adjustment.remove(leg),
                },
            }
        }
        for (day, legs) in &count_days {
            adjustment.set(*day, derive(legs.iter().collect()).on(*day).unwrap_or_default());
        }
        Self { exists: true, previous_close, totals: adjustment.finish(), count_days }
    }

    /// Where passing from this stock to `after` lowers a close to below zero, or lowers one that is below zero.
    pub fn shortfall(&self, after: &Self) -> Option<Shortfall> {
        let lowered = self.closes_beside(after).filter(|(_, old, new)| new < old).collect_vec();
        let &(day, _, close) = lowered.iter().find(|(_, _, new)| new.is_negative())?;
        let least = lowered.iter().map(|(_, old, _)| *old).min()?;
        Some(Shortfall { day, close, available: least.max(Quantity::ZERO) })
    }

    /// The closes of both before their first day, and on each day that is active in either.
    fn closes_beside(&self, other: &Self) -> impl Iterator<Item = (Day, Quantity, Quantity)> {
        let mut own_close = self.previous_close;
        let mut other_close = other.previous_close;
        let start = (Day::FIRST, own_close, other_close);
        let pairs = self.totals.iter().merge_join_by(other.totals.iter(), |own, other| own.0.cmp(&other.0));
        std::iter::once(start).chain(pairs.map(move |pair| {
            let day = pair.as_ref().map_any(|own| own.0, |other| other.0).into_left();
            let (own, other) = pair.left_and_right();
            own_close = own.map_or(own_close, |(_, total)| total.close(own_close));
            other_close = other.map_or(other_close, |(_, total)| total.close(other_close));
            (day, own_close, other_close)
        }))
    }
}

impl Step {
    pub fn day(&self) -> Day {
        match self {
            Self::Add(leg) | Self::Remove(leg) => leg.day,
            Self::Open(_) => Day::FIRST,
        }
    }
}

fn is_blocked(tail: &Tail) -> bool {
    tail.row.as_ref().is_some_and(|row| row.state.is_blocked())
}
