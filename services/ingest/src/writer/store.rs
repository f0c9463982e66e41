//! Step 3: store a prepared commit, and what goes with it.

use refold_api::ingest::{RerunAction, RerunsQueued};
use refold_engine::{Input, Prepared, Rebuild};
use refold_protocol::{CommitMark, Instant};
use sqlx::PgConnection;

use super::failure::Failure;
use super::session::Session;
use super::write::Write;
use crate::store::commits::NewCommit;
use crate::store::jobs::Done;
use crate::store::ledgers::Head;
use crate::store::reruns::NewRerun;
use crate::store::{quarantine, reruns};

pub struct Stored {
    /// As the group leaves it.
    pub head: Head,
    /// `None` if there was nothing to commit.
    pub mark: Option<CommitMark>,
    /// The rebuilds that follow a `duplicate`.
    pub rebuilds: RerunsQueued,
}

/// `None` if the session turns out to be stale. A dry run stores nothing, and is told what it would have.
pub async fn store(
    session: &mut Session<'_>,
    writes: &[&Write],
    prepared: &Prepared,
) -> Result<Option<Stored>, Failure> {
    let before = session.head.clone();
    let mut stored = Stored { head: before.clone(), mark: None, rebuilds: RerunsQueued::default() };
    if !prepared.is_commit {
        // Only a commit checks the ids that were assumed to be new.
        let is_sound = prepared.assumed_new_ids.is_empty() && session.is_current().await?;
        return Ok(is_sound.then_some(stored));
    }

    let after = before.after(prepared);
    let origins: Vec<_> = writes.iter().map(|write| write.options.origin.clone()).collect();
    let backfill = writes[0].options.backfill;
    let new = NewCommit { before: &before, after: &after, prepared, origins: &origins, backfill };
    let mark = |committed_at| CommitMark {
        commit: after.commit,
        commit_id: after.stamp,
        committed_at,
        sequence: after.sequence,
        backfill,
    };
    if writes[0].options.dry_run {
        return Ok(Some(Stored { mark: Some(mark(Instant::now())), head: after, ..stored }));
    }

    let Some(committed_at) = session.store_commit(&new).await? else { return Ok(None) };
    if let Some(transaction) = session.transaction() {
        quarantine_invalid(transaction, writes, &new).await?;
        finish_rerun(transaction, writes[0], &new, committed_at).await?;
        queue_unblocking(transaction, &new).await?;
        stored.rebuilds = queue_after_duplicate(transaction, writes[0], &new).await?;
    }
    Ok(Some(Stored { mark: Some(mark(committed_at)), head: after, ..stored }))
}

async fn quarantine_invalid(db: &mut PgConnection, writes: &[&Write], new: &NewCommit<'_>) -> sqlx::Result<()> {
    let mut records = Vec::new();
    for (write, verdict) in writes.iter().zip(&new.prepared.verdicts) {
        if verdict.is_ok() {
            records.extend(write.set_aside.iter().map(|record| (record, &write.options.origin)));
        }
    }
    quarantine::insert(db, new.after.id, new.after.commit, &records).await
}

async fn finish_rerun(
    db: &mut PgConnection,
    write: &Write,
    new: &NewCommit<'_>,
    committed_at: Instant,
) -> Result<(), Failure> {
    let Some(lease) = write.lease else { return Ok(()) };
    let done = Done {
        commit: new.after.commit,
        committed_at,
        events: new.after.sequence - new.before.sequence,
        locked_day_changed: new.prepared.first_day_changed.filter(|day| Some(*day) <= new.after.closed_through),
        healed: new.prepared.heals,
    };
    if lease.finish(db, done).await? { Ok(()) } else { Err(Failure::TakenOver) }
}

async fn queue_unblocking(db: &mut PgConnection, new: &NewCommit<'_>) -> sqlx::Result<()> {
    let mut keys = Vec::new();
    for rebuild in &new.prepared.rebuilds {
        if let Rebuild::ToUnblock(key) = rebuild {
            keys.push(key.clone());
        }
    }
    if !keys.is_empty() {
        let reason = format!("its last conflict ended in commit {}, which had no room to unblock it", new.after.commit);
        reruns::enqueue(db, new.after.id, &keys, NewRerun::rebuild(&reason, None)).await?;
    }
    Ok(())
}

async fn queue_after_duplicate(
    db: &mut PgConnection,
    write: &Write,
    new: &NewCommit<'_>,
) -> sqlx::Result<RerunsQueued> {
    let mut queued = RerunsQueued::default();
    let Input::Duplicate(duplicate) = &write.input else { return Ok(queued) };
    for rebuild in &new.prepared.rebuilds {
        let Rebuild::AfterDuplicate { key, from } = rebuild else { continue };
        let rerun = NewRerun {
            action: RerunAction::Duplicate,
            from: Some(*from),
            movement: Some(&duplicate.id),
            reason: duplicate.reason.as_deref(),
            sender: write.options.origin.sender.as_ref(),
        };
        let ids = reruns::enqueue(db, new.after.id, std::slice::from_ref(key), rerun).await?;
        queued.data.extend(reruns::queued(db, new.after.id, &ids).await?.data);
        queued.count += 1;
    }
    Ok(queued)
}
