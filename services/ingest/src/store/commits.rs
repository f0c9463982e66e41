//! Storing a commit, and finding one again. The SQL that stores it is in `migrations/ledger/0014_commits.sql`.

use refold_api::ingest::Standing;
use refold_engine::{Piece, Prepared, Rows};
use refold_platform::http::Reply;
use refold_platform::idempotency::Claim;
use refold_protocol::{Commit, Instant, Sequence, outbox};
use sqlx::{PgConnection, query, query_as, query_file, query_scalar};
use uuid::Uuid;

use super::LedgerId;
use super::item_rows::ItemRowsArgument;
use super::ledgers::Head;
use super::rows::{Arguments, ChangesetArgument, Origin, OutboxArgument, composite};

/// A prepared commit, with all else that is stored of it.
pub struct NewCommit<'a> {
    pub before: &'a Head,
    pub after: &'a Head,
    pub prepared: &'a Prepared,
    /// One for each request of the group.
    pub origins: &'a [Origin],
    pub backfill: bool,
    /// To Idempotency-Keys that are assumed to be new.
    pub replies: &'a [(&'a Claim, Reply)],
    pub footprint: Option<&'a [i32]>,
    /// It may follow other commits than it was decided after, if their footprints are apart from its own.
    pub may_rebase: bool,
}

/// Where a commit has left the head. Unless it was rebased, that is where it was meant to.
#[derive(sqlx::Type)]
#[sqlx(type_name = "ledger.stored_commit")]
pub struct StoredCommit {
    pub committed_at: Instant,
    pub commit: Commit,
    pub sequence: Sequence,
    pub records: i64,
}

impl StoredCommit {
    /// `meant` is the head as the commit was decided to leave it.
    pub fn applied_to(&self, meant: &Head) -> Head {
        let mut head = meant.clone();
        head.commit = self.commit;
        head.sequence = self.sequence;
        head.records = self.records;
        head
    }
}

#[derive(sqlx::Encode)]
struct ReplyArgument<'a> {
    sender: &'a str,
    key: &'a str,
    fingerprint: &'a [u8],
    status: i16,
    body: &'a [u8],
}
composite!(ReplyArgument<'_>, "ledger.new_reply");

impl<'a> ReplyArgument<'a> {
    fn new((Claim { sender, key, fingerprint, .. }, reply): &'a (&'a Claim, Reply)) -> Self {
        Self { sender, key, fingerprint, status: reply.status.as_u16() as i16, body: &reply.body }
    }
}

