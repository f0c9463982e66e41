//! Processes that die or freeze, and a database that goes away. Nothing acknowledged may be lost.

use std::sync::Mutex;

use itertools::Itertools;
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use support::proxy::{Proxy, When};
use support::receiver::{Behaviour, Receiver};
use tokio::io::AsyncWriteExt;
use tokio::task::JoinHandle;

use crate::support::{self, *};

const BOTH: [When; 2] = [When::BeforeCommit, When::AfterCommit];
/// A plain write commits in one statement. One that lists its events needs a transaction.
const WAYS: [&str; 2] = ["~/movements", "~/movements?include=events"];
const BRISK: [&str; 4] = ["--stall-timeout", "2", "--rerun-workers", "0"];

/// The worked example, with one of the three services behind a proxy.
async fn behind_proxy(service: usize) -> (Stack, Proxy) {
    let db = Database::new().await;
    let proxy = Proxy::to(&db).await;
    let mut urls = [db.url.as_str(); 3];
    urls[service] = &proxy.url;
    let stack = Stack::on(db.clone(), urls, [&BRISK, &BRISK[..2]]).await;
    stack.example().await;
    stack.until_subscription("view", |view| view["lag"] == 0).await;
    (stack, proxy)
}

fn correcting(ingest: &Api, way: &str) -> JoinHandle<reqwest::Result<Answer>> {
    tokio::spawn(Answer::try_to(ingest.request("POST", way).json(&Stack::correction())))
}

async fn ends_corrected(stack: &Stack) {
    assert_eq!(stack.viewed("~/balances", "close").await, ["70", "50", "100"]);
    stack.passes().await;
}

#[tokio::test]
async fn ingest_killed_around_its_commit_stores_all_or_nothing() {
    for ((when, outcome), way) in BOTH.into_iter().zip(["applied", "duplicate"]).cartesian_product(WAYS) {
        let (mut stack, proxy) = behind_proxy(0).await;
        let (trap, request) = (proxy.trap(when), correcting(&stack.ingest, way));
        let caught = trap.await;
        stack.ingest.restart().await;
        drop(caught);
        assert!(request.await.unwrap().is_err());
        stack.passes().await;
        let written = stack.ingest.post("~/movements", Stack::correction()).await.ok();
        assert_eq!((pluck(&written["results"], "outcome"), &written["sequence"]), (vec![outcome.into()], &json!(12)));
        ends_corrected(&stack).await;
    }
}

/// A rebuild that has real work to do, and no worker yet.
async fn needing_a_rerun() -> (Stack, Value) {
    let stack = Stack::with(&BRISK, &[]).await;
    stack.example().await;
    stack.db.execute("UPDATE ledger.records SET quantity = 30 WHERE id = 'I1'").await;
    let id = stack.ingest.post("~/reruns", json!({ "action": "rebuild" })).await.ok()["data"][0]["id"].take();
    (stack, id)
}

#[tokio::test]
async fn a_worker_killed_around_its_commit_has_its_rerun_done_once() {
    for (when, verdict, attempts) in [(When::BeforeCommit, "DRIFT", 2), (When::AfterCommit, "PASS", 1)] {
        let (stack, id) = needing_a_rerun().await;
        let proxy = Proxy::to(&stack.db).await;
        let lock = stack.db.hold("BEGIN; LOCK ledger.reruns").await;
        let mut worker = Service::start("ingest", &proxy.url, &BRISK[..2]).await;
        let (trap, ()) = (proxy.trap(when), drop(lock));
        let caught = trap.await;
        worker.kill().await;
        drop(caught);
        stack.verify(&[], verdict).await;

        let _heir = Service::start("ingest", &stack.db.url, &[]).await;
        assert_eq!(
            pluck(&json!([stack.until_rerun(&id, "done").await]), "attempts commit events"),
            [format!("{attempts} 3 6")]
        );
        assert_eq!(
            stack.relay.get("~/events?after=6").await.ok()["data"][0]["cause"],
            json!({ "kind": "rerun", "id": id })
        );
        ends_corrected(&stack).await;
    }
}

