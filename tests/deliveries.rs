//! Receivers that fail, and relays that share the work.

use std::time::Duration;

use itertools::Itertools;
use nix::sys::signal::Signal;
use support::receiver::Behaviour::{self, Status};
use support::receiver::Receiver;

use crate::support::{self, *};

async fn subscribed(stack: &Stack, name: &str, behaviour: Behaviour) -> Receiver {
    let receiver = Receiver::start(behaviour).await;
    receiver.subscribe(stack, name, json!({})).await;
    receiver
}

#[tokio::test]
async fn a_retry_has_the_same_key_and_bytes_however_the_ledger_moves() {
    let stack = Stack::with(&[], &["--retry-after", "0.02"]).await;
    stack.example().await;
    let receiver = subscribed(&stack, "all", Status(500)).await;
    receiver.until_received(1).await;
    stack.correct().await;
    let failing = stack.until_subscription("all", |all| all["failures"].as_i64() > Some(2)).await;
    assert_eq!(
        pluck(&json!([failing]), "state sequence lag last_error"),
        ["active 0 12 answered 500 Internal Server Error"]
    );

    receiver.set(Status(200));
    assert_eq!(stack.until_subscription("all", |all| all["lag"] == 0).await["last_error"], Value::Null);
    let (received, attempts) = (
        receiver.received(),
        stack.relay.list_by_pages("~/subscriptions/all/attempts", "status through reply", 2).await,
    );
    assert_eq!(received.iter().map(|one| (one.key(), &one.bytes)).dedup().count(), 2);
    assert_eq!(attempts[..3], ["200 12", "200 6", "500 6"].map(|start| format!("{start} said the receiver\u{fffd}")));
}

#[tokio::test]
async fn retry_after_is_honoured_and_a_redirect_is_a_failure() {
    let stack = Stack::with(&[], &["--retry-after", "0.01"]).await;
    stack.example().await;
    let busy = subscribed(&stack, "busy", Behaviour::WithHeader(429, "retry-after", "1")).await;
    let moved = subscribed(&stack, "moved", Behaviour::WithHeader(307, "location", "/elsewhere")).await;
    let received = busy.until_received(2).await;
    assert!(received[1].at - received[0].at >= Duration::from_secs(1));
    let failing = stack.until_subscription("moved", |moved| moved["failures"] != 0).await;
    assert!(failing["last_error"].as_str().unwrap().contains("redirect") && failing["sequence"] == 0);
    assert!(moved.received().iter().all(|received| !received.headers.contains_key("referer")));
}

#[tokio::test]
async fn gone_disables_and_lasting_failure_parks_and_both_resume_with_nothing_skipped() {
    let mut stack = Stack::with(&[], &["--retry-after", "0.02", "--park-after", "0.2"]).await;
    stack.view.kill().await;
    stack.example().await;
    for (state, status) in [("disabled", 410), ("parked", 503)] {
        let receiver = subscribed(&stack, state, Status(status)).await;
        stack.until_subscription(state, |stopped| stopped["state"] == state).await;
        receiver.set(Status(200));
        stack.relay.post(&format!("~/subscriptions/{state}/resume"), json!({})).await.ok();
        stack.until_subscription(state, |resumed| resumed["lag"] == 0).await;
        assert_eq!(receiver.received().pop().unwrap().body["data"]["after"], 0);
    }
    assert_eq!(stack.until_subscription("view", |view| view["failures"].as_i64() > Some(7)).await["state"], "active");
    stack.view.start_again().await;
    stack.passes().await;
}

#[tokio::test]
async fn fifty_dead_receivers_do_not_hold_up_fifty_healthy_ones() {
    // No hanging request can end during this test, so the healthy ones cannot have waited for one.
    let stack = Stack::with(&[], &["--delivery-timeout", "600"]).await;
    let [healthy, endless, hanging] = [
        Receiver::start(Status(200)).await,
        Receiver::start(Behaviour::Endless).await,
        Receiver::start(Behaviour::Hang).await,
    ];
    let refusing = Receiver::start(Status(503)).await;
    for (number, receiver) in [&hanging, &healthy, &refusing, &endless].iter().cycle().take(100).enumerate() {
        receiver.subscribe(&stack, &format!("s{number}"), json!({})).await;
    }
    stack.example().await;
    hanging.until_received(25).await;
    stack.correct().await;
    until("the healthy ones have it all", async || {
        stack.relay.list("~/subscriptions", "lag").await.iter().filter(|lag| *lag == "0").count() == 51
    })
    .await;
    assert_eq!((healthy.events("sequence").len(), hanging.received().len()), (25 * 12, 25));
    assert_eq!(stack.relay.list("~/subscriptions/s3/attempts?limit=1", "reply").await, ["x".repeat(512)]);
}

