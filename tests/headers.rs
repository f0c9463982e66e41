//! How requests' headers are read: `Accept`, `Content-Type`, `Authorization` and the dashboard's cookie.

use reqwest::header::HeaderValue;

use crate::support::*;

const TOKEN: &str = "a-token-of-24-characters-or-more";

async fn consumer_with_token(db: &Database) -> Service {
    Service::start("consumer", &db.url, &["--view-secret", SECRET, "--admin-token", TOKEN]).await
}

async fn post_bytes(ingest: &Api, content_type: &str, body: &[u8]) -> Answer {
    ingest.post_text("~/movements", content_type, body.to_vec()).await
}

#[tokio::test]
async fn accept_chooses_csv_by_weight_and_then_by_order() {
    let stack = Stack::start().await;
    let csv = "text/csv; charset=utf-8";
    let json = "application/json";
    for (accept, chosen) in [
        ("text/csv", csv),
        ("TEXT/CSV ; charset=utf-8", csv),
        ("text/csv, application/json", csv),
        ("application/json, text/csv", json),
        ("application/json;q=0.5, text/csv", csv),
        ("text/csv;q=0.5, application/json", json),
        ("text/csv;q=0", json),
        ("*/*, text/csv", csv),
        ("*/*", json),
        ("text/csv-schema", json),
        ("nonsense, text/csv", csv),
        ("application/xml", json),
    ] {
        let answer = Answer::to(stack.view.request("GET", "~/balances").header("accept", accept)).await;
        assert_eq!(answer.headers["content-type"], chosen, "{accept}");
    }
}

#[tokio::test]
async fn json_is_taken_whatever_parameters_its_content_type_has() {
    let db = Database::new().await;
    let ingest = Service::start("ingest", &db.url, &[]).await;
    let body = record("R1 1 receipt BOLT 2026-01-01 5").to_string();
    for content_type in [
        "Application/JSON",
        "application/json ; charset=utf-8",
        "application/json;",
        "application/json; charset",
        "application/json; charset=utf-8, application/json; charset=utf-8",
        "application/merge-patch+json",
    ] {
        let answer = post_bytes(&ingest, content_type, body.as_bytes()).await;
        assert_eq!(answer.status, 200, "{content_type}: {}", answer.text);
    }
}

#[tokio::test]
async fn a_refused_content_type_is_named() {
    let db = Database::new().await;
    let ingest = Service::start("ingest", &db.url, &[]).await;
    for content_type in ["json", "application/json5", "text/plain"] {
        let answer = post_bytes(&ingest, content_type, b"{}").await;
        let problem = answer.refused(415, "unsupported_media_type");
        let start = format!("Content-Type is {content_type};");
        assert!(problem["detail"].as_str().unwrap().starts_with(&start), "{problem}");
    }
}

#[tokio::test]
async fn csv_is_decoded_by_the_charset_parameter_and_no_other() {
    let db = Database::new().await;
    let ingest = Service::start("ingest", &db.url, &[]).await;
    // 0xA3 is Ł in Windows-1250, and £ in Windows-1252.
    let body = b"id,type,item,location,occurred_at,quantity\nR1,receipt,\xa3,main,2026-01-01,5\n";
    for content_type in [
        "text/csv; charset=windows-1250",
        "text/csv ; header ; CHARSET=\"Windows-1250\"",
        "text/csv; x-charset=windows-1252; charset=windows-1250",
    ] {
        post_bytes(&ingest, content_type, body).await.ok();
        assert_eq!(ingest.list("~/movements", "item").await, ["Ł"], "{content_type}");
    }
}

#[tokio::test]
async fn a_token_counts_only_under_the_bearer_scheme() {
    let db = Database::new().await;
    let view = consumer_with_token(&db).await;
    for (scheme, status) in [("Bearer ", 200), ("bEARER   ", 200), ("Basic ", 401), ("Bearer", 401), ("", 401)] {
        let request = view.request("GET", "/metrics").header("authorization", format!("{scheme}{TOKEN}"));
        assert_eq!(Answer::to(request).await.status, status, "{scheme:?}");
    }
}

#[tokio::test]
async fn the_dashboard_finds_its_cookie_among_others() {
    let db = Database::new().await;
    let view = consumer_with_token(&db).await;
    for (before, status) in [("", 200), ("a=\"1; b; ", 200), ("city=Köln; ", 200), ("my_", 401)] {
        let cookies = HeaderValue::from_bytes(format!("{before}refold_token={TOKEN}; z=1").as_bytes()).unwrap();
        let request = view.request("GET", "/").header("cookie", cookies);
        assert_eq!(Answer::to(request).await.status, status, "{before:?}");
    }
}

#[tokio::test]
async fn signing_in_sets_a_cookie_that_scripts_and_other_sites_cannot_use() {
    let db = Database::new().await;
    let view = consumer_with_token(&db).await;
    for (origin, secure) in [("http://stock.example", ""), ("https://stock.example", " Secure;")] {
        let request = view.request("POST", "/sign-in").header("origin", origin).body(format!("token={TOKEN}"));
        let expected = format!("refold_token={TOKEN}; HttpOnly; SameSite=Strict;{secure} Path=/");
        assert_eq!(Answer::to(request).await.headers["set-cookie"], expected);
    }
}

#[tokio::test]
async fn signing_out_expires_the_cookie() {
    let db = Database::new().await;
    let view = consumer_with_token(&db).await;
    let answer = Answer::to(view.request("POST", "/sign-out")).await;
    let cookie = answer.headers["set-cookie"].to_str().unwrap();
    assert!(cookie.starts_with("refold_token=;") && cookie.contains("Path=/; Max-Age=0"), "{cookie}");
}

#[tokio::test]
async fn every_401_says_how_to_authenticate() {
    let db = Database::new().await;
    let view = consumer_with_token(&db).await;
    for (method, path, scheme) in [
        ("GET", "~/balances", "Bearer"),
        ("GET", "/", "Bearer"),
        ("POST", "/sign-in", "Bearer"),
        ("POST", "/v1/webhooks", "Webhook-Signature"),
    ] {
        let answer = Answer::to(view.request(method, path)).await;
        assert_eq!(answer.status, 401, "{path}");
        assert_eq!(answer.headers["www-authenticate"], scheme, "{path}");
    }
}

#[tokio::test]
async fn ndjson_comes_under_its_text_type_only_if_that_is_preferred() {
    let stack = Stack::start().await;
    for (accept, chosen) in [
        ("text/x-ndjson", "text/x-ndjson"),
        ("application/x-ndjson, text/x-ndjson", "application/x-ndjson"),
        ("text/plain, text/*", "application/x-ndjson"),
    ] {
        for (service, path) in
            [(&stack.ingest, "~/history"), (&stack.ingest, "~/snapshot"), (&stack.view, "~/snapshot")]
        {
            let answer = Answer::to(service.request("GET", path).header("accept", accept)).await;
            assert_eq!(answer.headers["content-type"], chosen, "{accept}");
        }
    }
}

#[tokio::test]
async fn csv_ends_with_its_count_line_if_that_is_preferred() {
    let stack = Stack::start().await;
    stack.example().await;
    let request = || stack.view.request("GET", "~/balances?min_sequence=6").header("accept", "text/csv");
    let plain = Answer::to(request()).await;
    let counted = Answer::to(request().header("prefer", "wait=5, count-line")).await;
    assert_eq!(counted.text, plain.text + "#count 4\r\n");
    assert_eq!(counted.headers["preference-applied"], "count-line");
}
