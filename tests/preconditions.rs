//! `ETag` and `If-Match`.

use crate::support::*;

async fn send_if(stack: &Stack, tag: &str, method: &str, path: &str, body: Value) -> Answer {
    Answer::to(stack.ingest.request(method, path).header("if-match", tag).json(&body)).await
}

fn issue(quantity: i64) -> Value {
    json!({ "type": "issue", "item": "BOLT", "location": "main", "occurred_at": "2026-01-01", "quantity": quantity })
}

async fn amend_if(stack: &Stack, tag: &str, quantity: i64) -> Answer {
    send_if(stack, tag, "POST", "~/movements/I1/amendments", issue(quantity)).await
}

#[tokio::test]
async fn of_two_clerks_who_amend_the_same_revision_one_succeeds() {
    let stack = Stack::start().await;
    stack.example().await;
    for (revision, quantities) in [(1, [30, 40]), (2, [7, 7])] {
        let tag = format!("\"{revision}\"");
        assert_eq!(stack.ingest.get("~/movements/I1").await.headers["etag"], tag);
        let (one, other) = tokio::join!(amend_if(&stack, &tag, quantities[0]), amend_if(&stack, &tag, quantities[1]));
        let (won, lost) = if one.status == 200 { (one, other) } else { (other, one) };
        assert_eq!(won.ok()["results"][0]["revision"], revision + 1);
        lost.refused(412, "precondition_failed");
    }
    assert_eq!(stack.ingest.get("~").await.ok()["records"], 5);
}

#[tokio::test]
async fn a_star_needs_an_id_that_is_stored() {
    let stack = Stack::start().await;
    amend_if(&stack, "*", 1).await.refused(412, "precondition_failed");
    let first = record("I1 1 issue BOLT 2026-01-01 1");
    send_if(&stack, "*", "POST", "~/movements/I1/amendments", first).await.refused(412, "precondition_failed");
    stack.example().await;
    let cancelled = send_if(&stack, "*", "POST", "~/movements/I1/cancellations", json!({})).await.ok();
    assert_eq!(pluck(&cancelled["results"], "revision outcome"), ["2 applied"]);
}

#[tokio::test]
async fn the_header_is_read_as_clients_and_proxies_write_it() {
    let stack = Stack::start().await;
    stack.example().await;
    amend_if(&stack, "1", 1).await.refused(400, "invalid_header");
    amend_if(&stack, r#""other""#, 1).await.refused(412, "precondition_failed");
    amend_if(&stack, r#""9", "1""#, 1).await.ok();
    amend_if(&stack, r#"W/"2""#, 2).await.ok();
}

#[tokio::test]
async fn a_document_has_a_tag_too() {
    let stack = Stack::start().await;
    stack.put_document("D", 4, &["1 receipt BOLT 5"]).await;
    assert_eq!(stack.ingest.get("~/documents/D").await.headers["etag"], r#""4""#);
    let mut next = document(0, &["1 receipt BOLT 6"]);
    next["revision"].take();
    send_if(&stack, r#""3""#, "PUT", "~/documents/D", next.clone()).await.refused(412, "precondition_failed");
    assert_eq!(send_if(&stack, r#""4""#, "PUT", "~/documents/D", next).await.ok()["results"][0]["revision"], 5);
}

#[tokio::test]
async fn an_amendment_that_still_has_the_revision_of_its_tag_blocks_no_key() {
    let stack = Stack::start().await;
    stack.example().await;
    let request = stack.ingest.request("POST", "~/movements/I1/amendments").header("if-match", "\"1\"");
    Answer::to(request.json(&record("I1 1 issue BOLT 2026-01-01 30"))).await.refused(409, "conflict");
}
