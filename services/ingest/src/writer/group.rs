//! One commit, from the locked head to the replies: admit, refold, store, answer.

use std::time::Duration;

use itertools::Itertools;
use refold_engine::{Admission, Input, Judged, Rules};
use refold_platform::Problem;
use refold_platform::idempotency::{self, Claim};
use refold_protocol::{CommitMark, Key, Outcome, Revision};
use sqlx::PgConnection;

use super::results::Results;
use super::{Answer, Failure, Write, reply};
use crate::store::commits::NewCommit;
use crate::store::ledgers::Head;
use crate::store::{keys, quarantine, records, settings};

pub struct Applied {
    /// One for each write.
    pub answers: Vec<Answer>,
    /// `None` if nothing was stored.
    pub commit: Option<CommitMark>,
    pub zone_changed: bool,
    pub tally: Tally,
}

/// A write that the engine has taken, by its place in the group.
pub(super) struct Taken<'a> {
    pub request: usize,
    pub write: &'a Write,
    pub judged: Vec<Judged>,
}

pub async fn apply(db: &mut PgConnection, mut head: Head, writes: &[Write]) -> Result<Applied, Failure> {
    let mut answers = recall(db, writes).await?;
    let mut admission = begin_admission(db, &head, writes).await?;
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

    let mut results = Results::new(&head);
    results.refold(db, &admitted.work).await?;

    let origins = writes.iter().map(|write| &write.origin).collect_vec();
    let set_aside =
        taken.iter().flat_map(|taken| taken.write.set_aside.iter().map(|record| (record, &taken.write.origin)));
    let set_aside = set_aside.collect_vec();
    records::insert(&mut results.writes, head.id, head.commit + 1, &admitted.records, &origins);
    settings::insert(&mut results.writes, head.id, head.commit + 1, &admitted.settings, &origins);
    let quarantined = quarantine::insert(db, head.id, head.commit + 1, &set_aside).await?;

    let mut commit = None;
    if quarantined || !admitted.records.is_empty() || !admitted.settings.is_empty() {
        let (records, settings) = (admitted.records.len(), admitted.settings.len());
        let new = NewCommit { backfill: writes[0].backfill, records, settings, ..NewCommit::default() };
        commit = Some(results.commit(db, &mut head, new).await?);
    }

    let replies = reply::written(db, &head, &taken, commit.as_ref(), &results.outbox).await?;
    let claimed = taken.iter().zip(&replies).filter_map(|(taken, reply)| Some((taken.write.claim.as_ref()?, reply)));
    idempotency::remember(db, &claimed.collect_vec()).await?;
    for (taken, reply) in taken.iter().zip(replies) {
        answers[taken.request] = Some(Ok(reply));
    }
    let tally = Tally::new(&taken, commit.map(|_| results.days_folded));
    Ok(Applied { answers: answers.into_iter().flatten().collect(), commit, zone_changed, tally })
}

/// The answer of each write whose idempotency key has been used.
async fn recall(db: &mut PgConnection, writes: &[Write]) -> sqlx::Result<Vec<Option<Answer>>> {
    let claims: Vec<&Claim> = writes.iter().flat_map(|write| &write.claim).collect();
    let mut recalled = idempotency::recall(db, &claims).await?.into_iter();
    Ok(writes.iter().map(|write| write.claim.as_ref().and_then(|_| recalled.next()?)).collect())
}

/// Loads what the engine must know to judge these writes.
async fn begin_admission(db: &mut PgConnection, head: &Head, writes: &[Write]) -> sqlx::Result<Admission> {
    let (mut ids, mut patched): (Vec<_>, Vec<(&Key, _)>) = Default::default();
    for write in writes {
        match &write.input {
            Input::Records(records) => ids.extend(records.iter().map(|incoming| {
                (&incoming.record.id, if incoming.auto_revision { Revision::LAST } else { incoming.record.revision })
            })),
            Input::Settings(patches) => patched.extend(patches.iter().map(|patch| (&patch.key, None))),
        }
    }
    ids.sort_unstable();
    ids.dedup_by_key(|(id, _)| *id);
    let records = records::from_revisions(db, head.id, &ids).await?;
    let keys = keys::load(db, head.id, &patched).await?;
    Ok(Admission::new(records, keys.into_iter().map(|stored| (stored.key, stored.row.state.settings))))
}

/// Figures for `/metrics`, held back until the commit is certain.
pub struct Tally {
    outcomes: [u64; Outcome::ALL.len()],
    requests: usize,
    /// `None` without a commit.
    days_folded: Option<usize>,
}

impl Tally {
    fn new(taken: &[Taken], days_folded: Option<usize>) -> Self {
        let mut outcomes = [0; Outcome::ALL.len()];
        for taken in taken {
            taken.judged.iter().for_each(|judged| outcomes[judged.outcome as usize] += 1);
            outcomes[Outcome::Quarantined as usize] += taken.write.set_aside.len() as u64;
        }
        Self { outcomes, requests: taken.len(), days_folded }
    }

    pub fn record(&self, took: Duration) {
        for (outcome, count) in Outcome::ALL.iter().zip(self.outcomes).filter(|(_, count)| *count > 0) {
            metrics::counter!("refold_records_total", "outcome" => outcome.as_str()).increment(count);
        }
        if let Some(days_folded) = self.days_folded {
            metrics::counter!("refold_days_refolded_total").increment(days_folded as u64);
            metrics::histogram!("refold_commit_requests").record(self.requests as f64);
            metrics::histogram!("refold_commit_records").record(self.outcomes.iter().sum::<u64>() as f64);
            metrics::histogram!("refold_commit_seconds").record(took);
        }
    }
}
