//! One row, in the ledger's own spelling.

use refold_protocol::{Draft, FieldError, Invalid, Revision};
use serde_json::{Map, Value};

use crate::grid::{Cell, Line};
use crate::layout::{Layout, Origin};
use crate::{DateOrder, DecimalMark, dates, numbers};

/// How a field is spelt.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Kind {
    Text,
    Number,
    Date,
}

impl Kind {
    pub fn of(field: &str) -> Self {
        match field {
            "quantity" | "opening" | "threshold" | "revision" => Self::Number,
            "occurred_at" | "threshold_from" => Self::Date,
            _ => Self::Text,
        }
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Conventions {
    pub date_order: DateOrder,
    pub decimal_mark: DecimalMark,
    pub negate: bool,
}

/// A field's cell in a line. Several columns are joined so that different parts never give the same id.
pub(crate) fn cell_of(line: &Line, field: &str, columns: &[usize]) -> Cell {
    let as_field = |column: &usize| match (line.cells.get(*column).cloned().unwrap_or_default(), Kind::of(field)) {
        (Cell::Number { value, as_date, .. }, Kind::Date) => Cell::Exact(as_date.unwrap_or(value)),
        (Cell::Number { as_text: None, .. }, Kind::Text) => {
            Cell::Bad("Excel keeps 15 digits of a number; store it as text".into())
        }
        (Cell::Number { as_text: Some(value), .. }, Kind::Text) | (Cell::Number { value, .. }, Kind::Number) => {
            Cell::Exact(value)
        }
        (cell, _) => cell,
    };
    if let [column] = columns {
        return as_field(column);
    }
    let parts: Vec<_> = columns.iter().map(as_field).collect();
    let texts = parts.iter().map(|part| part.as_str().trim());
    match (parts.iter().find(|part| matches!(part, Cell::Bad(_))), field) {
        (Some(bad), _) => bad.clone(),
        _ if texts.clone().all(str::is_empty) => Cell::Empty,
        (_, "occurred_at" | "threshold_from" | "note") => Cell::text(texts.collect::<Vec<_>>().join(" ")),
        _ => Cell::Text(texts.map(|text| text.replace('\\', r"\\").replace('+', r"\+")).collect::<Vec<_>>().join("+")),
    }
}

pub struct Row<'a> {
    line: Line,
    layout: &'a Layout,
    /// `None` is an explicit null.
    values: Vec<(&'static str, Option<String>)>,
    faults: Vec<FieldError>,
}

impl<'a> Row<'a> {
    pub(crate) fn new(line: Line, layout: &'a Layout, conventions: Conventions) -> Self {
        let mut row = Self { line, layout, values: Vec::with_capacity(layout.fields.len()), faults: Vec::new() };
        row.faults.extend(row.line.fault.as_ref().map(|fault| Invalid::new("unreadable_row", fault).in_field("")));
        for (field, origin) in &layout.fields {
            let cell = match origin {
                Origin::Columns(columns) => cell_of(&row.line, field, columns),
                Origin::Constant(value) => Cell::Exact(value.clone()),
            };
            match respell(field, cell, conventions) {
                Ok(value) => row.values.extend(value.map(|value| (*field, value))),
                Err(invalid) => row.faults.push(invalid.in_field(field)),
            }
        }
        // A cancel's other fields are ignored, however they are spelt.
        if row.value("type") == Some("cancel") {
            row.faults.retain(|fault| !["occurred_at", "quantity"].contains(&&*fault.field));
        }
        row
    }

    /// From 1. In a sheet it is the row.
    pub fn line(&self) -> u64 {
        self.line.number
    }

    /// The header of the column that a field comes from.
    pub fn header_of(&self, field: &str) -> Option<String> {
        self.layout.header_of(field)
    }

    /// `None` also when the row as a whole is unreadable, since its cells may have slipped.
    pub fn value(&self, field: &str) -> Option<&str> {
        self.values.iter().find(|(known, _)| *known == field).filter(|_| self.line.fault.is_none())?.1.as_deref()
    }

    /// Reads the row as a record or as settings, and names each fault once.
    pub fn read<T>(&self, read: impl FnOnce(Draft) -> Result<T, Vec<FieldError>>) -> Result<T, Vec<FieldError>> {
        let mut draft = Draft::default();
        for (field, value) in &self.values {
            match value {
                Some(text) => draft.push(field, text),
                None => draft.push_json(field, "null"),
            }
        }
        match read(draft) {
            read if self.faults.is_empty() => read,
            _ if self.line.fault.is_some() => Err(self.faults[..1].to_vec()),
            read => {
                let is_new = |error: &FieldError| !self.faults.iter().any(|fault| fault.field == error.field);
                Err(self.faults.iter().cloned().chain(read.err().into_iter().flatten().filter(is_new)).collect())
            }
        }
    }

    /// The row as one JSON record, for quarantine. What could not be respelt comes with the cells as they were, under
    /// a name that is no field, so the record is as invalid as the row.
    pub fn raw(&self) -> String {
        let value = |field, text: &Option<String>| match text.as_deref().map(str::parse::<Revision>) {
            Some(Ok(revision)) if field == "revision" => serde_json::json!(revision),
            _ => text.clone().into(),
        };
        let mut object: Map<_, _> =
            self.values.iter().map(|(field, text)| ((*field).to_owned(), value(*field, text))).collect();
        if let Some(fault) = self.faults.first() {
            let cause = format!("{} {}", fault.field, fault.detail);
            object
                .insert("unreadable".into(), serde_json::json!({ "cause": cause.trim(), "cells": self.line.texts() }));
        }
        Value::Object(object).to_string()
    }
}

/// `None` leaves the field out, and `Some(None)` makes it null.
fn respell(field: &str, cell: Cell, conventions: Conventions) -> Result<Option<Option<String>>, Invalid> {
    let Conventions { date_order, decimal_mark, negate } = conventions;
    let text = match (cell, Kind::of(field)) {
        (Cell::Empty, _) => return Ok(None),
        (Cell::Null, _) => return Ok(Some(None)),
        (Cell::Bad(cause), _) => return Err(Invalid::new("unreadable_cell", cause)),
        (Cell::Text(text) | Cell::Exact(text), _)
            if field == "threshold" && ["none", "null"].contains(&&*text.trim().to_lowercase()) =>
        {
            return Ok(Some(None));
        }
        (Cell::Text(text), Kind::Number) => numbers::read(&text, decimal_mark).ok_or_else(|| {
            Invalid::about("not_a_number", &text, &format!("is not a number with a decimal {decimal_mark}"))
        })?,
        (Cell::Text(text) | Cell::Exact(text), Kind::Date) => dates::read(&text, date_order).ok_or_else(|| {
            Invalid::about("invalid_date", &text, "is not a date or a time, such as 2026-01-31 or 2026-01-31 09:30")
        })?,
        (Cell::Text(text) | Cell::Exact(text) | Cell::Number { value: text, .. }, _) => text,
    };
    Ok(Some(Some(match field {
        "quantity" if negate => numbers::negate(text.trim_start_matches('+')),
        "type" => text.trim().to_lowercase(),
        _ => text,
    })))
}
