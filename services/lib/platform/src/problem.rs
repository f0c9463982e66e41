//! Answers: a JSON reply, or an RFC 9457 problem.

use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use bytes::Bytes;
use refold_api::{Particulars, ProblemDocument};
use refold_protocol::{FieldError, Invalid, Key, LedgerName};
use serde::Serialize;

/// A JSON reply that is already bytes, so that it can be stored and sent again.
#[derive(Clone, Debug)]
pub struct Reply {
    pub status: StatusCode,
    pub body: Bytes,
}

impl Reply {
    pub fn new(status: StatusCode, body: &impl Serialize) -> Self {
        Self { status, body: serde_json::to_vec(body).expect("replies are plain data").into() }
    }

    pub fn ok(body: &impl Serialize) -> Self {
        Self::new(StatusCode::OK, body)
    }

    pub fn no_content() -> Self {
        Self { status: StatusCode::NO_CONTENT, body: Bytes::new() }
    }
}

impl IntoResponse for Reply {
    fn into_response(self) -> Response {
        if self.body.is_empty() {
            return self.status.into_response();
        }
        let content_type = (header::CONTENT_TYPE, HeaderValue::from_static("application/json"));
        (self.status, [content_type], self.body).into_response()
    }
}

/// Why a request was not served.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{detail}")]
pub struct Problem {
    pub status: StatusCode,
    pub code: &'static str,
    pub detail: String,
    pub errors: Vec<FieldError>,
    pub particulars: Box<Particulars>,
}

impl Problem {
    /// The most faults that a problem lists.
    pub const MAX_ERRORS: usize = 1_000;

    pub fn new(status: StatusCode, code: &'static str, detail: impl Into<String>) -> Self {
        Self { status, code, detail: detail.into(), errors: Vec::new(), particulars: Box::default() }
    }

    /// Lists faulty fields, and names the first in the detail.
    pub fn of_fields(status: StatusCode, code: &'static str, errors: Vec<FieldError>) -> Self {
        let count = errors.len();
        Self::of_first_fields(status, code, errors, count)
    }

    /// The same, given only the first of `count` faults.
    pub fn of_first_fields(status: StatusCode, code: &'static str, mut errors: Vec<FieldError>, count: usize) -> Self {
        let mut detail = match errors.first() {
            Some(first) if !first.field.is_empty() => format!("{}: {}", first.field, first.detail),
            first => first.map(|first| first.detail.clone()).unwrap_or_default(),
        };
        if count > 1 {
            detail += &format!(" (and {} more)", count - 1);
        }
        errors.truncate(Self::MAX_ERRORS);
        Self { errors, ..Self::new(status, code, detail) }
    }

    pub fn about(mut self, key: &Key) -> Self {
        self.particulars.item = Some(key.item.clone());
        self.particulars.location = Some(key.location.clone());
        self
    }

    /// A fault in one field of the body.
    pub fn field(field: &str, invalid: Invalid) -> Self {
        Self::of_fields(StatusCode::UNPROCESSABLE_ENTITY, "invalid_body", vec![invalid.in_field(field)])
    }

    /// A fault in one query parameter.
    pub fn parameter(name: &str, invalid: Invalid) -> Self {
        Self::of_fields(StatusCode::BAD_REQUEST, "invalid_query", vec![invalid.in_field(name)])
    }

    pub fn not_found(code: &'static str, detail: impl Into<String>) -> Self {
        Self::new(StatusCode::NOT_FOUND, code, detail)
    }

    pub fn no_ledger(name: &LedgerName) -> Self {
        Self::not_found(
            "ledger_not_found",
            format!("there is no ledger {name}; PUT /v1/ledgers/{name} on ingest makes it"),
        )
    }

    pub fn conflict(code: &'static str, detail: impl Into<String>) -> Self {
        Self::new(StatusCode::CONFLICT, code, detail)
    }

    pub fn too_large(detail: impl Into<String>) -> Self {
        Self::new(StatusCode::PAYLOAD_TOO_LARGE, "too_large", detail)
    }

    pub fn unavailable(code: &'static str, detail: impl Into<String>) -> Self {
        Self::new(StatusCode::SERVICE_UNAVAILABLE, code, detail)
    }

    pub fn overloaded() -> Self {
        Self::unavailable("overloaded", "the service is at its limit; nothing was stored")
    }

    pub fn ledger_busy() -> Self {
        let detail = "too many of this ledger's requests are in progress; nothing was stored";
        Self::new(StatusCode::TOO_MANY_REQUESTS, "ledger_busy", detail)
    }

    pub fn outcome_unknown() -> Self {
        let detail = "the database was lost during the commit, which may have happened; send the request again";
        Self::unavailable("outcome_unknown", detail)
    }

    /// Logs the cause, and keeps it from the caller.
    pub fn internal(cause: impl std::fmt::Display) -> Self {
        tracing::error!(%cause, "internal error");
        Self::new(StatusCode::INTERNAL_SERVER_ERROR, "internal", "an internal error; the service's log has the cause")
    }
}

impl From<std::io::Error> for Problem {
    fn from(error: std::io::Error) -> Self {
        Self::internal(error)
    }
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        let Self { status, code, detail, errors, particulars } = self;
        let title = status.canonical_reason().unwrap_or("Error").to_owned();
        let document = ProblemDocument {
            kind: "about:blank".into(),
            title,
            status: status.as_u16(),
            code: code.into(),
            detail,
            errors,
            particulars: *particulars,
        };
        let mut response = Reply::new(status, &document).into_response();
        let headers = response.headers_mut();
        headers.insert(header::CONTENT_TYPE, HeaderValue::from_static("application/problem+json"));
        if matches!(status, StatusCode::TOO_MANY_REQUESTS | StatusCode::SERVICE_UNAVAILABLE) {
            headers.insert(header::RETRY_AFTER, HeaderValue::from_static("1"));
        } else if status == StatusCode::UNAUTHORIZED {
            let scheme = if code == "bad_signature" { "Webhook-Signature" } else { "Bearer" };
            headers.insert(header::WWW_AUTHENTICATE, HeaderValue::from_static(scheme));
        }
        response
    }
}
