//! A Citus coordinator and its workers, from a PostgreSQL installation that has the extension.

use std::sync::{Arc, LazyLock, Mutex};

use nix::sys::signal::{Signal, kill};
use nix::sys::wait::{Id, WaitPidFlag, waitid};
use nix::unistd::Pid;
use refold_platform::cluster::Cluster;
use sqlx::AssertSqlSafe;
use tokio::sync::OnceCell;

use super::Database;
use super::database::cluster;

pub static SHARED: LazyLock<Citus> = LazyLock::new(|| Citus::start_with(NEVER_CRASHED));

/// No test crashes the shared nodes, and they make and drop three databases for each.
const NEVER_CRASHED: &str = "fsync = off\njit = off\nshared_buffers = 48MB";

/// Few shards make a database quick to set up.
const SHARDS: usize = 4;

/// Whether the whole suite is to run on Citus.
pub fn is_chosen() -> bool {
    std::env::var_os("REFOLD_TEST_CITUS").is_some()
}

pub struct Citus {
    pub coordinator: Cluster,
    pub workers: Vec<Cluster>,
    /// Databases to copy: one that knows the nodes, and one that is distributed too.
    templates: [OnceCell<String>; 2],
    abandoned: Arc<Mutex<Vec<String>>>,
}

/// Once it is dropped and no service is connected, its database goes from every node. Each costs them a process.
pub struct OnAllNodes {
    name: String,
    abandoned: Arc<Mutex<Vec<String>>>,
}

impl Drop for OnAllNodes {
    fn drop(&mut self) {
        self.abandoned.lock().unwrap().push(self.name.clone());
    }
}

impl Citus {
    pub fn start() -> Self {
        Self::start_with("")
    }

    fn start_with(settings: &str) -> Self {
        Self {
            coordinator: node(settings),
            workers: vec![node(settings), node(settings)],
            templates: Default::default(),
            abandoned: Arc::default(),
        }
    }

    pub fn nodes(&self) -> impl Iterator<Item = &Cluster> {
        std::iter::once(&self.coordinator).chain(&self.workers)
    }

    pub async fn empty_database(&self) -> Database {
        let template = self.templates[0].get_or_init(async || {
            let name = Database::new_name();
            Database::named(&self.coordinator, "postgres").execute(&format!("CREATE DATABASE {name}")).await;
            self.take_in(&Database::named(&self.coordinator, &name)).await;
            self.seal(name).await
        });
        self.copy(template.await).await
    }

    /// A distributed database for a test that has the cluster to itself.
    pub async fn only_database(&self) -> Database {
        let db = Database::on(&self.coordinator).await;
        self.take_in(&db).await;
        db.distribute().await;
        db
    }

    /// Installs Citus in a plain database of the coordinator's, and gives it the workers.
    pub async fn take_in(&self, db: &Database) {
        db.execute("CREATE EXTENSION citus").await;
        db.execute(&format!("SELECT citus_set_coordinator_host('{}', 5432)", host(&self.coordinator))).await;
        for worker in &self.workers {
            join(worker, db).await;
        }
    }

    pub async fn distributed_database(&self) -> Database {
        let template = self.templates[1].get_or_init(async || {
            let db = self.empty_database().await;
            db.distribute().await;
            std::mem::forget(db.nodes);
            self.seal(db.name).await
        });
        let db = self.copy(template.await).await;
        // A copy lacks the settings that distributing has given the role.
        db.execute(include_str!("../../services/lib/platform/sql/citus/prepare_role.sql")).await;
        db
    }

    /// Nobody may be connected to a database that is copied, not even Citus's own background process.
    async fn seal(&self, name: String) -> String {
        for node in self.nodes() {
            let postgres = Database::named(node, "postgres");
            postgres.execute(&format!("ALTER DATABASE {name} ALLOW_CONNECTIONS false")).await;
            let sessions = format!("pg_stat_activity WHERE datname = '{name}'");
            postgres.execute(&format!("SELECT pg_terminate_backend(pid, 10000) FROM {sessions}")).await;
        }
        name
    }

