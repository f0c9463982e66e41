//! A request as the writer takes it.

use refold_engine::{Input, Precondition, Request, Undo};
use refold_platform::Problem;
use refold_platform::budget::Share;
use refold_platform::http::{Reply, Submission};
use refold_platform::idempotency::Claim;
use refold_protocol::{LedgerName, Zone};

use super::options::Options;
use crate::store::jobs::Lease;
use crate::store::ledgers::Head;
use crate::store::quarantine::SetAside;
use crate::store::rows::Origin;

pub type Answer = Result<Reply, Problem>;

#[derive(Debug)]
pub struct Write {
    pub input: Input,
    pub options: Options,
    pub precondition: Option<Precondition>,
    /// The zone in which the records' times were read.
    pub zone: Option<Zone>,
    pub set_aside: Vec<SetAside>,
    /// Its Idempotency-Key.
    pub claim: Option<Claim>,
    /// For a rerun.
    pub lease: Option<Lease>,
    /// Of the budget for bodies. It stands for the memory that the input takes.
    pub _share: Option<Share>,
}

impl Write {
    pub fn new(input: Input, options: Options) -> Self {
        Self {
            input,
            options,
            precondition: None,
            zone: None,
            set_aside: Vec::new(),
            claim: None,
            lease: None,
            _share: None,
        }
    }

    /// A dry run does not use up an Idempotency-Key.
    pub fn claiming(self, claim: Option<Claim>) -> Self {
        Self { claim: claim.filter(|_| !self.options.dry_run), ..self }
    }

    /// Takes over a submission's Idempotency-Key, and trades its bytes for the `bytes` of the input.
    pub fn sent_in(self, mut submission: Submission, ledger: &LedgerName, bytes: usize) -> Result<Self, Problem> {
        let claim = submission.claim.take();
        Ok(Self { _share: submission.into_share(ledger, bytes)?, ..self.claiming(claim) })
    }

    /// As the engine takes it.
    pub fn request(&self, head: &Head) -> Request<'_> {
        Request {
            input: &self.input,
            rules: self.options.rules(head),
            precondition: self.precondition.as_ref(),
            invalid: self.set_aside.iter().map(|record| record.raw.as_str()).collect(),
        }
    }

    /// How many records or settings it brings.
    pub fn len(&self) -> usize {
        let valid = match &self.input {
            Input::Records(records) => records.len(),
            Input::Documents(documents) => documents.iter().map(|it| it.document.lines.len().max(1)).sum(),
            Input::Settings(patches) => patches.len(),
            Input::Items(patches) => patches.len(),
            Input::Revert(undos) => undos.iter().map(Undo::size).sum(),
            Input::Duplicate(_) | Input::Rerun(_) | Input::Revalue(_) => 1,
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
        matches!(self.input, Input::Rerun(_) | Input::Revalue(_))
    }

    fn is_repair(&self) -> bool {
        self.is_rerun() || matches!(self.input, Input::Duplicate(_) | Input::Revert(_))
    }

    fn needs_own_commit(&self) -> bool {
        self.options.include_events || self.options.dry_run || self.options.backfill || self.is_repair()
    }

    /// Whether it does more than one statement can.
    pub fn needs_transaction(&self) -> bool {
        self.options.include_events || self.options.dry_run || !self.set_aside.is_empty() || self.is_repair()
    }

    /// Whether its commit can be stored although another replica has committed meanwhile. Only new ids are
    /// checked as a commit is stored, and a kept reply holds the commit's numbers.
    pub fn may_be_rebased(&self) -> bool {
        self.input.has_only_first_revisions() && self.precondition.is_none() && self.claim.is_none()
    }

    /// Who sent each write of a group.
    pub fn origins(group: &[&Self]) -> Vec<Origin> {
        group.iter().map(|write| write.options.origin.clone()).collect()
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
