//! Where the relay delivers.

use std::collections::HashMap;

use axum::extract::State;
use refold_platform::Problem;
use refold_platform::http::{Reply, Submission};
use refold_protocol::{Deletion, Delivery, ExpectedPositions, Invalid, MovedViews, Position};
use utoipa::IntoParams;

use crate::delete::delete;
use crate::receive::receive;
use crate::state::Shared;
use crate::store::ledgers;

#[derive(IntoParams)]
#[into_params(parameter_in = Header, rename_all = "kebab-case")]
#[expect(dead_code, reason = "describes the headers that `Secret::verify` reads")]
struct Signature {
    webhook_id: String,
    /// At most 5 minutes off
    webhook_timestamp: String,
    webhook_signature: String,
}

/// Receive a batch
///
/// It needs no token, but a Standard Webhooks signature made with the view's secret.
#[utoipa::path(post, path = "/v1/webhooks", tag = "webhooks", security(()),
    params(Signature),
    request_body = Delivery,
    responses((status = OK, description = "Applied, or ignored as old. The position of the highest epoch",
        body = Position)))]
pub async fn receive_batch(State(consumer): Shared, submission: Submission) -> Result<Reply, Problem> {
    consumer.secret.verify(&submission.headers, &submission.body)?;
    if submission.body.len() > Delivery::MAX_BYTES {
        return Err(Problem::too_large("a batch holds at most 4 MiB"));
    }
    let delivery = Delivery::read(&submission.body).map_err(|error| match error.is_data() {
        true => Problem::field("", Invalid::new("not_a_batch", error.to_string())),
        false => Submission::malformed(error),
    })?;
    Ok(Reply::ok(&receive(&consumer, delivery.data).await?))
}

/// Receive a deletion
///
/// It is signed as a batch is. To delete a ledger, send `DELETE /v1/ledgers/{ledger}` to ingest.
#[utoipa::path(post, path = "/v1/webhooks/deletions", tag = "webhooks", security(()),
    params(Signature),
    request_body = Deletion,
    responses((status = NO_CONTENT, description = "The view no longer has that ledger")))]
pub async fn receive_deletion(State(consumer): Shared, submission: Submission) -> Result<Reply, Problem> {
    consumer.secret.verify(&submission.headers, &submission.body)?;
    delete(&consumer, &submission.json()?).await?;
    Ok(Reply::no_content())
}

/// Check positions
///
/// The relay asks this once a minute about the ledgers that have nothing to deliver. It is signed as a batch is, and
/// changes nothing.
#[utoipa::path(post, path = "/v1/webhooks/positions", tag = "webhooks", security(()),
    params(Signature),
    request_body = ExpectedPositions,
    responses((status = OK, description = "Those that are not where they were expected", body = MovedViews)))]
pub async fn check_positions(State(consumer): Shared, submission: Submission) -> Result<Reply, Problem> {
    consumer.secret.verify(&submission.headers, &submission.body)?;
    let ExpectedPositions { views } = submission.json()?;
    if views.len() > ExpectedPositions::MAX {
        return Err(Problem::field("views", Invalid::new("too_many", "holds at most 1,000 ledgers")));
    }
    let names = Vec::from_iter(views.iter().map(|view| &view.ledger));
    let reachable = consumer.service.database.workers.reachable();
    let found = ledgers::named(&mut *consumer.writes.acquire().await?, &names, reachable.as_deref()).await?;
    let positions: HashMap<_, _> = found.into_iter().map(|ledger| (ledger.name, ledger.progress.highest())).collect();
    let moved = views.into_iter().filter(|view| positions.get(&view.ledger) != Some(&view.position));
    Ok(Reply::ok(&MovedViews { moved: moved.map(|view| view.ledger).collect() }))
}
