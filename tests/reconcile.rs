//! `refold reconcile`.

use crate::support::*;

const HEADER: &str = "item,location,quantity\n";
const AGREEING: &str = "BOLT,main,10\nNUT,main,20\nNUT,shop,5\n";

/// On 31 January BOLT has 10, NUT 20 and 5 in the shop, and PIN none.
async fn stocked() -> Stack {
    let stack = Stack::start().await;
    stack
        .write(&[
            "r1 1 receipt BOLT 2026-01-05 10",
            "r2 1 receipt NUT 2026-01-05 25",
            "t1 1 transfer NUT 2026-01-31T23:00:00 5 shop",
            "i1 1 issue BOLT 2026-02-01 4",
            "r3 1 receipt PIN 2026-02-01 1",
        ])
        .await;
    stack
}

async fn reconcile_text(stack: &Stack, text: &str, flags: &[&str]) -> Output {
    run(&mut stack.command(&[&["reconcile", "-", "--on", "2026-01-31"], flags].concat()), text.as_bytes()).await
}

async fn reconcile(stack: &Stack, rows: &str, flags: &[&str]) -> Output {
    reconcile_text(stack, &format!("{HEADER}{rows}"), flags).await
}

async fn commit(stack: &Stack) -> Value {
    stack.ingest.get("~").await.ok()["commit"].clone()
}

#[tokio::test]
async fn sides_that_agree_exit_0_even_if_one_leaves_out_empty_keys() {
    let stack = stocked().await;
    let told = reconcile(&stack, &format!("{AGREEING}CLIP,main,0\n"), &[]).await.ok();
    assert!(told.contains("3 keys in agreement, 0 different") && told.contains("Passed over 2 keys"), "{told}");
}

#[tokio::test]
async fn differences_come_largest_first_with_the_keys_of_one_side() {
    let stack = stocked().await;
    let output = reconcile(&stack, "BOLT,main,10.5\nNUT,main,11\nbolt,main,3\n", &["--json"]).await;
    let rows = |list| pluck(&output.json()[list], "item location ledger file difference");
    assert_eq!(rows("differences"), ["NUT main 20 11 -9", "BOLT main 10 10.5 0.5"]);
    assert_eq!(rows("only_in_file"), ["bolt main null 3 3"]);
    assert_eq!(rows("only_in_ledger"), ["NUT shop 5 null -5"]);
    assert_eq!(output.code, 1);
    assert_eq!(commit(&stack).await, 1);
}

#[tokio::test]
async fn a_key_of_one_side_alone_exits_1() {
    let stack = stocked().await;
    for rows in ["BOLT,main,10\nNUT,main,20\n", &format!("{AGREEING}CLIP,main,1\n")] {
        assert_eq!(reconcile(&stack, rows, &[]).await.code, 1, "{rows}");
    }
}

#[tokio::test]
async fn the_file_is_read_with_the_importers_flags() {
    let stack = stocked().await;
    let text = "Bestand Januar\r\n\r\nArtikel;Charge;Menge\r\nBOLT;a;-7,500\r\nBOLT;b;-2,500\r\nNUT;a;-20\r\n";
    let flags = "--column item=Artikel --column quantity=Menge --set location=main --location main --negate \
                 --decimal-mark comma --sum-repeats";
    reconcile_text(&stack, text, &Vec::from_iter(flags.split(' '))).await.ok();
}

#[tokio::test]
async fn a_faulty_file_exits_2_and_names_the_cause() {
    let stack = stocked().await;
    for (text, cause) in [
        ("item,location,stock\nBOLT,main,1\n", "no column for quantity"),
        ("item,location,quantity\nBOLT,main,1\nNUT,main,many\n", "line 3, column quantity"),
        ("item,location,quantity\nBOLT,main,1\nNUT,main,\n", "line 3, column quantity: is required"),
        ("item,location,quantity\nBOLT,main,1\nBOLT,main,1\n", "line 3: BOLT at main is also on line 2"),
        ("item;location;quantity\nBOLT;main;1,234\n", "--decimal-mark"),
        ("", "empty"),
    ] {
        let output = reconcile_text(&stack, text, &["--post"]).await;
        assert_eq!(output.code, 2);
        output.failed(&[cause]);
    }
    assert_eq!(commit(&stack).await, 1);
}

