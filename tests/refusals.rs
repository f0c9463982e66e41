//! Every refusal is a problem document that names the field and the cause, and stores nothing.

use crate::support::*;

async fn ingest() -> (Service, Database) {
    let db = Database::new().await;
    (Service::start("ingest", &db.url, &[]).await, db)
}

#[tokio::test]
async fn each_fault_of_a_record_is_named_and_its_request_stores_nothing() {
    let (ingest, db) = ingest().await;
    let faults = [
        ("id", json!(".."), "reserved"),
        ("id", json!(7), "wrong_type"),
        ("revision", json!(0), "invalid_revision"),
        ("revision", json!(1_i64 << 53), "invalid_revision"),
        ("type", json!("sale"), "unknown_value"),
        ("item", json!("  "), "empty"),
        ("item", json!("x".repeat(201)), "too_long"),
        ("location", json!("a\u{0}b"), "control_character"),
        ("location", Value::Null, "required"),
        ("to_location", json!("north"), "not_a_transfer"),
        ("occurred_at", json!("2026-02-30"), "invalid_date"),
        ("occurred_at", json!("1899-12-31"), "out_of_range"),
        ("quantity", json!("0.0000000001"), "too_many_places"),
        ("quantity", json!("1e15"), "too_large"),
        ("quantity", json!(-1), "negative"),
        ("note", json!("a\u{0}"), "control_character"),
        ("colour", json!("red"), "unknown_field"),
    ];
    for (field, value, code) in faults {
        let mut body = records(&["good 1 issue BOLT 2026-01-01 1", "bad 1 issue BOLT 2026-01-01 1"]);
        body[1][field] = value;
        let problem = ingest.post("~/movements", body).await.refused(422, "invalid_records");
        assert_eq!(pluck(&problem["errors"], "index field code"), [format!("1 {field} {code}")]);
    }
    let unrevised = ingest.post("~/movements/a/cancellations", json!({})).await.refused(422, "invalid_records");
    assert_eq!(pluck(&unrevised["errors"], "field code"), ["revision required"]);
    let other_id = ingest.post("~/movements/a/amendments", Stack::correction()).await.refused(422, "invalid_records");
    assert_eq!(pluck(&other_id["errors"], "field code"), ["id id_mismatch"]);
    assert_eq!(db.count("ledger.commits").await, 0);
}

#[tokio::test]
async fn an_unreadable_body_is_explained() {
    let (ingest, _db) = ingest().await;
    let form = ingest
        .post_text("~/movements", "application/x-www-form-urlencoded", "{}")
        .await
        .refused(415, "unsupported_media_type");
    assert!(form["detail"].as_str().unwrap().contains("Content-Type: application/json"));
    for body in [&b"{\"id\":"[..], b"", b"[{}] x", b"\xff\xfe"] {
        ingest.post_text("~/movements", "application/json", body).await.refused(400, "malformed_body");
    }
    ingest.post_text("~/movements", "application/json", "[".repeat(100_000)).await.refused(400, "malformed_body");

    let csv = |row: &str| format!("id,item,location,occurred_at,quantity{row}");
    let unknown = ingest
        .post_text("~/movements", "text/csv", csv(",price\na,B,m,2026-01-01,1,2"))
        .await
        .refused(422, "invalid_body");
    assert_eq!(unknown["errors"][0]["field"], "price");
    let unclear =
        ingest.post_text("~/movements", "text/csv", csv("\na,B,m,01/02/2026,1")).await.refused(422, "invalid_body");
    assert!(
        unclear["detail"].as_str().unwrap().contains("line 2")
            && unclear["detail"].as_str().unwrap().contains("date_order")
    );
    ingest
        .post_text("~/movements?date_order=mdy&decimal_mark=comma", "text/csv", csv("\na,B,m,01/02/2026,1.000"))
        .await
        .ok();
    assert_eq!(ingest.list("~/movements", "day quantity").await, ["2026-01-02 1000"]);
}

#[tokio::test]
async fn a_request_has_limits() {
    let (ingest, db) = ingest().await;
    let cancels = |count| (0..count).map(|id| format!("{}\n", record(&format!("{id} 1 cancel")))).collect::<String>();
    ingest.post_text("~/movements", "application/x-ndjson", cancels(10_001)).await.refused(413, "too_large");
    ingest.post_text("~/movements", "application/json", " ".repeat((32 << 20) + 1)).await.refused(413, "too_large");
    assert_eq!(db.count("ledger.records").await, 0);
    ingest.post_text("~/movements", "application/x-ndjson", cancels(10_000)).await.ok();
}

#[tokio::test]
async fn every_service_answers_unknown_routes_methods_and_parameters_with_problems() {
    let stack = Stack::start().await;
    for (service, list) in [(&stack.ingest, "~/keys"), (&stack.relay, "~/subscriptions"), (&stack.view, "~/balances")] {
        service.get("/v2/nothing").await.refused(404, "route_not_found");
        service.send("DELETE", list, json!({})).await.refused(405, "method_not_allowed");
        service.on("NO").get(list).await.refused(400, "invalid_path");
        service.on("absent").get(list).await.refused(404, "ledger_not_found");
        for query in ["colour=red", "limit=0", "limit=10001", "limit=many", "cursor=abc", "limit=1&limit=2"] {
            let problem = service.get(&format!("{list}?{query}")).await.refused(400, "invalid_query");
            assert_eq!(problem["errors"][0]["field"], query.split('=').next().unwrap(), "{query}");
        }
    }
    for (body, field) in [(json!({ "time_zone": "Mars/Olympus" }), "time_zone"), (json!({ "zone": "UTC" }), "zone")] {
        assert_eq!(
            stack.ingest.on("new").send("PUT", "~", body).await.refused(422, "invalid_body")["errors"][0]["field"],
            field
        );
    }
    stack.ingest.get("~/movements/absent").await.refused(404, "movement_not_found");
    assert_eq!(
        stack.ingest.get("~/balances?item=A").await.refused(400, "invalid_query")["errors"][0]["field"],
        "location"
    );
}
