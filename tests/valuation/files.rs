//! Prices and item settings in files, the exports of values, and the demo.

use nix::sys::signal::Signal;
use rust_xlsxwriter::{Format, Workbook};

use super::fixtures::{turn_on, until_no_rerun_waits, valued_stack};
use crate::support::*;

const HEADER: &str = "id,type,item,location,occurred_at,quantity";
/// The worked example, once CUP has opened with 100 at 2.
const EXAMPLE: &str = "id,type,item,location,occurred_at,quantity,Unit Cost
R1,receipt,CUP,main,2026-01-01,100,4
I2,issue,CUP,main,2026-01-02,50,
C3,count,CUP,main,2026-01-03,140,
";

async fn example_stack() -> Stack {
    let stack = valued_stack().await;
    import(&stack, "--items", "item,unit_cost\nCUP,2\n").await.ok();
    import(&stack, "--keys", "item,location,opening\nCUP,main,100\n").await.ok();
    import(&stack, "", EXAMPLE).await.ok();
    stack
}

async fn import(stack: &Stack, flags: &str, text: &str) -> Output {
    run(stack.command(&["import"]).args(flags.split_whitespace()), text.as_bytes()).await
}

async fn export(stack: &Stack, arguments: &str) -> Output {
    run(stack.command(&["export"]).args(arguments.split_whitespace()), b"").await
}

/// Some columns of a CSV without quotes.
fn columns(csv: &str, names: &str) -> Vec<String> {
    let mut lines = csv.lines().map(|line| line.split(','));
    let header = lines.next().unwrap();
    pluck(&lines.map(|cells| header.clone().zip(cells).collect::<Value>()).collect(), names)
}

async fn values(stack: &Stack) -> Vec<String> {
    stack.ingest.list("~/values", "value").await
}

/// As a ledger in euros would read it. It needs no server.
async fn preview(flags: &str, file: impl AsRef<[u8]>) -> Value {
    let mut command = refold(&["import", "--preview", "--json", "--currency", "EUR"]);
    run(command.args(flags.split_whitespace()), file.as_ref()).await.json()
}

/// `type quantity unit_cost cost` of each row.
#[track_caller]
fn prices(report: &Value) -> Vec<String> {
    assert!(report["error"].is_null(), "{report:#}");
    pluck(&report["preview"]["rows"], "type quantity unit_cost cost")
}

#[track_caller]
fn assert_fault(report: &Value, words: &[&str]) {
    let said = format!("{:?} {}", pluck(&report["faults"], "field cause"), report["error"]);
    assert!(report["error"].is_string() && words.iter().all(|word| said.contains(word)), "wanted {words:?} in {said}");
}

fn doubts(report: &Value) -> Vec<String> {
    pluck(&report["doubts"], "kind")
}

/// Each row is `type,quantity,…`, of CUP on 2 March.
fn file(more_headers: &str, rows: &[&str]) -> String {
    let rows = rows.iter().enumerate().map(|(id, row)| format!("{id},CUP,main,2026-03-02,{row}\n"));
    format!("id,item,location,occurred_at,type,quantity,{more_headers}\n{}", String::from_iter(rows))
}

#[tokio::test]
async fn a_ledger_without_valuation_leaves_cost_columns_unread() {
    let stack = Stack::start().await;
    // If they were read, the first would be refused, and the second would make 1.200 twelve hundred.
    let text = file("Cost,unit_cost", &["receipt,1.200,n/a,\"4,50\"", "issue,0.2,7,4"]);
    let said = import(&stack, "--accept decimal-mark --strict", &text).await.ok();
    assert!(said.contains("unused columns: Cost, unit_cost"), "{said}");
    assert!(said.contains("1.2 in, 0.2 out. 1 new key, of 1 key in all.\n"), "{said}");
    let exported = export(&stack, "movements").await.ok();
    assert!(exported.starts_with("id,revision,type,item,location,to_location,occurred_at,quantity,source,"));
}

#[tokio::test]
async fn a_preview_reads_prices_only_on_request() {
    let text = file("Cost", &["issue,1,7"]);
    let said = run(&mut refold(&["import", "--preview"]), text.as_bytes()).await.ok();
    assert!(said.contains("unused columns: Cost") && said.contains("--currency CODE"), "{said}");
    assert_fault(&preview("", text).await, &["cost is for receipts only"]);
}

