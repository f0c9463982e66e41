//! Where the relay delivers.

use axum::extract::State;
use refold_platform::Problem;
use refold_platform::http::{Reply, Submission};
use refold_protocol::{Deletion, Delivery, Invalid, Position};

use crate::delete::delete;
use crate::receive::receive;
use crate::state::Shared;

/// Receive a batch
///
/// It needs no token, but a Standard Webhooks signature made with the view's secret.
#[utoipa::path(post, path = "/v1/webhooks", tag = "webhooks", security(()),
    params(
        ("webhook-id" = String, Header),
        ("webhook-timestamp" = String, Header, description = "At most 5 minutes off"),
        ("webhook-signature" = String, Header),
    ),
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
    params(
        ("webhook-id" = String, Header),
        ("webhook-timestamp" = String, Header, description = "At most 5 minutes off"),
        ("webhook-signature" = String, Header),
    ),
    request_body = Deletion,
    responses((status = NO_CONTENT, description = "The view no longer has that ledger")))]
pub async fn receive_deletion(State(consumer): Shared, submission: Submission) -> Result<Reply, Problem> {
    consumer.secret.verify(&submission.headers, &submission.body)?;
    delete(&consumer, &submission.json()?).await?;
    Ok(Reply::no_content())
}
