//! Ledgers, and the head row whose lock orders their commits.

use refold_api::ingest::Ledger;
use refold_engine::Prepared;
use refold_migrations::LEDGER;
use refold_platform::Problem;
use refold_platform::database::commit_in_two_phases;
use refold_protocol::{Commit, Day, LedgerName, Policy, Sequence, Valuation, Zone};
use sqlx::types::Json;
use sqlx::{PgConnection, query, query_as, query_file, query_scalar};
use uuid::Uuid;

use super::LedgerId;
use super::json::{StoredPolicy, StoredValuation};
use super::rows::Origin;

#[derive(Clone, Debug)]
pub struct Head {
    pub id: LedgerId,
    pub time_zone: Zone,
    pub closed_through: Option<Day>,
    pub policy: Json<StoredPolicy>,
    valuation: Option<Json<StoredValuation>>,
    pub commit: Commit,
    pub sequence: Sequence,
    /// How many the ledger has stored.
    pub records: i64,
    pub settings: i64,
    pub blocked_keys: i64,
    /// New with every change to the head. After a commit it is that commit's id.
    pub stamp: Uuid,
}

impl Head {
    pub fn valuation(&self) -> Option<Valuation> {
        self.valuation_at(self.commit)
    }

    pub fn valuation_at(&self, commit: Commit) -> Option<Valuation> {
        self.valuation.as_ref().filter(|stored| stored.commit <= commit).map(|stored| stored.thaw())
    }

    /// No commit up to this one says anything of values.
    pub fn unvalued_through(&self) -> Commit {
        self.valuation.as_ref().map_or(self.commit, |stored| stored.commit)
    }

    /// The head once a commit is stored.
    pub fn after(&self, prepared: &Prepared) -> Self {
        Self {
            commit: self.commit + 1,
            sequence: prepared.sequence,
            records: self.records + prepared.records as i64,
            settings: self.settings + prepared.settings as i64,
            blocked_keys: prepared.blocked_keys.max(0),
            stamp: Uuid::new_v4(),
            ..self.clone()
        }
    }
}

pub async fn head(db: &mut PgConnection, name: &LedgerName) -> Result<Head, Problem> {
    find(db, name).await?.ok_or_else(|| Problem::no_ledger(name))
}

pub async fn find(db: &mut PgConnection, name: &LedgerName) -> sqlx::Result<Option<Head>> {
    query_as!(
        Head,
        r#"SELECT id AS "id!", time_zone AS "time_zone!: Zone", closed_through, commit AS "commit!",
                  sequence AS "sequence!", records AS "records!", settings AS "settings!",
                  blocked_keys AS "blocked_keys!", stamp AS "stamp!", policy AS "policy!: Json<StoredPolicy>",
                  valuation AS "valuation: Json<StoredValuation>"
           FROM ledger.head($1)"#,
        name.as_str(),
    )
    .fetch_optional(db)
    .await
}

/// Waits for the ledger's previous transaction to end, and keeps the next one out. A `likely_id` spares a lookup.
pub async fn lock(db: &mut PgConnection, name: &LedgerName, likely_id: Option<LedgerId>) -> sqlx::Result<Option<Head>> {
    if let Some(id) = likely_id
        && let Some(head) = lock_by_id(db, name, id).await?
    {
        return Ok(Some(head));
    }
    match id_of(db, name).await? {
        Some(id) => lock_by_id(db, name, id).await,
        None => Ok(None),
    }
}

async fn id_of(db: &mut PgConnection, name: &LedgerName) -> sqlx::Result<Option<LedgerId>> {
    query_scalar!("SELECT id FROM ledger.names WHERE name = $1", name.as_str()).fetch_optional(db).await
}

/// The lock is an update that changes nothing. Unlike `FOR UPDATE`, that also holds off the move of a shard.
async fn lock_by_id(db: &mut PgConnection, name: &LedgerName, id: LedgerId) -> sqlx::Result<Option<Head>> {
    query_as!(
        Head,
        r#"UPDATE ledger.ledgers SET stamp = stamp
           WHERE id = $1 AND name = $2
           RETURNING id, time_zone AS "time_zone: Zone", closed_through, commit, sequence, records, settings,
                     blocked_keys, stamp, policy AS "policy: Json<StoredPolicy>",
                     valuation AS "valuation: Json<StoredValuation>""#,
        id,
        name.as_str(),
    )
    .fetch_optional(db)
    .await
}

pub async fn locked_head(db: &mut PgConnection, name: &LedgerName) -> Result<Head, Problem> {
    lock(db, name, None).await?.ok_or_else(|| Problem::no_ledger(name))
}

/// Whether nothing has changed the ledger since it had this head.
pub async fn is_current(db: &mut PgConnection, head: &Head) -> sqlx::Result<bool> {
    let same = query!("SELECT id FROM ledger.ledgers WHERE id = $1 AND stamp = $2", head.id, head.stamp);
    Ok(same.fetch_optional(db).await?.is_some())
}

