//! A view whose older consumer has skipped values.

use nix::sys::signal::Signal;

use super::fixtures::*;
use crate::support::*;

/// What an older consumer leaves of the same batches: no values, and no note that it knew them.
const AS_AN_OLDER_CONSUMER: &str = "
    DELETE FROM view.facts WHERE kind > 4;
    UPDATE view.ledgers SET progress = progress #- '{served,skipped_values_through}'";
const AS_ITS_SCHEMA_WAS: &str = "
    DROP FUNCTION view.valuation_on, view.worth_of, view.shares_of, view.quotient;
    DROP VIEW view.items, view.item_values;
    ALTER TABLE view.facts DROP valuation;
    DELETE FROM view.migrations WHERE version = 7";

/// A relay that starts asks the view where it stands, as an idle one does each minute. Gives the epoch before.
async fn upgrade_after(stack: &mut Stack, statements: &[&str]) -> Value {
    let view = stack.until_subscription("view", |view| view["lag"] == 0).await;
    stack.relay.process.end(Signal::SIGTERM).await;
    stack.view.kill().await;
    for statement in statements.iter().flat_map(|statements| statements.split(';')) {
        stack.db.execute(statement).await;
    }
    stack.view.start_again().await;
    stack.relay.start_again().await;
    view["epoch"].clone()
}

/// The subscription, once the relay has read the reply to one more batch.
async fn after_a_write(stack: &Stack, line: &str) -> Value {
    stack.write(&[line]).await;
    stack.until_subscription("view", |view| view["lag"] == 0).await
}

async fn assert_one_resync_brings_the_values(stack: &Stack, old_epoch: Value) {
    let values = async || stack.view.list("~/values", "value").await;
    until("the view holds the values", async || values().await == ["600.00", "450.00", "420.00"]).await;
    let epoch = stack.view.get("~/position").await.ok()["epoch"].take();
    assert_ne!(epoch, old_epoch);

    let view = after_a_write(stack, "I4 1 issue BOLT 2026-01-04 1").await;
    assert_eq!(view["epoch"], epoch);
    assert!(view["resync_reason"].as_str().unwrap().contains("an older consumer skipped the values"), "{view}");
    assert_eq!(stack.relay.process.log().matches("resyncing the view").count(), 1);
    stack.passes().await;
}

#[tokio::test]
async fn an_upgraded_consumer_gets_the_values_that_it_skipped_without_a_new_write() {
    let mut stack = worked_example().await;
    let epoch = upgrade_after(&mut stack, &[AS_AN_OLDER_CONSUMER, AS_ITS_SCHEMA_WAS]).await;
    assert_one_resync_brings_the_values(&stack, epoch).await;
}

#[tokio::test]
async fn values_that_an_older_replica_skipped_after_the_migration_come_too() {
    let mut stack = worked_example().await;
    let epoch = upgrade_after(&mut stack, &[AS_AN_OLDER_CONSUMER]).await;
    assert_one_resync_brings_the_values(&stack, epoch).await;
}

#[tokio::test]
async fn a_consumer_that_was_upgraded_before_valuation_is_never_resynced() {
    let mut stack = Stack::start().await;
    stack.example().await;
    let epoch = upgrade_after(&mut stack, &[AS_AN_OLDER_CONSUMER, AS_ITS_SCHEMA_WAS]).await;
    assert_eq!(after_a_write(&stack, "a 1 issue BOLT 2026-01-04 1").await["epoch"], epoch);

    turn_on(&stack.ingest).await;
    until("the item is valued", async || stack.view.list("~/values", "day").await.len() == 4).await;
    assert_eq!(after_a_write(&stack, "b 1 issue BOLT 2026-01-05 1").await["epoch"], epoch);
}
