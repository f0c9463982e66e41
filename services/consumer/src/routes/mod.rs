//! The routes. A handler parses, calls and answers; each is registered together with its OpenAPI entry.

mod facts;
mod ledgers;
mod listing;
mod reading;
mod rows;
mod stock;
mod valuation;
mod webhooks;

use std::sync::Arc;

use axum::Router;
use refold_platform::http::openapi;
use utoipa::OpenApi;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::state::Consumer;

#[derive(OpenApi)]
#[openapi(
    info(
        title = "Refold consumer",
        description = "A view of each ledger, kept from the relay's webhooks. The [dashboard](/) shows it.\n\n\
            Write the worked example on ingest first, then read its balances and alerts here. Give a write's \
            `sequence` as `min_sequence` to read that write. With `Accept: text/csv` a list comes whole, as CSV."
    ),
    tags((name = "view"), (name = "position"), (name = "webhooks", description = "For the relay."))
)]
struct Document;

pub(crate) fn all() -> (Router<Arc<Consumer>>, serde_json::Value) {
    let (router, document) = OpenApiRouter::with_openapi(Document::openapi())
        .routes(routes!(facts::list_balances))
        .routes(routes!(facts::list_alerts))
        .routes(routes!(facts::list_recoveries))
        .routes(routes!(facts::list_shortages))
        .routes(routes!(facts::list_keys))
        .routes(routes!(stock::list_stock))
        .routes(routes!(facts::list_values))
        .routes(routes!(valuation::list_valuation))
        .routes(routes!(ledgers::get_position))
        .routes(routes!(ledgers::get_snapshot))
        .routes(routes!(ledgers::list_ledgers))
        .routes(routes!(webhooks::receive_batch))
        .routes(routes!(webhooks::receive_deletion))
        .routes(routes!(webhooks::check_positions))
        .split_for_parts();
    (router, openapi::complete(document))
}
