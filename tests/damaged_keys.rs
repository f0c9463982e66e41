//! A key's lost row or pages are seen by reads and writes, and a rerun brings back the true figures.

use crate::support::*;

const BALANCES: &str = "~/balances?item=BOLT&location=main";
const TRUE_CLOSES: [&str; 3] = ["110", "120", "130"];

async fn opening_100_after(damage: &str) -> Stack {
    let stack = Stack::with(&["--rerun-attempts", "1"], &[]).await;
    stack.ingest.send("PATCH", "~/keys", json!({ "item": "BOLT", "location": "main", "opening": 100 })).await.ok();
    stack.three_receipts().await;
    stack.db.tamper(damage).await;
    stack
}

async fn assert_has_the_true_figures(stack: &Stack) {
    assert_eq!(stack.viewed("~/balances", "close").await, TRUE_CLOSES);
    assert_eq!(stack.ingest.list(BALANCES, "close").await, TRUE_CLOSES);
}

#[tokio::test]
async fn reads_and_writes_of_a_key_without_its_row_or_its_pages_say_so() {
    for table in ["keys", "pages"] {
        let stack = opening_100_after(&format!("DELETE FROM ledger.{table}")).await;
        stack.ingest.get(BALANCES).await.refused(500, "damaged_page");
        assert_eq!(stack.ingest.lines("~/snapshot").await[1]["kind"], "damaged");
        for line in ["m4 1 receipt BOLT 2026-01-04 10", "m1 2 cancel"] {
            stack.ingest.post("~/movements", record(line)).await.refused(500, "damaged_page");
        }
        let settings = json!({ "item": "BOLT", "location": "main", "threshold": 500 });
        stack.ingest.send("PATCH", "~/keys", settings).await.refused(500, "damaged_page");
        assert_eq!(stack.viewed("~/balances", "close").await, TRUE_CLOSES);
    }
}

#[tokio::test]
async fn a_read_sees_a_lost_page_far_from_the_keys_end() {
    let stack = Stack::start().await;
    for year in 2020..2026 {
        stack.write(&[&format!("m{year} 1 receipt BOLT {year}-01-01 10")]).await;
    }
    stack.db.tamper("DELETE FROM ledger.pages WHERE page = ('2021-01-01'::date - '1970-01-01') / 64").await;
    stack.ingest.get(&format!("{BALANCES}&from=2021-01-01&to=2021-12-31")).await.refused(500, "damaged_page");
    assert_eq!(stack.ingest.list(&format!("{BALANCES}&from=2024-01-01"), "close").await, ["50", "60"]);
}

#[tokio::test]
async fn a_recompute_of_a_key_without_its_row_gives_the_true_figures() {
    for flags in [&[][..], &["--item", "BOLT", "--location", "main"]] {
        let stack = opening_100_after("DELETE FROM ledger.keys").await;
        let told = stack.cli(&[&["rerun", "recompute", "--wait"], flags].concat()).await.ok();
        assert!(told.ends_with("1 rerun done, 0 facts changed.\n"), "{told}");
        assert_has_the_true_figures(&stack).await;
    }
}

#[tokio::test]
async fn a_recompute_of_a_key_without_its_pages_is_refused() {
    let stack = opening_100_after("DELETE FROM ledger.pages").await;
    stack.cli(&["rerun", "recompute", "--wait"]).await.failed(&["1 rerun failed"]);
    assert_eq!(stack.viewed("~/balances", "close").await, TRUE_CLOSES);
}

#[tokio::test]
async fn a_rebuild_from_a_later_day_of_a_key_without_its_pages_gives_the_true_figures() {
    let stack = opening_100_after("DELETE FROM ledger.pages").await;
    stack.cli(&["rerun", "rebuild", "--from", "2026-01-03", "--wait"]).await.ok();
    assert_has_the_true_figures(&stack).await;
    stack.passes().await;
}

#[tokio::test]
async fn a_rebuild_reads_the_stored_pages_and_not_those_that_ingest_remembers() {
    let stack = Stack::start().await;
    stack.three_receipts().await;
    stack.db.execute("DELETE FROM ledger.pages").await;
    stack.verify(&["--target", "ledger", "--repair"], "PASS").await;
}
