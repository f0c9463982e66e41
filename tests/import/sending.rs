//! Ids, bad lines, order, and nightly re-exports.

use refold_protocol::Day;
use support::proxy::Proxy;

use super::{HEADER, import};
use crate::support::{self, *};

#[tokio::test]
async fn an_erp_export_is_mapped_and_its_repeats_are_never_merged_silently() {
    let stack = Stack::start().await;
    let file = "Invoice No,Code,Descr,Qty,Date\n1,A,x,5,2026-01-01\n1,A,x,5,2026-01-01\n1,A,x,2,2026-01-01\n1+A,,x,1,2026-01-02\n";
    let flags = "--column id=InvoiceNo+code --column item=Descr --column quantity=Qty --negate --column occurred_at=Date --set location=main";
    import(&stack, flags, file).await.failed(&[
        "standard input line 4",
        "also on standard input line 2",
        "--number-repeats",
    ]);
    assert_eq!(stack.ingest.get("~").await.ok()["commit"], 0);

    for outcome in ["4 applied", "4 duplicate"] {
        let said = import(&stack, &format!("{flags} --number-repeats"), file).await.ok();
        assert!(
            said.contains(outcome) && said.contains("Numbered 2 rows") && said.contains("1 of them repeat"),
            "{said}"
        );
    }
    assert_eq!(stack.ingest.list("~/movements", "id quantity").await, ["1+A -5", "1+A#2 -5", "1+A#3 -2", r"1\+A+ -1"]);

    let twice =
        import(&stack, "", "id,item,location,occurred_at,quantity,price\nz,B,m,2026-01-01,1,9\nz,B,m,2026-01-01,1,9\n")
            .await
            .ok();
    assert!(
        twice.contains("1 row repeated an earlier row exactly") && twice.contains("unused columns: price"),
        "{twice}"
    );
}

#[tokio::test]
async fn bad_lines_are_all_reported_and_nothing_is_sent_unless_they_may_be_quarantined() {
    let stack = Stack::start().await;
    let file = "id,item,location,When,quantity\na,B,m,2026-01-01,1\nb,B,m,2026-13-01,1\n\nc,,m,2026-01-01,lots\nd,B,m,2026-01-01,1,5\n";
    let lines = [
        "line 3, column When (occurred_at)",
        "line 5, column quantity",
        "line 5, column item",
        "line 6: has more cells",
        "3 bad lines",
    ];
    import(&stack, "--column occurred_at=When", file).await.failed(&lines);
    assert_eq!(stack.ingest.get("~").await.ok()["commit"], 0);

    let report = import(&stack, "--column occurred_at=When --on-invalid quarantine --json", file).await.json();
    assert_eq!((&report["outcomes"]["applied"], &report["outcomes"]["quarantined"]), (&json!(1), &json!(3)));
    assert!(stack.ingest.list("~/quarantine", "raw").await[1].contains("lots"));
}

#[tokio::test]
async fn an_import_blocks_no_key_unless_told_that_it_may() {
    let stack = Stack::start().await;
    stack.example().await;
    let changed = format!("{HEADER}new,issue,BOLT,main,2026-01-05,1\nI1,issue,BOLT,main,2026-01-01,30\n");
    import(&stack, "", &changed).await.failed(&["line 3", "conflict", "--revision auto"]);
    assert!(import(&stack, "--on-conflict block --dry-run", &changed).await.ok().contains("1 key blocked"));
    assert_eq!(stack.ingest.get("~").await.ok()["commit"], 2);

    stack.ingest.send("PATCH", "~", json!({ "closed_through": "2026-01-01" })).await.ok();
    import(&stack, "--revision auto", &changed).await.failed(&["line 3", "period_closed"]);
    import(&stack, "--revision auto --backfill --override recount", &changed).await.ok();
    assert_eq!(stack.viewed("~/balances", "close").await, ["70", "50", "100", "99"]);
    assert_eq!(stack.relay.list("~/events?after=6&limit=1", "backfill").await, ["true"]);
}

