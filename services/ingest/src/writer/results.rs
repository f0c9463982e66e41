//! Refolds the keys of one commit: loads what the engine needs, saves what it decides, and packs the events.

use std::collections::BTreeMap;

use itertools::Itertools;
use refold_engine::{Depth, KeyRow, Page, PageNumber, PageSpan, Stored, Work, refold};
use refold_protocol::{Commit, Day, Key, KeyChanges, KeyState, MAX_FACTS, Sequence, outbox};
use sqlx::PgConnection;

use super::Failure;
use super::pieces::Outlet;
use super::tails::Tails;
use crate::store::commits::{Closing, NewCommit};
use crate::store::ledgers::Head;
use crate::store::records::Days;
use crate::store::{LedgerId, Writes, keys, published, records, settings};

/// A large commit goes in pieces. That bounds its memory, and its silences, which the server would take for a freeze.
const KEYS_AT_ONCE: usize = 512;
const DAYS_AT_ONCE: usize = 20_000;
/// Work that needs no pages still reads the last ones, so that the key's tail is known afterwards.
const LAST_PAGES: PageSpan = PageSpan { first: PageNumber(i16::MAX), last_touched: PageNumber(i16::MAX) };

#[derive(Default)]
pub struct Results {
    ledger: LedgerId,
    last_commit: Commit,
    after: Sequence,
    /// The last piece waits here, to go in one statement with the rest of the commit.
    pub writes: Writes,
    pub tails: Tails,
    pub outbox: Vec<outbox::Row>,
    pub facts: usize,
    pub days_folded: usize,
    blocked_keys: i64,
}

impl Results {
    pub fn new(head: &Head, tails: Tails) -> Self {
        Self { ledger: head.id, last_commit: head.commit, after: head.sequence, tails, ..Self::default() }
    }

    /// The statement that stores whatever is still unsaved, with the events and the new head.
    pub fn close(&mut self, head: &mut Head, new: NewCommit) -> Closing {
        let new = NewCommit { blocked_keys: self.blocked_keys, ..new };
        Closing::new(std::mem::take(&mut self.writes), head, new, &self.outbox)
    }

    /// `db` must not see the commit's own records yet: the engine adds them itself.
    pub async fn refold(
        &mut self,
        db: &mut PgConnection,
        work: &BTreeMap<Key, Work>,
        outlet: Outlet,
    ) -> Result<(), Failure> {
        for some in work.iter().collect_vec().chunks(KEYS_AT_ONCE) {
            outlet.take(db, self.ledger, &mut self.writes).await?;
            let loaded = self.load(db, some).await?;
            self.save(db, some, loaded, &outlet).await?;
        }
        Ok(())
    }

    /// The same path, but a rerun compares with what was published, because the pages are what it doubts.
    pub async fn rerun(
        &mut self,
        db: &mut PgConnection,
        id: i64,
        key: &Key,
        from: Option<Day>,
        depth: Depth,
    ) -> Result<(), Failure> {
        let work = [(key, &Work::rerun(id, from, depth))];
        let mut loaded = self.load(db, &work).await?;
        let stored = &mut loaded[0].stored;
        stored.published = Some(published::facts(db, self.ledger, key, self.last_commit).await?);
        if depth == Depth::Records {
            let settings = settings::latest(db, self.ledger, key).await?;
            stored.recorded_state =
                Some(KeyState::new(settings, records::conflicts_on(db, self.ledger, key).await?, None));
        }
        self.save(db, &work, loaded, &Outlet::Transaction).await
    }

    /// What is stored of each key, in the order of `work`, which is sorted.
    async fn load(&self, db: &mut PgConnection, work: &[(&Key, &Work)]) -> sqlx::Result<Vec<Loaded>> {
        let (mut loaded, mut spans, mut days) = (Vec::with_capacity(work.len()), Vec::new(), Vec::new());
        for (place, &(key, work)) in work.iter().enumerate() {
            let needs = work.needs();
            let span = needs.pages.unwrap_or(LAST_PAGES);
            let stored = self.tails.get(key, span).unwrap_or_else(|| {
                spans.push((key, Some(span)));
                Stored::default()
            });
            loaded.push(Loaded { span, stored });
            days.extend(needs.legs.iter().map(|days| Days { place, key, first: *days.start(), last: *days.end() }));
        }
        for found in keys::load(db, self.ledger, &spans).await? {
            let stored = &mut loaded[work.partition_point(|(key, _)| **key < found.key)].stored;
            (stored.row, stored.pages) = (Some(found.row), found.pages);
        }
        for (place, leg) in records::legs(db, self.ledger, &days).await? {
            loaded[place].stored.legs.push(leg);
        }
        Ok(loaded)
    }

    async fn save(
        &mut self,
        db: &mut PgConnection,
        work: &[(&Key, &Work)],
        loaded: Vec<Loaded>,
        outlet: &Outlet,
    ) -> Result<(), Failure> {
        let mut unsaved = Unsaved::default();
        for (&(key, work), Loaded { span, stored }) in work.iter().zip(loaded) {
            let update = refold(work, &stored).map_err(|page| Failure::Damaged { key: key.clone(), page })?;
            self.days_folded += update.days_folded;
            self.facts += update.changes.len();
            if self.facts > MAX_FACTS {
                return Err(Failure::TooMuchWork);
            }
            let blocked = |row: &KeyRow| i64::from(row.state.is_blocked());
            let was_blocked = stored.row.as_ref().map_or(0, blocked);
            self.tails.change(key, span, stored, &update);
            if let Some(row) = update.row {
                self.blocked_keys += blocked(&row) - was_blocked;
                unsaved.rows.push((key, row));
            }
            unsaved.days += update.days_folded;
            unsaved.pages.extend(update.pages.into_iter().map(|page| (key, page)));
            unsaved.emptied.extend(update.emptied_pages.into_iter().map(|number| (key, number)));
            if !update.changes.is_empty() {
                unsaved.changes.push(KeyChanges {
                    key: key.clone(),
                    cause: work.cause.clone(),
                    changes: update.changes,
                });
            }
            if unsaved.days > DAYS_AT_ONCE {
                self.stage(std::mem::take(&mut unsaved));
                outlet.take(db, self.ledger, &mut self.writes).await?;
            }
        }
        self.stage(unsaved);
        Ok(())
    }

    fn stage(&mut self, unsaved: Unsaved<'_>) {
        let after = self.outbox.last().map_or(self.after, |row| row.through);
        self.outbox.extend(outbox::rows(after, &unsaved.changes));
        keys::save_rows(&mut self.writes, &unsaved.rows);
        keys::save_pages(&mut self.writes, &unsaved.pages);
        keys::delete_pages(&mut self.writes, &unsaved.emptied);
    }
}

/// What is stored of a key, and the span that it was read for.
struct Loaded {
    span: PageSpan,
    stored: Stored,
}

#[derive(Default)]
struct Unsaved<'a> {
    rows: Vec<(&'a Key, KeyRow)>,
    pages: Vec<(&'a Key, Page)>,
    emptied: Vec<(&'a Key, PageNumber)>,
    changes: Vec<KeyChanges>,
    days: usize,
}
