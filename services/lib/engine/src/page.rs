//! Pages: 64 days of one key's totals and results, packed, so that a long refold writes few rows.

use std::ops::RangeInclusive;

use refold_protocol::packed::{Damaged, pack, unpack};
use refold_protocol::{Day, Figures, Quantity, Timeline};

use crate::by_day::{ByDay, Results};
use crate::totals::Totals;

const DAYS: i32 = 64;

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

    /// This page's part of a list, with each day as its place in the page.
    fn cut<T: Copy>(self, all: &ByDay<T>) -> Places<T> {
        let place = |day: &Day| (day.number() - self.first_day().number()) as u8;
        all.within(&self.days()).iter().map(|(day, value)| (place(day), *value)).collect()
    }

    /// Adds this page's part to the earlier pages'.
    fn paste<T>(self, places: Places<T>, all: &mut ByDay<T>) -> Result<(), Damaged> {
        if !places.iter().map(|(place, _)| i32::from(*place)).chain([DAYS]).is_sorted_by(|one, next| one < next) {
            return Err(Damaged::Bytes);
        }
        all.0.extend(places.into_iter().map(|(place, value)| (self.first_day().plus(place.into()), value)));
        Ok(())
    }
}

type Places<T> = Vec<(u8, T)>;
/// Balances, alerts and recoveries.
type PackedResults = (Places<Quantity>, Places<Figures>, Places<Figures>);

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
    pub(crate) fn pack(number: PageNumber, totals: &Totals, results: &Results) -> Option<Self> {
        let totals = number.cut(totals);
        let results = (number.cut(&results.balances), number.cut(&results.alerts), number.cut(&results.recoveries));
        (!totals.is_empty() || results != PackedResults::default()).then(|| Self {
            number,
            has_count: totals.iter().any(|(_, total)| total.counted_at.is_some()),
            totals: pack(&totals),
            results: pack(&results),
        })
    }

    /// The facts of some pages, which must be in order.
    pub fn results<'a>(pages: impl IntoIterator<Item = &'a Self>) -> Result<Timeline, DamagedPage> {
        Self::unpack_results(pages).map(Timeline::from)
    }

    pub(crate) fn unpack_totals<'a>(pages: impl IntoIterator<Item = &'a Self>) -> Result<Totals, DamagedPage> {
        let mut totals = Totals::default();
        for page in pages {
            let pasted = unpack(&page.totals).and_then(|places| page.number.paste(places, &mut totals));
            pasted.map_err(|cause| page.damaged(cause))?;
        }
        Ok(totals)
    }

    pub(crate) fn unpack_results<'a>(pages: impl IntoIterator<Item = &'a Self>) -> Result<Results, DamagedPage> {
        let mut results = Results::default();
        for page in pages {
            let pasted = unpack(&page.results).and_then(|(balances, alerts, recoveries): PackedResults| {
                page.number.paste(balances, &mut results.balances)?;
                page.number.paste(alerts, &mut results.alerts)?;
                page.number.paste(recoveries, &mut results.recoveries)
            });
            pasted.map_err(|cause| page.damaged(cause))?;
        }
        Ok(results)
    }

    fn damaged(&self, cause: Damaged) -> DamagedPage {
        DamagedPage { from: self.number.first_day().max(Day::FIRST), cause }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Moment;
    use crate::totals::DayTotal;

    #[test]
    fn pages_hold_64_days_on_both_sides_of_1970() {
        for (day, number) in [("1970-01-01", 0), ("1970-03-05", 0), ("1970-03-06", 1), ("1969-12-31", -1)] {
            assert_eq!(PageNumber::of(day.parse().unwrap()), PageNumber(number), "{day}");
        }
    }

    /// These bytes are stored. A change here needs a new format version, and a reader for this one.
    #[test]
    fn format_1_is_fixed() {
        let [first, second] = ["2026-01-01", "2026-01-02"].map(|day| day.parse::<Day>().unwrap());
        let counted = DayTotal { movements: 2, counted_at: Some(Moment::At { micros: 5 }), sum: 70.into() };
        let totals =
            ByDay([(first, DayTotal { movements: 1, counted_at: None, sum: (-50).into() }), (second, counted)].into());
        let timeline = Timeline {
            balances: [(first, 50.into()), (second, 70.into())].into(),
            alerts: [(first, Figures { close: 50.into(), threshold: Some(60.into()) })].into(),
            recoveries: [(second, Figures { close: 70.into(), threshold: None })].into(),
        };
        let page = Page::pack(PageNumber(319), &totals, &(&timeline).into()).unwrap();
        let hex = |bytes: &[u8]| bytes.iter().map(|byte| format!("{byte:02x}")).collect::<String>();
        assert_eq!(hex(&page.totals), "0102260100c701270201010a9802");
        assert_eq!(hex(&page.results), "010226c8012798020126c80101f0010127980200");
        assert!(page.has_count);

        assert_eq!((Page::unpack_totals([&page]), Page::results([&page])), (Ok(totals), Ok(timeline)));
    }

    #[test]
    fn days_out_of_order_or_beyond_the_page_are_damage() {
        for (places, is_sound) in [([0, 63], true), ([1, 0], false), ([1, 1], false), ([0, 64], false)] {
            let totals = pack(&places.map(|place: u8| (place, DayTotal::default()))[..]);
            let page = Page { number: PageNumber(0), has_count: false, totals, results: Vec::new() };
            assert_eq!(Page::unpack_totals([&page]).is_ok(), is_sound, "{places:?}");
        }
    }
}
