//! Changesets, and undoing them.

use itertools::Itertools;
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

use crate::support::*;

async fn revert(ingest: &Api, name: &str, query: &str) -> Answer {
    ingest.post(&format!("~/changesets/{name}/revert?{query}"), json!({ "reason": "the wrong file" })).await
}

fn counts(reverted: Value) -> String {
    pluck(&json!([reverted]), "movements documents settings skipped_count").remove(0)
}

/// What the ledger says now, but for the keys themselves, which are never withdrawn, and a shortage's first figures.
async fn results(ingest: &Api) -> Vec<Value> {
    let mut lines = ingest.lines("~/snapshot").await;
    let is_bare_key = |line: &Value| {
        line["kind"] == "key" && pluck(&json!([line]), "opening threshold threshold_changes") == ["0 null []"]
    };
    lines.retain(|line| line["kind"] != "position" && !is_bare_key(line));
    for shortage in lines.iter_mut().filter(|line| line["kind"] == "shortage") {
        shortage["close"].take();
        shortage["threshold"].take();
    }
    lines
}

/// The worked example and a document, and then a changeset `wrong` that touches one of everything.
async fn with_a_wrong_changeset() -> (Stack, Vec<Value>) {
    let stack = Stack::start().await;
    stack.example().await;
    stack.put_document("D", 1, &["1 receipt NUT 5", "2 receipt PIN 5"]).await;
    let before = results(&stack.ingest).await;
    let wrong = records(&["I1 2 issue BOLT 2026-01-01 5", "I2 2 cancel", "new 1 issue BOLT 2026-02-01 9"]);
    stack.ingest.post("~/movements?changeset=wrong", wrong).await.ok();
    for id in ["D", "E"] {
        let path = format!("~/documents/{id}?changeset=wrong");
        stack.ingest.send("PUT", &path, document(2, &["1 receipt NUT 6", "3 issue NUT 1"])).await.ok();
    }
    let settings = json!([{ "item": "BOLT", "location": "main", "opening": 1 }, { "item": "NUT", "location": "main", "threshold": 50 }]);
    stack.ingest.send("PATCH", "~/keys?changeset=wrong", settings).await.ok();
    (stack, before)
}

#[tokio::test]
async fn a_revert_puts_everything_back_in_one_commit_and_deletes_nothing() {
    let (stack, before) = with_a_wrong_changeset().await;
    let reverted = revert(&stack.ingest, "wrong", "").await.ok();
    assert_eq!((&reverted["commit"], &reverted["changeset"]), (&json!(8), &json!("revert:wrong")));
    assert_eq!(counts(reverted), "3 2 2 0");
    assert_eq!(results(&stack.ingest).await, before);
    let revisions = stack.ingest.get("~/movements/new").await.ok()["revisions"].take();
    assert_eq!(pluck(&revisions, "type changeset note"), ["issue wrong null", "cancel revert:wrong the wrong file"]);
    assert_eq!(
        stack
            .ingest
            .list_by_pages("~/changesets", "name records documents settings first_commit reverts reverted_by", 1)
            .await,
        ["revert:wrong 3 2 2 8 wrong null", "wrong 3 2 2 4 null revert:wrong"]
    );
    stack.passes().await;
}

#[tokio::test]
async fn a_dry_run_and_a_repeat_store_nothing() {
    let (stack, _) = with_a_wrong_changeset().await;
    assert_eq!(counts(revert(&stack.ingest, "wrong", "dry_run=true").await.ok()), "3 2 2 0");
    assert_eq!(stack.ingest.get("~").await.ok()["commit"], 7);
    revert(&stack.ingest, "wrong", "").await.ok();
    assert_eq!(counts(revert(&stack.ingest, "wrong", "").await.ok()), "0 0 0 0");
    assert_eq!(stack.ingest.get("~").await.ok()["commit"], 8);
    revert(&stack.ingest, "other", "").await.refused(404, "changeset_not_found");
}