#[tokio::test]
async fn a_silent_receiver_times_out_and_the_log_of_attempts_is_bounded() {
    let stack = Stack::with(&[], &["--delivery-timeout", "0.5"]).await;
    let keys = (0..130).map(|item| json!({ "item": item.to_string(), "location": "main" }));
    stack.ingest.send("PATCH", "~/keys", keys.collect()).await.ok();
    let receiver = Receiver::start(Behaviour::Hang).await;
    receiver.subscribe(&stack, "all", json!({ "format": "single" })).await;
    assert!(
        stack.until_subscription("all", |all| all["failures"] != 0).await["last_error"]
            .as_str()
            .unwrap()
            .contains("timed out")
    );
    receiver.set(Status(200));
    stack.until_subscription("all", |all| all["lag"] == 0).await;
    let attempts = stack.relay.list("~/subscriptions/all/attempts", "through").await;
    assert_eq!((attempts.len(), attempts[0].as_str()), (100, "130"));
}

#[tokio::test]
async fn two_relays_share_the_work_and_take_over_from_each_other() {
    let (mut stack, receiver) = (Stack::with(&[], &["--stall-timeout", "2"]).await, Receiver::start(Status(200)).await);
    for name in ["a", "b", "c"] {
        receiver.subscribe(&stack, name, json!({})).await;
    }
    let (mut second, db) = (stack.another_relay(&["--stall-timeout", "2"]).await, stack.db.clone());
    let shared = async || {
        db.rows("SELECT count(*) FROM ledger.subscriptions WHERE relay IS NOT NULL GROUP BY relay").await == ["2", "2"]
    };
    until("each has half", shared).await;
    stack.example().await;

    stack.relay.kill().await;
    stack.correct().await;
    until("the second has delivered it all", async || second.list("~/subscriptions", "lag").await == ["0"; 4]).await;
    stack.relay.start_again().await;
    until("each has half again", shared).await;
    assert_eq!(second.process.end(Signal::SIGTERM).await, Some(0));
    stack.write(&["R3 2 cancel"]).await;
    until("the first has delivered it all", async || stack.relay.list("~/subscriptions", "lag").await == ["0"; 4])
        .await;
    assert_eq!(
        receiver
            .received()
            .iter()
            .unique_by(|one| one.key().to_owned())
            .flat_map(|one| pluck(&one.body["data"]["events"], "type"))
            .count(),
        3 * 15
    );
}

#[tokio::test]
async fn a_relay_beyond_loopback_dials_loopback_only_if_allowed_but_always_reaches_its_view() {
    const ADMIN: &str = "an-admin-token-for-this-test";
    let (mut stack, receiver) = (Stack::start().await, Receiver::start(Status(200)).await);
    // Stored by a relay on loopback, so that only the check at dialling stands in the way.
    receiver.subscribe(&stack, "by-address", json!({})).await;
    receiver.subscribe(&stack, "by-name", json!({ "url": receiver.url.replace("127.0.0.1", "localhost") })).await;
    stack.relay.process.end(Signal::SIGTERM).await;
    stack.example().await;

    for allowed in [false, true] {
        let port = free_ports();
        let mut command = refold(&[
            "relay",
            "--listen",
            &format!("0.0.0.0:{port}"),
            "--database-url",
            &stack.db.url,
            "--view-url",
            &stack.view.url,
        ]);
        command
            .args(["--view-secret", SECRET, "--admin-token", ADMIN])
            .args(allowed.then_some("--allow-target=127.0.0.0/8"));
        let (mut process, relay) = (
            Process::start(&mut command, "listening on").await,
            Api::new(&format!("http://127.0.0.1:{port}")).with_token(ADMIN),
        );
        if allowed {
            receiver.until_received(2).await;
        } else {
            let refusals = async || {
                relay
                    .list("~/subscriptions", "last_error")
                    .await
                    .iter()
                    .filter(|error| error.contains("--allow-target"))
                    .count()
            };
            until("both are refused", async || refusals().await == 2).await;
            let refused = relay
                .send("PUT", "~/subscriptions/new", json!({ "url": receiver.url }))
                .await
                .refused(422, "invalid_body");
            assert_eq!(refused["errors"][0]["code"], "target_not_allowed");
            stack.catch_up().await;
            assert!(receiver.received().is_empty());
        }
        process.end(Signal::SIGTERM).await;
    }
}
