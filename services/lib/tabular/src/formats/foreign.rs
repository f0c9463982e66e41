//! Names the formats that are not read, since other programs often save them as `.xls` or `.csv`.

use std::io::Read;

use crate::FileError;

const SIGNATURES: [(&[u8], &str); 7] = [
    (b"\xd0\xcf\x11\xe0", "an old .xls workbook, or one with a password"),
    (b"%PDF-", "a PDF document"),
    (b"PAR1\x15", "a Parquet file"),
    (b"SQLite format 3\0", "an SQLite database"),
    (b"7z\xbc\xaf", "a 7-Zip archive"),
    (b"\x28\xb5\x2f\xfd", "compressed with zstd"),
    (b"\xfd7zXZ\0", "compressed with xz"),
];

pub(super) fn refusal(what: &str) -> FileError {
    FileError::new(format!("this is {what}; save it as xlsx or CSV"))
}

pub(super) fn refuse_bytes(start: &[u8]) -> Result<(), FileError> {
    match SIGNATURES.iter().find(|(signature, _)| start.starts_with(signature)) {
        Some((_, what)) => Err(refusal(what)),
        None => Ok(()),
    }
}

pub(super) fn refuse_markup(text: impl Read) -> Result<(), FileError> {
    let mut start = Vec::new();
    text.take(4096).read_to_end(&mut start)?;
    let start = String::from_utf8_lossy(start.trim_ascii_start()).to_lowercase();
    let is_markup = start.starts_with('<');
    let what = match () {
        () if is_markup && start.contains("<workbook") => "an XML spreadsheet",
        () if is_markup && (start.contains("<html") || start.contains("<table")) => "an HTML table, and no workbook",
        () if is_markup && (start.starts_with("<?xml") || start.contains("</")) => "XML",
        () if start.starts_with("mime-version:") => "an HTML page saved as MHTML",
        () if start.starts_with("id;p") && start.contains("\nc;") => "a SYLK spreadsheet",
        () => return Ok(()),
    };
    Err(refusal(what))
}
