//! Keeping the books: stock cards, thresholds, what needs attention, the month's end and changesets.

mod attention;
mod card;
mod changesets;
mod download;
mod month;
mod reports;
mod threshold;

use std::sync::Arc;

use axum::Router;
use axum::routing::get;

use crate::state::Consumer;

pub fn pages() -> Router<Arc<Consumer>> {
    Router::new()
        .route("/card", get(card::page))
        .route("/card.csv", get(card::csv))
        .route("/threshold", get(threshold::page).post(threshold::send))
        .route("/attention", get(attention::page).post(attention::act))
        .route("/month", get(month::page).post(month::lock))
        .route("/month.csv", get(month::csv))
        .route("/changesets", get(changesets::page))
        .route("/changesets/revert", get(changesets::revert_page).post(changesets::revert))
}