#[tokio::test]
async fn key_settings_are_imported_too() {
    let stack = Stack::start().await;
    import(&stack, "--keys", "item;location;opening\nA;m;1\nA;m;2\n").await.failed(&["line 3", "also on"]);
    import(&stack, "--keys", "Item;Location;Opening;Threshold;Threshold from\nA;m;1,5;6;\nA;m;;none;31.01.2026\n")
        .await
        .ok();
    assert_eq!(
        stack.viewed("~/keys", "opening threshold threshold_changes").await,
        [r#"1.5 6 [{"from":"2026-01-31","threshold":null}]"#]
    );
}

#[tokio::test]
async fn a_newest_first_file_is_folded_once() {
    let stack = Stack::start().await;
    let first: Day = "2000-01-01".parse().unwrap();
    let rows = (0..25_000).rev().map(|n| format!("{n},receipt,K{},main,{},1\n", n % 2, first.plus(n / 6)));
    import(&stack, "", &(HEADER.to_owned() + &rows.collect::<String>())).await.ok();
    // One event for each day of each key, and one for each key.
    let ledger = stack.ingest.get("~").await.ok();
    assert_eq!((&ledger["commit"], &ledger["sequence"]), (&json!(3), &json!(2 * 4_167 + 2)));
}

#[tokio::test]
async fn too_much_work_is_refused_and_an_import_splits_it() {
    let db = Database::new().await;
    let ingest = Service::start("ingest", &db.url, &[]).await;
    let first: Day = "1990-01-01".parse().unwrap();
    let days = (0..10_000).map(|n| format!("{n},receipt,K,main,{},1\n", first.plus(n)));
    ingest.post_text("~/movements", "text/csv", HEADER.to_owned() + &days.collect::<String>()).await.ok();
    // 201 keys of 10,000 days each, by copying the results of one.
    db.execute(
        "INSERT INTO ledger.keys SELECT ledger, 'K' || n, location, opening, threshold, threshold_changes, conflicts
          FROM ledger.keys, generate_series(1, 201) n;
         INSERT INTO ledger.pages SELECT ledger, page, 'K' || n, location, totals, results
           FROM ledger.pages, generate_series(1, 201) n",
    )
    .await;

    let earlier =
        HEADER.to_owned() + &(1..=201).map(|n| format!("e{n},receipt,K{n},main,1989-01-01,1\n")).collect::<String>();
    ingest.post_text("~/movements", "text/csv", earlier.clone()).await.refused(422, "too_much_work");
    assert!(
        run(&mut refold(&["import", "--ingest-url", &ingest.url]), earlier.as_bytes())
            .await
            .ok()
            .contains("201 applied")
    );
    assert_eq!(ingest.get("~").await.ok()["commit"], 3);
}

#[tokio::test]
async fn a_passing_failure_is_retried() {
    let db = Database::new().await;
    let proxy = Proxy::to(&db).await;
    let (ingest, lock) = (Service::start("ingest", &proxy.url, &[]).await, db.hold("BEGIN; LOCK ledger.pages").await);
    let (file, mut command) =
        (format!("{HEADER}a,receipt,K,main,2026-01-01,1\n"), refold(&["import", "--ingest-url", &ingest.url]));
    let outage = async {
        db.until_someone_waits_for_a_lock().await;
        proxy.set_down(true);
        drop(lock);
        until("the request has failed", async || ingest.process.log().contains("status=503")).await;
        proxy.set_down(false);
    };
    let (output, ()) = tokio::join!(run(&mut command, file.as_bytes()), outage);
    assert!(output.stderr.contains("trying again") && output.ok().contains("1 applied"));
}

#[tokio::test]
async fn a_re_export_amends_what_changed_and_cancels_what_vanished_within_its_source_and_days() {
    let stack = Stack::start().await;
    stack.write(&["other 1 receipt A 2026-01-05 100"]).await;
    import(&stack, "--source erp", &format!("{HEADER}old,receipt,A,main,2025-12-31,10\n")).await.ok();
    let sync = async |flags: &str, rows: &str| {
        import(
            &stack,
            &format!("--sync --source erp --from 2026-01-01 --to 2026-01-31 {flags}"),
            &format!("{HEADER}{rows}"),
        )
        .await
    };
    let (kept, gone) = ("a,issue,A,main,2026-01-01,1\n", "c,issue,A,main,2026-01-31,3\n");
    sync("", &format!("{kept}b,issue,A,main,2026-01-02,2\n{gone}")).await.ok();

    let tonight = format!("{kept}b,issue,A,main,2026-01-02,20\n");
    sync("--max-cancel 0", &tonight).await.failed(&["1 movement would be cancelled"]);
    assert!(sync("", &tonight).await.ok().contains("2 applied, 1 duplicate"));
    assert_eq!(stack.ingest.list("~/movements", "id revision").await, ["old 1", "a 1", "b 2", "other 1"]);
    sync("--on-invalid quarantine --max-cancel 0 --dry-run", &format!("{kept}b,issue,A,main,2026-01-02,unreadable\n"))
        .await
        .ok();
    sync("", &tonight).await.ok();
    assert_eq!(stack.ingest.get("~").await.ok()["commit"], 4);

    sync("", &format!("{tonight}{gone}")).await.ok();
    assert_eq!(stack.ingest.get("~/movements/c").await.ok()["revision"], 3);
    stack.passes().await;
}
