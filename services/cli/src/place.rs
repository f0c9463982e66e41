//! Where a command that works on the database finds it: at a URL, or in the folder of `refold up`.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use refold_platform::cluster::{Cluster, default_folder};
use refold_platform::database::DatabaseUrl;
use tempfile::TempDir;

#[derive(clap::Args)]
pub struct Place {
    /// The ledger's database
    #[arg(long, value_name = "URL")]
    database_url: Option<DatabaseUrl>,
    /// With no URL: the folder of `refold up`, which may be running or not
    #[arg(long, default_value_os_t = default_folder(), value_name = "FOLDER")]
    data_dir: PathBuf,
    /// The folder of PostgreSQL's programs [default: found by itself]
    #[arg(long, value_name = "FOLDER")]
    pub postgres_bin: Option<PathBuf>,
}

/// A database that can be connected to for as long as this is kept.
pub struct Reached {
    pub url: DatabaseUrl,
    _started: Option<Cluster>,
}

impl Place {
    /// Refuses a folder that holds no database, which is most likely mistyped.
    pub fn reach(&self) -> anyhow::Result<Reached> {
        ensure!(self.exists(), "{} holds no database; give --data-dir or --database-url", self.data_dir.display());
        match &self.database_url {
            Some(url) => Ok(Reached { url: url.clone(), _started: None }),
            None => private(&self.data_dir, self.postgres_bin.as_deref()),
        }
    }

    /// Does some work on the database. If the folder has none, one is made aside, and moved in once the work is done.
    pub async fn fill(&self, work: impl AsyncFnOnce(&DatabaseUrl) -> anyhow::Result<()>) -> anyhow::Result<()> {
        if self.exists() {
            let reached = self.reach()?;
            return work(&reached.url).await;
        }
        let cannot_write = || format!("cannot write {}", self.data_dir.display());
        let folder = std::path::absolute(&self.data_dir)?;
        let nearest = folder.ancestors().find(|ancestor| ancestor.exists()).with_context(cannot_write)?;
        let aside = TempDir::with_prefix_in("refold-restore-", nearest).with_context(cannot_write)?;
        let cluster = Cluster::start(aside.path(), self.postgres_bin.as_deref())?;
        work(&cluster.url("postgres").as_str().into()).await?;

        let data = cluster.data();
        drop(cluster);
        fs::create_dir_all(&folder).with_context(cannot_write)?;
        fs::rename(&data, folder.join("postgres")).with_context(cannot_write)?;
        Ok(File::open(&folder)?.sync_all()?)
    }

    fn exists(&self) -> bool {
        self.database_url.is_some() || Cluster::exists_under(&self.data_dir)
    }
}

/// Starts the private server for the moment, if `refold up` is not running it.
pub fn private(folder: &Path, binaries: Option<&Path>) -> anyhow::Result<Reached> {
    if let Some(url) = Cluster::url_under(folder) {
        return Ok(Reached { url: url.as_str().into(), _started: None });
    }
    let cluster = Cluster::start(folder, binaries)?;
    Ok(Reached { url: cluster.url("postgres").as_str().into(), _started: Some(cluster) })
}
