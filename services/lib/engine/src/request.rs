//! What can be asked of a ledger, and why it may say no.

use refold_protocol::{
    Day, FieldError, Incoming, IncomingDocument, ItemPatch, Key, Name, Outcome, Record, Revision, SettingsPatch,
};

use crate::revert::{Subject, Undo};
use crate::stock::Shortfall;

#[derive(Clone, Debug)]
pub struct Request<'a> {
    pub input: &'a Input,
    pub rules: Rules,
    pub precondition: Option<&'a Precondition>,
    /// The raw text of the records that it sends to quarantine.
    pub invalid: Vec<&'a str>,
}

#[derive(Clone, Debug)]
pub enum Input {
    Records(Vec<Incoming>),
    Documents(Vec<IncomingDocument>),
    Settings(Vec<SettingsPatch>),
    Items(Vec<ItemPatch>),
    /// It must be alone in its group.
    Revert(Vec<Undo>),
    /// It must be alone in its group.
    Duplicate(Duplicate),
    /// It must be alone in its group.
    Rerun(Rerun),
    /// It must be alone in its group.
    Revalue(Revalue),
}

impl Input {
    /// Whether it is movements, all of which say that they are at revision 1.
    pub fn has_only_first_revisions(&self) -> bool {
        let is_first = |incoming: &Incoming| incoming.record.revision == Revision::FIRST && !incoming.auto_revision;
        matches!(self, Self::Records(records) if records.iter().all(is_first))
    }

    /// The plain records that it brings.
    pub fn movements(&self) -> impl Iterator<Item = &Incoming> {
        let own = if let Self::Records(records) = self { &records[..] } else { &[] };
        let undone = self.undos().iter().filter_map(|undo| match undo {
            Undo::Movement { records, .. } => Some(records),
            _ => None,
        });
        own.iter().chain(undone.flatten())
    }

    pub fn documents(&self) -> impl Iterator<Item = &IncomingDocument> {
        let own = if let Self::Documents(documents) = self { &documents[..] } else { &[] };
        let undone = self.undos().iter().filter_map(|undo| match undo {
            Undo::Document { contents, .. } => Some(contents),
            _ => None,
        });
        own.iter().chain(undone.flatten())
    }

    pub fn patches(&self) -> impl Iterator<Item = &SettingsPatch> {
        let own = if let Self::Settings(patches) = self { &patches[..] } else { &[] };
        let undone = self.undos().iter().filter_map(|undo| match undo {
            Undo::Settings { patch, .. } => Some(patch.as_ref()),
            _ => None,
        });
        own.iter().chain(undone)
    }

    pub fn item_patches(&self) -> impl Iterator<Item = &ItemPatch> {
        let own = if let Self::Items(patches) = self { &patches[..] } else { &[] };
        let undone = self.undos().iter().filter_map(|undo| match undo {
            Undo::Item { patch, .. } => Some(patch.as_ref()),
            _ => None,
        });
        own.iter().chain(undone)
    }

    /// Its plain records, and its documents' lines.
    pub fn records(&self) -> impl Iterator<Item = &Record> {
        let lines = self.documents().flat_map(|incoming| &incoming.document.lines);
        self.movements().map(|incoming| &incoming.record).chain(lines)
    }

    fn undos(&self) -> &[Undo] {
        if let Self::Revert(undos) = self { undos } else { &[] }
    }
}

/// How a request is judged.
#[derive(Clone, Copy, Debug, Default)]
pub struct Rules {
    pub reject_conflicts: bool,
    /// It may not lower a close to below zero.
    pub reject_negative: bool,
    /// Its movements may name only keys that exist.
    pub known_keys_only: bool,
    pub closed_through: Option<Day>,
    /// The last day on which it may put a movement.
    pub last_day: Option<Day>,
    /// Where a revert wrote an id's highest revision, a revision that is no higher counts as not given.
    pub pass_reverts: bool,
}

/// `If-Match`: what must be stored of the request's one movement or document.
#[derive(Clone, Debug, PartialEq)]
pub enum Precondition {
    Exists,
    HighestIsOneOf(Vec<Revision>),
}

impl Precondition {
    pub(crate) fn holds(&self, highest: Option<Revision>) -> bool {
        highest.is_some_and(|highest| match self {
            Self::Exists => true,
            Self::HighestIsOneOf(revisions) => revisions.contains(&highest),
        })
    }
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

/// An item's rerun: "value it again from its records".
#[derive(Clone, Debug)]
pub struct Revalue {
    pub id: i64,
    pub item: Name,
}

/// The layer that a rerun starts from.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Depth {
    Totals,
    Records,
}

/// What became of one record or document.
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
    #[error("the settings of {item:?} would change values up to {closed_through}, through which the ledger is closed")]
    ClosedItem { index: usize, item: Name, field: &'static str, closed_through: Day },
    #[error("the ledger does not value its stock")]
    ValuationOff,
    #[error("{id:?} is at the highest possible revision")]
    LastRevision { index: usize, id: Name },
    #[error("{key} would close at {} on {}, and at most {} can be taken", shortfall.close, shortfall.day, shortfall.available)]
    InsufficientStock { index: usize, key: Key, shortfall: Shortfall },
    #[error("{key} has not been set up")]
    UnknownKey { index: usize, key: Key },
    #[error("movement {id:?} is dated {day}, and the ledger takes none after {last_day}")]
    TooFarAhead { index: usize, id: Name, day: Day, last_day: Day },
    #[error("{id:?} is not at the revision that If-Match names")]
    Precondition { id: Name, highest: Option<Revision> },
    #[error("{0} changed while the revert was being planned")]
    ChangedMeanwhile(Subject),
    #[error("{0:?} is a document's line, which changes only when its whole document is sent again")]
    Line(Name),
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
