//! Finding what a ledger has lost, and keeping what an admin has accepted.

use futures_util::{Stream, TryStreamExt};
use refold_api::ingest::{AcceptedLoss, Loss};
use refold_engine::Missing;
use refold_protocol::outbox::{self, Gap, Scan};
use refold_protocol::{Commit, LedgerName, Sequence};
use sqlx::{PgConnection, query, query_as, query_file, query_file_as, query_scalar};

use super::ledgers::Head;
use super::{LedgerId, column};

/// Counts all of a ledger's records and settings.
pub async fn census(db: &mut PgConnection, ledger: LedgerId) -> sqlx::Result<Missing> {
    query_file_as!(Missing, "sql/losses/census.sql", ledger).fetch_one(db).await
}

/// The commits whose records or settings are not all there.
pub async fn census_by_commit(db: &mut PgConnection, ledger: LedgerId) -> sqlx::Result<Vec<(Commit, Missing)>> {
    query_file!("sql/losses/by_commit.sql", ledger)
        .fetch(db)
        .map_ok(|row| (row.commit, Missing { records: row.records, settings: row.settings }))
        .try_collect()
        .await
}

/// How many rows of `ledger.commits` are gone.
pub async fn missing_commits(db: &mut PgConnection, head: &Head) -> sqlx::Result<i64> {
    let present = query_scalar!(
        r#"SELECT count(*) AS "count!" FROM ledger.commits WHERE ledger = $1 AND commit BETWEEN 1 AND $2"#,
        head.id,
        head.commit,
    );
    Ok(head.commit - present.fetch_one(db).await?)
}

/// Reads the whole outbox, and gives the events that are missing or unreadable, in order.
pub async fn outbox_gaps(db: &mut PgConnection, head: &Head) -> sqlx::Result<Vec<Gap>> {
    let mut rows = super::outbox::between(db, head.id, 0, head.sequence);
    let mut scan = Scan::after(0);
    let mut gaps = Vec::new();
    while let Some(row) = rows.try_next().await? {
        gaps.extend(scan.reach(row.after).err());
        gaps.extend(scan.read(row.after, row.through, &row.events).err());
    }
    gaps.extend(scan.reach(head.sequence).err());
    Ok(gaps)
}

/// A commit's events are those above `after` up to `through`.
pub struct CommitEvents {
    pub commit: Commit,
    pub after: Sequence,
    pub through: Sequence,
}

/// The commits that have events above `after` up to `through`, in order.
pub fn commits_between(
    db: &mut PgConnection,
    ledger: LedgerId,
    after: Sequence,
    through: Sequence,
) -> impl Stream<Item = sqlx::Result<CommitEvents>> {
    query_as!(
        CommitEvents,
        "SELECT commit, after, sequence AS through FROM ledger.commits
         WHERE ledger = $1 AND sequence > $2 AND after < $3 AND after < sequence
         ORDER BY commit",
        ledger,
        after,
        through,
    )
    .fetch(db)
}

/// Who accepts a loss, and why.
#[derive(Clone, Copy)]
pub struct Acceptance<'a> {
    pub reason: &'a str,
    pub sender: Option<&'a LedgerName>,
}

/// Logs one commit's loss, and fills its gaps with rows that say so. The caller holds the ledger's lock.
pub async fn accept(
    db: &mut PgConnection,
    head: &Head,
    loss: &Loss,
    gaps: &[Gap],
    acceptance: Acceptance<'_>,
) -> sqlx::Result<()> {
    let rows: Vec<_> = gaps.iter().flat_map(|gap| outbox::lost_rows(gap.after, gap.through)).collect();
    let ends = column(&rows, |row| row.through);
    let unreadable = query_scalar!(
        "SELECT events FROM ledger.outbox WHERE ledger = $1 AND through = ANY ($2) ORDER BY through",
        head.id,
        &ends,
    );
    let unreadable = unreadable.fetch_all(&mut *db).await?;
    query_file!(
        "sql/losses/replace_rows.sql",
        head.id,
        loss.commit,
        &column(&rows, |row| row.after),
        &ends,
        column(&rows, |row| row.events.as_slice()) as _,
    )
    .execute(&mut *db)
    .await?;
    query!(
        "INSERT INTO ledger.losses (ledger, commit, records, settings, events, detail, unreadable,
                                    accepted_after, reason, sender)
         VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10)",
        head.id,
        loss.commit,
        loss.records,
        loss.settings,
        loss.events,
        loss.detail,
        &unreadable,
        head.commit,
        acceptance.reason,
        acceptance.sender.map(LedgerName::as_str),
    )
    .execute(db)
    .await?;
    Ok(())
}

/// The latest accepted losses, from the newest.
pub async fn accepted(db: &mut PgConnection, ledger: LedgerId, limit: i64) -> sqlx::Result<Vec<AcceptedLoss>> {
    query!(
        "SELECT commit, records, settings, events, detail, reason, sender, accepted_at FROM ledger.losses
         WHERE ledger = $1
         ORDER BY id DESC
         LIMIT $2",
        ledger,
        limit,
    )
    .fetch(db)
    .map_ok(|row| AcceptedLoss {
        loss: Loss {
            commit: row.commit,
            records: row.records,
            settings: row.settings,
            events: row.events,
            detail: row.detail,
        },
        reason: row.reason,
        sender: row.sender,
        accepted_at: row.accepted_at,
    })
    .try_collect()
    .await
}

/// The records and settings of the commits up to `through` that are accepted as lost.
pub async fn accepted_input(db: &mut PgConnection, ledger: LedgerId, through: Commit) -> sqlx::Result<Missing> {
    query_as!(
        Missing,
        r#"SELECT coalesce(sum(records), 0)::bigint AS "records!", coalesce(sum(settings), 0)::bigint AS "settings!"
           FROM ledger.losses
           WHERE ledger = $1 AND commit <= $2"#,
        ledger,
        through,
    )
    .fetch_one(db)
    .await
}

/// A commit up to `through` whose lost events were accepted only at that commit or later.
pub async fn events_accepted_since(
    db: &mut PgConnection,
    ledger: LedgerId,
    through: Commit,
) -> sqlx::Result<Option<Commit>> {
    query_scalar!(
        "SELECT min(commit) FROM ledger.losses
         WHERE ledger = $1 AND events > 0 AND commit <= $2 AND accepted_after >= $2",
        ledger,
        through,
    )
    .fetch_one(db)
    .await
}
