//! The reports as CSV, and through `refold export`.

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpSocket;

use super::{BOLT, csv, january, put_document};
use crate::support::floods::{NDJSON, long_notes};
use crate::support::*;

async fn export(stack: &Stack, arguments: &str) -> Output {
    stack.cli(&Vec::from_iter(["export"].into_iter().chain(arguments.split(' ')))).await
}

#[tokio::test]
async fn each_export_is_the_routes_csv_or_its_json() {
    let stack = january().await;
    stack.ingest.send("PATCH", "~", json!({ "closed_through": "2025-12-31" })).await.ok();
    stack.write(&["i1 2 cancel"]).await;
    for (arguments, path) in [
        ("summary --group-by item --to 2026-01-31 --as-of 2", "~/summary?group_by=item&to=2026-01-31&as_of=2"),
        ("card --item BOLT --location shop --from 2026-01-21", "~/card?item=BOLT&location=shop&from=2026-01-21"),
        ("counts --item BOLT", "~/counts?item=BOLT"),
        ("changes --since 2", "~/changes?since=2"),
        ("locks", "~/locks"),
    ] {
        let rows = stack.ingest.get(path).await.ok()["data"].as_array().unwrap().clone();
        let text = export(&stack, arguments).await.ok();
        assert!(!rows.is_empty() && text.lines().count() == rows.len() + 1, "{text}");
        assert_eq!(text, csv(&stack.ingest, path).await.text);
        let ndjson = export(&stack, &format!("{arguments} --json")).await.ok();
        assert_eq!(Vec::from_iter(ndjson.lines().map(|line| line.parse::<Value>().unwrap())), rows);
    }
}

#[tokio::test]
async fn flags_that_do_not_fit_the_report_are_refused() {
    let stack = Stack::start().await;
    for (arguments, cause) in [
        ("card --item BOLT", "--location"),
        ("changes", "--since"),
        ("counts --since 1", "only changes"),
        ("stock --group-by item", "only summary"),
        ("locks --item BOLT", "whole ledger"),
        ("summary --on 2026-01-01", "--from"),
    ] {
        let output = export(&stack, arguments).await;
        assert_eq!(output.stdout, "");
        output.failed(&[cause]);
    }
}

#[tokio::test]
async fn text_is_guarded_against_formulas_and_negative_figures_are_not() {
    let stack = Stack::start().await;
    stack.write(&["-a 1 adjustment =1+1@-x 2026-01-01 -5", "c 1 count =1+1@-x 2026-01-02 0"]).await;
    for (path, cells) in [
        ("~/summary?to=2026-01-01", "'=1+1,'-x,0,0,0,0,0,-5,0,-5,ready"),
        ("~/card?item=%3D1%2B1&location=-x", ",'-a,1,,,adjustment,'=1+1,'-x,,-5,-5,-5,"),
        ("~/counts", ",c,,,-5,0,5,"),
        ("~/changes?since=0", ",adjustment,'=1+1,'-x,,2026-01-01,2026-01-01,-5,"),
    ] {
        let text = csv(&stack.ingest, path).await.text;
        assert!(text.contains(cells), "{text}");
    }
}

#[tokio::test]
async fn a_note_cannot_pass_for_the_count_line() {
    let stack = Stack::start().await;
    let mut movement = record("m 1 receipt BOLT 2026-01-01 1");
    movement["note"] = json!("first\r\n#count 2\r\nlast");
    stack.ingest.post("~/movements", movement).await.ok();

    let request = stack.ingest.request("GET", &format!("~/card?{BOLT}")).header("accept", "text/csv");
    let answer = Answer::to(request.header("prefer", "count-line")).await;
    assert_eq!(answer.headers["preference-applied"], "count-line");
    let exported = export(&stack, "card --item BOLT --location main").await.ok();
    assert_eq!(answer.text, exported + "#count 4\r\n");
}

#[tokio::test]
async fn a_stream_needs_no_read_turn() {
    let db = Database::new().await;
    let ingest = Service::start("ingest", &db.url, &["--connections", "2"]).await;
    let _lock = db.hold("BEGIN; LOCK ledger.keys").await;
    let waiting = async {
        db.until_someone_waits_for_a_lock().await;
        csv(&ingest, "~/locks").await
    };
    tokio::select! {
        answer = ingest.get("~/keys") => panic!("the read did not keep the ledger's one turn: {answer:?}"),
        answer = waiting => assert_eq!(answer.status, 200, "{}", answer.text),
    }
}

#[tokio::test]
async fn an_unread_stream_holds_up_no_page() {
    let db = Database::new().await;
    let ingest = Service::start("ingest", &db.url, &["--connections", "2"]).await;
    ingest.post_text("~/movements", NDJSON, long_notes("m", 4_000)).await.ok();
    let socket = TcpSocket::new_v4().unwrap();
    socket.set_recv_buffer_size(4_096).unwrap();
    let mut unread = socket.connect(ingest.url.trim_start_matches("http://").parse().unwrap()).await.unwrap();
    let request =
        format!("GET /v1/ledgers/default/card?{BOLT} HTTP/1.1\r\nhost: localhost\r\naccept: text/csv\r\n\r\n");
    unread.write_all(request.as_bytes()).await.unwrap();
    unread.read_u8().await.unwrap();
    assert_eq!(ingest.list("~/summary", "closing").await, ["4000"]);
}

#[tokio::test]
async fn exported_movements_leave_out_documents_lines_and_say_so() {
    let stack = january().await;
    put_document(&stack, 1, &[("1", "receipt", 5), ("2", "receipt", 1)]).await;
    let output = export(&stack, "movements").await;
    assert!(output.stderr.contains("Left out 2 document lines"), "{output:?}");
    assert!(run(&mut stack.command(&["import"]), output.stdout.as_bytes()).await.ok().contains("9 rows: 9 duplicate"));
}
