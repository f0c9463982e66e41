//! Tokens, roles, and what guards a service that has none.

use crate::support::*;

async fn token(database_url: &str, flags: &str) -> String {
    let arguments =
        [&["token", "create", "--database-url", database_url][..], &flags.split(' ').collect::<Vec<_>>()].concat();
    run(&mut refold(&arguments), b"").await.ok().trim().into()
}

/// The role that the contract gives a route, worked out here rather than read from the document.
fn role_of(method: &str, path: &str) -> Option<usize> {
    match (method, path) {
        (_, "/healthz" | "/readyz" | "/v1/webhooks" | "/v1/webhooks/deletions" | "/v1/webhooks/positions") => None,
        ("put" | "patch" | "delete", "/v1/ledgers/{ledger}") => Some(2),
        (_, "/v1/ledgers/{ledger}/damage/accept") => Some(2),
        _ if path.contains("/subscriptions") => Some(2),
        ("get", _) | ("post", "/v1/ledgers/{ledger}/lookups") => Some(0),
        _ => Some(1),
    }
}

#[tokio::test]
async fn every_documented_route_refuses_a_missing_token_a_weak_role_and_another_ledgers_token() {
    let stack = Stack::start().await;
    let make = |flags| token(&stack.db.url, flags);
    let (read, write, admin, foreign) = tokio::join!(
        make("r --role read"),
        make("w --role write"),
        make("a --role admin"),
        make("f --role admin --ledger other")
    );
    let mut walked = 0;
    for service in [&stack.ingest, &stack.relay, &stack.view] {
        until("the tokens are known", async || {
            service.with_token(&foreign).get("/v1/ledgers/default/x").await.status == 404
                && service.get("/metrics").await.status == 401
        })
        .await;
        service.get("/docs").await.ok();
        for (path, item) in service.get("/openapi.json").await.ok()["paths"].as_object().unwrap() {
            for method in item.as_object().unwrap().keys() {
                let concrete = path.replace("{ledger}", "default").replace("{id}", "1").replace("{name}", "absent");
                let status = async |api: Api| Answer::to(api.request(&method.to_uppercase(), &concrete)).await;
                let Some(role) = role_of(method, path) else {
                    assert_ne!(status(service.api.clone()).await.json["code"], "unauthorized");
                    continue;
                };
                assert_eq!(status(service.api.clone()).await.headers["www-authenticate"], "Bearer", "{method} {path}");
                status(service.with_token("rft_wrong")).await.refused(401, "unauthorized");
                for (strength, token) in [&read, &write, &admin].into_iter().enumerate() {
                    let status = status(service.with_token(token)).await.status;
                    assert!(
                        status != 401 && (status == 403) == (strength < role),
                        "{method} {path} with role {strength}: {status}"
                    );
                }
                match status(service.with_token(&foreign)).await {
                    answer if path == "/v1/ledgers" => assert_eq!(answer.ok()["data"], json!([])),
                    answer => _ = answer.refused(403, "forbidden"),
                }
                walked += 1;
            }
        }
    }
    assert!(walked > 45, "{walked}");
}

#[tokio::test]
async fn valuation_is_turned_on_by_an_admin_set_by_a_writer_and_read_by_a_reader() {
    let stack = Stack::start().await;
    let make = |flags| token(&stack.db.url, flags);
    let (read, write, admin) = tokio::join!(make("r --role read"), make("w --role write"), make("a --role admin"));
    for service in [&stack.ingest, &stack.view] {
        for token in [&read, &write, &admin] {
            let is_known = async || service.with_token(token).get("/metrics").await.status == 200;
            until("the token is known", is_known).await;
        }
        until("the service has closed", async || service.get("/metrics").await.status == 401).await;
    }

    let valuation = json!({ "valuation": { "currency": "EUR" } });
    let item = json!({ "item": "BOLT", "unit_cost": "2" });
    for (path, body, weak, strong) in [("~", valuation, &write, &admin), ("~/items", item, &read, &write)] {
        stack.ingest.with_token(weak).send("PATCH", path, body.clone()).await.refused(403, "forbidden");
        stack.ingest.with_token(strong).send("PATCH", path, body).await.ok();
    }
    let reads = [
        (&stack.ingest, "~/items"),
        (&stack.ingest, "~/values"),
        (&stack.ingest, "~/journal"),
        (&stack.view, "~/values"),
        (&stack.view, "~/valuation"),
    ];
    for (service, path) in reads {
        service.get(path).await.refused(401, "unauthorized");
        service.with_token(&read).get(path).await.ok();
    }
}

