//! Why a value was refused.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// A refused value: a stable code for programs, and the cause for people.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{detail}")]
pub struct Invalid {
    pub code: &'static str,
    pub detail: String,
}

impl Invalid {
    pub fn new(code: &'static str, detail: impl Into<String>) -> Self {
        Self { code, detail: detail.into() }
    }

    /// Quotes the start of the refused text, then says what is wrong with it.
    pub fn about(code: &'static str, text: &str, complaint: &str) -> Self {
        Self::new(code, format!("{:?} {complaint}", shorten(text)))
    }

    pub fn in_field(self, field: &str) -> FieldError {
        FieldError { index: 0, field: shorten(field).replace('\0', "\\0"), code: self.code.into(), detail: self.detail }
    }
}

fn shorten(text: &str) -> Cow<'_, str> {
    match text.char_indices().nth(60) {
        Some((end, _)) => format!("{}…", &text[..end]).into(),
        None => text.into(),
    }
}

/// One thing wrong with one record of a request.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct FieldError {
    /// The record's place in the request, from 0.
    pub index: usize,
    /// The field at fault. Empty when it is the record as a whole.
    pub field: String,
    #[schema(value_type = String)]
    pub code: Cow<'static, str>,
    pub detail: String,
}
