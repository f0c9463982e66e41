//! Turns a line's cells into the ledger's spelling of each field.

pub(crate) mod codes;
pub(crate) mod dates;
mod masks;
pub(crate) mod money;
pub(crate) mod numbers;
pub(crate) mod serials;
pub(crate) mod survey;

use std::borrow::Cow;

use refold_protocol::{Invalid, MovementType};

use crate::fields::{Kind, is_amount, is_optional};
use crate::grid::{Cell, Line};
use crate::layout::{Feed, Layout};
use crate::{DateCells, DateOrder, DecimalMark, Options, quoted};

/// A field's cell, once the user's mappings are applied and its columns are joined. `None` for a blank.
pub(crate) fn cell_of<'l>(line: &'l Line, layout: &Layout, feed: &Feed, options: &Options) -> Option<Cow<'l, Cell>> {
    if let Some(constant) = &feed.constant {
        return (!constant.is_empty()).then(|| Cow::Owned(Cell::Exact(constant.clone())));
    }
    let part = |column: &usize| {
        let may_be_date = matches!(feed.field, "id" | "document")
            && (feed.columns.len() > 1 || layout.columns_of("occurred_at").contains(column));
        Some(as_field(line.get(*column)?, feed, may_be_date, options))
    };
    let (cell, written) = match &feed.columns[..] {
        [column] => (part(column), Some(line.text(*column))),
        columns => (joined(feed, columns.iter().map(part).collect()).map(Cow::Owned), None),
    };
    let shown = cell.as_deref().map_or("", |cell| cell.as_str().trim());
    let fits =
        |from: &str, text: &str| from == text || feed.field == "type" && from.to_lowercase() == text.to_lowercase();
    match feed.mappings.iter().find(|(from, _)| fits(from, shown) || written.is_some_and(|text| fits(from, text))) {
        Some((_, to)) => Cell::text(to).map(Cow::Owned),
        None => cell,
    }
}

/// What one cell comes to in a field of this kind.
fn as_field<'l>(cell: &'l Cell, feed: &Feed, may_be_date: bool, options: &Options) -> Cow<'l, Cell> {
    let is_checked = !options.as_written;
    let changed = match (cell, feed.kind) {
        (Cell::Text(text), _) if is_checked && is_optional(feed.field) && codes::is_null_mark(text) => Cell::Null,
        (Cell::Text(text) | Cell::Exact(text), Kind::Code) if is_checked => match codes::ruin(text, may_be_date) {
            Some(cause) => Cell::Bad(cause),
            None => return Cow::Borrowed(cell),
        },
        (Cell::Date(date), Kind::Code) if is_checked && !may_be_date => Cell::Bad(codes::date_cell(date)),
        (Cell::Date(date), Kind::Number | Kind::Price) => Cell::Bad(format!("is a date cell, {date}, and no number")),
        (Cell::Number(number), Kind::Date) => Cell::Date(number.as_date.as_ref().unwrap_or(&number.value).clone()),
        (Cell::Number(number), Kind::Number) => Cell::Exact(number.value.clone()),
        (Cell::Number(number), Kind::Price) => money::of_number(number, options),
        (Cell::Number(number), kind) => {
            codes::of_number(number, options.as_written || kind == Kind::Text).map_or_else(Cell::Bad, Cell::Exact)
        }
        _ => return Cow::Borrowed(cell),
    };
    Cow::Owned(changed)
}

/// Parts are joined so that different ones never give the same id.
fn joined(feed: &Feed, parts: Vec<Option<Cow<Cell>>>) -> Option<Cell> {
    if let Some(bad) = parts.iter().flatten().find(|part| matches!(***part, Cell::Bad(_))) {
        return Some(bad.clone().into_owned());
    }
    let texts: Vec<_> = parts.iter().map(|part| part.as_deref().map_or("", |part| part.as_str().trim())).collect();
    if texts.iter().all(|text| text.is_empty()) {
        return None;
    }
    if feed.kind == Kind::Date || feed.field == "note" {
        return Cell::text(&texts.join(" "));
    }
    let escaped: Vec<_> = texts.iter().map(|text| text.replace('\\', r"\\").replace('+', r"\+")).collect();
    Some(Cell::Text(escaped.join("+")))
}

pub(crate) enum Value {
    Absent,
    Null,
    Text(String),
}

/// How one file spells its values, as the whole of it has shown.
pub(crate) struct Spelling<'a> {
    pub options: &'a Options,
    pub date_order: DateOrder,
    pub decimal_mark: DecimalMark,
    /// The values of `type` that are none of the ledger's.
    pub unknown_types: Vec<String>,
}

