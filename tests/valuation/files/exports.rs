//! Values at the command line.

use super::*;

/// Some columns of a CSV without quotes.
fn columns(csv: &str, names: &str) -> Vec<String> {
    let mut lines = csv.lines().map(|line| line.split(','));
    let header = lines.next().unwrap();
    pluck(&lines.map(|cells| header.clone().zip(cells).collect::<Value>()).collect(), names)
}

#[tokio::test]
async fn values_are_exported_as_they_are_and_as_they_were() {
    let stack = example_stack().await;
    let before = stack.ingest.get("~").await.ok()["commit"].clone();
    import(&stack, "--revision auto", &EXAMPLE.replace("100,4", "100,5")).await.ok();
    let exported = async |arguments: &str, names| columns(&export(&stack, arguments).await.ok(), names);

    assert_eq!(exported("values --from 2026-01-03", "adjusted_value value").await, ["-35.00 490.00"]);
    assert_eq!(exported(&format!("values --as-of {before}"), "value").await, ["600.00", "450.00", "420.00"]);
    assert_eq!(export(&stack, "values --json --to 2026-01-01").await.json()["value"], "700.00");
    assert_eq!(exported("valuation --on 2026-01-02", "item quantity value").await, ["CUP 150 525.00"]);
    assert_eq!(exported("valuation --group-by location", "location value").await, ["main 490.00"]);
    assert_eq!(export(&stack, "valuation --json").await.json()["value"], "490.00");

    let flows = "opening_value received_value issued_value adjusted_value closing_value";
    assert_eq!(exported("summary --group-by item", flows).await, ["200.00 500.00 175.00 -35.00 490.00"]);
    let changes = exported(&format!("changes --since {before}"), "change then.unit_cost now.unit_cost now.value").await;
    assert_eq!(changes, ["amended 4 5 ", "value   700.00", "value   525.00", "value   490.00"]);
}

#[tokio::test]
async fn a_journal_names_the_commit_from_which_the_next_one_starts() {
    let stack = example_stack().await;
    let commit = stack.ingest.get("~").await.ok()["commit"].clone();
    let january = export(&stack, "journal --from 2026-01-02 --to 2026-01-31").await;
    assert!(january.stderr.contains(&format!("--since {commit}.")), "{january:?}");
    let posted = columns(&january.ok(), "debit credit amount");
    assert_eq!(posted, ["cost_of_goods_sold inventory 150.00", "stock_adjustments inventory 30.00"]);

    import(&stack, "--revision auto", &EXAMPLE.replace("100,4", "100,5")).await.ok();
    let february = format!("journal --from 2026-02-01 --to 2026-02-28 --since {commit} --group-by item");
    let corrections = columns(&export(&stack, &february).await.ok(), "item debit amount prior_period");
    assert_eq!(
        corrections,
        ["CUP inventory 100.00 true", "CUP cost_of_goods_sold 25.00 true", "CUP stock_adjustments 5.00 true"]
    );
    assert_eq!(export(&stack, &format!("{february} --json")).await.ok().lines().count(), 3);
    assert_eq!(export(&stack, &format!("{february} --as-of {commit} --json")).await.ok(), "");
}

#[tokio::test]
async fn an_export_says_which_values_it_lacks() {
    let stack = Stack::start().await;
    stack.write(&["a 1 receipt CUP 2026-01-01 1"]).await;
    export(&stack, "valuation").await.failed(&["leave out 1 item", "turn valuation on"]);

    turn_on(&stack.ingest).await;
    until_no_rerun_waits(&stack.ingest).await;
    stack.write(&["a 1 receipt CUP 2026-01-01 2"]).await;
    let journal = export(&stack, "journal --from 2026-01-01").await;
    assert!(journal.stderr.contains("frozen the values of CUP."), "{journal:?}");
}

#[tokio::test]
async fn export_flags_that_do_not_fit_are_refused() {
    for (arguments, words) in [
        ("journal --group-by location", "item or day"),
        ("summary --group-by day", "item or location"),
        ("journal --item CUP", "whole ledger"),
        ("values --location main", "no --location"),
        ("valuation --as-of 3", "summary --group-by item"),
        ("valuation --to 2026-01-31", "--on"),
        ("items --as-of 3", "only --item"),
    ] {
        run(refold(&["export"]).args(arguments.split(' ')), b"").await.failed(&[words]);
    }
}

#[tokio::test]
async fn status_says_how_the_ledger_is_valued() {
    assert!(valued_stack().await.cli(&["status"]).await.ok().contains("valued in EUR by average"));
}
