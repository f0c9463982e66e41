//! The served facts, as readers ask for them. Every list is ordered by item, location and day.

use futures_util::stream::BoxStream;
use refold_platform::http::{DayFilter, KeyFilter};
use refold_protocol::{Commit, Day, FactKind, Instant, Key, Name, Quantity, Revision, Status};
use sqlx::PgConnection;
use sqlx::types::Json;

use super::facts::Scope;
use crate::gate::{Content, Fact, FactId};
use crate::stored::{KeyStateV1, ValuedV1, kind};

/// The item, location and day of a row, after which a list goes on.
pub type Cursor = (Name, Name, Day);

#[derive(Clone, Debug, Default)]
pub struct Selection {
    pub key: KeyFilter,
    pub days: DayFilter,
    pub withdrawn_too: bool,
    pub after: Option<Cursor>,
    pub limit: Option<i64>,
}

#[derive(Debug)]
pub struct Listed {
    pub key: Key,
    pub day: Day,
    pub fact: Fact,
    /// The key's, or for a value the item's.
    pub status: Status,
}

/// A [`Listed`], column by column.
pub(super) struct ListedRow {
    pub item: Name,
    pub location: Name,
    pub day: Day,
    pub version: Commit,
    pub withdrawn: bool,
    pub close: Option<Quantity>,
    pub threshold: Option<Quantity>,
    pub state: Option<Json<KeyStateV1>>,
    pub valuation: Option<Json<ValuedV1>>,
    pub committed_at: Instant,
    pub cause: String,
    pub cause_id: Option<Name>,
    pub cause_revision: Option<Revision>,
    pub earlier_version: Option<Commit>,
    pub earlier_close: Option<Quantity>,
    pub is_blocked: bool,
}

impl From<ListedRow> for Listed {
    fn from(row: ListedRow) -> Self {
        let state = row.state.map(|state| Box::new(state.0.into()));
        let valued = row.valuation.map(|valued| valued.0.into());
        let fact = Fact {
            version: row.version,
            content: Content { withdrawn: row.withdrawn, close: row.close, threshold: row.threshold, state, valued },
            committed_at: row.committed_at,
            cause: row.cause,
            cause_id: row.cause_id,
            cause_revision: row.cause_revision,
            earlier_version: row.earlier_version,
            earlier_close: row.earlier_close,
        };
        let status = if row.is_blocked { Status::Blocked } else { Status::Ready };
        Self { key: Key { item: row.item, location: row.location }, day: row.day, fact, status }
    }
}

pub fn facts<'a>(
    db: &'a mut PgConnection,
    scope: Scope,
    kind: FactKind,
    selection: &Selection,
) -> BoxStream<'a, sqlx::Result<Listed>> {
    let after = selection.after.as_ref();
    sqlx::query_file_as!(
        ListedRow,
        "sql/list_facts.sql",
        scope.ledger,
        scope.pass,
        kind::number(kind),
        selection.key.item.as_ref().map(Name::as_str),
        selection.key.location.as_ref().map(Name::as_str),
        selection.days.first(),
        selection.days.last(),
        selection.withdrawn_too,
        after.map(|(item, _, _)| item.as_str()),
        after.map(|(_, location, _)| location.as_str()),
        after.map(|(_, _, day)| *day),
        selection.limit,
    )
    .map(Listed::from)
    .fetch(db)
}

#[derive(Clone, Debug)]
pub struct StockSelection {
    pub on: Day,
    pub low: Option<bool>,
    pub negative: Option<bool>,
}

#[derive(Debug)]
pub struct StockRow {
    pub key: Key,
    pub close: Quantity,
    pub threshold: Option<Quantity>,
    pub low: Option<bool>,
    pub status: Status,
}

/// Each key's stock at the close of a day. The rule is the SQL function `view.stock_from`, as for `view.stock_on`.
pub fn stock<'a>(
    db: &'a mut PgConnection,
    scope: Scope,
    stock: &StockSelection,
    selection: &Selection,
) -> BoxStream<'a, sqlx::Result<StockRow>> {
    let after = selection.after.as_ref();
    sqlx::query_file!(
        "sql/list_stock.sql",
        scope.ledger,
        scope.pass,
        kind::number(FactKind::Key),
        kind::number(FactKind::Balance),
        stock.on,
        selection.key.item.as_ref().map(Name::as_str),
        selection.key.location.as_ref().map(Name::as_str),
        stock.low,
        stock.negative,
        after.map(|(item, _, _)| item.as_str()),
        after.map(|(_, location, _)| location.as_str()),
        selection.limit,
    )
    .map(|row| StockRow {
        key: Key { item: row.item, location: row.location },
        close: row.close,
        threshold: row.threshold,
        low: row.low,
        status: row.status,
    })
    .fetch(db)
}

/// A fact that is not withdrawn.
#[derive(Debug)]
pub struct Standing {
    pub id: FactId,
    pub version: Commit,
    pub content: Content,
}

/// Every fact that stands, with each key's together, and then each item's.
pub fn everything(db: &mut PgConnection, scope: Scope) -> BoxStream<'_, sqlx::Result<Standing>> {
    sqlx::query!(
        "SELECT kind, item, location, day, version, close, threshold, state, valuation FROM view.facts
         WHERE ledger = $1 AND pass = $2 AND NOT withdrawn
         ORDER BY kind >= $3, item, location, kind, day",
        scope.ledger,
        scope.pass,
        kind::number(FactKind::Value),
    )
    .try_map(|row| {
        let key = Key { item: row.item, location: row.location };
        let Some(kind) = kind::from_number(row.kind) else {
            return Err(sqlx::Error::Decode(format!("a fact of {key} has the kind {}", row.kind).into()));
        };
        let state = row.state.map(|state| Box::new(state.0.into()));
        let valued = row.valuation.map(|valued| valued.0.into());
        let content = Content { withdrawn: false, close: row.close, threshold: row.threshold, state, valued };
        Ok(Standing { id: FactId { kind, key, day: row.day }, version: row.version, content })
    })
    .fetch(db)
}
