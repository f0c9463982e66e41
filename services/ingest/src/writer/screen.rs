//! The writes that are answered before the engine sees them.

use refold_platform::Problem;
use refold_platform::idempotency::{self, Claim};

use super::session::Session;
use super::write::{Answer, Write};

/// For each write: the first answer to its Idempotency-Key, or a refusal if it was made for another zone or for an
/// earlier ledger of this name.
pub async fn screen(session: &mut Session<'_>, group: &[Write]) -> sqlx::Result<Vec<Option<Answer>>> {
    let (db, head) = session.reader();
    let claims: Vec<&Claim> = group.iter().flat_map(|write| &write.claim).collect();
    let mut recalled = idempotency::recall(db, &claims).await?.into_iter();

    let mut answers = Vec::with_capacity(group.len());
    for write in group {
        let mut answer = write.claim.as_ref().and_then(|_| recalled.next()?);
        if answer.is_none() && write.zone.as_ref().is_some_and(|zone| *zone != head.time_zone) {
            let detail = "the ledger's zone has just changed; send this again";
            answer = Some(Err(Problem::unavailable("time_zone_changed", detail)));
        }
        if write.lease.is_some_and(|lease| lease.ledger != head.id) {
            answer = Some(Err(Problem::not_found("ledger_not_found", "the rerun's ledger has been deleted")));
        }
        answers.push(answer);
    }
    Ok(answers)
}
