//! Listing conflicts, open and ended.

use axum::extract::State;
use itertools::Itertools;
use refold_platform::http::{KeyFilter, Paging, Path, Query, Reply, fill_page};
use refold_platform::{Problem, database, list};
use refold_protocol::{Key, LedgerName, Record, StoredRecord};
use serde::Deserialize;
use serde_json::json;
use utoipa::{IntoParams, ToSchema};

use crate::state::Shared;
use crate::store::conflicts::{self, Contested};
use crate::store::ledgers;
use refold_api::ingest::Conflict;

list!(ConflictList of Conflict);

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct ConflictFilter {
    /// `resolved` adds the conflicts that have ended.
    #[param(inline)]
    include: Option<Ended>,
}

#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
enum Ended {
    Resolved,
}

/// List conflicts
///
/// In the order of their ids and revisions. Send a higher revision to end one.
#[utoipa::path(get, path = "/v1/ledgers/{ledger}/conflicts", tag = "read", params(KeyFilter, ConflictFilter, Paging),
    responses((status = OK, description = "A page", body = ConflictList)))]
pub async fn list_conflicts(
    State(ingest): Shared,
    Path(ledger): Path<LedgerName>,
    Query(key): Query<KeyFilter>,
    Query(ConflictFilter { include }): Query<ConflictFilter>,
    Query(paging): Query<Paging>,
) -> Result<Reply, Problem> {
    let mut db = database::snapshot(&ingest.pool).await?;
    let head = ledgers::head(&mut db, &ledger).await?;
    let mut page = match include {
        None => conflicts::open(&mut db, head.id, &key, paging.after()?, paging.fetch()?).await?,
        Some(Ended::Resolved) => conflicts::all(&mut db, head.id, &key, paging.after()?, paging.fetch()?).await?,
    };
    let cursor = |last: &Contested| match include {
        None => json!(last.id),
        Some(Ended::Resolved) => json!([last.id, last.revision]),
    };
    let mut next = paging.cut(&mut page, cursor);
    let (records, is_cut) = fill_page(conflicts::contents(&mut db, head.id, &page)).await?;
    if is_cut && let Some(StoredRecord { record: last, .. }) = records.last() {
        // The last conflict may lack contents, so it starts the next page, unless it fills this one alone.
        let whole = page.iter().take_while(|it| (&it.id, it.revision) != (&last.id, last.revision)).count();
        page.truncate(whole.max(1));
        next = page.last().map(|last| Paging::cursor(&cursor(last)));
    }

    let mut records = records.into_iter().peekable();
    let with_contents = |Contested { id, revision, resolved_by }| {
        let is_content = |stored: &StoredRecord| stored.record.id == id && stored.record.revision == revision;
        let contents = records.peeking_take_while(is_content).collect_vec();
        Conflict { id, revision, keys: keys_named_by(&contents), contents, resolved_by }
    };
    let data = page.into_iter().map(with_contents).collect();
    Ok(Reply::ok(&ConflictList { data, next }))
}

fn keys_named_by(contents: &[StoredRecord]) -> Vec<Key> {
    let records = contents.iter().filter_map(|stored| Record::try_from(stored.record.clone()).ok());
    records.flat_map(|record| record.keys().collect_vec()).sorted().dedup().collect()
}
