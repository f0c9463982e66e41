//! One JSON object as a line.

use std::fmt;

use serde::de::{Error, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

use crate::grid::{Cell, Line};
use crate::{FileError, limits};

pub(super) fn line(number: u64, json: &str) -> Result<Line, FileError> {
    match serde_json::from_str::<Object>(json) {
        Ok(object) if object.line.width > limits::COLUMNS => Err(FileError::at(number, "has more than 16,384 members")),
        Ok(object) if object.nesting >= limits::NESTING => Err(FileError::at(number, "is nested more than 64 deep")),
        Ok(object) => Ok(Line { number, ..object.line }),
        Err(error) => {
            let mut line = Line { fault: Some(format!("is not a JSON object: {error}")), ..Line::numbered(number) };
            line.push(Cell::text(json));
            Ok(line)
        }
    }
}

/// Keeps repeated names, and the digits of numbers.
#[derive(Default)]
pub(super) struct Object {
    pub line: Line,
    /// Some member is, or holds, a list of objects.
    pub holds_objects: bool,
    /// Of its deepest member.
    nesting: usize,
}

impl<'de> Deserialize<'de> for Object {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        from.deserialize_map(Self::default())
    }
}

impl<'de> Visitor<'de> for Object {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<M: MapAccess<'de>>(mut self, mut map: M) -> Result<Self, M::Error> {
        let mut names = Vec::new();
        while let Some((name, value)) = map.next_entry::<String, &RawValue>()? {
            let json = value.get();
            if json.starts_with(['[', '{']) {
                self.holds_objects |= has_list_of_objects(json.as_bytes());
                self.nesting = self.nesting.max(nesting(json));
            }
            names.push(name);
            self.line.push(match json {
                "null" => Some(Cell::Null),
                "true" | "false" => Some(Cell::Bad(format!("{json} is neither text nor a number"))),
                _ if json.starts_with('{') => Some(Cell::Bad("an object is neither text nor a number".into())),
                _ if json.starts_with('"') => Cell::text(&serde_json::from_str::<String>(json).map_err(Error::custom)?),
                _ => Some(Cell::Exact(json.into())),
            });
        }
        self.line.names = Some(names);
        Ok(self)
    }
}

/// How deep valid JSON goes.
fn nesting(json: &str) -> usize {
    let mut deepest = 0;
    let mut depth = 0;
    let mut is_in_string = false;
    let mut bytes = json.bytes();
    while let Some(byte) = bytes.next() {
        match byte {
            b'\\' => _ = bytes.next(),
            b'"' => is_in_string = !is_in_string,
            b'[' | b'{' if !is_in_string => depth += 1,
            b']' | b'}' if !is_in_string => depth -= 1,
            _ => {}
        }
        deepest = deepest.max(depth);
    }
    deepest
}

pub(super) fn has_list_of_objects(json: &[u8]) -> bool {
    json.split(|byte| *byte == b'[').skip(1).any(|rest| rest.trim_ascii_start().starts_with(b"{"))
}