impl Spelling<'_> {
    pub fn respell(&self, feed: &Feed, cell: Option<&Cell>) -> Result<Value, Invalid> {
        let Some(cell) = cell else { return Ok(Value::Absent) };
        let text = cell.as_str();
        Ok(Value::Text(match (cell, feed.kind) {
            (Cell::Bad(cause), _) => return Err(Invalid::new("unreadable_cell", cause)),
            (Cell::Null, _) if feed.field == "threshold" => return Ok(Value::Null),
            (Cell::Null, _) => return Ok(Value::Absent),
            _ if feed.field == "threshold" && ["none", "null"].contains(&&*text.trim().to_lowercase()) => {
                return Ok(Value::Null);
            }
            (Cell::Text(_), Kind::Number) if is_amount(feed.field) && numbers::is_dash(text) => "0".into(),
            (Cell::Text(_), Kind::Number) => numbers::without_printed_residue(self.number(text)?),
            (_, Kind::Number) => numbers::without_printed_residue(text.into()),
            (_, Kind::Price) => self.price(feed, cell)?,
            (_, Kind::Date) => self.date(text, feed.constant.is_none())?,
            _ if feed.field == "type" => self.movement_type(text)?,
            _ if feed.field == "method" => text.to_lowercase(),
            _ => text.into(),
        }))
    }

    fn number(&self, text: &str) -> Result<String, Invalid> {
        let mark = self.decimal_mark;
        numbers::read(without_unit(text, self.options), mark).ok_or_else(|| {
            let mut complaint = format!("is not a number with a decimal {mark}");
            match numbers::split_unit(text) {
                Some((_, "CR" | "DR" | "Cr" | "Dr")) => complaint += "; write a credit or a debit with its sign",
                Some((_, unit)) => {
                    complaint += &format!("; if the stock is kept in the unit {0}, give --unit {0}", quoted(unit));
                }
                None if numbers::is_dash(text) => complaint += "; say what it means, as with --map threshold:-=none",
                None => {}
            }
            Invalid::about("not_a_number", text, &complaint)
        })
    }

    fn price(&self, feed: &Feed, cell: &Cell) -> Result<String, Invalid> {
        let number = match cell {
            Cell::Text(text) => money::of_text(text, feed.field, self.decimal_mark, self.options)?,
            _ => cell.as_str().into(),
        };
        let number = numbers::without_printed_residue(number);
        Ok(money::rounded(&number).filter(|_| self.options.round_prices).unwrap_or(number))
    }

    fn date(&self, text: &str, is_from_file: bool) -> Result<String, Invalid> {
        let options = self.options;
        if let Some(date) = by_pattern(text, options) {
            return Ok(date);
        }
        let text = without_zone(text, options);
        // Beside a pattern of the user's, another order is a fault of the row.
        let has_pattern = options.date_format.as_ref().is_some_and(|pattern| pattern.contains("%d"));
        let is_open = has_pattern && options.date_order.is_none() && !dates::has_one_reading(text);
        let date = dates::read(text, self.date_order).filter(|_| !is_open).ok_or_else(|| not_a_date(text, options))?;
        let is_swapped = is_from_file && options.date_cells == Some(DateCells::Swap) && dates::swapped(text).is_some();
        Ok(if is_swapped { dates::swapped(&date).unwrap_or(date) } else { date })
    }

    fn movement_type(&self, text: &str) -> Result<String, Invalid> {
        let word = text.trim().to_lowercase();
        word.parse::<MovementType>().map_err(|invalid| {
            let Some(first) = self.unknown_types.first() else { return invalid };
            let seen: Vec<_> = self.unknown_types.iter().map(|value| quoted(value)).collect();
            let advice = format!("give each its type, as in --map {}", quoted(&format!("type:{first}=receipt")));
            Invalid::new(invalid.code, format!("{}. The file has {}; {advice}", invalid.detail, seen.join(", ")))
        })?;
        Ok(word)
    }
}

pub(crate) fn without_unit<'t>(text: &'t str, options: &Options) -> &'t str {
    let is_named = |unit: &str| options.units.iter().any(|named| named.to_lowercase() == unit.to_lowercase());
    let split = numbers::split_unit(text).filter(|(_, unit)| is_named(unit));
    split.map_or(text, |(number, _)| number)
}

pub(crate) fn by_pattern(text: &str, options: &Options) -> Option<String> {
    dates::read_by_pattern(text, options.date_format.as_ref()?)
}

/// The pattern `%Z` alone passes over a zone's abbreviation after any spelling that is read already.
pub(crate) fn without_zone<'t>(text: &'t str, options: &Options) -> &'t str {
    let split = options.date_format.as_deref().filter(|pattern| *pattern == "%Z").and_then(|_| dates::split_zone(text));
    split.map_or(text, |(time, _)| time)
}

fn not_a_date(text: &str, options: &Options) -> Invalid {
    let complaint = if let Some(date) = dates::serial(text) {
        format!("looks like a spreadsheet's serial number for {date}; if it is, give --date-format serial")
    } else if let Some((_, zone)) = dates::split_zone(text) {
        format!(
            "ends in {zone}, and a zone's abbreviation can mean several offsets; \
             if these times are in the ledger's own zone, give --date-format %Z"
        )
    } else if let Some(pattern) = &options.date_format {
        format!("is not a date under --date-format {}", quoted(pattern))
    } else {
        "is not a date or a time, such as 2026-01-31 or 2026-01-31 09:30; --date-format reads other spellings".into()
    };
    Invalid::about("invalid_date", text, &complaint)
}
