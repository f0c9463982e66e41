//! One check: find a boundary, take a snapshot there, give the oracle the history up to it, and compare.

use std::time::Duration;

use refold_api::ingest::{DamageReport, Ledger, Standing};
use refold_oracle::Oracle;
use refold_platform::ServiceName::{Consumer, Ingest};
use refold_protocol::{Facts, Key, KeyState, Position, Sequence, Valuation};
use tokio::time::{Instant, sleep, timeout_at};

use super::compare::drift;
use super::report::{Blocked, Boundary, Report};
use super::{Target, items, unvalued};
use crate::client::{ApiError, Client};
use crate::show::count;
use crate::streams::{History, KeyFacts, Piece, Snapshot};

pub async fn check(client: &Client, target: Target, timeout: Duration) -> Report {
    let mut report = Report::new(client.connection.ledger.clone(), target);
    if let Err(error) = fill(&mut report, client, timeout).await {
        report.errors.push(format!("{error:#}"));
    }
    report.judged()
}

async fn fill(report: &mut Report, client: &Client, timeout: Duration) -> anyhow::Result<()> {
    let mut ledger = client.ledger().await?;
    if ledger.valuation.is_some() && ledger.pending_reruns + ledger.running_reruns > 0 {
        unvalued::wait(client, timeout).await?;
        ledger = client.ledger().await?;
    }
    report.quarantined = ledger.quarantined;
    report.conflicts = client.get(Ingest, "/conflicts").first(10_000).await?;
    report.dead_reruns = client.get(Ingest, "/reruns").query("state", "dead").first(10_000).await?;
    note_damage(report, client.get(Ingest, "/damage").read().await?);

    let snapshot = match report.target {
        Target::Ledger => Some(Snapshot::open(client.get(Ingest, "/snapshot").send().await?).await?),
        Target::View => settled_view(report, client, ledger.sequence, timeout).await?,
    };
    let Some(mut snapshot) = snapshot else { return Ok(()) };
    snapshot.spool().await?;
    if !is_of_this_ledger(client, &snapshot.position).await? {
        let Position { commit, .. } = snapshot.position;
        report.incomplete.push(format!("the view's commit {commit} is not the ledger's; was a database restored?"));
        return Ok(());
    }
    let (oracle, valuation) = consult(report, client, &ledger, &snapshot.position).await?;
    compare(report, &oracle, &mut snapshot).await?;
    items::compare(report, client, &oracle, valuation, &mut snapshot).await
}

fn note_damage(report: &mut Report, damage: DamageReport) {
    if damage.missing_commits > 0 {
        report.incomplete.push(format!("ledger.commits is missing {}", count(damage.missing_commits, "row")));
    }
    report.incomplete.extend(damage.losses.iter().map(|loss| loss.detail.clone()));
    report.losses = damage.losses;
    report.accepted_losses = damage.accepted;
}

/// A snapshot of the view that is settled at `sequence` or later. Zero lag is never taken for it.
async fn settled_view(
    report: &mut Report,
    client: &Client,
    sequence: Sequence,
    timeout: Duration,
) -> anyhow::Result<Option<Snapshot>> {
    let deadline = Instant::now() + timeout;
    let not_yet = |error: &ApiError| matches!(error.code(), Some("ledger_not_found" | "view_behind"));
    loop {
        let position = match client.get(Consumer, "/position").read::<Position>().await {
            Err(error) if not_yet(&error) => None,
            position => Some(position?),
        };
        let fault = position.as_ref().and_then(|position| position.fault.clone());
        if position.as_ref().is_some_and(|position| position.settled && position.sequence >= sequence) {
            let asking = client.get(Consumer, "/snapshot").query("min_sequence", sequence).send();
            match timeout_at(deadline.max(Instant::now() + Duration::from_secs(1)), asking).await {
                Ok(Err(error)) if !not_yet(&error) => return Err(error.into()),
                Ok(Ok(response)) => {
                    let snapshot = Snapshot::open(response).await?;
                    if snapshot.position.settled && snapshot.position.sequence >= sequence {
                        report.errors.extend(
                            snapshot.position.fault.as_ref().map(|fault| format!("the view has a fault: {fault}")),
                        );
                        return Ok(Some(snapshot));
                    }
                }
                _ => {}
            }
        }
        if fault.is_some() || Instant::now() >= deadline {
            let stands =
                position.map_or("has not met the ledger".into(), |position| format!("stands at {}", position.sequence));
            report.errors.extend(fault.map(|fault| format!("the view has a fault: {fault}")));
            report
                .incomplete
                .push(format!("no settled view at sequence {sequence} or later within {timeout:?}; it {stands}"));
            return Ok(None);
        }
        sleep(Duration::from_millis(25)).await;
    }
}

