//! Documents, which are revised whole.

use itertools::Itertools;

use crate::support::*;

fn outcome(written: Value) -> String {
    pluck(&written["results"], "id revision outcome").join(", ")
}

#[tokio::test]
async fn only_the_highest_revisions_lines_stand_in_whatever_order_they_came() {
    let stack = Stack::start().await;
    let revisions: [(i64, &[&str]); 3] = [
        (1, &["1 receipt BOLT 1", "2 receipt NUT 2"]),
        (3, &["1 receipt BOLT 10", "3 receipt PIN 30"]),
        (2, &["1 receipt BOLT 100", "4 receipt WASHER 400"]),
    ];
    for (number, order) in revisions.iter().permutations(3).enumerate() {
        for (revision, lines) in order {
            stack.put_document(&format!("D{number}"), *revision, lines).await;
        }
    }
    assert_eq!(stack.stock().await, ["BOLT 60", "NUT 0", "PIN 180", "WASHER 0"]);
    let read = stack.ingest.get("~/documents/D0").await.ok();
    assert_eq!(pluck(&read["lines"], "line item quantity"), ["1 BOLT 10", "3 PIN 30"]);
    assert_eq!(pluck(&read["revisions"], "revision commit"), ["1 1", "2 3", "3 2"]);
    assert_eq!(pluck(&read["revisions"][1]["lines"], "line item"), ["1 BOLT", "4 WASHER"]);
    stack.passes().await;
    stack.cli(&["replay", "--into", "copy"]).await.ok();
    assert_eq!(stack.ingest.on("copy").list("~/documents", "revision line_count").await, ["3 2"; 6]);
}

#[tokio::test]
async fn two_contents_at_one_revision_block_every_key_that_either_names() {
    let stack = Stack::start().await;
    stack.put_document("D", 1, &["1 receipt BOLT 1", "2 receipt NUT 2"]).await;
    assert_eq!(outcome(stack.put_document("D", 1, &["2 receipt NUT 2", "1 receipt BOLT 1"]).await), "D 1 duplicate");
    let other = ["1 receipt BOLT 1", "3 receipt PIN 3"];
    stack.ingest.send("PUT", "~/documents/D?on_conflict=reject", document(1, &other)).await.refused(409, "conflict");

    let written = stack.put_document("D", 1, &other).await;
    assert_eq!(written["results"][0]["outcome"], "conflict");
    assert_eq!(stack.viewed("~/keys", "item status").await, ["BOLT blocked", "NUT blocked", "PIN blocked"]);
    let read = stack.ingest.get("~/documents/D").await.ok();
    assert_eq!((&read["state"], &read["lines"]), (&json!("conflict"), &json!([])));
    assert_eq!(pluck(&read["revisions"][1]["lines"], "item"), ["BOLT", "PIN"]);
    stack.verify(&[], "BLOCKED").await;

    stack.put_document("D", 2, &other).await;
    assert_eq!(stack.stock().await, ["BOLT 1", "NUT 0", "PIN 3"]);
    stack.passes().await;
}

#[tokio::test]
async fn a_cancellation_may_come_first_and_a_higher_revision_brings_the_document_back() {
    let stack = Stack::start().await;
    let cancelled = stack.ingest.post("~/documents/D/cancellations", json!({ "revision": 2 })).await.ok();
    assert_eq!(outcome(cancelled), "D 2 applied");
    assert_eq!(outcome(stack.put_document("D", 1, &["1 receipt BOLT 1"]).await), "D 1 stale");
    assert_eq!(stack.ingest.list("~/documents?from=2026-01-05", "id state").await, ["D cancelled"]);
    assert_eq!(stack.stock().await, ["BOLT 0"]);
    stack.put_document("D", 3, &["1 transfer BOLT 4 north"]).await;
    assert_eq!(stack.stock().await, ["BOLT -4", "BOLT@north 4"]);
    stack.ingest.get("~/documents/other").await.refused(404, "document_not_found");
    stack.passes().await;
}

