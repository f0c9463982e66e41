//! A key's tail: its row and its last pages. Nearly every write is near its key's end, and needs no more.
//!
//! This is the one place that knows which pages a refold needs. A store only ever answers "the last so many".

use refold_protocol::{Day, Figures, KeyState, Settings};

use crate::damage::Damage;
use crate::diff::first_difference;
use crate::fold::fold;
use crate::page::{Page, PageNumber};
use crate::totals::{Leg, Span};

/// A key's facts that have no day.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct KeyRow {
    pub state: KeyState,
    pub shortage: Option<Figures>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Tail {
    /// `None` for a new key.
    pub row: Option<KeyRow>,
    /// In order.
    pub pages: Vec<Page>,
    /// The key has no earlier page.
    pub is_whole: bool,
    /// Whether the log has settings for the key. With `last_named`, it shows a lost row.
    pub has_settings: bool,
    /// The last day on which any stored record names the key. It shows a lost last page.
    pub last_named: Option<Day>,
    /// The engine has made or checked these pages, and they have not been in the database since.
    pub is_checked: bool,
}

impl Tail {
    /// The page of an append, and the one whose close carries into it.
    pub const PAGES: usize = 2;
    /// More than any key has.
    pub const ALL_PAGES: usize = i16::MAX as usize;

    /// What a store found when it looked for the key's last `count` pages.
    pub fn read(
        row: Option<KeyRow>,
        pages: Vec<Page>,
        count: usize,
        has_settings: bool,
        last_named: Option<Day>,
    ) -> Self {
        Self { is_whole: pages.len() < count, row, pages, has_settings, last_named, is_checked: false }
    }

    /// What a read of the key's last `count` pages would give, and never fewer than [`Self::PAGES`]. `None` unless
    /// this can stand in for that.
    pub fn last(mut self, count: usize) -> Option<Self> {
        let serves = self.is_whole || self.pages.len() >= count;
        self.keep_last(count.max(Self::PAGES));
        serves.then_some(self)
    }

    fn keep_last(&mut self, count: usize) {
        let surplus = self.pages.len().saturating_sub(count);
        self.pages.drain(..surplus);
        self.is_whole &= surplus == 0;
    }

    /// How many last pages are sure to include one before `from`. `None` if these do, or there is none.
    pub(crate) fn pages_needed(&self, from: Day) -> Option<usize> {
        if self.is_whole {
            return None;
        }
        let Some(first) = self.pages.first() else { return Some(Self::PAGES) };
        let short_by = usize::try_from(first.number.0 - PageNumber::of(from).0).ok()?;
        Some(self.pages.len() + short_by + 1)
    }

    /// The tail once these pages are written and those deleted, with at most `kept` pages.
    pub(crate) fn updated(mut self, row: KeyRow, written: &[Page], emptied: &[PageNumber], kept: usize) -> Self {
        let is_rewritten = |old: &Page| written.binary_search_by_key(&old.number, |new| new.number).is_ok();
        self.pages.retain(|old| !is_rewritten(old) && emptied.binary_search(&old.number).is_err());
        self.is_whole &= written.len() <= kept;
        self.pages.extend(written.iter().rev().take(kept).cloned());
        self.pages.sort_by_key(|page| page.number);
        self.keep_last(kept);
        self.pages.shrink_to_fit();
        self.row = Some(row);
        self
    }

    /// The key's row, or `None` if nothing has ever named the key.
    pub fn row(&self) -> Result<Option<&KeyRow>, Damage> {
        if self.row.is_none() && (self.has_settings || self.last_named.is_some()) {
            return Err(Damage::NoRow);
        }
        Ok(self.row.as_ref())
    }

    /// The days after the last total on which records name the key. If one of them applies, a page is lost.
    pub fn unaccounted(&self) -> Result<Option<Span>, Damage> {
        let mut first = match self.pages.first() {
            Some(page) if !self.is_whole => page.number.first_day(),
            _ => Day::FIRST,
        };
        for page in self.pages.iter().rev() {
            if let Some(day) = Page::totals([page])?.days().last() {
                first = day.plus(1);
                break;
            }
        }
        Ok(self.last_named.filter(|last| first <= *last).map(|last| Span { first, last }))
    }

    /// Checks the pages of a key that is not blocked, given the applying legs of its [`Self::unaccounted`] days.
    pub fn check<'a>(&self, settings: &Settings, legs: impl IntoIterator<Item = &'a Leg>) -> Result<(), Damage> {
        if let Some(day) = legs.into_iter().map(|leg| leg.day).min() {
            return Err(Damage::Totals(day));
        }
        audit(settings, &self.pages, self.is_whole, Day::LAST)
    }
}

/// Checks that the results of adjacent pages follow from their totals, up to `last`. Unless they are the key's first
/// pages, the earliest serves only for its last close.
pub fn audit(settings: &Settings, pages: &[Page], are_first: bool, last: Day) -> Result<(), Damage> {
    let totals = Page::totals(pages)?;
    let timeline = Page::results(pages)?;
    let first = match pages.first() {
        _ if are_first => Day::FIRST,
        Some(page) => page.number.days().end().plus(1),
        None => return Ok(()),
    };
    let previous_close = timeline.close_before(first).unwrap_or(settings.opening);
    let folded = fold(settings, &totals, first, previous_close, |_, _| false);
    match first_difference(&timeline, &folded.timeline, Span { first, last }) {
        Some(day) => Err(Damage::Results(day)),
        None => Ok(()),
    }
}
