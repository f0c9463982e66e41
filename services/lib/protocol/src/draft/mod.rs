//! Input as it arrives: named cells from a JSON object or a table's row, not yet judged.
//! Reading a draft finds every fault in it, each with its field.

mod balance;
mod dated;
mod document;
mod elements;
mod item;
mod record;
mod settings;

use std::borrow::Cow;
use std::fmt;

pub use document::{DocumentInput, IncomingDocument, LineInput};
pub use elements::Elements;
pub use item::ItemInput;
pub use record::{Incoming, MissingRevision, RecordInput, remark};
use serde::de::{MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;
pub use settings::SettingsInput;

use crate::{FieldError, Invalid, Name};

/// The fields of one record or one key's settings.
#[derive(Debug, Default)]
pub struct Draft<'a> {
    cells: Vec<(Cow<'a, str>, Cell<'a>)>,
    errors: Vec<FieldError>,
}

#[derive(Clone, Debug)]
enum Cell<'a> {
    Text(Cow<'a, str>),
    /// JSON, unparsed, so that a number keeps its digits.
    Json(&'a str),
}

/// The JSON types that a field takes. A table's cell is always text, and fits any.
#[derive(Clone, Copy, PartialEq)]
enum Takes {
    String,
    Number,
    Either,
}

impl<'a> Draft<'a> {
    pub fn from_json(json: &'a str) -> Result<Self, FieldError> {
        if is_long_string(json) {
            return Err(Invalid::new("not_an_object", "is a string, and must be a JSON object").in_field(""));
        }
        serde_json::from_str(json).map_err(|error| {
            let code = if error.is_data() { "not_an_object" } else { "malformed_json" };
            Invalid::new(code, error.to_string()).in_field("")
        })
    }

    pub fn push(&mut self, field: &'a str, text: impl Into<Cow<'a, str>>) {
        self.cells.push((field.into(), Cell::Text(text.into())));
    }

    /// Gives a field a value, unless it has one other than null.
    pub fn default_to(&mut self, field: &'a str, text: impl Into<Cow<'a, str>>) {
        if !self.has(field) {
            self.take(field);
            self.push(field, text);
        }
    }

    /// The id, if it is readable, for naming a record that is not.
    pub fn id(&self) -> Option<Name> {
        let (_, cell) = self.cells.iter().find(|(field, _)| field == "id")?;
        Name::id(&cell.clone().text(Takes::String).ok()??).ok()
    }

    /// Gives a field its JSON value, such as `null` or a list.
    pub fn push_json(&mut self, field: &'a str, json: &'a str) {
        self.cells.push((field.into(), Cell::Json(json)));
    }

    /// Whether a field is present and not null.
    pub fn has(&self, field: &str) -> bool {
        self.cells.iter().any(|(name, cell)| name == field && !matches!(cell, Cell::Json("null")))
    }

    /// Refuses every field but those named.
    pub fn allow_only(&mut self, allowed: &[&str]) {
        for (field, _) in self.cells.extract_if(.., |(field, _)| !allowed.contains(&field.as_ref())) {
            self.errors.push(unknown_field(&field, allowed));
        }
    }

    fn refuse(&mut self, field: &str, invalid: Invalid) {
        self.errors.push(invalid.in_field(field));
    }

    fn take(&mut self, field: &str) -> Option<Cell<'a>> {
        let place = self.cells.iter().position(|(name, _)| name == field)?;
        Some(self.cells.swap_remove(place).1)
    }

    /// `None` when the field is absent, and `Some(None)` when it is null or refused.
    fn nullable<T>(&mut self, field: &str, takes: Takes, read: impl Read<T>) -> Option<Option<T>> {
        let value = self.take(field)?.text(takes).and_then(|text| text.map(|text| read(&text)).transpose());
        Some(value.unwrap_or_else(|invalid| {
            self.refuse(field, invalid);
            None
        }))
    }

    fn optional<T>(&mut self, field: &str, takes: Takes, read: impl Read<T>) -> Option<T> {
        self.nullable(field, takes, read).flatten()
    }

    fn required<T>(&mut self, field: &str, takes: Takes, read: impl Read<T>) -> Option<T> {
        let errors = self.errors.len();
        let value = self.optional(field, takes, read);
        if value.is_none() && self.errors.len() == errors {
            self.refuse(field, Invalid::new("required", "is required"));
        }
        value
    }

    /// Refuses whatever has not been read, and gives the value if nothing was refused.
    fn finish<T>(mut self, known: &[&str], value: Option<T>) -> Result<T, Vec<FieldError>> {
        self.allow_only(known);
        let repeated = self.cells.iter().map(|(field, _)| Invalid::new("repeated", "appears twice").in_field(field));
        self.errors.extend(repeated);
        value.filter(|_| self.errors.is_empty()).ok_or(self.errors)
    }
}

/// Where serde meets a string in place of something else, its error quotes all of it.
fn is_long_string(json: &str) -> bool {
    json.len() > 200 && json.trim_ascii_start().starts_with('"')
}

trait Read<T>: FnOnce(&str) -> Result<T, Invalid> {}
impl<T, F: FnOnce(&str) -> Result<T, Invalid>> Read<T> for F {}

fn unknown_field(field: &str, known: &[&str]) -> FieldError {
    Invalid::about("unknown_field", field, &format!("is not a field here; they are {}", known.join(", ")))
        .in_field(field)
}

impl<'a> Cell<'a> {
    fn text(self, takes: Takes) -> Result<Option<Cow<'a, str>>, Invalid> {
        let json = match self {
            Self::Text(text) => return Ok(Some(text)),
            Self::Json(json) => json,
        };
        match (json.bytes().next(), takes) {
            (Some(b'n'), _) => Ok(None),
            (Some(b'"'), Takes::String | Takes::Either) => serde_json::from_str(json)
                .map(|Borrowed(text)| Some(text))
                .map_err(|_| Invalid::new("invalid_text", "is not valid Unicode")),
            (Some(b'-' | b'0'..=b'9'), Takes::Number | Takes::Either) => Ok(Some(json.into())),
            (_, Takes::String) => Err(Invalid::new("wrong_type", "must be a JSON string")),
            (_, Takes::Number) => Err(Invalid::new("wrong_type", "must be a JSON number")),
            (_, Takes::Either) => Err(Invalid::new("wrong_type", "must be a JSON number or string")),
        }
    }
}

/// A JSON string that is copied only if it has escapes.
#[derive(Deserialize)]
struct Borrowed<'a>(#[serde(borrow)] Cow<'a, str>);

impl<'de> Deserialize<'de> for Draft<'de> {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        struct Cells;

        impl<'de> Visitor<'de> for Cells {
            type Value = Draft<'de>;

            fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
                f.write_str("a JSON object")
            }

            fn visit_map<M: MapAccess<'de>>(self, mut map: M) -> Result<Draft<'de>, M::Error> {
                // Enough to name what is wrong with any honest mistake, and a bound on the reply to a dishonest one.
                const MAX_FIELDS: usize = 64;
                let mut cells = Vec::with_capacity(8);
                while let Some((Borrowed(field), json)) = map.next_entry::<_, &RawValue>()? {
                    if cells.len() < MAX_FIELDS {
                        cells.push((field, Cell::Json(json.get())));
                    }
                }
                Ok(Draft { cells, errors: Vec::new() })
            }
        }

        from.deserialize_map(Cells)
    }
}
