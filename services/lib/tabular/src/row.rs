//! One row, in the ledger's own spelling.

use refold_protocol::{Draft, FieldError, Invalid, Quantity, Revision};
use serde_json::{Map, json};

use crate::Options;
use crate::fields::{Kind, is_amount};
use crate::grid::Line;
use crate::layout::{Feed, Layout};
use crate::spelling::{Spelling, Value, cell_of, money, numbers};

pub struct Row<'a> {
    pub(crate) line: Line,
    pub(crate) layout: &'a Layout,
    /// `None` is an explicit null.
    values: Vec<(&'static str, Option<String>)>,
    faults: Vec<FieldError>,
    /// Its quantity or its opening, with the sign that it has before `--type-by-sign`.
    pub(crate) amount: Option<Quantity>,
    pub(crate) is_nothing: bool,
    /// Its quantity is the difference of an `in` and an `out`.
    pub(crate) nets_flows: bool,
    pub(crate) has_ignored_price: bool,
}

impl<'a> Row<'a> {
    pub(crate) fn new(line: Line, layout: &'a Layout, spelling: &Spelling) -> Self {
        let values = Vec::with_capacity(layout.feeds.len());
        let mut row = Self {
            line,
            layout,
            values,
            faults: Vec::new(),
            amount: None,
            is_nothing: false,
            nets_flows: false,
            has_ignored_price: false,
        };
        if let Some(fault) = &row.line.fault {
            row.faults.push(Invalid::new("unreadable_row", fault).in_field(""));
        }
        let is_movement = spelling.options.subject.has_movements();
        for feed in layout.feeds.iter().filter(|feed| feed.kind != Kind::Price || !is_movement) {
            row.take(feed, spelling);
        }
        row.apply_flags(spelling.options);
        if is_movement {
            row.read_prices(spelling);
        }
        // A cancel's other fields are ignored, however they are spelt.
        if row.value("type") == Some("cancel") {
            let ignored = ["item", "location", "to_location", "occurred_at", "quantity"];
            row.faults.retain(|fault| !ignored.contains(&&*fault.field));
        }
        row
    }

    pub(crate) fn take(&mut self, feed: &Feed, spelling: &Spelling) {
        match self.respell(feed, spelling) {
            Ok(Value::Absent) => {}
            Ok(Value::Null) => self.values.push((feed.field, None)),
            Ok(Value::Text(text)) => self.values.push((feed.field, Some(text))),
            Err(invalid) => self.refuse(feed.field, invalid),
        }
    }

    pub(crate) fn respell(&self, feed: &Feed, spelling: &Spelling) -> Result<Value, Invalid> {
        let would_count_twice = is_amount(feed.field) || feed.field == "cost";
        if would_count_twice && feed.columns.iter().any(|column| self.line.merged.contains(column)) {
            return Err(Invalid::new("unreadable_cell", "is merged with the row above, so it is not this row's own"));
        }
        spelling.respell(feed, cell_of(&self.line, self.layout, feed, spelling.options).as_deref())
    }

    fn apply_flags(&mut self, options: &Options) {
        let has_flows = self.layout.feed("in").or(self.layout.feed("out")).is_some();
        if has_flows {
            self.net_flows();
        }
        if options.negate {
            self.change("quantity", |quantity| numbers::negate(quantity.trim_start_matches('+')));
        }
        if options.negate && self.value("type") == Some("count") && self.value("quantity").is_some_and(is_below_zero) {
            self.refuse("quantity", Invalid::new("negated_count", "is a count, which --negate would turn below zero"));
        }
        self.amount = self.value("quantity").or(self.value("opening")).and_then(|amount| amount.parse().ok());
        if has_flows || options.type_by_sign {
            self.type_by_sign();
        }
        if let Some(prefix) = &options.id_prefix {
            self.change("id", |id| format!("{prefix}{}", id.trim()));
            self.change("document", |id| format!("{prefix}{}", id.trim()));
        }
    }

    /// Puts `quantity` in place of `in` and `out`.
    fn net_flows(&mut self) {
        let received = self.take_flow("in");
        let issued = self.take_flow("out");
        self.is_nothing = received == Quantity::ZERO && issued == Quantity::ZERO && self.faults.is_empty();
        self.nets_flows = received != Quantity::ZERO && issued != Quantity::ZERO;
        self.values.push(("quantity", Some((received - issued).to_string())));
    }

