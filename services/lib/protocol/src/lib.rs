//! The words that every part of Refold shares: values, records, events and deliveries. No I/O.

// So that `words!` can name this crate in the same way inside and outside it.
extern crate self as refold_protocol;

mod amount;
mod by_day;
mod change;
mod day;
mod delivery;
mod document;
mod draft;
mod event;
mod facts;
mod fields;
mod invalid;
mod item_facts;
mod lines;
mod name;
pub mod outbox;
pub mod packed;
mod policy;
#[cfg(feature = "postgres")]
mod postgres;
mod quantity;
mod record;
mod report;
mod settings;
mod status;
mod time;
mod valuation;
mod value;
mod words;

pub use amount::Amount;
pub use by_day::ByDay;
pub use change::{Cause, Change, EventType, FactKind, Figures, KeyChanges, KeyState, KeySummary};
pub use day::Day;
pub use delivery::{
    Batch, Deletion, Delivery, EventMark, ExpectedPosition, ExpectedPositions, MovedViews, Position, SingleDelivery,
    SingleEvent,
};
pub use document::{Document, DocumentHeader};
pub use draft::{
    DocumentInput, Draft, Elements, Incoming, IncomingDocument, ItemInput, LineInput, MissingRevision, RecordInput,
    SettingsInput, remark,
};
pub use event::{CommitMark, Event, EventCause};
pub use facts::{Facts, Timeline};
pub use fields::FactFields;
pub use invalid::{FieldError, Invalid};
pub use item_facts::ItemFacts;
pub use lines::{
    Damage, FactLine, HistoryHeader, HistoryLine, Provenance, Receipt, SnapshotLine, StoredDocument,
    StoredItemSettings, StoredRecord, StoredSettings,
};
pub use name::{Key, LedgerName, Name};
pub use policy::{OnConflict, OnNegative, Policy};
pub use quantity::Quantity;
pub use record::{Content, FlatRecord, Movement, MovementType, Outcome, Record, Revision};
pub use report::{ChangeKind, Summary, ValueSummary};
pub use settings::{Settings, SettingsPatch, ThresholdChange};
pub use status::Status;
#[doc(hidden)]
pub use strum;
pub use time::{Instant, OccurredAt, Zone};
pub use valuation::{Currency, ItemPatch, ItemSettings, Method, Price, Revaluation, Valuation};
pub use value::{DayValue, ItemState};
#[doc(hidden)]
pub use words::{unknown_word, word_schema};

/// The number of a commit in its ledger: 1, 2, 3... and 0 before the first.
pub type Commit = i64;
/// The number of an event in its ledger: 1, 2, 3... and 0 before the first.
pub type Sequence = i64;

/// The most records, or key settings, in one request.
pub const MAX_RECORDS: usize = 10_000;
/// The largest request body.
pub const MAX_BODY_BYTES: usize = 32 << 20;
/// The most facts that one request may restate.
pub const MAX_FACTS: usize = 2_000_000;
