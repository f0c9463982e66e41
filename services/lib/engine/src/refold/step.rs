//! What a refold is given, and what it gives.

use std::collections::BTreeMap;

use itertools::Itertools;
use refold_protocol::{Change, Name, Timeline};

use crate::needs::History;
use crate::page::{Page, PageNumber};
use crate::tail::{KeyRow, Tail};
use crate::totals::{Leg, Span, Totals};
use crate::valuation::NetShift;

/// What has been loaded of one key so far.
#[derive(Debug, Default)]
pub(crate) struct Known {
    pub tail: Option<Tail>,
    pub legs: BTreeMap<Span, Vec<Leg>>,
    pub conflicts: Option<Vec<Name>>,
    pub history: Option<History>,
}

impl Known {
    /// The legs of some spans, once they have been loaded.
    pub fn legs_of(&self, spans: &[Span]) -> Option<Vec<&Leg>> {
        let mut legs = Vec::new();
        for span in spans {
            legs.extend(self.legs.get(span)?);
        }
        Some(legs)
    }
}

#[derive(Debug)]
pub(crate) enum Step {
    Needs(KeyNeed),
    Done(Box<Update>),
}

#[derive(Debug)]
pub(crate) enum KeyNeed {
    /// The row, and this many of the last pages.
    Pages(usize),
    Legs(Vec<Span>),
    Conflicts {
        from: Name,
        limit: usize,
    },
    History,
}

#[derive(Debug, Default)]
pub(crate) struct Update {
    pub row: KeyRow,
    /// The pages that differ from the stored ones, in order.
    pub pages: Vec<Page>,
    pub emptied_pages: Vec<PageNumber>,
    pub changes: Vec<Change>,
    /// For its item's valuation, unless the key is or was blocked.
    pub nets: Vec<NetShift>,
    pub days_folded: usize,
    pub was_blocked: bool,
    /// Its conflicts have ended, but the commit had no room to unblock it.
    pub awaits_rebuild: bool,
    /// Its results are known to follow from its totals.
    pub is_checked: bool,
    /// The records say something else than was derived from them before. That stands only if none is missing.
    pub doubts_records: bool,
    /// It restates what lost events had said.
    pub heals: bool,
}

impl Update {
    /// An update that changes no page.
    pub fn of(row: KeyRow) -> Box<Self> {
        Box::new(Self { row, ..Self::default() })
    }

    /// Packs the pages that a span touches, and keeps those that come out otherwise than they are stored.
    pub fn repack(&mut self, stored: &[Page], totals: &Totals, timeline: &Timeline, span: Span) {
        let days = totals.days().chain(timeline.balances.days());
        let days = days.chain(timeline.alerts.days()).chain(timeline.recoveries.days());
        let numbers = days.map(PageNumber::of).dedup().chain(stored.iter().map(|page| page.number));
        let touched = PageNumber::of(span.first)..=PageNumber::of(span.last);
        for number in numbers.filter(|number| touched.contains(number)).sorted().dedup() {
            let old = stored.binary_search_by_key(&number, |page| page.number).ok().map(|place| &stored[place]);
            match Page::pack(number, totals, timeline) {
                Some(page) if old == Some(&page) => {}
                Some(page) => self.pages.push(page),
                None => self.emptied_pages.push(number),
            }
        }
    }
}
