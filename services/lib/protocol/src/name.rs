//! Ids, items, locations and ledger names.

use std::fmt;
use std::str::FromStr;

use compact_str::CompactString;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use serde_with::{DeserializeFromStr, SerializeDisplay};
use unicode_normalization::UnicodeNormalization;
use utoipa::ToSchema;

use crate::Invalid;

/// Trimmed, NFC-normalised, case-sensitive text of 1 to 200 characters, without control characters.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash, ToSchema)]
#[schema(value_type = String, examples("BOLT"))]
pub struct Name(CompactString);

impl Name {
    pub const MAX_CHARS: usize = 200;
    /// Stands between a document's id and a line's label. No name has it, so no plain id is ever a line's.
    const LINE_MARK: char = '\t';

    /// A movement's id, which must also serve as a segment of a URL's path.
    pub fn id(text: &str) -> Result<Self, Invalid> {
        if let Some((document, _)) = Self::split_line(text.trim()) {
            let complaint = format!(
                "holds a tab, as the id of a line of the document {document:?} does; a line changes only when its whole document is sent again"
            );
            return Err(Invalid::about("control_character", text, &complaint));
        }
        let name: Self = text.parse()?;
        if matches!(name.as_str(), "." | "..") {
            return Err(Invalid::about("reserved", text, "is not an id, because a URL cannot name it"));
        }
        Ok(name)
    }

    /// The id of a document's line.
    pub fn line(document: &Self, label: &Self) -> Self {
        Self(compact_str::format_compact!("{document}{}{label}", Self::LINE_MARK))
    }

    /// The document and the label, if this is the id of a line.
    pub fn as_line(&self) -> Option<(Self, Self)> {
        let (document, label) = self.0.split_once(Self::LINE_MARK)?;
        Some((Self::stored(document), Self::stored(label)))
    }

    pub fn is_line(&self) -> bool {
        self.0.contains(Self::LINE_MARK)
    }

    fn split_line(text: &str) -> Option<(Self, Self)> {
        let (document, label) = text.split_once(Self::LINE_MARK)?;
        Some((document.parse().ok()?, label.parse().ok()?))
    }

    /// Text that was a name when it was stored. It is not judged again, so that it keeps its identity for ever.
    pub fn stored(text: &str) -> Self {
        Self(text.into())
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl FromStr for Name {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let text = text.trim();
        let too_long = || Invalid::about("too_long", text, "is longer than 200 characters");
        // Composing takes memory, and makes one character of at most four, of at most four bytes each.
        if text.len() > 16 * Self::MAX_CHARS {
            return Err(too_long());
        }
        let name: CompactString = if text.is_ascii() { text.into() } else { text.nfc().collect() };
        if name.is_empty() {
            Err(Invalid::new("empty", "must not be empty"))
        } else if name.len() > Self::MAX_CHARS && name.chars().count() > Self::MAX_CHARS {
            Err(too_long())
        } else if name.chars().any(char::is_control) {
            Err(Invalid::about("control_character", text, "holds a control character"))
        } else {
            Ok(Self(name))
        }
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

impl fmt::Debug for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self.as_str(), f)
    }
}

/// Replies, events and paths name lines too, so this takes a line's id, which [`FromStr`] refuses.
impl<'de> Deserialize<'de> for Name {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        from.deserialize_str(NameOrLine)
    }
}

struct NameOrLine;

impl de::Visitor<'_> for NameOrLine {
    type Value = Name;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a string")
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Name, E> {
        let line = || Name::split_line(text).map(|(document, label)| Name::line(&document, &label));
        text.parse().or_else(|invalid: Invalid| line().ok_or_else(|| E::custom(invalid)))
    }
}

impl Serialize for Name {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.serialize_str(&self.0)
    }
}

/// An item at a location.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, ToSchema)]
pub struct Key {
    pub item: Name,
    pub location: Name,
}

impl Key {
    /// Stands in for the location of what concerns a whole item. A real location may have this name too.
    pub const ALL_LOCATIONS: &str = "*";

    pub fn whole_item(item: Name) -> Self {
        Self { item, location: Name::stored(Self::ALL_LOCATIONS) }
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} at {}", self.item, self.location)
    }
}

/// The name of a ledger. Subscriptions and tokens are named by the same rule.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, SerializeDisplay, DeserializeFromStr, ToSchema)]
#[schema(value_type = String, pattern = "^[a-z0-9][a-z0-9_-]{0,62}$", examples("default"))]
pub struct LedgerName(CompactString);

impl LedgerName {
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl Default for LedgerName {
    fn default() -> Self {
        Self("default".into())
    }
}

impl FromStr for LedgerName {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let allowed = |byte: u8| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'_' | b'-');
        if (1..=63).contains(&text.len()) && text.bytes().all(allowed) && !text.starts_with(['_', '-']) {
            return Ok(Self(text.into()));
        }
        let rule = "is not a name: use 1 to 63 of a-z, 0-9, _ and -, and start with a letter or digit";
        Err(Invalid::about("invalid_name", text, rule))
    }
}

impl fmt::Display for LedgerName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_trimmed_and_composed_and_otherwise_kept() {
        for (given, kept) in [(" 00123 ", "00123"), ("A/B #4", "A/B #4"), ("Gro\u{308}ße 5", "Größe 5")] {
            assert_eq!(given.parse::<Name>().unwrap().as_str(), kept);
        }
    }

    #[test]
    fn length_is_counted_in_characters_after_composing() {
        assert!("o\u{308}".repeat(200).parse::<Name>().is_ok());
        assert_eq!("x".repeat(201).parse::<Name>().unwrap_err().code, "too_long");
    }

    #[test]
    fn unusable_ids_are_refused() {
        for (given, code) in [(" ", "empty"), ("a\tb", "control_character"), (".", "reserved"), (" ..", "reserved")] {
            assert_eq!(Name::id(given).unwrap_err().code, code, "{given:?}");
        }
    }

    #[test]
    fn ledger_names_follow_the_pattern() {
        assert!(["a", "0_b-c", &"a".repeat(63)].iter().all(|name| name.parse::<LedgerName>().is_ok()));
        assert!(["", "-a", "_a", "A", "a b", &"a".repeat(64)].iter().all(|name| name.parse::<LedgerName>().is_err()));
    }
}
