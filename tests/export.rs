//! Getting data out: CSV, and SQL.

use crate::support::*;

#[tokio::test]
async fn exports_give_the_present_and_the_past() {
    let stack = Stack::start().await;
    stack.example().await;
    stack.correct().await;
    let exports = [
        (
            "balances --from 2026-01-02",
            "item,location,day,close,version,status|BOLT,main,2026-01-02,50,3,ready|BOLT,main,2026-01-03,100,3,ready|",
        ),
        (
            "balances --as-of 2 --to 2026-01-01",
            "item,location,day,close,version,status|BOLT,main,2026-01-01,50,,ready|",
        ),
        ("alerts", "item,location,day,close,threshold,version,status|BOLT,main,2026-01-02,50,60,3,ready|"),
        ("alerts --as-of 2", "item,location,day,close,threshold,version,status|BOLT,main,2026-01-01,50,60,,ready|"),
        (
            "stock --on 2026-01-01",
            "item,location,day,close,threshold,low,status|BOLT,main,2026-01-01,70,60,false,ready|",
        ),
        (
            "stock --on 2026-01-01 --as-of 2",
            "item,location,day,close,threshold,low,status|BOLT,main,2026-01-01,50,60,true,ready|",
        ),
        ("stock --item NUT", "item,location,day,close,threshold,low,status|"),
        (
            "movements --as-of 2 --to 2026-01-01",
            "id,revision,type,item,location,to_location,occurred_at,quantity,source,reference,note|I1,1,issue,BOLT,main,,2026-01-01,50,,,|",
        ),
    ];
    for (arguments, csv) in exports {
        let arguments: Vec<_> = ["export"].into_iter().chain(arguments.split(' ')).collect();
        assert_eq!(stack.cli(&arguments).await.ok().replace("\r\n", "|"), csv);
    }
    assert_eq!(stack.cli(&["export", "alerts", "--json"]).await.json()["close"], "50");
}

#[tokio::test]
async fn formulas_are_neutralised_and_exported_movements_import_again_unchanged() {
    let stack = Stack::start().await;
    let texts = ["=1+1", "+x", "-5", "@SUM(A1)", "'=quoted", "'plain", "a,\"b\";c", "=\"007\"", "00123", "id"];
    let movements = texts.iter().map(|text| {
        json!({ "id": text, "revision": 7, "type": "adjustment", "item": text, "location": "main",
            "occurred_at": "2026-01-01T09:30:00.25+01:00",
                "quantity": "-1.125", "source": format!(" {text}"), "note": format!("\t{text}\r\nsecond, line ") })
    });
    stack
        .ingest
        .post("~/movements", movements.chain([record("t 1 transfer z 2026-01-02 1 north")]).collect())
        .await
        .ok();
    stack.catch_up().await;

    let csv = Answer::to(stack.view.request("GET", "~/balances?location=main").header("accept", "text/csv")).await;
    assert_eq!(csv.headers["content-type"], "text/csv; charset=utf-8");
    assert!(
        csv.text.contains("\n'=1+1,main,2026-01-01,-1.125,")
            && csv.text.lines().all(|line| !line.trim_start_matches('"').starts_with(['=', '+', '-', '@']))
    );

    let exported = stack.cli(&["export", "movements"]).await.ok();
    stack.ingest.on("copy").send("PUT", "~", json!({})).await.ok();
    for (ledger, outcome) in [("default", "11 duplicate"), ("copy", "11 applied")] {
        assert!(
            run(&mut stack.command(&["import", "--ledger", ledger]), exported.as_bytes()).await.ok().contains(outcome)
        );
    }
    let fields = "id revision type item location to_location occurred_at quantity source note";
    assert_eq!(
        stack.ingest.on("copy").list("~/movements", fields).await,
        stack.ingest.list("~/movements", fields).await
    );
}

#[tokio::test]
async fn csv_comes_whole_beyond_the_page_size() {
    let stack = Stack::start().await;
    stack
        .ingest
        .send(
            "PATCH",
            "~/keys",
            (0..1_500).map(|item| json!({ "item": item.to_string(), "location": "main" })).collect(),
        )
        .await
        .ok();
    let csv = Answer::to(stack.view.request("GET", "~/keys?min_sequence=1500").header("accept", "text/csv")).await;
    assert_eq!((csv.text.lines().count(), csv.text.lines().nth(1)), (1_501, Some("0,main,ready,[],0,,[],1")));
}

#[tokio::test]
async fn sql_views_show_the_served_epoch_without_tombstones() {
    let stack = Stack::start().await;
    stack.example().await;
    stack.correct().await;
    stack.write(&["R3 2 cancel", "n 1 issue NUT 2026-01-01 1", "n 1 cancel"]).await;
    stack
        .ingest
        .send(
            "PATCH",
            "~/keys",
            json!({ "item": "BOLT", "location": "main", "threshold": null, "threshold_from": "2026-02-01" }),
        )
        .await
        .ok();
    stack.relay.post("~/subscriptions/view/resync", json!({})).await.ok();
    until("both epochs are complete", async || stack.db.count("view.ledgers WHERE pass = 2").await == 1).await;

    let queries = [
        (
            "ledger, day, close, pg_typeof(close), status FROM view.balances ORDER BY day",
            &["default 2026-01-01 70 numeric ready", "default 2026-01-02 50 numeric ready"][..],
        ),
        ("day, close, threshold FROM view.alerts", &["2026-01-02 50 60"]),
        ("item, opening, status, conflicts FROM view.keys ORDER BY item", &["BOLT 100 ready {}", "NUT 0 blocked {n}"]),
        (
            "* FROM view.stock_on('default', '2026-01-20') ORDER BY item",
            &["BOLT main 50 60 t ready", "NUT main 0 null null blocked"],
        ),
        ("threshold, low FROM view.stock_on('default', '2026-02-01') WHERE item = 'BOLT'", &["null f"]),
    ];
    for (query, rows) in queries {
        assert_eq!(stack.db.rows(&format!("SELECT {query}")).await, rows);
    }
}
