//! An Excel workbook's sheets as lines. The rows are streamed, and the shared strings are held in memory.

mod cells;
mod merges;
mod package;

use std::fs::File;
use std::io::BufReader;
use std::ops::ControlFlow::{self, Continue};

use calamine::{DataRef, Reader, SheetType, SheetVisible, Xlsx, XlsxError};

use self::merges::Merges;
use self::package::Package;
use crate::grid::{Cell, Line, Visit};
use crate::header::Header;
use crate::layout::Layout;
use crate::{FileError, Options, Source, limits};

const UNCALCULATED: &str = "is a formula that was never calculated; open the workbook in a spreadsheet, and save it";

pub(crate) struct Workbook {
    sheets: Xlsx<BufReader<File>>,
    package: Package,
    /// These two are about the chosen sheet.
    merges: Merges,
    uncalculated: Vec<(u32, u32)>,
}

fn unreadable(error: XlsxError) -> FileError {
    FileError::new(format!("the file is a zip archive, but not a readable xlsx workbook: {error}"))
}

struct Candidate {
    name: String,
    header: Header,
    fits: bool,
    is_hidden: bool,
}

impl Workbook {
    pub fn open(source: Source) -> Result<Self, FileError> {
        let (package, file) = Package::check(source)?;
        let sheets = Xlsx::new(BufReader::new(file)).map_err(unreadable)?;
        Ok(Self { sheets, package, merges: Merges::default(), uncalculated: Vec::new() })
    }

    /// The one visible sheet that has the columns, or the one that was named.
    pub fn choose_sheet(&mut self, options: &Options, notes: &mut Vec<String>) -> Result<(String, Header), FileError> {
        let mut all = self.candidates(options);
        let names = |wanted: &dyn Fn(&Candidate) -> bool| {
            all.iter().filter(|sheet| wanted(sheet)).map(|sheet| sheet.name.clone()).collect::<Vec<_>>()
        };
        let is_eligible =
            |sheet: &Candidate| options.sheet.as_ref().map_or(!sheet.is_hidden, |name| *name == sheet.name);
        let fitting = names(&|sheet| sheet.fits && is_eligible(sheet));
        let hidden = names(&|sheet| sheet.fits && sheet.is_hidden && options.sheet.is_none());
        if fitting.len() > 1 {
            return Err(FileError::new(format!(
                "the sheets {fitting:?} all have the columns; choose one with --sheet"
            )));
        }
        if fitting.is_empty() && !hidden.is_empty() {
            let fault =
                format!("only a hidden sheet has the columns, {hidden:?}; if that is meant, name it with --sheet");
            return Err(FileError::new(fault));
        }
        let eligible = all.iter().enumerate().filter(|(_, sheet)| is_eligible(sheet));
        let Some((best, _)) = eligible.rev().max_by_key(|(_, sheet)| (sheet.fits, sheet.header.rank())) else {
            return Err(FileError::new(format!("no such sheet; the workbook has {:?}", names(&|_| true))));
        };

        let Candidate { name, header, .. } = all.remove(best);
        let others: Vec<_> = all.iter().filter(|sheet| sheet.header.exists()).map(|sheet| &sheet.name).collect();
        if !others.is_empty() {
            notes.push(format!("read the sheet {name:?}, and passed over {others:?}; --sheet chooses another"));
        }
        if self.package.has_merges {
            self.merges = Merges::of(self.sheets.merge_cells_by_sheet_name(&name).map_err(unreadable)?);
        }
        if self.package.has_formulas {
            self.uncalculated = self.find_uncalculated(&name, options.as_written).map_err(unreadable)?;
        }
        Ok((name, header))
    }

    fn candidates(&mut self, options: &Options) -> Vec<Candidate> {
        let mut sheets = self.sheets.sheets_metadata().to_vec();
        sheets.retain(|sheet| sheet.typ == SheetType::WorkSheet);
        let mut candidates = Vec::new();
        for sheet in sheets {
            let header = Header::find(options, |visit| self.scan(&sheet.name, visit));
            let fits = Layout::under(&header, options).is_ok();
            let is_hidden = sheet.visible != SheetVisible::Visible;
            candidates.push(Candidate { name: sheet.name, header, fits, is_hidden });
        }
        candidates
    }

    /// A program that writes formulas without calculating them leaves no value, or else a 0 and a request to
    /// recalculate on opening.
    fn find_uncalculated(&mut self, sheet: &str, trusts_zeros: bool) -> Result<Vec<(u32, u32)>, XlsxError> {
        let doubts_zeros = self.package.asks_for_recalculation && !trusts_zeros;
        let mut cells = self.sheets.worksheet_cells_reader(sheet)?;
        let mut found = Vec::new();
        while let Some(cell) = cells.next_cell_with_formula_metadata()? {
            let has_no_value = match cell.value {
                DataRef::Empty => true,
                DataRef::Float(number) => doubts_zeros && number == 0.0,
                DataRef::DateTime(date) => doubts_zeros && date.as_f64() == 0.0,
                _ => false,
            };
            if cell.formula.is_some() && has_no_value {
                found.push(cell.pos);
            }
        }
        found.sort_unstable();
        Ok(found)
    }

    pub fn scan(&mut self, sheet: &str, visit: Visit) -> Result<(), FileError> {
        let from_1904 = self.sheets.has_1904_epoch();
        let mut cells = self.sheets.worksheet_cells_reader(sheet).map_err(unreadable)?;
        let mut filling = self.merges.filling();
        let mut finish = |mut line: Line| -> ControlFlow<()> {
            filling.fill(&mut line);
            if line.cells.is_empty() { Continue(()) } else { visit(line) }
        };
        let mut line = Line::default();
        let mut bytes = 0;
        while let Some((cell, style)) = cells.next_cell_with_style_id().map_err(unreadable)? {
            let (row, column) = cell.get_position();
            let number = u64::from(row) + 1;
            if number != line.number {
                bytes = 0;
                if finish(std::mem::replace(&mut line, Line::numbered(number))).is_break() {
                    return Ok(());
                }
            }
            let format = cells.styles().get(style).and_then(|style| style.number_format.as_ref());
            let value = match self.uncalculated.binary_search(&(row, column)) {
                Ok(_) => Some(Cell::Bad(UNCALCULATED.into())),
                Err(_) => cells::read(cell.get_value(), format.map_or("", |format| &format.format_code), from_1904),
            };
            let Some(value) = value else { continue };
            bytes += value.as_str().len();
            if column as usize >= limits::COLUMNS || bytes > limits::SHEET_ROW_BYTES {
                return Err(FileError::at(number, "has more than 16,384 cells, or 16 MiB of text"));
            }
            line.set(column as usize, value);
        }
        let _ = finish(line);
        Ok(())
    }
}
