//! The summary, the card and the counts, with figures worked out by hand.

use super::{BOLT, FIGURES, JANUARY, csv, january, put_document};
use crate::support::floods::{NDJSON, long_notes};
use crate::support::*;

#[tokio::test]
async fn the_summary_has_a_row_for_every_key_moved_or_not() {
    let stack = january().await;
    assert_eq!(
        stack.ingest.list(&format!("~/summary?{JANUARY}"), &format!("item location {FIGURES} status")).await,
        [
            "BOLT main 110 63 30 5 20 -0.5 -2.5 125 ready",
            "BOLT shop 0 0 0 20 5 0 0 15 ready",
            "NUT main 7 0 0 0 0 0 0 7 ready"
        ]
    );
}

#[tokio::test]
async fn a_period_may_be_open_at_either_end() {
    let stack = january().await;
    for (days, figures) in [
        ("", "100 100"),
        ("from=2026-02-01", "125 100"),
        ("to=2025-12-31", "100 110"),
        ("to=0001-01-01", "100 100"),
        ("from=9999-12-31", "100 100"),
    ] {
        assert_eq!(
            stack.ingest.list(&format!("~/summary?{BOLT}&{days}"), "opening closing").await,
            [figures],
            "{days}"
        );
    }
}

#[tokio::test]
async fn the_summary_is_filtered_before_it_is_grouped() {
    let stack = january().await;
    for (query, rows) in [
        ("group_by=item", &["BOLT null 110 140", "NUT null 7 7"][..]),
        ("group_by=location", &["null main 117 132", "null shop 0 15"]),
        ("group_by=location&item=NUT", &["null main 7 7"]),
        ("group_by=item&location=shop", &["BOLT null 0 15"]),
        ("location=main", &["BOLT main 110 125", "NUT main 7 7"]),
        ("item=WASHER", &[]),
    ] {
        let path = format!("~/summary?{JANUARY}&{query}");
        assert_eq!(stack.ingest.list_by_pages(&path, "item location opening closing", 1).await, rows, "{query}");
    }
}

#[tokio::test]
async fn groups_are_whole_across_batches_of_keys() {
    let stack = Stack::start().await;
    let key = |item: &str, n: i32| json!({ "item": item, "location": format!("{n:05}"), "opening": 1 });
    stack.ingest.send("PATCH", "~/keys", (5_000..10_100).map(|n| key("A", n)).collect()).await.ok();
    stack.ingest.send("PATCH", "~/keys", (0..5_001).map(|n| key("B", n)).collect()).await.ok();

    assert_eq!(stack.ingest.list_by_pages("~/summary?group_by=item", "item closing", 1).await, ["A 5100", "B 5001"]);
    let by_location = csv(&stack.ingest, "~/summary?group_by=location").await.text;
    let row = |n| format!("{n:05},{0},0,0,0,0,0,0,{0},ready", if n == 5_000 { 2 } else { 1 });
    assert!(by_location.lines().skip(1).eq((0..10_100).map(row)));
    assert_eq!(csv(&stack.ingest, "~/summary").await.text.lines().count(), 1 + 10_101);
}

#[tokio::test]
async fn a_blocked_key_is_marked_and_leaves_its_conflict_out() {
    let stack = january().await;
    stack.write(&["n1 1 receipt NUT 2026-01-02 3"]).await;
    stack.write(&["n1 1 receipt NUT 2026-01-02 4", "n2 1 issue NUT 2026-01-03 1"]).await;
    let fields = "received issued closing status";
    assert_eq!(stack.ingest.list("~/summary?item=NUT", fields).await, ["0 1 6 blocked"]);
    assert_eq!(stack.ingest.list("~/summary?group_by=location", "status").await, ["blocked", "ready"]);
    assert_eq!(stack.ingest.list("~/card?item=NUT&location=main", "id balance status").await, ["n2 6 blocked"]);

    stack.write(&["n1 2 receipt NUT 2026-01-02 4"]).await;
    for (as_of, row) in [(3, "3 0 10 ready"), (4, "0 1 6 blocked"), (5, "4 1 10 ready")] {
        assert_eq!(stack.ingest.list(&format!("~/summary?item=NUT&as_of={as_of}"), fields).await, [row]);
    }
}

#[tokio::test]
async fn an_earlier_summary_has_the_keys_and_the_openings_of_its_commit() {
    let stack = january().await;
    stack.ingest.send("PATCH", "~/keys", json!({ "item": "NUT", "location": "main", "opening": 8 })).await.ok();
    let page = stack.ingest.get("~/summary?as_of=1").await.ok();
    assert_eq!(pluck(&page["data"], "item location closing"), ["BOLT main 100", "NUT main 7"]);
    assert_eq!(page["commit"], 1);
    assert_eq!(stack.ingest.list("~/summary?as_of=2000-01-01", "item").await, [""; 0]);
}

