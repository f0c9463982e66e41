//! What used to be misread in silence is refused, in every format, and the flag that the refusal names reads it.

use refold_tabular::{Options, Quotes};
use rust_xlsxwriter::{ExcelDateTime, Format, Formula, Workbook};

use super::*;

const NOTED: &str = "id,item,location,occurred_at,quantity,note\n";

fn quotes(style: Quotes) -> Options {
    Options { quotes: Some(style), ..Options::default() }
}

fn as_written() -> Options {
    Options { as_written: true, ..Options::default() }
}

#[test]
fn two_stray_quotes_do_not_swallow_the_rows_between_them() {
    let in_a_note = format!("{NOTED}a,B,m,2026-01-01,1,\"Big\nb,B,m,2026-01-02,2,12\"\n");
    assert_names(&read(&in_a_note), "--quotes none");
    assert_eq!(read_with(in_a_note.as_bytes(), &quotes(Quotes::None)), ["a B 2026-01-01 1", "b B 2026-01-02 2"]);
    assert_eq!(read_with(in_a_note.as_bytes(), &quotes(Quotes::Double)), ["a B 2026-01-01 1"]);
    assert_names(
        &read(format!("{UNTYPED}a,\"B,m,2026-01-01,1\r\nb,PAN 12\",m,2026-01-02,2\r\n")),
        "would swallow rows",
    );
}

#[test]
fn a_note_may_have_line_breaks_and_delimiters() {
    let file = format!(
        "{NOTED}a,B,m,2026-01-01,1,\"Deliver to:\n4, High St, Leeds, UK, by van, today\"\nb,B,m,2026-01-02,2,\n"
    );
    assert_eq!(read(file), ["a B 2026-01-01 1", "b B 2026-01-02 2"]);
}

#[test]
fn spaces_around_quotes_are_passed_over() {
    assert_eq!(read(format!("{UNTYPED} \"a\" ,  \"B, big\" , m, 2026-01-01, 1\n")), ["a B, big 2026-01-01 1"]);
}

