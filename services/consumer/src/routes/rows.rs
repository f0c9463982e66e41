//! The rows of the view's lists.

use refold_platform::http::Reply;
use refold_platform::list;
use refold_protocol::{Commit, Day, EventCause, Instant, Key, KeySummary, Position, Quantity, Status};
use serde::Serialize;
use utoipa::ToSchema;

use super::listing::Row;
use crate::gate::{Fact, NO_DAY};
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
                ($key.item.clone(), $key.location.clone(), $day)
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
