//! JSON objects as lines: in an array, one to a line, or one after another.

use std::cell::Cell as Counter;
use std::fmt;
use std::io::{self, BufRead, Read};

use serde::de::{Error, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

use crate::FileError;
use crate::grid::{Cell, Line, Visit};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Shape {
    Array,
    /// A bad line spoils only itself.
    Lines,
    Sequence,
}

/// `None` if the text does not start as JSON.
pub(crate) fn shape(text: impl BufRead) -> io::Result<Option<Shape>> {
    let mut start = Vec::new();
    text.take(1 << 20).read_to_end(&mut start)?;
    let start = start.trim_ascii_start();
    let mut lines = start.split(|byte| *byte == b'\n').take(2);
    Ok(match (start.first(), start.get(1..).and_then(|rest| rest.trim_ascii_start().first())) {
        (Some(b'['), Some(b'{' | b']')) => Some(Shape::Array),
        (Some(b'{'), _) if lines.any(|line| serde_json::from_slice::<Object>(line).is_ok()) => Some(Shape::Lines),
        (Some(b'{'), Some(b'"' | b'}')) => Some(Shape::Sequence),
        _ => None,
    })
}

pub(crate) fn scan(text: impl BufRead, shape: Shape, visit: Visit) -> Result<(), FileError> {
    if shape == Shape::Lines {
        for (json, number) in text.lines().zip(1..) {
            let json = json?;
            if !json.trim().is_empty() && visit(line(number, &json)).is_break() {
                break;
            }
        }
        return Ok(());
    }
    let (line_now, stopped) = (Counter::new(1), Counter::new(false));
    let mut json = serde_json::Deserializer::from_reader(Counting { text, line: &line_now });
    let mut each = |object: Box<RawValue>| {
        let number = line_now.get() - object.get().matches('\n').count() as u64;
        stopped.set(visit(line(number, object.get())).is_break());
        if stopped.get() { Err(serde_json::Error::custom("stopped")) } else { Ok(()) }
    };
    let read = match shape {
        Shape::Array => json.deserialize_seq(Elements(&mut each)).and_then(|()| json.end()),
        _ => json.into_iter().try_for_each(|object| each(object?)),
    };
    read.or_else(
        |error| if stopped.get() { Ok(()) } else { Err(FileError::new(format!("the JSON is malformed: {error}"))) },
    )
}

fn line(number: u64, json: &str) -> Line {
    match serde_json::from_str(json) {
        Ok(Object(names, cells)) => Line { number, cells, names: Some(names), fault: None },
        Err(error) => Line {
            number,
            cells: vec![Cell::Text(json.into())],
            names: None,
            fault: Some(format!("is not a JSON object: {error}")),
        },
    }
}

/// Keeps repeated names, and the digits of numbers.
struct Object(Vec<String>, Vec<Cell>);

impl<'de> Deserialize<'de> for Object {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        from.deserialize_map(Self(Vec::new(), Vec::new()))
    }
}

impl<'de> Visitor<'de> for Object {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<M: MapAccess<'de>>(mut self, mut map: M) -> Result<Self, M::Error> {
        while let Some((name, value)) = map.next_entry::<String, &RawValue>()? {
            self.0.push(name);
            self.1.push(match value.get() {
                "null" => Cell::Null,
                json @ ("true" | "false") => Cell::Bad(format!("{json} is neither text nor a number")),
                json if json.starts_with('{') => Cell::Bad("an object is neither text nor a number".into()),
                json if json.starts_with('"') => Cell::text(serde_json::from_str(json).map_err(M::Error::custom)?),
                json => Cell::Exact(json.into()),
            });
        }
        Ok(self)
    }
}

struct Elements<F>(F);

impl<'de, F: FnMut(Box<RawValue>) -> serde_json::Result<()>> Visitor<'de> for Elements<F> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an array")
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut elements: A) -> Result<(), A::Error> {
        while let Some(element) = elements.next_element()? {
            self.0(element).map_err(A::Error::custom)?;
        }
        Ok(())
    }
}

/// serde_json takes a byte at a time, so this knows the line on which an object ends.
struct Counting<'a, R> {
    text: R,
    line: &'a Counter<u64>,
}

impl<R: Read> Read for Counting<'_, R> {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        let read = self.text.read(into)?;
        self.line.update(|line| line + into[..read].iter().filter(|byte| **byte == b'\n').count() as u64);
        Ok(read)
    }
}
