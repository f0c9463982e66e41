//! Files as people save them give the same rows as clean ones, or a message that names the line and the cure.

use std::io::Write;

use refold_tabular::{DateOrder, DecimalMark, Options};
use rust_xlsxwriter::{ExcelDateTime, Format, Workbook};

use super::{read, read_with};

const CLEAN: &str =
    "id,item,location,occurred_at,quantity\n00123,Größe,main,2026-01-31,1234.5\nb,BOLT,main,2026-02-01T14:30:00,-0.3\n";
const ROWS: [&str; 2] = ["00123 Größe 2026-01-31 1234.5", "b BOLT 2026-02-01T14:30:00Z -0.3"];

/// The clean file with other delimiters, dates and numbers.
fn respelt(delimiter: &str, cells: [&str; 4]) -> String {
    let clean = ["2026-01-31", "1234.5", "2026-02-01T14:30:00", "-0.3"];
    clean.iter().zip(cells).fold(CLEAN.replace(',', delimiter), |text, (clean, cell)| text.replace(clean, cell))
}

#[test]
fn encodings_and_compression_make_no_difference() {
    let utf16 = |text: &str, bytes: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(bytes).collect::<Vec<_>>();
    let (marked, mut gzip) =
        (format!("\u{feff}{CLEAN}"), flate2::write::GzEncoder::new(Vec::new(), Default::default()));
    gzip.write_all(CLEAN.as_bytes()).unwrap();
    let (gzip, windows_1252) = (gzip.finish().unwrap(), CLEAN.chars().map(|c| c as u8).collect());
    assert!(read(&gzip[..gzip.len() - 9]).len() == 1, "a cut file is refused whole");
    for bytes in [
        marked.clone().into(),
        utf16(&marked, u16::to_le_bytes),
        utf16(&marked, u16::to_be_bytes),
        utf16(CLEAN, u16::to_le_bytes),
        windows_1252,
        gzip,
    ] {
        assert_eq!(read(bytes), ROWS);
    }
    assert_eq!(
        read([CLEAN.as_bytes(), b"c,\xe9,main,2026-01-01,1"].concat()),
        ["line 4: is not UTF-8, though other parts are; mend the line, or name the file's --encoding"]
    );
}

#[test]
fn layouts_and_spellings_make_no_difference() {
    let (header, rows) = CLEAN.split_once('\n').unwrap();
    let forms = [
        CLEAN.replace('\n', "\r\n"),
        CLEAN.replace('\n', "\r"),
        CLEAN.replace('\n', ",,\n\n,,,,\n"),
        CLEAN.replace(',', " , "),
        CLEAN.trim().replace(',', "\t"),
        CLEAN.replace(',', "|"),
        CLEAN.replace("00123", "=\"00123\"") + "\x1a",
        CLEAN.replacen("\nb,", &format!("\n{header}\nb,"), 1),
        format!("Stock report, January\n\nItem:,all\n ID ,Item,LOCATION,Occurred At,Quantity\n{rows}"),
        format!("sep=;\n{}", respelt(";", ["31.01.2026", "1.234,5", "01.02.2026 14:30", "-0,3"])),
        respelt(",", ["1/31/2026", "\"1,234.50\"", "2/1/2026 2:30 PM", "(0.3)"]),
        respelt(";", ["31/01/26", "1 234,5", "01/02/26 14:30:00", "0,30-"]),
        respelt("\t", ["31-Jan-2026", "1'234.5", "Feb 1, 2026 15:30 +0100", "−.3"]),
        r#"[{"ID":"00123","item":"Größe","location":"main","occurred_at":"2026-01-31","quantity":1234.5},
            {"quantity":"-0.3","id":"b","item":"BOLT","location":"main","occurred_at":"2026-02-01 14:30:00","extra":{}}]"#.into(),
    ];
    for form in &forms {
        assert_eq!(read(form), ROWS, "{form}");
    }
    assert_eq!(read(forms[13].trim_matches(['[', ']']).replace("},\n", "}\n")), ROWS);
}

