//! The routes. A handler parses, calls and answers; each is registered together with its OpenAPI entry.

mod as_of;
mod balances;
mod body;
mod changesets;
mod conflicts;
mod corrections;
mod damage;
mod deletion;
mod documents;
mod duplicates;
mod entries;
mod history;
mod items;
mod keys;
mod ledgers;
mod lookups;
mod movements;
mod options;
mod precondition;
mod prices;
mod quarantine;
mod records;
mod reporting;
mod reports;
mod reruns;
mod snapshot;
mod submit;

use std::sync::Arc;

use axum::Router;
use axum::extract::{MatchedPath, Request, State};
use axum::middleware::Next;
use axum::response::Response;
use refold_platform::Problem;
use refold_platform::http::{Reads, openapi, prefers_csv};
use utoipa::OpenApi;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::state::Ingest;

#[derive(OpenApi)]
#[openapi(
    info(
        title = "Refold ingest",
        description = "Takes movements, amendments and settings in any order, and repairs the days they affect.\n\n\
            The examples tell one story. Run the four under **write** from the top: an opening stock of 100 with a \
            threshold of 60, three movements, an amendment that moves the alert, and a cancellation."
    ),
    tags(
        (name = "write", description = "A 2xx reply means durable. A refused request stores nothing, but \
            after 503 `outcome_unknown` it may be stored: send it again."),
        (name = "documents", description = "Sets of movements, such as delivery notes, that are revised whole."),
        (name = "read", description = "The ledger's own records and results. Everyday reads go to the consumer."),
        (name = "valuation", description = "What the stock is worth. `PATCH` of the ledger turns it on."),
        (name = "ledgers"),
        (name = "repair", description = "Changesets, reruns, quarantine and damage."),
    )
)]
struct Document;

pub(crate) fn all() -> (Router<Arc<Ingest>>, serde_json::Value) {
    let (router, document) = OpenApiRouter::with_openapi(Document::openapi())
        .routes(routes!(keys::set_keys, keys::list_keys))
        .routes(routes!(records::post_movements, movements::list_movements))
        .routes(routes!(records::amend_movement))
        .routes(routes!(records::cancel_movement))
        .routes(routes!(movements::get_movement))
        .routes(routes!(lookups::look_up))
        .routes(routes!(documents::put_document, documents::get_document))
        .routes(routes!(documents::cancel_document))
        .routes(routes!(documents::post_documents, documents::list_documents))
        .routes(routes!(balances::list_balances))
        .routes(routes!(balances::explain_close))
        .routes(routes!(corrections::list_corrections))
        .routes(routes!(reports::list_summary))
        .routes(routes!(reports::list_card))
        .routes(routes!(reports::list_counts))
        .routes(routes!(reports::list_changes))
        .routes(routes!(reports::list_locks))
        .routes(routes!(items::set_items, items::list_items))
        .routes(routes!(items::list_values))
        .routes(routes!(items::list_journal))
        .routes(routes!(conflicts::list_conflicts))
        .routes(routes!(duplicates::list_duplicates))
        .routes(routes!(history::get_history))
        .routes(routes!(snapshot::get_snapshot))
        .routes(routes!(ledgers::list_ledgers))
        .routes(routes!(ledgers::put_ledger, ledgers::get_ledger, ledgers::lock_period, deletion::delete_ledger))
        .routes(routes!(ledgers::get_commit))
        .routes(routes!(changesets::list_changesets))
        .routes(routes!(changesets::revert_changeset))
        .routes(routes!(reruns::queue_reruns, reruns::list_reruns))
        .routes(routes!(reruns::get_rerun))
        .routes(routes!(reruns::retry_rerun))
        .routes(routes!(reruns::dismiss_rerun))
        .routes(routes!(quarantine::list_quarantine))
        .routes(routes!(quarantine::dismiss_quarantined))
        .routes(routes!(damage::get_damage))
        .routes(routes!(damage::accept_losses))
        .split_for_parts();
    (router, openapi::complete(document))
}

/// A layer over all of them. Reads of a whole ledger wait for places of their own, and must hold no turn meanwhile.
pub(crate) async fn take_turns(
    State(reads): State<Arc<Reads>>,
    route: MatchedPath,
    request: Request,
    next: Next,
) -> Result<Response, Problem> {
    match route.as_str().strip_prefix("/v1/ledgers/{ledger}") {
        Some("/history" | "/snapshot" | "/damage") => Ok(next.run(request).await),
        Some("/summary" | "/card" | "/counts" | "/changes" | "/locks" | "/items" | "/values" | "/journal")
            if prefers_csv(request.headers()) =>
        {
            Ok(next.run(request).await)
        }
        _ => reads.limit(request, next).await,
    }
}