#[tokio::test]
async fn flags_that_ask_for_prices_need_valuation_in_their_currency() {
    let stack = Stack::start().await;
    let text = file("Paid", &["receipt,1,4"]);
    for flags in ["--column unit_cost=Paid", "--set cost=4", "--currency EUR", "--items"] {
        import(&stack, flags, &text).await.failed(&["the ledger has no valuation"]);
    }
    turn_on(&stack.ingest).await;
    import(&stack, "--currency usd", &text).await.failed(&["valued in EUR, not in USD"]);
    assert_eq!(stack.ingest.get("~").await.ok()["records"], 0);
}

#[tokio::test]
async fn a_selling_price_is_not_taken_for_a_cost() {
    for header in ["Price", "UnitPrice", "Cost %", "Cost ($)", "Total cost"] {
        let report = preview("", file(header, &["receipt,10,4"])).await;
        assert_eq!(prices(&report), ["receipt 10 null null"]);
        assert_eq!(doubts(&report), ["unused-prices"], "{header}");
    }
    assert!(doubts(&preview("", file("UnitPrice", &["issue,10,4"])).await).is_empty());
}

#[tokio::test]
async fn a_price_is_found_under_its_name_in_any_case_and_spacing() {
    for header in ["UNIT COST", "UnitCost", " unit-cost ", "Unit cost (€)"] {
        assert_eq!(prices(&preview("", file(header, &["receipt,10,4"])).await), ["receipt 10 4 null"]);
    }
}

