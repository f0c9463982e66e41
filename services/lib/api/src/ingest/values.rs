//! Items, their values and the journal.

use refold_protocol::{Amount, Commit, Day, DayValue, EventCause, Instant, ItemState, Method, Name, Status, words};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// An item with its settings.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct ItemSummary {
    pub item: Name,
    #[serde(flatten)]
    pub state: ItemState,
}

/// An item's value on a day on which it moved or was revalued. Other days carry the previous value.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct ValueRow {
    pub item: Name,
    pub day: Day,
    #[serde(flatten)]
    pub figures: DayValue,
    pub status: Status,
}

/// Why an item's value on a day is what it is, and what it was before.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct ExplainedValue {
    pub status: Status,
    pub method: Method,
    pub previous_value: Amount,
    pub value: Amount,
    /// Null when the day only carries the previous value.
    #[schema(required)]
    pub day: Option<DayValue>,
    /// Each commit that changed these figures, oldest first: the last 1,000.
    pub history: Vec<ValueStatement>,
    pub more_history: bool,
}

/// A commit that gave a day's value, or one of its flows, a new figure.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct ValueStatement {
    #[schema(value_type = i64)]
    pub commit: Commit,
    pub committed_at: Instant,
    /// Null in the first, and in one that follows lost events.
    #[schema(required)]
    pub before: Option<Amount>,
    pub value: Amount,
    #[schema(required)]
    pub day: Option<DayValue>,
    pub cause: EventCause,
}

words! {
    /// An account of the general ledger.
    pub enum LedgerAccount {
        Inventory = "inventory",
        OpeningStock = "opening_stock",
        GoodsReceived = "goods_received",
        CostOfGoodsSold = "cost_of_goods_sold",
        StockAdjustments = "stock_adjustments",
        CostVariance = "cost_variance",
        Revaluation = "revaluation",
    }
}

words! {
    /// What a journal keeps apart.
    pub enum JournalDetail {
        Item = "item",
        Day = "day",
    }
}

/// One posting to the general ledger.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct JournalLine {
    /// With `group_by=item`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub item: Option<Name>,
    /// With `group_by=day`, except for the opening value, which precedes every day.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub day: Option<Day>,
    pub debit: LedgerAccount,
    pub credit: LedgerAccount,
    /// Above zero.
    pub amount: Amount,
    /// It corrects a day before the period.
    pub prior_period: bool,
}