#[tokio::test]
async fn a_line_shows_its_document_and_is_out_of_a_plain_ids_reach() {
    let stack = Stack::start().await;
    stack.put_document("D", 1, &["1 receipt BOLT 5"]).await;
    assert_eq!(stack.ingest.list("~/movements", "id document line").await, ["D\t1 D 1"]);
    let explained = stack.ingest.get("~/explain?item=BOLT&location=main&day=2026-01-05").await.ok();
    assert_eq!(pluck(&explained["movements"], "document line"), ["D 1"]);
    assert_eq!(pluck(&stack.ingest.get("~/movements/D%091").await.ok()["revisions"], "document"), ["D"]);

    let cancel = json!({ "revision": 2 });
    stack.ingest.post("~/movements/D%091/cancellations", cancel).await.refused(409, "document_line");
    stack.ingest.post("~/movements", record("D\t1 2 cancel")).await.refused(422, "invalid_records");
    let duplicate = json!({ "action": "duplicate", "movement": "D\t1" });
    stack.ingest.post("~/reruns", duplicate).await.refused(409, "document_line");
    stack.write(&["D 2 cancel", "D/1 2 cancel", "D#1 2 cancel", "1 2 cancel"]).await;
    assert_eq!(stack.stock().await, ["BOLT 5"]);
    stack.passes().await;
}

#[tokio::test]
async fn a_faulty_line_is_named_and_keeps_the_whole_document_out() {
    let stack = Stack::start().await;
    let mut faulty = document(1, &["1 receipt BOLT 1", "1 receipt NUT 1", "2 issue NUT x", "3 cancel NUT 1"]);
    faulty["lines"].as_array_mut().unwrap().push(json!(7));
    let problem = stack.ingest.send("PUT", "~/documents/D", faulty.clone()).await.refused(422, "invalid_records");
    assert_eq!(pluck(&problem["errors"], "field"), ["lines[1].line", "lines[2].quantity", "lines[3].type", "lines[4]"]);
    let problem = stack.ingest.send("PUT", "~/documents/D", json!({})).await.refused(422, "invalid_records");
    assert_eq!(pluck(&problem["errors"], "field"), ["revision", "lines"]);

    let set_aside = stack.ingest.send("PUT", "~/documents/D?on_invalid=quarantine", faulty).await.ok();
    assert_eq!(outcome(set_aside), "D null quarantined");
    assert_eq!(stack.ingest.get("~").await.ok()["records"], 0);
}

#[tokio::test]
async fn the_options_of_other_writes_apply() {
    let stack = Stack::start().await;
    let put = async |query: &str, quantity: i64| {
        let mut body = document(0, &[&format!("1 receipt BOLT {quantity}")]);
        body["revision"].take();
        stack.ingest.send("PUT", &format!("~/documents/D?revision=auto{query}"), body).await
    };
    assert_eq!(put("&dry_run=true&include=events", 5).await.ok()["events"][0]["cause"]["id"], "D\t1");
    for (quantity, expected) in [(5, "D 1 applied"), (5, "D 1 duplicate"), (6, "D 2 applied")] {
        assert_eq!(outcome(put("", quantity).await.ok()), expected);
    }
    stack.ingest.send("PATCH", "~", json!({ "closed_through": "2026-01-31" })).await.ok();
    put("", 7).await.refused(409, "period_closed");
    stack.ingest.post("~/documents/D/cancellations", json!({ "revision": 9 })).await.refused(409, "period_closed");
    assert_eq!(outcome(put("&override=audit", 7).await.ok()), "D 3 applied");
}

