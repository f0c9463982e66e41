//! Looks at the demo's one key or item, and at whether the view has it right.

use std::time::Duration;

use anyhow::{Context, ensure};
use refold_api::ingest::ValueRow;
use refold_platform::ServiceName::Consumer;
use refold_protocol::{Day, DayValue, Facts};

use crate::client::Client;
use crate::show::{self, or_blank, say};
use crate::streams::Snapshot;
use crate::verify::{self, Target, Verdict};

pub fn table(Facts { timeline, .. }: &Facts) -> String {
    let rows = timeline.balances.iter().map(|(day, close)| {
        let alert = timeline.alerts.on(*day).map(|_| "alert");
        let recovery = timeline.recoveries.on(*day).map(|_| "recovery");
        [day.to_string(), close.to_string(), or_blank(alert.or(recovery))]
    });
    show::table(["day", "close", ""], rows)
}

pub fn value_table(values: &[(Day, DayValue)]) -> String {
    let rows = values.iter().map(|(day, of)| {
        let amounts = [of.received_value, of.issued_value, of.adjusted_value, of.value];
        [day.to_string(), of.quantity.to_string()].into_iter().chain(amounts.map(|amount| amount.to_string()))
    });
    show::table(["day", "quantity", "received", "issued", "adjusted", "value"], rows)
}

/// The one item's values in the consumer's view, once that has caught up.
pub async fn viewed_values(client: &Client) -> anyhow::Result<Vec<(Day, DayValue)>> {
    let sequence = client.ledger().await?.sequence;
    let rows: Vec<ValueRow> = client.get(Consumer, "/values").query("min_sequence", sequence).first(100).await?;
    Ok(rows.into_iter().map(|row| (row.day, row.figures)).collect())
}

/// The one key's facts in the consumer's view, once that has caught up.
pub async fn viewed(client: &Client) -> anyhow::Result<Facts> {
    let sequence = client.ledger().await?.sequence;
    let response = client.get(Consumer, "/snapshot").query("min_sequence", sequence).send().await?;
    let mut snapshot = Snapshot::open(response).await?;
    Ok(snapshot.next().await?.context("the view is empty")?.facts)
}

/// Verifies the view, and fails unless the verdict is the one that the story needs.
pub async fn expect(client: &Client, verdict: Verdict) -> anyhow::Result<()> {
    let report = verify::check(client, Target::View, Duration::from_secs(30)).await;
    say!("refold verify: {report}")?;
    ensure!(report.verdict == verdict, "the demo expected another verdict");
    Ok(())
}
