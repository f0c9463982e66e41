//! Ledgers with valuation.

use crate::support::*;

pub async fn turn_on(ingest: &Api) {
    turn_on_by(ingest, "average").await;
}

pub async fn turn_on_by(ingest: &Api, method: &str) {
    ingest.send("PATCH", "~", json!({ "valuation": { "currency": "EUR", "method": method } })).await.ok();
}

pub async fn valued_stack() -> Stack {
    let stack = Stack::start().await;
    turn_on(&stack.ingest).await;
    stack
}

/// BOLT opens with 100 at 2. Its values are 600, 450 and 420, at commit 4.
pub async fn worked_example() -> Stack {
    let stack = valued_stack().await;
    stack.ingest.send("PATCH", "~/items", json!({ "item": "BOLT", "unit_cost": "2" })).await.ok();
    stack.ingest.send("PATCH", "~/keys", json!({ "item": "BOLT", "location": "main", "opening": 100 })).await.ok();
    stack.write(&["R1 1 receipt BOLT 2026-01-01 100 cost=400"]).await;
    stack.write(&["I2 1 issue BOLT 2026-01-02 50", "C3 1 count BOLT 2026-01-03 140"]).await;
    stack.catch_up().await;
    stack
}

/// A receipt, and what it cost in all.
pub async fn receive(stack: &Stack, line: &str, cost: &str) {
    let mut receipt = record(line);
    receipt["cost"] = json!(cost);
    stack.ingest.post("~/movements", receipt).await.ok();
}

/// The values become 700, 525 and 490.
pub const LATE_INVOICE: &str = "R1 2 receipt BOLT 2026-01-01 100 unit_cost=5";

pub async fn until_no_rerun_waits(ingest: &Api) {
    let is_done = |ledger: Value| ledger["pending_reruns"] == 0 && ledger["running_reruns"] == 0;
    until("no rerun waits", async || is_done(ingest.get("~").await.ok())).await;
}

pub async fn csv(service: &Api, path: &str) -> Vec<String> {
    let answer = Answer::to(service.request("GET", path).header("accept", "text/csv")).await;
    answer.text.lines().map(String::from).collect()
}
