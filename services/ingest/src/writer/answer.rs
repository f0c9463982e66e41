//! Step 4: what each write of a group is answered.

use axum::http::StatusCode;
use itertools::Itertools;
use refold_api::ingest::{RecordResult, RecordsWritten, Written};
use refold_engine::{Accepted, Input, Judged, KEPT_EVENTS, Prepared, Refusal};
use refold_platform::Problem;
use refold_platform::http::Reply;
use refold_protocol::outbox::{self, Contents};
use refold_protocol::{CommitMark, Event, FieldError, Incoming, Invalid, Outcome};

use super::store::Stored;
use super::write::{Answer, Write};
use crate::problems;

pub fn answer(writes: &[&Write], prepared: &Prepared, stored: &Stored) -> Vec<Answer> {
    let answer = |(write, verdict): (&&Write, &Result<Accepted, Refusal>)| match verdict {
        Ok(accepted) => Ok(reply(write, accepted, prepared, stored)),
        Err(refusal) => Err(refused(write, refusal)),
    };
    writes.iter().zip(&prepared.verdicts).map(answer).collect()
}

fn reply(write: &Write, accepted: &Accepted, prepared: &Prepared, stored: &Stored) -> Reply {
    let mut written = Written {
        commit: stored.head.commit,
        sequence: stored.head.sequence,
        blocked: accepted.blocked.clone(),
        events: None,
        more_events: None,
    };
    if write.include_events {
        let rows = prepared.first_outbox_rows();
        let events = stored.mark.iter().flat_map(|mark| events(mark, rows)).take(KEPT_EVENTS).collect_vec();
        written.more_events = Some(events.last().is_some_and(|last| last.sequence < prepared.sequence));
        written.events = Some(events);
    }
    match &write.input {
        Input::Records(records) => {
            Reply::ok(&RecordsWritten { written, results: results(write, records, &accepted.judged) })
        }
        Input::Settings(_) | Input::Rerun(_) => Reply::ok(&written),
        Input::Duplicate(_) => Reply::new(StatusCode::ACCEPTED, &stored.rebuilds),
    }
}

fn events(mark: &CommitMark, rows: &[outbox::Row]) -> impl Iterator<Item = Event> {
    rows.iter().flat_map(|row| match outbox::read(&row.events) {
        Ok(Contents::Events(changes)) => Event::all(mark, row.after, &changes).collect_vec(),
        _ => unreachable!("the row was packed a moment ago"),
    })
}

/// The valid records' outcomes, with the quarantined ones back in their places.
fn results(write: &Write, records: &[Incoming], judged: &[Judged]) -> Vec<RecordResult> {
    let mut valid = records.iter().zip(judged);
    let mut set_aside = write.set_aside.iter().peekable();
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
    (0..write.len()).filter_map(result).collect()
}

fn refused(write: &Write, refusal: &Refusal) -> Problem {
    const OVERRIDE: &str = "an admin can add ?override=<reason>";
    let at_record = |code, index: &usize, field, advice: &str| {
        let error = Invalid::new(code, format!("{refusal}; {advice}")).in_field(field);
        Problem::of_fields(StatusCode::CONFLICT, code, vec![FieldError { index: write.index_of(*index), ..error }])
    };
    match refusal {
        Refusal::Conflict { index, .. } => at_record("conflict", index, "revision", "send a higher revision"),
        Refusal::ClosedMovement { index, .. } => at_record("period_closed", index, "occurred_at", OVERRIDE),
        Refusal::ClosedSettings { index, .. } => {
            at_record("period_closed", index, "", &format!("date a threshold with threshold_from, or {OVERRIDE}"))
        }
        Refusal::LastRevision { index, .. } => at_record("last_revision", index, "revision", "use a new id"),
        Refusal::Invalid(error) => {
            Problem::of_fields(StatusCode::UNPROCESSABLE_ENTITY, "invalid_records", vec![error.clone()])
        }
        Refusal::NoMovement(id) => problems::no_movement(id),
        Refusal::NotApplying(_) => Problem::conflict("not_applying", refusal.to_string()),
        Refusal::OtherKey => Problem::field("movement", Invalid::new("other_key", refusal.to_string())),
        Refusal::LastTwin { .. } => Problem::conflict(
            "last_twin",
            format!("{refusal}; if none of them happened, say so with `force`, or --force"),
        ),
    }
}
