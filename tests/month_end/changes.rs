//! What changed after a commit, and the moves of the lock.

use super::{JANUARY, csv, january, put_document};
use crate::support::*;

async fn changes(stack: &Stack, query: &str) -> Vec<String> {
    stack.ingest.list_by_pages(&format!("~/changes?{query}"), "change id", 1).await
}

async fn lock(ingest: &Api, day: Option<&str>) {
    ingest.send("PATCH", "~", json!({ "closed_through": day })).await.ok();
}

async fn admin(stack: &Stack) -> Api {
    let token = stack.cli(&["token", "create", "anna", "--role", "admin", "--database-url", &stack.db.url]).await.ok();
    until("the token is known", async || stack.ingest.get("~").await.status == 401).await;
    stack.ingest.with_token(token.trim())
}

#[tokio::test]
async fn the_filters_match_the_old_content_or_the_new() {
    let stack = january().await;
    stack.write(&["i1 2 issue BOLT 2026-02-12 30", "r1 2 cancel"]).await;
    stack.write(&["i2 2 issue NUT 2026-02-01 25", "b 1 transfer BOLT 2026-03-01 1 north"]).await;
    for (query, rows) in [
        (JANUARY, &["amended i1", "cancelled r1"][..]),
        ("from=2026-02-01&to=2026-02-28", &["amended i1", "amended i2"]),
        ("item=BOLT", &["amended i1", "cancelled r1", "added b", "amended i2"]),
        ("item=NUT", &["amended i2"]),
        ("location=north", &["added b"]),
        ("as_of=3", &["amended i1", "cancelled r1"]),
    ] {
        assert_eq!(changes(&stack, &format!("since=2&{query}")).await, rows, "{query}");
    }
}

#[tokio::test]
async fn what_has_the_same_content_again_is_left_out() {
    let stack = january().await;
    stack.write(&["i1 5 issue BOLT 2026-01-12 31", "x 1 issue BOLT 2026-01-12 1", "never 1 cancel"]).await;
    stack.write(&["i1 6 issue BOLT 2026-01-12 30", "x 2 cancel"]).await;
    stack.write(&["i1 3 issue BOLT 2026-01-12 99"]).await;
    assert_eq!(changes(&stack, "since=2").await, [""; 0]);
    assert_eq!(changes(&stack, "since=3").await, ["amended i1", "cancelled x"]);
    assert_eq!(changes(&stack, "since=4").await, [""; 0]);
}

#[tokio::test]
async fn a_change_is_found_behind_many_lines_that_stayed() {
    let stack = january().await;
    let labels: Vec<_> = (0..600).map(|n| format!("{n:03}")).collect();
    let mut lines: Vec<_> = labels.iter().map(|label| (label.as_str(), "receipt", 1)).collect();
    put_document(&stack, 1, &lines).await;
    lines.pop();
    lines[598].2 = 2;
    put_document(&stack, 2, &lines).await;
    let rows = stack.ingest.list_by_pages("~/changes?since=3", "change document line", 1).await;
    assert_eq!(rows, ["amended DN-1 598", "cancelled DN-1 599"]);
}

#[tokio::test]
async fn a_conflict_is_listed_by_the_day_of_any_of_its_contents() {
    let stack = january().await;
    stack.write(&["i1 1 issue BOLT 2026-03-12 30"]).await;
    assert_eq!(changes(&stack, &format!("since=2&{JANUARY}")).await, ["conflict i1"]);
    stack.write(&["i1 2 issue BOLT 2026-03-12 30"]).await;
    assert_eq!(changes(&stack, &format!("since=3&{JANUARY}")).await, ["resolved i1"]);
}

#[tokio::test]
async fn a_change_has_both_contents_its_sender_and_the_override_in_between() {
    let stack = january().await;
    let anna = admin(&stack).await;
    lock(&anna, Some("2026-01-31")).await;
    anna.post("~/movements?override=misdated", record("i1 2 issue BOLT 2026-02-12 30")).await.ok();
    anna.post("~/movements?changeset=fix", record("i1 3 issue BOLT 2026-02-12 31")).await.ok();
    let rows = anna.get(&format!("~/changes?since=2&{JANUARY}")).await.ok()["data"].clone();
    assert_eq!(pluck(&rows, "id item commit sender override changeset"), ["i1 BOLT 4 anna misdated fix"]);
    let contents = json!([rows[0]["then"], rows[0]["now"]]);
    assert_eq!(pluck(&contents, "revision day quantity"), ["1 2026-01-12 30", "3 2026-02-12 31"]);
}

#[tokio::test]
async fn settings_are_listed_in_the_periods_that_they_change() {
    let stack = january().await;
    let settings = json!([{ "item": "BOLT", "location": "main", "threshold": 5, "threshold_from": "2026-02-10" },
        { "item": "NUT", "location": "main", "opening": -1 }]);
    stack.ingest.send("PATCH", "~/keys", settings).await.ok();
    stack.write(&["x 1 issue BOLT 2026-03-01 1"]).await;
    let items = async |days| stack.ingest.list_by_pages(&format!("~/changes?since=2&{days}"), "change item", 1).await;
    assert_eq!(items(JANUARY).await, ["settings NUT"]);
    assert_eq!(items("from=2026-03-01").await, ["settings BOLT", "settings NUT", "added BOLT"]);
    let text = csv(&stack.ingest, "~/changes?since=2&item=NUT").await.text;
    assert!(text.contains(",7,,[],-1,,[],3,"), "{text}");
}

#[tokio::test]
async fn since_may_be_a_time() {
    let stack = january().await;
    let time = stack.ingest.get("~").await.ok()["committed_at"].as_str().unwrap().to_owned();
    stack.write(&["r1 2 cancel"]).await;
    assert_eq!(changes(&stack, &format!("since={time}")).await, ["cancelled r1"]);
}

#[tokio::test]
async fn each_move_of_the_lock_is_listed_with_its_sender_and_its_commit() {
    let stack = january().await;
    let anna = admin(&stack).await;
    lock(&anna, Some("2026-01-31")).await;
    lock(&anna, None).await;
    anna.post("~/movements", record("r1 2 cancel")).await.ok();
    lock(&anna, Some("2026-02-28")).await;
    let moves = ["2026-01-31 2 anna", "null 2 anna", "2026-02-28 3 anna"];
    let fields = "closed_through commit sender";
    assert_eq!(anna.list_by_pages("~/locks", fields, 1).await, moves);
    assert_eq!(anna.list("~/locks?as_of=2", fields).await, moves[..2]);
    let first_time = anna.list("~/locks", "set_at").await.remove(0);
    assert_eq!(anna.list(&format!("~/locks?as_of={first_time}"), fields).await, moves[..1]);
}
