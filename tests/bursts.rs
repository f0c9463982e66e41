//! A quick receiver is sent several batches between two of the relay's commits.

use itertools::Itertools;
use support::receiver::Behaviour::{Status, WellFor};
use support::receiver::{Behaviour, Receiver};

use crate::support::{self, *};

const BATCHES: usize = 300;

/// A subscriber with 300 batches of one event to come.
async fn backlog(behaviour: Behaviour) -> (Stack, Receiver) {
    let stack = Stack::with(&[], &["--stall-timeout", "2", "--retry-after", "0.02"]).await;
    let keys = (0..BATCHES).map(|item| json!({ "item": item.to_string(), "location": "main" }));
    stack.ingest.send("PATCH", "~/keys", keys.collect()).await.ok();
    let receiver = Receiver::start(behaviour).await;
    receiver.subscribe(&stack, "all", json!({ "max_events": 1 })).await;
    (stack, receiver)
}

/// First deliveries came in order and left nothing out, and each repeat had its first key and bytes.
async fn ends_delivered(stack: &Stack, receiver: &Receiver) {
    stack.until_subscription("all", |all| all["lag"] == 0 && all["in_flight"] == false).await;
    let received = receiver.received();
    let distinct = received.iter().unique_by(|one| (one.key().to_owned(), one.bytes.clone())).collect_vec();
    assert!(
        distinct.iter().map(|one| &one.body["data"]["through"]).eq(&Vec::from_iter((1..=BATCHES).map(Value::from)))
    );
    assert!(distinct.iter().map(|one| one.key()).all_unique());
}

#[tokio::test]
async fn a_relay_killed_within_a_burst_repeats_its_batches_with_their_keys_and_bytes() {
    let (mut stack, receiver) = backlog(WellFor(100, None)).await;
    receiver.until_received(101).await;
    stack.relay.kill().await;
    receiver.set(Status(200));
    stack.relay.start_again().await;
    ends_delivered(&stack, &receiver).await;
    assert!(receiver.received().len() <= BATCHES + 32);
}

#[tokio::test]
async fn a_failure_within_a_burst_keeps_what_was_delivered_and_sends_nothing_past_it() {
    let (stack, receiver) = backlog(WellFor(100, Some(500))).await;
    let failing = stack.until_subscription("all", |all| all["failures"].as_i64() > Some(1)).await;
    assert_eq!(failing["sequence"], 100);
    assert!(receiver.received()[100..].iter().all(|one| one.body["data"]["through"] == 101));

    let attempts = stack.relay.list("~/subscriptions/all/attempts?limit=100", "status through").await;
    let successes = attempts.iter().filter(|attempt| attempt.starts_with("200")).take(40).cloned();
    assert!(successes.eq((61..=100).rev().map(|through| format!("200 {through}"))));
    receiver.set(Status(200));
    ends_delivered(&stack, &receiver).await;
}
