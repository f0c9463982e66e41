//! Items' values, and what the stock is worth on a day. The rules are the SQL functions `view.worth_of` and
//! `view.shares_of`. Figures that they work out stay text, since a ratio has no bound.

use futures_util::stream::BoxStream;
use refold_platform::http::KeyFilter;
use refold_protocol::{Day, FactKind, Name, Quantity, Status};
use sqlx::PgConnection;

use super::facts::Scope;
use super::lists::{Listed, ListedRow, Selection};
use crate::stored::kind;

pub fn daily<'a>(db: &'a mut PgConnection, scope: Scope, selection: &Selection) -> BoxStream<'a, sqlx::Result<Listed>> {
    let after = selection.after.as_ref();
    sqlx::query_file_as!(
        ListedRow,
        "sql/list_values.sql",
        scope.ledger,
        scope.pass,
        kind::number(FactKind::Value),
        kind::number(FactKind::Item),
        selection.key.item.as_ref().map(Name::as_str),
        selection.days.first(),
        selection.days.last(),
        selection.withdrawn_too,
        after.map(|(item, _, _)| item.as_str()),
        after.map(|(_, _, day)| *day),
        selection.limit,
    )
    .map(Listed::from)
    .fetch(db)
}

/// What an item, or its stock at one location, is worth.
#[derive(Debug)]
pub struct Worth {
    pub item: Name,
    pub location: Option<Name>,
    pub quantity: Quantity,
    pub value: String,
    pub unit_cost: Option<String>,
    pub currency: String,
    pub status: Status,
}

pub fn by_item<'a>(
    db: &'a mut PgConnection,
    scope: Scope,
    on: Day,
    selection: &Selection,
) -> BoxStream<'a, sqlx::Result<Worth>> {
    sqlx::query_file_as!(
        Worth,
        "sql/list_worth_by_item.sql",
        scope.ledger,
        scope.pass,
        kind::number(FactKind::Item),
        on,
        selection.key.item.as_ref().map(Name::as_str),
        selection.after.as_ref().map(|(item, _, _)| item.as_str()),
        selection.limit,
    )
    .fetch(db)
}

pub fn by_location<'a>(
    db: &'a mut PgConnection,
    scope: Scope,
    on: Day,
    selection: &Selection,
) -> BoxStream<'a, sqlx::Result<Worth>> {
    let after = selection.after.as_ref();
    sqlx::query_file_as!(
        Worth,
        "sql/list_worth_by_location.sql",
        scope.ledger,
        scope.pass,
        kind::number(FactKind::Item),
        on,
        selection.key.item.as_ref().map(Name::as_str),
        selection.key.location.as_ref().map(Name::as_str),
        after.map(|(item, _, _)| item.as_str()),
        after.map(|(_, location, _)| location.as_str()),
        selection.limit,
    )
    .fetch(db)
}

#[derive(Debug)]
pub struct Total {
    pub value: String,
    pub unvalued_items: i64,
}

pub async fn total(db: &mut PgConnection, scope: Scope, on: Day, key: &KeyFilter) -> sqlx::Result<Total> {
    sqlx::query_file_as!(
        Total,
        "sql/sum_worth.sql",
        scope.ledger,
        scope.pass,
        kind::number(FactKind::Item),
        kind::number(FactKind::Key),
        on,
        key.item.as_ref().map(Name::as_str),
        key.location.as_ref().map(Name::as_str),
    )
    .fetch_one(db)
    .await
}
