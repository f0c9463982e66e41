//! `DELETE ~`: a ledger goes from everywhere, and a new one of its name inherits nothing.

use refold_platform::signing::Secret;
use refold_protocol::Instant;
use support::receiver::{Behaviour, Receiver};

use crate::support::{self, *};
use crate::valuation::fixtures::turn_on;

const OLD: [&str; 2] = ["a 1 receipt OLD 2026-01-01 5", "b 1 issue OLD 2026-01-02 2"];

async fn delete(ingest: &Api) -> Answer {
    Answer::to(ingest.request("DELETE", &format!("~?confirm={}", ingest.ledger))).await
}

async fn token(flags: &[&str]) -> String {
    run(refold(&["token", "create"]).args(flags), b"").await.ok().trim().into()
}

/// A stack whose view has a database of its own, with every client on the ledger `shop`, which the view has.
async fn shop() -> (Stack, Database) {
    let db = Database::new().await;
    let view = Database::new().await;
    let mut stack = Stack::on(db.clone(), [&db.url, &db.url, &view.url], [&[], &[]]).await;
    for service in [&mut stack.ingest, &mut stack.relay, &mut stack.view] {
        service.api = service.on("shop");
    }
    stack.ingest.send("PUT", "~", json!({})).await.ok();
    stack.write(&OLD).await;
    stack.catch_up().await;
    (stack, view)
}

async fn make_again(stack: &Stack) {
    assert_eq!(stack.ingest.send("PUT", "~", json!({})).await.status, 201);
    assert_eq!(stack.write(&["a 1 receipt NEW 2026-01-01 7"]).await["commit"], 1);
}

async fn until_view_has(view: &Api, balances: &[&str]) {
    until("the view has those balances", async || {
        let answer = view.get("~/balances").await;
        answer.status == 200 && pluck(&answer.json["data"], "item close") == balances
    })
    .await;
}

/// For each table in the catalogue that may hold a ledger's rows, a `FROM` and `WHERE` that finds those of `shop`.
async fn rows_of_shop(db: &Database, schemas: &[&str]) -> Vec<String> {
    let tables = "SELECT c.oid::regclass, a.atttypid::regtype
                  FROM pg_class c LEFT JOIN pg_attribute a ON a.attrelid = c.oid AND a.attname = 'ledger'
                  WHERE c.relkind IN ('r', 'p') AND c.relnamespace::regnamespace::text IN ('ledger', 'view')";
    let mut queries = Vec::new();
    for row in db.rows(tables).await {
        let (table, key_type) = row.split_once(' ').unwrap();
        let (schema, name) = table.split_once('.').unwrap();
        if !schemas.contains(&schema) {
            continue;
        }
        let id = db.rows(&format!("SELECT id FROM {schema}.ledgers WHERE name = 'shop'")).await.remove(0);
        let condition = match (name, key_type) {
            ("migrations" | "relays" | "server" | "two_phase_commit", "null") => continue,
            // These are about the deletion itself.
            ("deletions" | "unswept", _) => continue,
            ("ledgers" | "names", _) => format!("id = {id}"),
            ("tokens", _) => "ledger = 'shop' AND revoked_at IS NULL".into(),
            (_, "integer") => format!("ledger = {id}"),
            (_, "text") => "ledger = 'shop'".into(),
            _ => panic!("say how to find a ledger's rows in {table}"),
        };
        queries.push(format!("{table} WHERE {condition}"));
    }
    queries
}

