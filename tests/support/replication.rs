//! A primary and its streaming standby, behind one address that a failover moves.

use std::fs;
use std::os::unix::fs::{MetadataExt, symlink};

use refold_platform::cluster::Cluster;
use tempfile::TempDir;
use tokio::process::Command;

use super::database::cluster;
use super::{Database, run, until};

pub struct Pair {
    /// On whichever server is the primary.
    pub db: Database,
    on_standby: Database,
    primary: Option<Cluster>,
    standby: Cluster,
    folder: TempDir,
}

impl Pair {
    pub async fn start() -> Self {
        let primary = cluster();
        let db = Database::on(&primary).await;
        let folder = tempfile::tempdir().unwrap();
        let data = folder.path().join("postgres");
        let mut copy = Command::new(primary.binaries().join("pg_basebackup"));
        copy.args(["--write-recovery-conf", "--checkpoint=fast", "--no-sync", "--dbname", &db.url]);
        run(copy.arg("--pgdata").arg(&data), b"").await.ok();
        let owner = fs::metadata(primary.data()).unwrap().uid();
        run(Command::new("chown").args(["-R", &owner.to_string()]).arg(&data), b"").await.ok();
        let standby = Cluster::start(folder.path(), Some(primary.binaries())).unwrap();

        let address = folder.path().join("address");
        symlink(primary.socket().parent().unwrap(), &address).unwrap();
        let url = format!("postgresql:///{}?host={}&port=5432&user=refold", db.name, address.display());
        let on_standby = Database::named(&standby, &db.name);
        let db = Database { url, socket: address.join(db.socket.file_name().unwrap()), ..db };
        Self { db, on_standby, primary: Some(primary), standby, folder }
    }

    pub async fn make_synchronous(&self) {
        set(&self.db, "synchronous_standby_names = '*'").await;
        let in_use = async || self.db.count("pg_stat_replication WHERE sync_state = 'sync'").await == 1;
        until("the standby is synchronous", in_use).await;
    }

    /// The standby gets all that is committed by now, and nothing more.
    pub async fn cut_replication(&self) {
        let written = self.db.rows("SELECT pg_current_wal_flush_lsn()").await.remove(0);
        let has_it = format!("SELECT pg_last_wal_replay_lsn() >= '{written}'");
        until("the standby has caught up", async || self.on_standby.rows(&has_it).await == ["t"]).await;
        set(&self.on_standby, "primary_conninfo = ''").await;
        until("the standby has let go", async || self.db.count("pg_stat_replication").await == 0).await;
    }

    /// Kills the primary, and promotes the standby.
    pub async fn fail_over(&mut self) {
        drop(self.primary.take());
        assert_eq!(self.on_standby.rows("SELECT pg_promote()").await, ["t"]);
        let address = self.folder.path().join("address");
        fs::remove_file(&address).unwrap();
        symlink(self.standby.socket().parent().unwrap(), &address).unwrap();
    }
}

async fn set(db: &Database, setting: &str) {
    db.execute(&format!("ALTER SYSTEM SET {setting}")).await;
    db.execute("SELECT pg_reload_conf()").await;
}