#[tokio::test]
async fn a_relay_killed_before_it_advances_sends_the_same_bytes_again_and_after_it_sends_nothing_twice() {
    let (mut stack, receiver) = (Stack::with(&[], &BRISK[..2]).await, Receiver::start(Behaviour::Hang).await);
    stack.example().await;
    receiver.subscribe(&stack, "all", json!({})).await;
    receiver.until_received(1).await;
    assert_eq!(stack.relay.get("~/subscriptions/all").await.ok()["in_flight"], true);
    stack.relay.kill().await;
    stack.correct().await;
    receiver.set(Behaviour::Status(200));
    stack.relay.start_again().await;
    stack.until_subscription("all", |all| all["lag"] == 0).await;
    ends_corrected(&stack).await;

    stack.relay.restart().await;
    stack.write(&["R3 2 cancel"]).await;
    let received = receiver.until_received(4).await;
    assert_eq!((received[0].key(), &received[0].bytes), (received[1].key(), &received[1].bytes));
    assert_eq!(received.iter().map(|one| &one.body["data"]["through"]).collect::<Vec<_>>(), [6, 6, 12, 15]);
    stack.passes().await;
}

#[tokio::test]
async fn a_consumer_killed_around_its_commit_shows_all_of_a_batch_or_none() {
    for (when, closes) in BOTH.into_iter().zip([["50", "30", "80"], ["70", "50", "100"]]) {
        let (mut stack, proxy) = behind_proxy(2).await;
        let trap = proxy.trap(when);
        stack.correct().await;
        let caught = trap.await;
        stack.view.kill().await;
        drop(caught);
        assert_eq!(stack.db.rows("SELECT close FROM view.balances ORDER BY day").await, closes);
        stack.view.start_again().await;
        ends_corrected(&stack).await;
    }
}

#[tokio::test]
async fn when_the_reply_to_commit_is_lost_the_caller_is_told_the_truth() {
    for (when, way) in BOTH.into_iter().cartesian_product(WAYS) {
        let (stack, proxy) = behind_proxy(0).await;
        let (trap, request) = (proxy.trap(when), correcting(&stack.ingest, way));
        drop(trap.await);
        let written = request.await.unwrap().unwrap().ok();
        assert_eq!((pluck(&written["results"], "outcome"), &written["commit"]), (vec!["applied".into()], &json!(3)));
        ends_corrected(&stack).await;
    }
}

#[tokio::test]
async fn when_the_reply_to_a_duplicates_commit_is_lost_the_caller_is_told_the_truth() {
    for when in BOTH {
        let (stack, proxy) = behind_proxy(0).await;
        let trap = proxy.trap(when);
        let duplicate = json!({ "action": "duplicate", "movement": "R3" });
        let request = tokio::spawn(Answer::to(stack.ingest.request("POST", "~/reruns").json(&duplicate)));
        drop(trap.await);
        assert_eq!(pluck(&request.await.unwrap().ok()["data"], "state movement"), ["pending R3"]);
        assert_eq!((stack.db.count("ledger.commits").await, stack.db.count("ledger.reruns").await), (3, 1));
    }
}

#[tokio::test]
async fn when_the_reply_to_a_reruns_commit_is_lost_it_is_done_in_its_first_attempt() {
    for when in BOTH {
        let (stack, id) = needing_a_rerun().await;
        let proxy = Proxy::to(&stack.db).await;
        let lock = stack.db.hold("BEGIN; LOCK ledger.reruns").await;
        let worker = Service::start("ingest", &proxy.url, &[]).await;
        let trap = proxy.trap(when);
        drop(lock);
        drop(trap.await);
        let done = r#"refold_reruns_finished_total{state="done"} 1"#;
        until("the worker knows that it is done", async || worker.get("/metrics").await.text.contains(done)).await;
        assert_eq!(pluck(&json!([stack.until_rerun(&id, "done").await]), "attempts commit"), ["1 3"]);
        ends_corrected(&stack).await;
    }
}

#[tokio::test]
async fn when_the_database_stays_away_after_a_commit_the_caller_is_told_that_the_outcome_is_unknown() {
    for (when, way) in BOTH.into_iter().cartesian_product(WAYS) {
        let (stack, proxy) = behind_proxy(0).await;
        let (trap, request) = (
            proxy.trap(when),
            tokio::spawn(Answer::to(stack.ingest.request("POST", way).json(&record("R3 2 cancel")))),
        );
        let caught = trap.await;
        proxy.set_down(true);
        drop(caught);
        request.await.unwrap().refused(503, "outcome_unknown");
        stack.ingest.get("/readyz").await.refused(503, "database_unavailable");
        stack.ingest.get("/healthz").await.ok();
        proxy.set_down(false);
        until("it is ready again", async || stack.ingest.get("/readyz").await.status == 200).await;
        assert_eq!(
            stack.write(&["R3 2 cancel"]).await["results"][0]["outcome"],
            if when == When::AfterCommit { "duplicate" } else { "applied" }
        );
        stack.passes().await;
    }
}

