//! The same events, for clients that pull.

use std::time::Duration;

use axum::extract::State;
use refold_platform::Problem;
use refold_platform::http::{KeyFilter, Paging, Path, Query, Reply};
use refold_protocol::{Invalid, LedgerName, Sequence};
use serde::Deserialize;
use tokio::time::{Instant, timeout_at};
use utoipa::IntoParams;

use super::Shared;
use super::replies::{EventList, Filter};
use crate::batch::{self, Wanted};
use crate::hints::POLL;
use crate::store::outbox;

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
}

/// Pull events
///
/// In order of `sequence`. A page also ends at 4 MiB.
#[utoipa::path(get, path = "/v1/ledgers/{ledger}/events", tag = "events", params(EventQuery, KeyFilter, Paging),
    responses((status = OK, description = "A page", body = EventList)))]
pub async fn list_events(
    State(relay): Shared,
    Path(ledger): Path<LedgerName>,
    Query(query): Query<EventQuery>,
    Query(KeyFilter { item, location }): Query<KeyFilter>,
    Query(paging): Query<Paging>,
) -> Result<Reply, Problem> {
    let out_of_range = |name, detail| Problem::parameter(name, Invalid::new("out_of_range", detail));
    let after = paging.after()?.or(query.after).unwrap_or(0);
    let mut after =
        Some(after).filter(|after| *after >= 0).ok_or_else(|| out_of_range("after", "must be 0 or more"))?;
    let wait = Some(query.wait.unwrap_or(0.0)).filter(|wait| (0.0..=60.0).contains(wait));
    let deadline =
        Instant::now() + Duration::from_secs_f64(wait.ok_or_else(|| out_of_range("wait", "must be from 0 to 60"))?);
    let types = query.types.iter().flat_map(|types| types.split(',')).map(String::from).collect();
    let filter = Filter {
        types,
        items: item.into_iter().collect(),
        locations: location.into_iter().collect(),
        skip_backfill: false,
    };
    filter.check_types().map_err(|invalid| Problem::parameter("types", invalid))?;
    let max_events = paging.fetch()? as usize - 1;

    let mut commits = None;
    loop {
        let mut db = relay.service.pool.acquire().await?;
        let head = outbox::head(&mut db, &ledger).await?;
        let wanted =
            Wanted { ledger: head.id, after, through: head.sequence, filter: &filter, max_events, on_boundary: false };
        let cut = batch::cut(&mut db, &wanted).await?;
        drop(db);
        after = cut.end.through;
        if cut.end.events > 0 || Instant::now() >= deadline || relay.service.stopping.is_cancelled() {
            let data = serde_json::from_slice(&[b"[", &cut.json[..], b"]"].concat()).map_err(Problem::internal)?;
            let next = (after < head.sequence).then(|| Paging::cursor(&after));
            return Ok(Reply::ok(&EventList { data, next, through: after, head: head.sequence }));
        }
        match &mut commits {
            // Look once more after subscribing, so that no commit slips between.
            None => commits = Some(relay.hints.commits(&ledger)),
            Some(commits) => _ = timeout_at(deadline.min(Instant::now() + POLL), commits.changed()).await,
        }
    }
}
