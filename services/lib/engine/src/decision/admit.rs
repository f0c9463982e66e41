//! A decision's first round: each request gets its verdict, and each key its work.

use refold_protocol::{Incoming, Key, Revision};

use super::prepared::{Accepted, Prepared, Rebuild};
use crate::admission::Admission;
use crate::duplicate::{self, Neighbour};
use crate::needs::{Loaded, Needs};
use crate::request::{Duplicate, Input, Judged, Refusal, Request, Rules};
use crate::work::Work;

pub(super) fn needs<'a>(requests: &'a [Request]) -> Needs<'a> {
    let mut needs = Needs::default();
    for request in requests {
        needs.quarantined.extend(&request.invalid);
        match request.input {
            Input::Records(records) => {
                for Incoming { record, auto_revision } in records {
                    let lowest = if *auto_revision { Revision::LAST } else { record.revision };
                    needs.revisions.push((&record.id, lowest));
                }
            }
            Input::Settings(patches) => needs.tails.extend(patches.iter().map(|patch| (patch.key.clone(), 0))),
            Input::Duplicate(duplicate) => {
                needs.revisions.push((&duplicate.id, Revision::LAST));
                needs.neighbours = Some(&duplicate.id);
            }
            Input::Rerun(_) => {}
        }
    }
    needs.revisions.sort_unstable();
    needs.revisions.dedup_by_key(|(id, _)| *id);
    needs.tails.sort_unstable();
    needs.tails.dedup();
    needs
}

/// First revisions are nearly always of new ids.
pub(super) fn are_first_revisions(requests: &[Request]) -> bool {
    let is_first = |incoming: &Incoming| incoming.record.revision == Revision::FIRST && !incoming.auto_revision;
    requests.iter().all(|request| matches!(request.input, Input::Records(records) if records.iter().all(is_first)))
}

/// Gives the work of each key, in order.
pub(super) fn admit(requests: &[Request], loaded: Loaded, prepared: &mut Prepared) -> Vec<(Key, Work)> {
    let settings = loaded.tails.into_iter().filter_map(|(key, tail)| Some((key, tail.row?.state.settings)));
    let mut admission = Admission::new(loaded.revisions, settings);
    let mut reruns = Vec::new();
    let mut quarantines = false;
    for (place, &Request { input, rules, ref invalid }) in requests.iter().enumerate() {
        let judged = match input {
            Input::Records(records) => admission.admit_records(place, records, rules),
            Input::Settings(patches) => {
                admission.admit_settings(place, patches.iter().enumerate(), rules).map(|()| Vec::new())
            }
            Input::Duplicate(duplicate) => {
                admit_duplicate(&mut admission, place, duplicate, rules, &loaded.neighbours, prepared)
            }
            Input::Rerun(rerun) => {
                reruns.push((rerun.key.clone(), Work { rerun: Some(rerun.clone()), ..Work::default() }));
                Ok(Vec::new())
            }
        };
        quarantines |= judged.is_ok() && invalid.iter().any(|raw| !loaded.quarantined.contains(*raw));
        prepared.verdicts.push(judged.map(|judged| Accepted { judged, blocked: Vec::new() }));
    }

    let mut admitted = admission.finish();
    admitted.work.extend(reruns);
    prepared.is_commit = quarantines || !admitted.records.is_empty() || !admitted.work.is_empty();
    prepared.records = admitted.records.len();
    prepared.settings = admitted.settings.len();
    prepared.rows.records = admitted.records;
    prepared.rows.settings = admitted.settings;
    admitted.work
}

/// The cancel is judged like any record, and the movement's keys get a rebuild.
fn admit_duplicate(
    admission: &mut Admission,
    place: usize,
    duplicate: &Duplicate,
    rules: Rules,
    neighbours: &[Neighbour],
    prepared: &mut Prepared,
) -> Result<Vec<Judged>, Refusal> {
    let id = &duplicate.id;
    let top = admission.stored_top(id).ok_or_else(|| Refusal::NoMovement(id.clone()))?;
    let (Some(record), Some(movement)) = (top.applying(), top.movement()) else {
        return Err(Refusal::NotApplying(id.clone()));
    };
    let cancel = duplicate::cancel(duplicate, record, neighbours)?;
    let from = duplicate.from.map_or(movement.day, |from| from.min(movement.day));
    let rebuilds: Vec<_> = record.keys().map(|key| Rebuild::AfterDuplicate { key, from }).collect();

    let judged = admission.admit_records(place, &[cancel], rules)?;
    prepared.rebuilds.extend(rebuilds);
    Ok(judged)
}
