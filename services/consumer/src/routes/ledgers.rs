//! Where each ledger's view stands, and all of it at once.

use axum::extract::State;
use axum::http::HeaderMap;
use axum::response::Response;
use futures_util::TryStreamExt;
use refold_platform::access::Caller;
use refold_platform::http::{Paging, Query, Reply, ndjson_type};
use refold_platform::{Problem, list};
use refold_protocol::{Change, FactFields, FactKind, FactLine, LedgerName, Position, SnapshotLine, Zone};
use serde::Serialize;
use utoipa::ToSchema;

use super::reading::{Freshness, Reading};
use crate::gate::{FactId, Valued};
use crate::state::Shared;
use crate::store::ledgers;
use crate::store::lists::{self, Standing};

#[derive(Debug, Serialize, ToSchema)]
pub struct ViewedLedger {
    name: LedgerName,
    time_zone: Zone,
    position: Position,
    /// A higher epoch is being built beside the served one.
    rebuilding: bool,
}

list!(LedgerList of ViewedLedger);

/// List the ledgers that the view has met
///
/// A token for one ledger sees only that one.
#[utoipa::path(get, path = "/v1/ledgers", tag = "position", params(Paging),
    responses((status = OK, description = "A page", body = LedgerList)))]
pub async fn list_ledgers(
    State(consumer): Shared,
    Query(paging): Query<Paging>,
    caller: Caller,
) -> Result<Reply, Problem> {
    let mut db = consumer.service.pool.acquire().await?;
    let mut page = ledgers::list(&mut db, caller.ledger(), paging.after()?.as_ref(), paging.fetch()?).await?;
    let next = paging.cut(&mut page, |ledger| ledger.name.clone());
    let data = page.into_iter().map(|ledgers::Ledger { name, time_zone, progress, .. }| ViewedLedger {
        name,
        time_zone,
        position: progress.served(),
        rebuilding: progress.is_building(),
    });
    Ok(Reply::ok(&LedgerList { data: data.collect(), next }))
}

/// Read the view's position
#[utoipa::path(get, path = "/v1/ledgers/{ledger}/position", tag = "position", params(Freshness),
    responses((status = OK, description = "The position", body = Position)))]
pub async fn get_position(reading: Reading) -> Result<Reply, Problem> {
    Ok(Reply::ok(&reading.ledger().await?.progress.served()))
}

/// Stream the whole view
///
/// From one database snapshot. Each line has a `kind`: first `position`; then for each key in order its `balance`,
/// `alert`, `recovery`, `shortage` and `key` facts; then for each item in order its `value` and `item` facts, with
/// the location `*`; and last `count`, the number of lines before it.
#[utoipa::path(get, path = "/v1/ledgers/{ledger}/snapshot", tag = "position", params(Freshness),
    responses((status = OK, description = "NDJSON", content_type = "application/x-ndjson", body = String)))]
pub async fn get_snapshot(reading: Reading, headers: HeaderMap) -> Result<Response, Problem> {
    let (stream, ledger) = reading.stream().await?;
    Ok(stream.respond(ndjson_type(&headers), async move |mut db, mut sink| {
        sink.line(&SnapshotLine::Position(ledger.progress.served())).await?;
        let mut facts = lists::everything(&mut db, ledger.served());
        while let Some(fact) = facts.try_next().await? {
            sink.line(&line(fact)).await?;
        }
        sink.end_with_count().await
    }))
}

fn line(Standing { id, version, content }: Standing) -> FactLine {
    let FactId { kind, key, day } = id;
    let figures = FactFields { close: content.close, threshold: Some(content.threshold), ..FactFields::default() };
    let fields = match kind {
        FactKind::Balance => FactFields { day: Some(day), threshold: None, ..figures },
        FactKind::Alert | FactKind::Recovery => FactFields { day: Some(day), ..figures },
        FactKind::Shortage => figures,
        FactKind::Key => content.state.map(|state| (&Change::KeyStated(state)).into()).unwrap_or_default(),
        FactKind::Value | FactKind::Item => match content.valued {
            Some(Valued::Day(value)) => (&Change::ValueStated(day, value)).into(),
            Some(Valued::Item(state)) => (&Change::ItemStated(state)).into(),
            None => FactFields::default(),
        },
    };
    FactLine { kind, key, fields, version: Some(version) }
}
