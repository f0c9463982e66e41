//! Posts the entries, in requests as large as the ledger takes.

use anyhow::{Context, anyhow};
use refold_api::ingest::{RecordsWritten, Written};
use refold_platform::ServiceName::Ingest;
use refold_protocol::{MAX_RECORDS, Outcome};
use refold_tabular::DoubtKind;
use reqwest::Method;
use serde::de::IgnoredAny;

use super::Import;
use super::entry::{Entry, Kind};
use super::report::Report;
use super::stored::RENUMBER;
use crate::client::{ApiError, Call, Client};
use crate::show::{self, count};
use crate::sorter::{Sortable, Sorter};

const REQUEST_BYTES: usize = 8 << 20;

pub async fn send(import: &Import, client: &Client, entries: Sorter<Entry>, report: &mut Report) -> anyhow::Result<()> {
    let sender = Sender { import, client, is_rehearsal: false };
    let sent = sender.send_all(entries, report).await;
    sent.with_context(|| stopped(import, report))
}

/// Has the ledger judge the entries that it may refuse, so that the import stops before it stores the others.
pub async fn rehearse(
    import: &Import,
    client: &Client,
    suspects: Sorter<Entry>,
    report: &mut Report,
) -> anyhow::Result<()> {
    let sender = Sender { import, client, is_rehearsal: true };
    sender.send_all(suspects, report).await.context("nothing was sent")?;
    let stale = std::mem::take(&mut report.stale_rows);
    let cause =
        format!("{} that would change nothing, since the ledger has a higher revision", count(stale.count, "row"));
    report.doubts.extend(stale.into_doubt(
        DoubtKind::StaleRows,
        cause,
        format!("if the file is the newer, {RENUMBER}"),
    ));
    Ok(())
}

struct Sender<'a> {
    import: &'a Import,
    client: &'a Client,
    is_rehearsal: bool,
}

