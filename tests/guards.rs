//! `on_negative=reject`.

use futures_util::future::join_all;

use crate::support::*;

const GUARDED: &str = "~/movements?on_negative=reject";

#[tokio::test]
async fn of_twenty_buyers_on_two_replicas_exactly_five_get_the_five_in_stock() {
    let stack = Stack::start().await;
    let second = Service::start("ingest", &stack.db.url, &[]).await;
    for (item, replicas) in [("BOLT", [&stack.ingest; 2]), ("NUT", [&stack.ingest, &second])] {
        stack.write(&[&format!("{item} 1 receipt {item} 2026-01-01 5")]).await;
        let buy = |n: usize| replicas[n % 2].post(GUARDED, record(&format!("{item}{n} 1 issue {item} 2026-01-02 1")));
        let beside = |n| stack.ingest.post("~/movements", record(&format!("w{item}{n} 1 issue WASHER 2026-01-02 1")));
        let (bought, others) = tokio::join!(join_all((0..20).map(buy)), join_all((0..10).map(beside)));

        let (taken, refused): (Vec<_>, Vec<_>) = bought.into_iter().partition(|answer| answer.status == 200);
        assert_eq!(taken.len(), 5);
        for answer in refused {
            answer.refused(409, "insufficient_stock");
        }
        assert!(others.iter().all(|answer| answer.status == 200));
    }
    assert_eq!(stack.stock().await, ["BOLT 0", "NUT 0", "WASHER -20"]);
    stack.passes().await;
}

#[tokio::test]
async fn a_backdated_issue_that_starves_a_later_one_is_refused_with_the_figures() {
    let stack = Stack::start().await;
    stack.write(&["r 1 receipt BOLT 2025-01-01 10", "i 1 issue BOLT 2026-01-20 8"]).await;
    let batch = records(&["n 1 receipt NUT 2025-01-05 1", "x 1 issue BOLT 2025-01-05 5"]);
    let problem = stack.ingest.post(GUARDED, batch).await.refused(409, "insufficient_stock");
    assert_eq!(pluck(&json!([problem]), "item location day available"), ["BOLT main 2026-01-20 2"]);
    assert_eq!(problem["errors"][0]["index"], 1);
    assert!(problem["detail"].as_str().unwrap().contains("BOLT at main would close at -3 on 2026-01-20"));
    assert_eq!(stack.ingest.get("~").await.ok()["records"], 2);
}

#[tokio::test]
async fn every_kind_of_write_can_be_guarded() {
    let stack = Stack::start().await;
    stack.ingest.post("~/movements?changeset=in", record("r 1 receipt BOLT 2026-01-01 5")).await.ok();
    stack.put_document("D", 1, &["1 receipt BOLT 5"]).await;
    stack.write(&["i 1 issue BOLT 2026-01-09 10"]).await;
    for (method, path, body) in [
        ("POST", "movements/r/amendments", record("r 2 receipt BOLT 2026-01-01 4")),
        ("POST", "movements/r/cancellations", json!({ "revision": 2 })),
        ("PATCH", "keys", json!({ "item": "BOLT", "location": "main", "opening": -1 })),
        ("PUT", "documents/D", document(2, &["2 receipt NUT 5"])),
        ("POST", "documents/D/cancellations", json!({ "revision": 2 })),
        ("POST", "changesets/in/revert", json!({ "reason": "a test" })),
    ] {
        let answer = stack.ingest.send(method, &format!("~/{path}?on_negative=reject"), body).await;
        answer.refused(409, "insufficient_stock");
    }
    assert_eq!(stack.ingest.get("~").await.ok()["commit"], 3);
}

#[tokio::test]
async fn a_sale_that_is_sent_again_after_the_stock_ran_out_is_a_duplicate() {
    let stack = Stack::start().await;
    stack.write(&["r 1 receipt BOLT 2026-01-01 1"]).await;
    for outcome in ["applied", "duplicate"] {
        let written = stack.ingest.post(GUARDED, record("s 1 issue BOLT 2026-01-02 1")).await.ok();
        assert_eq!(written["results"][0]["outcome"], outcome);
    }
}
