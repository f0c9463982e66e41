//! JSON objects as lines: in an array, one to a line, one after another, or in a member of a wrapping object.

mod object;
mod stream;

use std::io::{self, BufRead, Read};

use self::object::{Object, has_list_of_objects};
pub(crate) use self::stream::Shape;
use crate::grid::{Cell, Visit};
use crate::layout::Layout;
use crate::{FileError, Options, limits};

/// `None` if the text does not start as JSON.
pub(super) fn shape(text: impl BufRead, options: &Options) -> io::Result<Option<Shape>> {
    let mut start = Vec::new();
    let is_whole = text.take(limits::LINE_BYTES as u64).read_to_end(&mut start)? < limits::LINE_BYTES;
    let start = start.trim_ascii_start();
    let second = start.get(1..).and_then(|rest| rest.trim_ascii_start().first());
    let is_wrapped = || match serde_json::Deserializer::from_slice(start).into_iter::<Object>().next() {
        Some(Ok(first)) => is_wrapper(first, options),
        // No row is this long.
        Some(Err(error)) => error.is_eof() && !is_whole && has_list_of_objects(start),
        None => false,
    };
    let mut lines = start.split(|byte| *byte == b'\n').take(2);
    Ok(match (start.first(), second) {
        (Some(b'['), Some(b'{' | b']')) => Some(Shape::Array),
        (Some(b'{'), _) if is_wrapped() => Some(Shape::Wrapped),
        (Some(b'{'), _) if lines.any(|line| serde_json::from_slice::<Object>(line).is_ok()) => Some(Shape::Lines),
        (Some(b'{'), Some(b'"' | b'}')) => Some(Shape::Sequence),
        _ => None,
    })
}

/// An object that holds a list, and could not be a row itself.
fn is_wrapper(object: Object, options: &Options) -> bool {
    let is_list = |(_, cell): &(usize, Cell)| matches!(cell, Cell::Exact(json) if json == "[]");
    let holds_rows = object.holds_objects || object.line.cells.iter().any(is_list);
    let layout = Layout::new(object.line.names.unwrap_or_default(), options, true);
    holds_rows && layout.is_ok_and(|layout| layout.missing(options.subject).len() > 1)
}

/// `member` chooses among the lists of a wrapping object.
pub(super) fn scan(mut text: impl BufRead, shape: Shape, member: Option<&str>, visit: Visit) -> Result<(), FileError> {
    if shape != Shape::Lines {
        return stream::scan(text, shape, member, visit);
    }
    let mut json = Vec::new();
    for number in 1.. {
        json.clear();
        match text.by_ref().take(limits::LINE_BYTES as u64 + 1).read_until(b'\n', &mut json)? {
            0 => break,
            length if length > limits::LINE_BYTES => return Err(FileError::at(number, "is longer than 1 MiB")),
            _ => {}
        }
        let json = String::from_utf8_lossy(json.trim_ascii());
        if !json.trim().is_empty() && visit(object::line(number, &json)?).is_break() {
            break;
        }
    }
    Ok(())
}
