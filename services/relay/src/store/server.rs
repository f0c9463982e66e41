//! The database server as the relays last saw it, and the roll call that follows when a standby has replaced it.

use sqlx::{Connection, PgConnection, query, query_file, query_file_as, query_scalar};
use uuid::Uuid;

pub struct Server {
    timeline: i64,
    is_synchronous: bool,
    last_timeline: Option<i64>,
    was_synchronous: bool,
    pub relays_started: i64,
    /// How long a roll call has been going on, if one is.
    pub roll_call_seconds: Option<f64>,
}

impl Server {
    fn has_changed(&self) -> bool {
        self.last_timeline != Some(self.timeline) || self.was_synchronous != self.is_synchronous
    }

    fn may_have_lost_commits(&self) -> bool {
        self.last_timeline.is_some_and(|last| last < self.timeline) && !self.was_synchronous
    }
}

async fn read(db: &mut PgConnection) -> sqlx::Result<Server> {
    query_file_as!(Server, "sql/rollbacks/read_server.sql").fetch_one(db).await
}

/// Reads it, and keeps other relays from changing it until the caller's transaction ends.
pub async fn lock(db: &mut PgConnection) -> sqlx::Result<Server> {
    query!("SELECT FROM ledger.server FOR UPDATE").execute(&mut *db).await?;
    read(db).await
}

/// Records the server as it is now, and starts a roll call if it has replaced an asynchronous one. The roll is
/// `ledger.relays`, so this must come before any row is removed from that.
pub async fn observe(db: &mut PgConnection) -> sqlx::Result<Server> {
    let server = read(db).await?;
    if !server.has_changed() {
        return Ok(server);
    }
    let mut transaction = db.begin().await?;
    let server = lock(&mut transaction).await?;
    if server.may_have_lost_commits() {
        query!("UPDATE ledger.subscriptions SET in_doubt = true").execute(&mut *transaction).await?;
        query!(
            "UPDATE ledger.server
             SET roll_call_since = now(), roll_call_awaits = roll_call_awaits || ARRAY(SELECT id FROM ledger.relays)"
        )
        .execute(&mut *transaction)
        .await?;
    }
    query!("UPDATE ledger.server SET timeline = $1, is_synchronous = $2", server.timeline, server.is_synchronous)
        .execute(&mut *transaction)
        .await?;
    transaction.commit().await?;
    read(db).await
}

/// Gives the new count.
pub async fn count_relay_start(db: &mut PgConnection) -> sqlx::Result<i64> {
    query_scalar!("UPDATE ledger.server SET relays_started = relays_started + 1 RETURNING relays_started")
        .fetch_one(db)
        .await
}

/// True if no other relay is awaited.
pub async fn answer_roll_call(db: &mut PgConnection, relay: Uuid) -> sqlx::Result<bool> {
    query_scalar!(
        r#"UPDATE ledger.server SET roll_call_awaits = array_remove(roll_call_awaits, $1)
           RETURNING roll_call_awaits = '{}' AS "is_complete!""#,
        relay,
    )
    .fetch_one(db)
    .await
}

/// With a reason, every subscriber that is in doubt needs a resync.
pub async fn end_roll_call(db: &mut PgConnection, reason: Option<&str>) -> sqlx::Result<()> {
    query_file!("sql/rollbacks/end_roll_call.sql", reason).execute(db).await?;
    Ok(())
}
