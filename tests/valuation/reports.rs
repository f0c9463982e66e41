//! Values in the ledger's own reads: the summary, `explain`, the changes, the past, and the streams.

use super::fixtures::*;
use crate::support::*;

async fn corrected_example() -> Stack {
    let stack = worked_example().await;
    stack.write(&[LATE_INVOICE]).await;
    stack
}

#[tokio::test]
async fn the_summary_by_item_foots_in_money() {
    let stack = corrected_example().await;
    stack.write(&["n 1 receipt NUT 2026-01-09 1 cost=7"]).await;
    let fields = "item opening_value received_value issued_value adjusted_value true_up revalued closing_value";
    let path = "~/summary?group_by=item&from=2026-01-02";
    let now = ["BOLT 700.00 0.00 175.00 -35.00 0.00 0.00 490.00", "NUT 0.00 7.00 0.00 0.00 0.00 0.00 7.00"];
    assert_eq!(stack.ingest.list_by_pages(path, fields, 1).await, now);
    let then = ["BOLT 600.00 0.00 150.00 -30.00 0.00 0.00 420.00"];
    assert_eq!(stack.ingest.list(&format!("{path}&as_of=4"), fields).await, then);

    assert!(csv(&stack.ingest, path).await[1].ends_with("ready,700.00,0.00,175.00,-35.00,0.00,0.00,490.00"));
    for without_values in ["~/summary", "~/summary?group_by=item&location=main"] {
        assert!(csv(&stack.ingest, without_values).await[0].ends_with("closing,status"));
    }
}

#[tokio::test]
async fn explain_tells_what_a_value_was_and_why_it_changed() {
    let stack = corrected_example().await;
    let valuation = stack.ingest.get("~/explain?item=BOLT&location=main&day=2026-01-02").await.ok()["valuation"].take();
    assert_eq!(pluck(&json!([valuation]), "method previous_value value"), ["average 700.00 525.00"]);
    assert_eq!(valuation["day"]["issued_value"], "175.00");
    assert_eq!(pluck(&valuation["history"], "commit before value"), ["4 null 450.00", "5 450.00 525.00"]);
    assert_eq!(valuation["history"][1]["cause"]["id"], "R1");
}

#[tokio::test]
async fn the_changes_have_prices_the_settings_of_items_and_values() {
    let stack = corrected_example().await;
    stack.ingest.send("PATCH", "~/items", json!({ "item": "BOLT", "unit_cost": 3 })).await.ok();
    stack.write(&["C3 2 cancel"]).await;
    let path = "~/changes?since=4";
    let kinds = [
        "item_settings null",
        "amended null",
        "cancelled null",
        "value 2026-01-01",
        "value 2026-01-02",
        "value 2026-01-03",
    ];
    assert_eq!(stack.ingest.list_by_pages(path, "change day", 1).await, kinds);

    let rows = stack.ingest.get(path).await.ok()["data"].take();
    let both = |row: usize, then: &str, now: &str| [rows[row]["then"][then].clone(), rows[row]["now"][now].clone()];
    assert_eq!(both(0, "unit_cost", "unit_cost"), ["2", "3"]);
    assert_eq!(both(1, "cost", "unit_cost"), ["400", "5"]);
    assert_eq!(both(4, "issued_value", "issued_value"), ["150.00", "200.00"]);
    assert_eq!(rows[5]["now"], Value::Null);

    let day = stack.ingest.list(&format!("{path}&from=2026-01-02&to=2026-01-02"), "change").await;
    assert_eq!(day, ["item_settings", "value"]);
    assert_eq!(stack.ingest.list(&format!("{path}&location=main"), "change").await, ["amended", "cancelled"]);
}

#[tokio::test]
async fn values_can_be_read_as_they_stood_at_any_commit() {
    let stack = corrected_example().await;
    let values = async |query: &str| stack.ingest.list_by_pages(&format!("~/values?{query}"), "value", 2).await;
    assert_eq!(values("as_of=4").await, ["600.00", "450.00", "420.00"]);
    assert_eq!(values("item=BOLT").await, ["700.00", "525.00", "490.00"]);

    let snapshot = async |query: &str| stack.ingest.lines(&format!("~/snapshot{query}")).await;
    let of_items: Value = snapshot("?as_of=3").await.into_iter().filter(|line| line["location"] == "*").collect();
    assert_eq!(pluck(&of_items, "kind value opening_value"), ["value 600.00 null", "item null 200.00"]);
    assert_eq!(snapshot("?as_of=5").await, snapshot("").await);
}

#[tokio::test]
async fn the_history_has_the_terms_the_prices_and_the_settings_of_items() {
    let stack = corrected_example().await;
    let history = stack.ingest.lines("~/history").await;
    assert_eq!(history[0]["valuation"], json!({ "currency": "EUR", "decimals": 2, "method": "average" }));
    let lines = [
        "settings null null",
        "item_settings 2 null",
        "record null null",
        "record null null",
        "record null 400",
        "record 5 null",
    ];
    assert_eq!(pluck(&json!(history[1..7]), "kind unit_cost cost"), lines);
}
