//! Admitting records.

use std::sync::Arc;

use itertools::Itertools;
use refold_protocol::{Day, Incoming, Name, Outcome, Record, Revision};

use super::{Admission, NewRecord, Terms};
use crate::authority::Revisions;
use crate::needs::Reversal;
use crate::request::{Judged, Precondition, Refusal};

/// What is stored of an id, as far as it bears on the revision that a write of it takes.
pub(super) struct Standing<'a> {
    pub id: &'a Name,
    pub highest: Option<Revision>,
    pub reversal: Option<&'a Reversal>,
}

impl Admission {
    pub fn take_records(&mut self, input: &[Incoming], terms: Terms) -> Result<Vec<Judged>, Refusal> {
        self.revisions.reserve(input.len());
        self.records.reserve(input.len());
        let mut judged = Vec::with_capacity(input.len());
        let records = input.iter().map(|incoming| &incoming.record);
        let reverted = records.filter(|record| self.reverted_movements.contains_key(&record.id));
        let latest = reverted.map(|record| (&record.id, record.revision)).into_grouping_map().max();
        for (index, incoming) in input.iter().enumerate() {
            // Of an id's several revisions only the highest may follow a revert, or their order would decide.
            let mut terms = terms;
            terms.rules.pass_reverts &= latest.get(&incoming.record.id) == Some(&incoming.record.revision);
            judged.push(self.take_record(index, incoming, terms)?);
        }
        let ids = input.iter().map(|incoming| &incoming.record.id);
        terms.refuse_conflicts(ids, &judged, |id| self.revisions[id].highest())?;
        Ok(judged)
    }

    pub(super) fn take_record(&mut self, index: usize, incoming: &Incoming, terms: Terms) -> Result<Judged, Refusal> {
        let id = &incoming.record.id;
        let revisions = self.revisions.entry(id.clone()).or_default();
        let standing = Standing { id, highest: revisions.highest(), reversal: self.reverted_movements.get(id) };
        let given = (!incoming.auto_revision).then_some(incoming.record.revision);
        let revision = terms.revision(index, standing, given, || revisions.top().applies(&incoming.record))?;
        let record = Arc::new(Record { revision, ..incoming.record.clone() });
        let outcome = revisions.judge(&record);
        if outcome != Outcome::Duplicate {
            self.put(index, record, outcome, terms)?;
        }
        Ok(Judged { revision, outcome })
    }

    /// Adds a record, if the rules allow it, and gives its variant. `outcome` is its own, or its document's.
    pub(super) fn put(
        &mut self,
        index: usize,
        record: Arc<Record>,
        outcome: Outcome,
        terms: Terms,
    ) -> Result<usize, Refusal> {
        if self.valuation.is_none() && record.price().is_some() {
            return Err(Refusal::ValuationOff);
        }
        let revisions = self.revisions.entry(record.id.clone()).or_default();
        if outcome != Outcome::Stale {
            terms.check_days(index, revisions, &record)?;
        }
        self.guard.name_keys(index, &record, terms.rules)?;

        let variant = revisions.at(record.revision).len();
        self.guard.take_out(index, revisions.top());
        revisions.insert(record.clone());
        self.guard.put_in(index, revisions.top());
        self.records.push(NewRecord { record, variant, request: terms.request });
        Ok(variant)
    }
}

impl Terms<'_> {
    /// The revision that a record or a document takes. `applies` says whether its content is the one that counts.
    pub(super) fn revision(
        self,
        index: usize,
        Standing { id, highest, reversal }: Standing,
        given: Option<Revision>,
        applies: impl FnOnce() -> bool,
    ) -> Result<Revision, Refusal> {
        if self.precondition.is_some_and(|precondition| !precondition.holds(highest)) {
            return Err(Refusal::Precondition { id: id.clone(), highest });
        }
        let Some(highest) = highest else { return Ok(given.unwrap_or(Revision::FIRST)) };
        let reversal = reversal.filter(|_| self.rules.pass_reverts);
        match (given, reversal) {
            (Some(given), None) => Ok(given),
            (Some(given), _) if given > highest => Ok(given),
            _ if self.precondition.is_none() && applies() => Ok(highest),
            // Somebody has written since the revert, or the record is older than what the revert put back.
            (Some(given), Some(reversal)) if reversal.revision < highest || Some(given) < reversal.standing => {
                Ok(given)
            }
            _ => highest.next().ok_or_else(|| Refusal::LastRevision { index, id: id.clone() }),
        }
    }

    /// A conflict that a later revision in the same request settles blocks nothing, and passes.
    pub(super) fn refuse_conflicts<'a>(
        self,
        ids: impl Iterator<Item = &'a Name>,
        judged: &[Judged],
        highest: impl Fn(&Name) -> Option<Revision>,
    ) -> Result<(), Refusal> {
        // Whoever sends back the revision that they read means to amend it, and not to contest it.
        let rejects = self.rules.reject_conflicts || matches!(self.precondition, Some(Precondition::HighestIsOneOf(_)));
        for (index, (id, &Judged { revision, outcome })) in ids.zip(judged).enumerate() {
            if rejects && outcome == Outcome::Conflict && highest(id) == Some(revision) {
                return Err(Refusal::Conflict { index, id: id.clone(), revision });
            }
        }
        Ok(())
    }

    /// For a record that is to join or replace the highest revision.
    fn check_days(self, index: usize, revisions: &Revisions, record: &Record) -> Result<(), Refusal> {
        let id = || record.id.clone();
        if let Some(closed_through) = self.rules.closed_through
            && let Some(day) = earliest_day_changed(revisions, record)
            && day <= closed_through
        {
            return Err(Refusal::ClosedMovement { index, id: id(), day, closed_through });
        }
        if let Some((day, last_day)) = record.day().zip(self.rules.last_day)
            && day > last_day
            && !revisions.top().applies(record)
        {
            return Err(Refusal::TooFarAhead { index, id: id(), day, last_day });
        }
        Ok(())
    }
}

/// The earliest day that `record` takes a movement from or puts one on.
fn earliest_day_changed(revisions: &Revisions, record: &Record) -> Option<Day> {
    if Some(record.revision) > revisions.highest() && revisions.top().applies(record) {
        return None;
    }
    revisions.earliest_top_day().into_iter().chain(record.day()).min()
}
