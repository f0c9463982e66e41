//! The lines of the two NDJSON streams: a ledger's history, and a snapshot of its facts.
//! Every line has a `kind`. The last is `count`, the number of lines before it, so that a cut stream shows.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use uuid::Uuid;

use crate::{
    Change, Commit, Day, FactFields, FactKind, FlatRecord, Instant, Invalid, Key, LedgerName, Position, Sequence,
    Settings, Zone,
};

/// A header, then settings in commit order, then records by id and revision, then the count.
#[derive(Debug, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum HistoryLine {
    Ledger(HistoryHeader),
    Settings(StoredSettings),
    Record(Box<StoredRecord>),
    Count { count: u64 },
}

/// Where a history ends, and how much the ledger had stored by then.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct HistoryHeader {
    pub name: LedgerName,
    pub time_zone: Zone,
    pub commit: Commit,
    pub commit_id: Option<Uuid>,
    pub sequence: Sequence,
    pub records: i64,
    pub settings: i64,
    /// How many of those an admin has accepted as lost.
    #[serde(default)]
    pub lost_records: i64,
    #[serde(default)]
    pub lost_settings: i64,
}

/// When something was stored, and by whom.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[schema(as = Receipt)]
pub struct Provenance {
    #[schema(value_type = i64)]
    pub commit: Commit,
    pub committed_at: Instant,
    /// The name of the token that sent it. Null when the service was open.
    #[schema(required)]
    pub sender: Option<String>,
    /// The reason given for changing a locked period.
    #[serde(rename = "override", skip_serializing_if = "Option::is_none")]
    pub override_reason: Option<String>,
}

/// The first name of [`Provenance`], which the OpenAPI documents keep.
pub type Receipt = Provenance;

/// A record, with when it came and from whom.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct StoredRecord {
    #[serde(flatten)]
    pub record: FlatRecord,
    #[serde(flatten)]
    pub receipt: Provenance,
}

/// A key's complete settings after one change, with when it came and from whom.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct StoredSettings {
    #[serde(flatten)]
    pub key: Key,
    #[serde(flatten)]
    pub settings: Settings,
    #[serde(flatten)]
    pub receipt: Provenance,
}

/// The position, then the facts with each key's together and keys in order, then the count.
#[derive(Debug, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum SnapshotLine {
    Position(Position),
    Damaged(Damage),
    Count {
        count: u64,
    },
    #[serde(untagged)]
    Fact(Box<FactLine>),
}

/// In a ledger's own snapshot, before a key's facts: its pages cannot be read, or disagree with themselves.
#[derive(Debug, Serialize, Deserialize)]
pub struct Damage {
    #[serde(flatten)]
    pub key: Key,
    pub day: Day,
    pub detail: String,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct FactLine {
    pub kind: FactKind,
    #[serde(flatten)]
    pub key: Key,
    #[serde(flatten)]
    pub fields: FactFields,
    /// The view knows each fact's version; the ledger's pages don't keep it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub version: Option<Commit>,
}

impl FactLine {
    pub fn new(key: Key, stated: &Change) -> Self {
        Self { kind: stated.event_type().fact(), key, fields: stated.into(), version: None }
    }

    pub fn change(&self) -> Result<Change, Invalid> {
        self.fields.change(self.kind.first_stated_by())
    }
}