#[derive(sqlx::Encode)]
struct HeadArgument<'a> {
    previous_stamp: Uuid,
    commit_id: Uuid,
    commit: Commit,
    after: Sequence,
    sequence: Sequence,
    records: i64,
    settings: i64,
    blocked_keys: i64,
    backfill: bool,
    footprint: Option<&'a [i32]>,
    may_rebase: bool,
}
composite!(HeadArgument<'_>, "ledger.new_commit");

/// Takes the head's lock, and stores the commit. If the head has moved from `before` in a way that matters to it,
/// or an id or a key that was assumed to be new is not, it stores nothing and gives `None`.
pub async fn store(db: &mut PgConnection, new: &NewCommit<'_>) -> sqlx::Result<Option<StoredCommit>> {
    let NewCommit { before, after, prepared, origins, backfill, replies, footprint, may_rebase } = *new;
    let head = HeadArgument {
        previous_stamp: before.stamp,
        commit_id: after.stamp,
        commit: after.commit,
        after: before.sequence,
        sequence: after.sequence,
        records: after.records,
        settings: after.settings,
        blocked_keys: after.blocked_keys,
        backfill,
        footprint,
        may_rebase,
    };
    let outbox: Vec<_> = prepared.outbox.iter().map(OutboxArgument::new).collect();
    let rows = Arguments::new(&prepared.rows, origins);
    let replies: Vec<_> = replies.iter().map(ReplyArgument::new).collect();
    let store = query_scalar!(
        r#"SELECT ledger.store_commit($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13) AS "stored: StoredCommit""#,
        before.id,
        head as _,
        &prepared.assumed_new_ids as _,
        replies as _,
        outbox as _,
        rows.records as _,
        rows.settings as _,
        rows.keys as _,
        rows.pages as _,
        rows.emptied_pages as _,
        rows.documents as _,
        rows.changesets as _,
        ItemRowsArgument::new(&prepared.rows, origins) as _,
    );
    match store.fetch_one(db).await {
        // A worker's error names its shard's index, and only in the message.
        Err(sqlx::Error::Database(error))
            if error.is_unique_violation() && error.message().contains("replies_pkey") =>
        {
            Ok(None)
        }
        stored => stored,
    }
}

/// Stores a piece of the commit that will follow `head`. The caller holds the ledger's lock.
pub async fn store_piece(db: &mut PgConnection, head: &Head, piece: &Piece, origins: &[Origin]) -> sqlx::Result<()> {
    let mut rows = Arguments::new(&piece.rows, origins);
    rows.changesets = ChangesetArgument::all(&[&piece.rows, &piece.keeping_changes], origins);
    query!(
        "SELECT ledger.store_rows($1, $2, $3, $4, $5, $6, $7, $8, $9, $10)",
        head.id,
        head.commit + 1,
        rows.records as _,
        rows.settings as _,
        rows.keys as _,
        rows.pages as _,
        rows.emptied_pages as _,
        rows.documents as _,
        rows.changesets as _,
        ItemRowsArgument::new(&piece.rows, origins) as _,
    )
    .execute(&mut *db)
    .await?;
    store_keeping_changes(db, head, &piece.keeping_changes, origins).await?;
    store_events(db, head, &piece.outbox).await
}

async fn store_keeping_changes(
    db: &mut PgConnection,
    head: &Head,
    rows: &Rows,
    origins: &[Origin],
) -> sqlx::Result<()> {
    if rows.is_empty() {
        return Ok(());
    }
    let Arguments { settings, keys, .. } = Arguments::new(rows, origins);
    query_file!("sql/settings/keep_threshold_changes.sql", head.id, head.commit + 1, settings as _)
        .execute(&mut *db)
        .await?;
    query_file!("sql/keys/keep_threshold_changes.sql", head.id, keys as _).execute(db).await?;
    Ok(())
}

async fn store_events(db: &mut PgConnection, head: &Head, rows: &[outbox::Row]) -> sqlx::Result<()> {
    if rows.is_empty() {
        return Ok(());
    }
    let rows: Vec<_> = rows.iter().map(OutboxArgument::new).collect();
    query!(
        "INSERT INTO ledger.outbox (ledger, commit, after, through, first_item, last_item, events)
         SELECT head.id, $2, o.after, o.through, o.first_item, o.last_item, o.events
         FROM ledger.ledgers head, unnest($3::ledger.new_outbox_row[]) o
         WHERE head.id = $1",
        head.id,
        head.commit + 1,
        rows as _,
    )
    .execute(db)
    .await?;
    Ok(())
}

/// The commit that was to lead to `head`, if it is stored. A rebase gives it a higher number.
pub async fn find(db: &mut PgConnection, head: &Head) -> sqlx::Result<Option<StoredCommit>> {
    query_as!(
        StoredCommit,
        "SELECT committed_at, commit, sequence, records FROM ledger.commits
         WHERE ledger = $1 AND commit >= $2 AND commit_id = $3
         ORDER BY commit
         LIMIT 1",
        head.id,
        head.commit,
        head.stamp,
    )
    .fetch_optional(db)
    .await
}

pub async fn standing(db: &mut PgConnection, ledger: LedgerId, commit: Commit) -> sqlx::Result<Option<Standing>> {
    if commit == 0 {
        return Ok(Some(Standing::default()));
    }
    query_as!(
        Standing,
        r#"SELECT commit, commit_id AS "commit_id?", committed_at AS "committed_at?", sequence, records, settings
           FROM ledger.commits
           WHERE ledger = $1 AND commit = $2"#,
        ledger,
        commit,
    )
    .fetch_optional(db)
    .await
}

/// The last commit at or before a time. Times never fall as numbers rise, so bisection spares writes an index.
/// Where it meets a commit whose row is missing, it gives that one.
pub async fn last_by(db: &mut PgConnection, head: &Head, time: Instant) -> sqlx::Result<Commit> {
    let mut early = 0;
    let mut late = head.commit + 1;
    while late - early > 1 {
        let middle = early.midpoint(late);
        match standing(db, head.id, middle).await? {
            Some(standing) if standing.committed_at <= Some(time) => early = middle,
            Some(_) => late = middle,
            None => return Ok(middle),
        }
    }
    Ok(early)
}
