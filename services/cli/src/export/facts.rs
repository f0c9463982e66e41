//! Balances, alerts and stock: from the view, or for the past and for JSON, from the ledger's snapshot. The valuation
//! is always the view's.

use anyhow::bail;
use anyhow::ensure;
use refold_platform::ServiceName::{Consumer, Ingest};
use refold_protocol::{Day, Figures, Instant, Status};
use serde::Deserialize;
use serde_json::{Value, json};

use super::flags::{Export, Subject};
use super::rows::{Rows, copy_csv, copy_json};
use crate::client::{Call, Client};
use crate::show::count;
use crate::streams::{KeyFacts, Snapshot};

pub async fn export(export: &Export, client: &Client) -> anyhow::Result<()> {
    if export.as_of.is_none() && !export.connection.json {
        copy_csv(export, view_list(export, client).await).await
    } else {
        from_snapshot(export, client).await
    }
}

pub async fn valuation(export: &Export, client: &Client) -> anyhow::Result<()> {
    let first_row = view_list(export, client).await.query("limit", 1);
    let Coverage { unvalued_items } = first_row.read().await?;
    if unvalued_items > 0 {
        let items = count(unvalued_items, "item");
        bail!(
            "this would leave out {items} without a value; turn valuation on, or wait for the reruns that value them"
        );
    }
    let list = view_list(export, client).await;
    if export.connection.json { copy_json(export, list).await } else { copy_csv(export, list).await }
}

#[derive(Deserialize)]
struct Coverage {
    unvalued_items: u64,
}

/// It answers once the view has caught up with the ledger.
async fn view_list(export: &Export, client: &Client) -> Call {
    let ledger = client.ledger().await;
    if let Err(error) = &ledger {
        tracing::warn!("the view may be behind the ledger: {error}");
    }
    let sequence = ledger.ok().map(|ledger| ledger.sequence);
    let list = client.get(Consumer, &export.subject.path()).query_if("min_sequence", sequence);
    export.narrow(list)
}

fn columns(subject: Subject) -> Vec<&'static str> {
    match subject {
        Subject::Balances => vec!["item", "location", "day", "close", "version", "status"],
        Subject::Alerts => vec!["item", "location", "day", "close", "threshold", "version", "status"],
        _ => vec!["item", "location", "day", "close", "threshold", "low", "status"],
    }
}

/// The snapshot does not keep each fact's version, so that column stays empty.
async fn from_snapshot(export: &Export, client: &Client) -> anyhow::Result<()> {
    let today = client.ledger().await?.time_zone.day_of(Instant::now());
    let call = client.get(Ingest, "/snapshot").query_if("as_of", export.as_of.as_ref());
    let mut snapshot = Snapshot::open(call.send().await?).await?;
    let mut rows = Rows::open(export, columns(export.subject))?;

    let keys = export.keys();
    while let Some(KeyFacts { key, facts, damage }) = snapshot.next().await? {
        let Some(state) = facts.state.as_ref().filter(|_| keys.admits(&key)) else { continue };
        ensure!(damage.is_none(), "the stored pages of {key} are damaged; run `refold verify --repair`");
        let status = state.status();
        let mut write = |day: Day, mut row: Value| {
            if !export.within(day) {
                return Ok(());
            }
            row["item"] = json!(key.item);
            row["location"] = json!(key.location);
            row["day"] = json!(day);
            row["status"] = json!(status);
            rows.write(&row)
        };
        match export.subject {
            Subject::Balances => {
                for (day, close) in facts.timeline.balances.iter() {
                    write(*day, json!({ "close": close }))?;
                }
            }
            Subject::Alerts => {
                for (day, figures) in facts.timeline.alerts.iter() {
                    write(*day, json!(figures))?;
                }
            }
            _ => {
                let day = export.on.unwrap_or(today);
                let close = facts.close_on(day);
                let threshold = state.settings.threshold_on(day);
                let low = (status == Status::Ready).then(|| Figures { close, threshold }.is_low());
                write(day, json!({ "close": close, "threshold": threshold, "low": low }))?;
            }
        }
    }
    rows.finish()
}
