//! The month-end reports.

use axum::response::Response;
use refold_api::ingest::GroupBy;
use refold_engine::Span;
use refold_platform::Problem;
use refold_platform::http::{DayFilter, KeyFilter, Paging, Query};
use refold_protocol::Invalid;
use serde::Deserialize;
use utoipa::IntoParams;

use super::as_of::AsOf;
use super::balances::OneKey;
use super::reporting::Reporting;
use crate::reports::{Card, CardList, ChangeList, Changes, CountList, Counts, LockList, Locks, Summaries, SummaryList};

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Grouping {
    /// `item` or `location`: one row for each, with the sums of its keys.
    #[param(value_type = Option<String>, pattern = "^(item|location)$")]
    group_by: Option<GroupBy>,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Since {
    /// What came after this: a commit's number, a time, or a date, which means its end.
    #[param(example = "2")]
    since: String,
}

/// An end that is not given lies beyond every movement, and beyond the other end.
pub fn period(days: DayFilter) -> Result<Span, Problem> {
    let first = days.from.unwrap_or(days.first().min(days.last()));
    let last = days.to.unwrap_or(days.last().max(first));
    if last < first {
        return Err(Problem::parameter(
            "to",
            Invalid::new("out_of_range", format!("{last} is before `from`, {first}")),
        ));
    }
    Ok(Span { first, last })
}

/// Summarise a period
///
/// A row for every key, moved or not. Each row foots, and one period's `closing` is the next one's `opening`.
/// In a ledger with valuation, `group_by=item` adds the same in money.
#[utoipa::path(get, path = "/v1/ledgers/{ledger}/summary", tag = "read",
    params(DayFilter, KeyFilter, Grouping, AsOf, Paging),
    responses((status = OK, description = "A page", content((SummaryList = "application/json"), (String = "text/csv")))))]
pub async fn list_summary(
    reporting: Reporting,
    Query(days): Query<DayFilter>,
    Query(filter): Query<KeyFilter>,
    Query(Grouping { group_by }): Query<Grouping>,
) -> Result<Response, Problem> {
    reporting.answer(Summaries { filter, period: period(days)?, group_by }).await
}

/// Read one key's stock card
///
/// Each applying movement in the order in which it counts, with the running balance.
#[utoipa::path(get, path = "/v1/ledgers/{ledger}/card", tag = "read", params(OneKey, DayFilter, AsOf, Paging),
    responses((status = OK, description = "A page", content((CardList = "application/json"), (String = "text/csv")))))]
pub async fn list_card(
    reporting: Reporting,
    Query(key): Query<OneKey>,
    Query(days): Query<DayFilter>,
) -> Result<Response, Problem> {
    reporting.answer(Card::new(key.into(), period(days)?)).await
}

/// List counts with their variances
///
/// A movement that arrives late, and belongs before a count, changes that count's `expected` and `variance`.
#[utoipa::path(get, path = "/v1/ledgers/{ledger}/counts", tag = "read", params(DayFilter, KeyFilter, AsOf, Paging),
    responses((status = OK, description = "A page", content((CountList = "application/json"), (String = "text/csv")))))]
pub async fn list_counts(
    reporting: Reporting,
    Query(days): Query<DayFilter>,
    Query(filter): Query<KeyFilter>,
) -> Result<Response, Problem> {
    reporting.answer(Counts { filter, period: period(days)? }).await
}

/// List what changed after a commit or a time
///
/// Changed settings by key, and then changed movements in the order in which they came. The filters match the old
/// content or the new, so a movement that left January is in January's list. In a ledger with valuation, the settings of items
/// follow those of keys, and each day whose value has changed follows the movements.
#[utoipa::path(get, path = "/v1/ledgers/{ledger}/changes", tag = "read",
    params(Since, DayFilter, KeyFilter, AsOf, Paging),
    responses((status = OK, description = "A page", content((ChangeList = "application/json"), (String = "text/csv")))))]
pub async fn list_changes(
    reporting: Reporting,
    Query(Since { since }): Query<Since>,
    Query(days): Query<DayFilter>,
    Query(filter): Query<KeyFilter>,
) -> Result<Response, Problem> {
    reporting.since(Some(since)).answer(Changes { filter, period: period(days)? }).await
}

/// List the moves of the period lock
#[utoipa::path(get, path = "/v1/ledgers/{ledger}/locks", tag = "read", params(AsOf, Paging),
    responses((status = OK, description = "A page", content((LockList = "application/json"), (String = "text/csv")))))]
pub async fn list_locks(reporting: Reporting) -> Result<Response, Problem> {
    reporting.answer(Locks).await
}
