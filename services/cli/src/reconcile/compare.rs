//! Holds the file's balances against the ledger's closes.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};

use anyhow::{Context, ensure};
use refold_api::ingest::SummaryRow;
use refold_platform::ServiceName::Ingest;
use refold_protocol::{Key, Quantity, Status};
use serde::Serialize;

use super::flags::Reconcile;
use crate::client::Client;
use crate::import::likeness;

/// Each list has its largest difference first.
#[derive(Default, Serialize)]
pub struct Comparison {
    pub agreeing: u64,
    /// Keys that one side lacks and the other has none of. Many systems leave such rows out.
    pub empty: u64,
    /// Keys whose figure leaves out the movements in conflict.
    pub blocked: u64,
    pub differences: Vec<Difference>,
    pub only_in_file: Vec<Difference>,
    pub only_in_ledger: Vec<Difference>,
}

#[derive(Serialize)]
pub struct Difference {
    #[serde(flatten)]
    pub key: Key,
    pub ledger: Option<Quantity>,
    pub file: Option<Quantity>,
    /// The file's figure less the ledger's.
    pub difference: Quantity,
    pub status: Status,
}

impl Comparison {
    pub fn agrees(&self) -> bool {
        self.differences.is_empty() && self.only_in_file.is_empty() && self.only_in_ledger.is_empty()
    }

    /// A key of the file that the ledger lacks, and one of the ledger that is spelt almost like it.
    pub fn misspelt(&self) -> Option<(&Key, &Key)> {
        let likeness = |key: &Key| (likeness(&key.item), likeness(&key.location));
        let stored: HashMap<_, _> = self.only_in_ledger.iter().map(|row| (likeness(&row.key), &row.key)).collect();
        self.only_in_file.iter().find_map(|row| Some((&row.key, *stored.get(&likeness(&row.key))?)))
    }

    fn add(&mut self, key: Key, ledger: Option<Quantity>, file: Option<Quantity>, status: Status) {
        let difference = file.unwrap_or_default() - ledger.unwrap_or_default();
        self.blocked += u64::from(status == Status::Blocked);
        let list = match (ledger, file) {
            (Some(_), Some(_)) if difference == Quantity::ZERO => return self.agreeing += 1,
            _ if difference == Quantity::ZERO => return self.empty += 1,
            (Some(_), Some(_)) => &mut self.differences,
            (None, _) => &mut self.only_in_file,
            (_, None) => &mut self.only_in_ledger,
        };
        list.push(Difference { key, ledger, file, difference, status });
    }
}

pub async fn compare(
    reconcile: &Reconcile,
    client: &Client,
    mut balances: BTreeMap<Key, Quantity>,
) -> anyhow::Result<Comparison> {
    let mut comparison = Comparison::default();
    let summary = client.get(Ingest, "/summary").query("from", reconcile.on).query("to", reconcile.on);
    let visit = |row: SummaryRow| {
        let (item, location) = row.item.zip(row.location).context("a row of the summary has no key")?;
        let key = Key { item, location };
        let file = balances.remove(&key);
        comparison.add(key, Some(row.summary.closing), file, row.status);
        anyhow::Ok(())
    };
    summary.query_if("location", reconcile.location.as_ref()).each(visit).await?;
    for (key, quantity) in balances {
        comparison.add(key, None, Some(quantity), Status::Ready);
    }
    if let Some(location) = &reconcile.location {
        let is_known = comparison.agreeing + comparison.empty > 0 || !comparison.agrees();
        ensure!(is_known, "neither the file nor the ledger has the location {location:?}");
    }
    for list in [&mut comparison.differences, &mut comparison.only_in_file, &mut comparison.only_in_ledger] {
        list.sort_by_key(|row| Reverse(row.difference.billionths().abs()));
    }
    Ok(comparison)
}
