//! The routes. A handler parses, calls and answers; each is registered together with its OpenAPI entry.

mod controls;
mod events;
mod subscriptions;
mod webhooks;

use std::sync::Arc;

use axum::Router;
use refold_platform::http::openapi;
use refold_protocol::{Delivery, SingleDelivery};
use utoipa::OpenApi;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::state::Relay;

#[derive(OpenApi)]
#[openapi(
    info(
        title = "Refold relay",
        description = "Delivers a ledger's events as signed, idempotent webhooks, withdrawals included.\n\n\
            Write the worked example on ingest first, then read its events here. `refold listen` is a receiver for \
            trying subscriptions out."
    ),
    tags((name = "events"), (name = "subscriptions"), (name = "controls")),
    components(schemas(Delivery, SingleDelivery))
)]
struct Document;

pub(crate) fn all() -> (Router<Arc<Relay>>, serde_json::Value) {
    let (router, document) = OpenApiRouter::with_openapi(Document::openapi())
        .routes(routes!(events::list_events))
        .routes(routes!(subscriptions::list_subscriptions))
        .routes(routes!(
            subscriptions::put_subscription,
            subscriptions::get_subscription,
            subscriptions::delete_subscription
        ))
        .routes(routes!(subscriptions::list_attempts))
        .routes(routes!(controls::pause_subscription))
        .routes(routes!(controls::resume_subscription))
        .routes(routes!(controls::replay_subscription))
        .routes(routes!(controls::resync_subscription))
        .routes(routes!(controls::rotate_secret))
        .routes(routes!(controls::test_subscription))
        .split_for_parts();
    let mut document = openapi::complete(document);
    document["webhooks"] = webhooks::describe();
    (router, document)
}
