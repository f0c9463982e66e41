//! A subscription with nothing to deliver costs nothing, and is looked after all the same.

use std::time::Duration;

use refold_platform::signing::Secret;
use refold_protocol::Instant;

use crate::support::*;

#[tokio::test]
async fn a_relay_keeps_its_leases_without_writing_to_the_subscriptions() {
    let stack = Stack::with(&[], &["--stall-timeout", "2"]).await;
    stack.three_receipts().await;
    let row_versions = "SELECT xmin, fence FROM ledger.subscriptions";
    let before = stack.db.rows(row_versions).await;
    let lease_end = stack.db.rows("SELECT alive_until FROM ledger.relays").await.remove(0);
    let renewed = format!("ledger.relays WHERE now() > '{lease_end}' AND alive_until > now()");
    until("the first lease would have run out", async || stack.db.count(&renewed).await == 1).await;
    assert_eq!(stack.db.rows(row_versions).await, before);
}

#[tokio::test]
async fn a_commit_is_delivered_though_its_hint_is_lost() {
    let stack = Stack::start().await;
    stack.three_receipts().await;
    // Ingest finds this one first, and so tells nobody.
    let mute = "CREATE FUNCTION public.pg_notify(text, text) RETURNS void LANGUAGE sql AS 'SELECT'";
    stack.db.execute(mute).await;
    stack.db.execute(&format!("ALTER DATABASE {} SET search_path = public, pg_catalog", stack.db.name)).await;
    let muted = Service::start("ingest", &stack.db.url, &[]).await;
    muted.post("~/movements", record("m4 1 receipt BOLT 2026-01-04 10")).await.ok();
    assert_eq!(stack.viewed("~/balances", "close").await, ["10", "20", "30", "40"]);
}

#[tokio::test]
async fn an_empty_ledgers_new_zone_reaches_the_view() {
    let stack = Stack::start().await;
    stack.ingest.send("PUT", "~", json!({ "time_zone": "Asia/Tokyo" })).await.ok();
    until("the view has it", async || stack.view.list("/v1/ledgers", "time_zone").await == ["Asia/Tokyo"]).await;
}

#[tokio::test]
async fn the_consumer_says_which_views_are_not_where_they_were_left() {
    let stack = Stack::start().await;
    stack.three_receipts().await;
    let mut position = stack.view.get("~/position").await.ok();
    position["complete_at"] = json!({ "sequence": 0, "commit": 0, "commit_id": null });
    let ask = async |position: &Value, secret: &str| {
        let views = ["default", "unknown"].map(|ledger| json!({ "ledger": ledger, "position": position }));
        let body = json!({ "views": views }).to_string();
        let seconds = Instant::now().micros() / 1_000_000;
        let signature = secret.parse::<Secret>().unwrap().sign("key", seconds, body.as_bytes()).unwrap();
        let request = (stack.view.request("POST", "/v1/webhooks/positions"))
            .header("content-type", "application/json")
            .header("webhook-id", "key")
            .header("webhook-timestamp", seconds)
            .header("webhook-signature", signature);
        Answer::to(request.body(body)).await
    };
    assert_eq!(ask(&position, SECRET).await.ok()["moved"], json!(["unknown"]));
    ask(&position, Secret::generate().reveal()).await.refused(401, "bad_signature");
    position["sequence"] = json!(5);
    assert_eq!(ask(&position, SECRET).await.ok()["moved"], json!(["default", "unknown"]));
}

#[tokio::test]
async fn an_idle_view_that_has_been_lost_is_refilled_by_the_next_check() {
    let stack = Stack::start().await;
    stack.three_receipts().await;
    stack.ingest.on("quiet").send("PUT", "~", json!({})).await.ok();
    until("the view has met it", async || stack.view.on("quiet").get("~/position").await.status == 200).await;
    let quiet_row = "SELECT xmin FROM view.ledgers WHERE name = 'quiet'";
    let before = stack.db.rows(quiet_row).await;

    stack.db.execute("DELETE FROM view.facts; DELETE FROM view.ledgers WHERE name = 'default'").await;
    stack.db.execute("DELETE FROM view.names WHERE name = 'default'").await;
    let is_back = async || stack.view.get("~/position").await.status == 200;
    until_within(Duration::from_secs(100), "the view is back", is_back).await;
    assert_eq!(stack.viewed("~/balances", "close").await, ["10", "20", "30"]);
    assert_eq!(stack.db.rows(quiet_row).await, before, "a view that is where it was left is not probed");
}
