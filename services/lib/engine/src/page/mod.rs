//! Pages: 64 days of one key's totals and results, packed, so that a long refold writes few rows.

mod v1;

use std::ops::RangeInclusive;

use refold_protocol::packed::{self, Damaged, PackedQuantity};
use refold_protocol::{ByDay, Day, Timeline};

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

    pub(crate) fn days(self) -> RangeInclusive<Day> {
        self.first_day()..=self.first_day().plus(DAYS - 1)
    }

    /// This page's part of a list, in its stored form.
    fn cut<T: Copy, Frozen>(self, all: &ByDay<T>, freeze: impl Fn(T) -> Frozen) -> v1::Places<Frozen> {
        let place = |day: Day| (day.number() - self.first_day().number()) as u8;
        all.within(self.days()).iter().map(|&(day, value)| (place(day), freeze(value))).collect()
    }

    /// Adds this page's part to the earlier pages'.
    fn paste<T: Copy, Frozen>(
        self,
        places: v1::Places<Frozen>,
        all: &mut ByDay<T>,
        thaw: impl Fn(Frozen) -> T,
    ) -> Result<(), Damaged> {
        let mut free = 0..DAYS;
        for (place, value) in places {
            let place = i32::from(place);
            if !free.contains(&place) {
                return Err(Damaged::Bytes);
            }
            free.start = place + 1;
            all.push(self.first_day().plus(place), thaw(value));
        }
        Ok(())
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Page {
    pub number: PageNumber,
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
        let totals: v1::Totals = number.cut(totals, Into::into);
        let results = v1::Results {
            balances: number.cut(&timeline.balances, PackedQuantity),
            alerts: number.cut(&timeline.alerts, Into::into),
            recoveries: number.cut(&timeline.recoveries, Into::into),
        };
        let lengths = [totals.len(), results.balances.len(), results.alerts.len(), results.recoveries.len()];
        if lengths == [0; 4] {
            return None;
        }
        Some(Self {
            number,
            totals: packed::pack(v1::TOTALS_VERSION, &totals),
            results: packed::pack(v1::RESULTS_VERSION, &results),
        })
    }

    /// The facts of some pages, which must be in order.
    pub fn results<'a>(pages: impl IntoIterator<Item = &'a Self>) -> Result<Timeline, DamagedPage> {
        let mut timeline = Timeline::default();
        for page in pages {
            page.add_results(&mut timeline).map_err(|cause| page.damaged(cause))?;
        }
        Ok(timeline)
    }

    /// The totals of some pages, which must be in order.
    pub(crate) fn totals<'a>(pages: impl IntoIterator<Item = &'a Self>) -> Result<Totals, DamagedPage> {
        let mut totals = Totals::default();
        for page in pages {
            page.add_totals(&mut totals).map_err(|cause| page.damaged(cause))?;
        }
        Ok(totals)
    }

    fn add_results(&self, timeline: &mut Timeline) -> Result<(), Damaged> {
        let results: v1::Results = match packed::open(&self.results)? {
            (v1::RESULTS_VERSION, body) => packed::unpack(body)?,
            (version, _) => return Err(Damaged::Version(version)),
        };
        self.number.paste(results.balances, &mut timeline.balances, |close| close.0)?;
        self.number.paste(results.alerts, &mut timeline.alerts, Into::into)?;
        self.number.paste(results.recoveries, &mut timeline.recoveries, Into::into)
    }

    fn add_totals(&self, totals: &mut Totals) -> Result<(), Damaged> {
        let places: v1::Totals = match packed::open(&self.totals)? {
            (v1::TOTALS_VERSION, body) => packed::unpack(body)?,
            (version, _) => return Err(Damaged::Version(version)),
        };
        self.number.paste(places, totals, Into::into)
    }

    fn damaged(&self, cause: Damaged) -> DamagedPage {
        DamagedPage { from: self.number.first_day().max(Day::FIRST), cause }
    }
}

#[cfg(test)]
mod tests {
    use refold_protocol::Figures;

    use super::*;
    use crate::totals::{DayTotal, Moment};

    #[test]
    fn pages_hold_64_days_on_both_sides_of_1970() {
        for (day, number) in [("1970-01-01", 0), ("1970-03-05", 0), ("1970-03-06", 1), ("1969-12-31", -1)] {
            assert_eq!(PageNumber::of(day.parse().unwrap()), PageNumber(number), "{day}");
        }
    }

    #[test]
    fn version_1_keeps_its_bytes() {
        let [first, second] = ["2026-01-01", "2026-01-02"].map(|day| day.parse::<Day>().unwrap());
        let issued = DayTotal { movements: 1, counted_at: None, sum: (-50).into() };
        let counted = DayTotal { movements: 2, counted_at: Some(Moment::At { micros: 5 }), sum: 70.into() };
        let totals = Totals::from_iter([(first, issued), (second, counted)]);
        let timeline = Timeline {
            balances: ByDay::from_iter([(first, 50.into()), (second, 70.into())]),
            alerts: ByDay::from_iter([(first, Figures { close: 50.into(), threshold: Some(60.into()) })]),
            recoveries: ByDay::from_iter([(second, Figures { close: 70.into(), threshold: None })]),
        };
        let page = Page::pack(PageNumber(319), &totals, &timeline).unwrap();
        let hex = |bytes: &[u8]| bytes.iter().map(|byte| format!("{byte:02x}")).collect::<String>();
        assert_eq!(hex(&page.totals), "0102260100c701270201010a9802");
        assert_eq!(hex(&page.results), "010226c8012798020126c80101f0010127980200");
        assert_eq!(Page::totals([&page]), Ok(totals));
        assert_eq!(Page::results([&page]), Ok(timeline));
    }

    #[test]
    fn days_out_of_order_or_beyond_the_page_are_damage() {
        for (places, is_sound) in [([0, 63], true), ([0, 1], true), ([1, 0], false), ([1, 1], false), ([0, 64], false)]
        {
            let totals = places.map(|place: u8| (place, v1::DayTotal::from(DayTotal::default())));
            let totals = packed::pack(v1::TOTALS_VERSION, &totals[..]);
            let page = Page { number: PageNumber(0), totals, results: Vec::new() };
            assert_eq!(Page::totals([&page]).is_ok(), is_sound, "{places:?}");
        }
    }
}
