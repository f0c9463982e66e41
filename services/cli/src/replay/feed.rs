//! Sends a history to the new ledger, one commit at a time, so that each blocked key freezes where it did.

use std::time::Duration;

use anyhow::{Context, ensure};
use refold_api::ServiceName::Ingest;
use refold_protocol::{MAX_BODY_BYTES, MAX_RECORDS};
use reqwest::Method;
use serde::de::IgnoredAny;
use tokio::time::{Instant, sleep};

use super::input::{Line, Part};
use super::report::Counts;
use crate::client::{ApiError, Client};
use crate::show;
use crate::sorter::Sorter;

/// The lines of one request.
#[derive(Default)]
struct Request {
    lines: Vec<Line>,
    bytes: usize,
}

impl Request {
    fn has_room_for(&self, line: &Line) -> bool {
        let Some(first) = self.lines.first() else { return true };
        line.commit == first.commit
            && line.part.path() == first.part.path()
            && self.lines.len() < MAX_RECORDS
            && self.bytes + line.json.len() <= MAX_BODY_BYTES
    }

    fn push(&mut self, line: Line) {
        self.bytes += line.json.len();
        self.lines.push(line);
    }
}

pub async fn feed(target: &Client, lines: Sorter<Line>, timeout: Duration, counts: &mut Counts) -> anyhow::Result<()> {
    let bar = show::progress(lines.len, "replaying");
    let mut lines = lines.sorted()?.peekable();
    while let Some(first) = lines.next().transpose()? {
        let commit = first.commit;
        let part = first.part;
        let mut request = Request::default();
        request.push(first);
        while let Some(line) = lines.next_if(|next| next.as_ref().is_ok_and(|line| request.has_room_for(line))) {
            request.push(line?);
        }

        send_splitting(target, &request.lines).await.with_context(|| format!("commit {commit} was not taken"))?;
        if matches!(part, Part::ContestedRecord | Part::ContestedDocument) {
            wait_for_reruns(target, timeout).await?;
        }

        let sent = match part {
            _ if part.is_settings() => &mut counts.settings,
            _ if part.path() == Part::ContestedDocument.path() => &mut counts.documents,
            _ => &mut counts.records,
        };
        *sent += request.lines.len() as i64;
        if !matches!(lines.peek(), Some(Ok(next)) if next.commit == commit) {
            counts.commits += 1;
        }
        bar.inc(request.lines.len() as u64);
    }
    bar.finish_and_clear();
    Ok(())
}

/// Halves a request that is too much for the new ledger, or for a proxy in front of it, until its parts pass.
async fn send_splitting(target: &Client, lines: &[Line]) -> anyhow::Result<()> {
    let mut parts = vec![lines];
    while let Some(part) = parts.pop() {
        match send(target, part).await {
            Err(error) if error.calls_for_halving() && part.len() > 1 => {
                let (earlier, later) = part.split_at(part.len() / 2);
                parts.extend([later, earlier]);
            }
            Err(error) if error.is_too_large() => {
                return Err(error).context(show::too_large_alone("one of its records", part[0].json.len()));
            }
            outcome => outcome?,
        }
    }
    Ok(())
}

/// Each line names its revision or holds complete settings, so sending it twice is harmless.
async fn send(target: &Client, lines: &[Line]) -> Result<(), ApiError> {
    let part = lines[0].part;
    let method = if part.is_settings() { Method::PATCH } else { Method::POST };
    let call = target.call(method, Ingest, part.path());
    let body = lines.iter().map(|line| line.json.as_str()).collect();
    call.ndjson(body).read_patiently::<IgnoredAny>().await.map(drop)
}

/// A conflict that is too much work to end at once is ended by a rerun, which the next commit must not overtake.
async fn wait_for_reruns(target: &Client, timeout: Duration) -> anyhow::Result<()> {
    let deadline = Instant::now() + timeout;
    loop {
        let ledger = target.ledger().await?;
        ensure!(ledger.dead_reruns == 0, "a rerun of {} died; GET ~/reruns?state=dead says why", ledger.name);
        if ledger.pending_reruns + ledger.running_reruns == 0 {
            return Ok(());
        }
        ensure!(Instant::now() < deadline, "the reruns of {} did not finish within {timeout:?}", ledger.name);
        sleep(Duration::from_millis(50)).await;
    }
}
