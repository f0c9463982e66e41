//! JSON whose objects do not keep to their lines. It is streamed, so only one row is in memory.

use std::cell::Cell as Counter;
use std::fmt;
use std::io::{self, Read};

use serde::Deserializer;
use serde::de::{DeserializeSeed, Error, MapAccess, SeqAccess, Visitor};
use serde_json::value::RawValue;

use super::object;
use crate::grid::Visit;
use crate::{FileError, limits, quoted};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Shape {
    Array,
    /// A bad line spoils only itself.
    Lines,
    Sequence,
    /// Such as `{"data": […]}`, once or for each page.
    Wrapped,
}

pub(super) fn scan(text: impl Read, shape: Shape, member: Option<&str>, visit: Visit) -> Result<(), FileError> {
    let meter = Meter { line: Counter::new(1), bytes: Counter::new(0) };
    let mut json = serde_json::Deserializer::from_reader(Metered { text, meter: &meter });
    let mut rows = Rows { visit, meter: &meter, wanted: member, found: None, path: Vec::new(), ending: None };
    let read = match shape {
        Shape::Array => json.deserialize_seq(&mut rows).and_then(|()| json.end()),
        Shape::Wrapped => loop {
            match json.deserialize_map(&mut rows) {
                Ok(()) if json.end().is_err() => {}
                read => break read,
            }
        },
        _ => json.into_iter::<Box<RawValue>>().try_for_each(|object| rows.take(&object?)),
    };
    match (rows.ending, read) {
        (Some(ending), _) => ending,
        (_, Err(_)) if meter.is_over() => Err(FileError::at(meter.line.get(), "has a value longer than 1 MiB")),
        (_, Err(error)) => Err(FileError::new(format!("the JSON is malformed: {error}"))),
        (_, Ok(())) => match (shape, member, rows.found) {
            (Shape::Wrapped, Some(member), None) => Err(FileError::new(format!("no member {member:?} holds rows"))),
            _ => Ok(()),
        },
    }
}

/// Walks down through objects, and hands on the rows of the list that it finds.
struct Rows<'a> {
    visit: Visit<'a>,
    meter: &'a Meter,
    wanted: Option<&'a str>,
    /// The member that has given rows so far.
    found: Option<String>,
    /// The names of the members that it is in.
    path: Vec<String>,
    /// Set when it stops serde early.
    ending: Option<Result<(), FileError>>,
}

impl Rows<'_> {
    fn take<E: Error>(&mut self, object: &RawValue) -> Result<(), E> {
        self.meter.bytes.set(0);
        let number = self.meter.line.get() - object.get().matches('\n').count() as u64;
        match object::line(number, object.get()).map(&mut self.visit) {
            Ok(flow) if flow.is_continue() => Ok(()),
            ending => self.stop(ending.map(drop)),
        }
    }

    fn stop<E: Error>(&mut self, ending: Result<(), FileError>) -> Result<(), E> {
        self.ending = Some(ending);
        Err(E::custom("stopped"))
    }

    /// Whether the list at hand, which begins with `first`, is the one with the rows.
    fn holds_rows(&mut self, first: &RawValue) -> Result<bool, FileError> {
        let Some(member) = self.path.last() else { return Ok(true) };
        if !first.get().starts_with('{') || self.wanted.is_some_and(|wanted| wanted != member) {
            return Ok(false);
        }
        match self.found.get_or_insert_with(|| member.clone()) {
            found if found == member => Ok(true),
            found => Err(FileError::new(format!(
                "the members {} and {} both hold objects; choose one with --sheet",
                quoted(found),
                quoted(member),
            ))),
        }
    }
}

impl<'de> DeserializeSeed<'de> for &mut Rows<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, from: D) -> Result<(), D::Error> {
        from.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for &mut Rows<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("rows")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut elements: A) -> Result<(), A::Error> {
        let mut holds_rows = false;
        while let Some(element) = elements.next_element::<Box<RawValue>>()? {
            self.meter.bytes.set(0);
            if !holds_rows {
                match self.holds_rows(&element) {
                    Ok(answer) => holds_rows = answer,
                    Err(error) => return self.stop(Err(error)),
                }
            }
            if holds_rows {
                self.take(&element)?;
            }
        }
        Ok(())
    }

    fn visit_map<M: MapAccess<'de>>(self, mut members: M) -> Result<(), M::Error> {
        if self.path.len() == limits::NESTING {
            return self.stop(Err(FileError::at(self.meter.line.get(), "is nested more than 64 deep")));
        }
        while let Some(name) = members.next_key()? {
            self.meter.bytes.set(0);
            self.path.push(name);
            members.next_value_seed(&mut *self)?;
            self.path.pop();
        }
        Ok(())
    }

    fn visit_unit<E>(self) -> Result<(), E> {
        Ok(())
    }

    fn visit_bool<E>(self, _: bool) -> Result<(), E> {
        Ok(())
    }

    fn visit_i64<E>(self, _: i64) -> Result<(), E> {
        Ok(())
    }

    fn visit_u64<E>(self, _: u64) -> Result<(), E> {
        Ok(())
    }

    fn visit_f64<E>(self, _: f64) -> Result<(), E> {
        Ok(())
    }

    fn visit_str<E>(self, _: &str) -> Result<(), E> {
        Ok(())
    }
}

/// serde_json takes a byte at a time, so this knows the line on which an object ends, and how long it is.
struct Meter {
    line: Counter<u64>,
    /// Since the last row or member.
    bytes: Counter<usize>,
}

impl Meter {
    fn is_over(&self) -> bool {
        self.bytes.get() > limits::LINE_BYTES
    }
}

struct Metered<'a, R> {
    text: R,
    meter: &'a Meter,
}

impl<R: Read> Read for Metered<'_, R> {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        if self.meter.is_over() {
            return Err(io::ErrorKind::InvalidData.into());
        }
        let read = self.text.read(into)?;
        self.meter.bytes.update(|bytes| bytes + read);
        self.meter.line.update(|line| line + into[..read].iter().filter(|byte| **byte == b'\n').count() as u64);
        Ok(read)
    }
}
