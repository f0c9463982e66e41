//! Reading records back: a movement's revisions, conflicts, double entries, and the records behind a close.

use crate::support::*;

async fn write_each(stack: &Stack, lines: &[&str]) {
    for line in lines {
        stack.write(&[line]).await;
    }
}

/// `id revision quantities`, and for an ended conflict, the revision and commit that ended it.
async fn conflicts(stack: &Stack, query: &str) -> Vec<String> {
    let describe = |conflict: &Value| {
        let mut words = pluck(&json!([conflict]), "id revision");
        words.push(pluck(&conflict["contents"], "quantity").join("/"));
        if let Some(resolution) = conflict.get("resolved_by") {
            words.push(format!("ended by {} in {}", resolution["revision"], resolution["commit"]));
        }
        words.join(" ")
    };
    let list = stack.ingest.get(&format!("~/conflicts{query}")).await.ok();
    list["data"].as_array().unwrap().iter().map(describe).collect()
}

#[tokio::test]
async fn revisions_come_in_pages_that_may_end_within_a_revision() {
    let stack = Stack::start().await;
    stack.write(&["m 1 issue A 2026-01-01 1", "m 1 issue A 2026-01-01 2", "m 1 issue A 2026-01-01 3"]).await;
    stack.write(&["m 7 cancel"]).await;

    let first = stack.ingest.get("~/movements/m?limit=2").await.ok();
    let cursor = first["next"].as_str().unwrap();
    let second = stack.ingest.get(&format!("~/movements/m?limit=2&cursor={cursor}")).await.ok();
    assert_eq!(pluck(&first["revisions"], "revision quantity"), ["1 1", "1 2"]);
    assert_eq!(pluck(&second["revisions"], "revision quantity"), ["1 3", "7 null"]);
    assert_eq!(second["next"], Value::Null);
    assert_eq!(pluck(&json!([first, second]), "revision state"), ["7 cancelled", "7 cancelled"]);
}

#[tokio::test]
async fn a_page_holds_ten_thousand_revisions_unless_told_otherwise() {
    let stack = Stack::start().await;
    let revisions = (1..=10_000).map(|revision| record(&format!("m {revision} cancel")));
    stack.ingest.post("~/movements", revisions.collect()).await.ok();
    stack.write(&["m 10001 issue A 2026-01-01 1"]).await;

    let first = stack.ingest.get("~/movements/m").await.ok();
    assert_eq!(first["revisions"].as_array().unwrap().len(), 10_000);
    let second = stack.ingest.get(&format!("~/movements/m?cursor={}", first["next"].as_str().unwrap())).await.ok();
    assert_eq!(pluck(&second["revisions"], "revision"), ["10001"]);
}

#[tokio::test]
async fn every_conflict_of_a_key_is_listed_however_many_there_are() {
    let stack = Stack::start().await;
    let ids: Vec<_> = (100..220).map(|number| format!("m{number}")).collect();
    let contents = |id| [1, 2].map(|quantity| record(&format!("{id} 1 issue A 2026-01-01 {quantity}")));
    stack.ingest.post("~/movements", ids.iter().flat_map(contents).collect()).await.ok();
    assert_eq!(stack.ingest.list_by_pages("~/conflicts?item=A&location=main", "id", 50).await, ids);
}

#[tokio::test]
async fn an_ended_conflict_is_listed_on_request_with_the_revision_that_ended_it() {
    let stack = Stack::start().await;
    stack.write(&["a 1 issue A 2026-01-01 1", "a 1 issue A 2026-01-01 2"]).await;
    stack.write(&["b 1 issue A 2026-01-01 3", "b 1 issue A 2026-01-01 4"]).await;
    // Commit 3 ends it, and of its two revisions the higher is the one that then applied.
    stack.write(&["a 5 cancel", "a 6 issue A 2026-01-01 9"]).await;
    write_each(&stack, &["a 2 cancel", "a 8 cancel"]).await;

    assert_eq!(conflicts(&stack, "").await, ["b 1 3/4"]);
    assert_eq!(conflicts(&stack, "?include=resolved").await, ["a 1 1/2 ended by 6 in 3", "b 1 3/4"]);
}

#[tokio::test]
async fn an_ended_conflict_names_the_sender_that_ended_it() {
    let stack = Stack::start().await;
    stack.write(&["a 1 issue A 2026-01-01 1", "a 1 issue A 2026-01-01 2"]).await;
    let token = stack.cli(&["token", "create", "clerk", "--role", "write", "--database-url", &stack.db.url]).await.ok();
    let clerk = stack.ingest.with_token(token.trim());
    clerk.post("~/movements", record("a 2 cancel")).await.ok();

    let conflict = &clerk.get("~/conflicts?include=resolved").await.ok()["data"][0];
    assert_eq!(pluck(&conflict["contents"], "sender"), ["null", "null"]);
    assert_eq!(conflict["resolved_by"]["sender"], "clerk");
    assert_eq!(conflict["resolved_by"]["committed_at"], clerk.get("~").await.ok()["committed_at"]);
}

#[tokio::test]
async fn a_content_that_blocked_nothing_is_in_no_conflict() {
    let stack = Stack::start().await;
    write_each(&stack, &["stale 2 cancel", "stale 1 issue A 2026-01-01 1", "stale 1 issue A 2026-01-01 2"]).await;
    stack.write(&["settled 1 issue A 2026-01-01 1", "settled 1 issue A 2026-01-01 2", "settled 2 cancel"]).await;
    stack.write(&["late 1 issue A 2026-01-01 1", "late 1 issue A 2026-01-01 2"]).await;
    write_each(&stack, &["late 2 cancel", "late 1 issue B 2026-01-01 3"]).await;

    assert_eq!(conflicts(&stack, "?include=resolved").await, ["late 1 1/2 ended by 2 in 6"]);
    assert_eq!(conflicts(&stack, "?include=resolved&item=B").await, [""; 0]);
}

