//! Day totals: all that the fold needs to know of a day, however many movements it has.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use itertools::Itertools;
use refold_protocol::{ByDay, Day, Instant, Key, Movement, MovementType, Name, OccurredAt, Quantity};

/// The days from `first` to `last`, both included.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Span {
    pub first: Day,
    pub last: Day,
}

impl Span {
    pub const ALL: Self = Self::since(Day::FIRST);

    pub const fn since(first: Day) -> Self {
        Self { first, last: Day::LAST }
    }

    pub const fn of_day(day: Day) -> Self {
        Self { first: day, last: day }
    }

    pub fn days(self) -> RangeInclusive<Day> {
        self.first..=self.last
    }
}

/// A place within a day.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Moment {
    Start,
    At { micros: i64 },
    End,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Effect {
    Add(Quantity),
    Count(Quantity),
}

/// What one movement does to one key.
#[derive(Clone, Debug, PartialEq)]
pub struct Leg {
    pub id: Name,
    pub kind: MovementType,
    pub day: Day,
    pub moment: Moment,
    pub effect: Effect,
}

impl Leg {
    /// A movement's legs: two for a transfer, otherwise one.
    pub fn all(id: &Name, movement: &Movement) -> impl Iterator<Item = (Key, Self)> {
        let Movement { kind, occurred_at, day, quantity, .. } = *movement;
        let leg = |arriving| Self::new(id.clone(), kind, occurred_at, day, quantity, arriving);
        let arrival = movement.destination().map(|key| (key, leg(true)));
        [(movement.key.clone(), leg(false))].into_iter().chain(arrival)
    }

    /// `arriving` picks a transfer's leg at `to_location`.
    pub fn new(id: Name, kind: MovementType, when: OccurredAt, day: Day, quantity: Quantity, arriving: bool) -> Self {
        let effect = match kind {
            MovementType::Count => Effect::Count(quantity),
            MovementType::Issue | MovementType::Transfer if !arriving => Effect::Add(-quantity),
            _ => Effect::Add(quantity),
        };
        let moment = match (when.instant().map(Instant::micros), effect) {
            (Some(micros), _) => Moment::At { micros },
            (None, Effect::Count(_)) => Moment::End,
            (None, Effect::Add(_)) => Moment::Start,
        };
        Self { id, kind, day, moment, effect }
    }

    pub fn is_count(&self) -> bool {
        matches!(self.effect, Effect::Count(_))
    }

    /// Sorts legs as they take effect: a count follows the other movements of its moment.
    pub fn order(&self) -> (Day, Moment, bool, &Name) {
        (self.day, self.moment, self.is_count(), &self.id)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct DayTotal {
    /// The day is active while this is above zero.
    pub movements: u64,
    /// When the day's last count stands.
    pub counted_at: Option<Moment>,
    /// The day's net movement, or with a count, its close.
    pub sum: Quantity,
}

impl DayTotal {
    pub fn close(&self, previous: Quantity) -> Quantity {
        if self.counted_at.is_some() { self.sum } else { previous + self.sum }
    }

    /// What a leg other than a count adds to the sum: nothing, if a count comes after it.
    fn share(&self, leg: &Leg) -> Quantity {
        match leg.effect {
            Effect::Add(quantity) if self.counted_at.is_none_or(|counted_at| leg.moment > counted_at) => quantity,
            _ => Quantity::ZERO,
        }
    }
}

/// The totals of a key's active days.
pub(crate) type Totals = ByDay<DayTotal>;

/// The total of each day that has legs, from all of that day's legs.
pub(crate) fn derive(mut legs: Vec<&Leg>) -> Totals {
    legs.sort_unstable_by(|one, other| one.order().cmp(&other.order()));
    let mut totals = Totals::default();
    for legs in legs.chunk_by(|one, next| one.day == next.day) {
        let mut total = DayTotal { movements: legs.len() as u64, counted_at: None, sum: Quantity::ZERO };
        for leg in legs {
            match leg.effect {
                Effect::Add(quantity) => total.sum += quantity,
                Effect::Count(quantity) => {
                    total.sum = quantity;
                    total.counted_at = Some(leg.moment);
                }
            }
        }
        totals.push(legs[0].day, total);
    }
    totals
}

/// Changes to some totals, gathered apart so that many legs cost one pass over them.
pub(crate) struct Adjustment {
    stored: Totals,
    changed: BTreeMap<Day, DayTotal>,
}

impl Adjustment {
    pub fn of(stored: Totals) -> Self {
        Self { stored, changed: BTreeMap::new() }
    }

    pub fn set(&mut self, day: Day, total: DayTotal) {
        self.changed.insert(day, total);
    }

    /// Adds a leg other than a count, without the day's other legs.
    pub fn add(&mut self, leg: &Leg) {
        let total = self.total(leg.day);
        total.movements += 1;
        total.sum += total.share(leg);
    }

    /// Takes out a leg other than a count, without the day's other legs. False if the day has none.
    #[must_use]
    pub fn remove(&mut self, leg: &Leg) -> bool {
        let total = self.total(leg.day);
        if total.movements == 0 {
            return false;
        }
        total.movements -= 1;
        total.sum = total.sum - total.share(leg);
        true
    }

    fn total(&mut self, day: Day) -> &mut DayTotal {
        self.changed.entry(day).or_insert_with(|| self.stored.on(day).unwrap_or_default())
    }

    pub fn finish(mut self) -> Totals {
        let changes = self.changed.into_iter().map(|(day, total)| (day, (total.movements > 0).then_some(total)));
        self.stored.update(changes.collect_vec());
        self.stored
    }
}
