//! Holds a snapshot's items against the oracle's.

use std::collections::BTreeMap;

use refold_oracle::Oracle;
use refold_protocol::{Amount, ItemFacts, ItemSettings, ItemState, Key, Name, Quantity, Status, Valuation};

use super::compare::item_drift;
use super::report::{Report, ValueCounts};
use super::unvalued::take_waiting;
use crate::client::Client;
use crate::streams::{KeyFacts, Snapshot};

/// Walks both sides in item order. Without valuation, the oracle has no items.
pub async fn compare(
    report: &mut Report,
    client: &Client,
    oracle: &Oracle,
    valuation: Option<Valuation>,
    snapshot: &mut Snapshot,
) -> anyhow::Result<()> {
    let mut counts = ValueCounts::default();
    let items = valuation.into_iter().flat_map(|valuation| oracle.item_facts(valuation));
    let counted = items.inspect(|(_, facts)| {
        counts.items += 1;
        counts.values += facts.values.len();
    });
    let mut expected = counted.map(|(item, facts)| (Key::whole_item(item), facts)).peekable();
    let mut absent = BTreeMap::<Name, _>::new();
    loop {
        let found = snapshot.next_item().await?;
        let is_passed = |(key, _): &(Key, ItemFacts)| found.as_ref().is_none_or(|found| *key < found.key);
        while let Some((key, facts)) = expected.next_if(is_passed) {
            let drift = item_drift(&key, &facts, &ItemFacts::default(), None);
            absent.extend(drift.map(|drift| (key.item, drift)));
        }
        let Some(KeyFacts { key, facts, damage }) = found else { break };
        let wanted = match (expected.next_if(|(other, _)| *other == key), valuation) {
            (Some((_, wanted)), _) => wanted,
            (None, Some(valuation)) if !report.accepted_losses.is_empty() => remnant(valuation),
            (None, _) => ItemFacts::default(),
        };
        report.drift.extend(item_drift(&key, &wanted, &facts, damage));
    }
    drop(expected);
    report.counts.valued = valuation.map(|_| counts);

    let commit = report.boundary.as_ref().map_or(snapshot.position.commit, |boundary| boundary.commit);
    report.unvalued = take_waiting(client, commit, &mut absent).await?;
    report.drift.extend(absent.into_values());
    Ok(())
}

/// An item is never withdrawn, so one that only lost input named stays on, with nothing to its name.
fn remnant(valuation: Valuation) -> ItemFacts {
    let state = ItemState {
        status: Status::Ready,
        settings: ItemSettings::default_in(valuation),
        currency: valuation.currency,
        opening: Quantity::ZERO,
        opening_value: Amount::zero(valuation.decimals),
    };
    ItemFacts { state: Some(state), ..ItemFacts::default() }
}