#[tokio::test]
async fn a_ledger_goes_from_every_table_and_the_others_stay() {
    let stack = Stack::start().await;
    stack.example().await;
    let shop = stack.ingest.on("shop");
    shop.send("PUT", "~", json!({})).await.ok();
    turn_on(&shop).await;
    shop.send("PATCH", "~/items", json!({ "item": "OLD", "unit_cost": 1 })).await.ok();
    shop.send("PATCH", "~/keys", json!({ "item": "OLD", "location": "main", "opening": 1 })).await.ok();
    Answer::to(shop.request("POST", "~/movements").header("idempotency-key", "k").json(&records(&OLD))).await.ok();
    shop.post("~/movements?on_invalid=quarantine", json!({})).await.ok();
    shop.send("PUT", "~/documents/D?changeset=notes", document(1, &["1 receipt OLD 1"])).await.ok();
    shop.post("~/reruns", json!({ "action": "rebuild" })).await.ok();
    shop.send("PATCH", "~", json!({ "closed_through": "2025-01-01" })).await.ok();
    stack.view.on("shop").get("~/position?min_sequence=3").await.ok();
    stack.relay.on("shop").post("~/subscriptions/view/test", json!({})).await.ok();
    let loss = "INSERT INTO ledger.losses (ledger, commit, records, settings, events, detail, unreadable, accepted_after, reason)
                SELECT id, 1, 0, 0, 0, '', '{}', 1, '' FROM ledger.ledgers WHERE name = 'shop'";
    stack.db.execute(loss).await;
    let checkpoint = "INSERT INTO ledger.checkpoints (ledger, after, commit, losses, item, location, shifts, facts)
                      SELECT id, 0, 1, 0, 'OLD', 'main', '', '{}' FROM ledger.ledgers WHERE name = 'shop'";
    stack.db.execute(checkpoint).await;
    let admin = token(&["admin", "--role", "admin", "--database-url", &stack.db.url]).await;
    token(&["till", "--role", "read", "--ledger", "shop", "--database-url", &stack.db.url]).await;

    let tables = rows_of_shop(&stack.db, &["ledger", "view"]).await;
    for rows in &tables {
        assert!(stack.db.count(rows).await > 0, "this test must first fill {rows}");
    }
    delete(&shop.with_token(&admin)).await.ok();
    for rows in tables.iter().map(String::as_str).chain(["view.unswept"]) {
        until(&format!("nothing is left in {rows}"), async || stack.db.count(rows).await == 0).await;
    }
    stack.verify(&["--token", &admin], "PASS").await;
    assert_eq!(stack.view.with_token(&admin).list("~/balances", "close").await, ["50", "30", "80"]);
}

#[tokio::test]
async fn nothing_is_deleted_unless_the_name_is_repeated() {
    let (stack, _) = shop().await;
    for query in ["", "?confirm=", "?confirm=true", "?confirm=default"] {
        let problem =
            Answer::to(stack.ingest.request("DELETE", &format!("~{query}"))).await.refused(400, "invalid_query");
        assert!(problem["detail"].as_str().unwrap().contains("?confirm=shop"));
    }
    assert_eq!(stack.ingest.get("~").await.ok()["records"], 2);
    delete(&stack.ingest.on("absent")).await.refused(404, "ledger_not_found");
}

#[tokio::test]
async fn a_new_ledger_of_the_name_inherits_no_events_subscriptions_or_replies() {
    let (stack, _) = shop().await;
    let receiver = Receiver::start(Behaviour::Hang).await;
    receiver.subscribe(&stack, "old", json!({})).await;
    receiver.until_received(1).await;
    let keyed = |line| stack.ingest.request("POST", "~/movements").header("idempotency-key", "k").json(&record(line));
    Answer::to(keyed("c 1 receipt OLD 2026-01-03 1")).await.ok();

    delete(&stack.ingest).await.ok();
    stack.ingest.post("~/movements", records(&OLD)).await.refused(404, "ledger_not_found");
    make_again(&stack).await;
    assert_eq!(Answer::to(keyed("c 1 receipt NEW 2026-01-03 1")).await.ok()["commit"], 2);
    until_view_has(&stack.view, &["NEW 7", "NEW 8"]).await;
    assert_eq!(stack.relay.list("~/subscriptions", "name resync_reason").await, ["view null"]);
    assert_eq!(stack.relay.list("~/events", "item").await, ["NEW"; 3]);
    assert_eq!(receiver.events("item"), ["OLD"; 3]);
    stack.verify(&["--ledger", "shop"], "PASS").await;
}

