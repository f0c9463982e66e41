//! A file, opened: its format, its header, and how it spells dates and numbers.

use std::collections::BTreeSet;
use std::ops::ControlFlow::{self, Break, Continue};

use encoding_rs::{Encoding, WINDOWS_1252};

use crate::delimited::DELIMITERS;
use crate::grid::{Cell, Line, Visit};
use crate::layout::{Layout, Origin};
use crate::row::{Conventions, Kind, Row, cell_of};
use crate::survey::Survey;
use crate::xlsx::Workbook;
use crate::{DateOrder, DecimalMark, FileError, Options, Source, dates, delimited, json, numbers};

/// How far down a header may stand, below titles and blank rows.
const HEADER_WITHIN: usize = 100;

enum Format<'a> {
    Delimited(Source<'a>, &'static Encoding, u8),
    Json(Source<'a>, &'static Encoding, json::Shape),
    Sheet(Box<Workbook>, String),
}

#[derive(Default)]
struct Header {
    line: u64,
    recognised: usize,
    texts: Vec<String>,
}

pub struct Table<'a> {
    format: Format<'a>,
    options: &'a Options,
    header: Header,
    conventions: Conventions,
    /// The last line, if it alone has too few cells.
    cut_short: Option<u64>,
    /// The headers of the columns that feed no field.
    pub unused: BTreeSet<String>,
    /// What was concluded about the file, for the user to see.
    pub notes: Vec<String>,
}

impl<'a> Table<'a> {
    pub fn open(source: Source<'a>, options: &'a Options) -> Result<Self, FileError> {
        options.check().map_err(FileError::new)?;
        let (format, header) = recognise(source, options)?;
        let conventions =
            Conventions { date_order: DateOrder::Dmy, decimal_mark: DecimalMark::Point, negate: options.negate };
        let mut table =
            Self { format, options, header, conventions, cut_short: None, unused: BTreeSet::new(), notes: Vec::new() };
        if matches!(table.format, Format::Delimited(_, encoding, _) | Format::Json(_, encoding, _) if encoding ==
            WINDOWS_1252)
        {
            table.notes.push("read as Windows-1252".into());
        }
        table.survey()?;
        Ok(table)
    }

    pub fn rows(&mut self, mut visit: impl FnMut(Row) -> ControlFlow<()>) -> Result<(), FileError> {
        let (conventions, cut_short) = (self.conventions, self.cut_short);
        self.lines(|mut line, layout| {
            if Some(line.number) == cut_short {
                line.fault = Some("has fewer cells than every other line; the file may have been cut short".into());
            }
            visit(Row::new(line, layout, conventions))
        })
    }

    /// The lines that hold data, each with its layout.
    fn lines(&mut self, mut visit: impl FnMut(Line, &Layout) -> ControlFlow<()>) -> Result<(), FileError> {
        let (header, options) = (&self.header, self.options);
        let is_delimited = matches!(self.format, Format::Delimited(..));
        let mut layout = match self.format {
            Format::Json(..) => Layout::default(),
            _ => layout_of(header, options)?,
        };
        // Empty headers at the end are no columns: a value under one has slipped there.
        let columns = header.texts.iter().rposition(|text| !text.is_empty()).map_or(0, |last| last + 1);
        self.format.scan(&mut |mut line| {
            let repeats_header = || line.cells.iter().map(|cell| cell.as_str().trim()).eq(&header.texts);
            if line.number <= header.line || line.is_blank() || repeats_header() {
                return Continue(());
            }
            if let Some(names) = line.names.take().filter(|names| *names != layout.headers) {
                layout = Layout::new(names, options, true).unwrap_or_else(|fault| {
                    line.fault = Some(fault);
                    Layout::default()
                });
            }
            if is_delimited && line.cells.iter().skip(columns).any(|cell| *cell != Cell::Empty) {
                line.fault =
                    Some(format!("has more cells than the header's {columns}; a value may hold an unquoted delimiter"));
            }
            visit(line, &layout)
        })
    }

    fn survey(&mut self) -> Result<(), FileError> {
        let mut marks = Survey::new("--decimal-mark", DecimalMark::ALL, self.options.decimal_mark);
        let mut orders = Survey::new("--date-order", DateOrder::ALL, self.options.date_order);
        let read_date = |text: &str, order| {
            dates::read(text, order).filter(|_| order != DateOrder::Ymd || dates::may_start_with_year(text))
        };
        let (mut unused, mut headers, width) = (BTreeSet::new(), Vec::new(), self.header.texts.len());
        let (mut lines, mut short_lines, mut last_short) = (0, 0, None);
        self.lines(|line, layout| {
            if headers != layout.headers {
                headers.clone_from(&layout.headers);
                unused.extend(layout.unused().take(100 - unused.len()).cloned());
            }
            last_short = (line.cells.len() < width).then_some(line.number);
            (lines, short_lines) = (lines + 1, short_lines + u64::from(last_short.is_some()));
            for (field, origin) in
                layout.fields.iter().filter(|(field, _)| Kind::of(field) != Kind::Text && line.fault.is_none())
            {
                match (
                    if let Origin::Columns(columns) = origin { cell_of(&line, field, columns) } else { Cell::Empty },
                    Kind::of(field),
                ) {
                    (Cell::Text(text), Kind::Number) => marks.observe(line.number, &text, numbers::read),
                    (Cell::Text(text), _) => orders.observe(line.number, &text, read_date),
                    _ => {}
                }
            }
            Continue(())
        })?;
        self.unused = unused;
        self.cut_short =
            last_short.filter(|_| short_lines == 1 && lines > 1 && matches!(self.format, Format::Delimited(..)));

        // Where commas part the cells, and in JSON, a point is a decimal point. Dates with points start with the day.
        let points_are_decimal = matches!(self.format, Format::Delimited(.., b',') | Format::Json(..));
        let (mark, mark_matters) =
            marks.settle(|text| (points_are_decimal && text.contains('.')).then_some(DecimalMark::Point))?;
        let (order, order_matters) =
            orders.settle(|text| (text.split(' ').next()?.matches('.').count() == 2).then_some(DateOrder::Dmy))?;
        self.notes.extend(mark_matters.then(|| format!("numbers read with a decimal {mark}")));
        self.notes.extend(order_matters.then(|| format!("dates read as {order}")));
        (self.conventions.decimal_mark, self.conventions.date_order) = (mark, order);
        Ok(())
    }
}

