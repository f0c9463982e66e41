//! An import is held against what the ledger has, before anything is stored.

use itertools::Itertools;

use super::*;

const MARCH: &str = "--sync --source erp --from 2026-03-01 --to 2026-03-31";

/// More rows than one request holds, of which the given one is sent last.
fn large_file(last: &str) -> String {
    format!("{HEADER}{}{last}\n", (0..10_001).map(|n| format!("m{n},receipt,A{},main,2026-03-01,1\n", n % 2)).join(""))
}

#[tokio::test]
async fn a_conflict_or_the_lock_in_a_later_request_stops_the_import_before_the_first() {
    let stack = Stack::start().await;
    stack.example().await;
    import(&stack, "", &large_file("I1,issue,BOLT,main,2026-01-01,30")).await.failed(&[
        "line 10003",
        "conflict",
        "nothing was sent",
    ]);
    stack.ingest.send("PATCH", "~", json!({ "closed_through": "2026-01-31" })).await.ok();
    for last in ["new,issue,BOLT,main,2026-01-31,1", "I1,issue,BOLT,main,2026-02-01,50"] {
        import(&stack, "--revision auto", &large_file(last)).await.failed(&["line 10003", "period_closed"]);
    }
    assert_eq!(stack.ingest.get("~").await.ok()["commit"], 2);
}

#[tokio::test]
async fn an_export_that_was_edited_imports_with_the_flag_that_its_refusal_names() {
    let stack = Stack::start().await;
    stack.example().await;
    let edited = stack.cli(&["export", "movements"]).await.ok().replace(",20,", ",25,");
    import(&stack, "", &edited).await.failed(&["--revision auto"]);
    assert!(import(&stack, "--revision auto", &edited).await.ok().contains("1 applied, 2 duplicate"));
    assert!(import(&stack, "--revision auto", &edited).await.ok().contains("3 duplicate"));
    assert_eq!(stack.stock().await, ["BOLT 75"]);

    let again = edited.replace(",25,", ",26,");
    import(&stack, "--revision auto --strict", &again).await.failed(&["line 3", "--set revision= --revision auto"]);
    import(&stack, "--set revision= --revision auto", &again).await.ok();
    assert_eq!(stack.stock().await, ["BOLT 74"]);
}

#[tokio::test]
async fn a_row_that_sync_cancelled_comes_back_with_the_flag_that_its_refusal_names() {
    let stack = Stack::start().await;
    let file = format!("revision,{HEADER}1,a,receipt,CUP,m,2026-03-02,10\n");
    import(&stack, MARCH, &file).await.ok();
    import(&stack, MARCH, HEADER).await.ok();
    import(&stack, MARCH, &file).await.failed(&["line 2", "stay cancelled", "--set revision="]);
    import(&stack, &format!("{MARCH} --set revision= --revision auto"), &file).await.ok();
    assert_eq!(stack.stock().await, ["CUP@m 10"]);
}

#[tokio::test]
async fn another_sources_id_is_taken_over_only_on_request() {
    let stack = Stack::start().await;
    import(&stack, "--source erp", &format!("{HEADER}1,receipt,CUP,m,2026-03-02,10\n")).await.ok();
    let file = format!("{HEADER}1,receipt,CUP,m,2026-03-02,4\n");
    import(&stack, "--source wms --revision auto", &file).await.failed(&["line 2", "\"erp\"", "--take-over"]);
    import(&stack, "--source wms --revision auto --take-over", &file).await.ok();
    assert_eq!(stack.stock().await, ["CUP@m 4"]);
}

#[tokio::test]
async fn rows_that_share_a_number_go_as_a_document_whose_dropped_line_is_withdrawn() {
    let stack = Stack::start().await;
    let flags = "--column document=Note --set type=receipt --set location=main";
    let file = |rows: &str| format!("Note,item,occurred_at,quantity\n{rows}");
    let first = file("D1,A,2026-03-02,1\nD2,A,2026-03-03,10\nD1,B,2026-03-02,2\nD1,C,2026-03-02,3\n");
    assert!(
        import(&stack, &format!("{flags} --source erp"), &first)
            .await
            .ok()
            .contains("4 rows as 2 documents: 2 applied")
    );
    assert!(import(&stack, flags, &first).await.ok().contains("2 duplicate"));

    let second = file("D1,B,2026-03-02,2\nD1,C,2026-03-02,3\n");
    import(&stack, flags, &second).await.failed(&["line 2", "conflict"]);
    import(&stack, &format!("{flags} {MARCH}"), &second).await.ok();
    assert_eq!(stack.ingest.list("~/documents", "id state line_count").await, ["D1 applied 2", "D2 cancelled 0"]);
    assert_eq!(stack.stock().await, ["A 0", "B 2", "C 3"]);
    stack.passes().await;
}

#[tokio::test]
async fn a_lookup_gives_the_highest_revision_of_each_stored_id() {
    let stack = Stack::start().await;
    stack.write(&["a 1 receipt A 2026-01-01 1", "a 3 cancel", "b 1 receipt B 2026-01-01 1", "b 1 cancel"]).await;
    let found = stack.ingest.post("~/lookups", json!({ "movements": ["a", "b", "c"], "documents": ["a"] })).await.ok();
    assert_eq!(pluck(&found["movements"], "state"), ["cancelled", "conflict"]);
    assert_eq!(found["movements"][0]["record"]["revision"], 3);
    assert_eq!(found["documents"], json!([]));
    stack.ingest.post("~/lookups", json!({ "movements": vec!["a"; 1_001] })).await.refused(413, "too_large");
}