    async fn copy(&self, template: &str) -> Database {
        let name = Database::new_name();
        self.drop_abandoned().await;
        for node in self.nodes() {
            let create = format!("CREATE DATABASE {name} TEMPLATE {template} STRATEGY FILE_COPY");
            Database::named(node, "postgres").execute(&create).await;
        }
        let nodes = OnAllNodes { name: name.clone(), abandoned: self.abandoned.clone() };
        Database { nodes: Some(Arc::new(nodes)), ..Database::named(&self.coordinator, &name) }
    }

    async fn drop_abandoned(&self) {
        let abandoned = std::mem::take(&mut *self.abandoned.lock().unwrap());
        let in_use = "SELECT datname FROM pg_stat_activity WHERE application_name LIKE 'refold%'";
        let in_use = Database::named(&self.coordinator, "postgres").rows(in_use).await;
        for name in abandoned {
            if in_use.contains(&name) {
                self.abandoned.lock().unwrap().push(name);
                continue;
            }
            for node in self.nodes() {
                let mut postgres = Database::named(node, "postgres").connect().await;
                // A background process may start there at this very moment, and then the database stays.
                let _ = sqlx::raw_sql(AssertSqlSafe(format!("DROP DATABASE {name} WITH (FORCE)")))
                    .execute(&mut postgres)
                    .await;
            }
        }
    }

    /// The place among the workers of the one that holds a ledger's rows in a schema.
    pub async fn worker_of(&self, db: &Database, schema: &str, ledger: &str) -> usize {
        let sql = format!(
            "SELECT nodename FROM pg_dist_shard_placement, {schema}.names
         WHERE name = '{ledger}' AND shardid = get_shard_id_for_distribution_column('{schema}.ledgers', id)"
        );
        let name = db.rows(&sql).await.remove(0);
        self.workers.iter().position(|worker| host(worker) == name).unwrap()
    }

    /// It gets no shards until they are rebalanced.
    pub async fn add_worker(&mut self, db: &Database) {
        let worker = tokio::task::spawn_blocking(|| node("")).await.unwrap();
        join(&worker, db).await;
        self.workers.push(worker);
    }
}

async fn join(worker: &Cluster, db: &Database) {
    Database::named(worker, "postgres").execute(&format!("CREATE DATABASE {}", db.name)).await;
    Database::named(worker, &db.name).execute("CREATE EXTENSION citus").await;
    db.execute(&format!("SELECT citus_add_node('{}', 5432)", host(worker))).await;
}

/// The name under which the other nodes reach it: the folder of its socket.
pub fn host(node: &Cluster) -> String {
    node.socket().parent().unwrap().display().to_string()
}

fn node(more_settings: &str) -> Cluster {
    let mut node = cluster();
    let settings = format!(
        "shared_preload_libraries = 'citus, pg_stat_statements'
         wal_level = logical
         max_worker_processes = 64
         citus.shard_count = {SHARDS}
         citus.local_hostname = '{}'
         citus.enable_unsafe_triggers = on
         citus.recover_2pc_interval = '2s'
         {more_settings}
        ",
        host(&node),
    );
    std::fs::write(node.data().join("postgresql.auto.conf"), settings).unwrap();
    kill(pid_of(&node), Signal::SIGINT).unwrap();
    until_exited(&node);
    node.revive().expect("PostgreSQL starts with Citus; REFOLD_POSTGRES_BIN names an installation that has it");
    node
}

fn pid_of(node: &Cluster) -> Pid {
    Pid::from_raw(node.pid().unwrap() as i32)
}

/// The server is stopped first, so that it starts no further process meanwhile.
pub fn signal_all_processes(node: &Cluster, signal: Signal) {
    let server = pid_of(node);
    kill(server, Signal::SIGSTOP).unwrap();
    let children = std::fs::read_to_string(format!("/proc/{server}/task/{server}/children")).unwrap();
    for child in children.split_whitespace() {
        let _ = kill(Pid::from_raw(child.parse().unwrap()), signal);
    }
    kill(server, signal).unwrap();
}

pub fn crash(node: &Cluster) {
    signal_all_processes(node, Signal::SIGKILL);
    until_exited(node);
}

/// Leaves it to its `Cluster` to collect the exit.
fn until_exited(node: &Cluster) {
    waitid(Id::Pid(pid_of(node)), WaitPidFlag::WEXITED | WaitPidFlag::WNOWAIT).unwrap();
}