    fn take_flow(&mut self, field: &'static str) -> Quantity {
        let text = self.values.extract_if(.., |(known, _)| *known == field).next().and_then(|(_, text)| text);
        text.map_or(Ok(Quantity::ZERO), |text| Quantity::input(&text)).unwrap_or_else(|invalid| {
            self.refuse(field, invalid);
            Quantity::ZERO
        })
    }

    fn type_by_sign(&mut self) {
        let Some(amount) = self.amount.filter(|amount| *amount != Quantity::ZERO) else { return };
        if self.value("type") == Some("adjustment") {
            self.change("type", |_| if amount.is_negative() { "issue" } else { "receipt" }.into());
            self.change("quantity", |_| amount.max(-amount).to_string());
        }
    }

    pub(crate) fn change(&mut self, field: &str, change: impl FnOnce(&str) -> String) {
        if let Some((_, Some(text))) = self.values.iter_mut().find(|(known, _)| *known == field) {
            *text = change(text);
        }
    }

    pub(crate) fn refuse(&mut self, field: &str, invalid: Invalid) {
        self.is_nothing = false;
        self.faults.push(invalid.in_field(field));
    }

    /// From 1. In a sheet it is the row.
    pub fn line(&self) -> u64 {
        self.line.number
    }

    /// Whether `in` and `out` are both blank or zero, and it has no cost, so that it stands for no movement.
    pub fn is_nothing(&self) -> bool {
        self.is_nothing
    }

    /// Whether it is no receipt, and its price was passed over.
    pub fn has_ignored_price(&self) -> bool {
        self.has_ignored_price
    }

    /// A field's cell as the file has it. `None` unless the field comes from one column.
    pub fn written(&self, field: &str) -> Option<&str> {
        let &[column] = self.layout.columns_of(field) else { return None };
        Some(self.line.text(column))
    }

    /// The header of the column that a field comes from.
    pub fn header_of(&self, field: &str) -> Option<String> {
        self.layout.header_of(field)
    }

    /// `None` also when the row as a whole is unreadable, since its cells may have slipped.
    pub fn value(&self, field: &str) -> Option<&str> {
        self.values.iter().find(|(known, _)| *known == field).filter(|_| self.line.fault.is_none())?.1.as_deref()
    }

    /// Reads the row as a record or as settings, and names each fault once. A document's line has the document's id.
    pub fn read<T>(&self, read: impl FnOnce(Draft) -> Result<T, Vec<FieldError>>) -> Result<T, Vec<FieldError>> {
        if self.line.fault.is_some() {
            return Err(self.faults[..1].to_vec());
        }
        let mut draft = Draft::default();
        for (field, value) in &self.values {
            match (*field, value) {
                ("line", _) => {}
                ("document", Some(text)) => draft.push("id", text),
                (_, Some(text)) => draft.push(field, text),
                (_, None) => draft.push_json(field, "null"),
            }
        }
        let mut errors = match read(draft) {
            Ok(read) if self.faults.is_empty() => return Ok(read),
            read => read.err().unwrap_or_default(),
        };
        for error in errors.iter_mut().filter(|error| error.field == "id" && self.layout.feed("document").is_some()) {
            error.field = "document".into();
        }
        errors.iter_mut().for_each(money::advise);
        errors.retain(|error| !self.faults.iter().any(|fault| fault.field == error.field));
        Err([self.faults.clone(), errors].concat())
    }

    /// The row as one JSON record, for quarantine. What could not be respelt comes with the cells as they were, under
    /// a name that is no field, so the record is as invalid as the row.
    pub fn raw(&self) -> String {
        let value = |field, text: &Option<String>| match text.as_deref().map(str::parse::<Revision>) {
            Some(Ok(revision)) if field == "revision" => json!(revision),
            _ => text.clone().into(),
        };
        let mut object: Map<_, _> =
            self.values.iter().map(|(field, text)| ((*field).to_owned(), value(*field, text))).collect();
        if let Some(fault) = self.faults.first() {
            let cause = format!("{} {}", fault.field, fault.detail);
            object.insert("unreadable".into(), json!({ "cause": cause.trim(), "cells": self.line.texts() }));
        }
        serde_json::Value::Object(object).to_string()
    }
}

fn is_below_zero(quantity: &str) -> bool {
    quantity.parse().is_ok_and(Quantity::is_negative)
}
