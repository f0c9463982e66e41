//! The rows of the view's lists.

use refold_platform::http::Reply;
use refold_platform::list;
use refold_protocol::{Amount, Commit, Day, EventCause, Instant, Key, KeySummary, Name, Position, Quantity, Status};
use serde::Serialize;
use utoipa::ToSchema;

use super::listing::Row;
use crate::gate::{Fact, NO_DAY, Valued};
use crate::store::lists::{Cursor, Listed, StockRow};

/// An active day's close. Other days carry the previous close: a missing row is not zero.
#[derive(Debug, Serialize, ToSchema)]
pub struct Balance {
    #[serde(flatten)]
    key: Key,
    day: Day,
    /// Null only on a tombstone.
    #[schema(required)]
    close: Option<Quantity>,
    status: Status,
    #[serde(flatten)]
    stamp: Stamp,
}

/// An alert or a recovery.
#[derive(Debug, Serialize, ToSchema)]
pub struct Crossing {
    #[serde(flatten)]
    balance: Balance,
    #[schema(required)]
    threshold: Option<Quantity>,
}

/// A key that is low after its last known day, with the figures of the commit that opened or closed the shortage.
#[derive(Debug, Serialize, ToSchema)]
pub struct Shortage {
    #[serde(flatten)]
    key: Key,
    #[schema(required)]
    close: Option<Quantity>,
    #[schema(required)]
    threshold: Option<Quantity>,
    status: Status,
    #[serde(flatten)]
    stamp: Stamp,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct KeyFact {
    #[serde(flatten)]
    summary: KeySummary,
    #[serde(flatten)]
    stamp: Stamp,
}

/// A key's stock at the close of one day.
#[derive(Debug, Serialize, ToSchema)]
pub struct Stock {
    #[serde(flatten)]
    key: Key,
    day: Day,
    close: Quantity,
    #[schema(required)]
    threshold: Option<Quantity>,
    /// Null while the key is blocked.
    #[schema(required)]
    low: Option<bool>,
    status: Status,
}

/// One day of one item, over all its locations. `value` is the previous value, plus `received_value`, less
/// `issued_value`, plus `adjusted_value`, `true_up` and `revalued`. The figures are null only on a tombstone.
#[derive(Debug, Serialize, ToSchema)]
pub struct ItemValue {
    item: Name,
    day: Day,
    #[schema(required)]
    quantity: Option<Quantity>,
    #[schema(required)]
    value: Option<Amount>,
    #[schema(required)]
    received: Option<Quantity>,
    /// With the day's charges.
    #[schema(required)]
    received_value: Option<Amount>,
    #[schema(required)]
    issued: Option<Quantity>,
    #[schema(required)]
    issued_value: Option<Amount>,
    /// Adjustments and count variances. Signed.
    #[schema(required)]
    adjusted: Option<Quantity>,
    #[schema(required)]
    adjusted_value: Option<Amount>,
    /// Corrects the cost of stock that left before it came, and takes a charge that finds no stock.
    #[schema(required)]
    true_up: Option<Amount>,
    #[schema(required)]
    revalued: Option<Amount>,
    /// Stock left that was not there, or came without a price.
    #[schema(required)]
    estimated: Option<bool>,
    status: Status,
    #[serde(flatten)]
    stamp: Stamp,
}

/// The event that a fact comes from.
#[derive(Debug, Serialize, ToSchema)]
struct Stamp {
    #[schema(value_type = i64)]
    version: Commit,
    committed_at: Instant,
    cause: EventCause,
    /// Present, and true, on a tombstone.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    withdrawn: bool,
}

impl From<Fact> for Stamp {
    fn from(fact: Fact) -> Self {
        let cause = EventCause { kind: fact.cause.into(), id: fact.cause_id, revision: fact.cause_revision };
        Self { version: fact.version, committed_at: fact.committed_at, cause, withdrawn: fact.content.withdrawn }
    }
}

impl From<Listed> for Balance {
    fn from(Listed { key, day, fact, status }: Listed) -> Self {
        Self { key, day, close: fact.content.close, status, stamp: fact.into() }
    }
}

impl From<Listed> for Crossing {
    fn from(listed: Listed) -> Self {
        Self { threshold: listed.fact.content.threshold, balance: listed.into() }
    }
}

impl From<Listed> for Shortage {
    fn from(Listed { key, fact, status, .. }: Listed) -> Self {
        Self { key, close: fact.content.close, threshold: fact.content.threshold, status, stamp: fact.into() }
    }
}

impl From<Listed> for KeyFact {
    fn from(Listed { key, mut fact, .. }: Listed) -> Self {
        let state = fact.content.state.take().map(|state| *state).unwrap_or_default();
        Self { summary: KeySummary::new(key, state), stamp: fact.into() }
    }
}

impl From<Listed> for ItemValue {
    fn from(Listed { key, day, fact, status }: Listed) -> Self {
        let figures = match &fact.content.valued {
            Some(Valued::Day(figures)) => Some(**figures),
            _ => None,
        };
        Self {
            item: key.item,
            day,
            quantity: figures.map(|day| day.quantity),
            value: figures.map(|day| day.value),
            received: figures.map(|day| day.received),
            received_value: figures.map(|day| day.received_value),
            issued: figures.map(|day| day.issued),
            issued_value: figures.map(|day| day.issued_value),
            adjusted: figures.map(|day| day.adjusted),
            adjusted_value: figures.map(|day| day.adjusted_value),
            true_up: figures.map(|day| day.true_up),
            revalued: figures.map(|day| day.revalued),
            estimated: figures.map(|day| day.estimated),
            status,
            stamp: fact.into(),
        }
    }
}

impl Stock {
    pub fn on(day: Day, StockRow { key, close, threshold, low, status }: StockRow) -> Self {
        Self { key, day, close, threshold, low, status }
    }
}

/// Declares a row's page, its CSV columns, and the key and day that place it in its list.
macro_rules! listed {
    ($list:ident of $row:ty, $columns:expr, |$this:ident| ($key:expr, $day:expr)) => {
        list!($list of $row, position: Position);

        impl Row for $row {
            const COLUMNS: &[&str] = &$columns;

            fn cursor(&self) -> Cursor {
                let $this = self;
                let key = &$key;
                (key.item.clone(), key.location.clone(), $day)
            }

            fn page(data: Vec<Self>, next: Option<String>, position: Position) -> Reply {
                Reply::ok(&$list { data, next, position })
            }
        }
    };
}

listed!(BalanceList of Balance, ["item", "location", "day", "close", "version", "status"], |row| (row.key, row.day));
listed!(CrossingList of Crossing, ["item", "location", "day", "close", "threshold", "version", "status"],
    |row| (row.balance.key, row.balance.day));
listed!(ShortageList of Shortage, ["item", "location", "close", "threshold", "version", "status"],
    |row| (row.key, NO_DAY));
listed!(KeyList of KeyFact, ["item", "location", "status", "conflicts", "opening", "threshold", "threshold_changes",
    "version"],
    |row| (row.summary, NO_DAY));
listed!(StockList of Stock, ["item", "location", "day", "close", "threshold", "low", "status"],
    |row| (row.key, NO_DAY));
listed!(ItemValueList of ItemValue, ["item", "day", "quantity", "value", "received", "received_value", "issued",
    "issued_value", "adjusted", "adjusted_value", "true_up", "revalued", "estimated", "version", "status"],
    |row| (Key::whole_item(row.item.clone()), row.day));
