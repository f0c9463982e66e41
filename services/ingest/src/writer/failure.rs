//! The ways in which a whole group can fail.

use std::io::ErrorKind;

use axum::http::StatusCode;
use refold_engine::{Abort, Input};
use refold_platform::Problem;
use refold_protocol::{Invalid, LedgerName, Price, Record};

use crate::problems;
use crate::store::published::DamagedCommit;

/// Nothing was stored, unless the outcome is unknown.
#[derive(Debug, thiserror::Error)]
pub enum Failure {
    #[error("there is no ledger {0}")]
    NoLedger(LedgerName),
    #[error(transparent)]
    Aborted(#[from] Abort),
    #[error(transparent)]
    DamagedCommit(#[from] DamagedCommit),
    #[error("another worker took a rerun over; this result is dropped")]
    TakenOver,
    #[error(transparent)]
    Database(#[from] sqlx::Error),
    /// The reply to the commit was lost, and the commit turned out not to have happened.
    #[error(transparent)]
    NotCommitted(sqlx::Error),
    #[error("the reply to the commit was lost, and the database is still out of reach")]
    OutcomeUnknown,
}

impl Failure {
    /// Whether the database is to blame, and not what was asked of it. The connection is then in doubt.
    pub fn is_of_database(&self) -> bool {
        matches!(self, Self::Database(_) | Self::NotCommitted(_) | Self::OutcomeUnknown)
    }
}

/// What a connection that has gone silent is taken to have said.
pub fn timed_out() -> sqlx::Error {
    sqlx::Error::Io(ErrorKind::TimedOut.into())
}

/// What to tell the sender of `input`.
pub fn problem(failure: Failure, input: &Input) -> Problem {
    match failure {
        Failure::NoLedger(name) => Problem::no_ledger(&name),
        Failure::Aborted(abort @ (Abort::TooMuchWork(_) | Abort::TooManyLines(_) | Abort::TooManyRevaluations(_))) => {
            Problem::new(StatusCode::UNPROCESSABLE_ENTITY, "too_much_work", abort.to_string())
        }
        Failure::Aborted(abort @ (Abort::TooLarge(..) | Abort::OpeningTooLarge(_))) => {
            Problem::field(field_of_amount(input), Invalid::new("too_large", abort.to_string()))
        }
        Failure::Aborted(Abort::Damaged(key, damage)) => problems::damaged_key(&key, &damage),
        Failure::Aborted(Abort::DamagedItem(item, damage)) => problems::damaged_item(&item, &damage),
        Failure::Aborted(Abort::Missing(missing)) => problems::damaged_history(missing),
        Failure::DamagedCommit(commit) => problems::damaged_history(commit),
        Failure::TakenOver => Problem::conflict("taken_over", failure.to_string()),
        Failure::Database(error) | Failure::NotCommitted(error) => error.into(),
        Failure::OutcomeUnknown => Problem::outcome_unknown(),
    }
}

/// The field by which an input raises amounts.
fn field_of_amount(input: &Input) -> &'static str {
    match input {
        Input::Settings(_) => "opening",
        Input::Items(patches) if patches.iter().any(|patch| patch.unit_cost.is_some()) => "unit_cost",
        Input::Items(_) => "revaluations",
        Input::Documents(_) => "lines",
        _ => input.records().find_map(Record::price).map_or("quantity", Price::field),
    }
}
