//! What subscribers are sent, and how they steer it.

use nix::sys::signal::Signal;
use support::receiver::{Behaviour, Receiver};

use crate::support::{self, *};

async fn receiver() -> Receiver {
    Receiver::start(Behaviour::Status(204)).await
}

async fn drained(stack: &Stack, name: &str) -> Value {
    stack.until_subscription(name, |subscription| subscription["lag"] == 0).await
}

#[tokio::test]
async fn batches_are_signed_in_order_and_end_on_boundaries() {
    let (stack, receiver) = (Stack::start().await, receiver().await);
    stack.example().await;
    stack.correct().await;
    let made = receiver.subscribe(&stack, "all", json!({ "max_events": 5 })).await;
    let shown = drained(&stack, "all").await;
    assert!(shown.get("secret").is_none() && shown["state"] == "active");

    let batches = Value::from_iter(receiver.received().iter().map(|received| received.body["data"].clone()));
    let cuts = ["0 1 1 true 12", "1 6 2 true 12", "6 11 3 false 12", "11 12 3 true 12"];
    assert_eq!(pluck(&batches, "after through commit settled head"), cuts);
    assert_eq!(
        (&batches[3]["commit_id"], &batches[3]["epoch"]),
        (&stack.ingest.get("~").await.ok()["commit_id"], &made["epoch"])
    );
    assert!(
        receiver
            .received()
            .iter()
            .all(|received| received.is_signed_with(&made["secret"]) && received.body["type"] == "ledger.changed")
    );

    assert_eq!(stack.relay.list_by_pages("~/subscriptions", "name max_events", 1).await, ["all 5", "view 10000"]);
    assert_eq!(stack.relay.send("DELETE", "~/subscriptions/all", json!({})).await.status, 204);
    stack.relay.get("~/subscriptions/all").await.refused(404, "subscription_not_found");
    for method in ["PUT", "DELETE"] {
        stack
            .relay
            .send(method, "~/subscriptions/view", json!({ "url": receiver.url }))
            .await
            .refused(409, "reserved_subscription");
    }
}

#[tokio::test]
async fn a_batch_holds_at_most_four_mebibytes() {
    let (stack, receiver) = (Stack::start().await, receiver().await);
    let long = |n| format!("{n}{}", "𝄞".repeat(190));
    let keys = (0..3_000).map(|n| json!({ "item": long(n), "location": long(0) }));
    stack.ingest.send("PATCH", "~/keys", keys.collect()).await.ok();
    receiver.subscribe(&stack, "all", json!({ "max_events": 10_000 })).await;
    drained(&stack, "all").await;
    assert!(
        receiver.received().len() == 2 && receiver.received().iter().all(|received| received.bytes.len() <= 4 << 20)
    );
    assert_eq!(receiver.events("type").len(), 3_000);
}

#[tokio::test]
async fn filters_and_formats_choose_what_is_sent() {
    let stack = Stack::start().await;
    let [alerts, single, quiet, late] = [receiver().await, receiver().await, receiver().await, receiver().await];
    alerts.subscribe(&stack, "alerts", json!({ "types": ["alert.*"], "items": ["BOLT"], "locations": ["main"] })).await;
    single.subscribe(&stack, "single", json!({ "types": ["alert.withdrawn", "key.stated"], "format": "single" })).await;
    stack.example().await;
    quiet
        .subscribe(
            &stack,
            "quiet",
            json!({ "types": ["alert.*", "recovery.*"], "skip_backfill": true, "start": "now" }),
        )
        .await;
    stack.ingest.post("~/movements?backfill=true", Stack::correction()).await.ok();
    late.subscribe(&stack, "late", json!({ "start": null })).await;
    stack
        .ingest
        .send(
            "PATCH",
            "~/keys",
            json!({ "item": "NUT", "location": "main", "threshold": 1, "threshold_from": "2026-01-01" }),
        )
        .await
        .ok();
    for name in ["alerts", "single", "quiet", "late"] {
        drained(&stack, name).await;
    }

    assert_eq!(
        alerts.events("type day backfill"),
        ["alert.raised 2026-01-01 null", "alert.withdrawn 2026-01-01 true", "alert.raised 2026-01-02 true"]
    );
    assert!(alerts.received().iter().all(|received| received.body["data"]["events"] != json!([])));
    assert_eq!(quiet.events("type item"), ["alert.withdrawn BOLT", "alert.raised NUT"]);
    assert_eq!(late.events("type"), ["alert.raised", "shortage.opened", "key.stated"]);
    let bodies = Value::from_iter(single.received().into_iter().map(|received| received.body));
    assert_eq!(pluck(&bodies, "type"), ["key.stated", "alert.withdrawn", "key.stated"]);
    assert_eq!(pluck(&json!([bodies[1]["data"]]), "ledger sequence version day"), ["default 10 3 2026-01-01"]);

    for (field, value) in [
        ("types", json!(["alerts.*"])),
        ("url", json!("ftp://x")),
        ("secret", json!("whsec_")),
        ("max_events", json!(0)),
    ] {
        let mut terms = json!({ "url": late.url });
        terms[field] = value;
        assert_eq!(
            stack.relay.send("PUT", "~/subscriptions/bad", terms).await.refused(422, "invalid_body")["errors"][0]["field"],
            field
        );
    }
}