#[tokio::test]
async fn posting_stores_the_differing_figures_as_counts() {
    let stack = stocked().await;
    reconcile(&stack, "BOLT,main,8\nNUT,main,20\nCLIP,main,3\n", &["--post"]).await;
    let counts = stack.ingest.list("~/counts", "item occurred_at counted variance source").await;
    assert_eq!(counts, ["BOLT 2026-01-31 8 -2 reconcile", "CLIP 2026-01-31 3 3 reconcile"]);
    assert_eq!(
        stack.viewed("~/stock?on=2026-02-01", "item close").await,
        ["BOLT 4", "CLIP 3", "NUT 20", "NUT 5", "PIN 1"]
    );
}

#[tokio::test]
async fn posting_twice_stores_nothing_more() {
    let stack = stocked().await;
    let rows = AGREEING.replace("10", "8");
    assert_eq!(reconcile(&stack, &rows, &["--post"]).await.code, 1);
    assert!(reconcile(&stack, &rows, &["--post"]).await.ok().contains("Posted nothing"));
    assert_eq!(commit(&stack).await, 2);
}

#[tokio::test]
async fn a_corrected_file_amends_the_earlier_counts() {
    let stack = stocked().await;
    for figure in ["8", "9", "10"] {
        reconcile(&stack, &AGREEING.replace("10", figure), &["--post"]).await;
        assert_eq!(stack.ingest.list("~/counts", "expected counted").await, [format!("10 {figure}")]);
    }
}

#[tokio::test]
async fn a_posted_count_follows_any_other_of_that_day() {
    let stack = stocked().await;
    stack.write(&["Übersicht 1 count BOLT 2026-01-31 7", "a 1 count NUT 2026-01-31 7"]).await;
    reconcile(&stack, AGREEING, &["--post"]).await;
    reconcile(&stack, AGREEING, &[]).await.ok();
    assert_eq!(stack.ingest.list("~/counts", "item counted").await, ["BOLT 7", "BOLT 10", "NUT 7", "NUT 20"]);
}

#[tokio::test]
async fn the_printed_changeset_reverts_the_counts_and_they_can_be_posted_again() {
    let stack = stocked().await;
    let rows = AGREEING.replace("10", "8");
    let report = reconcile(&stack, &rows, &["--post", "--json"]).await.json();
    stack.cli(&["revert", report["posted"]["changeset"].as_str().unwrap()]).await.ok();
    reconcile(&stack, AGREEING, &[]).await.ok();

    assert!(reconcile(&stack, &rows, &["--post", "--changeset", "again"]).await.stdout.contains("again"));
    assert_eq!(stack.ingest.list("~/changes?since=1", "change changeset").await, ["added again"]);
}

#[tokio::test]
async fn a_figure_below_zero_is_posted_too() {
    let stack = stocked().await;
    reconcile(&stack, "BOLT,main,-1\nNUT,main,19\n", &["--post"]).await;
    assert_eq!(stack.ingest.list("~/counts", "item counted").await, ["BOLT -1", "NUT 19"]);
    stack.passes().await;
}

#[tokio::test]
async fn posting_into_a_locked_period_needs_an_override() {
    let stack = stocked().await;
    stack.ingest.send("PATCH", "~", json!({ "closed_through": "2026-01-31" })).await.ok();
    reconcile(&stack, "BOLT,main,8\n", &["--post"]).await.failed(&["period_closed", "--override"]);
    reconcile(&stack, "BOLT,main,8\n", &["--post", "--override", "audit"]).await;
    assert_eq!(stack.ingest.list("~/changes?since=1", "override").await, ["audit"]);
}

#[tokio::test]
async fn a_location_that_neither_side_has_is_an_error() {
    let output = reconcile(&stocked().await, AGREEING, &["--location", "mian"]).await;
    assert!(output.code == 2 && output.stderr.contains("\"mian\""), "{output:?}");
}

#[tokio::test]
async fn neither_a_misspelt_key_nor_a_blocked_one_is_posted() {
    let stack = stocked().await;
    reconcile(&stack, "bolt,main,10\n", &["--post"]).await.failed(&["spelt almost like", "--map"]);
    stack.write(&["r1 1 receipt BOLT 2026-01-05 11"]).await;
    reconcile(&stack, AGREEING, &["--post"]).await.failed(&["BOLT at main is blocked"]);
    assert_eq!(stack.ingest.list("~/counts", "item").await, [""; 0]);
}
