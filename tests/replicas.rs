//! Replicas of ingest commit past each other where their keys are apart. None of that may change an answer.

use futures_util::future::join_all;
use itertools::Itertools;
use support::proxy::{Proxy, When};

use crate::shortcuts::redos;
use crate::support::{self, *};
use crate::valuation::fixtures::turn_on;

/// The worked example, at commit 2 and sequence 6, and a second replica.
async fn two() -> (Stack, Service) {
    let stack = Stack::start().await;
    let other = Service::start("ingest", &stack.db.url, &[]).await;
    stack.example().await;
    (stack, other)
}

async fn write(ingest: &Api, line: &str) -> String {
    pluck(&json!([ingest.post("~/movements", record(line)).await.ok()]), "commit sequence").remove(0)
}

#[tokio::test]
async fn an_append_is_stored_behind_another_replicas_commits_to_other_keys() {
    let (stack, other) = two().await;
    assert_eq!(write(&other, "n1 1 receipt NUT 2026-01-01 5").await, "3 8");
    assert_eq!(write(&other, "n1 2 receipt NUT 2026-01-01 6").await, "4 9");
    assert_eq!(write(&stack.ingest, "I4 1 issue BOLT 2026-01-04 1").await, "5 10");
    assert_eq!(write(&other, "n2 1 receipt NUT 2026-01-01 1").await, "6 11");
    assert_eq!([redos(&stack.ingest).await, redos(&other).await], [0, 0]);

    assert_eq!(
        stack.relay.list("~/events?after=8", "sequence version item close").await,
        ["9 4 NUT 6", "10 5 BOLT 79", "11 6 NUT 7"]
    );
    assert_eq!(stack.ingest.get("~").await.ok()["records"], 7);
    stack.passes().await;
}

#[tokio::test]
async fn what_was_remembered_of_a_key_does_not_outlast_a_rebase() {
    let (stack, other) = two().await;
    write(&other, "I4 1 issue BOLT 2026-01-04 1").await;
    write(&stack.ingest, "n1 1 receipt NUT 2026-01-01 5").await;
    write(&stack.ingest, "I5 1 issue BOLT 2026-01-04 1").await;
    assert_eq!(redos(&stack.ingest).await, 0);
    assert_eq!(stack.viewed("~/balances?item=BOLT", "close").await, ["50", "30", "80", "78"]);
}

#[tokio::test]
async fn an_append_is_decided_again_after_anything_that_bears_on_it() {
    let moved_away = record("R3 2 receipt NUT 2026-01-03 50");
    let opening = json!({ "item": "BOLT", "location": "main", "opening": 110 });
    for (method, path, body, outcome, last_close) in [
        ("POST", "~/movements", moved_away, "applied", "29"),
        ("POST", "~/movements", record("t 1 transfer BOLT@north 2026-01-04 5 main"), "applied", "84"),
        ("POST", "~/movements", record("I4 2 cancel"), "stale", "80"),
        ("PATCH", "~/keys", opening, "applied", "89"),
    ] {
        let (stack, other) = two().await;
        other.send(method, path, body).await.ok();
        let written = stack.write(&["I4 1 issue BOLT 2026-01-04 1"]).await;
        assert_eq!(pluck(&written["results"], "outcome"), [outcome]);
        assert_eq!(stack.viewed("~/balances?item=BOLT&location=main", "close").await.last().unwrap(), last_close);
        stack.passes().await;
    }
}

#[tokio::test]
async fn an_append_does_not_pass_a_period_lock_between_other_commits() {
    let (stack, other) = two().await;
    write(&other, "n1 1 receipt NUT 2026-02-01 5").await;
    other.send("PATCH", "~", json!({ "closed_through": "2026-01-31" })).await.ok();
    write(&other, "n2 1 receipt NUT 2026-02-01 5").await;
    stack.ingest.post("~/movements", record("I4 1 issue BOLT 2026-01-04 1")).await.refused(409, "period_closed");
}

#[tokio::test]
async fn with_valuation_an_items_locations_are_not_apart() {
    let stack = Stack::start().await;
    let other = Service::start("ingest", &stack.db.url, &[]).await;
    turn_on(&stack.ingest).await;
    write(&stack.ingest, "a 1 receipt BOLT 2026-01-01 1 unit_cost=1").await;
    write(&other, "b 1 receipt BOLT@north 2026-01-01 1 unit_cost=10").await;
    write(&stack.ingest, "c 1 receipt BOLT 2026-01-01 1 unit_cost=100").await;
    assert_eq!(stack.viewed("~/values?item=BOLT", "value").await, ["111.00"]);
    stack.passes().await;
}

#[tokio::test]
async fn when_the_reply_to_a_rebased_commit_is_lost_the_caller_is_told_where_it_went() {
    for when in [When::BeforeCommit, When::AfterCommit] {
        let stack = Stack::start().await;
        let proxy = Proxy::to(&stack.db).await;
        let behind_proxy = Service::start("ingest", &proxy.url, &["--rerun-workers", "0"]).await;
        write(&behind_proxy, "a 1 receipt BOLT 2026-01-01 1").await;
        write(&stack.ingest, "n 1 receipt NUT 2026-01-01 1").await;

        let trap = proxy.trap(when);
        let (written, ()) =
            tokio::join!(write(&behind_proxy, "b 1 receipt BOLT 2026-01-01 1"), async { drop(trap.await) });
        assert_eq!(written, "3 5");
        stack.passes().await;
    }
}

#[tokio::test]
async fn replicas_that_race_for_the_last_stock_hand_out_no_more_than_there_is() {
    const ITEMS: usize = 40;
    let (stack, other) = two().await;
    let receipts = (0..ITEMS).map(|item| record(&format!("in{item} 1 receipt K{item} 2026-01-01 5")));
    stack.ingest.post("~/movements", receipts.collect()).await.ok();

    let replicas = [&stack.ingest, &other];
    let client = async |client: usize| {
        let mut taken = 0;
        for turn in 0..ITEMS {
            let item = (client * 5 + turn) % ITEMS;
            let issue = record(&format!("out{client}-{turn} 1 issue K{item} 2026-01-02 1"));
            let answer = replicas[client % 2].post("~/movements?on_negative=reject", issue).await;
            assert!([200, 409].contains(&answer.status), "{}", answer.text);
            taken += usize::from(answer.status == 200);
        }
        taken
    };
    assert_eq!(join_all((0..8).map(client)).await.iter().sum::<usize>(), 5 * ITEMS);
    assert_eq!(stack.stock().await.iter().filter(|stock| !stock.ends_with(" 0")).collect_vec(), ["BOLT 80"]);
    stack.passes().await;
}