#[tokio::test]
async fn a_revert_can_be_reverted() {
    let (stack, before) = with_a_wrong_changeset().await;
    let wrong = results(&stack.ingest).await;
    revert(&stack.ingest, "wrong", "changeset=wrong").await.refused(400, "invalid_query");
    revert(&stack.ingest, "wrong", "changeset=undo").await.ok();
    revert(&stack.ingest, "undo", "").await.ok();
    assert_eq!(results(&stack.ingest).await, wrong);
    revert(&stack.ingest, "wrong", "").await.ok();
    assert_eq!(results(&stack.ingest).await, before);
}

#[tokio::test]
async fn what_was_changed_again_stops_the_revert_unless_it_is_skipped() {
    let (stack, _) = with_a_wrong_changeset().await;
    stack.write(&["I1 3 issue BOLT 2026-01-01 7"]).await;
    stack.put_document("E", 3, &["1 receipt PIN 1"]).await;
    stack.ingest.send("PATCH", "~/keys", json!({ "item": "BOLT", "location": "main", "opening": 2 })).await.ok();

    let problem = revert(&stack.ingest, "wrong", "").await.refused(409, "changed_since");
    assert_eq!(problem["errors"].as_array().unwrap().len(), 3);
    stack.cli(&["revert", "wrong"]).await.failed(&[
        "movement \"I1\"",
        "document \"E\"",
        "BOLT at main",
        "--skip-changed",
    ]);
    assert_eq!(stack.ingest.get("~").await.ok()["commit"], 10);

    let reverted = stack.cli(&["revert", "wrong", "--skip-changed", "--json"]).await.json();
    assert_eq!(pluck(&reverted["skipped"], "kind id"), ["document E", "movement I1", "settings null"]);
    assert_eq!(stack.stock().await, ["BOLT 25", "NUT 5", "PIN 6"]);
}

#[tokio::test]
async fn a_revert_respects_the_lock() {
    let (stack, before) = with_a_wrong_changeset().await;
    stack.ingest.send("PATCH", "~", json!({ "closed_through": "2026-01-31" })).await.ok();
    stack.cli(&["revert", "wrong"]).await.failed(&["period_closed", "--override"]);
    assert_eq!(stack.ingest.get("~").await.ok()["commit"], 7);
    stack.cli(&["revert", "wrong", "--override", "audit"]).await.ok();
    assert_eq!(results(&stack.ingest).await, before);
}

#[tokio::test]
async fn a_large_import_is_reverted_whole_or_not_at_all() {
    let stack = Stack::start().await;
    let row = |n| format!("m{n},receipt,item{:02},main,2026-0{}-01,1\n", n / 1_000, if n < 11_999 { 2 } else { 1 });
    let file = format!("id,type,item,location,occurred_at,quantity\n{}", (0..12_000).map(row).join(""));
    let report = run(&mut stack.command(&["import", "--json"]), file.as_bytes()).await.json();
    let name = report["changeset"].as_str().unwrap();

    stack.ingest.send("PATCH", "~", json!({ "closed_through": "2026-01-31" })).await.ok();
    revert(&stack.ingest, name, "").await.refused(409, "period_closed");
    assert_eq!(stack.ingest.get("~").await.ok()["records"], 12_000);
    stack.ingest.send("PATCH", "~", json!({ "closed_through": null })).await.ok();
    assert_eq!(counts(revert(&stack.ingest, name, "").await.ok()), "12000 0 0 0");
    assert_eq!(results(&stack.ingest).await, [Value::Null; 0]);
}

#[tokio::test]
async fn the_right_file_imports_after_the_wrong_one_is_reverted() {
    let stack = Stack::start().await;
    let import = async |rows: &str| {
        let file = format!("id,type,item,location,occurred_at,quantity\n{rows}");
        run(&mut stack.command(&["import"]), file.as_bytes()).await.ok()
    };
    let printed =
        import("a,receipt,BOLT,main,2026-01-01,1\nb,receipt,NUT,main,2026-01-01,20\nc,receipt,PIN,main,2026-01-01,3\n")
            .await;
    let name = printed.split([' ', ',']).find(|word| word.starts_with("import-")).unwrap();
    assert!(stack.cli(&["revert", name]).await.ok().starts_with("Put back 3 movements"));

    let right = "a,receipt,BOLT,main,2026-01-01,1\nb,receipt,NUT,main,2026-01-01,2\n";
    assert!(import(right).await.contains("2 applied"));
    assert!(!import(right).await.contains("changeset"), "nothing is stored the second time");
    assert!(stack.cli(&["revert", name]).await.ok().starts_with("Nothing"));
    assert_eq!(stack.stock().await, ["BOLT 1", "NUT 2", "PIN 0"]);
}

