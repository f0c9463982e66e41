//! Overload, shutdown, telemetry and schema versions.

use nix::sys::signal::Signal;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use crate::support::*;

const DEFAULT_LOCKED: &str = "BEGIN; SELECT FROM ledger.ledgers WHERE id = 1 FOR NO KEY UPDATE";

#[tokio::test]
async fn a_stuck_ledger_sheds_its_own_load_and_starves_no_other() {
    let stack = Stack::with(&["--max-requests", "20"], &[]).await;
    stack.ingest.on("other").send("PUT", "~", json!({})).await.ok();
    let lock = stack.db.hold(DEFAULT_LOCKED).await;
    let post = |id| {
        tokio::spawn(Answer::to(
            stack.ingest.request("POST", "~/movements?backfill=true").json(&record(&format!("{id} 1 cancel"))),
        ))
    };
    let requests: Vec<_> = (0..15).map(post).collect();
    until("the surplus is shed", async || requests.iter().filter(|request| request.is_finished()).count() >= 4).await;
    stack.ingest.on("other").post("~/movements", Stack::correction()).await.ok();
    drop(lock);

    let (stored, shed): (Vec<_>, Vec<_>) =
        futures_util::future::join_all(requests).await.into_iter().flatten().partition(|answer| answer.status == 200);
    shed.into_iter().for_each(|answer| _ = answer.refused(429, "ledger_busy"));
    assert_eq!(stack.ingest.get("~").await.ok()["records"], stored.len());
}

#[tokio::test]
async fn a_full_service_sheds_requests_but_answers_its_probes() {
    let stack = Stack::with(&["--max-requests", "1"], &[]).await;
    let _lock = stack.db.hold(DEFAULT_LOCKED).await;
    tokio::spawn(Answer::try_to(stack.ingest.request("POST", "~/movements").json(&Stack::correction())));
    stack.db.until_someone_waits_for_a_lock().await;
    stack.ingest.get("~").await.refused(503, "overloaded");
    stack.ingest.get("/readyz").await.ok();
}

#[tokio::test]
async fn a_client_that_stalls_is_timed_out() {
    let stack = Stack::with(&["--read-timeout", "0.3"], &[]).await;
    let start = "POST /v1/ledgers/default/movements HTTP/1.1\r\nHost: localhost\r\n";
    for (sent, answered) in [(start.to_owned(), ""), (format!("{start}Content-Length: 9\r\n\r\n["), "read_timeout")] {
        let (mut socket, mut reply) = (TcpStream::connect(&stack.ingest.url[7..]).await.unwrap(), String::new());
        socket.write_all(sent.as_bytes()).await.unwrap();
        tokio::time::timeout(std::time::Duration::from_secs(60), socket.read_to_string(&mut reply))
            .await
            .unwrap()
            .unwrap();
        assert!(reply.contains(answered), "{reply}");
    }
}

#[tokio::test]
async fn sigterm_lets_requests_in_progress_finish() {
    let mut stack = Stack::start().await;
    let lock = stack.db.hold(DEFAULT_LOCKED).await;
    let request = tokio::spawn(Answer::to(stack.ingest.request("POST", "~/movements").json(&Stack::correction())));
    stack.db.until_someone_waits_for_a_lock().await;
    stack.ingest.process.signal(Signal::SIGTERM);
    until("it takes no more connections", async || TcpStream::connect(&stack.ingest.url[7..]).await.is_err()).await;
    drop(lock);
    assert_eq!(request.await.unwrap().ok()["commit"], 1);
    for service in [&mut stack.ingest, &mut stack.relay, &mut stack.view] {
        assert_eq!(service.process.end(Signal::SIGTERM).await, Some(0));
    }
}