#[tokio::test]
async fn a_token_is_hashed_named_in_what_it_writes_kept_from_logs_and_revoked_without_a_restart() {
    let (ledger, view) = (Database::new().await, Database::new().await);
    let debug = ["--log", "trace"];
    let stack = Stack::on(ledger.clone(), [&ledger.url, &ledger.url, &view.url], [&debug, &debug]).await;
    let tokens = async |arguments: &[&str]| {
        run(refold(&["token", "--database-url", &ledger.url, "--view-database-url", &view.url]).args(arguments), b"")
            .await
    };
    let secret = tokens(&["create", "erp", "--role", "admin"]).await.ok().trim().to_owned();
    tokens(&["create", "erp", "--role", "read"]).await.failed(&["in use"]);

    let [ingest, relay, consumer] =
        [&stack.ingest, &stack.relay, &stack.view].map(|service| service.with_token(&secret));
    until("the services have closed", async || stack.ingest.get("~").await.status == 401).await;
    ingest.post("~/movements", Stack::correction()).await.ok();
    ingest.send("PATCH", "~/keys", json!({ "item": "BOLT", "location": "main", "opening": 1 })).await.ok();
    assert_eq!(pluck(&ingest.lines("~/history").await[1..].into(), "kind sender"), ["settings erp", "record erp"]);
    assert_eq!(ingest.post("~/reruns", json!({ "action": "rebuild" })).await.ok()["data"][0]["sender"], "erp");
    stack.verify(&["--token", &secret], "PASS").await;
    stack.verify(&[], "ERROR").await;

    let dead = format!("http://user:hunter2@127.0.0.1:{}/?key=hunter2", free_ports());
    let made = relay.send("PUT", "~/subscriptions/dead", json!({ "url": dead, "start": "beginning" })).await.ok();
    until("it has failed", async || stack.relay.process.log().contains("subscription=dead")).await;
    let seen =
        [stack.ingest.process.log(), stack.relay.process.log(), relay.get("~/subscriptions/dead/attempts").await.text]
            .concat();
    assert!([&secret, SECRET, made["secret"].as_str().unwrap(), "hunter2"].iter().all(|secret| !seen.contains(secret)));
    assert!(!ledger.dump("ledger").await.contains(&secret) && !tokens(&["list"]).await.ok().contains(&secret));

    tokens(&["revoke", "erp"]).await.ok();
    for (api, open) in [(ingest, &stack.ingest), (relay, &stack.relay), (consumer, &stack.view)] {
        until("the token is refused", async || api.get("/metrics").await.status == 401).await;
        open.get("/metrics").await.refused(401, "unauthorized");
    }
    assert!(tokens(&["list", "--json"]).await.json()["data"][0]["revoked_at"].is_string());
}

#[tokio::test]
async fn only_an_admin_overrides_a_period_lock() {
    let stack = Stack::start().await;
    let writer = stack.ingest.with_token(&token(&stack.db.url, "w --role write").await);
    until("the service has closed", async || stack.ingest.get("~").await.status == 401).await;
    writer.post("~/movements?override=because", Stack::correction()).await.refused(403, "forbidden");
}

#[tokio::test]
async fn an_open_service_stays_on_loopback_and_refuses_foreign_hosts_and_other_sites() {
    let stack = Stack::start().await;
    run(&mut refold(&["ingest", "--listen", "0.0.0.0:0", "--database-url", &stack.db.url]), b"")
        .await
        .failed(&["no tokens"]);
    for (service, write) in
        [(&stack.ingest, "~/reruns"), (&stack.relay, "~/subscriptions/view/pause"), (&stack.view, "/v1/webhooks")]
    {
        for host in ["rebound.example", "127.0.0.1.example", "localhost.example:80"] {
            Answer::to(service.request("GET", "/metrics").header("host", host)).await.refused(403, "foreign_host");
        }
        Answer::to(service.request("GET", "/metrics").header("host", "[::1]:1")).await.ok();
        for (name, value) in [
            ("origin", "https://other.example"),
            ("origin", "null"),
            ("origin", "http://127.0.0.1:1"),
            ("sec-fetch-site", "cross-site"),
        ] {
            Answer::to(service.request("POST", write).header(name, value)).await.refused(403, "cross_site");
        }
        assert_ne!(
            Answer::to(
                service.request("POST", write).header("origin", &service.url).header("sec-fetch-site", "same-origin")
            )
            .await
            .status,
            403
        );
    }
}

#[tokio::test]
async fn a_mistyped_secret_or_password_is_not_echoed() {
    let unreachable = format!("postgres://u:hunter2@127.0.0.1:{}/db", free_ports());
    for (url, secret, cause) in [
        (&*unreachable, "hunter2", "--view-secret"),
        (&unreachable, SECRET, "database"),
        ("hunter2", SECRET, "database URL"),
    ] {
        let said = run(
            &mut refold(&["consumer", "--listen", "127.0.0.1:0", "--database-url", url, "--view-secret", secret]),
            b"",
        )
        .await
        .failed(&[cause]);
        assert!(!said.contains("hunter2"));
    }
    assert!(
        !run(refold(&["consumer", "--help"]).env("REFOLD_VIEW_SECRET", "hunter2"), b"").await.ok().contains("hunter2")
    );
}
