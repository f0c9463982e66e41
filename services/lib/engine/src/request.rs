//! What can be asked of a ledger, and why it may say no.

use refold_protocol::{Day, FieldError, Incoming, Key, Name, Outcome, Revision, SettingsPatch};

#[derive(Clone, Debug)]
pub struct Request<'a> {
    pub input: &'a Input,
    pub rules: Rules,
    /// The raw text of the records that it sends to quarantine.
    pub invalid: Vec<&'a str>,
}

#[derive(Clone, Debug)]
pub enum Input {
    Records(Vec<Incoming>),
    Settings(Vec<SettingsPatch>),
    /// It must be alone in its group.
    Duplicate(Duplicate),
    /// It must be alone in its group.
    Rerun(Rerun),
}

/// What a request may not do.
#[derive(Clone, Copy, Debug, Default)]
pub struct Rules {
    pub reject_conflicts: bool,
    pub closed_through: Option<Day>,
}

/// "This movement is a double entry: cancel it."
#[derive(Clone, Debug)]
pub struct Duplicate {
    pub id: Name,
    /// If these are given, the movement must name them.
    pub item: Option<Name>,
    pub location: Option<Name>,
    pub reason: Option<String>,
    /// The rebuild of its keys starts here, if that is before the movement's day.
    pub from: Option<Day>,
    /// Cancel it even if it is the last of its twins.
    pub force: bool,
}

/// "Redo this key from this day, this deep."
#[derive(Clone, Debug)]
pub struct Rerun {
    pub id: i64,
    pub key: Key,
    pub from: Day,
    pub depth: Depth,
}

/// The layer that a rerun starts from.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Depth {
    Totals,
    Records,
}

/// What became of one record.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Judged {
    pub revision: Revision,
    pub outcome: Outcome,
}

/// Why a whole request was turned down. `index` is the place of the record or the settings at fault.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Refusal {
    #[error("revision {revision} of {id:?} is already stored with other content")]
    Conflict { index: usize, id: Name, revision: Revision },
    #[error("movement {id:?} would change {day}, and the ledger is closed through {closed_through}")]
    ClosedMovement { index: usize, id: Name, day: Day, closed_through: Day },
    #[error("the settings of {key} would change days up to {closed_through}, through which the ledger is closed")]
    ClosedSettings { index: usize, key: Key, closed_through: Day },
    #[error("{id:?} is at the highest possible revision")]
    LastRevision { index: usize, id: Name },
    #[error("{}", .0.detail)]
    Invalid(FieldError),
    #[error("no record has the id {0:?}")]
    NoMovement(Name),
    #[error("{0:?} is cancelled already, or in conflict")]
    NotApplying(Name),
    #[error("does not name that item and location")]
    OtherKey,
    #[error("{id:?} is the last of its twins, since {twin:?} is cancelled already")]
    LastTwin { id: Name, twin: Name },
}
