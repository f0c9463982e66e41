//! Step 3: store a prepared commit, and what goes with it.

use refold_api::ingest::{RerunAction, RerunsQueued};
use refold_engine::{Input, Prepared, Rebuild};
use refold_protocol::Instant;
use sqlx::PgConnection;

use super::answer::replies_to_keep;
use super::failure::Failure;
use super::footprint::footprint;
use super::session::Session;
use super::stored::Stored;
use super::write::Write;
use crate::store::commits::NewCommit;
use crate::store::jobs::Done;
use crate::store::reruns::NewRerun;
use crate::store::{quarantine, reruns};

/// `None` if the session turns out to be stale. A dry run stores nothing, and is told what it would have.
pub async fn store(
    session: &mut Session<'_>,
    writes: &[&Write],
    prepared: &Prepared,
) -> Result<Option<Stored>, Failure> {
    if session.is_optimistic() && is_beyond_one_statement(writes, prepared) {
        return Ok(None);
    }
    let before = session.head.clone();
    if !prepared.is_commit {
        // Only a commit checks the ids that were assumed to be new.
        let is_sound = prepared.assumed_new_ids.is_empty() && session.is_current().await?;
        return Ok(is_sound.then(|| Stored::at(before)));
    }

    let after = before.after(prepared);
    let backfill = writes[0].options.backfill;
    if writes[0].options.dry_run {
        return Ok(Some(Stored::by_commit(after, Instant::now(), backfill)));
    }

    let origins = Write::origins(writes);
    // A transaction keeps its replies later, since some of them tell what it has stored.
    let replies = if session.is_optimistic() { replies_to_keep(writes, prepared, &after) } else { Vec::new() };
    let footprint = footprint(writes, prepared, &before).filter(|_| !session.stores_in_pieces());
    let new = NewCommit {
        before: &before,
        after: &after,
        prepared,
        origins: &origins,
        backfill,
        replies: &replies,
        footprint: footprint.as_deref(),
        may_rebase: session.is_optimistic() && footprint.is_some() && writes.iter().all(|write| write.may_be_rebased()),
    };
    let Some(commit) = session.store_commit(&new).await? else { return Ok(None) };
    let mut stored = Stored::by_commit(commit.applied_to(&after), commit.committed_at, backfill);
    if let Some(transaction) = session.transaction() {
        quarantine_invalid(transaction, writes, &new).await?;
        finish_rerun(transaction, writes[0], &new, commit.committed_at).await?;
        queue_unblocking(transaction, &new).await?;
        stored.rebuilds = queue_after_duplicate(transaction, writes[0], &new).await?;
    }
    Ok(Some(stored))
}

/// Rebuilds are queued with their commit. And only a commit checks that an Idempotency-Key is new, so a write that has
/// no part in one may be a repeat, whose first reply must be looked for.
fn is_beyond_one_statement(writes: &[&Write], prepared: &Prepared) -> bool {
    let mut keyed = writes.iter().zip(&prepared.verdicts).filter(|(write, _)| write.claim.is_some());
    !prepared.rebuilds.is_empty() || keyed.any(|(_, verdict)| verdict.is_err() || !prepared.is_commit)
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
