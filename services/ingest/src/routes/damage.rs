//! What a ledger has lost, and accepting that.

use axum::extract::State;
use refold_api::ingest::{DamageReport, LossAcceptance, LossesAccepted};
use refold_platform::access::Caller;
use refold_platform::http::{KeyFilter, Path, Reply, Submission};
use refold_platform::{Problem, idempotency};
use refold_protocol::LedgerName;

use super::options;
use crate::state::Shared;
use crate::store::losses::Acceptance;
use crate::store::reruns::NewRerun;
use crate::store::{ledgers, losses, reruns};
use crate::survey::survey;

const MAX_LISTED: usize = 1_000;

/// Look for lost records, settings and events
///
/// It counts all the input and reads the whole outbox, so it takes a while on a large ledger.
#[utoipa::path(get, path = "/v1/ledgers/{ledger}/damage", tag = "repair",
    responses((status = OK, description = "What is lost", body = DamageReport)))]
pub async fn get_damage(State(ingest): Shared, Path(ledger): Path<LedgerName>) -> Result<Reply, Problem> {
    let mut stream = ingest.streams.open(&ledger).await?;
    let head = ledgers::head(&mut stream.db, &ledger).await?;
    let survey = survey(&mut stream.db, &head).await?;
    Ok(Reply::ok(&DamageReport {
        commit: head.commit,
        missing_commits: survey.missing_commits,
        losses: survey.commits.iter().take(MAX_LISTED).map(|(commit, damage)| damage.loss(*commit)).collect(),
        more_losses: survey.commits.len() > MAX_LISTED,
        accepted: losses::accepted(&mut stream.db, head.id, MAX_LISTED as i64).await?,
    }))
}

/// Accept what is lost
///
/// The ledger then goes on from the records that it still has. Every key gets a rebuild, which publishes what the loss
/// changes and restates what lost events had said. Once those are done, resync each subscription.
#[utoipa::path(post, path = "/v1/ledgers/{ledger}/damage/accept", tag = "repair", security(("token" = ["admin"])),
    request_body(content = LossAcceptance, example = json!({"reason": "no backup has these rows"})),
    responses((status = OK, description = "Accepted, if anything was lost", body = LossesAccepted)))]
pub async fn accept_losses(
    State(ingest): Shared,
    Path(ledger): Path<LedgerName>,
    caller: Caller,
    submission: Submission,
) -> Result<Reply, Problem> {
    let LossAcceptance { reason } = submission.json()?;
    let reason = options::reason(&reason).map_err(|invalid| Problem::field("reason", invalid))?;
    let acceptance = Acceptance { reason: &reason, sender: caller.name() };

    let reply = idempotency::once(&ingest.pool, submission.claim.as_ref(), async |db| {
        let head = ledgers::locked_head(db, &ledger).await?;
        let survey = survey(db, &head).await?;
        if survey.missing_commits > 0 {
            let detail = "rows of ledger.commits are missing, so the loss cannot be measured; restore them first";
            return Err(Problem::conflict("commits_missing", detail));
        }
        let mut accepted = LossesAccepted::default();
        for (commit, damage) in &survey.commits {
            let loss = damage.loss(*commit);
            losses::accept(db, &head, &loss, &damage.gaps, acceptance).await?;
            accepted.records += loss.records;
            accepted.settings += loss.settings;
            accepted.events += loss.events;
        }
        if !survey.commits.is_empty() {
            let rebuild = NewRerun::rebuild(&reason, caller.name());
            accepted.reruns = reruns::enqueue_matching(db, &head, &KeyFilter::default(), rebuild).await?;
        }
        Ok(Reply::ok(&accepted))
    });
    reply.await.inspect(|_| ingest.reruns_queued.notify_waiters())
}
