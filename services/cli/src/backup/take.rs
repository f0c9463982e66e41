//! `refold backup`: one consistent copy of both schemas, while the services run.

use std::fs::File;
use std::path::PathBuf;

use anyhow::{Context, ensure};
use indicatif::HumanBytes;
use refold_platform::database::shard_placements;
use tempfile::NamedTempFile;

use super::programs::{Programs, succeeded};
use crate::place::Place;
use crate::show::say;

#[derive(clap::Args)]
pub struct Backup {
    /// The file to write. It holds secrets, so only its owner can read it
    file: PathBuf,
    #[command(flatten)]
    place: Place,
}

impl Backup {
    pub async fn run(self) -> anyhow::Result<()> {
        ensure!(!self.file.is_dir(), "{} is a folder; give the name of a file to write", self.file.display());
        let source = self.place.reach()?;
        let programs = Programs::find(&source.url, self.place.postgres_bin.as_deref()).await?;

        // It gets its name once it is whole, so a failure leaves an earlier backup of that name as it was.
        let cannot_write = || format!("cannot write {}", self.file.display());
        let file = std::path::absolute(&self.file)?;
        let folder = file.parent().with_context(cannot_write)?;
        let directory = File::open(folder).with_context(cannot_write)?;
        let draft = NamedTempFile::new_in(folder).with_context(cannot_write)?;
        let mut dump = programs.connected("pg_dump");
        dump.args(["--format=custom", "--schema=ledger", "--schema=view", "--file"]).arg(draft.path());
        let placements = shard_placements(&source.url).await?;
        succeeded(dump.output().await).context("pg_dump failed")?;
        // Each worker is read in a snapshot of its own, which lacks a shard that arrived later.
        let has_moved = shard_placements(&source.url).await? != placements;
        ensure!(!has_moved, "a shard was moved during the backup, so none was written; take it again");

        let bytes = draft.persist(&self.file).with_context(cannot_write)?.metadata()?.len();
        directory.sync_all()?;
        Ok(say!("Backed up to {} ({}).", self.file.display(), HumanBytes(bytes))?)
    }
}
