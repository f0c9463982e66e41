//! The lines of the two NDJSON streams: a ledger's history, and a snapshot of its facts.
//! Every line has a `kind`. The last is `count`, the number of lines before it, so that a cut stream shows.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use uuid::Uuid;

use crate::{
    Change, Commit, Day, Document, DocumentHeader, FactFields, FactKind, FlatRecord, Instant, Invalid, ItemSettings,
    Key, LedgerName, Name, Position, Record, Sequence, Settings, Valuation, Zone,
};

/// A header, then the settings of keys and then of items, each in commit order, then documents and then records by id and revision, then the count.
#[derive(Debug, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum HistoryLine {
    Ledger(HistoryHeader),
    Settings(StoredSettings),
    ItemSettings(StoredItemSettings),
    Document(Box<StoredDocument>),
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
    /// Of keys and of items.
    pub settings: i64,
    /// How many of those an admin has accepted as lost.
    #[serde(default)]
    pub lost_records: i64,
    #[serde(default)]
    pub lost_settings: i64,
    /// If the ledger valued its stock by that commit.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub valuation: Option<Valuation>,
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
    /// The reason given for changing a locked period, or for passing the ledger's policy.
    #[serde(rename = "override", skip_serializing_if = "Option::is_none")]
    pub override_reason: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub changeset: Option<Name>,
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
    /// With `include=cancelled`, on the last content of a movement that has been cancelled since.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    pub cancelled: Option<bool>,
}

/// One revision of a document, with when it came and from whom.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct StoredDocument {
    #[serde(flatten)]
    pub header: DocumentHeader,
    /// In the order in which they were sent. A cancellation has none.
    pub lines: Vec<FlatRecord>,
    #[serde(flatten)]
    pub receipt: Provenance,
}

impl TryFrom<StoredDocument> for Document {
    type Error = Invalid;

    fn try_from(stored: StoredDocument) -> Result<Self, Invalid> {
        let lines = stored.lines.into_iter().map(Record::try_from).collect::<Result<_, _>>()?;
        Ok(Self { header: stored.header, lines })
    }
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

/// An item's complete settings after one change, with when it came and from whom.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct StoredItemSettings {
    pub item: Name,
    #[serde(flatten)]
    pub settings: ItemSettings,
    #[serde(flatten)]
    pub receipt: Provenance,
}

/// The position, then each key's facts with the keys in order, then each item's likewise, and then the count.
#[derive(Debug, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum SnapshotLine {
    Position(Position),
    Damaged(Damage),
    DamagedItem(Damage),
    Count {
        count: u64,
    },
    #[serde(untagged)]
    Fact(Box<FactLine>),
}

/// In a ledger's own snapshot, before a key's or an item's facts: its pages cannot be read, or disagree with themselves.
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
