//! A key's checkpoints. They are derived from the outbox, so one that cannot be read is passed over.

use futures_util::TryStreamExt;
use refold_engine::{Checkpoint, Shift};
use refold_protocol::{Commit, Facts, Key, Name};
use sqlx::{PgConnection, query_as, query_file};

use super::LedgerId;

/// The commit and the facts of the key's last checkpoint up to `through`. Without one, commit 0 and no facts.
pub async fn last(
    db: &mut PgConnection,
    ledger: LedgerId,
    key: &Key,
    through: Commit,
) -> sqlx::Result<(Commit, Facts)> {
    let last = query_file!("sql/checkpoints/last.sql", ledger, key.item.as_str(), key.location.as_str(), through);
    let last = last.fetch_optional(db).await?;
    Ok(last.and_then(|row| Some((row.commit, Checkpoint::read_facts(&row.facts).ok()?))).unwrap_or_default())
}

/// Gives `visit` the shifts of the key's checkpoints in order, as far as none is missing. Gives the commit reached.
pub async fn shifts(
    db: &mut PgConnection,
    ledger: LedgerId,
    key: &Key,
    mut visit: impl FnMut(Shift),
) -> sqlx::Result<Commit> {
    let mut reached = 0;
    let mut rows =
        query_file!("sql/checkpoints/shifts.sql", ledger, key.item.as_str(), key.location.as_str()).fetch(db);
    while let Some(row) = rows.try_next().await? {
        if row.after == reached
            && let Ok(shifts) = Checkpoint::read_shifts(&row.shifts)
        {
            shifts.into_iter().for_each(&mut visit);
            reached = row.commit;
        }
    }
    Ok(reached)
}

/// The first key from this one on that has any.
pub async fn first_key_from(db: &mut PgConnection, ledger: LedgerId, key: &Key) -> sqlx::Result<Option<Key>> {
    query_as!(
        Key,
        r#"SELECT item AS "item: Name", location AS "location: Name" FROM ledger.checkpoints
           WHERE ledger = $1 AND (item, location) >= ($2, $3)
           ORDER BY item, location
           LIMIT 1"#,
        ledger,
        key.item.as_str(),
        key.location.as_str(),
    )
    .fetch_optional(db)
    .await
}

pub async fn store(db: &mut PgConnection, ledger: LedgerId, key: &Key, new: &Checkpoint) -> sqlx::Result<()> {
    query_file!(
        "sql/checkpoints/store.sql",
        ledger,
        key.item.as_str(),
        key.location.as_str(),
        new.after,
        new.commit,
        new.shifts,
        &new.facts,
    )
    .execute(db)
    .await?;
    Ok(())
}
