//! The records or settings of one body as they are read, within bounds on their number, their size and their faults.

use axum::http::StatusCode;
use refold_engine::Weigh;
use refold_platform::Problem;
use refold_platform::http::MAX_PARSED_BYTES;
use refold_protocol::{Draft, FieldError, MAX_RECORDS};

use crate::store::quarantine::SetAside;

/// Once the faults of a request's quarantined records take this much, each further record keeps only its first.
const FAULT_BYTES: usize = 4 << 20;

#[derive(Clone, Copy, PartialEq)]
pub enum Invalids {
    Refuse,
    SetAside,
}

pub struct Entries<T> {
    pub valid: Vec<T>,
    pub set_aside: Vec<SetAside>,
    /// The memory that those two take.
    pub bytes: usize,
    invalids: Invalids,
    count: usize,
    fault_bytes: usize,
    /// The first of the faults for which the request will be refused, and the number of them all.
    faults: Vec<FieldError>,
    fault_count: usize,
}

impl<T: Weigh> Entries<T> {
    pub fn new(invalids: Invalids) -> Self {
        Self {
            valid: Vec::new(),
            set_aside: Vec::new(),
            bytes: 0,
            invalids,
            count: 0,
            fault_bytes: 0,
            faults: Vec::new(),
            fault_count: 0,
        }
    }

    pub fn push(&mut self, entry: Result<T, Vec<FieldError>>, raw: impl FnOnce() -> String) -> Result<(), Problem> {
        if self.count == MAX_RECORDS {
            return Err(Problem::too_large("a request holds at most 10,000 records"));
        }
        match entry {
            Ok(entry) => {
                self.bytes += entry.weight();
                self.valid.push(entry);
            }
            Err(errors) if self.invalids == Invalids::Refuse => self.note_faults(errors),
            Err(errors) => self.put_aside(raw(), errors),
        }
        self.count += 1;
        if self.bytes > MAX_PARSED_BYTES {
            return Err(Problem::too_large("a request's records take at most 48 MiB once they are decoded"));
        }
        Ok(())
    }

    fn note_faults(&mut self, errors: Vec<FieldError>) {
        let index = self.count;
        let room = Problem::MAX_ERRORS - self.faults.len();
        self.fault_count += errors.len();
        self.faults.extend(errors.into_iter().take(room).map(|error| FieldError { index, ..error }));
    }

    fn put_aside(&mut self, raw: String, mut errors: Vec<FieldError>) {
        let index = self.count;
        if self.fault_bytes >= FAULT_BYTES {
            errors.truncate(1);
        }
        errors.shrink_to_fit();
        for error in &mut errors {
            error.index = index;
        }
        self.fault_bytes += errors.owned();
        self.bytes += size_of::<SetAside>() + raw.len() + errors.owned();
        let id = Draft::from_json(&raw).ok().and_then(|draft| draft.id());
        self.set_aside.push(SetAside { index, id, raw, errors });
    }

    /// Refuses the request if an invalid entry was not set aside.
    pub fn finish(self) -> Result<Self, Problem> {
        if self.fault_count == 0 {
            return Ok(self);
        }
        let status = StatusCode::UNPROCESSABLE_ENTITY;
        Err(Problem::of_first_fields(status, "invalid_records", self.faults, self.fault_count))
    }
}
