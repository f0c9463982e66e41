//! The first pass over a file: how it spells numbers and dates, and what in it is doubtful.

use std::collections::{BTreeMap, BTreeSet};

use refold_protocol::{Currency, MovementType};

use crate::fields::{Kind, essence};
use crate::formats::Format;
use crate::grid::{Cell, Line};
use crate::layout::{Feed, Layout};
use crate::spelling::survey::Survey;
use crate::spelling::{Spelling, by_pattern, cell_of, codes, dates, money, numbers, without_unit, without_zone};
use crate::{DateOrder, DecimalMark, Doubt, DoubtKind, FileError, Options, quoted, suggest};

/// How many unused columns, and how many unknown types, are named.
const NAMED: usize = 100;
/// In the header of a column of currencies.
const CURRENCY_WORDS: [&str; 8] = ["curr", "ccy", "währung", "waers", "devise", "moneda", "moeda", "valuta"];

pub(crate) struct Inspection<'a> {
    options: &'a Options,
    /// `in` or `out`, where only the other is read.
    unread_flow: Option<&'static str>,
    marks: Survey<DecimalMark>,
    orders: Survey<DateOrder>,
    /// Rows in a run often share their date, which then shows nothing new.
    last_date: String,
    unknown_types: Vec<String>,
    lines: u64,
    pub unused: BTreeSet<String>,
    /// The rest is evidence for doubts, with examples.
    type_words: BTreeMap<String, TypeWords>,
    negative_out: Option<String>,
    has_positive_out: bool,
    /// The flag that would read the column, and a figure in it.
    unused_flow: Option<(String, String)>,
    decimal_comma: Option<String>,
    other_currency: Option<String>,
    rounded_code: Option<String>,
    text_date: Option<String>,
    swappable_date: Option<String>,
    has_date_cell_past_twelfth: bool,
}

/// The ledger's type words under one unused header.
#[derive(Default)]
struct TypeWords {
    count: u64,
    /// The first that is not the type which its row was given.
    contrary: Option<String>,
}

fn example(line: &Line, text: &str) -> String {
    format!("{} on line {}", quoted(text), line.number)
}

impl<'a> Inspection<'a> {
    pub fn new(options: &'a Options) -> Self {
        Self {
            options,
            unread_flow: ["in", "out"]
                .into_iter()
                .find(|flow| options.has_flows() && options.column_of(flow).is_none()),
            marks: Survey::new("--decimal-mark", DecimalMark::ALL, options.decimal_mark),
            orders: Survey::new("--date-order", DateOrder::ALL, options.date_order),
            last_date: String::new(),
            unknown_types: Vec::new(),
            lines: 0,
            unused: BTreeSet::new(),
            negative_out: None,
            has_positive_out: false,
            unused_flow: None,
            type_words: BTreeMap::new(),
            decimal_comma: None,
            other_currency: None,
            rounded_code: None,
            text_date: None,
            swappable_date: None,
            has_date_cell_past_twelfth: false,
        }
    }

    pub fn note_layout(&mut self, layout: &Layout) {
        self.unused.extend(layout.unused().take(NAMED - self.unused.len()).cloned());
    }

    pub fn observe(&mut self, line: &Line, layout: &Layout) {
        self.lines += 1;
        if line.fault.is_some() {
            return;
        }
        let is_telling =
            |feed: &&Feed| matches!(feed.kind, Kind::Number | Kind::Price | Kind::Date) || feed.field == "type";
        for feed in layout.feeds.iter().filter(is_telling).filter(|feed| feed.constant.is_none()) {
            match (cell_of(line, layout, feed, self.options).as_deref(), feed.kind) {
                (Some(Cell::Text(text)), Kind::Number) => {
                    self.marks.observe(line.number, without_unit(text, self.options), numbers::read);
                }
                (Some(Cell::Text(text)), Kind::Price) => self.marks.observe(line.number, text.trim(), money::read),
                (Some(Cell::Text(text) | Cell::Date(text)), Kind::Date) => self.observe_date(line, text),
                (Some(Cell::Text(text) | Cell::Exact(text)), Kind::Text) => self.observe_type(text.trim()),
                _ => {}
            }
        }
        if let &[out] = layout.columns_of("out") {
            self.observe_out(line, line.text(out));
        }
        if let &[item] = layout.columns_of("item")
            && codes::looks_rounded(line.text(item))
        {
            self.rounded_code.get_or_insert_with(|| example(line, line.text(item)));
        }
        for (column, cell) in line.cells.iter().filter(|(column, _)| !layout.is_used(*column)) {
            let Some(header) = layout.headers.get(*column) else { continue };
            self.observe_unused_flow(line, header, cell.as_str().trim());
            if let Cell::Text(text) = cell {
                self.observe_unused(line, layout, header, text.trim());
            }
        }
    }

