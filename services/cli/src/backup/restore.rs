//! `refold restore`: puts a backup in place, all or nothing.

use std::io;
use std::path::PathBuf;
use std::process::Stdio;

use anyhow::{Context, bail, ensure};
use refold_migrations::{LEDGER, Schema, VIEW};
use refold_platform::database::DatabaseUrl;
use tokio::io::AsyncWriteExt;
use tokio::process::ChildStdin;

use super::programs::{Programs, succeeded};
use super::script;
use crate::place::Place;
use crate::serve::stop_signal;
use crate::show::say;

#[derive(clap::Args)]
pub struct Restore {
    /// A file that `refold backup` wrote
    file: PathBuf,
    /// Throw away whatever the database holds now
    #[arg(long)]
    replace: bool,
    #[command(flatten)]
    place: Place,
}

impl Restore {
    pub async fn run(self) -> anyhow::Result<()> {
        std::fs::File::open(&self.file).with_context(|| format!("cannot read {}", self.file.display()))?;
        let stopped = stop_signal()?;
        tokio::select! {
            restored = self.place.fill(async |url| self.restore(url).await) => restored?,
            // Ending in this way stops a private server, and removes one that was made for the restore.
            () = stopped => bail!("interrupted"),
        }
        Ok(say!(
            "Restored {}. Its subscriptions start new epochs. Have the sources send everything since the backup.",
            self.file.display()
        )?)
    }

    async fn restore(&self, url: &DatabaseUrl) -> anyhow::Result<()> {
        let programs = Programs::find(url, self.place.postgres_bin.as_deref()).await?;
        let schemas = self.schemas(&programs).await?;
        self.run_script(&programs, &schemas).await.context("nothing was restored")
    }

    /// The view is not in the backup if it has a database of its own.
    async fn schemas(&self, programs: &Programs) -> anyhow::Result<Vec<Schema>> {
        let not_a_backup = || format!("{} is not a Refold backup, or is cut short", self.file.display());
        let listing = programs.command("pg_restore").args(["--list", "--"]).arg(&self.file).output().await;
        let contents = match succeeded(listing) {
            Err(error) if error.to_string().contains("unsupported version") => {
                bail!("{} was written by a later version of PostgreSQL than this database's", self.file.display())
            }
            listed => listed.with_context(not_a_backup)?,
        };
        let is_there = |schema: &Schema| contents.contains(&format!(" TABLE DATA {} migrations ", schema.name));
        ensure!(is_there(&LEDGER), "{}: it holds no ledger", not_a_backup());
        Ok([LEDGER, VIEW].into_iter().filter(is_there).collect())
    }

    /// `psql` runs one transaction, and is sent its `COMMIT` only once `pg_restore` has read the whole file.
    async fn run_script(&self, programs: &Programs, schemas: &[Schema]) -> anyhow::Result<()> {
        let mut psql = programs.connected("psql");
        // Of several hosts it takes the primary, unless the URL says otherwise.
        psql.env("PGTARGETSESSIONATTRS", "read-write");
        psql.args(["--no-psqlrc", "--quiet", "--set=ON_ERROR_STOP=1", "--set=VERBOSITY=terse"]);
        let mut psql = psql.stdin(Stdio::piped()).stdout(Stdio::null()).spawn().context("cannot run psql")?;
        let input = psql.stdin.take().context("psql has no input")?;

        let (sent, ran) = tokio::join!(self.send_script(programs, schemas, input), psql.wait_with_output());
        match sent {
            // The input closes early when psql has failed, and then psql knows why.
            Err(error) if !error.is::<io::Error>() => Err(error),
            sent => succeeded(ran).and(sent),
        }
    }

    async fn send_script(&self, programs: &Programs, schemas: &[Schema], mut input: ChildStdin) -> anyhow::Result<()> {
        let damaged = || format!("{} is damaged or cut short", self.file.display());
        let mut definitions = programs.command("pg_restore");
        definitions.args(["--schema-only", "--file=-", "--"]).arg(&self.file);
        let definitions = succeeded(definitions.output().await).with_context(damaged)?;
        input.write_all(script::opening(schemas, &definitions, self.replace).as_bytes()).await?;

        let mut reader = programs.command("pg_restore");
        reader.args(["--no-owner", "--no-privileges", "--schema=ledger", "--schema=view", "--file=-", "--"]);
        let mut reader = reader.arg(&self.file).stdout(Stdio::piped()).spawn()?;
        tokio::io::copy(&mut reader.stdout.take().context("pg_restore has no output")?, &mut input).await?;
        succeeded(reader.wait_with_output().await).with_context(damaged)?;

        input.write_all(script::closing(schemas).as_bytes()).await?;
        Ok(input.shutdown().await?)
    }
}
