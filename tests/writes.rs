//! Writing to ingest, and reading back what it stored.

use futures_util::future::join_all;
use support::workload::Workload;

use crate::support::{self, *};

#[tokio::test]
async fn an_amendment_withdraws_the_alert_and_a_cancellation_the_day() {
    let stack = Stack::start().await;
    stack.example().await;
    assert_eq!(stack.viewed("~/alerts", "day close threshold version").await, ["2026-01-01 50 60 2"]);

    let mut amendment = Stack::correction();
    amendment.as_object_mut().unwrap().remove("id");
    let written = stack.ingest.post("~/movements/I1/amendments?include=events", amendment).await.ok();
    let events = [
        "7 balance.stated 2026-01-01 70",
        "8 balance.stated 2026-01-02 50",
        "9 balance.stated 2026-01-03 100",
        "10 alert.withdrawn 2026-01-01 null",
        "11 alert.raised 2026-01-02 50",
        "12 recovery.stated 2026-01-03 100",
    ];
    assert_eq!(pluck(&written["events"], "sequence type day close"), events);
    assert_eq!(written["events"][3]["cause"], json!({ "kind": "movement", "id": "I1", "revision": 2 }));
    assert_eq!(pluck(&json!([written]), "commit sequence more_events blocked"), ["3 12 false []"]);
    assert_eq!(stack.relay.get("~/events?after=6").await.ok()["data"], written["events"]);

    stack.ingest.post("~/movements/R3/cancellations", json!({ "revision": 2, "note": "never came" })).await.ok();
    assert_eq!(stack.viewed("~/balances", "day close").await, ["2026-01-01 70", "2026-01-02 50"]);
    assert_eq!(
        stack.viewed("~/alerts?include=withdrawn", "day withdrawn").await,
        ["2026-01-01 true", "2026-01-02 null"]
    );
    assert_eq!(stack.viewed("~/shortages", "item close threshold").await, ["BOLT 50 60"]);
    assert_eq!(
        stack.ingest.list_by_pages("~/balances?item=BOLT&location=main", "day close", 1).await,
        ["2026-01-01 70", "2026-01-02 50"]
    );

    let movement = stack.ingest.get("~/movements/R3").await.ok();
    assert_eq!(
        pluck(&movement["revisions"], "revision type commit note"),
        ["1 receipt 2 null", "2 cancel 4 never came"]
    );
    assert_eq!(movement["state"], "cancelled");
}

#[tokio::test]
async fn a_dry_run_answers_as_the_write_would_and_a_repeat_makes_no_commit() {
    let stack = Stack::start().await;
    stack.example().await;
    let summary = |written: Value| {
        (pluck(&written["events"], "sequence type close"), written["commit"].clone(), written["results"].clone())
    };
    let rehearsed =
        summary(stack.ingest.post("~/movements?include=events&dry_run=true", Stack::correction()).await.ok());
    assert_eq!(stack.ingest.get("~").await.ok()["commit"], 2);
    assert_eq!(summary(stack.ingest.post("~/movements?include=events", Stack::correction()).await.ok()), rehearsed);

    let again = stack.write(&["I1 2 issue BOLT 2026-01-01 30.0"]).await;
    assert_eq!((pluck(&again["results"], "outcome"), &again["commit"]), (vec!["duplicate".into()], &json!(3)));
    assert_eq!(
        stack.ingest.send("PATCH", "~/keys", json!({ "item": "BOLT", "location": "main", "opening": 100 })).await.ok()
            ["commit"],
        3
    );
    let quiet = stack.write(&["I1 3 issue BOLT 2026-01-01 30"]).await;
    assert_eq!((&quiet["commit"], &quiet["sequence"]), (&json!(4), &json!(12)));
    stack.passes().await;
}