#[test]
fn what_the_whole_file_leaves_open_is_refused_with_its_line_and_flag() {
    let [dates, numbers] = [
        respelt(";", ["2026-01-31", "1", "01/02/2026", "1"]),
        respelt(";", ["2026-01-31", "1.234", "2026-01-31", "1"]),
    ];
    assert_eq!(
        read(&dates),
        [r#"line 3: "01/02/2026" is ambiguous, and nothing else in the file settles it; give --date-order dmy or mdy"#]
    );
    assert!(read(&numbers)[0].starts_with("line 2") && read(&numbers)[0].ends_with("--decimal-mark point or comma"));
    assert!(read(respelt(",", ["2026-01-31", "\"1,234\"", "2026-01-31", "1"]))[0].contains("--decimal-mark"));
    let told =
        Options { date_order: Some(DateOrder::Mdy), decimal_mark: Some(DecimalMark::Comma), ..Options::default() };
    assert_eq!(
        [&read_with(dates.as_bytes(), &told)[1], &read_with(numbers.as_bytes(), &told)[0]],
        ["b BOLT 2026-01-02 1", "00123 Größe 2026-01-31 1234"]
    );
    for mixed in [["31/01/2026", "1", "01/31/2026", "1"], ["2026-01-31", "1.5", "2026-01-31", "1,5"]] {
        assert!(read(respelt(";", mixed))[0].starts_with("line 3: the file mixes spellings"));
    }
}

#[test]
fn damage_that_would_lose_rows_or_digits_is_refused() {
    let noted = |first: &str, second: &str| {
        format!("id,item,location,occurred_at,quantity,note\na,B,m,2026-01-01,1,{first}\nb,B,m,2026-01-01,50{second}")
    };
    assert_eq!(
        read(noted("\"5 inch", ",x\n")),
        ["line 2: a quote opens here and is not closed, so it would swallow the lines after it; \
          if this file's quotes are inch marks or ditto marks, give --quotes none"]
    );
    assert!(read(noted("\"5 inch", ",6\" nail\n"))[0].contains("a quote opens here"));
    assert!(read(noted("x", ""))[1].contains("cut short"));
    assert_eq!(
        read(noted("\"two\nlines\"", "x,\"Big\" bolt"))[1],
        r#"line 4: quantity "50x" is not a number with a decimal point; if the stock is kept in the unit "x", give --unit "x""#
    );
    assert!(read(CLEAN.replace("location", "item"))[0].contains("columns 2 and 3 are both headed"));
    assert!(read(CLEAN.replace("quantity", "qty"))[0].contains("no column for quantity"));
    assert_eq!(
        [read(""), read(b"\xd0\xcf\x11\xe0")].map(|fault| fault[0].split(' ').next_back().unwrap().to_owned()),
        ["empty", "CSV"]
    );
    assert!(read("{\"id\":\"a\"}\n{broken\n")[1].starts_with("line 2:  is not a JSON object"));
}

#[test]
fn a_workbooks_dates_zeros_and_float_residue_are_read_as_shown() {
    let workbook = |sheets: &[&str]| {
        let mut workbook = Workbook::new();
        workbook.add_worksheet().write(0, 0, "About this report").unwrap();
        for name in sheets {
            let format = |code| Format::new().set_num_format(code);
            let date = |text| ExcelDateTime::parse_from_str(text).unwrap();
            let sheet = workbook.add_worksheet().set_name(*name).unwrap();
            sheet
                .write(0, 1, "Stock report")
                .unwrap()
                .write_row(2, 1, ["id", "item", "location", "occurred_at", "quantity"])
                .unwrap();
            sheet.write_with_format(3, 1, 123, &format("00000")).unwrap().write_row(3, 2, ["Größe", "main"]).unwrap();
            sheet
                .write_with_format(3, 4, date("2026-01-31"), &format("dd/mm/yyyy"))
                .unwrap()
                .write(3, 5, 1234.5)
                .unwrap();
            sheet.write_row(5, 1, ["b", "BOLT", "main"]).unwrap().write(5, 5, -(0.1 + 0.2)).unwrap();
            sheet.write_with_format(5, 4, date("2026-02-01T14:30:00"), &format("yyyy-mm-dd hh:mm")).unwrap();
        }
        workbook.save_to_buffer().unwrap()
    };
    assert_eq!(read(workbook(&["January"])), ROWS);
    assert!(read(workbook(&["January", "February"]))[0].contains("--sheet"));
    assert_eq!(
        read_with(
            &workbook(&["January", "February"]),
            &Options { sheet: Some("February".into()), ..Options::default() }
        ),
        ROWS
    );
}
