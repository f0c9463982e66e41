//! What each write of a group is answered.

use axum::http::StatusCode;
use itertools::Itertools;
use refold_engine::{Input, Refusal};
use refold_platform::Problem;
use refold_platform::http::Reply;
use refold_protocol::{CommitMark, Event, FieldError, Incoming, Invalid, Key, Outcome, outbox};
use sqlx::PgConnection;

use super::Write;
use super::group::Taken;
use crate::replies::{RecordResult, RecordsWritten, Written};
use crate::store::keys;
use crate::store::ledgers::Head;

const MAX_LISTED_EVENTS: usize = 10_000;

pub(super) fn refused(write: &Write, refusal: Refusal) -> Problem {
    let closed = "an admin can add ?override=<reason>";
    let (status, code, index, field, advice) = match &refusal {
        Refusal::Conflict { index, .. } => {
            (StatusCode::CONFLICT, "conflict", index, "revision", "send a higher revision")
        }
        Refusal::ClosedMovement { index, .. } => (StatusCode::CONFLICT, "period_closed", index, "occurred_at", closed),
        Refusal::ClosedSettings { index, .. } => {
            let advice = "date a threshold with threshold_from, or an admin can add ?override=<reason>";
            (StatusCode::CONFLICT, "period_closed", index, "", advice)
        }
        Refusal::LastRevision { index, .. } => {
            (StatusCode::CONFLICT, "last_revision", index, "revision", "use a new id")
        }
        Refusal::Invalid(error) => {
            return Problem::of_fields(StatusCode::UNPROCESSABLE_ENTITY, "invalid_records", vec![error.clone()]);
        }
    };
    let error = Invalid::new(code, format!("{refusal}; {advice}")).in_field(field);
    Problem::of_fields(status, code, vec![FieldError { index: write.index_of(*index), ..error }])
}

/// A reply for each taken write. `head` is the ledger after the commit.
pub(super) async fn written(
    db: &mut PgConnection,
    head: &Head,
    taken: &[Taken<'_>],
    commit: Option<&CommitMark>,
    outbox: &[outbox::Row],
) -> sqlx::Result<Vec<Reply>> {
    let mut blocked = blocked_keys(db, head, taken).await?.into_iter().peekable();
    let reply = |taken: &Taken| {
        let blocked =
            blocked.peeking_take_while(|(request, _)| *request == taken.request).map(|(_, key)| key).collect();
        let mut written =
            Written { commit: head.commit, sequence: head.sequence, blocked, events: None, more_events: None };
        if taken.write.include_events {
            let mut events = commit.into_iter().flat_map(|mark| events(mark, outbox));
            written.events = Some(events.by_ref().take(MAX_LISTED_EVENTS).collect());
            written.more_events = Some(events.next().is_some());
        }
        match &taken.write.input {
            Input::Records(records) => Reply::ok(&RecordsWritten { written, results: results(taken, records) }),
            Input::Settings(_) => Reply::ok(&written),
        }
    };
    Ok(taken.iter().map(reply).collect())
}

async fn blocked_keys(db: &mut PgConnection, head: &Head, taken: &[Taken<'_>]) -> sqlx::Result<Vec<(usize, Key)>> {
    if head.blocked_keys == 0 {
        return Ok(Vec::new());
    }
    let (mut ids, mut named) = (Vec::new(), Vec::new());
    for Taken { request, write, .. } in taken {
        match &write.input {
            Input::Records(records) => {
                ids.extend(records.iter().map(|incoming| (*request, &incoming.record.id)).unique())
            }
            Input::Settings(patches) => named.extend(patches.iter().map(|patch| (*request, &patch.key))),
        }
    }
    keys::blocked(db, head.id, &ids, &named).await
}

fn events(mark: &CommitMark, rows: &[outbox::Row]) -> impl Iterator<Item = Event> {
    rows.iter().flat_map(|row| {
        let Ok(outbox::Contents::Events(changes)) = outbox::read(&row.events) else { return Vec::new() };
        Event::all(mark, row.after, &changes).collect_vec()
    })
}

/// The valid records' outcomes, with the quarantined ones back in their places.
fn results(taken: &Taken, records: &[Incoming]) -> Vec<RecordResult> {
    let mut valid = records.iter().zip(&taken.judged);
    let mut set_aside = taken.write.set_aside.iter().peekable();
    let result = |index| match set_aside.next_if(|record| record.index == index) {
        Some(record) => Some(RecordResult {
            id: record.id.clone(),
            revision: None,
            outcome: Outcome::Quarantined,
            errors: record.errors.clone(),
        }),
        None => valid.next().map(|(incoming, judged)| RecordResult {
            id: Some(incoming.record.id.clone()),
            revision: Some(judged.revision),
            outcome: judged.outcome,
            errors: Vec::new(),
        }),
    };
    (0..taken.write.len()).filter_map(result).collect()
}
