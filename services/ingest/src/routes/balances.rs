//! One key's results, now or in the past, and the reasons for them.

use axum::extract::State;
use refold_engine::Span;
use refold_platform::http::{DayFilter, Paging, Path, Query, Reply};
use refold_platform::{Problem, database};
use refold_protocol::{ByDay, Day, Figures, Key, LedgerName, Name, Status};
use serde::Deserialize;
use utoipa::IntoParams;

use super::as_of::AsOf;
use crate::explain::explain;
use crate::state::Shared;
use crate::store::ledgers;
use crate::{past, present};
use refold_api::ingest::{Balance, BalanceList, Crossing, Explanation};

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct OneKey {
    #[param(value_type = String, example = "BOLT")]
    item: Name,
    #[param(value_type = String, example = "main")]
    location: Name,
}

impl From<OneKey> for Key {
    fn from(OneKey { item, location }: OneKey) -> Self {
        Self { item, location }
    }
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct OneDay {
    #[param(value_type = String, format = Date, example = "2026-01-02")]
    day: Day,
}

/// Read one key's balances
///
/// With the alerts and recoveries of the same days, and the commit that they are true of.
#[utoipa::path(get, path = "/v1/ledgers/{ledger}/balances", tag = "read", params(OneKey, AsOf, DayFilter, Paging),
    responses((status = OK, description = "A page", body = BalanceList)))]
pub async fn list_balances(
    State(ingest): Shared,
    Path(ledger): Path<LedgerName>,
    Query(OneKey { item, location }): Query<OneKey>,
    Query(as_of): Query<AsOf>,
    Query(days): Query<DayFilter>,
    Query(paging): Query<Paging>,
) -> Result<Reply, Problem> {
    let key = Key { item, location };
    let rows = paging.fetch()?;
    let first = paging.after::<Day>()?.map_or(days.first(), |after| after.plus(1).max(days.first()));
    let span = Span { first, last: days.last() };

    let mut db = database::snapshot(&ingest.pool).await?;
    let head = ledgers::head(&mut db, &ledger).await?;
    let (facts, commit, sequence) = if as_of.is_given() {
        let then = as_of.resolve(&mut db, &head).await?;
        past::require_records_of(&mut db, &head, &key).await?;
        (past::facts_at(&mut db, &head, &key, then.commit).await?, then.commit, then.sequence)
    } else {
        (present::facts_in(&mut db, head.id, &key, span, rows).await?, head.commit, head.sequence)
    };

    let status = if facts.is_blocked() { Status::Blocked } else { Status::Ready };
    let balances = facts.timeline.balances.within(span.days()).iter().take(rows as usize);
    let mut data: Vec<_> = balances.map(|&(day, close)| Balance { key: key.clone(), day, close, status }).collect();
    let next = paging.cut(&mut data, |balance| balance.day);
    let last = data.last().filter(|_| next.is_some()).map_or(span.last, |balance| balance.day);
    let crossings = |all: &ByDay<Figures>| {
        let within = all.within(first..=last).iter();
        within.map(|&(day, Figures { close, threshold })| Crossing { day, close, threshold }).collect()
    };
    let alerts = crossings(&facts.timeline.alerts);
    let recoveries = crossings(&facts.timeline.recoveries);
    Ok(Reply::ok(&BalanceList { data, next, alerts, recoveries, commit, sequence }))
}

/// Explain one day's close
///
/// The previous close, the day's movements, a count's variance, and each commit that changed this close, with its
/// records and settings.
#[utoipa::path(get, path = "/v1/ledgers/{ledger}/explain", tag = "read", params(OneKey, OneDay),
    responses((status = OK, description = "The explanation", body = Explanation)))]
pub async fn explain_close(
    State(ingest): Shared,
    Path(ledger): Path<LedgerName>,
    Query(OneKey { item, location }): Query<OneKey>,
    Query(OneDay { day }): Query<OneDay>,
) -> Result<Reply, Problem> {
    let mut db = database::snapshot(&ingest.pool).await?;
    let head = ledgers::head(&mut db, &ledger).await?;
    Ok(Reply::ok(&explain(&mut db, &head, Key { item, location }, day).await?))
}
