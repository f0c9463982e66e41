//! Records: the complete revisions of movements.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{Day, Invalid, Key, Name, OccurredAt, Price, Quantity, words};

words! {
    /// What a movement does to stock.
    pub enum MovementType {
        Receipt = "receipt",
        Issue = "issue",
        Adjustment = "adjustment",
        Transfer = "transfer",
        Count = "count",
        Cancel = "cancel",
    }
}

words! {
    /// What became of one record of a request.
    pub enum Outcome {
        Applied = "applied",
        Duplicate = "duplicate",
        Stale = "stale",
        Conflict = "conflict",
        Quarantined = "quarantined",
    }
}

/// 1 to 2^53-1. The highest revision of an id applies.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, ToSchema)]
#[cfg_attr(feature = "postgres", derive(sqlx::Type), sqlx(transparent))]
#[schema(examples(1))]
pub struct Revision(i64);

impl Revision {
    pub const FIRST: Self = Self(1);
    pub const LAST: Self = Self((1 << 53) - 1);

    pub fn new(number: i64) -> Option<Self> {
        (Self::FIRST.0..=Self::LAST.0).contains(&number).then_some(Self(number))
    }

    pub fn number(self) -> i64 {
        self.0
    }

    pub fn next(self) -> Option<Self> {
        Self::new(self.0 + 1)
    }
}

impl FromStr for Revision {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let whole = text.trim().strip_suffix(".0").unwrap_or(text.trim());
        let revision = whole.parse().ok().and_then(Self::new);
        revision.ok_or_else(|| Invalid::about("invalid_revision", text, "is not a whole number from 1 to 2^53-1"))
    }
}

impl fmt::Display for Revision {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// One complete revision of a movement.
#[derive(Clone, Debug, PartialEq)]
pub struct Record {
    pub id: Name,
    pub revision: Revision,
    /// `None` for a cancel.
    pub movement: Option<Movement>,
    pub source: Option<String>,
    pub reference: Option<String>,
    pub note: Option<String>,
}

/// What a record other than a cancel says happened.
#[derive(Clone, Debug, PartialEq)]
pub struct Movement {
    pub kind: MovementType,
    pub key: Key,
    pub to_location: Option<Name>,
    pub occurred_at: OccurredAt,
    /// The date of `occurred_at` in the ledger's zone, fixed when the record is stored.
    pub day: Day,
    pub quantity: Quantity,
    pub price: Option<Price>,
}

/// What makes two movements the same. The day is left out: it follows from the rest, by zone rules that a government
/// may change.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Content<'a> {
    pub kind: MovementType,
    pub key: &'a Key,
    pub to_location: Option<&'a Name>,
    pub occurred_at: OccurredAt,
    pub quantity: Quantity,
    pub price: Option<Price>,
}

impl Record {
    pub fn cancel(id: Name, revision: Revision) -> Self {
        Self { id, revision, movement: None, source: None, reference: None, note: None }
    }

    pub fn price(&self) -> Option<Price> {
        self.movement.as_ref()?.price
    }

    /// `None` for a cancel.
    pub fn day(&self) -> Option<Day> {
        self.movement.as_ref().map(|movement| movement.day)
    }

    /// `None` for a cancel.
    pub fn content(&self) -> Option<Content<'_>> {
        self.movement.as_ref().map(Movement::content)
    }

    pub fn same_content(&self, other: &Self) -> bool {
        self.content() == other.content()
    }

    /// The keys that this record names: none for a cancel, two for a transfer.
    pub fn keys(&self) -> impl Iterator<Item = Key> {
        self.movement.iter().flat_map(|movement| [Some(movement.key.clone()), movement.destination()]).flatten()
    }
}

impl Movement {
    pub fn content(&self) -> Content<'_> {
        Content {
            kind: self.kind,
            key: &self.key,
            to_location: self.to_location.as_ref(),
            occurred_at: self.occurred_at,
            quantity: self.quantity,
            price: self.price,
        }
    }

    /// The key that a transfer adds to.
    pub fn destination(&self) -> Option<Key> {
        self.to_location.clone().map(|location| Key { item: self.key.item.clone(), location })
    }
}

/// One complete revision of a movement. A cancel has no key, time or quantity.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[schema(as = Record)]
pub struct FlatRecord {
    /// For a document's line: the document's id, a tab, and the line's label.
    pub id: Name,
    /// For a document's line.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub document: Option<Name>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<Name>,
    pub revision: Revision,
    #[serde(rename = "type")]
    pub kind: MovementType,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub item: Option<Name>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub location: Option<Name>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub to_location: Option<Name>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub occurred_at: Option<OccurredAt>,
    /// The date of `occurred_at` in the ledger's zone.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub day: Option<Day>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub quantity: Option<Quantity>,
    /// A receipt may have this or `cost`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unit_cost: Option<Quantity>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cost: Option<Quantity>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reference: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
}

impl From<Record> for FlatRecord {
    fn from(Record { id, revision, movement, source, reference, note }: Record) -> Self {
        let movement = movement.as_ref();
        let (document, line) = id.as_line().unzip();
        Self {
            id,
            document,
            line,
            revision,
            kind: movement.map_or(MovementType::Cancel, |m| m.kind),
            item: movement.map(|m| m.key.item.clone()),
            location: movement.map(|m| m.key.location.clone()),
            to_location: movement.and_then(|m| m.to_location.clone()),
            occurred_at: movement.map(|m| m.occurred_at),
            day: movement.map(|m| m.day),
            quantity: movement.map(|m| m.quantity),
            unit_cost: movement.and_then(|m| m.price?.unit_cost()),
            cost: movement.and_then(|m| m.price?.cost()),
            source,
            reference,
            note,
        }
    }
}

impl TryFrom<FlatRecord> for Record {
    type Error = Invalid;

    fn try_from(flat: FlatRecord) -> Result<Self, Invalid> {
        let FlatRecord { id, revision, kind, to_location, source, reference, note, .. } = flat;
        let price = Price::of(flat.unit_cost, flat.cost);
        let movement = match (flat.item, flat.location, flat.occurred_at, flat.day, flat.quantity) {
            _ if kind == MovementType::Cancel => None,
            (Some(item), Some(location), Some(occurred_at), Some(day), Some(quantity)) => {
                Some(Movement { kind, key: Key { item, location }, to_location, occurred_at, day, quantity, price })
            }
            _ => return Err(Invalid::about("required", id.as_str(), "lacks its key, time or quantity")),
        };
        Ok(Self { id, revision, movement, source, reference, note })
    }
}
