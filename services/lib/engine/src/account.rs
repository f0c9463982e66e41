//! One key's account for a period: its opening stock, and the movements that are posted to it in order.
//!
//! The pages say what the movements must come to, so an account that is opened from them can check itself.

use itertools::{EitherOrBoth, Itertools};
use refold_protocol::{Day, MovementType, Quantity, Summary, Timeline};

use crate::damage::Damage;
use crate::page::{Page, PageNumber};
use crate::totals::{Effect, Leg, Span, Totals};

#[derive(Clone, Debug)]
pub struct Account {
    period: Span,
    /// The first day whose movements must be posted. It may lie before the period.
    first_day: Day,
    /// Until all movements are posted, `closing` is the running balance.
    summary: Summary,
    posted: u64,
    expected: Option<Expected>,
}

/// What the pages say of the days that are to be posted.
#[derive(Clone, Copy, Debug)]
struct Expected {
    movements: u64,
    closing: Quantity,
    /// No movement lies before the period, and none is a count, so their order does not matter.
    is_summable: bool,
}

/// What one movement did to its key.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Posting {
    /// For a count, its variance.
    pub effect: Quantity,
    /// The stock just after it.
    pub balance: Quantity,
}

/// All the records that name a key on some days, whether they apply or not.
#[derive(Clone, Copy, Debug, Default)]
pub struct Sums {
    pub records: u64,
    pub received: Quantity,
    pub issued: Quantity,
    pub transferred_in: Quantity,
    pub transferred_out: Quantity,
    pub adjusted: Quantity,
}

impl Account {
    /// An account to which the key's whole history is posted. `opening` is the key's setting.
    pub fn from_start(opening: Quantity, period: Span) -> Self {
        let summary = Summary { opening, closing: opening, ..Summary::default() };
        Self { period, first_day: Day::FIRST, summary, posted: 0, expected: None }
    }

    /// How many of a key's pages, counted back from that of the period's end, reach to before the period.
    pub fn pages_needed(period: Span) -> usize {
        pages_of(period) + 1
    }

    /// So many do for a key that moved in the weeks before the period.
    pub fn pages_likely_needed(period: Span) -> usize {
        pages_of(Span { first: period.first.plus(-21), ..period })
    }

    /// For a key that is not blocked, given up to [`Self::pages_needed`] pages, in order.
    ///
    /// Posting starts right after the last active day before the period. If a movement applies in between, a page is
    /// lost, and the check fails.
    pub fn from_pages(opening: Quantity, pages: &[Page], period: Span) -> Result<Self, Damage> {
        let totals = Page::totals(pages)?;
        let timeline = Page::results(pages)?;
        let are_first = pages.len() < Self::pages_needed(period);
        check_closes(&totals, &timeline, are_first.then_some(opening))?;

        let first_day = match totals.within(..period.first).last() {
            Some((day, _)) => day.plus(1),
            None if are_first => Day::FIRST,
            None => pages[0].number.first_day(),
        };
        Ok(Self::expecting(opening, &totals, &timeline, first_day, period))
    }

    /// The same from any number of the last pages. `None` unless they hold an active day before the period.
    pub fn from_recent_pages(opening: Quantity, pages: &[Page], period: Span) -> Result<Option<Self>, Damage> {
        let totals = Page::totals(pages)?;
        let Some((last_before, _)) = totals.within(..period.first).last() else { return Ok(None) };
        let timeline = Page::results(pages)?;
        check_closes(&totals, &timeline, None)?;
        Ok(Some(Self::expecting(opening, &totals, &timeline, last_before.plus(1), period)))
    }

    fn expecting(opening: Quantity, totals: &Totals, timeline: &Timeline, first_day: Day, period: Span) -> Self {
        let within = totals.within(period.days());
        let expected = Expected {
            movements: within.iter().map(|(_, total)| total.movements).sum(),
            closing: timeline.close_before(period.last.plus(1)).unwrap_or(opening),
            is_summable: within.iter().all(|(_, total)| total.counted_at.is_none()),
        };
        let opening = timeline.close_before(period.first).unwrap_or(opening);
        Self { first_day, expected: Some(expected), ..Self::from_start(opening, period) }
    }