#[tokio::test]
async fn a_conflict_blocks_its_keys_until_a_higher_revision() {
    let stack = Stack::start().await;
    stack.example().await;
    let clash = record("I1 1 transfer BOLT 2026-01-01 5 north");
    stack.ingest.post("~/movements?on_conflict=reject", clash.clone()).await.refused(409, "conflict");
    assert_eq!(pluck(&stack.ingest.post("~/movements", clash).await.ok()["blocked"], "location"), ["main", "north"]);
    assert_eq!(pluck(&stack.write(&["R4 1 receipt BOLT 2026-01-04 1"]).await["blocked"], "location"), ["main"]);
    assert_eq!(stack.write(&["N1 1 receipt NUT 2026-01-04 1"]).await["blocked"], json!([]));

    assert_eq!(stack.viewed("~/balances?item=BOLT", "close status").await, ["50 blocked", "30 blocked", "80 blocked"]);
    assert_eq!(
        stack.viewed("~/stock?on=2026-01-02", "item location close low").await,
        ["BOLT main 30 null", "BOLT north 0 null", "NUT main 0 false"]
    );
    assert_eq!(stack.ingest.list_by_pages("~/keys?item=BOLT", "status conflicts", 1).await, [r#"blocked ["I1"]"#; 2]);
    let conflicts = stack.ingest.get("~/conflicts?location=north").await.ok();
    assert_eq!(pluck(&conflicts["data"][0]["contents"], "type quantity"), ["issue 50", "transfer 5"]);

    assert_eq!(stack.write(&["I1 2 issue BOLT 2026-01-01 30"]).await["blocked"], json!([]));
    assert_eq!(
        stack.viewed("~/balances?item=BOLT", "close status").await,
        ["70 ready", "50 ready", "100 ready", "101 ready"]
    );
    assert_eq!(stack.ingest.list("~/conflicts", "id").await, [""; 0]);
}

#[tokio::test]
async fn ndjson_and_csv_and_odd_names_and_long_numbers_arrive_unchanged() {
    let stack = Stack::start().await;
    let ndjson = r#"{"id":" A/B #4 ","type":"receipt","item":"Größe 5","location":"00123","occurred_at":"2026-01-01 09:30:00","quantity":999999999999999.999999999,"source":"erp","reference":"PO 1"}"#;
    stack.ingest.post_text("~/movements", "application/x-ndjson", format!("{ndjson}\r\n\r\n")).await.ok();
    let csv = "Id;Item;Location;Occurred At;Quantity\nb;Gro\u{308}ße 5;00123;31/01/2026;0,000000001\n";
    stack.ingest.post_text("~/movements", "text/csv", csv).await.ok();
    Answer::to(
        stack
            .ingest
            .request("PATCH", "~/keys")
            .header("content-type", "text/csv")
            .body("item,location,threshold\n'; --,x,5"),
    )
    .await
    .ok();

    let closes = ["Größe 5 00123 999999999999999.999999999", "Größe 5 00123 1000000000000000"];
    assert_eq!(stack.viewed("~/balances", "item location close").await, closes);
    assert_eq!(stack.viewed("~/shortages", "item").await, ["'; --"]);
    assert_eq!(
        stack.ingest.get("~/movements/A%2FB%20%234").await.ok()["revisions"][0]["occurred_at"],
        "2026-01-01T09:30:00Z"
    );
    assert_eq!(stack.ingest.list("~/movements?source=erp&reference=PO+1", "id").await, ["A/B #4"]);
    assert_eq!(stack.ingest.list_by_pages("~/movements", "id", 1).await, ["A/B #4", "b"]);
    assert_eq!(stack.ingest.list("~/movements?from=2026-01-02&to=2026-01-31", "id type").await, ["b adjustment"]);
}

#[tokio::test]
async fn a_ledger_is_isolated_and_its_zone_is_fixed_by_its_first_commit() {
    let stack = Stack::start().await;
    let tokyo = stack.ingest.on("tokyo");
    tokyo.post("~/movements", Stack::correction()).await.refused(404, "ledger_not_found");
    assert_eq!(tokyo.send("PUT", "~", json!({})).await.status, 201);
    assert_eq!(tokyo.send("PUT", "~", json!({ "time_zone": "Asia/Tokyo" })).await.status, 200);
    tokyo.post("~/movements", record("a 1 receipt BOLT 2026-01-01T20:00:00Z 1")).await.ok();
    tokyo.send("PUT", "~", json!({ "time_zone": "UTC" })).await.refused(409, "time_zone_fixed");

    assert_eq!(stack.view.on("tokyo").list("~/balances?min_sequence=2", "day").await, ["2026-01-02"]);
    assert_eq!(stack.viewed("~/balances", "day").await, [""; 0]);
    assert_eq!(
        stack.ingest.list_by_pages("/v1/ledgers", "name time_zone commit", 1).await,
        ["default UTC 0", "tokyo Asia/Tokyo 1"]
    );
    assert_eq!(stack.view.list_by_pages("/v1/ledgers", "name time_zone", 1).await, ["default UTC", "tokyo Asia/Tokyo"]);
}

#[tokio::test]
async fn two_ingests_on_the_same_keys_leave_no_gap_and_agree_with_the_oracle() {
    let stack = Stack::start().await;
    let other = Service::start("ingest", &stack.db.url, &[]).await;
    let ingests = [&stack.ingest.api, &other.api];
    join_all((0..16).map(async |seed| Workload::new(seed).write(ingests[seed as usize % 2], 30).await)).await;

    let head = stack.ingest.get("~").await.ok();
    let sequences = stack.relay.list_by_pages("~/events", "sequence", 700).await;
    assert_eq!(
        sequences,
        (1..=head["sequence"].as_i64().unwrap()).map(|sequence| sequence.to_string()).collect::<Vec<_>>()
    );
    assert_eq!(stack.db.count("ledger.commits").await, head["commit"]);
    stack.passes().await;
}

#[tokio::test]
async fn requests_that_wait_share_a_commit_and_a_refused_one_harms_no_other() {
    let stack = Stack::with(&["--max-queue", "4"], &[]).await;
    let lock = stack.db.hold("BEGIN; SELECT FROM ledger.ledgers WHERE id = 1 FOR NO KEY UPDATE").await;
    let post = |query: &str, lines: &[&str]| {
        tokio::spawn(Answer::to(stack.ingest.request("POST", &format!("~/movements{query}")).json(&records(lines))))
    };
    let first = post("", &["a 1 issue BOLT 2026-01-01 1"]);
    stack.db.until_someone_waits_for_a_lock().await;

    // A 429 shows that the queue has filled.
    let clash = post("?on_conflict=reject", &["b 1 issue BOLT 2026-01-01 2", "a 1 issue BOLT 2026-01-01 9"]);
    let mut others: Vec<_> = (0..5).map(|_| post("", &["b 1 issue BOLT 2026-01-01 2"])).collect();
    until("the queue is full", async || others.iter().any(|other| other.is_finished())).await;
    drop(lock);

    first.await.unwrap().ok();
    assert!([409, 429].contains(&clash.await.unwrap().status));
    let taken: Vec<_> = join_all(&mut others)
        .await
        .into_iter()
        .flatten()
        .filter(|answer| answer.status != 429)
        .map(Answer::ok)
        .collect();
    assert!(taken.len() > 1 && taken.iter().all(|written| written["commit"] == 2), "{taken:?}");
    assert_eq!(taken.iter().filter(|written| written["results"][0]["outcome"] == "applied").count(), 1);
    assert_eq!(stack.viewed("~/balances", "close").await, ["-3"]);
}

#[tokio::test]
async fn an_idempotency_key_gets_the_first_reply_from_any_replica_for_a_day() {
    let stack = Stack::start().await;
    let other = Service::start("ingest", &stack.db.url, &[]).await;
    let send = |api: &Api, path, body: &Value| {
        Answer::to(api.request("POST", path).header("idempotency-key", path).json(body))
    };
    let replies =
        join_all((0..8).map(|n| send([&stack.ingest, &other][n % 2], "~/movements", &Stack::correction()))).await;
    assert!(
        replies.iter().all(|reply| reply.text == replies[0].text && reply.json["results"][0]["outcome"] == "applied")
    );
    send(&other, "~/movements", &record("x 1 cancel")).await.refused(422, "idempotency_key_reused");

    let rebuild = json!({ "action": "rebuild" });
    let queued = send(&other, "~/reruns", &rebuild).await;
    stack.until_rerun(&queued.json["data"][0]["id"], "done").await;
    let repeated = send(&stack.ingest, "~/reruns", &rebuild).await;
    assert_eq!((repeated.status, repeated.text, stack.db.count("ledger.reruns").await), (202, queued.text, 1));

    stack.db.execute("UPDATE ledger.replies SET expires_at = (expires_at AT TIME ZONE 'UTC' - interval '24 hours') AT TIME ZONE 'UTC'").await;
    send(&other, "~/movements", &record("x 1 cancel")).await.ok();
}

#[tokio::test]
async fn invalid_records_can_be_quarantined_once_each_and_dismissed() {
    let stack = Stack::start().await;
    let body = format!(
        "{}\n{}\nnot JSON \0\n{}",
        record("a 1 issue BOLT 2026-01-01 1"),
        record("b 1 issue BOLT yesterday 1"),
        record("c 1 cancel")
    );
    for first in ["applied", "duplicate"] {
        let written = stack
            .ingest
            .post_text("~/movements?on_invalid=quarantine", "application/x-ndjson", body.clone())
            .await
            .ok();
        assert_eq!(
            pluck(&written["results"], "id outcome"),
            [format!("a {first}"), "b quarantined".into(), "null quarantined".into(), format!("c {first}")]
        );
        assert_eq!(written["commit"], 1);
    }
    let entries = stack.ingest.get("~/quarantine").await.ok()["data"].take();
    assert_eq!((&entries[0]["errors"][0]["field"], &entries[1]["raw"]), (&json!("occurred_at"), &json!("not JSON \0")));
    assert_eq!(stack.verify(&[], "QUALIFIED").await["quarantined"], 2);

    for id in pluck(&entries, "id") {
        stack.ingest.post(&format!("~/quarantine/{id}/dismiss"), json!({})).await.refused(422, "invalid_body");
        stack.ingest.post(&format!("~/quarantine/{id}/dismiss"), json!({ "reason": "junk" })).await.ok();
    }
    assert_eq!(stack.ingest.list_by_pages("~/quarantine?include=dismissed", "dismissed_reason", 1).await, ["junk"; 2]);
    stack.passes().await;
}

#[tokio::test]
async fn an_events_cause_is_a_movement_that_could_have_changed_it() {
    let stack = Stack::start().await;
    stack.three_receipts().await;
    stack.write(&["m4 1 receipt BOLT 2026-01-04 10", "m1 2 receipt BOLT 2026-01-01 30"]).await;
    let events = stack.relay.get("~/events?after=4").await.ok()["data"].take();
    let causes: Value = events.as_array().unwrap().iter().map(|event| event["cause"].clone()).collect();
    assert_eq!(pluck(&causes, "id revision"), ["m1 2", "m1 2", "m1 2", "m4 1"]);

    let explained = stack.ingest.get("~/explain?item=BOLT&location=main&day=2026-01-02").await.ok();
    assert_eq!(explained["history"][1]["cause"]["id"], "m1");
}