#[tokio::test]
async fn a_commit_that_arrives_after_its_caller_was_refused_stores_nothing() {
    let (stack, proxy) = behind_proxy(0).await;
    let (trap, request) = (proxy.trap(When::BeforeCommit), correcting(&stack.ingest, WAYS[0]));
    let first = trap.await;
    let (trap, arrival) = (proxy.trap(When::BeforeCommit), first.strand());
    let second = trap.await;
    let (trap, ()) = (proxy.trap(When::BeforeCommit), drop(second));
    drop(trap.await);
    request.await.unwrap().unwrap().refused(503, "database_unavailable");

    arrival.await;
    assert_eq!((stack.db.count("ledger.commits").await, stack.db.count("ledger.records").await), (2, 3));
    stack.correct().await;
    ends_corrected(&stack).await;
}

#[tokio::test]
async fn an_ingest_frozen_with_the_ledgers_lock_loses_it_and_wakes_up_harmless() {
    let stack = Stack::with(&BRISK, &[]).await;
    stack.example().await;
    let (other, lock) =
        (Service::start("ingest", &stack.db.url, &[]).await, stack.db.hold("BEGIN; LOCK ledger.records").await);
    let request = correcting(&stack.ingest, WAYS[1]);
    stack.db.until_someone_waits_for_a_lock().await;
    stack.ingest.process.signal(Signal::SIGSTOP);
    drop(lock);

    assert_eq!(other.post("~/movements", record("n 1 receipt NUT 2026-01-01 1")).await.ok()["commit"], 3);
    stack.ingest.process.signal(Signal::SIGCONT);
    request.await.unwrap().unwrap().refused(503, "database_unavailable");
    assert_eq!(stack.write(&["I1 2 issue BOLT 2026-01-01 30"]).await["results"][0]["outcome"], "applied");
    stack.passes().await;
}

#[tokio::test]
async fn a_frozen_worker_is_taken_over_and_its_commit_is_refused() {
    let (stack, id) = needing_a_rerun().await;
    let lock = stack.db.hold("BEGIN; SELECT FROM ledger.ledgers WHERE id = 1 FOR NO KEY UPDATE").await;
    // Its session outlives its lease, so only the fence stands between it and a commit.
    let zombie = Service::start("ingest", &stack.db.url, &["--stall-timeout", "60"]).await;
    stack.db.until_someone_waits_for_a_lock().await;
    zombie.process.signal(Signal::SIGSTOP);
    stack.db.execute("UPDATE ledger.reruns SET due_at = now()").await;
    let _heir = Service::start("ingest", &stack.db.url, &["--stall-timeout", "60"]).await;
    until("it is claimed again", async || stack.db.count("ledger.reruns WHERE fence = 2").await == 1).await;

    drop(lock);
    zombie.process.signal(Signal::SIGCONT);
    until("the zombie gives up", async || zombie.process.log().contains("this result is dropped")).await;
    assert_eq!(stack.until_rerun(&id, "done").await["commit"], 3);
    assert_eq!(stack.ingest.get("~").await.ok()["commit"], 3);
    ends_corrected(&stack).await;
}

#[tokio::test]
async fn a_frozen_relay_is_taken_over_and_cannot_move_the_cursor_when_it_wakes() {
    let (stack, receiver) = (
        Stack::with(&[], &["--stall-timeout", "2", "--delivery-timeout", "3"]).await,
        Receiver::start(Behaviour::Hang).await,
    );
    stack.example().await;
    receiver.subscribe(&stack, "all", json!({})).await;
    receiver.until_received(1).await;
    stack.relay.process.signal(Signal::SIGSTOP);
    receiver.set(Behaviour::Status(200));
    let heir = stack.another_relay(&[]).await;
    stack.correct().await;
    until("the heir has delivered", async || heir.list("~/subscriptions", "lag").await == ["0", "0"]).await;

    stack.relay.process.signal(Signal::SIGCONT);
    until("its old request fails", async || stack.relay.process.log().contains("subscription=all")).await;
    ends_corrected(&stack).await;
    assert_eq!(heir.list("~/subscriptions/all/attempts", "status through").await, ["200 12", "200 6"]);
    assert_eq!(heir.list("~/subscriptions", "sequence failures").await[0], "12 0");
}