    /// For a blocked key, given all its pages up to the period's end. Its closes are frozen, but its totals keep up.
    pub fn from_totals(opening: Quantity, pages: &[Page], period: Span) -> Result<Self, Damage> {
        let totals = Page::totals(pages)?;
        let totals = totals.within(..=period.last);
        let expected = Expected {
            movements: totals.iter().map(|(_, total)| total.movements).sum(),
            closing: totals.iter().fold(opening, |close, (_, total)| total.close(close)),
            is_summable: false,
        };
        Ok(Self { expected: Some(expected), ..Self::from_start(opening, period) })
    }

    /// The days whose applying movements must be posted.
    pub fn days(&self) -> Span {
        Span { first: self.first_day, last: self.period.last }
    }

    /// Whether each of this many records on [`Self::days`] applies: the totals count only those that do.
    pub fn all_apply(&self, records: u64) -> bool {
        self.expected.is_some_and(|expected| expected.movements == records)
    }

    /// Posts all the movements at once, if their sums can stand in for them. Otherwise it changes nothing.
    #[must_use]
    pub fn post_sums(&mut self, sums: Sums) -> bool {
        let Sums { records, received, issued, transferred_in, transferred_out, adjusted } = sums;
        let closing = self.summary.opening + received - issued + transferred_in - transferred_out + adjusted;
        let agrees = self.expected.is_some_and(|expected| expected.is_summable && expected.closing == closing);
        if !agrees || !self.all_apply(records) {
            return false;
        }
        self.summary = Summary { received, issued, transferred_in, transferred_out, adjusted, closing, ..self.summary };
        self.posted = records;
        true
    }

    /// Posts the next movement, in the order of [`Leg::order`]. `is_arriving` marks a transfer's leg at `to_location`.
    /// One before the period only moves the opening, and gives `None`.
    pub fn post(&mut self, kind: MovementType, is_arriving: bool, leg: &Leg) -> Option<Posting> {
        let summary = &mut self.summary;
        let effect = match leg.effect {
            Effect::Add(quantity) => quantity,
            Effect::Count(counted) => counted - summary.closing,
        };
        summary.closing += effect;
        self.posted += 1;
        if leg.day < self.period.first {
            summary.opening = summary.closing;
            return None;
        }
        match kind {
            MovementType::Receipt => summary.received += effect,
            MovementType::Issue => summary.issued += -effect,
            MovementType::Transfer if is_arriving => summary.transferred_in += effect,
            MovementType::Transfer => summary.transferred_out += -effect,
            MovementType::Adjustment => summary.adjusted += effect,
            MovementType::Count => summary.count_variance += effect,
            MovementType::Cancel => {}
        }
        Some(Posting { effect, balance: summary.closing })
    }

    /// The period's figures, once all the movements are posted.
    pub fn summary(&self) -> Result<Summary, Damage> {
        match self.expected {
            Some(expected) if expected.movements != self.posted || expected.closing != self.summary.closing => {
                Err(Damage::Period(self.days()))
            }
            _ => Ok(self.summary),
        }
    }

    /// The same, whatever the pages say.
    pub fn unchecked_summary(&self) -> Summary {
        self.summary
    }
}

fn pages_of(span: Span) -> usize {
    usize::from(PageNumber::of(span.last).0.abs_diff(PageNumber::of(span.first).0)) + 1
}

/// Checks that each close follows from the one before. Without `opening`, the first is taken on trust.
fn check_closes(totals: &Totals, timeline: &Timeline, opening: Option<Quantity>) -> Result<(), Damage> {
    let mut previous = opening;
    for pair in totals.iter().merge_join_by(timeline.balances.iter(), |total, balance| total.0.cmp(&balance.0)) {
        match pair {
            EitherOrBoth::Both((day, total), (_, close)) => {
                if previous.is_some_and(|previous| total.close(previous) != *close) {
                    return Err(Damage::Results(*day));
                }
                previous = Some(*close);
            }
            EitherOrBoth::Left((day, _)) | EitherOrBoth::Right((day, _)) => return Err(Damage::Results(*day)),
        }
    }
    Ok(())
}

/// The day of the `nth` movement after the day `after`, if these pages hold that many.
pub fn day_of_movement(pages: &[Page], after: Day, nth: u64) -> Result<Option<Day>, Damage> {
    let mut movements = 0;
    for (day, total) in Page::totals(pages)?.within(after.plus(1)..) {
        movements += total.movements;
        if movements >= nth {
            return Ok(Some(*day));
        }
    }
    Ok(None)
}
