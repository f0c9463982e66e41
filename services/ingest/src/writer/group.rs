//! One commit, from the head to the replies: admit, refold, store, answer.

use itertools::Itertools;
use refold_engine::{Admission, Admitted, Judged, Rules};
use refold_platform::Problem;
use refold_platform::idempotency::{self, Claim};
use sqlx::{PgConnection, PgPool};
use uuid::Uuid;

use super::pieces::{Outlet, Queue};
use super::results::Results;
use super::tails::Tails;
use super::tally::Tally;
use super::{Answer, Failure, Write, admit, reply};
use crate::store::commits::{Closing, NewCommit};
use crate::store::ledgers::Head;
use crate::store::{Writes, quarantine, records, settings};

/// How a group reaches the database.
#[derive(Clone, Copy)]
pub enum Way<'a> {
    /// Reads without the lock, and leaves one statement unsent that stores it all. Every write must be plain.
    Unlocked,
    /// In a transaction that holds the lock.
    Locked,
    /// The same, but a connection from this pool reads pages while the transaction inserts the records.
    Overlapped(&'a PgPool),
}

pub struct Applied {
    /// One for each write.
    pub answers: Vec<Answer>,
    /// The head's stamp before the group, and the head after it.
    pub found: Uuid,
    pub head: Head,
    pub tails: Tails,
    pub unsent: Option<Closing>,
    pub zone_changed: bool,
    pub tally: Tally,
}

impl Applied {
    pub fn is_a_commit(&self) -> bool {
        self.head.stamp != self.found
    }
}

/// A write that the engine has taken, by its place in the group.
pub(super) struct Taken<'a> {
    pub request: usize,
    pub write: &'a Write,
    pub judged: Vec<Judged>,
}

pub async fn apply(
    db: &mut PgConnection,
    mut head: Head,
    tails: Tails,
    writes: &[Write],
    way: Way<'_>,
) -> Result<Applied, Failure> {
    let found = head.stamp;
    let mut answers = recall(db, writes).await?;
    // The closing statement can look for ids itself, which saves a round trip whenever they are indeed new.
    let unseen = if matches!(way, Way::Unlocked) { admit::first_revisions(writes) } else { None };
    let mut admission = if unseen.is_some() { Admission::default() } else { admit::begin(db, &head, writes).await? };
    let (mut taken, mut zone_changed) = (Vec::with_capacity(writes.len()), false);
    for (request, (write, answer)) in
        writes.iter().zip(&mut answers).enumerate().filter(|(_, (_, answer))| answer.is_none())
    {
        if write.zone.as_ref().is_some_and(|zone| *zone != head.time_zone) {
            zone_changed = true;
            *answer = Some(Err(Problem::unavailable(
                "time_zone_changed",
                "the ledger's zone has just changed; send this again",
            )));
            continue;
        }
        let closed_through = head.closed_through.filter(|_| write.origin.override_reason.is_none());
        match admission.admit(request, &write.input, Rules { reject_conflicts: write.reject_conflicts, closed_through })
        {
            Ok(judged) => taken.push(Taken { request, write, judged }),
            Err(refusal) => *answer = Some(Err(reply::refused(write, refusal))),
        }
    }
    let admitted = admission.finish();
    let mut results = refold(db, &head, tails, writes, &admitted, way).await?;

    let set_aside =
        taken.iter().flat_map(|taken| taken.write.set_aside.iter().map(|record| (record, &taken.write.origin)));
    let quarantined = quarantine::insert(db, head.id, head.commit + 1, &set_aside.collect_vec()).await?;

    let (records, settings) = (admitted.records.len(), admitted.settings.len());
    let new = NewCommit {
        backfill: writes[0].backfill,
        records,
        settings,
        unseen: unseen.as_deref().unwrap_or_default(),
        ..NewCommit::default()
    };
    let is_a_commit = quarantined || records + settings > 0;
    let (mark, unsent) = match (is_a_commit.then(|| results.close(&mut head, new)), way) {
        // The replies name blocked keys, and those are read back from what has been stored.
        (_, Way::Unlocked) if head.blocked_keys > 0 => return Err(Failure::NeedsLock),
        // Without a closing statement, nothing would look for the unseen ids.
        (None, _) if unseen.is_some() => return Err(Failure::NeedsLock),
        (Some(closing), Way::Locked | Way::Overlapped(_)) => (Some(closing.store_locked(db).await?), None),
        (closing, _) => (None, closing),
    };

    let replies = reply::written(db, &head, &taken, mark.as_ref(), &results.outbox).await?;
    let claimed = taken.iter().zip(&replies).filter_map(|(taken, reply)| Some((taken.write.claim.as_ref()?, reply)));
    idempotency::remember(db, &claimed.collect_vec()).await?;
    for (taken, reply) in taken.iter().zip(replies) {
        answers[taken.request] = Some(Ok(reply));
    }
    let tally = Tally::new(&taken, is_a_commit.then_some(results.days_folded));
    Ok(Applied {
        answers: answers.into_iter().flatten().collect(),
        found,
        head,
        tails: results.tails,
        unsent,
        zone_changed,
        tally,
    })
}

/// Refolds the keys. The input and the results are then stored, or wait for the commit's last statement.
async fn refold(
    db: &mut PgConnection,
    head: &Head,
    tails: Tails,
    writes: &[Write],
    admitted: &Admitted,
    way: Way<'_>,
) -> Result<Results, Failure> {
    let origins = writes.iter().map(|write| &write.origin).collect_vec();
    let add_input = |to: &mut Writes| {
        records::insert(to, head.commit + 1, &admitted.records, &origins);
        settings::insert(to, head.commit + 1, &admitted.settings, &origins);
    };
    let mut results = Results::new(head, tails);
    if let Way::Overlapped(readers) = way {
        // The lock keeps the ledger still, so another connection reads what this one would have.
        let (mut reader, (outlet, queue)) = (readers.acquire().await?, Queue::new());
        add_input(&mut results.writes);
        let (refolded, stored) =
            tokio::join!(results.refold(&mut reader, &admitted.work, outlet), queue.store(db, head.id));
        stored?;
        refolded?;
    } else {
        let outlet = if matches!(way, Way::Locked) { Outlet::Transaction } else { Outlet::None };
        results.refold(db, &admitted.work, outlet).await?;
        add_input(&mut results.writes);
    }
    Ok(results)
}

/// The answer of each write whose idempotency key has been used.
async fn recall(db: &mut PgConnection, writes: &[Write]) -> sqlx::Result<Vec<Option<Answer>>> {
    let claims: Vec<&Claim> = writes.iter().flat_map(|write| &write.claim).collect();
    let mut recalled = idempotency::recall(db, &claims).await?.into_iter();
    Ok(writes.iter().map(|write| write.claim.as_ref().and_then(|_| recalled.next()?)).collect())
}