fn layout_of(header: &Header, options: &Options) -> Result<Layout, FileError> {
    let layout =
        Layout::new(header.texts.clone(), options, false).map_err(|fault| FileError::at(header.line, fault))?;
    match layout.missing(options.subject).join(", ") {
        missing if missing.is_empty() => Ok(layout),
        missing => Err(FileError::at(
            header.line,
            format!(
                "no column for {missing}; the headers are {:?}. Map one with --column FIELD=HEADER, or give --set FIELD=VALUE",
                header.texts
            ),
        )),
    }
}

fn recognise<'a>(source: Source<'a>, options: &Options) -> Result<(Format<'a>, Header), FileError> {
    match (source, source.start()?.as_slice()) {
        (Source::File(_), [b'P', b'K', 3, 4, ..]) => return recognise_sheet(source, options),
        (_, [0xd0, 0xcf, 0x11, 0xe0, ..]) => {
            return Err(FileError::new("this is an old .xls workbook, or one with a password; save it as xlsx or CSV"));
        }
        _ => {}
    }
    let encoding = source.encoding(options.encoding.as_deref())?;
    if let (Source::File(_), Some(shape)) = (source, json::shape(source.text(encoding)?)?) {
        return Ok((Format::Json(source, encoding, shape), Header::default()));
    }
    // The delimiter is the one under which a row has the most of the wanted headers.
    let candidates = DELIMITERS.map(|delimiter| Format::Delimited(source, encoding, delimiter));
    let candidates = candidates.into_iter().rev().map(|mut format| (format.header(options), format));
    match candidates.max_by_key(|(header, _)| (header.recognised, header.texts.len())) {
        Some((header, format)) if header.line > 0 => Ok((format, header)),
        _ => Format::Delimited(source, encoding, b',')
            .scan(&mut |_| Continue(()))
            .and(Err(FileError::new("the file is empty"))),
    }
}

fn recognise_sheet<'a>(source: Source, options: &Options) -> Result<(Format<'a>, Header), FileError> {
    let mut workbook = Box::new(Workbook::open(source)?);
    let all = workbook.sheets();
    let mut sheets = Vec::new();
    for name in all.iter().filter(|name| options.sheet.as_ref().is_none_or(|wanted| wanted == *name)) {
        sheets.push((name.clone(), find_header(options, |visit| workbook.scan(name, visit))));
    }
    let fitting: Vec<_> =
        sheets.iter().filter(|(_, header)| layout_of(header, options).is_ok()).map(|(name, _)| name).collect();
    if fitting.len() > 1 {
        return Err(FileError::new(format!("the sheets {fitting:?} all have the columns; choose one with --sheet")));
    }
    let best =
        sheets.into_iter().rev().max_by_key(|(_, header)| (layout_of(header, options).is_ok(), header.recognised));
    let (name, header) = best.ok_or_else(|| FileError::new(format!("no such sheet; the workbook has {all:?}")))?;
    Ok((Format::Sheet(workbook, name), header))
}

/// The first row with the most wanted headers, or failing any, the first row.
fn find_header(options: &Options, scan: impl FnOnce(Visit) -> Result<(), FileError>) -> Header {
    let (mut best, mut rows) = (Header::default(), 0);
    // A fault here may come of trying the wrong delimiter. A real one shows again when the rows are read.
    let _ = scan(&mut |line| {
        let texts = line.texts();
        let recognised = options.recognised(&texts);
        if !line.is_blank() && (best.line == 0 || recognised > best.recognised) {
            best = Header { line: line.number, recognised, texts };
        }
        rows += usize::from(!line.is_blank());
        if rows < HEADER_WITHIN { Continue(()) } else { Break(()) }
    });
    best
}

impl Format<'_> {
    fn scan(&mut self, visit: Visit) -> Result<(), FileError> {
        match self {
            Self::Delimited(source, encoding, delimiter) => delimited::scan(source.text(encoding)?, *delimiter, visit),
            Self::Json(source, encoding, shape) => json::scan(source.text(encoding)?, *shape, visit),
            Self::Sheet(workbook, sheet) => workbook.scan(sheet, visit),
        }
    }

    fn header(&mut self, options: &Options) -> Header {
        find_header(options, |visit| self.scan(visit))
    }
}
