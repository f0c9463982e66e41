//! Each key's stock on one day.

use axum::response::Response;
use futures_util::{StreamExt, TryStreamExt};
use refold_platform::Problem;
use refold_platform::http::{KeyFilter, Paging, Query};
use refold_protocol::{Day, Instant};
use serde::Deserialize;
use utoipa::IntoParams;

use super::listing::list;
use super::reading::{Freshness, Reading};
use super::rows::{Stock, StockList};
use crate::store::lists::{self, Selection, StockSelection};

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct StockQuery {
    /// Today in the ledger's zone unless given.
    #[param(value_type = Option<String>, format = Date)]
    on: Option<Day>,
    /// Only keys that are below their threshold, or only those that are not. A blocked key is neither.
    low: Option<bool>,
    /// Only keys below zero, or only those that are not.
    negative: Option<bool>,
}

/// List the stock on one day
///
/// A row for each key, whether or not it moved that day.
#[utoipa::path(get, path = "/v1/ledgers/{ledger}/stock", tag = "view", params(StockQuery, KeyFilter, Freshness, Paging),
    responses((status = OK, description = "A page", content((StockList = "application/json"), (String = "text/csv")))))]
pub async fn list_stock(
    reading: Reading,
    Query(StockQuery { on, low, negative }): Query<StockQuery>,
    Query(key): Query<KeyFilter>,
    Query(paging): Query<Paging>,
) -> Result<Response, Problem> {
    list(reading, paging, Selection { key, ..Selection::default() }, move |db, ledger, selection| {
        let on = on.unwrap_or_else(|| ledger.time_zone.day_of(Instant::now()));
        let rows = lists::stock(db, ledger.served(), &StockSelection { on, low, negative }, selection);
        rows.map_ok(move |row| Stock::on(on, row)).boxed()
    })
    .await
}