#[tokio::test]
async fn metrics_logs_and_status_say_what_is_going_on() {
    let stack = Stack::with(&["--log-format", "json", "--rerun-workers", "0"], &[]).await;
    stack.example().await;
    stack.until_subscription("view", |view| view["lag"] == 0).await;
    stack.relay.post("~/subscriptions/view/pause", json!({})).await.ok();
    stack.write(&["I1 1 issue BOLT 2026-01-01 51"]).await;
    stack.ingest.post("~/reruns", json!({ "action": "rebuild" })).await.ok();

    let metrics = [
        stack.ingest.get("/metrics").await.text,
        stack.relay.get("/metrics").await.text,
        stack.view.get("/metrics").await.text,
    ]
    .concat();
    let lines = [
        r#"refold_records_total{outcome="applied"} 3"#,
        r#"refold_records_total{outcome="conflict"} 1"#,
        "refold_commit_records_sum 4",
        "refold_commit_seconds_count 3",
        "refold_days_refolded_total 3",
        r#"refold_blocked_keys{ledger="default"} 1"#,
        r#"refold_reruns{ledger="default",state="pending"} 1"#,
        r#"refold_subscription_lag_events{ledger="default",subscription="view"} 1"#,
        r#"refold_view_sequence{ledger="default"} 6"#,
    ];
    lines.iter().for_each(|line| assert!(metrics.lines().any(|found| found == *line), "{line} in {metrics}"));
    assert!(
        metrics
            .lines()
            .any(|line| line.starts_with("refold_subscription_oldest_undelivered_seconds") && !line.ends_with(" 0"))
    );

    assert_eq!(
        Answer::to(stack.ingest.request("GET", "/nothing").header("x-request-id", "trace-me")).await.headers["x-request-id"],
        "trace-me"
    );
    let logged: Value = serde_json::from_str(stack.ingest.process.log().lines().last().unwrap()).unwrap();
    assert_eq!((&logged["span"]["request_id"], &logged["status"]), (&json!("trace-me"), &json!(404)));

    let table = stack.cli(&["status"]).await.ok();
    assert!(
        ["needs attention", "1 blocked key", "1 waiting rerun", "settled", "paused"]
            .iter()
            .all(|words| table.contains(words)),
        "{table}"
    );
    assert_eq!(run(stack.command(&["status"]).env("REFOLD_JSON", "1"), b"").await.json()["subscriptions"][0]["lag"], 1);
}

#[tokio::test]
async fn replicas_start_at_once_and_a_newer_schema_is_refused() {
    let (db, nowhere) = (Database::new().await, format!("http://127.0.0.1:{}", free_ports()));
    let relay = ["--view-secret", SECRET, "--view-url", &nowhere];
    let kinds = [("ingest", &relay[..0]), ("relay", &relay[..]), ("consumer", &relay[..2])];
    for replica in futures_util::future::join_all(
        kinds.repeat(3).into_iter().map(|(name, flags)| Service::start(name, &db.url, flags)),
    )
    .await
    {
        replica.get("/readyz").await.ok();
    }
    for schema in ["ledger", "view"] {
        db.execute(&format!("INSERT INTO {schema}.migrations VALUES (999, 'from the future', now(), true, '', 0)"))
            .await;
    }
    for (name, flags) in kinds {
        run(refold(&[name, "--listen", "127.0.0.1:0", "--database-url", &db.url]).args(flags), b"")
            .await
            .failed(&["newer than this binary"]);
    }
}

#[tokio::test]
async fn the_committed_openapi_documents_are_the_served_ones_and_each_page_links_to_the_others() {
    let stack = Stack::start().await;
    for (name, service) in [("ingest", &stack.ingest), ("relay", &stack.relay), ("consumer", &stack.view)] {
        let committed: Value =
            serde_json::from_slice(&std::fs::read(repository(&format!("openapi/{name}.json"))).unwrap()).unwrap();
        assert!(
            service.get("/openapi.json").await.ok() == committed,
            "run: cargo run -- openapi {name} > openapi/{name}.json"
        );
        assert_eq!(committed["openapi"], "3.1.0");
        assert_eq!(service.get("/docs").await.text.matches("/docs\"").count(), 3);
        assert_eq!(service.get("/docs/swagger-ui-bundle.js").await.status, 200);
    }
}

#[tokio::test]
async fn every_flag_has_a_variable() {
    let commands = [
        "up",
        "ingest",
        "relay",
        "consumer",
        "demo",
        "token create",
        "import",
        "export",
        "verify",
        "rerun",
        "replay",
        "status",
        "listen",
    ];
    for command in commands {
        let help = run(refold(&command.split(' ').collect::<Vec<_>>()).arg("--help"), b"").await.ok();
        let flags = help
            .lines()
            .filter_map(|line| line.strip_prefix("      --")?.split(' ').next())
            .filter(|flag| !flag.is_empty());
        flags.for_each(|flag| {
            assert!(help.contains(&format!("REFOLD_{}]", flag.to_uppercase().replace('-', "_"))), "{command} --{flag}")
        });
    }
}
