//! Records that were set aside as invalid.

use std::collections::BTreeSet;

use futures_util::{Stream, TryStreamExt};
use refold_api::ingest::{Quarantined, Serial};
use refold_engine::Weigh;
use refold_protocol::{Commit, FieldError, LedgerName, Name};
use sqlx::types::Json;
use sqlx::{Connection, PgConnection, query, query_scalar};

use super::json::Complaint;
use super::rows::Origin;
use super::{LedgerId, column, next_ids};

/// Bounds one statement, unless a single text is longer.
const STATEMENT_BYTES: usize = 1 << 20;

/// An invalid record, bound for quarantine.
#[derive(Debug)]
pub struct SetAside {
    /// Its place in the request.
    pub index: usize,
    pub id: Option<Name>,
    pub raw: String,
    pub errors: Vec<FieldError>,
}

/// Those of the raw texts that are there already.
pub async fn known(db: &mut PgConnection, ledger: LedgerId, texts: &[&str]) -> sqlx::Result<BTreeSet<String>> {
    let mut known = BTreeSet::new();
    for texts in batches(texts, |text| text.len()) {
        known.extend(known_of_batch(db, ledger, texts).await?);
        db.shrink_buffers();
    }
    Ok(known)
}

async fn known_of_batch(db: &mut PgConnection, ledger: LedgerId, texts: &[&str]) -> sqlx::Result<Vec<String>> {
    let places = query_scalar!(
        r#"SELECT given.place - 1 AS "place!"
           FROM unnest($2::bytea[]) WITH ORDINALITY AS given (raw, place),
           LATERAL (SELECT FROM ledger.quarantine WHERE ledger = $1 AND digest = sha256(given.raw) LIMIT 1) entry"#,
        ledger,
        column(texts, |text| text.as_bytes()) as _,
    );
    places.fetch(db).map_ok(|place| texts[place as usize].to_owned()).try_collect().await
}

/// Keeps each raw text once.
pub async fn insert(
    db: &mut PgConnection,
    ledger: LedgerId,
    commit: Commit,
    records: &[(&SetAside, &Origin)],
) -> sqlx::Result<()> {
    for records in batches(records, |(record, _)| record.raw.len() + record.errors.owned()) {
        insert_batch(db, ledger, commit, records).await?;
        db.shrink_buffers();
    }
    Ok(())
}

/// Runs of rows that each fill a statement.
fn batches<T>(mut rows: &[T], bytes: fn(&T) -> usize) -> impl Iterator<Item = &[T]> {
    std::iter::from_fn(move || {
        let mut filled = 0;
        let mut count = 0;
        while count < rows.len() && filled < STATEMENT_BYTES {
            filled += bytes(&rows[count]);
            count += 1;
        }
        rows.split_off(..count).filter(|batch| !batch.is_empty())
    })
}

async fn insert_batch(
    db: &mut PgConnection,
    ledger: LedgerId,
    commit: Commit,
    records: &[(&SetAside, &Origin)],
) -> sqlx::Result<()> {
    let complaints = |record: &SetAside| Json(record.errors.iter().map(Complaint::from).collect::<Vec<_>>());
    let ids = next_ids(db, "ledger.quarantine", records.len()).await?;
    query!(
        "INSERT INTO ledger.quarantine (ledger, id, commit, raw, errors, sender) OVERRIDING SYSTEM VALUE
         SELECT head.id, new.id, $2, new.raw, new.errors, new.sender
         FROM ledger.ledgers head, unnest($3::bytea[], $4::jsonb[], $5::text[], $6::bigint[]) AS new (raw, errors, sender, id)
         WHERE head.id = $1
         ON CONFLICT DO NOTHING",
        ledger,
        commit,
        column(records, |(record, _)| record.raw.as_bytes()) as _,
        column(records, |(record, _)| complaints(record)) as _,
        column(records, |(_, origin)| origin.sender.as_ref()) as _,
        &ids,
    )
    .execute(db)
    .await?;
    Ok(())
}

/// With the first MiB of each raw text.
pub fn list(
    db: &mut PgConnection,
    ledger: LedgerId,
    dismissed_too: bool,
    after: i64,
    limit: i64,
) -> impl Stream<Item = sqlx::Result<Quarantined>> {
    query!(
        r#"SELECT id, substr(raw, 1, 1048576) AS "raw!", errors AS "errors: Json<Vec<Complaint>>",
                  commit, received_at, sender, dismissed_at, dismissed_by, dismissed_reason
           FROM ledger.quarantine
           WHERE ledger = $1 AND id > $2 AND ($3 OR dismissed_at IS NULL)
           ORDER BY id
           LIMIT $4"#,
        ledger,
        after,
        dismissed_too,
        limit,
    )
    .fetch(db)
    .map_ok(|row| Quarantined {
        id: Serial(row.id),
        raw: String::from_utf8_lossy(&row.raw).into_owned(),
        errors: row.errors.0.into_iter().map(FieldError::from).collect(),
        commit: row.commit,
        received_at: row.received_at,
        sender: row.sender,
        dismissed_at: row.dismissed_at,
        dismissed_by: row.dismissed_by,
        dismissed_reason: row.dismissed_reason,
    })
}

/// An entry that is dismissed already keeps its first reason.
pub async fn dismiss(
    db: &mut PgConnection,
    ledger: LedgerId,
    id: i64,
    by: Option<&LedgerName>,
    reason: &str,
) -> sqlx::Result<Option<Quarantined>> {
    query!(
        "UPDATE ledger.quarantine SET dismissed_at = now(), dismissed_by = $3, dismissed_reason = $4
         WHERE ledger = $1 AND id = $2 AND dismissed_at IS NULL",
        ledger,
        id,
        by.map(LedgerName::as_str),
        reason,
    )
    .execute(&mut *db)
    .await?;
    let next: Vec<_> = list(db, ledger, true, id.saturating_sub(1), 1).try_collect().await?;
    Ok(next.into_iter().find(|entry| entry.id == Serial(id)))
}