#[tokio::test(flavor = "multi_thread")]
async fn postgresql_killed_under_load_loses_nothing_that_was_acknowledged() {
    let mut server = support::database::cluster();
    let db = Database::on(&server).await;
    let (stack, answers) = (Stack::on(db.clone(), [&db.url; 3], [&[], &[]]).await, Mutex::new(Vec::new()));
    let load = futures_util::future::join_all((0..8).map(async |client| {
        for number in 0.. {
            let id = format!("{client}-{number}");
            let answer = stack
                .ingest
                .post("~/movements", record(&format!("{id} 1 issue K{client} 2026-01-{:02} 1", number % 28 + 1)))
                .await;
            answers.lock().unwrap().push((id, answer.status, answer.json["code"].clone()));
        }
    }));
    let more_acknowledged = async || {
        let acknowledged = || answers.lock().unwrap().iter().filter(|answer| answer.1 == 200).count();
        let before = acknowledged();
        until("writes are acknowledged", async || acknowledged() > before + 100).await;
    };
    let crash = async {
        more_acknowledged().await;
        let postmaster = server.pid().unwrap();
        let backends = db.rows("SELECT pid FROM pg_stat_activity WHERE pid <> pg_backend_pid()").await;
        let pids = [postmaster as i32].into_iter().chain(backends.iter().map(|pid| pid.parse().unwrap()));
        pids.for_each(|pid| _ = kill(Pid::from_raw(pid), Signal::SIGKILL));
        until("it has restarted", async || server.revive().is_ok() && server.pid() != Some(postmaster)).await;
        more_acknowledged().await;
    };
    tokio::select! {
        _ = load => {}
        () = crash => {}
    }

    let stored: std::collections::HashSet<_> = db.rows("SELECT id FROM ledger.records").await.into_iter().collect();
    for (id, status, code) in answers.into_inner().unwrap() {
        assert!(
            [200, 503].contains(&status) && (code == "outcome_unknown" || stored.contains(&id) == (status == 200)),
            "{id} {status} {code}"
        );
    }
    stack.passes().await;
}

#[tokio::test]
async fn clients_that_leave_mid_request_leave_no_transaction_open() {
    // With so long a limit, the server will not be the one to clean up.
    let stack = Stack::with(&["--stall-timeout", "600"], &[]).await;
    stack.example().await;
    stack.catch_up().await;
    let mut half = tokio::net::TcpStream::connect(&stack.ingest.url[7..]).await.unwrap();
    half.write_all(b"POST /v1/ledgers/default/movements HTTP/1.1\r\nHost: localhost\r\nContent-Length: 99\r\n\r\n[{")
        .await
        .unwrap();

    let lock = stack.db.hold("BEGIN; LOCK ledger.pages, ledger.reruns, view.facts").await;
    let reads = [
        (&stack.ingest, "~/snapshot"),
        (&stack.ingest, "~/explain?item=BOLT&location=main&day=2026-01-01"),
        (&stack.view, "~/snapshot"),
        (&stack.view, "~/stock"),
    ];
    let mut requests: Vec<_> =
        reads.iter().map(|(service, path)| tokio::spawn(Answer::try_to(service.request("GET", path)))).collect();
    requests.push(tokio::spawn(Answer::try_to(
        stack.ingest.request("POST", "~/reruns").json(&json!({ "action": "rebuild" })),
    )));
    requests.push(correcting(&stack.ingest, WAYS[1]));
    // On Citus a statement may wait on its worker.
    let is_held = "wait_event_type IN ('Lock', 'Extension')";
    until("all are in the database", async || {
        stack.db.sessions(&format!("{is_held} AND query NOT LIKE '%due_at <= now()%'")).await >= 6
    })
    .await;
    requests.iter().for_each(JoinHandle::abort);
    futures_util::future::join_all(requests).await;
    drop((half, lock));

    until("the write has committed all the same", async || stack.ingest.get("~").await.ok()["sequence"] == 12).await;
    until("no transaction is open", async || stack.db.sessions("xact_start IS NOT NULL").await == 0).await;
    ends_corrected(&stack).await;
}

#[tokio::test]
async fn the_crash_demo_ends_in_a_pass() {
    let told = run(&mut refold(&["demo", "--crash"]), b"").await.ok();
    assert!(
        told.contains("Nothing partial shows") && told.contains("done on attempt 2") && told.contains("verify: PASS"),
        "{told}"
    );
}