    fn observe_date(&mut self, line: &Line, text: &str) {
        if text == self.last_date || by_pattern(text, self.options).is_some() {
            return;
        }
        text.clone_into(&mut self.last_date);
        let text = without_zone(text, self.options);
        let read = |text: &str, order| {
            dates::read(text, order).filter(|_| order != DateOrder::Ymd || dates::may_start_with_year(text))
        };
        let is_converted = text.get(..10).is_some_and(|date| date.parse::<refold_protocol::Day>().is_ok());
        if is_converted {
            match dates::swapped(text) {
                Some(swapped) if swapped != text => _ = self.swappable_date.get_or_insert_with(|| example(line, text)),
                Some(_) => {}
                None => self.has_date_cell_past_twelfth = true,
            }
            return;
        }
        self.orders.observe(line.number, text, read);
        if self.text_date.is_none() && !dates::has_one_reading(text) {
            self.text_date = Some(example(line, text));
        }
    }

    fn observe_type(&mut self, text: &str) {
        let is_new = !is_type_word(text) && !self.unknown_types.iter().any(|known| known == text);
        if is_new && self.unknown_types.len() < NAMED / 5 {
            self.unknown_types.push(text.into());
        }
    }

    fn observe_unused(&mut self, line: &Line, layout: &Layout, header: &str, text: &str) {
        if is_type_word(text) && self.unused.contains(header) {
            let is_contrary = self.contradicts_given_type(layout, &text.to_lowercase());
            let words = self.type_words.entry(header.into()).or_default();
            words.count += 1;
            if is_contrary {
                words.contrary.get_or_insert_with(|| example(line, text));
            }
        }
        if self.other_currency.is_none() && self.names_other_currency(line, layout, header, text) {
            self.other_currency = Some(format!("{} under {}", example(line, text), quoted(header)));
        }
        if self.decimal_comma.is_none() && text.contains(',') {
            let figure = text.trim_matches(|c: char| "€$£R% \u{a0}".contains(c));
            if numbers::read(figure, DecimalMark::Comma).is_some()
                && numbers::read(figure, DecimalMark::Point).is_none()
            {
                self.decimal_comma = Some(format!("{} under {}", example(line, text), quoted(header)));
            }
        }
    }

    fn observe_unused_flow(&mut self, line: &Line, header: &str, text: &str) {
        if let Some(flow) = self.unread_flow
            && self.unused_flow.is_none()
            && is_figure(text)
            && suggest::is_familiar_for(flow, header)
        {
            let flag = format!("--column {:?}", format!("{flow}={header}"));
            self.unused_flow = Some((flag, format!("{} under {}", example(line, text), quoted(header))));
        }
    }

    fn names_other_currency(&self, line: &Line, layout: &Layout, header: &str, text: &str) -> bool {
        let Some(own) = self.options.currency else { return false };
        let is_other = text.len() == 3 && text.to_uppercase().parse().is_ok_and(|code: Currency| code != own);
        let mut prices = layout.feeds.iter().filter(|feed| feed.kind == Kind::Price).flat_map(|feed| &feed.columns);
        is_other
            && CURRENCY_WORDS.iter().any(|word| essence(header).contains(word))
            && prices.any(|column| line.get(*column).is_some())
    }

    /// `--set type=adjustment` says that the quantities carry their own sign.
    fn contradicts_given_type(&self, layout: &Layout, word: &str) -> bool {
        match layout.feed("type").and_then(|feed| feed.constant.as_deref()) {
            None => false,
            Some(_) if self.options.has_flows() || self.options.constant_of("type") == Some("adjustment") => {
                matches!(word, "count" | "transfer" | "cancel")
            }
            Some(given) => !given.eq_ignore_ascii_case(word),
        }
    }

