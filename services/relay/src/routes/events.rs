//! The same events, for clients that pull.

use std::time::Duration;

use axum::extract::State;
use axum::http::StatusCode;
use refold_api::relay::{EventList, Filter};
use refold_platform::Problem;
use refold_platform::http::{KeyFilter, Paging, Path, Query, Reply};
use refold_protocol::{Invalid, LedgerName, Sequence};
use serde::Deserialize;
use sqlx::PgConnection;
use tokio::time::{Instant, timeout_at};
use utoipa::IntoParams;
use uuid::Uuid;

use crate::batch::{self, Wanted};
use crate::hints::POLL;
use crate::state::Shared;
use crate::store::ledgers::{self, Head};
use crate::store::outbox::ReadError;

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct EventQuery {
    /// Events above this sequence, 0 unless given.
    #[param(value_type = Option<i64>, minimum = 0)]
    after: Option<Sequence>,
    /// Seconds to wait for an event when there is none yet.
    #[param(minimum = 0, maximum = 60)]
    wait: Option<f64>,
    /// Event types or patterns such as `alert.*`, with commas between them.
    types: Option<String>,
    /// The `commit_id` of the reply whose `through` is this `after`. It reveals a restore of the ledger.
    commit_id: Option<Uuid>,
}

/// The last event that a puller has seen.
#[derive(Clone, Copy)]
struct Bookmark {
    sequence: Sequence,
    commit_id: Option<Uuid>,
}

/// Pull events
///
/// In order of `sequence`. A page also ends at 4 MiB, and before an event that is missing or unreadable: a request
/// that starts there answers 500 `damaged_history`.
///
/// `value.*` and `item.stated` are about all of an item's locations. Their `location` is `*`, so any other `location`
/// leaves them out.
///
/// After a restore of the ledger it answers 409: `ahead_of_ledger` if `after` is beyond the last event, and
/// `ledger_diverged` if `commit_id` is not that of event `after`. Discard what you hold, and start again from 0.
#[utoipa::path(get, path = "/v1/ledgers/{ledger}/events", tag = "events", params(EventQuery, KeyFilter, Paging),
    responses((status = OK, description = "A page", body = EventList)))]
pub async fn list_events(
    State(relay): Shared,
    Path(ledger): Path<LedgerName>,
    Query(query): Query<EventQuery>,
    Query(key): Query<KeyFilter>,
    Query(paging): Query<Paging>,
) -> Result<Reply, Problem> {
    let mut bookmark = query.bookmark(&paging)?;
    let deadline = Instant::now() + query.wait()?;
    let filter = query.filter(key)?;
    let max_events = paging.fetch()? as usize - 1;

    let mut commits = None;
    loop {
        let turn = relay.reads.turn(ledger.as_str()).await?;
        let mut db = relay.service.pool.acquire().await?;
        let page = pull(&mut db, &ledger, bookmark, &filter, max_events).await?;
        drop(db);
        let has_nothing_yet = page.data.get() == "[]" && page.next.is_none();
        if !has_nothing_yet || Instant::now() >= deadline || relay.service.stopping.is_cancelled() {
            let reply = Reply::ok(&page);
            drop(page);
            return Ok(turn.send(reply).await);
        }
        drop(turn);
        bookmark = Bookmark { sequence: page.through, commit_id: page.commit_id };
        match &mut commits {
            // Look once more after subscribing, so that no commit slips between.
            None => commits = Some(relay.hints.commits(&ledger)),
            Some(commits) => _ = timeout_at(deadline.min(Instant::now() + POLL), commits.changed()).await,
        }
    }
}

impl EventQuery {
    fn bookmark(&self, paging: &Paging) -> Result<Bookmark, Problem> {
        match paging.after()?.or(self.after).unwrap_or(0) {
            sequence @ 0.. => Ok(Bookmark { sequence, commit_id: self.commit_id }),
            _ => Err(Problem::parameter("after", Invalid::new("out_of_range", "must be 0 or more"))),
        }
    }

    fn wait(&self) -> Result<Duration, Problem> {
        match self.wait.unwrap_or(0.0) {
            seconds @ 0.0..=60.0 => Ok(Duration::from_secs_f64(seconds)),
            _ => Err(Problem::parameter("wait", Invalid::new("out_of_range", "must be from 0 to 60"))),
        }
    }

    fn filter(&self, key: KeyFilter) -> Result<Filter, Problem> {
        let filter = Filter {
            types: self.types.iter().flat_map(|types| types.split(',')).map(String::from).collect(),
            items: key.item.into_iter().collect(),
            locations: key.location.into_iter().collect(),
            skip_backfill: false,
        };
        filter.check_types().map_err(|invalid| Problem::parameter("types", invalid))?;
        Ok(filter)
    }
}

async fn pull(
    db: &mut PgConnection,
    ledger: &LedgerName,
    bookmark: Bookmark,
    filter: &Filter,
    max_events: usize,
) -> Result<EventList, Problem> {
    let head = ledgers::head(db, ledger).await?;
    let commit_id_before = check_bookmark(db, &head, bookmark).await?;
    let after = bookmark.sequence;
    let wanted = Wanted {
        ledger: head.id,
        after,
        through: head.sequence,
        filter,
        superseded: None,
        max_batches: 1,
        max_events,
        max_bytes: batch::MAX_EVENT_BYTES,
        on_boundary: false,
    };
    let mut cuts = batch::cut(db, &wanted).await.map_err(|error| match error {
        ReadError::Database(error) => Problem::from(error),
        ReadError::Damaged(damage) => {
            tracing::error!(%ledger, %damage, "events cannot be pulled");
            Problem::new(StatusCode::INTERNAL_SERVER_ERROR, "damaged_history", damage.to_string())
        }
    })?;

    let cut = cuts.remove(0);
    let through = cut.end.through;
    Ok(EventList {
        data: serde_json::from_slice(&[b"[", &cut.json[..], b"]"].concat()).map_err(Problem::internal)?,
        next: (through < head.sequence).then(|| Paging::cursor(&through)),
        through,
        commit_id: if through == after { commit_id_before } else { cut.end.mark.map(|mark| mark.commit_id) },
        head: head.sequence,
    })
}

/// Refuses a bookmark from another history than the ledger's. Gives the ledger's own `commit_id` for it.
async fn check_bookmark(db: &mut PgConnection, head: &Head, bookmark: Bookmark) -> Result<Option<Uuid>, Problem> {
    const ADVICE: &str = "if it was restored, discard what you hold and start again from 0";
    let sequence = bookmark.sequence;
    if sequence > head.sequence {
        let detail = format!("the ledger ends at event {}, before {sequence}; {ADVICE}", head.sequence);
        return Err(Problem::conflict("ahead_of_ledger", detail));
    }
    let commit_id = ledgers::commit_of(db, head.id, sequence).await?.map(|mark| mark.commit_id);
    if let Some(seen) = bookmark.commit_id
        && commit_id != Some(seen)
    {
        let detail = format!("the ledger's event {sequence} is not of the commit {seen}; {ADVICE}");
        return Err(Problem::conflict("ledger_diverged", detail));
    }
    Ok(commit_id)
}
