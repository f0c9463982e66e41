//! What kind of value each field takes, and how a header is matched to one.

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Kind {
    /// An id, an item or a location, in which every character counts.
    Code,
    Text,
    Number,
    Price,
    Date,
}

impl Kind {
    pub fn of(field: &str) -> Self {
        match field {
            "id" | "document" | "line" | "item" | "location" | "to_location" => Self::Code,
            "quantity" | "in" | "out" | "opening" | "threshold" | "revision" => Self::Number,
            "unit_cost" | "cost" => Self::Price,
            "occurred_at" | "threshold_from" => Self::Date,
            _ => Self::Text,
        }
    }
}

/// Whether a field says what moved, where or when. A total has none of these, or its label in one.
pub(crate) fn is_identifying(field: &str) -> bool {
    matches!(field, "id" | "document" | "item" | "location" | "occurred_at")
}

/// Whether a field is an amount of stock, which would count twice if two rows shared it.
pub(crate) fn is_amount(field: &str) -> bool {
    matches!(field, "quantity" | "in" | "out" | "opening")
}

pub(crate) fn is_optional(field: &str) -> bool {
    !is_identifying(field) && !matches!(field, "type" | "quantity")
}

/// A header without its case, spacing and punctuation.
pub(crate) fn essence(header: &str) -> String {
    header.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}
