//! Where a command that works on the database finds it: at a URL, or in the folder of `refold up`.

use std::path::{Path, PathBuf};

use anyhow::ensure;
use refold_platform::cluster::{Cluster, default_folder};
use refold_platform::database::DatabaseUrl;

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
    /// Makes the private server's folder if there is none.
    pub fn reach(&self) -> anyhow::Result<Reached> {
        match &self.database_url {
            Some(url) => Ok(Reached { url: url.clone(), _started: None }),
            None => private(&self.data_dir, self.postgres_bin.as_deref()),
        }
    }

    pub fn reach_existing(&self) -> anyhow::Result<Reached> {
        let exists = self.database_url.is_some() || Cluster::exists_under(&self.data_dir);
        ensure!(exists, "{} holds no database; give --data-dir or --database-url", self.data_dir.display());
        self.reach()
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