#[tokio::test]
async fn a_cost_that_ignores_the_quantity_is_doubted_until_it_is_named_a_unit_cost() {
    let text = file("Cost", &["receipt,10,4", "receipt,25,4"]);
    let report = preview("", &text).await;
    assert_eq!(pluck(&report["doubts"], "advice"), [r#"if it is the price of one, give --column "unit_cost=Cost""#]);

    let report = preview("--column unit_cost=Cost --strict", &text).await;
    assert_eq!(prices(&report), ["receipt 10 4 null", "receipt 25 4 null"]);
    assert_eq!(report["costs"]["sum"], "140.00");
}

#[tokio::test]
async fn a_price_on_every_row_needs_a_flag() {
    let text = file("unit_cost", &["receipt,10,4", "issue,3,4", "count,6,n/a"]);
    let report = preview("", &text).await;
    assert_eq!(pluck(&report["faults"], "line field"), ["3 unit_cost", "4 unit_cost"]);
    assert_fault(&report, &["type is issue", "--receipt-prices-only"]);

    let report = preview("--receipt-prices-only", &text).await;
    assert_eq!(prices(&report), ["receipt 10 4 null", "issue 3 null null", "count 6 null null"]);
    assert_eq!(report["costs"]["ignored_prices"], 2);
}

#[tokio::test]
async fn a_blank_or_a_zero_on_an_issue_is_no_price() {
    for cell in ["", "0", "0.00", "€ 0.00", "-", "€ -", "NULL"] {
        let text = file("cost", &[&format!("issue,3,{cell}")]);
        assert_eq!(prices(&preview("--strict", text).await), ["issue 3 null null"], "{cell}");
    }
}

#[tokio::test]
async fn a_zero_on_a_receipt_is_doubted() {
    let text = file("unit_cost", &["receipt,3,0.00"]);
    let report = preview("", &text).await;
    assert_eq!(prices(&report), ["receipt 3 0 null"]);
    assert!(report["doubts"][0]["advice"].as_str().unwrap().contains(r#"--map "unit_cost:0.00=""#));
    assert_eq!(prices(&preview("--map unit_cost:0.00= --strict", &text).await), ["receipt 3 null null"]);
}

#[tokio::test]
async fn freight_under_unit_cost_is_doubted() {
    assert_eq!(doubts(&preview("", file("unit_cost", &["receipt,0,80"])).await), ["zero-costs"]);
}

#[tokio::test]
async fn prices_are_read_as_people_write_them() {
    for (cell, price) in [
        ("€4.50", "4.5"),
        ("\"1.234,50 €\"", "1234.5"),
        ("\"EUR 1,234.50\"", "1234.5"),
        ("\"1 234,5\"", "1234.5"),
        ("\"12,-\"", "12"),
        ("12.299999999999999", "12.3"),
    ] {
        let text = file("unit_cost", &[&format!("receipt,2,{cell}")]);
        assert_eq!(prices(&preview("--strict", text).await), [format!("receipt 2 {price} null")]);
    }
}

#[tokio::test]
async fn an_open_price_is_refused_with_the_flag_that_settles_it() {
    for (cells, named, flags, row) in [
        ("\"1,234\",", "--decimal-mark", "--decimal-mark comma", "1.234 null"),
        ("1.234 €,", "--decimal-mark", "--decimal-mark comma", "1234 null"),
        ("$4,", "--unit", "--unit $", "4 null"),
        ("-,", "--map", "--map unit_cost:-=", "null null"),
        ("4,8", "--set unit_cost=", "--set unit_cost=", "null 8"),
        ("0.6666666666666666,", "--round-prices", "--round-prices", "0.666666667 null"),
    ] {
        let text = file("unit_cost,cost", &[&format!("receipt,2,{cells}")]);
        assert_fault(&preview("", &text).await, &[named]);
        assert_eq!(prices(&preview(flags, &text).await), [format!("receipt 2 {row}")]);
    }
}

#[tokio::test]
async fn a_negative_or_a_huge_price_is_refused() {
    assert_fault(&preview("", file("cost", &["receipt,2,(€4)"])).await, &["cost must be zero or more"]);
    assert_fault(&preview("", file("unit_cost", &["receipt,1e9,1e9"])).await, &["unit_cost", "too large"]);
}

#[tokio::test]
async fn a_column_that_names_another_currency_is_doubted() {
    let rows = ["receipt,2,4,EUR", "issue,1,,USD", "receipt,2,4,usd"];
    assert!(doubts(&preview("", file("unit_cost,Currency", &rows[..2])).await).is_empty());
    assert_eq!(doubts(&preview("", file("unit_cost,Currency", &rows)).await), ["other-currency"]);
}

/// Two receipts, with a cost under a number format in the first, or merged over both.
fn workbook(cost: f64, format: &str, is_merged: bool) -> Vec<u8> {
    let mut workbook = Workbook::new();
    let sheet = workbook.add_worksheet();
    let format = Format::new().set_num_format(format);
    sheet.write_row(0, 0, HEADER.split(',').chain(["Cost"])).unwrap();
    sheet.write_row(1, 0, ["a", "receipt", "CUP", "main", "2026-03-02", "3"]).unwrap();
    sheet.write_row(2, 0, ["b", "receipt", "MUG", "main", "2026-03-02", "1"]).unwrap();
    if is_merged {
        sheet.merge_range(1, 6, 2, 6, "", &format).unwrap();
    }
    sheet.write_number_with_format(1, 6, cost, &format).unwrap();
    workbook.save_to_buffer().unwrap()
}

#[tokio::test]
async fn a_workbooks_cost_loses_its_float_residue() {
    let report = preview("", workbook(4.1 * 3.0, r"#,##0.00\ [$€-407]", false)).await;
    assert_eq!(prices(&report), ["receipt 3 null 12.3", "receipt 1 null null"]);
}

#[tokio::test]
async fn a_workbooks_cost_in_another_currency_is_refused() {
    assert_fault(&preview("", workbook(4.0, "[$$-409]0.00", false)).await, &["cost 4 is marked", "--unit"]);
}

#[tokio::test]
async fn a_cost_that_is_merged_over_two_rows_is_refused() {
    assert_fault(&preview("", workbook(4.0, "0.00", true)).await, &["cost is merged"]);
}

#[tokio::test]
async fn a_cost_without_a_quantity_is_a_charge_however_the_type_is_given() {
    let typed = file("cost", &["receipt,10,40", "receipt,0,8"]);
    let flows = file("cost", &["10,,40", ",,8", "0,0,0.00"]).replace("type,quantity", "In,Out");
    let signed = file("cost", &["10,40", "0,8"]).replace("type,", "");
    for (flags, text) in [("", typed), ("--column in=In --column out=Out", flows), ("--type-by-sign", signed)] {
        let report = preview(flags, text).await;
        assert_eq!(prices(&report), ["receipt 10 null 40", "receipt 0 null 8"], "{flags}");
        assert_eq!(pluck(&json!([report["costs"]]), "sum priced_receipts charges"), ["48.00 1 1"]);
    }
}

#[tokio::test]
async fn a_price_on_a_netted_row_is_refused() {
    let text = file("cost", &["10,4,40"]).replace("type,quantity", "In,Out");
    assert_fault(&preview("--column in=In --column out=Out", text).await, &["both an in and an out"]);
}

#[tokio::test]
async fn a_changed_price_is_an_amendment() {
    let stack = example_stack().await;
    assert_eq!(values(&stack).await, ["600.00", "450.00", "420.00"]);
    let invoiced = EXAMPLE.replace("100,4", "100,5");
    import(&stack, "", &invoiced).await.failed(&["line 2", "--revision auto"]);

    let said = import(&stack, "--revision auto --strict", &invoiced).await.ok();
    assert!(said.contains("500.00 EUR for 1 receipt.") && said.contains("1 applied, 2 duplicate"), "{said}");
    assert_eq!(values(&stack).await, ["700.00", "525.00", "490.00"]);
    stack.passes().await;
}

#[tokio::test]
async fn a_file_that_would_take_prices_away_is_doubted() {
    let stack = example_stack().await;
    let unpriced = EXAMPLE.replace("100,4", "100,");
    import(&stack, "--revision auto --strict", &unpriced)
        .await
        .failed(&["R1, on standard input line 2", "lost-prices"]);
    assert_eq!(values(&stack).await, ["600.00", "450.00", "420.00"]);
}

#[tokio::test]
async fn a_made_up_id_does_not_depend_on_the_price() {
    let stack = Stack::start().await;
    let text = "type,item,location,occurred_at,quantity,unit_cost\nreceipt,CUP,main,2026-03-02,10,4\n";
    import(&stack, "--auto-id", text).await.ok();
    turn_on(&stack.ingest).await;
    import(&stack, "--auto-id --revision auto", text).await.ok();
    let stored = stack.ingest.list("~/movements", "id revision unit_cost").await;
    assert_eq!(stored, ["2026-03-02-989528ff67d8b875 2 4"]);
}

#[tokio::test]
async fn the_lines_of_a_document_carry_their_prices() {
    let stack = valued_stack().await;
    let flags = "--column document=GRN --set type=receipt --set location=main --revision auto";
    let text = "GRN,item,occurred_at,quantity,unit_cost,cost\nG1,CUP,2026-03-02,10,4,\nG1,CUP,2026-03-02,0,,8\n";
    import(&stack, flags, text).await.ok();
    assert_eq!(values(&stack).await, ["48.00"]);
    import(&stack, flags, &text.replace(",8", ",9.5")).await.ok();
    assert_eq!(values(&stack).await, ["49.50"]);
}

#[tokio::test]
async fn csv_over_http_carries_prices() {
    let stack = valued_stack().await;
    let post = async |rows| stack.ingest.post_text("~/movements", "text/csv", file("Unit Cost", rows)).await;
    let problem = post(&["receipt,10,4", "issue,3,4"]).await.json;
    assert_eq!(pluck(&problem["errors"], "index field code"), ["1 unit_cost not_a_receipt"]);
    post(&["receipt,10,\"4,50\"", "issue,2,0"]).await.ok();
    assert_eq!(values(&stack).await, ["36.00"]);
}

const ITEMS: &str = "Item;Method;Unit cost;Revaluations
CUP;FIFO;2,50 €;\"[{\"\"on\"\":\"\"2026-03-31\"\",\"\"unit_cost\"\":2}]\"
MUG;;1,25;
";

async fn items(ingest: &Api) -> Vec<String> {
    ingest.list("~/items", "item method unit_cost revaluations").await
}

#[tokio::test]
async fn item_settings_are_imported_from_a_file() {
    let stack = valued_stack().await;
    assert_eq!(pluck(&preview("--items", ITEMS).await["preview"]["rows"], "item unit_cost"), ["CUP 2.5", "MUG 1.25"]);
    assert!(import(&stack, "--items --dry-run", ITEMS).await.ok().contains("2 new items, of 2 items in all."));
    assert!(items(&stack.ingest).await.is_empty());

    import(&stack, "--items", ITEMS).await.ok();
    let expected = [r#"CUP fifo 2.5 [{"on":"2026-03-31","unit_cost":"2"}]"#, "MUG average 1.25 []"];
    assert_eq!(items(&stack.ingest).await, expected);
    import(&stack, "--items --strict", "item,unit_cost\nmug,1\n").await.failed(&["alike-names"]);
}

#[tokio::test]
async fn an_items_file_without_a_setting_is_refused() {
    let report = preview("--items", "SKU,Cost\nCUP,2\n").await;
    assert_fault(&report, &["no column for item, unit_cost"]);
    assert!(report["suggestion"].as_str().unwrap().ends_with("--column item=SKU --column unit_cost=Cost"));
}

#[tokio::test]
async fn the_period_lock_stops_an_import_of_item_settings() {
    let stack = example_stack().await;
    stack.ingest.send("PATCH", "~", json!({ "closed_through": "2026-01-31" })).await.ok();
    let text = "item,unit_cost\nCUP,3\n";
    import(&stack, "--items", text).await.failed(&["nothing was sent", "period_closed", "--override"]);
    import(&stack, "--items --override audit", text).await.ok();
    assert_eq!(values(&stack).await, ["700.00", "525.00", "490.00"]);
}

#[tokio::test]
async fn an_import_of_item_settings_is_reverted() {
    let stack = example_stack().await;
    import(&stack, "--items --changeset costs", "item,unit_cost\nCUP,3\nMUG,1\n").await.ok();
    import(&stack, "--items", "item,unit_cost\nMUG,7\n").await.ok();
    let said = stack.cli(&["revert", "costs", "--skip-changed"]).await.ok();
    assert!(said.contains("Skipped: the settings of the item MUG\n"), "{said}");
    assert!(said.contains("1 change of settings, as changeset revert:costs."), "{said}");
    assert_eq!(values(&stack).await, ["600.00", "450.00", "420.00"]);
}

#[tokio::test]
async fn exported_items_and_movements_import_again_unchanged() {
    let stack = valued_stack().await;
    import(&stack, "--items", ITEMS).await.ok();
    let rows = ["receipt,10,1.234,", "receipt,3,,10", "receipt,0,,8", "receipt,1,,", "issue,4,,"];
    import(&stack, "", &file("unit_cost,cost", &rows)).await.ok();

    let copy = stack.ingest.on("copy");
    copy.send("PUT", "~", json!({})).await.ok();
    turn_on(&copy).await;
    import(&stack, "--ledger copy --strict --items", &export(&stack, "items").await.ok()).await.ok();
    let movements = export(&stack, "movements").await.ok();
    assert!(import(&stack, "--ledger copy --strict", &movements).await.ok().contains("5 applied"));
    assert!(import(&stack, "--strict", &movements).await.ok().contains("5 duplicate"));
    assert_eq!(items(&copy).await, items(&stack.ingest).await);
    assert_eq!(export(&stack, "values --ledger copy").await.ok(), export(&stack, "values").await.ok());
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

#[tokio::test]
async fn the_demo_tells_of_the_late_invoice() {
    let told = run(&mut refold(&["demo", "--memory"]), b"").await.ok();
    let (before, after) = told.split_once("A late invoice").unwrap();
    for value in ["value 600.00  received 400.00", "value 450.00  issued 150.00", "value 420.00  adjusted -30.00"] {
        assert!(before.contains(value), "{told}");
    }
    for value in ["value 700.00  received 500.00", "value 525.00  issued 175.00", "value 490.00  adjusted -35.00"] {
        assert!(after.contains(value), "{told}");
    }
    assert!(!after.contains("balance."), "{told}");
}

#[tokio::test]
async fn the_demo_warehouse_has_prices() {
    let db = Database::new().await;
    let port = free_ports();
    let mut command = refold(&["up", "--demo", "--port", &port.to_string(), "--database-url", &db.url]);
    let mut up = Process::start(&mut command, "Refold is up").await;
    let view = Api::new(&format!("http://127.0.0.1:{}", port + 2)).on("demo");
    let valuation = view.list("~/valuation?on=2026-01-31", "item value").await;
    assert_eq!(valuation.len(), 14);
    assert!(valuation.contains(&"VALVE 490.00".into()) && valuation.contains(&"BOLT 25.00".into()), "{valuation:?}");
    up.end(Signal::SIGINT).await;
}