#[tokio::test]
async fn another_replica_forgets_the_old_ledgers_zone_and_pages() {
    let (stack, _) = shop().await;
    let other = Service::start("ingest", &stack.db.url, &[]).await;
    stack.write(&["c 1 receipt OLD 2026-01-03 1"]).await;
    delete(&other.on("shop")).await.ok();
    other.on("shop").send("PUT", "~", json!({ "time_zone": "Asia/Tokyo" })).await.ok();

    stack.write(&["a 1 receipt OLD 2026-01-04T20:00:00Z 7"]).await;
    assert_eq!(stack.ingest.list("~/balances?item=OLD&location=main", "day close").await, ["2026-01-05 7"]);
}

#[tokio::test]
async fn a_repeat_under_its_idempotency_key_spares_the_new_ledger() {
    let (stack, _) = shop().await;
    let keyed = || Answer::to(stack.ingest.request("DELETE", "~?confirm=shop").header("idempotency-key", "k"));
    keyed().await.ok();
    make_again(&stack).await;
    keyed().await.ok();
    assert_eq!(stack.ingest.get("~").await.ok()["records"], 1);
}

#[tokio::test]
async fn a_view_that_was_out_of_reach_drops_the_ledger_and_only_the_tokens_from_before() {
    let (mut stack, view) = shop().await;
    let confined = |name| [name, "--role", "read", "--ledger", "shop", "--view-database-url", &view.url];
    let old = token(&confined("old")).await;
    stack.relay.kill().await;
    assert_eq!(delete(&stack.ingest).await.status, 202);
    make_again(&stack).await;
    let new = token(&confined("new")).await;

    stack.view.kill().await;
    stack.relay.start_again().await;
    stack.view.start_again().await;
    until_view_has(&stack.view.on("shop").with_token(&new), &["NEW 7"]).await;
    stack.view.on("shop").with_token(&old).get("~/balances").await.refused(401, "unauthorized");
}

#[tokio::test]
async fn losing_the_last_token_with_its_ledger_opens_no_service() {
    let (stack, view) = shop().await;
    let places = ["--database-url", &stack.db.url, "--view-database-url", &view.url];
    let owner = token(&[&["owner", "--role", "admin", "--ledger", "shop"], &places[..]].concat()).await;
    delete(&stack.ingest.with_token(&owner)).await.ok();
    for service in [&stack.ingest, &stack.relay, &stack.view] {
        until("it is refused", async || service.with_token(&owner).get("/metrics").await.status == 401).await;
        service.get("/metrics").await.refused(401, "unauthorized");
    }
}

#[tokio::test]
async fn a_late_batch_does_not_bring_the_ledger_back_to_the_view() {
    let (stack, _) = shop().await;
    let tap = Receiver::start(Behaviour::Status(204)).await;
    tap.subscribe(&stack, "tap", json!({})).await;
    let batch = tap.until_received(1).await.remove(0).bytes;
    delete(&stack.ingest).await.ok();
    until("the view has dropped it", async || stack.view.get("~/position").await.status == 404).await;

    let seconds = Instant::now().micros() / 1_000_000;
    let signature = SECRET.parse::<Secret>().unwrap().sign("key", seconds, &batch).unwrap();
    let request = stack.view.request("POST", "/v1/webhooks").header("webhook-id", "key");
    let request = request.header("webhook-timestamp", seconds).header("webhook-signature", signature);
    Answer::to(request.body(batch)).await.ok();
    stack.view.get("~/position").await.refused(404, "ledger_not_found");
}

#[tokio::test]
async fn an_unsigned_deletion_is_refused_by_the_view() {
    let (stack, _) = shop().await;
    let deletion = json!({ "ledger": "shop", "deleted_at": "2100-01-01T00:00:00Z", "next_epoch": 1_i64 << 52 });
    stack.view.post("/v1/webhooks/deletions", deletion).await.refused(401, "bad_signature");
    stack.view.get("~/position").await.ok();
}

