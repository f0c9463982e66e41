//! A sound zip archive around any sheet, since changed bytes of an archive only fail its checksums.
//! The input is a number format, a line break, and the sheet's XML.
#![no_main]

mod check;

use std::io::{Cursor, Write};

use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipWriter};

const RELATION: &str = "http://schemas.openxmlformats.org/officeDocument/2006/relationships";

fn relation(kind: &str, target: &str) -> String {
    format!(r#"<Relationships><Relationship Id="r" Type="{RELATION}/{kind}" Target="{target}"/></Relationships>"#)
}

libfuzzer_sys::fuzz_target!(|text: &str| {
    let (format, sheet) = text.split_once('\n').unwrap_or(("", text));
    let styles = format!(
        r#"<styleSheet><numFmts><numFmt numFmtId="164" formatCode="{format}"/></numFmts>
           <cellXfs><xf numFmtId="0"/><xf numFmtId="164"/><xf numFmtId="14"/></cellXfs></styleSheet>"#
    );
    let workbook = r#"<workbook><sheets><sheet name="a" r:id="r"/></sheets><calcPr fullCalcOnLoad="1"/></workbook>"#;
    let parts = [
        ("_rels/.rels", &*relation("officeDocument", "xl/workbook.xml")),
        ("xl/_rels/workbook.xml.rels", &relation("worksheet", "worksheets/sheet1.xml")),
        ("xl/workbook.xml", workbook),
        ("xl/styles.xml", &styles),
        ("xl/sharedStrings.xml", "<sst><si><t>Total</t></si></sst>"),
        ("xl/worksheets/sheet1.xml", sheet),
    ];
    let mut archive = ZipWriter::new(Cursor::new(Vec::new()));
    for (name, xml) in parts {
        archive.start_file(name, SimpleFileOptions::default().compression_method(CompressionMethod::Stored)).unwrap();
        archive.write_all(xml.as_bytes()).unwrap();
    }
    check::check(&archive.finish().unwrap().into_inner());
});
