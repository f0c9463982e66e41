//! A request as the writer takes it.

use refold_engine::{Input, Request, Rules};
use refold_platform::Problem;
use refold_platform::budget::Share;
use refold_platform::http::Reply;
use refold_platform::idempotency::Claim;
use refold_protocol::Zone;

use crate::store::jobs::Lease;
use crate::store::ledgers::Head;
use crate::store::quarantine::SetAside;
use crate::store::rows::Origin;

pub type Answer = Result<Reply, Problem>;

#[derive(Debug)]
pub struct Write {
    pub input: Input,
    pub origin: Origin,
    /// The zone in which the records' times were read.
    pub zone: Option<Zone>,
    pub set_aside: Vec<SetAside>,
    /// Its Idempotency-Key.
    pub claim: Option<Claim>,
    /// For a rerun.
    pub lease: Option<Lease>,
    pub include_events: bool,
    pub dry_run: bool,
    pub backfill: bool,
    pub reject_conflicts: bool,
    /// Of the budget for bodies. It stands for the memory that the input takes.
    pub _share: Option<Share>,
}

impl Write {
    pub fn new(input: Input, origin: Origin) -> Self {
        Self {
            input,
            origin,
            zone: None,
            set_aside: Vec::new(),
            claim: None,
            lease: None,
            include_events: false,
            dry_run: false,
            backfill: false,
            reject_conflicts: false,
            _share: None,
        }
    }

    /// As the engine takes it.
    pub fn request(&self, head: &Head) -> Request<'_> {
        let closed_through = head.closed_through.filter(|_| self.origin.override_reason.is_none());
        Request {
            input: &self.input,
            rules: Rules { reject_conflicts: self.reject_conflicts, closed_through },
            invalid: self.set_aside.iter().map(|record| record.raw.as_str()).collect(),
        }
    }

    /// How many records or settings it brings.
    pub fn len(&self) -> usize {
        let valid = match &self.input {
            Input::Records(records) => records.len(),
            Input::Settings(patches) => patches.len(),
            Input::Duplicate(_) | Input::Rerun(_) => 1,
        };
        valid + self.set_aside.len()
    }

    pub fn settings(&self) -> usize {
        match &self.input {
            Input::Settings(patches) => patches.len(),
            _ => 0,
        }
    }

    pub fn is_rerun(&self) -> bool {
        matches!(self.input, Input::Rerun(_))
    }

    fn is_repair(&self) -> bool {
        matches!(self.input, Input::Duplicate(_) | Input::Rerun(_))
    }

    fn needs_own_commit(&self) -> bool {
        self.include_events || self.dry_run || self.backfill || self.is_repair()
    }

    /// Whether it does more than one statement can.
    pub fn needs_transaction(&self) -> bool {
        self.include_events || self.dry_run || self.claim.is_some() || !self.set_aside.is_empty() || self.is_repair()
    }

    /// A repeat of an idempotency key waits for the next group, which finds the first reply stored.
    pub fn may_join(&self, group: &[Self]) -> bool {
        let repeats = |claim: &Claim| group.iter().flat_map(|other| &other.claim).any(|other| other.same_key(claim));
        !self.needs_own_commit()
            && !group.first().is_some_and(Self::needs_own_commit)
            && !self.claim.as_ref().is_some_and(repeats)
    }

    /// The place in the request of the nth valid record.
    pub fn index_of(&self, nth: usize) -> usize {
        self.set_aside.iter().fold(nth, |index, aside| index + usize::from(aside.index <= index))
    }
}
