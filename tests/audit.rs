//! Month end, and what the ledger said when.

use support::workload::Workload;

use crate::support::{self, *};

#[tokio::test]
async fn a_closed_period_refuses_changes_and_records_an_override() {
    let stack = Stack::start().await;
    stack.example().await;
    assert_eq!(
        stack.ingest.send("PATCH", "~", json!({ "closed_through": "2026-01-02" })).await.ok()["closed_through"],
        "2026-01-02"
    );
    for change in ["I1 2 issue BOLT 2026-02-01 50", "R3 2 receipt BOLT 2026-01-02 50", "I2 2 cancel"] {
        let problem =
            stack.ingest.post("~/movements", records(&["open 1 cancel", change])).await.refused(409, "period_closed");
        assert_eq!(problem["errors"][0]["index"], 1);
    }
    let threshold =
        |from: Value| json!({ "item": "BOLT", "location": "main", "threshold": 10, "threshold_from": from });
    stack.ingest.send("PATCH", "~/keys", threshold(Value::Null)).await.refused(409, "period_closed");
    stack
        .ingest
        .post("~/reruns", json!({ "action": "duplicate", "movement": "I1" }))
        .await
        .refused(409, "period_closed");
    stack.ingest.send("PATCH", "~/keys", threshold(json!("2026-01-03"))).await.ok();

    stack.ingest.post("~/movements?override=", Stack::correction()).await.refused(400, "invalid_query");
    stack.ingest.post("~/movements?override=audit+finding", record("I1 5 issue BOLT 2026-01-01 30")).await.ok();
    assert_eq!(
        pluck(&stack.write(&["I1 3 cancel", "I2 1 issue BOLT 2026-01-02 20"]).await["results"], "outcome"),
        ["stale", "duplicate"]
    );
    assert_eq!(
        pluck(&stack.ingest.get("~/movements/I1").await.ok()["revisions"], "override"),
        ["null", "null", "audit finding"]
    );

    stack.ingest.send("PATCH", "~", json!({})).await.refused(422, "invalid_body");
    stack.ingest.send("PATCH", "~", json!({ "closed_through": null })).await.ok();
    stack.write(&["I2 2 cancel"]).await;
    assert_eq!(
        stack.db.rows("SELECT closed_through, commit FROM ledger.period_locks ORDER BY id").await,
        ["2026-01-02 2", "null 5"]
    );
}

#[tokio::test]
async fn as_of_gives_exactly_what_was_published_then() {
    let (stack, mut workload, mut taken) = (Stack::start().await, Workload::new(9), Vec::new());
    for round in 0..16 {
        workload.write(&stack.ingest, 5).await;
        match round {
            4 => _ = stack.write(&["clash 1 issue A 2026-01-10 1", "clash 1 issue B 2026-01-10 2"]).await,
            9 => _ = stack.write(&["clash 2 issue A 2026-01-10 3"]).await,
            12 => _ = stack.cli(&["rerun", "--wait"]).await.ok(),
            _ => {}
        }
        let balances = stack.ingest.get("~/balances?item=A&location=main").await.ok();
        taken.push((
            stack.ingest.get("~").await.ok(),
            stack.ingest.lines("~/snapshot").await,
            balances,
            stack.ingest.lines("~/history").await,
        ));
    }
    for (then, snapshot, balances, history) in taken {
        for as_of in pluck(&json!([then]), "commit committed_at")[0].split(' ') {
            assert_eq!(stack.ingest.lines(&format!("~/snapshot?as_of={as_of}")).await, snapshot);
            assert_eq!(
                stack.ingest.get(&format!("~/balances?item=A&location=main&as_of={as_of}")).await.ok(),
                balances
            );
        }
        assert_eq!(stack.ingest.lines(&format!("~/history?through={}", then["commit"])).await, history);
    }
    assert_eq!(stack.ingest.lines("~/snapshot?as_of=2001-01-01").await.len(), 1);
    for as_of in ["99999", "-1", "last+week"] {
        stack.ingest.get(&format!("~/snapshot?as_of={as_of}")).await.refused(400, "invalid_query");
    }
}

#[tokio::test]
async fn explain_says_why_the_close_is_50_and_why_it_was_30() {
    let stack = Stack::start().await;
    stack.example().await;
    stack.correct().await;
    stack.write(&["later 1 issue BOLT 2026-01-09 1"]).await;
    let explain = async |day| stack.ingest.get(&format!("~/explain?item=BOLT&location=main&day={day}")).await.ok();
    let why = explain("2026-01-02").await;
    assert_eq!(pluck(&json!([why]), "previous_close close low active count"), ["70 50 true true null"]);
    assert_eq!(pluck(&why["movements"], "id effect stock"), ["I2 -20 50"]);
    assert_eq!(pluck(&why["history"], "commit before close"), ["2 null 30", "3 30 50"]);
    assert_eq!(pluck(&why["history"][1]["records"], "id revision quantity"), ["I1 2 30"]);

    stack.ingest.send("PATCH", "~/keys", json!({ "item": "BOLT", "location": "main", "opening": 101 })).await.ok();
    stack.write(&["I1 3 issue NUT 2026-01-01 30"]).await;
    let why = explain("2026-01-05").await;
    assert_eq!(pluck(&why["history"], "close"), ["80", "100", "101", "131"]);
    assert_eq!(
        (pluck(&why["history"][2]["settings"], "opening"), pluck(&why["history"][3]["records"], "item")),
        (vec!["101".into()], vec!["NUT".into()])
    );

    stack
        .write(&["c 1 count BOLT 2026-01-09T12:00:00 125", "t 1 transfer BOLT@north 2026-01-09T13:00:00 4 main"])
        .await;
    let why = explain("2026-01-09").await;
    assert_eq!(pluck(&why["movements"], "id effect stock"), ["later -1 130", "c -5 125", "t 4 129"]);
    assert_eq!(why["count"], json!({ "id": "c", "expected": "130", "counted": "125", "variance": "-5" }));
}
