//! Keys and their settings.

use axum::extract::State;
use futures_util::TryStreamExt;
use refold_engine::Input;
use refold_platform::access::Caller;
use refold_platform::http::{KeyFilter, Paging, Path, Query, Reply, Submission};
use refold_platform::{Problem, list};
use refold_protocol::{Draft, Key, KeySummary, LedgerName, SettingsInput};
use refold_tabular::Subject;
use utoipa::ToSchema;

use super::entries::{Entries, Invalids};
use super::options::{CsvOptions, Override, WriteOptions};
use crate::state::Shared;
use crate::store::keys::{KeyRange, Listed};
use crate::store::{keys, ledgers};
use crate::writer::Write;
use refold_api::ingest::Written;

/// Settings for one key, or for up to 10,000.
#[derive(ToSchema, serde::Serialize)]
#[serde(untagged)]
#[expect(dead_code, reason = "describes a body that `Entries` reads")]
enum KeySettings {
    Many(Vec<SettingsInput>),
    One(Box<SettingsInput>),
}

list!(KeyList of KeySummary);

/// Set opening stock and thresholds
///
/// An omitted setting stays. `threshold` alone corrects the past; with `threshold_from` it holds from that day.
#[utoipa::path(patch, path = "/v1/ledgers/{ledger}/keys", tag = "write",
    params(WriteOptions, Override, CsvOptions),
    request_body(content(
        (KeySettings = "application/json", example = json!({"item": "BOLT", "location": "main", "opening": 100,
            "threshold": 60})),
        (String = "application/x-ndjson", example =
            json!(r#"{"item":"BOLT","location":"main","opening":100,"threshold":60}"#)),
        (String = "text/csv", example = json!("item,location,opening,threshold\nBOLT,main,100,60\n")),
    )),
    responses((status = OK, description = "Committed", body = Written)))]
pub async fn set_keys(
    State(ingest): Shared,
    Path(ledger): Path<LedgerName>,
    Query(options): Query<WriteOptions>,
    Query(overriding): Query<Override>,
    Query(csv): Query<CsvOptions>,
    caller: Caller,
    submission: Submission,
) -> Result<Reply, Problem> {
    let options = options.options(overriding.origin(&caller)?)?;
    let read = |draft: Draft| draft.into_settings();
    let entries = Entries::read(&submission, Some(&csv.of(Subject::Keys)), Invalids::Refuse, read)?;
    let write = Write::new(Input::Settings(entries.valid), options).sent_in(submission, &ledger, entries.bytes)?;
    ingest.writer.submit(ledger, write).await
}

/// List keys with their settings
#[utoipa::path(get, path = "/v1/ledgers/{ledger}/keys", tag = "read", params(KeyFilter, Paging),
    responses((status = OK, description = "A page", body = KeyList)))]
pub async fn list_keys(
    State(ingest): Shared,
    Path(ledger): Path<LedgerName>,
    Query(filter): Query<KeyFilter>,
    Query(paging): Query<Paging>,
) -> Result<Reply, Problem> {
    let mut db = ingest.pool.acquire().await?;
    let head = ledgers::head(&mut db, &ledger).await?;
    let after = paging.after::<Key>()?;
    let range = KeyRange { filter: &filter, after: after.as_ref(), limit: paging.fetch()? };
    let keys = keys::list(&mut db, head.id, range, Listed::All).map_ok(|(key, state)| KeySummary::new(key, state));
    let (data, next) =
        paging.read(keys, |last| Key { item: last.item.clone(), location: last.location.clone() }).await?;
    Ok(Reply::ok(&KeyList { data, next }))
}
