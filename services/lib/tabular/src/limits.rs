//! What a file may hold at most. Each is well above what real files bring.

/// A row of CSV, a JSON object, or one cell of a workbook. So no cell is longer either.
pub(crate) const LINE_BYTES: usize = 1 << 20;
/// As many as a spreadsheet has.
pub(crate) const COLUMNS: usize = 16_384;
/// Of a JSON row, and of a workbook's XML.
pub(crate) const NESTING: usize = 64;
/// A workbook, zipped or unpacked.
pub(crate) const WORKBOOK_BYTES: u64 = 1 << 30;
/// The text of one row of a sheet.
pub(crate) const SHEET_ROW_BYTES: usize = 16 << 20;
/// A workbook's shared strings, which are held in memory.
pub(crate) const SHARED_STRING_BYTES: u64 = 192 << 20;
pub(crate) const SHARED_STRINGS: usize = 4_000_000;
/// Its styles, and its list of sheets, which are held too.
pub(crate) const INDEX_BYTES: u64 = 32 << 20;
pub(crate) const STYLES: usize = 200_000;
pub(crate) const SHEETS: usize = 1_000;
pub(crate) const MERGED_RANGES: usize = 2_000_000;
