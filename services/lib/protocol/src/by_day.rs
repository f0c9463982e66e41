//! A list sorted by day. A refold walks days in order, so a tree would only be in its way.

use std::ops::{Bound, Range, RangeBounds};

use itertools::Itertools;

use crate::Day;

/// At most one value for each day, in order.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ByDay<T>(Vec<(Day, T)>);

impl<T> Default for ByDay<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T: Copy> ByDay<T> {
    pub fn with_capacity(days: usize) -> Self {
        Self(Vec::with_capacity(days))
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn iter(&self) -> std::slice::Iter<'_, (Day, T)> {
        self.0.iter()
    }

    pub fn days(&self) -> impl Iterator<Item = Day> {
        self.0.iter().map(|(day, _)| *day)
    }

    pub fn within(&self, days: impl RangeBounds<Day>) -> &[(Day, T)] {
        &self.0[self.places(days)]
    }

    pub fn on(&self, day: Day) -> Option<T> {
        self.within(day..=day).first().map(|(_, value)| *value)
    }

    /// Adds a day after all the others.
    pub fn push(&mut self, day: Day, value: T) {
        debug_assert!(self.0.last().is_none_or(|(last, _)| *last < day));
        self.0.push((day, value));
    }

    /// Puts `new` in the place of all that stands on those days.
    pub fn replace(&mut self, days: impl RangeBounds<Day>, new: Self) {
        self.0.splice(self.places(days), new.0);
    }

    /// Sets some days and clears others, in one pass. Of two changes to a day, the later counts.
    pub fn update(&mut self, mut changes: Vec<(Day, Option<T>)>) {
        changes.sort_by_key(|(day, _)| *day);
        let (Some(&(first, _)), Some(&(last, _))) = (changes.first(), changes.last()) else { return };
        let latest = changes.chunk_by(|one, next| one.0 == next.0).filter_map(|same_day| same_day.last().copied());
        let standing = self.within(first..=last).iter().map(|&(day, value)| (day, Some(value)));
        let merged = standing.merge_join_by(latest, |old, new| old.0.cmp(&new.0)).map(|pair| pair.into_right());
        let updated = merged.filter_map(|(day, value)| Some((day, value?))).collect();
        self.replace(first..=last, Self(updated));
    }

    fn places(&self, days: impl RangeBounds<Day>) -> Range<usize> {
        let from_start = (days.start_bound(), Bound::Unbounded);
        let start = self.0.partition_point(|(day, _)| !RangeBounds::<Day>::contains(&from_start, day));
        start..start + self.0[start..].partition_point(|(day, _)| days.contains(day))
    }
}

/// The days must come in order.
impl<T: Copy> FromIterator<(Day, T)> for ByDay<T> {
    fn from_iter<I: IntoIterator<Item = (Day, T)>>(days: I) -> Self {
        let all = Self(days.into_iter().collect());
        debug_assert!(all.days().is_sorted_by(|one, next| one < next));
        all
    }
}

impl<T> IntoIterator for ByDay<T> {
    type Item = (Day, T);
    type IntoIter = std::vec::IntoIter<(Day, T)>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.into_iter()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn day(number: i32) -> Day {
        Day::from_number(number)
    }

    fn list(days: &[(i32, char)]) -> ByDay<char> {
        days.iter().map(|&(number, value)| (day(number), value)).collect()
    }

    #[test]
    fn any_kind_of_range_selects_days() {
        let all = list(&[(1, 'a'), (3, 'b'), (5, 'c')]);
        assert_eq!(all.within(..day(3)), [(day(1), 'a')]);
        assert_eq!(all.within(day(2)..=day(3)), [(day(3), 'b')]);
        assert_eq!(all.within(day(5)..), [(day(5), 'c')]);
        assert_eq!(all.within(day(4)..=day(2)), []);
    }

    #[test]
    fn an_update_sets_and_clears_days_in_any_order() {
        let mut all = list(&[(1, 'a'), (3, 'b'), (5, 'c'), (7, 'd')]);
        all.update(vec![(day(5), None), (day(2), Some('x')), (day(2), Some('y')), (day(6), None)]);
        assert_eq!(all, list(&[(1, 'a'), (2, 'y'), (3, 'b'), (7, 'd')]));
    }
}