async fn is_of_this_ledger(client: &Client, position: &Position) -> Result<bool, ApiError> {
    match client.get(Ingest, "/commit").query("as_of", position.commit).read::<Standing>().await {
        Ok(standing) => Ok((standing.commit_id, standing.sequence) == (position.commit_id, position.sequence)),
        Err(error) if error.code() == Some("invalid_query") => Ok(false),
        Err(error) => Err(error),
    }
}

/// Gives the oracle the history through the later of the two commits. Those between them have no events, so the
/// view is true of both. Also gives the ledger's valuation at that commit.
async fn consult(
    report: &mut Report,
    client: &Client,
    ledger: &Ledger,
    position: &Position,
) -> anyhow::Result<(Oracle, Option<Valuation>)> {
    let through = ledger.commit.max(position.commit);
    let mut history = History::open(client.get(Ingest, "/history").query("through", through).send().await?).await?;
    let mut oracle = Oracle::default();
    while let Some(piece) = history.next().await? {
        match piece {
            Piece::Settings(stored) => {
                report.counts.settings += 1;
                oracle.settings(stored.key, stored.settings);
            }
            Piece::ItemSettings(stored) => {
                report.counts.settings += 1;
                oracle.item_settings(stored.item, stored.settings);
            }
            Piece::Document(contents) => oracle.document(&contents),
            Piece::Movement(records) => {
                report.counts.records += records.len() as i64;
                // The oracle finds out for itself which lines are withdrawn.
                if !records[0].id.is_line() {
                    oracle.movement(&records);
                }
            }
        }
    }
    let header = history.header;
    let records = ("record", header.records - header.lost_records, report.counts.records);
    let settings = ("setting", header.settings - header.lost_settings, report.counts.settings);
    for (noun, stored, found) in [records, settings] {
        report.missing_history += (stored - found).abs();
        let detail =
            format!("history is missing or was altered: the ledger stored {} and has {found}", count(stored, noun));
        report.incomplete.extend((stored != found).then_some(detail));
    }
    report.boundary = Some(Boundary { commit: header.commit, sequence: header.sequence, position: position.clone() });
    Ok((oracle, header.valuation))
}

/// Walks both sides in key order.
async fn compare(report: &mut Report, oracle: &Oracle, snapshot: &mut Snapshot) -> anyhow::Result<()> {
    let mut expected = oracle.key_facts().peekable();
    loop {
        let found = snapshot.next().await?;
        // The keys before this one, or after the last, are missing from the snapshot.
        let is_passed = |(key, _): &(Key, Facts)| found.as_ref().is_none_or(|found| *key < found.key);
        while let Some((missing, facts)) = expected.next_if(is_passed) {
            note(report, &missing, &facts);
            report.drift.extend(drift(&missing, &facts, &Facts::default(), None));
        }
        let Some(KeyFacts { key, facts, damage }) = found else { return Ok(()) };
        let wanted = expected
            .next_if(|(other, _)| *other == key)
            .map(|(_, facts)| facts)
            .inspect(|facts| note(report, &key, facts));
        // A key is never withdrawn, so one that only lost input named stays on, with nothing to its name.
        let may_remain = facts.state.is_some() && !report.accepted_losses.is_empty();
        let remnant = Facts { state: may_remain.then(KeyState::default), ..Facts::default() };
        report.drift.extend(drift(&key, &wanted.unwrap_or(remnant), &facts, damage));
    }
}

/// Counts a key of the oracle's.
fn note(report: &mut Report, key: &Key, facts: &Facts) {
    report.counts.keys += 1;
    report.counts.balances += facts.timeline.balances.len();
    report.counts.alerts += facts.timeline.alerts.len();
    report.counts.recoveries += facts.timeline.recoveries.len();
    report.counts.shortages += usize::from(facts.shortage.is_some());
    let blocking = facts.state.as_ref().filter(|state| state.is_blocked());
    report.blocked.extend(blocking.map(|state| Blocked { key: key.clone(), conflicts: state.conflicts.clone() }));
}
