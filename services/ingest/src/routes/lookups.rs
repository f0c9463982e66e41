//! Looking many ids up at once, as an importer does before it sends.

use axum::extract::State;
use refold_api::ingest::{Found, Lookup, MAX_LOOKUP_IDS};
use refold_platform::Problem;
use refold_platform::http::{Path, Reply, Submission};
use refold_protocol::LedgerName;

use crate::state::Shared;
use crate::store::{ledgers, lookups};

/// Look up movements and documents by id
///
/// Gives the highest revision of each that is stored. It changes nothing, and is a POST only because the ids are many.
#[utoipa::path(post, path = "/v1/ledgers/{ledger}/lookups", tag = "read", security(("token" = ["read"])),
    request_body(content = Lookup, example = json!({"movements": ["I1", "I2"]})),
    responses((status = OK, description = "Those that are stored", body = Found)))]
pub async fn look_up(
    State(ingest): Shared,
    Path(ledger): Path<LedgerName>,
    submission: Submission,
) -> Result<Reply, Problem> {
    let Lookup { movements, documents } = submission.json()?;
    if movements.len() + documents.len() > MAX_LOOKUP_IDS {
        return Err(Problem::too_large("a lookup has at most 1,000 ids"));
    }
    let mut db = ingest.pool.acquire().await?;
    let head = ledgers::head(&mut db, &ledger).await?;
    let movements = lookups::movements(&mut db, head.id, &movements).await?;
    let documents = lookups::documents(&mut db, head.id, &documents).await?;
    Ok(Reply::ok(&Found { movements, documents }))
}
