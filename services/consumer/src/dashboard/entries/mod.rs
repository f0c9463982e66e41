//! Finding, reading and changing movements and documents. An **entry** is either of the two.

mod cancel;
mod document_form;
mod entry;
mod fields;
mod find;
mod history;
mod movement_form;
mod revise;

use std::sync::Arc;

use axum::Router;
use axum::routing::get;
pub use entry::in_a_line;
pub use history::Kind;

use super::form::Form;
use super::visit::Visit;
use crate::state::Consumer;

pub fn pages() -> Router<Arc<Consumer>> {
    let mut pages = Router::new()
        .route("/find", get(find::page))
        .route("/movement/edit", get(movement_form::page).post(movement_form::send))
        .route("/document/edit", get(document_form::page).post(document_form::send));
    for kind in [Kind::Movement, Kind::Document] {
        let cancelling = get(async move |visit: Visit| cancel::page(kind, visit).await)
            .post(async move |visit: Visit, form: Form| cancel::send(kind, visit, form).await);
        pages = pages
            .route(&format!("/{kind}"), get(async move |visit: Visit| entry::page(kind, visit).await))
            .route(&format!("/{kind}/cancel"), cancelling);
    }
    pages
}
