//! The writes that are answered before the engine sees them.

use refold_platform::Problem;
use refold_platform::idempotency::{self, Claim};

use super::session::Session;
use super::write::{Answer, Write};
use crate::store::ledgers::Head;

/// For each write: the first answer to its Idempotency-Key, or a refusal if it was made for another zone or for an
/// earlier ledger of this name. An optimistic session takes the keys to be new, and its commit checks that.
pub async fn screen(session: &mut Session<'_>, group: &[Write]) -> sqlx::Result<Vec<Option<Answer>>> {
    let mut answers: Vec<_> = group.iter().map(|write| refusal(write, &session.head).map(Err)).collect();
    if session.is_optimistic() && answers.iter().all(Option::is_none) {
        return Ok(answers);
    }
    let claims: Vec<&Claim> = group.iter().flat_map(|write| &write.claim).collect();
    let (db, head) = session.reader();
    let recalled = idempotency::recall_in(db, head.id, &claims).await?;
    let of_claims = group.iter().zip(&mut answers).filter(|(write, _)| write.claim.is_some());
    for ((_, answer), first_answer) in of_claims.zip(recalled) {
        *answer = first_answer.or(answer.take());
    }
    Ok(answers)
}

fn refusal(write: &Write, head: &Head) -> Option<Problem> {
    if write.lease.is_some_and(|lease| lease.ledger != head.id) {
        return Some(Problem::not_found("ledger_not_found", "the rerun's ledger has been deleted"));
    }
    let has_other_zone = write.zone.as_ref().is_some_and(|zone| *zone != head.time_zone);
    let detail = "the ledger's zone has just changed; send this again";
    has_other_zone.then(|| Problem::unavailable("time_zone_changed", detail))
}
