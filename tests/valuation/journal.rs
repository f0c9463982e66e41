//! The journal for the general ledger.

use rand::RngExt;
use refold_protocol::Quantity;
use support::workload::Workload;

use super::fixtures::*;
use crate::support::{self, *};

const LINE: &str = "debit credit amount prior_period";

async fn journal(stack: &Stack, query: &str) -> Vec<String> {
    stack.ingest.list_by_pages(&format!("~/journal?{query}"), LINE, 1).await
}

#[tokio::test]
async fn the_first_journal_has_the_opening_value_and_a_loss_swaps_its_accounts() {
    let stack = worked_example().await;
    let lines = [
        "inventory opening_stock 200.00 false",
        "inventory goods_received 400.00 false",
        "cost_of_goods_sold inventory 150.00 false",
        "stock_adjustments inventory 30.00 false",
    ];
    assert_eq!(journal(&stack, "to=2026-01-31").await, lines);
    assert_eq!(journal(&stack, "from=2026-01-02&to=2026-01-02").await, lines[2..3]);
}

#[tokio::test]
async fn a_late_invoice_is_posted_as_prior_period_from_the_commit_of_the_lock() {
    let stack = worked_example().await;
    stack.ingest.send("PATCH", "~", json!({ "closed_through": "2026-01-31" })).await.ok();
    stack.ingest.post("~/movements?override=invoice", record(LATE_INVOICE)).await.ok();
    stack.write(&["I4 1 issue BOLT 2026-02-02 40"]).await;

    let february = "from=2026-02-01&to=2026-02-28";
    let lines = [
        "inventory goods_received 100.00 true",
        "cost_of_goods_sold inventory 25.00 true",
        "stock_adjustments inventory 5.00 true",
        "cost_of_goods_sold inventory 140.00 false",
    ];
    assert_eq!(journal(&stack, february).await, lines);
    assert_eq!(journal(&stack, &format!("{february}&since=5")).await, lines[3..]);
    assert_eq!(journal(&stack, &format!("{february}&as_of=5")).await, lines[..3]);
    let reply = stack.ingest.get(&format!("~/journal?{february}")).await.ok();
    assert_eq!(pluck(&json!([reply]), "commit since currency blocked"), ["6 4 EUR []"]);
}

#[tokio::test]
async fn the_journal_keeps_items_or_days_apart_and_comes_as_csv() {
    let stack = worked_example().await;
    stack.write(&["n1 1 issue NUT 2026-01-02 1", "n2 1 receipt NUT 2026-01-03 1 cost=7"]).await;
    let by_item = [
        "item,debit,credit,amount,prior_period",
        "BOLT,stock_adjustments,inventory,30.00,false",
        "NUT,inventory,goods_received,7.00,false",
        "NUT,cost_variance,inventory,7.00,false",
    ];
    assert_eq!(csv(&stack.ingest, "~/journal?from=2026-01-03&group_by=item").await, by_item);
    let paged = stack.ingest.list_by_pages("~/journal?from=2026-01-03&group_by=item", "item amount", 1).await;
    assert_eq!(paged, ["BOLT 30.00", "NUT 7.00", "NUT 7.00"]);
    let by_day = stack.ingest.list_by_pages("~/journal?to=2026-01-02&group_by=day", "day amount", 1).await;
    assert_eq!(by_day, ["null 200.00", "2026-01-01 400.00", "2026-01-02 150.00"]);
}

#[tokio::test]
async fn a_journal_keeps_to_one_commit_and_names_it_in_csv_too() {
    let stack = worked_example().await;
    let first = stack.ingest.get("~/journal?limit=1").await.ok();
    stack.write(&[LATE_INVOICE]).await;
    let rest = stack.ingest.get(&format!("~/journal?cursor={}", first["next"].as_str().unwrap())).await.ok();
    assert_eq!(pluck(&rest["data"], "amount"), ["400.00", "150.00", "30.00"]);
    assert_eq!(rest["commit"], 4);

    let answer = Answer::to(stack.ingest.request("GET", "~/journal").header("accept", "text/csv")).await;
    assert_eq!(answer.headers["refold-commit"], "5");
}

#[tokio::test]
async fn successive_journals_add_up_to_the_valuation_whatever_is_corrected() {
    let periods =
        [("", "2026-02-28"), ("2026-03-01", "2026-05-31"), ("2026-06-01", "2026-06-30"), ("2026-07-01", "2026-12-31")];
    let number = |text: &Value| text.as_str().unwrap().parse::<Quantity>().unwrap();
    for (seed, method) in [(1, "average"), (2, "fifo"), (3, "average"), (4, "fifo")] {
        let stack = Stack::start().await;
        turn_on_by(&stack.ingest, method).await;
        let mut workload = Workload::new(seed);
        let mut inventory = Quantity::ZERO;
        let mut since = Value::Null;
        for (from, to) in periods {
            write_priced(&stack.ingest, &mut workload).await;
            let start = if from.is_empty() { String::new() } else { format!("&from={from}&since={since}") };
            let mut journal = stack.ingest.get(&format!("~/journal?to={to}{start}")).await.ok();
            for line in journal["data"].as_array().unwrap() {
                let amount = number(&line["amount"]);
                assert!(amount > Quantity::ZERO);
                inventory += if line["debit"] == "inventory" { amount } else { -amount };
            }
            assert!(from.is_empty() || journal["data"][0]["prior_period"] == true, "nothing was corrected");
            since = journal["commit"].take();

            stack.catch_up().await;
            let valuation = stack.view.get(&format!("~/valuation?on={to}")).await.ok();
            assert_eq!(inventory, number(&valuation["total"]), "seed {seed}, through {to}");
        }
        stack.passes().await;
    }
}

async fn write_priced(ingest: &Api, workload: &mut Workload) {
    workload.write(ingest, 10).await;
    for _ in 0..25 {
        let mut record = workload.record();
        if record["type"] == "receipt" {
            record["unit_cost"] =
                json!(format!("{}.{:03}", workload.0.random_range(0..9), workload.0.random_range(0..999)));
        }
        ingest.post("~/movements", record).await.ok();
    }
    let [unit_cost, revalued, month] = [9, 9, 12].map(|most| workload.0.random_range(1..most));
    let revaluations = json!([{ "on": format!("2026-{month:02}-15"), "unit_cost": revalued }]);
    ingest
        .send("PATCH", "~/items", json!({ "item": "A", "unit_cost": unit_cost, "revaluations": revaluations }))
        .await
        .ok();
}