#[tokio::test]
async fn documents_and_their_revisions_come_in_pages() {
    let stack = Stack::start().await;
    let lines = (0..6_000).map(|label| format!("{label} receipt BOLT 1")).collect_vec();
    let lines = lines.iter().map(String::as_str).collect_vec();
    stack.put_document("large", 1, &lines).await;
    stack.put_document("large", 2, &lines[1..]).await;
    let first = stack.ingest.get("~/documents/large").await.ok();
    assert_eq!(pluck(&first["revisions"], "revision"), ["1"]);
    let second = stack.ingest.get(&format!("~/documents/large?cursor={}", first["next"].as_str().unwrap())).await.ok();
    assert_eq!((pluck(&second["revisions"], "revision"), &second["next"]), (vec!["2".into()], &Value::Null));

    let named = |id: &str| {
        let mut body = document(1, &["1 receipt NUT 1"]);
        body["id"] = json!(id);
        body["reference"] = json!(format!("order {id}"));
        body
    };
    assert_eq!(
        outcome(stack.ingest.post("~/documents", json!([named("b"), named("a")])).await.ok()),
        "b 1 applied, a 1 applied"
    );
    assert_eq!(stack.ingest.list_by_pages("~/documents", "id line_count", 2).await, ["a 1", "b 1", "large 5999"]);
    assert_eq!(stack.ingest.list("~/documents?reference=order%20b", "id").await, ["b"]);
    assert_eq!(stack.ingest.list("~/movements?reference=order%20b", "document").await, ["b"]);
    stack.passes().await;
}

#[tokio::test]
async fn verify_finds_a_line_that_was_not_withdrawn() {
    let stack = Stack::start().await;
    stack.put_document("D", 1, &["1 receipt BOLT 1", "2 receipt NUT 2"]).await;
    stack.db.execute("UPDATE ledger.documents SET line_ids = ARRAY[line_ids[1]], line_variants = '{0}'").await;
    assert_eq!(pluck(&stack.verify(&[], "DRIFT").await["drift"], "item"), ["NUT"]);
}

#[tokio::test]
async fn cancelled_movements_are_listed_on_request_with_their_last_content() {
    let stack = Stack::start().await;
    let mut lines =
        records(&["a 1 issue BOLT 2026-01-01 1", "a 2 issue BOLT 2026-01-01 2", "b 1 issue BOLT 2026-01-02 3"]);
    for line in lines.as_array_mut().unwrap() {
        line["reference"] = json!("SO-1");
    }
    stack.ingest.post("~/movements", lines).await.ok();
    stack.write(&["a 3 cancel", "never 1 cancel", "c 1 issue BOLT 2026-01-03 1", "c 1 cancel"]).await;
    assert_eq!(stack.ingest.list("~/movements?reference=SO-1", "id").await, ["b"]);
    for path in ["~/movements?reference=SO-1&include=cancelled", "~/movements?include=cancelled"] {
        assert_eq!(stack.ingest.list_by_pages(path, "id quantity cancelled", 1).await, ["a 2 true", "b 3 null"]);
    }
}

#[tokio::test]
async fn a_short_request_that_replaces_too_many_stored_lines_is_refused() {
    let stack = Stack::start().await;
    let lines: Vec<_> = (0..7_600).map(|line| format!("{line} receipt NUT 1")).collect();
    let lines: Vec<_> = lines.iter().map(String::as_str).collect();
    let ids = ["A", "B", "C", "D"];
    for id in ids {
        stack.put_document(id, 1, &lines).await;
    }
    let cancellations = ids.map(|id| json!({ "id": id, "revision": 2, "lines": [] }));
    stack.ingest.post("~/documents", json!(cancellations)).await.refused(422, "too_much_work");
    stack.ingest.post("~/documents", json!(cancellations[..1])).await.ok();
}

#[tokio::test]
async fn a_conflicts_reply_names_the_keys_that_only_the_stored_content_has() {
    let stack = Stack::start().await;
    stack.put_document("D", 1, &["1 receipt NUT 1", "2 receipt PIN 1"]).await;
    let written = stack.ingest.send("PUT", "~/documents/D", document(1, &["1 receipt NUT 1"])).await.ok();
    assert_eq!(pluck(&written["blocked"], "item"), ["NUT", "PIN"]);
}
