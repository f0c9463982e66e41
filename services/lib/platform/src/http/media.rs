//! Media types: the one that a request sends, and those that it accepts.

use axum::http::{HeaderMap, header};
use mime::Mime;

pub const NDJSON: &str = "application/x-ndjson";
/// The same bytes, for generated clients that can read a reply as text only if its type is `text/*`.
pub(super) const NDJSON_AS_TEXT: &str = "text/x-ndjson";

/// A media type and its parameters.
///
/// They are kept apart because `mime` refuses the whole for one parameter that it dislikes, or for
/// the space in `text/csv ; charset=utf-8`, and clients send both.
pub(super) struct MediaType<'a> {
    pub essence: Mime,
    parameters: &'a str,
}

impl<'a> MediaType<'a> {
    pub fn parse(text: &'a str) -> Option<Self> {
        let (essence, parameters) = text.split_once(';').unwrap_or((text, ""));
        Some(Self { essence: essence.trim().parse().ok()?, parameters })
    }

    pub fn parameter(&self, wanted: &str) -> Option<&'a str> {
        let mut pairs = self.parameters.split(';').filter_map(|pair| pair.split_once('='));
        let (_, value) = pairs.find(|(name, _)| name.trim().eq_ignore_ascii_case(wanted))?;
        Some(value.trim().trim_matches(['"', ' ']))
    }

    /// Its weight in an `Accept` header, where 0 refuses it.
    fn quality(&self) -> f32 {
        self.parameter("q").and_then(|weight| weight.parse().ok()).unwrap_or(1.0)
    }
}

pub fn prefers_csv(headers: &HeaderMap) -> bool {
    prefers(headers, "text/csv", "application/json")
}

/// The name under which this client wants NDJSON.
pub fn ndjson_type(headers: &HeaderMap) -> &'static str {
    if prefers(headers, NDJSON_AS_TEXT, NDJSON) { NDJSON_AS_TEXT } else { NDJSON }
}

/// Whether `Accept` ranks `special` above `usual`: by its `q`, or at equal `q` by naming it first.
/// A wildcard chooses neither.
fn prefers(headers: &HeaderMap, special: &str, usual: &str) -> bool {
    let lines = headers.get_all(header::ACCEPT).iter().filter_map(|line| line.to_str().ok());
    let preferred = lines
        .flat_map(|line| line.split(','))
        .filter_map(MediaType::parse)
        .filter(|accepted| [special, usual].contains(&accepted.essence.essence_str()))
        .filter(|accepted| accepted.quality() > 0.0)
        .min_by(|one, other| other.quality().total_cmp(&one.quality()));
    preferred.is_some_and(|preferred| preferred.essence.essence_str() == special)
}
