//! Items: their settings, their values, and the journal.

use axum::extract::State;
use axum::response::Response;
use refold_api::ingest::{JournalDetail, Written};
use refold_engine::Input;
use refold_platform::Problem;
use refold_platform::access::Caller;
use refold_platform::http::{DayFilter, Paging, Path, Query, Reply, Submission};
use refold_protocol::{Draft, ItemInput, LedgerName, Name};
use refold_tabular::Subject;
use serde::Deserialize;
use utoipa::{IntoParams, ToSchema};

use super::as_of::AsOf;
use super::entries::{Entries, Invalids};
use super::options::{CsvOptions, Override, WriteOptions};
use super::reporting::Reporting;
use super::reports::period;
use crate::reports::{ItemList, Items, Journal, JournalList, ValueList, Values};
use crate::state::Shared;
use crate::writer::Write;

/// Settings for one item, or for up to 10,000.
#[derive(ToSchema, serde::Serialize)]
#[serde(untagged)]
#[expect(dead_code, reason = "describes a body that `Entries` reads")]
enum ItemInputs {
    Many(Vec<ItemInput>),
    One(Box<ItemInput>),
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct ItemFilter {
    #[param(value_type = Option<String>)]
    item: Option<Name>,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct JournalOptions {
    /// When the previous period was posted: a commit's number, a time, or a date, which means its end. Unless given,
    /// the commit at which the lock first covered the day before `from`, if it has.
    since: Option<String>,
    /// `item` or `day`: separate lines for each.
    #[param(value_type = Option<String>, pattern = "^(item|day)$")]
    group_by: Option<JournalDetail>,
}

/// Set how items are valued
///
/// An omitted setting stays. `unit_cost` and `method` correct the past; a revaluation holds from its day.
#[utoipa::path(patch, path = "/v1/ledgers/{ledger}/items", tag = "valuation",
    params(WriteOptions, Override, CsvOptions),
    request_body(content(
        (ItemInputs = "application/json", example = json!({"item": "BOLT", "unit_cost": 2})),
        (String = "application/x-ndjson", example = json!(r#"{"item":"BOLT","unit_cost":2}"#)),
        (String = "text/csv", example = json!("item,unit_cost\nBOLT,2\n")),
    )),
    responses((status = OK, description = "Committed", body = Written)))]
pub async fn set_items(
    State(ingest): Shared,
    Path(ledger): Path<LedgerName>,
    Query(options): Query<WriteOptions>,
    Query(overriding): Query<Override>,
    Query(csv): Query<CsvOptions>,
    caller: Caller,
    submission: Submission,
) -> Result<Reply, Problem> {
    let options = options.options(overriding.origin(&caller)?)?;
    let read = |draft: Draft| draft.into_item();
    let entries = Entries::read(&submission, Some(&csv.of(Subject::Items)), Invalids::Refuse, read)?;
    let write = Write::new(Input::Items(entries.valid), options).sent_in(submission, &ledger, entries.bytes)?;
    ingest.writer.submit(ledger, write).await
}

/// List items with their settings
///
/// After valuation is turned on, an item that has history is listed once its rerun has valued it.
#[utoipa::path(get, path = "/v1/ledgers/{ledger}/items", tag = "valuation", params(ItemFilter, AsOf, Paging),
    responses((status = OK, description = "A page", content((ItemList = "application/json"), (String = "text/csv")))))]
pub async fn list_items(
    reporting: Reporting,
    Query(ItemFilter { item }): Query<ItemFilter>,
) -> Result<Response, Problem> {
    reporting.answer(Items { item }).await
}

/// List items' values by day
#[utoipa::path(get, path = "/v1/ledgers/{ledger}/values", tag = "valuation", params(ItemFilter, DayFilter, AsOf, Paging),
    responses((status = OK, description = "A page", content((ValueList = "application/json"), (String = "text/csv")))))]
pub async fn list_values(
    reporting: Reporting,
    Query(ItemFilter { item }): Query<ItemFilter>,
    Query(days): Query<DayFilter>,
) -> Result<Response, Problem> {
    reporting.answer(Values { item, period: period(days)? }).await
}

/// Read what to post to the general ledger
///
/// The period's flows, and as lines with `prior_period`, whatever has changed before `from` since `since`. The opening
/// value precedes every day, so leave `from` out of the first journal. A page has 10,000 lines unless `limit` is given.
#[utoipa::path(get, path = "/v1/ledgers/{ledger}/journal", tag = "valuation",
    params(DayFilter, JournalOptions, ItemFilter, AsOf, Paging),
    responses((status = OK, description = "A page", content((JournalList = "application/json"), (String = "text/csv")))))]
pub async fn list_journal(
    reporting: Reporting,
    Query(days): Query<DayFilter>,
    Query(JournalOptions { since, group_by }): Query<JournalOptions>,
    Query(ItemFilter { item }): Query<ItemFilter>,
) -> Result<Response, Problem> {
    let journal = Journal::new(item, period(days)?, days.from.is_none(), group_by);
    reporting.since(since).in_long_pages().answer(journal).await
}