#[tokio::test]
async fn after_a_revert_the_highest_of_a_requests_revisions_applies_in_either_order() {
    let stack = Stack::start().await;
    let wrong = records(&["a 1 receipt A 2026-01-01 1", "b 1 receipt B 2026-01-01 1"]);
    stack.ingest.post("~/movements?changeset=wrong", wrong).await.ok();
    revert(&stack.ingest, "wrong", "").await.ok();
    let right = records(&[
        "a 1 receipt A 2026-01-01 5",
        "a 2 receipt A 2026-01-01 7",
        "b 2 receipt B 2026-01-01 7",
        "b 1 receipt B 2026-01-01 5",
    ]);
    stack.ingest.post("~/movements?on_reverted=apply", right).await.ok();
    assert_eq!(stack.stock().await, ["A 7", "B 7"]);
}

#[tokio::test]
async fn a_record_older_than_what_a_revert_put_back_stays_stale() {
    let stack = Stack::start().await;
    stack.write(&["a 5 receipt A 2026-01-01 5"]).await;
    stack.ingest.post("~/movements?changeset=wrong", record("a 6 receipt A 2026-01-01 6")).await.ok();
    revert(&stack.ingest, "wrong", "").await.ok();
    let written = stack.ingest.post("~/movements?on_reverted=apply", record("a 1 receipt A 2026-01-01 1")).await.ok();
    assert_eq!(written["results"][0]["outcome"], "stale");
}

/// Sends a few random writes. Revisions rise with `round`, so that there is no conflict, and some are stale.
async fn write_at_random(ingest: &Api, random: &mut Xoshiro256PlusPlus, round: i64) {
    let kinds = ["receipt", "issue", "count", "cancel"];
    for step in 0..6 {
        let revision = if random.random_range(0..5) == 0 { 1 + round * 6 + step } else { 100 + round * 10 + step };
        let item = ["BOLT", "NUT"][random.random_range(0..2)];
        let day = format!("2026-0{}-01", random.random_range(1..6));
        let id = random.random_range(0..4);
        let quantity = random.random_range(0..9);
        let (method, path, body) = match random.random_range(0..5) {
            0 => ("PATCH", "keys".into(), json!({ "item": item, "location": "main", "opening": quantity })),
            1 => (
                "PATCH",
                "keys".into(),
                json!({ "item": item, "location": "main", "threshold": quantity, "threshold_from": day }),
            ),
            2 => {
                let line = format!("{} receipt {item} {quantity}", random.random_range(0..3));
                (
                    "PUT",
                    format!("documents/{}", id % 2),
                    document(revision, &[&line, "last issue PIN 1"][..random.random_range(0..3)]),
                )
            }
            _ => {
                let kind = kinds[random.random_range(0..4)];
                ("POST", "movements".into(), record(&format!("{id} {revision} {kind} {item} {day} {quantity}")))
            }
        };
        ingest.send(method, &format!("~/{path}?changeset={round}"), body).await.ok();
    }
}

#[tokio::test]
async fn reverting_random_changesets_from_the_last_restores_each_earlier_result() {
    let stack = Stack::start().await;
    for seed in 0..12 {
        let ledger = format!("seed-{seed}");
        let ingest = stack.ingest.on(&ledger);
        ingest.send("PUT", "~", json!({})).await.ok();
        let mut random = Xoshiro256PlusPlus::seed_from_u64(seed);
        let mut earlier = Vec::new();
        for round in 0..4 {
            earlier.push((round, results(&ingest).await));
            write_at_random(&ingest, &mut random, round).await;
        }
        for (round, before) in earlier.into_iter().rev() {
            revert(&ingest, &round.to_string(), "").await.ok();
            assert_eq!(results(&ingest).await, before, "seed {seed}, round {round}");
        }
        stack.verify(&["--ledger", &ledger], "PASS").await;
    }
}
