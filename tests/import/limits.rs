//! Input past a stated limit is refused by name.

use std::io::{Cursor, Read};

use zip::write::SimpleFileOptions;
use zip::{ZipArchive, ZipWriter};

use super::*;

const OBJECT: &str = r#"{"id":"a","item":"B","location":"m","occurred_at":"2026-01-01","quantity":1"#;

#[track_caller]
fn assert_refused(file: impl AsRef<[u8]>, words: &str) {
    let rows = read(file);
    assert!(rows.len() == 1 && rows[0].contains(words), "no {words:?} in {:.300}", rows.join("\n"));
}

/// The usual workbook with some XML put into one of its parts.
fn altered(part: &str, before: &str, xml: &str) -> Vec<u8> {
    let mut original = ZipArchive::new(Cursor::new(workbook(|sheet| Ok(sheet)))).unwrap();
    let mut altered = ZipWriter::new(Cursor::new(Vec::new()));
    for index in 0..original.len() {
        let mut file = original.by_index(index).unwrap();
        let name = file.name().unwrap().into_owned();
        let mut text = String::new();
        file.read_to_string(&mut text).unwrap();
        if name.ends_with(part) {
            text = text.replacen(before, &format!("{xml}{before}"), 1);
        }
        altered.start_file(name, SimpleFileOptions::default()).unwrap();
        altered.write_all(text.as_bytes()).unwrap();
    }
    altered.finish().unwrap().into_inner()
}

#[test]
fn a_line_has_at_most_a_mebibyte() {
    let long = "x".repeat(1 << 20);
    let object = format!("{OBJECT},\"note\":\"{long}\"}}");
    let files = [
        format!("{UNTYPED}a,{long},m,2026-01-01,1\n"),
        format!("{OBJECT}}}\n{object}\n"),
        object.clone(),
        format!("[{object}]"),
        format!("{{\"data\":[{object}]}}"),
    ];
    for file in files {
        assert_refused(file, "longer than 1 MiB");
    }
    assert_refused(altered("sharedStrings.xml", "</sst>", &format!("<si><t>{long}</t></si>")), "1 MiB in one cell");
}

#[test]
fn blank_lines_do_not_count_towards_a_line() {
    let file = format!("{UNTYPED}{}a,B,m,2026-01-01,x\n", "\r\n".repeat(1 << 20));
    assert_refused(file, "line 1048578: quantity");
}

#[test]
fn a_line_has_at_most_as_many_cells_as_a_spreadsheet() {
    assert_refused(format!("id{}\n", ",".repeat(1_000_000)), "more than 16,384 cells");
    assert_refused(format!("{OBJECT}{}}}", ",\"x\":1".repeat(16_384)), "more than 16,384 members");
    assert_eq!(read(workbook(|sheet| sheet.write(0, 16_383, "far"))), ["a CUP 2026-03-02 10"]);
}

#[test]
fn nesting_is_limited() {
    let nested = |depth| format!("{OBJECT},\"x\":{}{}}}", "[".repeat(depth), "]".repeat(depth));
    assert_eq!(read(nested(63)), ["a B 2026-01-01 1"]);
    assert_refused(nested(64), "nested more than 64 deep");
    assert_refused(format!("{}[{OBJECT}}}]{}", "{\"a\":".repeat(100), "}".repeat(100)), "nested more than 64 deep");
    assert_refused(altered("sheet1.xml", "</worksheet>", &"<a>".repeat(100)), "64 levels");
}

#[test]
fn a_workbook_is_measured_before_it_is_held() {
    assert_refused(altered("styles.xml", "</cellXfs>", &"<xf/>".repeat(200_000)), "200,000 styles");

    // The directory at the end of the archive says how large each part is once it is unpacked.
    let mut huge = workbook(|sheet| Ok(sheet));
    let entry = huge.windows(4).rposition(|bytes| bytes == b"PK\x01\x02").unwrap();
    huge[entry + 24..entry + 28].copy_from_slice(&(1_u32 << 30).to_le_bytes());
    assert_refused(huge, "1 GiB once it is unpacked");
}
