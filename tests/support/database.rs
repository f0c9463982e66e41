//! One PostgreSQL for the whole run, and a database in it for each test. With `REFOLD_TEST_CITUS` set, that
//! database is a distributed one.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, LazyLock};

use refold_platform::cluster::Cluster;
use sqlx::{AssertSqlSafe, Connection, PgConnection, Row};

use super::citus::{self, OnAllNodes};
use super::{Output, refold, run, until};

pub static SHARED: LazyLock<Cluster> = LazyLock::new(cluster);

/// `REFOLD_POSTGRES_BIN` chooses the version.
pub fn cluster() -> Cluster {
    Cluster::throwaway(std::env::var_os("REFOLD_POSTGRES_BIN").as_deref().map(Path::new)).unwrap()
}

#[derive(Clone)]
pub struct Database {
    pub name: String,
    pub url: String,
    pub socket: PathBuf,
    /// On Citus, this is the coordinator's part.
    pub nodes: Option<Arc<OnAllNodes>>,
}

impl Database {
    pub async fn new() -> Self {
        match citus::is_chosen() {
            true => citus::SHARED.distributed_database().await,
            false => Self::on(&SHARED).await,
        }
    }

    /// Without Refold's schemas, also on Citus.
    pub async fn empty() -> Self {
        match citus::is_chosen() {
            true => citus::SHARED.empty_database().await,
            false => Self::on(&SHARED).await,
        }
    }

    pub async fn on(cluster: &Cluster) -> Self {
        let name = Self::new_name();
        Self::named(cluster, "postgres").execute(&format!("CREATE DATABASE {name}")).await;
        Self::named(cluster, &name)
    }

    pub fn new_name() -> String {
        static COUNT: AtomicU32 = AtomicU32::new(0);
        format!("test_{}", COUNT.fetch_add(1, Ordering::Relaxed))
    }

    pub fn named(cluster: &Cluster, name: &str) -> Self {
        Self { name: name.into(), url: cluster.url(name), socket: cluster.socket(), nodes: None }
    }

    pub fn is_on_citus(&self) -> bool {
        self.nodes.is_some()
    }

    /// The database in which the default ledger's rows of a schema are written: on Citus, its worker's.
    pub async fn holder(&self, schema: &str) -> Self {
        if !self.is_on_citus() {
            return self.clone();
        }
        let worker = citus::SHARED.worker_of(self, schema, "default").await;
        Self::named(&citus::SHARED.workers[worker], &self.name)
    }

    pub async fn distribute(&self) {
        run(&mut refold(&["migrate", "--distribute", "--database-url", &self.url]), b"").await.ok();
    }

    /// What the manual asks for a reporting role on Citus.
    pub async fn let_workers_serve(&self, role: &str) {
        if self.is_on_citus() {
            self.execute(&format!("ALTER ROLE {role} LOGIN")).await;
            self.execute(&format!("GRANT SELECT ON view.ledgers, view.facts, view.names TO {role}")).await;
        }
    }

    pub async fn connect(&self) -> PgConnection {
        PgConnection::connect(&self.url).await.unwrap()
    }

    pub async fn execute(&self, sql: &str) {
        self.hold(sql).await.close().await.unwrap();
    }

    /// Changes a ledger's tables by hand, and makes ingest read them again.
    pub async fn tamper(&self, sql: &str) {
        let stamp = self.rows("SELECT gen_random_uuid()").await.remove(0);
        self.execute(&format!("{sql}; UPDATE ledger.ledgers SET stamp = '{stamp}'")).await;
    }

    /// Runs statements, and keeps the session, with whatever locks it has taken.
    pub async fn hold(&self, sql: &str) -> PgConnection {
        let mut connection = self.connect().await;
        sqlx::raw_sql(AssertSqlSafe(sql))
            .execute(&mut connection)
            .await
            .unwrap_or_else(|error| panic!("{sql}: {error}"));
        connection
    }