#[tokio::test]
async fn replay_keeps_the_epoch_with_new_keys_and_resync_starts_another() {
    let (stack, receiver) = (Stack::start().await, receiver().await);
    stack.example().await;
    receiver.subscribe(&stack, "all", json!({})).await;
    drained(&stack, "all").await;
    stack.relay.post("~/subscriptions/all/replay", json!({ "after": 7 })).await.refused(422, "invalid_body");
    stack.relay.post("~/subscriptions/all/replay", json!({ "after": 1 })).await.ok();
    receiver.until_received(2).await;
    Answer::to(stack.relay.request("POST", "~/subscriptions/all/resync")).await.ok();

    let [first, replayed, resynced] = &receiver.until_received(3).await[..] else { panic!("a fourth delivery") };
    let epoch = |received: &support::receiver::Received| received.body["data"]["epoch"].as_i64();
    assert!(first.key() != replayed.key() && epoch(first) == epoch(replayed) && epoch(first) < epoch(resynced));
    assert_eq!([&replayed.body["data"]["after"], &resynced.body["data"]["after"]], [1, 0]);
}

#[tokio::test]
async fn pausing_and_changing_a_subscription_skip_nothing() {
    let (stack, old, new) = (Stack::start().await, receiver().await, receiver().await);
    let made = old.subscribe(&stack, "all", json!({})).await;
    assert_eq!(stack.relay.post("~/subscriptions/all/pause", json!({})).await.ok()["state"], "paused");
    stack.example().await;
    stack.catch_up().await;
    assert_eq!(
        pluck(&json!([new.subscribe(&stack, "all", json!({ "start": "now" })).await]), "state lag secret"),
        ["paused 6 null"]
    );
    stack.relay.post("~/subscriptions/all/resume", json!({})).await.ok();
    drained(&stack, "all").await;
    assert!(
        old.received().is_empty()
            && new.events("sequence").len() == 6
            && new.received()[0].is_signed_with(&made["secret"])
    );
}

#[tokio::test]
async fn a_rotation_signs_with_both_secrets_during_its_overlap() {
    let (stack, receiver) = (Stack::start().await, receiver().await);
    let mut secrets = vec![receiver.subscribe(&stack, "all", json!({ "secret": SECRET })).await["secret"].take()];
    for (rotation, signers) in
        [(json!({}), &[true, true][..]), (json!({ "overlap_seconds": 0 }), &[false, false, true])]
    {
        secrets.push(stack.relay.post("~/subscriptions/all/rotate-secret", rotation).await.ok()["secret"].take());
        assert_eq!(stack.relay.post("~/subscriptions/all/test", json!({})).await.ok()["status"], 204);
        let test = receiver.received().pop().unwrap();
        assert_eq!(secrets.iter().map(|secret| test.is_signed_with(secret)).collect::<Vec<_>>(), signers);
        assert_eq!(test.body["data"]["events"], json!([]));
    }
}

#[tokio::test]
async fn a_long_poll_returns_with_the_next_wanted_event() {
    let stack = Stack::start().await;
    stack.example().await;
    assert_eq!(
        pluck(&json!([stack.relay.get("~/events?after=6&wait=0.05").await.ok()]), "data next through head"),
        ["[] null 6 6"]
    );
    let polling = tokio::spawn(Answer::to(
        stack.relay.request("GET", "~/events?after=6&wait=50&types=alert.withdrawn&item=BOLT"),
    ));
    stack.write(&["n 1 receipt NUT 2026-01-01 1"]).await;
    stack.correct().await;
    assert_eq!(pluck(&polling.await.unwrap().ok()["data"], "type day"), ["alert.withdrawn 2026-01-01"]);
}

#[tokio::test]
async fn listen_prints_events_and_unsubscribes_on_exit() {
    let stack = Stack::start().await;
    stack.example().await;
    let mut listen = Process::start(&mut stack.command(&["listen", "--types", "alert.*"]), "Listening").await;
    stack.correct().await;
    until("it prints the alerts", async || listen.log().contains("alert.raised")).await;
    assert!(listen.log().contains("alert.withdrawn") && !listen.log().contains("balance"));

    let url = stack.relay.list("~/subscriptions", "url").await.remove(0);
    Api::new(&url).post("", json!({})).await.refused(401, "bad_signature");
    assert_eq!(listen.end(Signal::SIGINT).await, Some(0));
    assert_eq!(stack.relay.list("~/subscriptions", "name").await, ["view"]);
}
