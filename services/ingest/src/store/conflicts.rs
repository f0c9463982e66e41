//! Conflicts, as the records show them.

use futures_util::{Stream, TryStreamExt};
use itertools::Itertools;
use refold_platform::http::KeyFilter;
use refold_protocol::{MovementType, Name, Provenance, Revision, StoredRecord};
use sqlx::{PgConnection, query_file, query_file_as};

use super::LedgerId;
use super::movements::StoredRow;
use refold_api::ingest::Resolution;

/// A revision that has, or had, several contents while it was the highest.
pub struct Contested {
    pub id: Name,
    pub revision: Revision,
    pub resolved_by: Option<Resolution>,
}

/// The conflicts that block the matching keys, by id.
pub async fn open(
    db: &mut PgConnection,
    ledger: LedgerId,
    key: &KeyFilter,
    after: Option<Name>,
    limit: i64,
) -> sqlx::Result<Vec<Contested>> {
    query_file!(
        "sql/conflicts/open.sql",
        ledger,
        key.item.as_ref().map(Name::as_str),
        key.location.as_ref().map(Name::as_str),
        after.as_ref().map(Name::as_str),
        limit,
    )
    .map(|row| Contested { id: row.id, revision: row.revision, resolved_by: None })
    .fetch_all(db)
    .await
}

/// The conflicts that block the matching keys or once did, by id and revision.
pub async fn all(
    db: &mut PgConnection,
    ledger: LedgerId,
    key: &KeyFilter,
    after: Option<(Name, Revision)>,
    limit: i64,
) -> sqlx::Result<Vec<Contested>> {
    let (after_id, after_revision) = after.unzip();
    query_file!(
        "sql/conflicts/all.sql",
        ledger,
        key.item.as_ref().map(Name::as_str),
        key.location.as_ref().map(Name::as_str),
        after_id.as_ref().map(Name::as_str),
        after_revision as Option<Revision>,
        limit,
    )
    .try_map(|row| {
        let resolved_by = match (row.ending_revision, row.commit, row.committed_at) {
            (None, ..) => None,
            (Some(revision), Some(commit), Some(committed_at)) => {
                let receipt = Provenance {
                    commit,
                    committed_at,
                    sender: row.sender,
                    override_reason: row.override_reason,
                    changeset: row.changeset,
                };
                Some(Resolution { revision, receipt })
            }
            _ => return Err(sqlx::Error::Decode(format!("the commit that revised {:?} is missing", row.id).into())),
        };
        Ok(Contested { id: row.id, revision: row.revision, resolved_by })
    })
    .fetch_all(db)
    .await
}

/// The records that were in each of these conflicts, by id and revision.
pub fn contents<'a>(
    db: &'a mut PgConnection,
    ledger: LedgerId,
    conflicts: &[Contested],
) -> impl Stream<Item = sqlx::Result<StoredRecord>> + use<'a> {
    let ids = conflicts.iter().map(|conflict| &conflict.id).collect_vec();
    let revisions = conflicts.iter().map(|conflict| conflict.revision).collect_vec();
    let ended_in = conflicts.iter().map(|conflict| Some(conflict.resolved_by.as_ref()?.receipt.commit)).collect_vec();
    query_file_as!(StoredRow, "sql/conflicts/contents.sql", ledger, ids as _, revisions as _, ended_in as _)
        .fetch(db)
        .map_ok(StoredRecord::from)
}
