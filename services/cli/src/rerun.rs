//! `refold rerun`: queues reruns, and can see them through.

use std::time::Duration;

use anyhow::ensure;
use refold_api::ingest::{Rerun as Job, RerunAction, RerunState, RerunsQueued};
use refold_platform::ServiceName::Ingest;
use refold_platform::http::Paging;
use refold_protocol::{Day, Key, Name};
use serde::Serialize;

use crate::client::{ApiError, Client, Connection};
use crate::show::{self, count, or_blank, say};

#[derive(clap::Args)]
pub struct Rerun {
    #[command(flatten)]
    request: Request,
    /// Redo only values: those of --item, or of every item
    #[arg(long, conflicts_with_all = ["location", "movement"])]
    values: bool,
    /// Wait until they have finished, and fail if one is dead
    #[arg(long)]
    wait: bool,
    #[command(flatten)]
    connection: Connection,
}

#[derive(clap::Args, Serialize)]
pub struct Request {
    /// recompute (from the day totals), rebuild (from the records) or duplicate (cancel --movement, then rebuild)
    #[arg(default_value = "rebuild")]
    pub action: RerunAction,
    /// Only this item
    #[arg(long)]
    pub item: Option<Name>,
    /// Only this location
    #[arg(long)]
    pub location: Option<Name>,
    /// From this day on [default: the beginning]
    #[arg(long, value_name = "DAY")]
    pub from: Option<Day>,
    /// For duplicate: the id to cancel
    #[arg(long, value_name = "ID")]
    pub movement: Option<Name>,
    /// Kept for the audit
    #[arg(long)]
    pub reason: Option<String>,
    /// For duplicate: cancel the movement even if its twins are all cancelled already
    #[arg(long)]
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub force: bool,
}

impl Request {
    /// Of every key, from the beginning.
    pub fn rebuild() -> Self {
        let action = RerunAction::Rebuild;
        Self { action, item: None, location: None, from: None, movement: None, reason: None, force: false }
    }

    pub async fn queue(&self, client: &Client) -> Result<RerunsQueued, ApiError> {
        client.post(Ingest, "/reruns").json(self).read().await
    }
}

impl Rerun {
    pub async fn run(mut self) -> anyhow::Result<()> {
        if self.values {
            self.request.location = Some(Name::stored(Key::ALL_LOCATIONS));
        }
        let json = self.connection.json;
        let client = Client::new(self.connection)?;
        let mut queued = self.request.queue(&client).await?;
        if !json {
            say!("Queued {}.", count(queued.count, "rerun"))?;
        }
        if self.wait {
            queued.data = wait(&client, &queued).await?;
        }
        let dead = queued.data.iter().filter(|job| job.state == RerunState::Dead).count();
        if json { show::json(&queued) } else { summarise(&queued.data, self.wait) }?;
        ensure!(dead == 0, "{} failed for good", count(dead, "rerun"));
        Ok(())
    }
}

fn summarise(jobs: &[Job], finished: bool) -> std::io::Result<()> {
    let notable = jobs.iter().filter(|job| jobs.len() <= 20 || job.events > Some(0) || job.error.is_some()).take(100);
    let rows: Vec<_> = notable
        .map(|job| {
            [
                job.id.to_string(),
                job.item.to_string(),
                job.location.to_string(),
                job.state.to_string(),
                or_blank(job.events),
                or_blank(job.error.as_ref()),
            ]
        })
        .collect();
    if !rows.is_empty() {
        say!("{}", show::table(["id", "item", "location", "state", "facts changed", "error"], rows))?;
    }
    for job in jobs {
        if let Some(day) = job.locked_day_changed {
            say!("Rerun {} changed a locked period, from {day} on.", job.id)?;
        }
    }
    let done = jobs.iter().filter(|job| job.state == RerunState::Done).count();
    let changed: i64 = jobs.iter().filter_map(|job| job.events).sum();
    if finished { say!("{} done, {} changed.", count(done, "rerun"), count(changed, "fact")) } else { Ok(()) }
}

/// Waits until none of the reruns is pending or running, and gives them as they ended.
pub async fn wait(client: &Client, queued: &RerunsQueued) -> anyhow::Result<Vec<Job>> {
    let ids: std::collections::BTreeSet<_> = queued.data.iter().map(|job| job.id).collect();
    let (Some(first), Some(last)) = (ids.first(), ids.last()) else { return Ok(Vec::new()) };
    // A reply lists only so many. Beyond that, all the later ones count as ours.
    let is_ours = |job: &Job| ids.contains(&job.id) || ids.len() < queued.count as usize && job.id > *last;
    let (bar, mut ended, mut after) = (show::progress(queued.count as u64, "rerunning"), Vec::new(), first.0 - 1);
    while ended.len() < queued.count as usize {
        let page: Vec<Job> = client.get(Ingest, "/reruns").query("cursor", Paging::cursor(&after)).first(500).await?;
        ensure!(!page.is_empty(), "the reruns are no longer in the queue");
        for job in page {
            if is_ours(&job) && matches!(job.state, RerunState::Pending | RerunState::Running) {
                tokio::time::sleep(Duration::from_millis(100)).await;
                break;
            }
            after = job.id.0;
            ended.extend(is_ours(&job).then_some(job));
        }
        bar.set_position(ended.len() as u64);
    }
    bar.finish_and_clear();
    Ok(ended)
}
