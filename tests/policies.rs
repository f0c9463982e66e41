//! A ledger's own rules.

use refold_protocol::{Instant, Zone};

use crate::support::*;

async fn set_policy(stack: &Stack, policy: Value) -> Value {
    stack.ingest.send("PATCH", "~", json!({ "policy": policy })).await.ok()["policy"].take()
}

#[tokio::test]
async fn a_patch_changes_only_the_rules_that_it_names() {
    let stack = Stack::start().await;
    let defaults = stack.ingest.get("~").await.ok()["policy"].take();
    stack.ingest.send("PATCH", "~", json!({ "closed_through": "2025-12-31" })).await.ok();
    set_policy(&stack, json!({ "on_negative": "reject", "max_days_ahead": 7 })).await;
    assert_eq!(
        set_policy(&stack, json!({ "known_keys_only": true, "max_days_ahead": null })).await,
        json!({ "on_negative": "reject", "on_conflict": "block", "known_keys_only": true, "max_days_ahead": null })
    );
    assert_eq!(stack.ingest.get("~").await.ok()["closed_through"], "2025-12-31");
    assert_eq!(set_policy(&stack, Value::Null).await, defaults);
    for policy in [json!({ "on_negativ": "reject" }), json!({ "max_days_ahead": -1 })] {
        stack.ingest.send("PATCH", "~", json!({ "policy": policy })).await.refused(422, "invalid_body");
    }
}

#[tokio::test]
async fn its_defaults_hold_on_every_replica_unless_a_write_says_otherwise() {
    let stack = Stack::start().await;
    let second = Service::start("ingest", &stack.db.url, &[]).await;
    second.post("~/movements", record("a 1 receipt BOLT 2026-01-01 1")).await.ok();
    set_policy(&stack, json!({ "on_negative": "reject", "on_conflict": "reject" })).await;

    let sale = record("s 1 issue BOLT 2026-01-02 2");
    second.post("~/movements", sale.clone()).await.refused(409, "insufficient_stock");
    second.post("~/movements?on_negative=allow", sale).await.ok();
    let clash = record("s 1 issue BOLT 2026-01-02 1");
    second.post("~/movements", clash.clone()).await.refused(409, "conflict");
    second.post("~/movements?on_conflict=block", clash).await.ok();
}

#[tokio::test]
async fn an_unknown_key_is_refused_with_the_nearest_one() {
    let stack = Stack::start().await;
    stack.example().await;
    stack.write(&["n 1 receipt NUT@north 2026-01-01 1"]).await;
    set_policy(&stack, json!({ "known_keys_only": true })).await;
    for (typed, nearest) in [
        ("bolt", json!({ "item": "BOLT", "location": "main" })),
        ("BLOT", json!({ "item": "BOLT", "location": "main" })),
        ("NUT@Nort", json!({ "item": "NUT", "location": "north" })),
        ("SPRING", Value::Null),
    ] {
        let answer = stack.ingest.post("~/movements", record(&format!("x 1 receipt {typed} 2026-01-01 1"))).await;
        assert_eq!(answer.text.contains("Did you mean"), !nearest.is_null());
        assert_eq!(answer.refused(422, "unknown_key")["nearest"], nearest);
    }
    stack.ingest.send("PUT", "~/documents/D", document(1, &["1 receipt bolt 1"])).await.refused(422, "unknown_key");

    stack.ingest.send("PATCH", "~/keys", json!({ "item": "SPRING", "location": "main" })).await.ok();
    stack.write(&["x 1 receipt SPRING 2026-01-01 1"]).await;
}

#[tokio::test]
async fn a_date_too_far_ahead_is_refused_but_a_stored_one_can_be_mended() {
    let stack = Stack::start().await;
    let typo = "t 1 receipt BOLT 2162-01-01 1";
    stack.write(&[typo]).await;
    set_policy(&stack, json!({ "max_days_ahead": 30 })).await;

    let in_days = |days| format!("d{days} 1 receipt BOLT {} 1", Zone::UTC.day_of(Instant::now()).plus(days));
    stack.ingest.post("~/movements", record(&in_days(32))).await.refused(422, "too_far_ahead");
    stack.write(&[&in_days(30), typo, "t 2 receipt BOLT 2026-01-01 1"]).await;
    stack.passes().await;
}

#[tokio::test]
async fn only_an_admin_sets_it_or_overrides_it_and_the_reason_is_kept() {
    const ADMIN: &str = "an-admin-token-for-this-test";
    let db = Database::new().await;
    let token = run(&mut refold(&["token", "create", "erp", "--role", "write", "--database-url", &db.url]), b"").await;
    let ingest = Service::start("ingest", &db.url, &["--admin-token", ADMIN]).await;
    let erp = ingest.with_token(token.ok().trim());
    let admin = ingest.with_token(ADMIN);
    let strict = json!({ "policy": { "on_negative": "reject", "known_keys_only": true, "max_days_ahead": 0 } });
    erp.send("PATCH", "~", strict.clone()).await.refused(403, "forbidden");
    admin.send("PATCH", "~", strict).await.ok();

    let breach = record("x 1 issue NEW 2162-01-01 1");
    erp.post("~/movements?override=why", breach.clone()).await.refused(403, "forbidden");
    admin.post("~/movements?override=why&on_negative=reject", breach.clone()).await.refused(409, "insufficient_stock");
    admin.post("~/movements?override=why", breach).await.ok();
    assert_eq!(erp.list("~/movements", "id override").await, ["x why"]);
}
