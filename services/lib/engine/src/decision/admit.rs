//! A decision's first round: each request gets its verdict, and each key its work.

use foldhash::HashMap;
use refold_protocol::{Incoming, IncomingDocument, Key, Revision};

use super::items::Items;
use super::prepared::{Accepted, Prepared, Rebuild};
use crate::admission::{Admission, Terms};
use crate::duplicate::{self, Neighbour};
use crate::needs::{Loaded, Needs};
use crate::request::{Duplicate, Input, Judged, Refusal, Request};
use crate::stock::Stock;
use crate::work::Work;

pub(super) fn needs<'a>(requests: &'a [Request]) -> Needs<'a> {
    let lowest = |revision, is_auto| if is_auto { Revision::LAST } else { revision };
    let mut needs = Needs::default();
    for Request { input, rules, invalid, .. } in requests {
        needs.quarantined.extend(invalid);
        needs.reverted |= rules.pass_reverts;
        for Incoming { record, auto_revision } in input.movements() {
            needs.revisions.push((&record.id, lowest(record.revision, *auto_revision)));
        }
        for IncomingDocument { document, auto_revision } in input.documents() {
            let revision = lowest(document.header.revision, *auto_revision);
            needs.documents.push((&document.header.id, revision));
            needs.revisions.extend(document.lines.iter().map(|line| (&line.id, revision)));
        }
        needs.tails.extend(input.patches().map(|patch| (patch.key.clone(), 0)));
        needs.item_logs.extend(input.item_patches().map(|patch| &patch.item));
        if let Input::Duplicate(duplicate) = input {
            needs.revisions.push((&duplicate.id, Revision::LAST));
            needs.neighbours = Some(&duplicate.id);
        }
    }
    needs.revisions.sort_unstable();
    needs.revisions.dedup_by_key(|(id, _)| *id);
    needs.tails.sort_unstable();
    needs.tails.dedup();
    needs.item_logs.sort_unstable();
    needs.item_logs.dedup();
    needs
}

/// First revisions are nearly always of new ids.
pub(super) fn are_first_revisions(requests: &[Request]) -> bool {
    requests.iter().all(|request| request.precondition.is_none() && request.input.has_only_first_revisions())
}

/// Gives the work of each key, in order. `items` gets the work that is for a whole item.
pub(super) fn admit(
    requests: &[Request],
    mut loaded: Loaded,
    stocks: HashMap<Key, Stock>,
    items: &mut Items,
    prepared: &mut Prepared,
) -> Vec<(Key, Work)> {
    let neighbours = std::mem::take(&mut loaded.neighbours);
    let quarantined = std::mem::take(&mut loaded.quarantined);
    let mut admission = Admission::new(loaded, stocks, items.valuation);
    let mut reruns = Vec::new();
    let mut quarantines = false;
    for (request, &Request { input, rules, precondition, ref invalid }) in requests.iter().enumerate() {
        let terms = Terms { request, rules, precondition };
        let judged = match input {
            Input::Records(records) => admission.admit(rules, |it| it.take_records(records, terms)),
            Input::Documents(documents) => admission.admit(rules, |it| it.take_documents(documents, terms)),
            Input::Settings(patches) => {
                admission.admit(rules, |it| it.take_settings(patches.iter().enumerate(), terms)).map(|()| Vec::new())
            }
            Input::Items(patches) => {
                admission.admit(rules, |it| it.take_items(patches.iter().enumerate(), terms)).map(|()| Vec::new())
            }
            Input::Revalue(revalue) => items.add_rerun(revalue).map(|()| Vec::new()),
            Input::Revert(undos) => admission.admit(rules, |it| it.take_undos(undos, terms)),
            Input::Duplicate(duplicate) => admit_duplicate(&mut admission, duplicate, terms, &neighbours, prepared),
            Input::Rerun(rerun) => {
                reruns.push((rerun.key.clone(), Work { rerun: Some(rerun.clone()), ..Work::default() }));
                Ok(Vec::new())
            }
        };
        quarantines |= judged.is_ok() && invalid.iter().any(|raw| !quarantined.contains(*raw));
        prepared.verdicts.push(judged.map(|judged| Accepted { judged, blocked: Vec::new() }));
    }

    let mut admitted = admission.finish();
    admitted.work.extend(reruns);
    items.add_settings(&admitted.item_settings);
    let has_input = !admitted.records.is_empty() || !admitted.documents.is_empty();
    prepared.is_commit = quarantines || has_input || !admitted.work.is_empty() || items.has_work();
    prepared.records = admitted.records.len();
    prepared.settings = admitted.settings.len() + admitted.item_settings.len();
    prepared.rows.records = admitted.records;
    prepared.rows.documents = admitted.documents;
    prepared.rows.settings = admitted.settings;
    prepared.rows.item_settings = admitted.item_settings;
    admitted.work
}

/// The cancel is judged like any record, and the movement's keys get a rebuild.
fn admit_duplicate(
    admission: &mut Admission,
    duplicate: &Duplicate,
    terms: Terms,
    neighbours: &[Neighbour],
    prepared: &mut Prepared,
) -> Result<Vec<Judged>, Refusal> {
    let id = &duplicate.id;
    let top = admission.stored_top(id).ok_or_else(|| Refusal::NoMovement(id.clone()))?;
    if id.is_line() {
        return Err(Refusal::Line(id.clone()));
    }
    let (Some(record), Some(movement)) = (top.applying(), top.movement()) else {
        return Err(Refusal::NotApplying(id.clone()));
    };
    let cancel = duplicate::cancel(duplicate, record, neighbours)?;
    let from = duplicate.from.map_or(movement.day, |from| from.min(movement.day));
    let rebuilds: Vec<_> = record.keys().map(|key| Rebuild::AfterDuplicate { key, from }).collect();

    let judged = admission.admit(terms.rules, |it| it.take_records(&[cancel], terms))?;
    prepared.rebuilds.extend(rebuilds);
    Ok(judged)
}