#[tokio::test]
async fn the_conflicts_of_one_id_come_in_pages() {
    let stack = Stack::start().await;
    for (id, revision) in [("a", 1), ("a", 2), ("a", 3), ("b", 1)] {
        stack.write(&[&format!("{id} {revision} cancel"), &format!("{id} {revision} issue A 2026-01-01 1")]).await;
    }
    let listed = stack.ingest.list_by_pages("~/conflicts?include=resolved", "id revision", 1).await;
    assert_eq!(listed, ["a 1", "a 2", "a 3", "b 1"]);
}

#[tokio::test]
async fn a_conflict_matches_each_key_that_it_blocks_and_no_other() {
    let stack = Stack::start().await;
    stack.write(&["a 1 transfer A 2026-01-01 1 north", "a 1 issue B@south 2026-01-01 2", "a 1 cancel"]).await;
    for (filter, matches) in [
        ("item=A&location=north", true),
        ("item=B", true),
        ("location=south", true),
        ("item=A&location=south", false),
        ("item=C", false),
    ] {
        for include in ["", "&include=resolved"] {
            let listed = conflicts(&stack, &format!("?{filter}{include}")).await;
            assert_eq!(listed.len(), usize::from(matches), "{filter}{include}");
        }
    }
}

#[tokio::test]
async fn double_entries_are_applying_movements_of_the_same_content() {
    let stack = Stack::start().await;
    let lines = [
        "a 1 issue A 2026-01-01 5",
        "b 1 issue A 2026-01-01 1",
        "c 1 issue A 2026-01-01 1.0",
        "d 4 issue A 2026-01-01 5",
        "e 1 issue A 2026-01-02 5",
        "f 1 issue A 2026-01-02 5",
        "type 1 receipt A 2026-01-01 5",
        "time 1 issue A 2026-01-01T08:00:00 5",
        "north 1 transfer A 2026-01-01 5 north",
        "south 1 transfer A 2026-01-01 5 south",
        "amended 1 issue A 2026-01-01 5",
        "amended 2 issue A 2026-01-01 6",
        "contested 1 issue A 2026-01-01 5",
        "contested 1 cancel",
    ];
    stack.write(&lines).await;
    for limit in [1, 10] {
        let groups = stack.ingest.list_by_pages("~/duplicates", "ids", limit).await;
        assert_eq!(groups, [r#"["a","d"]"#, r#"["b","c"]"#, r#"["e","f"]"#]);
    }
}

#[tokio::test]
async fn explain_names_only_the_records_that_could_move_the_close() {
    let stack = Stack::start().await;
    stack
        .write(&["away 1 receipt A 2026-01-01 1", "gone 1 receipt A 2026-01-01 2", "old 5 receipt A 2026-01-01 4"])
        .await;
    let second = [
        "away 2 receipt B 2026-01-01 1",
        "gone 2 receipt A 2026-01-01 3",
        "gone 3 cancel",
        "old 4 receipt A 2026-01-01 9",
        "later 1 receipt A 2026-01-02 1",
        "arrives 1 transfer A@north 2026-01-01 8 main",
    ];
    stack.write(&second).await;
    stack.write(&["away 3 receipt B 2026-01-01 2", "old 6 receipt A 2026-01-01 5"]).await;

    let why = stack.ingest.get("~/explain?item=A&location=main&day=2026-01-01").await.ok();
    assert_eq!(pluck(&why["history"], "close"), ["7", "12", "13"]);
    assert_eq!(pluck(&why["history"][1]["records"], "id revision"), ["gone 3", "arrives 1", "away 2"]);
    assert_eq!(pluck(&why["history"][2]["records"], "id revision"), ["old 6"]);
}

/// How many rows of `ledger.records` one request reads. A session reports its counts when it ends.
async fn records_read_by(db: &Database, mut ingest: Service, path: &str) -> usize {
    let rows_read = async |ingest: &mut Service| {
        ingest.kill().await;
        db.until_sessions_have_ended().await;
        db.rows_read("ledger.records").await
    };
    let before = rows_read(&mut ingest).await;
    ingest.start_again().await;
    ingest.get(path).await.ok();
    rows_read(&mut ingest).await - before
}

const RECORDS: usize = 200;
const EXPLAIN: &str = "~/explain?item=A&location=main&day=2026-01-01";

/// Stores `RECORDS` records of one id, in commits of `together`, and checks that a request reads each a few times.
async fn assert_linear(path: &str, together: usize, revision: fn(usize) -> usize) {
    let db = Database::new().await;
    let ingest = Service::start("ingest", &db.url, &[]).await;
    let records = Vec::from_iter((0..RECORDS).map(|n| record(&format!("m {} receipt A 2026-01-01 {n}", revision(n)))));
    for commit in records.chunks(together) {
        ingest.post("~/movements", commit.into()).await.ok();
    }
    let read = records_read_by(&db, ingest, path).await;
    assert!((RECORDS..=20 * RECORDS).contains(&read), "{read} rows were read for {RECORDS} records");
}

#[tokio::test]
async fn explain_is_linear_in_an_ids_revisions() {
    assert_linear(EXPLAIN, 1, |n| n + 1).await;
}

#[tokio::test]
async fn explain_is_linear_in_the_contents_of_one_revision() {
    assert_linear(EXPLAIN, RECORDS, |_| 1).await;
}

#[tokio::test]
async fn listing_conflicts_is_linear_in_an_ids_conflicts() {
    assert_linear("~/conflicts?include=resolved&item=A", 2, |n| n / 2 + 1).await;
}
