//! Which of a Citus cluster's workers are down, and whose ledgers they hold. Those are refused at once, so that they
//! take no connection from the others. On plain PostgreSQL nothing is ever down here.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::RwLock;
use refold_migrations::Schema;
use sqlx::{AssertSqlSafe, PgConnection, PgPool};
use tokio::time::{sleep, timeout};

use super::citus;
use super::health::Health;
use crate::Problem;

const BETWEEN_CHECKS: Duration = Duration::from_millis(500);
const WORKERS: &str = include_str!("../../sql/citus/workers.sql");
const PLACEMENTS: &str = include_str!("../../sql/citus/placements.sql");

pub struct Workers {
    schema: Schema,
    health: Arc<Health>,
    outage: RwLock<Option<Outage>>,
}

/// While a worker is down.
#[derive(Default)]
struct Outage {
    /// Citus's numbers for the workers.
    groups: Vec<i32>,
    /// By name, each ledger that is out of reach, with its worker.
    workers: HashMap<String, String>,
    unreachable_ids: HashSet<i32>,
    reachable_ids: Vec<i32>,
}

struct Placement {
    id: i32,
    name: String,
    group: i32,
    /// `host:port`
    worker: String,
}

impl Workers {
    pub(super) fn new(schema: Schema, health: Arc<Health>) -> Self {
        Self { schema, health, outage: RwLock::default() }
    }

    /// Refuses a ledger whose worker is down. Only a caller who may know is told which that is.
    pub fn require(&self, ledger: &str, may_know_worker: bool) -> Result<(), Problem> {
        let outage = self.outage.read();
        let Some(worker) = outage.as_ref().and_then(|outage| outage.workers.get(ledger)) else { return Ok(()) };
        let worker = if may_know_worker { format!("the worker {worker}") } else { "a worker".to_owned() };
        let detail = format!("the ledger lives on {worker}, which is down; nothing was stored");
        Err(Problem::unavailable("database_unavailable", detail))
    }

    pub fn is_unreachable(&self, ledger_id: i32) -> bool {
        self.outage.read().as_ref().is_some_and(|outage| outage.unreachable_ids.contains(&ledger_id))
    }

    /// For a statement across ledgers: the ids that it must keep to, or `None` if it may read them all.
    pub fn reachable(&self) -> Option<Vec<i32>> {
        self.outage.read().as_ref().map(|outage| outage.reachable_ids.clone())
    }

    /// The `host:port` of a ledger's worker, if the schema is distributed.
    pub async fn worker_of(&self, db: &mut PgConnection, ledger: &str) -> sqlx::Result<Option<String>> {
        if !self.health.has_citus() || !citus::is_distributed(db, self.schema).await? {
            return Ok(None);
        }
        Ok(self.placements(db, Some(ledger)).await?.pop().map(|placement| placement.worker))
    }

    async fn placements(&self, db: &mut PgConnection, only: Option<&str>) -> sqlx::Result<Vec<Placement>> {
        let statement = AssertSqlSafe(PLACEMENTS.replace("SCHEMA", self.schema.name));
        let rows = sqlx::query_as(statement).bind(only).fetch_all(db).await?;
        Ok(rows.into_iter().map(|(id, name, group, worker)| Placement { id, name, group, worker }).collect())
    }

    /// If the coordinator does not answer, the last finding stands.
    pub(crate) async fn keep_checking(self: Arc<Self>, pool: PgPool) {
        loop {
            if !self.health.has_citus() {
                self.outage.write().take();
            } else if let Err(error) = self.check(&pool).await {
                tracing::debug!(%error, "the workers were not checked this time");
            }
            sleep(BETWEEN_CHECKS).await;
        }
    }

    /// One after another, each for as long as the database may be silent.
    async fn groups_down(&self, pool: &PgPool) -> sqlx::Result<Vec<i32>> {
        let workers: Vec<(i32, String, i32)> = sqlx::query_as(WORKERS).fetch_all(pool).await?;
        let mut down = Vec::new();
        for (group, host, port) in workers {
            let mut db = pool.acquire().await?;
            let check = sqlx::query_scalar("SELECT citus_check_connection_to_node($1, $2)").bind(host).bind(port);
            let answer = timeout(self.health.patience, check.fetch_one(&mut *db)).await;
            if answer.is_err() {
                // The statement goes on waiting for a frozen worker.
                drop(db.detach());
            }
            if !answer.unwrap_or(Ok(false))? {
                down.push(group);
            }
        }
        Ok(down)
    }

    async fn check(&self, pool: &PgPool) -> sqlx::Result<()> {
        let groups = self.groups_down(pool).await?;
        if groups.is_empty() || !citus::is_distributed(&mut *pool.acquire().await?, self.schema).await? {
            if self.outage.write().take().is_some() {
                tracing::info!("every worker answers again");
            }
            return Ok(());
        }

        let placements = self.placements(&mut *pool.acquire().await?, None).await?;
        let mut outage = Outage::default();
        for Placement { id, name, group, worker } in placements {
            if groups.contains(&group) {
                outage.workers.insert(name, worker);
                outage.unreachable_ids.insert(id);
            } else {
                outage.reachable_ids.push(id);
            }
        }
        let known_groups = self.outage.read().as_ref().map(|known| known.groups.clone()).unwrap_or_default();
        if groups.iter().any(|group| !known_groups.contains(group)) {
            let workers = HashSet::<&String>::from_iter(outage.workers.values());
            tracing::warn!(?workers, ledgers = outage.workers.len(), "a worker is down");
            self.health.note_lost_worker();
        }
        *self.outage.write() = Some(Outage { groups, ..outage });
        Ok(())
    }
}