#[tokio::test]
async fn writes_in_flight_leave_no_rows_behind() {
    let (stack, _) = shop().await;
    let tables = rows_of_shop(&stack.db, &["ledger"]).await;
    let writer = async |writer: usize| {
        for n in 0..10_000 {
            let answer =
                stack.ingest.post("~/movements", record(&format!("w{writer}-{n} 1 receipt K{n} 2026-01-01 1"))).await;
            if answer.status != 200 {
                answer.refused(404, "ledger_not_found");
                return;
            }
            let queued = stack.ingest.post("~/reruns", json!({ "action": "rebuild", "item": "OLD" })).await;
            assert!([202, 404].contains(&queued.status), "{queued:?}");
        }
        panic!("the ledger is still there");
    };
    let deleter = async {
        until("writes are under way", async || stack.ingest.get("~").await.ok()["records"].as_i64() > Some(20)).await;
        delete(&stack.ingest).await.ok();
    };
    tokio::join!(writer(0), writer(1), writer(2), deleter);
    for rows in &tables {
        until(&format!("nothing is left in {rows}"), async || stack.db.count(rows).await == 0).await;
    }
}

#[tokio::test]
async fn the_name_is_free_while_a_large_ledger_is_still_being_purged() {
    let (mut stack, _) = shop().await;
    let many = "INSERT INTO ledger.records (ledger, variant, revision, commit, type, id)
                SELECT id, 0, 1, 1, 'cancel', n FROM ledger.ledgers, generate_series(1, 12000) n WHERE name = 'shop'";
    stack.db.execute(many).await;
    let held = stack.db.hold("BEGIN; SELECT FROM ledger.records WHERE ledger = 2 AND id = '9999' FOR UPDATE").await;
    assert_eq!(delete(&stack.ingest).await.status, 202);
    make_again(&stack).await;

    stack.ingest.restart().await;
    drop(held);
    until("only the new record is left", async || stack.db.count("ledger.records").await == 1).await;
    assert_eq!(stack.ingest.list("/v1/ledgers", "name records").await, ["default 0", "shop 1"]);
}

#[tokio::test]
async fn the_default_ledger_is_replaced_by_an_empty_one() {
    let stack = Stack::start().await;
    stack.example().await;
    stack.catch_up().await;
    delete(&stack.ingest).await.ok();
    assert_eq!(stack.write(&["I1 1 receipt NEW 2026-01-01 7"]).await["commit"], 1);
    until_view_has(&stack.view, &["NEW 7"]).await;
    stack.passes().await;
}

#[tokio::test]
async fn a_backup_from_before_brings_the_ledger_back_to_a_view_that_had_dropped_it() {
    let (stack, _) = shop().await;
    let file = tempfile::NamedTempFile::new().unwrap();
    let file = file.path().to_str().unwrap();
    run(&mut refold(&["backup", file, "--database-url", &stack.db.url]), b"").await.ok();
    delete(&stack.ingest).await.ok();
    until("the view has dropped it", async || stack.view.get("~/position").await.status == 404).await;

    run(&mut refold(&["restore", file, "--database-url", &stack.db.url, "--replace"]), b"").await.ok();
    until_view_has(&stack.view, &["OLD 5", "OLD 3"]).await;
}

#[tokio::test]
async fn a_view_restored_from_before_drops_the_ledger_again() {
    let (mut stack, view) = shop().await;
    let dump = view.dump("view").await;
    delete(&stack.ingest).await.ok();
    stack.ingest.on("default").post("~/movements", records(&OLD)).await.ok();
    until_view_has(&stack.view.on("default"), &["OLD 5", "OLD 3"]).await;

    stack.view.kill().await;
    view.restore("view", &dump).await;
    stack.view.start_again().await;
    stack.ingest.on("default").post("~/movements", record("b 2 cancel")).await.ok();
    until("the view has dropped it", async || stack.view.on("shop").get("~/position").await.status == 404).await;
}
