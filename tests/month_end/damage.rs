//! A report that damage would falsify is refused.

use super::{BOLT, JANUARY, csv, january};
use crate::support::*;

async fn assert_refused(damage: &str, key: &str, code: &str) {
    let stack = january().await;
    stack.db.tamper(damage).await;
    for report in ["summary?", "summary?group_by=location&", "counts?", &format!("card?{key}&")] {
        let path = format!("~/{report}{JANUARY}");
        stack.ingest.get(&path).await.refused(500, code);
        csv(&stack.ingest, &path).await.refused(500, code);
    }
}

#[tokio::test]
async fn a_lost_row_of_a_key_is_seen() {
    for (rows, key) in
        [("item = 'BOLT' AND location = 'shop'", "item=BOLT&location=shop"), ("item = 'NUT'", "item=NUT&location=main")]
    {
        assert_refused(&format!("DELETE FROM ledger.keys WHERE {rows}"), key, "damaged_page").await;
    }
    assert_refused("DELETE FROM ledger.keys; DELETE FROM ledger.settings", BOLT, "damaged_page").await;
}

#[tokio::test]
async fn a_lost_or_unreadable_page_is_seen() {
    for damage in [
        "DELETE FROM ledger.pages WHERE page = ('2026-01-05'::date - '1970-01-01') / 64",
        "DELETE FROM ledger.pages WHERE page = ('2025-09-20'::date - '1970-01-01') / 64",
        "UPDATE ledger.pages SET totals = 'x'",
    ] {
        assert_refused(damage, BOLT, "damaged_page").await;
    }
}

#[tokio::test]
async fn a_lost_page_before_a_quiet_month_is_seen() {
    let stack = january().await;
    stack.db.tamper("DELETE FROM ledger.pages WHERE page > ('2025-09-20'::date - '1970-01-01') / 64").await;
    stack.ingest.get(&format!("~/summary?{BOLT}&from=2027-01-01&to=2027-01-31")).await.refused(500, "damaged_page");
}

#[tokio::test]
async fn a_lost_record_is_seen() {
    assert_refused("DELETE FROM ledger.records WHERE id = 'i1'", BOLT, "damaged_history").await;
}

#[tokio::test]
async fn an_altered_quantity_is_seen() {
    let damage = "UPDATE ledger.records SET quantity = 21 WHERE id = 't1'";
    assert_refused(damage, "item=BOLT&location=shop", "damaged_page").await;
}

#[tokio::test]
async fn the_past_and_the_changes_need_every_record() {
    let stack = january().await;
    stack.write(&["r0 2 cancel"]).await;
    stack.db.tamper("DELETE FROM ledger.records WHERE id = 'r0' AND revision = 1").await;
    for path in ["~/summary?as_of=2", "~/counts?as_of=2", &format!("~/card?{BOLT}&as_of=2"), "~/changes?since=2"] {
        stack.ingest.get(path).await.refused(500, "damaged_history");
    }

    stack.ingest.post("~/damage/accept", json!({ "reason": "no backup" })).await.ok();
    stack.ingest.get("~/summary?as_of=2").await.refused(500, "damaged_history");
}

#[tokio::test]
async fn damage_far_into_a_stream_cuts_it() {
    let stack = Stack::start().await;
    let keys = (0..5_000).map(|n| json!({ "item": format!("{n:04}"), "location": "main" }));
    stack.ingest.send("PATCH", "~/keys", keys.collect()).await.ok();
    stack.db.tamper("DELETE FROM ledger.keys WHERE item = '4999'").await;
    stack.cli(&["export", "summary"]).await.failed(&["cut short"]);
}