    fn observe_out(&mut self, line: &Line, text: &str) {
        if !is_figure(text) {
            return;
        }
        if text.contains(['-', '−', '(']) {
            self.negative_out.get_or_insert_with(|| example(line, text));
        } else {
            self.has_positive_out = true;
        }
    }

    /// Where commas part the cells, and in JSON, a point is a decimal point, though not in `1.234 €`, which was
    /// formatted for some country. Dates with points start with the day.
    pub fn settle(&self, format: &Format, notes: &mut Vec<String>) -> Result<Spelling<'a>, FileError> {
        let points_are_decimal = format.delimiter() == Some(',') || format.is_json();
        let usual_mark = |text: &str| {
            (points_are_decimal && text.contains('.') && !money::has_mark(text)).then_some(DecimalMark::Point)
        };
        let usual_order = |text: &str| (text.split(' ').next()?.matches('.').count() == 2).then_some(DateOrder::Dmy);
        let (decimal_mark, mark_matters) = self.marks.settle(usual_mark)?;
        let (date_order, order_matters) = self.orders.settle(usual_order)?;
        if mark_matters {
            notes.push(format!("numbers read with a decimal {decimal_mark}"));
        }
        if order_matters {
            notes.push(format!("dates read as {date_order}"));
        }
        Ok(Spelling { options: self.options, date_order, decimal_mark, unknown_types: self.unknown_types.clone() })
    }

    pub fn doubts(self) -> Vec<Doubt> {
        let mut doubts = Vec::new();
        let mut add = |kind, cause: &str, examples, advice: &str| {
            doubts.push(Doubt { kind, cause: cause.into(), examples, advice: advice.into() });
        };
        if let Some(((line, text), comma)) = self.marks.open_value().zip(self.decimal_comma) {
            add(
                DoubtKind::DecimalMark,
                "a point was read as a decimal point, but another column has a decimal comma",
                vec![format!("{} on line {line}", quoted(text)), comma],
                "give --decimal-mark comma if points group the thousands, or --decimal-mark point",
            );
        }
        for (header, words) in self.type_words {
            let Some(word) = words.contrary.filter(|_| words.count * 4 >= self.lines) else { continue };
            add(
                DoubtKind::UnusedTypes,
                &format!("the unused column {} holds other types than the rows were given", quoted(&header)),
                vec![word],
                &format!("give --column {:?}, without --set type or an in and an out column", format!("type={header}")),
            );
        }
        if let Some(negative) = self.negative_out.filter(|_| !self.has_positive_out) {
            add(
                DoubtKind::NegativeOut,
                "every figure in the out column is negative, so each was read as a receipt",
                vec![negative],
                "if they are issues, take the minus signs off in the file",
            );
        }
        if let Some((flag, figure)) = self.unused_flow {
            add(
                DoubtKind::UnusedFlow,
                "only one of the in and out columns was given, and an unused column looks like the other",
                vec![figure],
                &format!("give {flag}"),
            );
        }
        if let Some((converted, text)) = self.swappable_date.zip(self.text_date)
            && !self.has_date_cell_past_twelfth
            && self.options.date_cells.is_none()
        {
            add(
                DoubtKind::MixedDates,
                "a spreadsheet seems to have converted only the dates with days up to 12, taking those days for months",
                vec![converted, text],
                "give --date-cells swap to exchange their day and month, or --date-cells keep",
            );
        }
        if let Some(code) = self.other_currency {
            add(
                DoubtKind::OtherCurrency,
                "a row with a price names another currency than the ledger's, and nothing is converted",
                vec![code],
                "take the price from a column in the ledger's currency, with --column",
            );
        }
        if let Some(code) = self.rounded_code {
            add(
                DoubtKind::RoundedCodes,
                "a long item code ends in so many zeros that a spreadsheet may have rounded it",
                vec![code],
                "export the column as text",
            );
        }
        doubts
    }
}

/// Other than zero.
fn is_figure(text: &str) -> bool {
    text.contains(|c| ('1'..='9').contains(&c))
}

fn is_type_word(text: &str) -> bool {
    MovementType::ALL.iter().any(|kind| kind.as_str().eq_ignore_ascii_case(text))
}
