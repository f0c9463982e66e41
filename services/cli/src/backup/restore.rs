//! `refold restore`: puts a backup in place, all or nothing.

use std::io;
use std::path::PathBuf;
use std::process::Stdio;

use anyhow::{Context, ensure};
use refold_migrations::{LEDGER, Schema, VIEW};
use tokio::io::AsyncWriteExt;
use tokio::process::ChildStdin;

use super::programs::{Programs, succeeded};
use crate::migrate::migrate;
use crate::place::Place;
use crate::show::say;

const BEFORE: &str = include_str!("../../sql/before_restore.sql");
const AFTER: &str = include_str!("../../sql/after_restore.sql");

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
        let target = self.place.reach()?;
        let programs = Programs::find(&target.url, self.place.postgres_bin.as_deref()).await?;

        let schemas = self.schemas(&programs).await?;
        self.restore(&programs, &schemas).await.context("nothing was restored")?;
        // Services that are running would not migrate an older backup.
        for schema in schemas {
            migrate(&target.url, schema)
                .await
                .context("the backup is in place, but not migrated; run `refold migrate`")?;
        }
        Ok(say!(
            "Restored {}. Its subscriptions start new epochs. Have the sources send everything since the backup.",
            self.file.display()
        )?)
    }

    /// The view is not in the backup if it has a database of its own.
    async fn schemas(&self, programs: &Programs) -> anyhow::Result<Vec<Schema>> {
        let not_a_backup = || format!("{} is not a Refold backup, or is cut short", self.file.display());
        let listing = programs.command("pg_restore").args(["--list", "--"]).arg(&self.file).output().await;
        let contents = succeeded(listing).with_context(not_a_backup)?;
        let is_there = |schema: &Schema| contents.contains(&format!(" TABLE DATA {} migrations ", schema.name));
        ensure!(is_there(&LEDGER), "{}: it holds no ledger", not_a_backup());
        Ok([LEDGER, VIEW].into_iter().filter(is_there).collect())
    }

    /// `psql` runs one transaction, and is sent its `COMMIT` only once `pg_restore` has read the whole file.
    async fn restore(&self, programs: &Programs, schemas: &[Schema]) -> anyhow::Result<()> {
        let mut psql = programs.connected("psql");
        psql.args(["--no-psqlrc", "--quiet", "--set=ON_ERROR_STOP=1", "--set=VERBOSITY=terse"]);
        let mut psql = psql.stdin(Stdio::piped()).stdout(Stdio::null()).spawn().context("cannot run psql")?;
        let script = psql.stdin.take().context("psql has no input")?;

        let (sent, ran) = tokio::join!(self.send_script(programs, schemas, script), psql.wait_with_output());
        match sent {
            // The input closes early when psql has failed, and then psql knows why.
            Err(error) if !error.is::<io::Error>() => Err(error),
            sent => succeeded(ran).and(sent),
        }
    }

    async fn send_script(&self, programs: &Programs, schemas: &[Schema], mut script: ChildStdin) -> anyhow::Result<()> {
        let known: serde_json::Map<_, _> =
            schemas.iter().map(|schema| (schema.name.to_owned(), schema.migrations.len().into())).collect();
        let known = serde_json::Value::Object(known);
        let begin = format!("BEGIN; SET refold.replace = {}; SET refold.schemas = '{known}';\n{BEFORE}", self.replace);
        script.write_all(begin.as_bytes()).await?;

        let mut reader = programs.command("pg_restore");
        reader.args(["--no-owner", "--no-privileges", "--schema=ledger", "--schema=view", "--file=-", "--"]);
        let mut reader = reader.arg(&self.file).stdout(Stdio::piped()).spawn()?;
        tokio::io::copy(&mut reader.stdout.take().context("pg_restore has no output")?, &mut script).await?;
        let read = succeeded(reader.wait_with_output().await);
        read.with_context(|| format!("{} is damaged or cut short", self.file.display()))?;

        script.write_all(format!("{AFTER}COMMIT;\n").as_bytes()).await?;
        Ok(script.shutdown().await?)
    }
}
