//! Which values have been restated between two commits, and what they were.
//!
//! One pass over the events in between names the items. Only those have their own events read back from the start.

use std::collections::{BTreeMap, BTreeSet};

use futures_util::TryStreamExt;
use itertools::Itertools;
use refold_engine::Span;
use refold_platform::Problem;
use refold_protocol::outbox::{Contents, Scan};
use refold_protocol::{Change, Commit, Day, DayValue, Instant, ItemFacts, Name};
use sqlx::PgConnection;

use super::report::Vantage;
use crate::past;
use crate::problems::damaged_history;
use crate::store::published::{self, Said, Trail};
use crate::store::{commits, outbox};

/// The items that may have been restated on some days.
#[derive(Default)]
pub struct Suspects {
    items: BTreeSet<Name>,
    /// Events are lost, which may have been about any item.
    is_any: bool,
}

impl Suspects {
    /// Looks at the events after the commit `since`. An item's own event counts, since it states the opening value.
    pub async fn find(db: &mut PgConnection, at: &Vantage, since: Commit, days: Span) -> Result<Self, Problem> {
        let after = sequence_at(db, at, since.max(at.head.unvalued_through())).await?;
        let through = sequence_at(db, at, at.commit).await?;
        let counts = |change: &Change| change.day().is_none_or(|day| days.days().contains(&day));

        let mut suspects = Self::default();
        let mut scan = Scan::after(after);
        let mut rows = outbox::between(db, at.head.id, after, through);
        while let Some(row) = rows.try_next().await? {
            match scan.read(row.after, row.through, &row.events).map_err(damaged_history)? {
                Contents::Events(runs) => {
                    let runs = runs.into_iter().filter(|run| run.is_of_item() && run.changes.iter().any(counts));
                    suspects.items.extend(runs.map(|run| run.key.item));
                }
                Contents::Lost => suspects.is_any = true,
            }
        }
        scan.reach(through).map_err(damaged_history)?;
        Ok(suspects)
    }

    pub fn include(&self, item: &Name) -> bool {
        self.is_any || self.items.contains(item)
    }
}

async fn sequence_at(db: &mut PgConnection, at: &Vantage, commit: Commit) -> Result<i64, Problem> {
    let standing = commits::standing(db, at.head.id, commit).await?;
    Ok(standing.ok_or_else(|| damaged_history(format!("the row of commit {commit} is missing")))?.sequence)
}

/// One item's facts at both commits.
#[derive(Default)]
pub struct Restated {
    pub then: ItemFacts,
    pub now: ItemFacts,
    /// The last commit in between that spoke of each day.
    last_stated: BTreeMap<Day, (Commit, Instant)>,
}

pub struct RestatedDay {
    pub day: Day,
    pub then: Option<DayValue>,
    pub now: Option<DayValue>,
    pub commit: Commit,
    pub committed_at: Instant,
}

impl Restated {
    pub async fn of(db: &mut PgConnection, at: &Vantage, since: Commit, item: &Name) -> Result<Self, Problem> {
        let mut restated = Self::default();
        let trail = Trail::of_item(db, &at.head, item).await?;
        let gaps = published::replay(db, at.head.id, &trail, at.commit, |said| restated.hear(said, since)).await?;
        for commit in [since, at.commit] {
            past::require_events(db, &at.head, trail.subject(), &gaps, commit).await?;
        }
        Ok(restated)
    }

    fn hear(&mut self, said: Said, since: Commit) {
        let Said { commit, committed_at, .. } = said;
        let changes = said.into_changes().collect_vec();
        if commit <= since {
            self.then.apply_all(changes.iter().cloned());
        } else {
            self.last_stated.extend(changes.iter().filter_map(Change::day).map(|day| (day, (commit, committed_at))));
        }
        self.now.apply_all(changes);
    }

    /// Those that differ, in order.
    pub fn days(&self, within: Span) -> impl Iterator<Item = RestatedDay> {
        let stated = self.last_stated.iter().filter(move |(day, _)| within.days().contains(day));
        let days = stated.map(|(&day, &(commit, committed_at))| RestatedDay {
            day,
            then: self.then.values.on(day),
            now: self.now.values.on(day),
            commit,
            committed_at,
        });
        days.filter(|day| day.then != day.now)
    }
}