#[tokio::test]
async fn the_card_has_each_movement_as_it_counts() {
    let stack = january().await;
    stack.write(&["i1 2 issue BOLT 2026-01-30 30", "a1 2 cancel", "z 1 issue BOLT 2026-01-30T12:00:00 1"]).await;
    let rows = [
        "r1 main 50 160",
        "t1 main -20 140",
        "t2 shop 5 145",
        "i1 main -30 115",
        "z main -1 114",
        "c1 main -2 112",
        "r2 main 13 125",
    ];
    for limit in [1, 3, 100] {
        let path = format!("~/card?{BOLT}&{JANUARY}");
        assert_eq!(stack.ingest.list_by_pages(&path, "id location effect balance", limit).await, rows);
    }
}

#[tokio::test]
async fn each_page_of_a_card_brings_its_balance_forward() {
    let stack = january().await;
    let path = format!("~/card?{BOLT}&{JANUARY}&limit=6");
    let first = stack.ingest.get(&path).await.ok();
    let second = stack.ingest.get(&format!("{path}&cursor={}", first["next"].as_str().unwrap())).await.ok();
    let empty = stack.ingest.get(&format!("~/card?{BOLT}&from=2026-03-01")).await.ok();
    assert_eq!(pluck(&json!([first, second, empty]), "opening"), ["110", "112", "100"]);
}

#[tokio::test]
async fn a_page_of_long_rows_ends_at_its_size() {
    let stack = Stack::start().await;
    stack.ingest.post_text("~/movements", NDJSON, long_notes("m", 2_500)).await.ok();
    for path in [format!("~/card?{BOLT}"), "~/changes?since=0".into()] {
        let page = stack.ingest.get(&format!("{path}&limit=10000")).await;
        assert!(page.text.len() < (4 << 20) + 10_000 && page.json["next"].is_string());
        let ids = stack.ingest.list_by_pages(&path, "id", 10_000).await;
        assert!(ids.into_iter().eq((0..2_500).map(|n| format!("m{n:05}"))));
    }
}

#[tokio::test]
async fn a_late_movement_changes_a_counts_variance() {
    let stack = january().await;
    stack
        .write(&["late 1 issue BOLT 2026-01-25 2.5", "c2 1 count NUT 2026-01-31 9", "c3 1 count NUT 2026-02-01 1"])
        .await;
    let fields = "id item expected counted variance";
    let path = format!("~/counts?{JANUARY}");
    assert_eq!(stack.ingest.list_by_pages(&path, fields, 1).await, ["c1 BOLT 112 112 0", "c2 NUT 7 9 2"]);
    assert_eq!(stack.ingest.list(&format!("{path}&as_of=2"), fields).await, ["c1 BOLT 114.5 112 -2.5"]);
    assert_eq!(stack.ingest.list_by_pages("~/counts?item=NUT", fields, 1).await, ["c2 NUT 7 9 2", "c3 NUT 9 1 -8"]);
}

#[tokio::test]
async fn a_documents_lines_show_their_document() {
    let stack = january().await;
    put_document(&stack, 1, &[("1", "receipt", 5), ("2", "receipt", 1), ("3", "count", 12)]).await;
    let card = stack.ingest.list_by_pages("~/card?item=NUT&location=main", "document line balance", 1).await;
    assert_eq!(card, ["DN-1 1 12", "DN-1 2 13", "DN-1 3 12"]);
    assert_eq!(stack.ingest.list("~/counts?item=NUT", "document line variance").await, ["DN-1 3 -1"]);
}

#[tokio::test]
async fn a_faulty_query_names_its_parameter() {
    let stack = january().await;
    let next = stack.ingest.get("~/summary?limit=1").await.ok()["next"].as_str().unwrap().to_owned();
    for (path, parameter) in [
        ("summary?from=2026-02-01&to=2026-01-31", "to"),
        ("summary?group_by=day", "group_by"),
        ("summary?as_of=99", "as_of"),
        ("summary?limit=0", "limit"),
        (&format!("summary?group_by=item&cursor={next}"), "cursor"),
        (&format!("locks?cursor={next}"), "cursor"),
        ("card?item=BOLT", "location"),
        ("changes", "since"),
        ("changes?since=yesterday", "since"),
        ("changes?since=2&as_of=1", "since"),
    ] {
        let path = format!("~/{path}");
        for answer in [stack.ingest.get(&path).await, csv(&stack.ingest, &path).await] {
            assert_eq!(answer.refused(400, "invalid_query")["errors"][0]["field"], parameter, "{path}");
        }
    }
}

#[tokio::test]
async fn a_key_that_nothing_names_has_no_card() {
    let stack = january().await;
    for path in ["~/card?item=bolt&location=main", "~/card?item=BOLT&location=shop&as_of=1"] {
        stack.ingest.get(path).await.refused(404, "key_not_found");
        csv(&stack.ingest, path).await.refused(404, "key_not_found");
    }
}
