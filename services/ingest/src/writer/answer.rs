//! Step 4: what each write of a group is answered.

use axum::http::StatusCode;
use itertools::Itertools;
use refold_api::ingest::{RecordResult, RecordsWritten, Written};
use refold_engine::{Accepted, Input, Judged, KEPT_EVENTS, Prepared, Refusal};
use refold_platform::http::Reply;
use refold_platform::idempotency::Claim;
use refold_protocol::outbox::{self, Contents};
use refold_protocol::{CommitMark, Event, Outcome};

use super::refusals::refused;
use super::stored::Stored;
use super::write::{Answer, Write};
use crate::store::ledgers::Head;

pub fn answer(writes: &[&Write], prepared: &Prepared, stored: &Stored) -> Vec<Answer> {
    let answer = |(write, verdict): (&&Write, &Result<Accepted, Refusal>)| match verdict {
        Ok(accepted) => Ok(reply(write, accepted, prepared, stored)),
        Err(refusal) => Err(refused(write, refusal)),
    };
    writes.iter().zip(&prepared.verdicts).map(answer).collect()
}

/// The replies to the group's Idempotency-Keys, as they will be once its commit has led to `head`.
pub fn replies_to_keep<'a>(writes: &[&'a Write], prepared: &Prepared, head: &Head) -> Vec<(&'a Claim, Reply)> {
    let stored = Stored::at(head.clone());
    let keyed = |(write, verdict): (&&'a Write, &Result<Accepted, Refusal>)| {
        Some((write.claim.as_ref()?, reply(write, verdict.as_ref().ok()?, prepared, &stored)))
    };
    writes.iter().zip(&prepared.verdicts).filter_map(keyed).collect()
}

fn reply(write: &Write, accepted: &Accepted, prepared: &Prepared, stored: &Stored) -> Reply {
    let mut written = Written {
        commit: stored.head.commit,
        sequence: stored.head.sequence,
        blocked: accepted.blocked.clone(),
        events: None,
        more_events: None,
    };
    if write.options.include_events {
        let rows = prepared.first_outbox_rows();
        let events = stored.mark.iter().flat_map(|mark| events(mark, rows)).take(KEPT_EVENTS).collect_vec();
        written.more_events = Some(events.last().is_some_and(|last| last.sequence < prepared.sequence));
        written.events = Some(events);
    }
    match &write.input {
        Input::Records(_) | Input::Documents(_) => {
            Reply::ok(&RecordsWritten { written, results: results(write, &accepted.judged) })
        }
        Input::Settings(_) | Input::Items(_) | Input::Revert(_) | Input::Rerun(_) | Input::Revalue(_) => {
            Reply::ok(&written)
        }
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
fn results(write: &Write, judged: &[Judged]) -> Vec<RecordResult> {
    let movements = write.input.movements().map(|incoming| &incoming.record.id);
    let documents = write.input.documents().map(|incoming| &incoming.document.header.id);
    let mut valid = movements.chain(documents).zip(judged);
    let mut set_aside = write.set_aside.iter().peekable();
    let result = |index| match set_aside.next_if(|record| record.index == index) {
        Some(record) => Some(RecordResult {
            id: record.id.clone(),
            revision: None,
            outcome: Outcome::Quarantined,
            errors: record.errors.clone(),
        }),
        None => valid.next().map(|(id, judged)| RecordResult {
            id: Some(id.clone()),
            revision: Some(judged.revision),
            outcome: judged.outcome,
            errors: Vec::new(),
        }),
    };
    (0..judged.len() + write.set_aside.len()).filter_map(result).collect()
}
