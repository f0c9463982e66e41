//! A rerun worker dies before its commit. The fault is injected from outside, with a held lock and `kill -9`.

use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, ensure};
use sqlx::{Connection, PgConnection};
use tokio::process::{Child, Command};

use super::example;
use super::inspect::{expect, table, viewed};
use crate::client::Client;
use crate::rerun::{self, Request};
use crate::show::{count, say};
use crate::verify::Verdict;

pub async fn tell(client: &Client, database: &str) -> anyhow::Result<()> {
    let mut db = PgConnection::connect(database).await?;
    let [settings, movements, ..] = example::steps();
    settings.send(client).await?;
    movements.send(client).await?;
    say!(
        "\n1. The worked example is in. Then I1 is changed to 30 by hand, so the view no longer follows from the records."
    )?;
    sqlx::raw_sql("UPDATE ledger.records SET quantity = 30 WHERE id = 'I1'").execute(&mut db).await?;
    let wrong = viewed(client).await?;
    say!("{}", table(&wrong))?;
    expect(client, Verdict::Drift).await?;

    let queued = Request::rebuild().queue(client).await?;
    let before = client.ledger().await?.commit;
    let mut holding = db.begin().await?;
    sqlx::query("LOCK ledger.outbox IN SHARE MODE").execute(&mut *holding).await?;
    let mut first = worker(database)?;
    tokio::time::timeout(Duration::from_secs(30), until_held(&mut holding))
        .await
        .context("the worker never reached its commit")??;
    say!("\n2. A rebuild is queued. A worker has claimed it and written the new page, but has not committed.")?;
    first.kill().await?;
    holding.rollback().await?;

    let ledger = client.ledger().await?;
    ensure!(ledger.commit == before && viewed(client).await? == wrong, "the killed worker left something behind");
    say!(
        "\n3. The worker is killed. Nothing partial shows: the ledger is still at commit {before}, and the view is unchanged."
    )?;

    let _second = worker(database)?;
    let ended = tokio::time::timeout(Duration::from_secs(30), rerun::wait(client, &queued))
        .await
        .context("no worker took over")??;
    let job = ended.first().context("the rerun is gone")?;
    let restated = count(job.events.unwrap_or_default(), "fact");
    say!(
        "\n4. The lease ends and a new owner resumes. The rerun is {} on attempt {}, and restated {restated}.",
        job.state,
        job.attempts
    )?;
    say!("{}", table(&viewed(client).await?))?;
    expect(client, Verdict::Pass).await
}

/// Another ingest process, for the sake of its rerun worker.
fn worker(database: &str) -> anyhow::Result<Child> {
    let mut command = Command::new(std::env::current_exe()?);
    command.args(["ingest", "--listen", "127.0.0.1:0", "--stall-timeout", "2", "--database-url", database]).env_clear();
    Ok(command.stdout(Stdio::null()).stderr(Stdio::null()).kill_on_drop(true).spawn()?)
}

async fn until_held(db: &mut PgConnection) -> sqlx::Result<()> {
    let waiting = "SELECT EXISTS (SELECT FROM pg_locks WHERE relation = 'ledger.outbox'::regclass AND NOT granted)";
    while !sqlx::query_scalar(waiting).fetch_one(&mut *db).await? {
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
    Ok(())
}
