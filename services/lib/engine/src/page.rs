//! Pages: 32 days of one key's totals and results, packed, so that a long refold writes few rows.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use refold_protocol::packed::{Damaged, pack, unpack};
use refold_protocol::{Day, Figures, Quantity, Timeline};

use crate::totals::{DayTotal, Totals};

const DAYS: i32 = 32;

/// Page 0 starts on 1970-01-01.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct PageNumber(pub i16);

impl PageNumber {
    pub fn of(day: Day) -> Self {
        Self(day.clamp(Day::FIRST, Day::LAST).number().div_euclid(DAYS) as i16)
    }

    pub fn first_day(self) -> Day {
        Day::from_number(i32::from(self.0) * DAYS)
    }

    fn days(self) -> RangeInclusive<Day> {
        self.first_day()..=self.first_day().plus(DAYS - 1)
    }

    /// This page's part of a map, with each day as its place in the page.
    fn cut<T: Copy>(self, days: &BTreeMap<Day, T>) -> Places<T> {
        let place = |day: &Day| (day.number() - self.first_day().number()) as u8;
        days.range(self.days()).map(|(day, value)| (place(day), *value)).collect()
    }

    fn paste<T>(self, places: Places<T>) -> impl Iterator<Item = (Day, T)> {
        places.into_iter().map(move |(place, value)| (self.first_day().plus(place.into()), value))
    }
}

type Places<T> = Vec<(u8, T)>;
/// Balances, alerts and recoveries.
type Results = (Places<Quantity>, Places<Figures>, Places<Figures>);

#[derive(Clone, Debug, PartialEq)]
pub struct Page {
    pub number: PageNumber,
    /// A count ends a refold, so pages beyond this one need not be read.
    pub has_count: bool,
    pub totals: Vec<u8>,
    pub results: Vec<u8>,
}

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("the page that starts on {from} cannot be read: {cause}")]
pub struct DamagedPage {
    pub from: Day,
    pub cause: Damaged,
}

impl Page {
    /// `None` when the page would hold nothing.
    pub(crate) fn pack(number: PageNumber, totals: &Totals, timeline: &Timeline) -> Option<Self> {
        let totals: Places<DayTotal> = number.cut(&totals.0);
        let results: Results =
            (number.cut(&timeline.balances), number.cut(&timeline.alerts), number.cut(&timeline.recoveries));
        (!totals.is_empty() || results != Results::default()).then(|| Self {
            number,
            has_count: totals.iter().any(|(_, total)| total.counted_at.is_some()),
            totals: pack(&totals),
            results: pack(&results),
        })
    }

    pub(crate) fn totals<'a>(pages: impl IntoIterator<Item = &'a Self>) -> Result<Totals, DamagedPage> {
        let mut totals = Vec::new();
        for page in pages {
            totals.extend(page.number.paste::<DayTotal>(unpack(&page.totals).map_err(|cause| page.damaged(cause))?));
        }
        Ok(Totals(totals.into_iter().collect()))
    }

    pub fn results<'a>(pages: impl IntoIterator<Item = &'a Self>) -> Result<Timeline, DamagedPage> {
        let (mut balances, mut alerts, mut recoveries) = (Vec::new(), Vec::new(), Vec::new());
        for page in pages {
            let results: Results = unpack(&page.results).map_err(|cause| page.damaged(cause))?;
            balances.extend(page.number.paste(results.0));
            alerts.extend(page.number.paste(results.1));
            recoveries.extend(page.number.paste(results.2));
        }
        Ok(Timeline {
            balances: balances.into_iter().collect(),
            alerts: alerts.into_iter().collect(),
            recoveries: recoveries.into_iter().collect(),
        })
    }

    fn damaged(&self, cause: Damaged) -> DamagedPage {
        DamagedPage { from: self.number.first_day().max(Day::FIRST), cause }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Moment;

    #[test]
    fn pages_hold_32_days_on_both_sides_of_1970() {
        for (day, number) in [("1970-01-01", 0), ("1970-02-01", 0), ("1970-02-02", 1), ("1969-12-31", -1)] {
            assert_eq!(PageNumber::of(day.parse().unwrap()), PageNumber(number), "{day}");
        }
    }

    /// These bytes are stored. A change here needs a new format version, and a reader for this one.
    #[test]
    fn format_1_is_fixed() {
        let [first, second] = ["2026-01-01", "2026-01-02"].map(|day| day.parse::<Day>().unwrap());
        let counted = DayTotal { movements: 2, counted_at: Some(Moment::At { micros: 5 }), sum: 70.into() };
        let totals =
            Totals([(first, DayTotal { movements: 1, counted_at: None, sum: (-50).into() }), (second, counted)].into());
        let timeline = Timeline {
            balances: [(first, 50.into()), (second, 70.into())].into(),
            alerts: [(first, Figures { close: 50.into(), threshold: Some(60.into()) })].into(),
            recoveries: [(second, Figures { close: 70.into(), threshold: None })].into(),
        };
        let page = Page::pack(PageNumber(639), &totals, &timeline).unwrap();
        let hex = |bytes: &[u8]| bytes.iter().map(|byte| format!("{byte:02x}")).collect::<String>();
        assert_eq!(hex(&page.totals), "0102060100c701070201010a9802");
        assert_eq!(hex(&page.results), "010206c8010798020106c80101f0010107980200");
        assert!(page.has_count);

        assert_eq!((Page::totals([&page]), Page::results([&page])), (Ok(totals), Ok(timeline)));
    }
}
