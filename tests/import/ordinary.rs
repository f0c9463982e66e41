//! What ordinary reports have beside their rows makes no difference.

use refold_tabular::{Options, Row};
use rust_xlsxwriter::Format;

use super::*;

const ROWS: [&str; 2] = ["a CUP 2026-03-02 10", "b CUP 2026-03-03 -3"];
const BODY: &str = "a,CUP,shop,2026-03-02,10\nb,CUP,shop,2026-03-03,-3\n";

#[test]
fn totals_and_footers_are_left_out() {
    let endings = [
        "Total,,,,7",
        "Grand Total:,,,,7",
        ",Summe,,,7",
        ",,,,7",
        "Total,7",
        "(2 rows)",
        "2 rows selected.",
        "Page 1 of 1,,,,",
    ];
    for ending in endings {
        assert_eq!(read(format!("{UNTYPED}{BODY}{ending}\n")), ROWS, "{ending}");
    }
    let total = workbook(|sheet| sheet.write_row(2, 0, ["Total", "", "", "", "10"]));
    assert_eq!(read(total), ROWS[..1]);
    let rows = json!([{ "id": "a", "item": "CUP", "location": "m", "occurred_at": "2026-03-02", "quantity": 10 },
        { "id": "Total", "item": null, "location": null, "occurred_at": null, "quantity": 10 }]);
    assert_eq!(read(rows.to_string()), ROWS[..1]);
}

#[test]
fn a_figure_that_adds_up_to_nothing_is_no_total() {
    assert_names(&read(format!("{UNTYPED}{BODY},,,,8\n")), "is required");
}

#[test]
fn a_list_with_rules_page_titles_and_stars_is_read() {
    let rule = "-".repeat(40);
    let page = |number| {
        format!("02.03.2026  Movements  {number}\n{rule}\n|id|item|location|occurred_at|quantity|\n|{rule}|\n")
    };
    let (first, second) = (page(1), page(2));
    let list = format!(
        "{first}|a |CUP |shop|02.03.2026| 10 |\n{rule}\n{second}|b |CUP |shop|03.03.2026|  3-|\n|* | | | |  7 |\n{rule}\n"
    );
    assert_eq!(read(list), ROWS);
}

#[test]
fn a_description_may_run_on_in_rows_of_its_own() {
    let file = "id,item,location,occurred_at,quantity,note\na,CUP,shop,2026-03-02,10,Blue\n,,,,,with a handle\n";
    assert_eq!(read(file.replace("note", "description")), ROWS[..1]);
    let options = Options::default();
    let mut notes = Vec::new();
    let mut table = Table::open(Source::Text(file.as_bytes()), &options).unwrap();
    let keep_note = |row: Row| {
        notes.push(row.value("note").unwrap().to_owned());
        ControlFlow::Continue(())
    };
    table.rows(keep_note).unwrap();
    assert_eq!(notes, ["Blue with a handle"]);
}

#[tokio::test]
async fn a_threshold_from_that_is_merged_down_holds_for_each_row() {
    let mut book = Workbook::new();
    let sheet = book.add_worksheet();
    sheet.write_row(0, 0, ["item", "location", "threshold", "threshold_from"]).unwrap();
    sheet.write_row(1, 0, ["A", "m", "5"]).unwrap().write_row(2, 0, ["B", "m", "6"]).unwrap();
    sheet.merge_range(1, 3, 2, 3, "2026-03-01", &Format::new()).unwrap();
    let report = preview(&["--keys", "--json"], book.save_to_buffer().unwrap()).await.json();
    assert_eq!(pluck(&report["preview"]["rows"], "item threshold_from"), ["A 2026-03-01", "B 2026-03-01"]);
}

#[test]
fn float_residue_goes_from_json_too_but_real_places_are_not_rounded() {
    let object = |quantity| {
        format!(r#"{{"id":"a","item":"B","location":"m","occurred_at":"2026-03-02","quantity":{quantity}}}"#)
    };
    assert_eq!(read(object("0.30000000000000004")), ["a B 2026-03-02 0.3"]);
    assert_eq!(read(object("1e-05")), ["a B 2026-03-02 0.00001"]);
    assert_names(&read(object("0.1234567891")), "more than 9 decimal places");
}

#[test]
fn null_marks_are_blanks_in_optional_fields() {
    for mark in ["NULL", r"\N", "(null)"] {
        let file = format!("revision,to_location,{UNTYPED}{mark},{mark},a,CUP,shop,2026-03-02,10\n");
        assert_eq!(read(file), ROWS[..1]);
    }
}

#[test]
fn rows_may_be_wrapped_at_any_depth_and_in_pages() {
    let row = |id, day, quantity| json!({ "id": id, "item": "CUP", "location": "m", "occurred_at": day, "quantity": quantity });
    let rows = [row("a", "2026-03-02", 10), row("b", "2026-03-03", -3)];
    assert_eq!(read(format!("{:#}", json!({ "columns": ["id"], "d": { "count": 2, "results": rows } }))), ROWS);
    assert_eq!(read(format!("{}\n{}\n", json!({ "data": rows[..1] }), json!({ "data": rows[1..] }))), ROWS);

    let two = json!({ "returns": rows[1..], "sales": rows[..1] }).to_string();
    assert!(read(&two)[0].contains("--sheet"));
    assert_eq!(read_with(two.as_bytes(), &Options { sheet: Some("sales".into()), ..Options::default() }), ROWS[..1]);
}

#[test]
fn a_file_of_another_format_is_named() {
    let files = [
        ("<?xml version=\"1.0\"?>\n<Workbook xmlns=\"urn:x\">", "XML spreadsheet"),
        ("<?xml version=\"1.0\"?><rows/>", "XML"),
        ("\u{feff}\n<table><tr>", "HTML table"),
        ("%PDF-1.7", "PDF"),
    ];
    for (file, name) in files {
        assert!(read(file)[0].contains(name), "{name}");
    }
}

#[tokio::test]
async fn what_is_named_comes_with_a_flag_that_reads_it() {
    let cases = [
        ("46083.5,10", ["--date-format", "serial"], "2026-03-02T12:00:00Z"),
        ("\"Mar 2, 2026 11:10:00 PM PST\",10", ["--date-format", "%Z"], "2026-03-02T23:10:00Z"),
        ("2026-03-02,10 PCS", ["--unit", "PCS"], "2026-03-02"),
    ];
    for (cells, [flag, value], occurred_at) in cases {
        let file = format!("{UNTYPED}a,CUP,shop,{cells}\n");
        preview(&[], &file).await.failed(&["line 2", flag, value]);
        let report = preview(&[flag, value, "--json"], &file).await.json();
        assert_eq!(pluck(&report["preview"]["rows"], "occurred_at quantity"), [format!("{occurred_at} 10")]);
    }
}