impl Sender<'_> {
    async fn send_all(&self, entries: Sorter<Entry>, report: &mut Report) -> anyhow::Result<()> {
        let bar = show::progress(entries.len, if self.is_rehearsal { "checking" } else { "sending" });
        let mut entries = entries.sorted()?.peekable();
        let mut batch = Vec::new();
        while entries.peek().is_some() || !batch.is_empty() {
            let mut bytes: usize = batch.iter().map(Entry::size).sum();
            let mut records: usize = batch.iter().map(|entry| entry.records).sum();
            let fits = |next: &Entry, records, bytes| records + next.records <= MAX_RECORDS && bytes < REQUEST_BYTES;
            while let Some(entry) =
                entries.next_if(|next| next.as_ref().map_or(true, |next| fits(next, records, bytes)))
            {
                let entry = entry?;
                bytes += entry.size();
                records += entry.records;
                batch.push(entry);
            }
            // Half a day could raise an alert that the other half withdraws, so a day that goes on is held back.
            let next = entries.peek().and_then(|next| next.as_ref().ok()).map(|next| &next.order);
            let last_complete = batch.iter().rposition(|entry| Some(&entry.order) != next);
            let sent = last_complete.map_or(batch.len(), |last| last + 1);
            self.send_splitting(&batch[..sent], report).await?;
            batch.drain(..sent);
            bar.inc(sent as u64);
        }
        bar.finish_and_clear();
        Ok(())
    }

    /// Halves a request that is too much for the ledger, or for a proxy in front of it, until its parts pass.
    async fn send_splitting(&self, entries: &[Entry], report: &mut Report) -> anyhow::Result<()> {
        let mut parts = vec![entries];
        while let Some(part) = parts.pop() {
            match self.send_one(part, report).await {
                Ok(()) => {}
                Err(error) if error.calls_for_halving() && part.len() > 1 => {
                    let (earlier, later) = part.split_at(middle(part));
                    parts.extend([later, earlier]);
                }
                Err(error) => return Err(locate(error, part, report)),
            }
        }
        Ok(())
    }

    async fn send_one(&self, entries: &[Entry], report: &mut Report) -> Result<(), ApiError> {
        let call = self.request().ndjson(entries.iter().map(Entry::line).collect());
        if self.is_rehearsal && self.import.sends_settings() {
            return call.read_patiently::<IgnoredAny>().await.map(drop);
        }
        if self.is_rehearsal {
            let RecordsWritten { results, .. } = call.read_patiently().await?;
            for (entry, _) in entries.iter().zip(results).filter(|(_, result)| result.outcome == Outcome::Stale) {
                let example = format!("{}, on {}", entry.id, report.place(entry.place));
                report.stale_rows.add(|| example);
            }
            return Ok(());
        }
        let written: Written = if self.import.sends_settings() {
            call.read_patiently().await?
        } else {
            let RecordsWritten { written, results } = call.read_patiently().await?;
            for result in results {
                *report.outcomes.entry(result.outcome).or_default() += 1;
            }
            written
        };
        report.sent += entries.len() as u64;
        report.blocked.extend(written.blocked);
        report.commit = Some(written.commit);
        report.sequence = Some(written.sequence);
        Ok(())
    }

    fn request(&self) -> Call {
        let Self { import, client, is_rehearsal } = *self;
        let call = if import.sends_settings() {
            client.call(Method::PATCH, Ingest, if import.items { "/items" } else { "/keys" })
        } else {
            client
                .post(Ingest, if import.sends_documents() { "/documents" } else { "/movements" })
                .query("on_conflict", &import.on_conflict)
                .query("on_invalid", &import.on_invalid)
                .query("on_reverted", "apply")
                .query_if("revision", import.takes_next_revision().then_some("auto"))
        };
        // Stock cannot be judged from some of the rows.
        let on_negative = if is_rehearsal { Some("allow") } else { import.on_negative.as_deref() };
        call.query("dry_run", import.dry_run || is_rehearsal)
            .query("backfill", import.backfill)
            .query_if("on_negative", on_negative)
            .query_if("changeset", import.changeset.as_ref())
            .query_if("override", import.override_reason.as_ref())
    }
}

/// Where to halve two entries or more: between two days, if there are two.
fn middle(entries: &[Entry]) -> usize {
    let half = entries.len() / 2;
    let day_starts = (1..entries.len()).filter(|&index| entries[index - 1].order != entries[index].order);
    day_starts.min_by_key(|index| index.abs_diff(half)).unwrap_or(half)
}

/// Names the file and line of the record that a refusal is about, and the flag that would let it through.
fn locate(error: ApiError, entries: &[Entry], report: &Report) -> anyhow::Error {
    if let [entry] = entries
        && error.is_too_large()
    {
        return anyhow::Error::new(error).context(show::too_large_alone(&place_of(entry, report), entry.line().len()));
    }
    let ApiError::Refused { problem, .. } = &error else { return error.into() };
    let Some(fault) = problem.errors.first() else { return error.into() };
    let Some(entry) = entries.get(fault.index) else { return error.into() };
    let advice = match problem.code.as_str() {
        "conflict" => {
            " (--revision auto makes changed rows amendments; --on-conflict block stores them and blocks their keys)"
        }
        "period_closed" | "unknown_key" | "too_far_ahead" => " (here: --override REASON)",
        "insufficient_stock" => " (--on-negative allow stores it all the same)",
        _ => "",
    };
    anyhow!("{}: {}: {}{advice}", place_of(entry, report), problem.code, fault.detail)
}

fn place_of(entry: &Entry, report: &Report) -> String {
    if entry.kind == Kind::Stored { "a vanished movement".into() } else { report.place(entry.place) }
}

fn stopped(import: &Import, report: &Report) -> String {
    match report.sent {
        sent if sent == 0 || import.dry_run => "stopped".into(),
        sent => format!("stopped after {}; running it again is safe", count(sent, "row")),
    }
}