#[test]
fn a_backslash_before_a_quote_needs_its_flag() {
    for (written, item) in [(r#""2\" PVC""#, "2\" PVC"), (r#""PVC 2\"""#, "PVC 2\""), (r#"2\" PVC"#, "2\" PVC")] {
        let file = format!("{UNTYPED}a,{written},m,2026-01-01,1\n");
        assert_names(&read(&file), "--quotes backslash");
        assert_eq!(read_with(file.as_bytes(), &quotes(Quotes::Backslash)), [format!("a {item} 2026-01-01 1")]);
    }
}

#[test]
fn a_backslash_escapes_nothing_but_a_quote_and_itself() {
    let file = format!("{UNTYPED}{},m,2026-01-01,1\n", r#""a\\","A\B""#);
    assert_eq!(read_with(file.as_bytes(), &quotes(Quotes::Backslash)), [r"a\ A\B 2026-01-01 1"]);
}

#[test]
fn a_ruined_code_is_refused_in_every_format() {
    for code in ["5.01235E+12", "#N/A", "#REF!", "1-Mar", "NULL", "〃"] {
        let object = json!({ "id": "a", "item": code, "location": "m", "occurred_at": "2026-03-02", "quantity": 10 });
        let csv = format!("{UNTYPED}a,{code},m,2026-03-02,10\n");
        for file in [csv.into_bytes(), object.to_string().into_bytes(), workbook(|sheet| sheet.write(1, 1, code))] {
            assert_names(&read(&file), "--as-written");
            assert_eq!(read_with(&file, &as_written()), [format!("a {code} 2026-03-02 10")]);
        }
    }
}

#[test]
fn a_ruined_part_of_a_joined_id_is_refused() {
    let options = Options { columns: vec![("id".into(), "id+item".into())], ..Options::default() };
    assert_names(&read_with(format!("{UNTYPED}1.2E+11,B,m,2026-01-01,1\n").as_bytes(), &options), "rounded");
}

#[test]
fn a_number_under_a_format_is_what_the_cell_shows_or_is_refused() {
    let formatted = |code| workbook(|sheet| sheet.write_with_format(1, 1, 1234, &Format::new().set_num_format(code)));
    assert_eq!(read(formatted("00000;-00000")), ["a 01234 2026-03-02 10"]);
    assert_eq!(read(formatted("[$-409]00000")), ["a 01234 2026-03-02 10"]);
    assert_names(&read(formatted("#,##0.00")), "under the format");
    assert_eq!(read_with(&formatted("#,##0.00"), &as_written()), ["a 1234 2026-03-02 10"]);
}

#[test]
fn a_date_cell_is_no_location_but_may_be_part_of_an_id() {
    let date = ExcelDateTime::from_ymd(2026, 3, 1).unwrap();
    let dated =
        |column| workbook(|sheet| sheet.write_with_format(1, column, &date, &Format::new().set_num_format("d-mmm")));
    assert_names(&read(dated(2)), "is a date cell");
    let options = Options { columns: vec![("id".into(), "occurred_at+item".into())], ..Options::default() };
    assert_eq!(read_with(&dated(3), &options), ["2026-03-01+CUP CUP 2026-03-01 10"]);
}

#[test]
fn a_row_of_formulas_that_were_never_calculated_does_not_vanish() {
    let formulas = workbook(|sheet| sheet.write_row(2, 0, ["=A2", "=B2", "=C2", "=D2", "=E2"].map(Formula::new)));
    assert_names(&read(formulas), "never calculated");
    assert_eq!(
        read(workbook(|sheet| sheet.write(1, 4, Formula::new("=3*4").set_result("12")))),
        ["a CUP 2026-03-02 12"]
    );
}

#[test]
fn a_quantity_merged_down_does_not_count_twice() {
    let merged = workbook(|sheet| {
        sheet.merge_range(1, 4, 2, 4, "10", &Format::new())?.write_row(2, 0, ["b", "CUP", "shop", "2026-03-03"])
    });
    assert_names(&read(merged), "is merged with the row above");
}

#[tokio::test]
async fn a_hidden_sheet_is_read_only_by_name() {
    let mut book = Workbook::new();
    book.add_worksheet().write(0, 0, "About").unwrap();
    let old = book.add_worksheet().set_name("old").unwrap().set_hidden(true);
    old.write_row(0, 0, COLUMNS).unwrap().write_row(1, 0, ["a", "CUP", "shop", "2026-03-02", "10"]).unwrap();
    let book = book.save_to_buffer().unwrap();
    preview(&[], &book).await.failed(&["hidden sheet", "--sheet"]);
    assert!(preview(&["--sheet", "old"], &book).await.ok().contains("passed over [\"Sheet1\"]"));
}

#[tokio::test]
async fn a_row_that_may_be_a_subtotal_is_refused_with_a_flag_that_works() {
    let file = format!("{UNTYPED}1,CUP,m,2026-01-01,4\n2,CUP,m,2026-01-02,6\n3,CUP Total,m,2026-01-02,10\n");
    preview(&[], &file).await.failed(&["line 4", "--skip \"item=* Total\""]);
    assert!(preview(&["--skip", "item=* Total"], &file).await.ok().contains("10 in"));
    assert!(preview(&["--as-written"], &file).await.ok().contains("20 in"));
}

#[test]
fn an_item_with_total_in_its_name_is_an_item() {
    let file =
        format!("{UNTYPED}1,Colgate Total,m,2026-01-01,4\n2,Total Quartz,Total,2026-01-01,4\n3,Total Quartz,m,,4\n");
    let rows = read(file);
    assert_eq!(rows[..2], ["1 Colgate Total 2026-01-01 4", "2 Total Quartz 2026-01-01 4"]);
    assert_names(&rows, "occurred_at is required");
}

#[test]
fn a_row_with_another_delimiter_is_not_taken_for_a_template() {
    assert_names(&read(format!("remark,{UNTYPED}x;a;CUP;shop;2026-01-01;1\n")), "another delimiter");
}
