//! Tells a key's corrections from its ordinary writes.
//!
//! A movement corrects when it replaces an earlier revision, or when it is late: dated before both the day of its commit
//! and the key's last active day. Settings correct when they change a day that has passed, of a key that has moved.

use std::collections::BTreeMap;

use futures_util::TryStreamExt;
use refold_api::ingest::{CorrectedMovement, CorrectedSettings, Correction};
use refold_protocol::{ChangeKind, Commit, Day, Instant, Key, Settings};
use sqlx::PgConnection;

use crate::store::corrections::{self, Step};
use crate::store::ledgers::Head;
use crate::store::settings;

const MOVEMENTS_NAMED: usize = 20;

/// The last so many corrections before a commit.
struct Latest {
    before: Commit,
    limit: usize,
    by_commit: BTreeMap<Commit, Correction>,
}

impl Latest {
    fn note(&mut self, commit: Commit, committed_at: Instant, describe: impl FnOnce(&mut Correction)) {
        if commit >= self.before {
            return;
        }
        let blank =
            Correction { commit, committed_at, movements: Vec::new(), movement_count: 0, settings: None, rerun: None };
        describe(self.by_commit.entry(commit).or_insert(blank));
        if self.by_commit.len() > self.limit {
            self.by_commit.pop_first();
        }
    }
}

/// The last `limit` of them before a commit, the latest first.
pub async fn of_key(
    db: &mut PgConnection,
    head: &Head,
    key: &Key,
    before: Commit,
    limit: usize,
) -> sqlx::Result<Vec<Correction>> {
    let mut latest = Latest { before, limit, by_commit: BTreeMap::new() };
    if let Some(first_moved) = note_movements(db, head, key, &mut latest).await? {
        note_settings(db, head, key, first_moved, &mut latest).await?;
    }
    let mut reruns = corrections::reruns(db, head.id, key);
    while let Some(rerun) = reruns.try_next().await? {
        latest.note(rerun.commit, rerun.finished_at, |correction| correction.rerun = Some(rerun.id));
    }
    Ok(latest.by_commit.into_values().rev().collect())
}

/// Gives the commit of the key's first movement.
async fn note_movements(
    db: &mut PgConnection,
    head: &Head,
    key: &Key,
    latest: &mut Latest,
) -> sqlx::Result<Option<Commit>> {
    let mut movements_by_day = BTreeMap::<Day, u64>::new();
    let mut first_moved = None;
    let mut commit = 0;
    let mut last_day_before_commit = None;
    let mut steps = corrections::steps(db, head.id, key);
    while let Some(step) = steps.try_next().await? {
        if step.commit != commit {
            commit = step.commit;
            last_day_before_commit = movements_by_day.keys().next_back().copied();
        }
        if let Some(day) = step.earlier_day
            && let Some(movements) = movements_by_day.remove(&day).filter(|movements| *movements > 1)
        {
            movements_by_day.insert(day, movements - 1);
        }
        if let Some(day) = step.day {
            *movements_by_day.entry(day).or_default() += 1;
            first_moved.get_or_insert(commit);
        }

        let today = head.time_zone.day_of(step.committed_at);
        let Some(change) = change_of(&step, last_day_before_commit.map(|last| last.min(today))) else { continue };
        latest.note(commit, step.committed_at, |correction| {
            correction.movement_count += 1;
            if correction.movements.len() < MOVEMENTS_NAMED {
                let Step { id, revision, sender, .. } = step;
                correction.movements.push(CorrectedMovement { id, revision, change, sender });
            }
        });
    }
    Ok(first_moved)
}

/// `None` unless the step corrects the key. One that starts a conflict does not: it freezes the key as it was.
fn change_of(step: &Step, late_before: Option<Day>) -> Option<ChangeKind> {
    let day = step.day.or(step.earlier_day).filter(|_| !step.is_contested)?;
    match step.was_contested {
        None => (day < late_before?).then_some(ChangeKind::Added),
        Some(true) => Some(ChangeKind::Resolved),
        Some(false) if step.is_cancel => Some(ChangeKind::Cancelled),
        Some(false) => Some(ChangeKind::Amended),
    }
}

async fn note_settings(
    db: &mut PgConnection,
    head: &Head,
    key: &Key,
    first_moved: Commit,
    latest: &mut Latest,
) -> sqlx::Result<()> {
    let mut earlier = Settings::default();
    let mut history = settings::history(db, head.id, Some(key), head.commit);
    while let Some(stored) = history.try_next().await? {
        let then = std::mem::replace(&mut earlier, stored.settings.clone());
        let today = head.time_zone.day_of(stored.receipt.committed_at);
        if stored.receipt.commit > first_moved && differ_before(&then, &stored.settings, today) {
            latest.note(stored.receipt.commit, stored.receipt.committed_at, |correction| {
                // One commit may hold several requests.
                let then = correction.settings.take().map_or(then, |first| first.then);
                correction.settings = Some(CorrectedSettings { then, now: stored.settings });
            });
        }
    }
    Ok(())
}

fn differ_before(then: &Settings, now: &Settings, today: Day) -> bool {
    let changes = then.threshold_changes.iter().chain(&now.threshold_changes);
    let mut past_days = changes.map(|change| change.from).filter(|day| *day < today);
    then.opening != now.opening
        || then.threshold != now.threshold
        || past_days.any(|day| then.threshold_on(day) != now.threshold_on(day))
}
