//! The lists of facts.

use axum::http::Uri;
use axum::response::Response;
use futures_util::{StreamExt, TryStreamExt};
use refold_platform::Problem;
use refold_platform::http::{DayFilter, KeyFilter, Paging, Query};
use refold_protocol::{FactKind, Name};
use serde::Deserialize;
use utoipa::{IntoParams, ToSchema};

use super::listing::{Row, list};
use super::reading::{Freshness, Reading};
use super::rows::{
    Balance, BalanceList, Crossing, CrossingList, ItemValue, ItemValueList, KeyFact, KeyList, Shortage, ShortageList,
};
use crate::store::lists::{self, Listed, Selection};
use crate::store::values;

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Including {
    /// `withdrawn` adds tombstones.
    #[param(inline)]
    include: Option<Tombstones>,
}

#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
enum Tombstones {
    Withdrawn,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct ItemFilter {
    /// Only this item.
    #[param(value_type = Option<String>)]
    item: Option<Name>,
}

async fn list_facts<R: Row + From<Listed>>(kind: FactKind, reading: Reading, uri: &Uri) -> Result<Response, Problem> {
    let withdrawn_too = Query::<Including>::of(uri)?.include.is_some();
    let selection = Selection { key: Query::of(uri)?, days: Query::of(uri)?, withdrawn_too, ..Selection::default() };
    list(reading, Query::of(uri)?, selection, move |db, ledger, selection| {
        lists::facts(db, ledger.served(), kind, selection).map_ok(R::from).boxed()
    })
    .await
}

/// List daily closes
///
/// Only active days have a row. Other days carry the previous close.
#[utoipa::path(get, path = "/v1/ledgers/{ledger}/balances", tag = "view",
    params(KeyFilter, DayFilter, Including, Freshness, Paging),
    responses((status = OK, description = "A page", content((BalanceList = "application/json"),
        (String = "text/csv")))))]
pub async fn list_balances(reading: Reading, uri: Uri) -> Result<Response, Problem> {
    list_facts::<Balance>(FactKind::Balance, reading, &uri).await
}

/// List alerts
///
/// Days on which a key fell below its threshold. They are history: a recovery leaves one standing.
#[utoipa::path(get, path = "/v1/ledgers/{ledger}/alerts", tag = "view",
    params(KeyFilter, DayFilter, Including, Freshness, Paging),
    responses((status = OK, description = "A page", content((CrossingList = "application/json"),
        (String = "text/csv")))))]
pub async fn list_alerts(reading: Reading, uri: Uri) -> Result<Response, Problem> {
    list_facts::<Crossing>(FactKind::Alert, reading, &uri).await
}

/// List recoveries
///
/// Days on which a key stopped being low.
#[utoipa::path(get, path = "/v1/ledgers/{ledger}/recoveries", tag = "view",
    params(KeyFilter, DayFilter, Including, Freshness, Paging),
    responses((status = OK, description = "A page", content((CrossingList = "application/json"),
        (String = "text/csv")))))]
pub async fn list_recoveries(reading: Reading, uri: Uri) -> Result<Response, Problem> {
    list_facts::<Crossing>(FactKind::Recovery, reading, &uri).await
}

/// List shortages
///
/// Keys that are low after their last known day: what a buyer acts on now.
#[utoipa::path(get, path = "/v1/ledgers/{ledger}/shortages", tag = "view",
    params(KeyFilter, Including, Freshness, Paging),
    responses((status = OK, description = "A page", content((ShortageList = "application/json"),
        (String = "text/csv")))))]
pub async fn list_shortages(reading: Reading, uri: Uri) -> Result<Response, Problem> {
    list_facts::<Shortage>(FactKind::Shortage, reading, &uri).await
}

/// List keys with their settings and conflicts
#[utoipa::path(get, path = "/v1/ledgers/{ledger}/keys", tag = "view",
    params(KeyFilter, Including, Freshness, Paging),
    responses((status = OK, description = "A page", content((KeyList = "application/json"), (String = "text/csv")))))]
pub async fn list_keys(reading: Reading, uri: Uri) -> Result<Response, Problem> {
    list_facts::<KeyFact>(FactKind::Key, reading, &uri).await
}

/// List daily values
///
/// An item has a row, for all its locations, on each day on which it moved or was revalued. Other days carry the
/// previous value.
#[utoipa::path(get, path = "/v1/ledgers/{ledger}/values", tag = "view",
    params(ItemFilter, DayFilter, Including, Freshness, Paging),
    responses((status = OK, description = "A page", content((ItemValueList = "application/json"),
        (String = "text/csv")))))]
pub async fn list_values(
    reading: Reading,
    Query(ItemFilter { item }): Query<ItemFilter>,
    Query(days): Query<DayFilter>,
    Query(Including { include }): Query<Including>,
    Query(paging): Query<Paging>,
) -> Result<Response, Problem> {
    let key = KeyFilter { item, location: None };
    let selection = Selection { key, days, withdrawn_too: include.is_some(), ..Selection::default() };
    list(reading, paging, selection, |db, ledger, selection| {
        values::daily(db, ledger.served(), selection).map_ok(ItemValue::from).boxed()
    })
    .await
}
