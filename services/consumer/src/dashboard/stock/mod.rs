//! The pages that are made from the view, and so work while the other services are down.

mod chart;
mod correction;
mod day;
mod front;
mod item;
mod key;
mod key_view;
mod ledgers;

use std::sync::Arc;

use axum::Router;
use axum::routing::get;

use crate::state::Consumer;

pub fn pages() -> Router<Arc<Consumer>> {
    Router::new()
        .route("/", get(front::page))
        .route("/key", get(key::page))
        .route("/day", get(day::page))
        .route("/item", get(item::page))
        .route("/ledgers", get(ledgers::page))
}