    /// Each row's columns as text, with spaces between them.
    pub async fn rows(&self, sql: &str) -> Vec<String> {
        let rows = sqlx::raw_sql(AssertSqlSafe(sql))
            .fetch_all(&mut self.connect().await)
            .await
            .unwrap_or_else(|error| panic!("{sql}: {error}"));
        let text = |row: &sqlx::postgres::PgRow, column| {
            row.try_get_unchecked::<Option<String>, _>(column).unwrap().unwrap_or("null".into())
        };
        rows.iter().map(|row| (0..row.len()).map(|column| text(row, column)).collect::<Vec<_>>().join(" ")).collect()
    }

    pub async fn count(&self, from: &str) -> i64 {
        self.rows(&format!("SELECT count(*) FROM {from}")).await[0].parse().unwrap()
    }

    pub async fn sessions(&self, condition: &str) -> i64 {
        self.count(&format!(
            "pg_stat_activity WHERE datname = current_database() AND application_name LIKE 'refold%' AND {condition}"
        ))
        .await
    }

    /// A session reports its statistics when it ends, and so does each that it has opened on a worker.
    pub async fn until_sessions_have_ended(&self) {
        until("the sessions have ended", async || self.sessions("true").await == 0).await;
        // A global id ends in the coordinator's process id.
        let orphans = "citus_stat_activity
                       WHERE datname = current_database() AND application_name LIKE 'citus_internal%'
                         AND citus_nodeid_for_gpid(global_pid) = citus_coordinator_nodeid()
                         AND global_pid % 10000000000 NOT IN (SELECT pid FROM pg_stat_activity)";
        until("the workers' have too", async || !self.is_on_citus() || self.count(orphans).await == 0).await;
    }

    /// A figure from `pg_stat_user_tables t` for a table such as `view.facts`, or for its shards together.
    pub async fn statistic(&self, table: &str, figure: &str) -> usize {
        let (schema, name) = table.split_once('.').unwrap();
        let sql = format!(
            "SET citus.show_shards_for_app_name_prefixes = '*';
             SELECT sum({figure}) FROM pg_stat_user_tables t WHERE schemaname = '{schema}' AND relname ~ '^{name}(_[0-9]+)?$'"
        );
        self.holder(schema).await.rows(&sql).await[0].parse().unwrap()
    }

    pub async fn rows_read(&self, table: &str) -> usize {
        self.statistic(
            table,
            "seq_tup_read + (SELECT sum(idx_tup_read) FROM pg_stat_user_indexes WHERE relid = t.relid)",
        )
        .await
    }

    /// Waits until a service is held up by a lock of the test's own. Services also wait for each other, briefly.
    pub async fn until_someone_waits_for_a_lock(&self) {
        let own = "SELECT pid FROM pg_stat_activity WHERE application_name NOT LIKE 'refold%'";
        let waits = async || match self.is_on_citus() {
            // A global id ends in the coordinator's process id.
            true => {
                let own = format!("{own} AND datname = current_database()");
                self.count(&format!("citus_lock_waits WHERE blocking_gpid % 10000000000 IN ({own})")).await
            }
            false => self.sessions(&format!("pg_blocking_pids(pid) && ARRAY({own})")).await,
        };
        until("a session waits for a lock", async || waits().await > 0).await;
    }

    /// Runs one of PostgreSQL's own programs on this database.
    pub async fn tool(&self, program: &str, arguments: &[&str], input: &[u8]) -> Output {
        let mut command = tokio::process::Command::new(SHARED.binaries().join(program));
        let output = run(command.args(arguments).arg(&self.url), input).await;
        assert_eq!(output.code, 0, "{program}: {}", output.stderr);
        output
    }

    pub async fn dump(&self, schema: &str) -> String {
        self.tool("pg_dump", &["--schema", schema], b"").await.stdout
    }

    pub async fn restore(&self, schema: &str, dump: &str) {
        let script = format!("DROP SCHEMA IF EXISTS {schema} CASCADE;\n{dump}");
        self.tool("psql", &["--quiet", "--no-psqlrc", "--set", "ON_ERROR_STOP=1"], script.as_bytes()).await;
        if self.is_on_citus() {
            self.distribute().await;
        }
    }
}
