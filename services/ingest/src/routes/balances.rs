//! One key's results, now or in the past, and the reasons for them.

use axum::extract::State;
use refold_engine::{Page, PageNumber};
use refold_platform::http::{DayFilter, Paging, Path, Query, Reply};
use refold_platform::{Problem, database};
use refold_protocol::{ByDay, Day, Facts, Figures, Key, LedgerName, Name, Status};
use serde::Deserialize;
use sqlx::PgConnection;
use utoipa::IntoParams;

use super::Shared;
use super::as_of::AsOf;
use super::replies::{Balance, BalanceList, Crossing, Explanation};
use crate::explain::explain;
use crate::store::{LedgerId, keys, ledgers, published};
use crate::writer::Failure;

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct OneKey {
    #[param(value_type = String, example = "BOLT")]
    item: Name,
    #[param(value_type = String, example = "main")]
    location: Name,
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
    let (key, rows) = (Key { item, location }, paging.fetch()?);
    let first = paging.after::<Day>()?.map_or(days.first(), |after| after.plus(1).max(days.first()));
    let mut db = database::snapshot(&ingest.pool).await?;
    let head = ledgers::head(&mut db, &ledger).await?;
    let (facts, commit, sequence) = if as_of.is_given() {
        let then = as_of.resolve(&mut db, &head).await?;
        (published::facts(&mut db, head.id, &key, then.commit).await?, then.commit, then.sequence)
    } else {
        (read_pages(&mut db, head.id, &key, first, days.last(), rows).await?, head.commit, head.sequence)
    };

    let status = if facts.is_blocked() { Status::Blocked } else { Status::Ready };
    let balances = facts.timeline.balances.within(first..=days.last()).iter().take(rows as usize);
    let mut data: Vec<_> = balances.map(|&(day, close)| Balance { key: key.clone(), day, close, status }).collect();
    let next = paging.cut(&mut data, |balance| balance.day);
    let last = data.last().filter(|_| next.is_some()).map_or(days.last(), |balance| balance.day);
    let crossings = |all: &ByDay<Figures>| {
        let within = all.within(first..=last).iter();
        within.map(|&(day, Figures { close, threshold })| Crossing { day, close, threshold }).collect()
    };
    let (alerts, recoveries) = (crossings(&facts.timeline.alerts), crossings(&facts.timeline.recoveries));
    Ok(Reply::ok(&BalanceList { data, next, alerts, recoveries, commit, sequence }))
}

/// Reads pages from `first` on until they hold `rows` balances.
async fn read_pages(
    db: &mut PgConnection,
    ledger: LedgerId,
    key: &Key,
    first: Day,
    last: Day,
    rows: i64,
) -> Result<Facts, Failure> {
    const PAGES_AT_ONCE: i64 = 40;
    let state = keys::load(db, ledger, &[(key, None)]).await?.pop().map(|stored| stored.row.state);
    let (mut pages, limit) = (Vec::<Page>::new(), PAGES_AT_ONCE.min(rows));
    loop {
        let from = pages.last().map_or(PageNumber::of(first), |page| PageNumber(page.number.0 + 1));
        let more = keys::pages(db, ledger, key, from, PageNumber::of(last), limit).await?;
        let is_end = (more.len() as i64) < limit;
        pages.extend(more);
        let timeline = Page::results(&pages).map_err(|page| Failure::Damaged { key: key.clone(), page })?;
        if is_end || timeline.balances.within(first..).len() as i64 >= rows {
            return Ok(Facts { state, shortage: None, timeline });
        }
    }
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
