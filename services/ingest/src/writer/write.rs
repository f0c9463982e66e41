//! A request as the writer takes it, and the ways in which a whole group can fail.

use axum::http::StatusCode;
use refold_engine::{DamagedPage, Input};
use refold_platform::Problem;
use refold_platform::idempotency::Claim;
use refold_protocol::{FieldError, Key, LedgerName, Name, Zone};

#[derive(Debug)]
pub struct Write {
    pub input: Input,
    /// The zone in which the records' times were read.
    pub zone: Option<Zone>,
    pub set_aside: Vec<SetAside>,
    pub origin: Origin,
    pub claim: Option<Claim>,
    pub include_events: bool,
    pub dry_run: bool,
    pub backfill: bool,
    pub reject_conflicts: bool,
}

/// What is kept beside everything that a request stores.
#[derive(Debug, Default)]
pub struct Origin {
    pub sender: Option<LedgerName>,
    pub override_reason: Option<String>,
}

/// An invalid record, bound for quarantine.
#[derive(Debug)]
pub struct SetAside {
    /// Its place in the request.
    pub index: usize,
    pub id: Option<Name>,
    pub raw: String,
    pub errors: Vec<FieldError>,
}

impl Write {
    pub fn new(input: Input, origin: Origin) -> Self {
        let (include_events, dry_run, backfill, reject_conflicts) = Default::default();
        Self {
            input,
            origin,
            zone: None,
            set_aside: Vec::new(),
            claim: None,
            include_events,
            dry_run,
            backfill,
            reject_conflicts,
        }
    }

    pub fn len(&self) -> usize {
        self.set_aside.len()
            + match &self.input {
                Input::Records(records) => records.len(),
                Input::Settings(patches) => patches.len(),
            }
    }

    fn needs_own_commit(&self) -> bool {
        self.include_events || self.dry_run || self.backfill
    }

    /// It stores nothing beside the commit, and its reply needs nothing read back.
    pub fn is_plain(&self) -> bool {
        !self.include_events && !self.dry_run && self.claim.is_none() && self.set_aside.is_empty()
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

/// Why a transaction stored nothing.
#[derive(Debug, thiserror::Error)]
pub enum Failure {
    #[error("there is no ledger {0}")]
    NoLedger(LedgerName),
    #[error("this would restate more than 2,000,000 facts; send it in smaller requests")]
    TooMuchWork,
    #[error("{key}: {page}; a `rebuild` rerun of the whole key repairs it")]
    Damaged { key: Key, page: DamagedPage },
    /// The writer then takes it, so no caller hears of this.
    #[error("the group cannot be stored without the ledger's lock")]
    NeedsLock,
    #[error(transparent)]
    Database(#[from] sqlx::Error),
}

impl From<Failure> for Problem {
    fn from(failure: Failure) -> Self {
        match failure {
            Failure::NoLedger(name) => Self::no_ledger(&name),
            Failure::TooMuchWork => Self::new(StatusCode::UNPROCESSABLE_ENTITY, "too_much_work", failure.to_string()),
            Failure::Damaged { .. } => {
                tracing::error!(%failure, "a page is damaged");
                Self::new(StatusCode::INTERNAL_SERVER_ERROR, "damaged_page", failure.to_string())
            }
            Failure::NeedsLock => Self::internal("a write needed the ledger's lock and did not take it"),
            Failure::Database(error) => error.into(),
        }
    }
}
