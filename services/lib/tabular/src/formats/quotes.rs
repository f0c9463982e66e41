//! Checks on a CSV record's quotes.
//!
//! The `csv` crate makes some record of any text. One stray quote then swallows the lines after it, which here would
//! lose movements without a word. The raw text shows how each cell came about.

use crate::Quotes;

pub(super) const UNCLOSED: &str = "a quote opens here and is not closed, so it would swallow the lines after it; \
    if this file's quotes are inch marks or ditto marks, give --quotes none";
pub(super) const BACKSLASH: &str = "a quote is escaped with a backslash; give --quotes backslash";

pub(super) enum Spelling<'a> {
    /// Any quotes are part of the text, as in `"Big" bolt`.
    Bare(&'a str),
    /// What stands between the quotes, and how many spaces follow them.
    Quoted {
        inner: &'a str,
        padding: usize,
    },
    Unclosed(&'a str),
}

/// How the first cell is spelt, and the text of the cells after it.
pub(super) fn first_cell(raw: &str, delimiter: char, style: Option<Quotes>) -> (Spelling<'_>, &str) {
    let quoted_length = match raw.starts_with('"') {
        true => match quoted_length(raw, style) {
            Some(length) => length,
            None => return (Spelling::Unclosed(raw), ""),
        },
        false => 0,
    };
    let (quoted, after) = raw.split_at(quoted_length);
    let (tail, rest) = after.split_once(delimiter).unwrap_or((after, ""));
    let whole = &raw[..quoted.len() + tail.len()];
    let spelling = match tail.trim_start_matches(' ') {
        "" if !quoted.is_empty() => Spelling::Quoted { inner: &quoted[1..quoted.len() - 1], padding: tail.len() },
        _ if quoted.contains(['\r', '\n', delimiter]) && quoted.contains("\\\"") => Spelling::Unclosed(whole),
        _ if quoted.contains(['\r', '\n']) => Spelling::Unclosed(whole),
        _ => Spelling::Bare(whole),
    };
    (spelling, rest)
}

/// Up to and with the closing quote.
fn quoted_length(raw: &str, style: Option<Quotes>) -> Option<usize> {
    let mut place = 1;
    loop {
        match (raw.as_bytes().get(place)?, raw.as_bytes().get(place + 1)) {
            (b'"', Some(b'"')) => place += 2,
            (b'\\', _) if style == Some(Quotes::Backslash) => place += 2,
            (b'"', _) => return Some(place + 1),
            _ => place += 1,
        }
    }
}

/// The record without the spaces before its opening quotes, as in `a, "b,c"`. `None` if it has none.
pub(super) fn without_padding(raw: &str, delimiter: char) -> Option<String> {
    if !raw.contains(" \"") {
        return None;
    }
    let mut parts: Vec<_> = raw.split('"').collect();
    let last = parts.len() - 1;
    for (place, outside) in parts[..last].iter_mut().enumerate().step_by(2) {
        let trimmed = outside.trim_end_matches(' ');
        if trimmed.ends_with(delimiter) || place == 0 && trimmed.is_empty() {
            *outside = trimmed;
        }
    }
    Some(parts.join("\"")).filter(|tight| tight.len() < raw.len())
}

/// A backslash escapes only a quote or itself. The `csv` crate would drop the one in `A\B` too.
pub(super) fn unescaped(text: &str) -> String {
    let parts: Vec<_> = text.split(r"\\").map(|part| part.replace("\\\"", "\"")).collect();
    parts.join(r"\")
}
