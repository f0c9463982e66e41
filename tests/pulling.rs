//! A puller learns that the ledger has been restored.

use crate::support::*;

/// The query that goes on from a page.
fn after(page: &Value) -> String {
    format!("~/events?after={}&commit_id={}", page["through"], page["commit_id"].as_str().unwrap())
}

#[tokio::test]
async fn a_position_beyond_the_ledgers_end_is_refused() {
    let stack = Stack::start().await;
    stack.example().await;
    assert_eq!(stack.relay.get("~/events?after=6").await.ok()["data"], json!([]));
    for query in ["after=7", "after=500", "after=500&wait=60", "after=9223372036854775807"] {
        let problem = stack.relay.get(&format!("~/events?{query}")).await.refused(409, "ahead_of_ledger");
        assert!(problem["detail"].as_str().unwrap().contains("ends at event 6"), "{problem}");
    }
}

#[tokio::test]
async fn a_page_has_the_commit_id_of_its_last_event() {
    let stack = Stack::start().await;
    assert_eq!(stack.relay.get("~/events").await.ok().get("commit_id"), Some(&Value::Null));
    stack.example().await;
    let ids = stack.db.rows("SELECT commit_id FROM ledger.commits ORDER BY commit").await;
    // Commit 1 has event 1, and commit 2 has events 2 to 6.
    for (query, commit) in [("limit=1", 1), ("limit=3", 2), ("after=6", 2), ("types=alert.withdrawn", 2)] {
        assert_eq!(stack.relay.get(&format!("~/events?{query}")).await.ok()["commit_id"], ids[commit - 1], "{query}");
    }
}

#[tokio::test]
async fn the_commit_id_of_each_page_is_accepted_for_the_next() {
    let stack = Stack::start().await;
    stack.example().await;
    stack.correct().await;
    let mut page = stack.relay.get("~/events?limit=1").await.ok();
    for sequence in 2..=12 {
        page = stack.relay.get(&format!("{}&limit=1", after(&page))).await.ok();
        assert_eq!(page["data"][0]["sequence"], sequence);
    }
}

#[tokio::test]
async fn a_restore_is_noticed_although_the_head_has_passed_the_puller_again() {
    let mut stack = Stack::start().await;
    stack.example().await;
    let dump = stack.db.dump("ledger").await;
    let before_the_dump = stack.relay.get("~/events").await.ok();
    stack.correct().await;
    let since_the_dump = stack.relay.get("~/events").await.ok();

    tokio::join!(stack.ingest.kill(), stack.relay.kill());
    stack.db.restore("ledger", &dump).await;
    tokio::join!(stack.ingest.start_again(), stack.relay.start_again());
    stack.write(&["I1 2 issue BOLT 2026-01-01 31", "n 1 receipt NUT 2026-01-01 1"]).await;

    stack.relay.get(&after(&since_the_dump)).await.refused(409, "ledger_diverged");
    assert_eq!(stack.relay.get(&after(&before_the_dump)).await.ok()["through"], 14);
}

#[tokio::test]
async fn a_malformed_commit_id_is_named() {
    let stack = Stack::start().await;
    let problem = stack.relay.get("~/events?commit_id=seven").await.refused(400, "invalid_query");
    assert_eq!(problem["errors"][0]["field"], "commit_id");
}
