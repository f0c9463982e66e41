//! The rows of the month-end reports.

use refold_protocol::{
    ChangeKind, Commit, Day, DayValue, FlatRecord, Instant, ItemSettings, Key, Name, OccurredAt, Provenance, Quantity,
    Settings, Status, Summary, ValueSummary, words,
};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

words! {
    /// What a summary adds up to one row.
    pub enum GroupBy {
        Item = "item",
        Location = "location",
    }
}

/// How the opening stock of a key, an item or a location became its closing stock.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct SummaryRow {
    /// Absent with `group_by=location`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub item: Option<Name>,
    /// Absent with `group_by=item`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub location: Option<Name>,
    #[serde(flatten)]
    pub summary: Summary,
    /// With `group_by=item` and no `location`, once the ledger has valued the item.
    #[serde(flatten)]
    #[schema(value_type = MaybeValues)]
    pub values: Option<ValueSummary>,
    /// `blocked` if any of the row's keys is. Movements in conflict are left out of the figures.
    pub status: Status,
}

/// With `group_by=item` and no `location`, in a ledger with valuation:
/// `opening_value + received_value - issued_value + adjusted_value + true_up + revalued = closing_value`.
#[derive(ToSchema)]
#[expect(dead_code, reason = "describes fields that come all together or not at all")]
struct MaybeValues {
    opening_value: Option<refold_protocol::Amount>,
    received_value: Option<refold_protocol::Amount>,
    issued_value: Option<refold_protocol::Amount>,
    adjusted_value: Option<refold_protocol::Amount>,
    true_up: Option<refold_protocol::Amount>,
    revalued: Option<refold_protocol::Amount>,
    closing_value: Option<refold_protocol::Amount>,
}

/// One applying movement on a key's stock card.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct CardRow {
    #[serde(flatten)]
    pub record: FlatRecord,
    /// What it adds to this key. For a count, its variance.
    pub effect: Quantity,
    /// The stock just after it.
    pub balance: Quantity,
    pub status: Status,
}

/// A count, and what the books held at its moment.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct CountRow {
    pub id: Name,
    /// For a document's line.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub document: Option<Name>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<Name>,
    #[serde(flatten)]
    pub key: Key,
    pub day: Day,
    pub occurred_at: OccurredAt,
    pub expected: Quantity,
    pub counted: Quantity,
    /// `counted` less `expected`.
    pub variance: Quantity,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reference: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
    pub status: Status,
}

/// A movement, some settings or a value that differ from what they were. The commit, sender and changeset are those
/// of `now`. `override` is the last reason given for any of the changes in between.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct ChangeRow {
    pub change: ChangeKind,
    /// Null for settings and values.
    #[schema(required)]
    pub id: Option<Name>,
    /// For a document's line.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub document: Option<Name>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<Name>,
    /// The key now, or for a cancelled movement, then. Null only if neither record names one.
    #[schema(required)]
    pub item: Option<Name>,
    #[schema(required)]
    pub location: Option<Name>,
    /// Of a value.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub day: Option<Day>,
    /// Null if nothing was stored by then. Of a conflict's contents, the last.
    #[schema(required)]
    pub then: Option<ChangedContent>,
    /// Null only for a value that is withdrawn.
    #[schema(required)]
    pub now: Option<ChangedContent>,
    #[serde(flatten)]
    pub receipt: Provenance,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(untagged)]
pub enum ChangedContent {
    Record(Box<FlatRecord>),
    Settings(Settings),
    ItemSettings(ItemSettings),
    Value(Box<DayValue>),
}

/// One move of the period lock.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct LockRow {
    /// 1 for the ledger's first move, and so on.
    pub number: i64,
    /// The last locked day from then on. Null opened every period.
    #[schema(required)]
    pub closed_through: Option<Day>,
    /// The ledger's last commit at the time. Give it as `as_of` or `since`.
    #[schema(value_type = i64)]
    pub commit: Commit,
    pub set_at: Instant,
    /// The name of the token that moved it. Null when the service was open.
    #[schema(required)]
    pub sender: Option<String>,
    /// The reason given for locking days on which a blocked key held back a change.
    #[serde(rename = "override", skip_serializing_if = "Option::is_none")]
    pub override_reason: Option<String>,
}