/// Waits for a commit in progress to end, and makes sure that one still on its way will store nothing.
pub async fn restamp(db: &mut PgConnection, ledger: LedgerId) -> sqlx::Result<()> {
    query!("UPDATE ledger.ledgers SET stamp = $2 WHERE id = $1", ledger, Uuid::new_v4()).execute(db).await?;
    Ok(())
}

pub async fn list(
    db: &mut PgConnection,
    only: Option<&LedgerName>,
    after: Option<&LedgerName>,
    limit: i64,
) -> sqlx::Result<Vec<Ledger>> {
    let ids = match only {
        Some(name) => Some(Vec::from_iter(id_of(db, name).await?)),
        None => None,
    };
    list_among(db, ids.as_deref(), after, limit).await
}

/// Without ids, among all.
pub async fn list_among(
    db: &mut PgConnection,
    ids: Option<&[LedgerId]>,
    after: Option<&LedgerName>,
    limit: i64,
) -> sqlx::Result<Vec<Ledger>> {
    let after = after.map_or("", LedgerName::as_str);
    query_file!("sql/ledgers/list.sql", ids, after, limit)
        .map(|row| Ledger {
            name: row.name,
            time_zone: row.time_zone,
            closed_through: row.closed_through,
            policy: row.policy.thaw(),
            valuation: row.valuation.map(|stored| stored.thaw()),
            commit: row.commit,
            commit_id: row.commit_id,
            committed_at: row.committed_at,
            sequence: row.sequence,
            records: row.records,
            blocked_keys: row.blocked_keys,
            quarantined: row.quarantined,
            pending_reruns: row.pending_reruns,
            running_reruns: row.running_reruns,
            dead_reruns: row.dead_reruns,
            worker: None,
        })
        .fetch_all(db)
        .await
}

pub async fn get(db: &mut PgConnection, name: &LedgerName) -> Result<Ledger, Problem> {
    list(db, Some(name), None, 1).await?.pop().ok_or_else(|| Problem::no_ledger(name))
}

/// False if it exists already.
pub async fn create(db: &mut PgConnection, name: &LedgerName, zone: &Zone) -> sqlx::Result<bool> {
    // Looking first keeps a repeated request from using up ids.
    if id_of(db, name).await?.is_some() {
        return Ok(false);
    }
    let name = name.as_str();
    let naming = query_scalar!("INSERT INTO ledger.names (name) VALUES ($1) ON CONFLICT DO NOTHING RETURNING id", name);
    let Some(id) = naming.fetch_optional(&mut *db).await? else { return Ok(false) };
    commit_in_two_phases(db, LEDGER).await?;
    query!("INSERT INTO ledger.ledgers (id, name, time_zone) VALUES ($1, $2, $3)", id, name, zone.name())
        .execute(db)
        .await?;
    Ok(true)
}

pub async fn set_zone(db: &mut PgConnection, ledger: LedgerId, zone: &Zone) -> sqlx::Result<()> {
    query!("UPDATE ledger.ledgers SET time_zone = $2, stamp = $3 WHERE id = $1", ledger, zone.name(), Uuid::new_v4())
        .execute(db)
        .await?;
    Ok(())
}

pub async fn set_policy(db: &mut PgConnection, ledger: LedgerId, policy: Policy) -> sqlx::Result<()> {
    let policy = Json(StoredPolicy::of(policy));
    query!("UPDATE ledger.ledgers SET policy = $2, stamp = $3 WHERE id = $1", ledger, policy as _, Uuid::new_v4())
        .execute(db)
        .await?;
    Ok(())
}

/// The caller holds the ledger's lock.
pub async fn set_valuation(db: &mut PgConnection, head: &Head, valuation: Valuation) -> sqlx::Result<()> {
    let stored = Json(StoredValuation::of(valuation, head.commit, head.sequence));
    query!("UPDATE ledger.ledgers SET valuation = $2, stamp = $3 WHERE id = $1", head.id, stored as _, Uuid::new_v4())
        .execute(db)
        .await?;
    Ok(())
}

/// Moves the period lock, and logs who did. The caller holds the ledger's lock.
pub async fn close_through(db: &mut PgConnection, head: &Head, day: Option<Day>, origin: &Origin) -> sqlx::Result<()> {
    query!("UPDATE ledger.ledgers SET closed_through = $2, stamp = $3 WHERE id = $1", head.id, day, Uuid::new_v4())
        .execute(&mut *db)
        .await?;
    query!(
        "INSERT INTO ledger.period_locks (ledger, closed_through, commit, sender, override) VALUES ($1, $2, $3, $4, $5)",
        head.id,
        day,
        head.commit,
        origin.sender.as_ref().map(LedgerName::as_str),
        origin.override_reason,
    )
    .execute(db)
    .await?;
    Ok(())
}
