//! Which relay holds which subscription. A relay holds all of its own for as long as its row says that it is alive.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use refold_protocol::Sequence;
use sqlx::PgConnection;
use uuid::Uuid;

use super::held::{Fence, Held, Pending};
use super::ledgers::{self, LedgerId};

/// The subscriptions, as one relay sees them.
pub struct Roster {
    /// How many this relay should hold.
    pub share: usize,
    /// How many active ones no living relay holds.
    pub free: usize,
    pub ledgers_with_views: HashSet<LedgerId>,
    /// Of the active ones that this relay holds.
    pub cursors: HashMap<Fence, Sequence>,
    /// The others that it holds.
    pub inactive: Vec<Fence>,
    pub in_doubt: HashSet<Fence>,
}

/// Extends all of this relay's leases, and gives the other relays that are alive, sorted.
pub async fn report_alive(db: &mut PgConnection, relay: Uuid, lease: Duration) -> sqlx::Result<Vec<Uuid>> {
    let mut others = sqlx::query_file_scalar!("sql/report_alive.sql", relay, lease.as_secs_f64()).fetch_all(db).await?;
    others.sort();
    Ok(others)
}

pub async fn roster(db: &mut PgConnection, relay: Uuid, others: &[Uuid]) -> sqlx::Result<Roster> {
    let all = sqlx::query_file!("sql/roster.sql", relay, others).fetch_one(db).await?;
    Ok(Roster {
        share: (all.active as usize).div_ceil(others.len() + 1),
        free: all.free as usize,
        ledgers_with_views: HashSet::from_iter(all.with_views.unwrap_or_default()),
        cursors: all.fences.unwrap_or_default().into_iter().zip(all.cursors.unwrap_or_default()).collect(),
        inactive: all.inactive.unwrap_or_default(),
        in_doubt: HashSet::from_iter(all.in_doubt.unwrap_or_default()),
    })
}

pub async fn claim(db: &mut PgConnection, relay: Uuid, most: usize) -> sqlx::Result<Vec<Held>> {
    let rows = sqlx::query_file!("sql/claim_leases.sql", relay, most as i64).fetch_all(&mut *db).await?;
    let names = ledgers::names(db, &Vec::from_iter(rows.iter().map(|row| row.ledger))).await?;
    let mut claimed = Vec::new();
    for row in rows {
        let Some(ledger_name) = names.get(&row.ledger) else { continue };
        let pending = match (row.batch_keys, row.batch_ends, row.batch_head, row.batch_cut_at) {
            (Some(keys), Some(ends), Some(head), Some(cut_at)) => Some(Pending { keys, ends, head, cut_at }),
            _ => None,
        };
        claimed.push(Held {
            ledger: row.ledger,
            ledger_name: ledger_name.clone(),
            name: row.name,
            fence: row.fence,
            format: row.format,
            max_events: row.max_events,
            filter: row.filter.0.into(),
            epoch: row.epoch,
            sequence: row.sequence,
            pending,
            failures: row.failures,
            failing_since: row.failing_since,
            wait: Some(Duration::from_secs_f64(row.wait_seconds)),
        });
    }
    Ok(claimed)
}

pub async fn release(db: &mut PgConnection, relay: Uuid, fences: &[Fence]) -> sqlx::Result<()> {
    sqlx::query_file!("sql/release_leases.sql", relay, fences).execute(db).await?;
    Ok(())
}

/// Puts a new token in the relay's row. False unless `last` was there.
pub async fn swap_token(db: &mut PgConnection, relay: Uuid, last: Option<Uuid>, new: Uuid) -> sqlx::Result<bool> {
    let swap = sqlx::query_scalar!(
        "UPDATE ledger.relays SET token = $2 FROM ledger.relays earlier
         WHERE relays.id = $1 AND earlier.id = $1
         RETURNING earlier.token",
        relay,
        new,
    );
    Ok(swap.fetch_optional(db).await?.flatten().is_some_and(|found| Some(found) == last))
}

pub async fn forget_dead_relays(db: &mut PgConnection) -> sqlx::Result<()> {
    sqlx::query!(
        "DELETE FROM ledger.relays
         WHERE id IN (SELECT id FROM ledger.relays WHERE alive_until < now() FOR UPDATE SKIP LOCKED)"
    )
    .execute(db)
    .await?;
    Ok(())
}

/// Lets the other relays take over at once.
pub async fn resign(db: &mut PgConnection, relay: Uuid) -> sqlx::Result<()> {
    sqlx::query!("DELETE FROM ledger.relays WHERE id = $1", relay).execute(db).await?;
    Ok(())
}
