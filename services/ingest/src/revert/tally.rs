//! What a revert has come to so far.

use axum::http::StatusCode;
use refold_api::ingest::{ChangedSince, Reverted, SubjectKind, Written};
use refold_engine::{Subject, Undo};
use refold_platform::Problem;
use refold_protocol::{FieldError, Invalid, Key, Name};

use crate::store::ledgers::Head;

pub struct Tally {
    written: Written,
    movements: u64,
    documents: u64,
    settings: u64,
    /// The first of them.
    changed: Vec<Subject>,
    changed_count: usize,
    has_stored: bool,
}

impl Tally {
    pub fn at(head: &Head) -> Self {
        let Head { commit, sequence, .. } = *head;
        Self {
            written: Written { commit, sequence, blocked: Vec::new(), events: None, more_events: None },
            movements: 0,
            documents: 0,
            settings: 0,
            changed: Vec::new(),
            changed_count: 0,
            has_stored: false,
        }
    }

    pub fn count(&mut self, undos: &[Undo], changed: Vec<Subject>) {
        for undo in undos {
            match undo {
                Undo::Movement { .. } => self.movements += 1,
                Undo::Document { .. } => self.documents += 1,
                Undo::Settings { .. } | Undo::Item { .. } => self.settings += 1,
            }
        }
        self.changed_count += changed.len();
        self.changed.extend(changed.into_iter().take(Problem::MAX_ERRORS - self.changed.len()));
    }

    /// Only the first commit's events are listed.
    pub fn note(&mut self, written: Written, dry_run: bool) {
        self.has_stored |= !dry_run;
        let own = &mut self.written;
        own.commit = written.commit;
        own.sequence = written.sequence;
        own.blocked.extend(written.blocked);
        own.blocked.sort();
        own.blocked.dedup();
        if own.events.is_some() {
            own.more_events = Some(true);
        } else {
            own.events = written.events;
            own.more_events = written.more_events;
        }
    }

    pub fn stopped_by(&self, mut problem: Problem) -> Problem {
        if self.has_stored {
            let commit = self.written.commit;
            problem.detail +=
                &format!(". Part of the revert is stored, up to commit {commit}; send it again to finish");
        }
        problem
    }

    pub fn require_unchanged(&self) -> Result<(), Problem> {
        if self.changed.is_empty() {
            return Ok(());
        }
        let fault = |(index, subject): (usize, &Subject)| {
            let invalid = Invalid::new("changed_since", format!("somebody has changed {subject} since"));
            FieldError { index, ..invalid.in_field("") }
        };
        let faults = self.changed.iter().enumerate().map(fault).collect();
        let mut problem = Problem::of_first_fields(StatusCode::CONFLICT, "changed_since", faults, self.changed_count);
        problem.detail += ". Nothing was reverted: revert the later changes first, or leave them with `skip_changed`";
        Err(problem)
    }

    pub fn into_reply(self, changeset: Name) -> Reverted {
        Reverted {
            written: self.written,
            changeset,
            movements: self.movements,
            documents: self.documents,
            settings: self.settings,
            skipped: self.changed.into_iter().map(changed_since).collect(),
            skipped_count: self.changed_count as u64,
        }
    }
}

fn changed_since(subject: Subject) -> ChangedSince {
    match subject {
        Subject::Movement(id) => ChangedSince { kind: SubjectKind::Movement, id: Some(id), key: None },
        Subject::Document(id) => ChangedSince { kind: SubjectKind::Document, id: Some(id), key: None },
        Subject::Settings(key) => ChangedSince { kind: SubjectKind::Settings, id: None, key: Some(key) },
        Subject::Item(item) => {
            ChangedSince { kind: SubjectKind::ItemSettings, id: None, key: Some(Key::whole_item(item)) }
        }
    }
}
