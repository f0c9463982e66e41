//! Listing changesets, and reverting one.

use axum::extract::State;
use refold_api::ingest::{Changeset, RevertInput, Reverted};
use refold_platform::access::Caller;
use refold_platform::http::{Paging, Path, Query, Reply, Submission};
use refold_platform::idempotency::{self, Claim};
use refold_platform::{Problem, list};
use refold_protocol::{LedgerName, Name};
use serde::Deserialize;
use tracing::Instrument;
use utoipa::IntoParams;

use super::options::{self, Override, WriteOptions};
use crate::revert::Revert;
use crate::state::{Ingest, Shared};
use crate::store::rows::Reverting;
use crate::store::{changesets, ledgers};

list!(ChangesetList of Changeset);

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct NameFilter {
    /// Only this one.
    #[param(value_type = Option<String>)]
    name: Option<Name>,
}

/// List changesets
///
/// By name. A changeset exists once something is stored under its name.
#[utoipa::path(get, path = "/v1/ledgers/{ledger}/changesets", tag = "repair", params(NameFilter, Paging),
    responses((status = OK, description = "A page", body = ChangesetList)))]
pub async fn list_changesets(
    State(ingest): Shared,
    Path(ledger): Path<LedgerName>,
    Query(NameFilter { name }): Query<NameFilter>,
    Query(paging): Query<Paging>,
) -> Result<Reply, Problem> {
    let mut db = ingest.pool.acquire().await?;
    let head = ledgers::head(&mut db, &ledger).await?;
    let found = changesets::list(&mut db, head.id, name.as_ref(), paging.after()?.as_ref(), paging.fetch()?);
    let (data, next) = paging.read(found, |last| last.name.clone()).await?;
    Ok(Reply::ok(&ChangesetList { data, next }))
}

/// Revert a changeset
///
/// Puts every movement, document and setting that it touched back as it stood before, by new revisions. If one has been
/// changed again since, the answer is 409 `changed_since`, unless the body has `skip_changed`. It is safe to repeat.
/// Past 10,000 records it takes several commits, and a refusal says if some are stored already.
#[utoipa::path(post, path = "/v1/ledgers/{ledger}/changesets/{name}/revert", tag = "repair",
    params(("name" = String, Path, example = "january"), WriteOptions, Override),
    request_body(content = RevertInput, example = json!({"reason": "the wrong file"})),
    responses((status = OK, description = "Reverted", body = Reverted)))]
pub async fn revert_changeset(
    State(ingest): Shared,
    Path((ledger, changeset)): Path<(LedgerName, Name)>,
    Query(write): Query<WriteOptions>,
    Query(overriding): Query<Override>,
    caller: Caller,
    submission: Submission,
) -> Result<Reply, Problem> {
    let RevertInput { reason, skip_changed } = submission.json()?;
    let reason = options::reason(&reason).map_err(|invalid| Problem::field("reason", invalid))?;
    let mut options = write.options(overriding.origin(&caller)?)?;
    options.origin.changeset.get_or_insert_with(|| revert_of(&changeset));
    options.origin.reverting = Some(Reverting { changeset: changeset.clone(), reason: reason.clone() });
    let claim = submission.claim.filter(|_| !options.dry_run);
    let revert = Revert { ledger, changeset, reason, skip_changed: skip_changed == Some(true), options };

    // In a task of its own, so that a client that leaves does not stop it halfway.
    let reverting = async move { revert_once(&ingest, &revert, claim.as_ref()).await };
    tokio::spawn(reverting.in_current_span()).await.map_err(Problem::internal)?
}

fn revert_of(changeset: &Name) -> Name {
    let name: String = format!("revert:{changeset}").chars().take(Name::MAX_CHARS).collect();
    Name::stored(name.trim_end())
}

/// A revert takes several transactions, so its reply is kept afterwards. A repeat that overtakes it does no harm.
async fn revert_once(ingest: &Ingest, revert: &Revert, claim: Option<&Claim>) -> Result<Reply, Problem> {
    let recalled = idempotency::recall(&mut *ingest.pool.acquire().await?, claim.as_slice()).await?;
    if let Some(Some(answer)) = recalled.into_iter().next() {
        return answer;
    }
    let reply = Reply::ok(&revert.run(ingest).await?);
    if revert.options.dry_run {
        return Ok(reply);
    }
    idempotency::once(&ingest.pool, claim, async |_| Ok(reply)).await
}
