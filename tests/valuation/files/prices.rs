//! Importing prices.

use rust_xlsxwriter::{Format, Workbook};

use super::*;

const HEADER: &str = "id,type,item,location,occurred_at,quantity";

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
