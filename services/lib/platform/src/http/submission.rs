//! A write's body, read within the limits, with its content type and its idempotency key.

use std::error::Error;

use axum::extract::{FromRequest, Request};
use axum::http::request::Parts;
use axum::http::{HeaderMap, StatusCode, header};
use bytes::Bytes;
use futures_util::StreamExt;
use refold_protocol::{Invalid, MAX_BODY_BYTES};
use serde::de::DeserializeOwned;
use sha2::{Digest, Sha256};
use tokio::sync::{Semaphore, SemaphorePermit};
use tower_http::timeout::TimeoutError;

use super::extract::field_fault;
use super::guard::ledger_in;
use crate::Problem;
use crate::access::Caller;
use crate::idempotency::Claim;

/// The bytes of large bodies that the process holds at once. Small bodies are bounded by their number.
static BUDGET: Semaphore = Semaphore::const_new(4 * MAX_BODY_BYTES);
const SMALL_BODY_BYTES: usize = 16 << 10;

pub struct Submission {
    pub headers: HeaderMap,
    pub body: Bytes,
    pub claim: Option<Claim>,
    _budget: Option<SemaphorePermit<'static>>,
}

impl Submission {
    /// Such as `application/json`, in lower case and without parameters.
    pub fn media_type(&self) -> String {
        let content_type = self.headers.get(header::CONTENT_TYPE).and_then(|value| value.to_str().ok());
        content_type.and_then(|value| value.split(';').next()).unwrap_or_default().trim().to_ascii_lowercase()
    }

    pub fn charset(&self) -> Option<String> {
        let content_type = self.headers.get(header::CONTENT_TYPE)?.to_str().ok()?.to_ascii_lowercase();
        Some(content_type.split_once("charset=")?.1.split(';').next()?.trim_matches(['"', ' ']).to_owned())
    }

    pub fn is_json(&self) -> bool {
        matches!(self.media_type().as_str(), "application/json" | "application/merge-patch+json")
    }

    pub fn unsupported(&self, accepted: &str) -> Problem {
        let sent = Some(self.media_type()).filter(|sent| !sent.is_empty()).unwrap_or("missing".into());
        let detail = format!(
            "Content-Type is {sent}; send {accepted} (with curl: --json, or -H 'Content-Type: application/json')"
        );
        Problem::new(StatusCode::UNSUPPORTED_MEDIA_TYPE, "unsupported_media_type", detail)
    }

    /// The body as text, without a byte order mark.
    pub fn text(&self) -> Result<&str, Problem> {
        let text = str::from_utf8(&self.body).map_err(|error| Self::malformed(format!("it is not UTF-8: {error}")))?;
        Ok(text.trim_start_matches('\u{feff}'))
    }

    /// The text of one JSON object. No body at all counts as `{}`.
    pub fn json_text(&self) -> Result<&str, Problem> {
        if self.body.is_empty() {
            return Ok("{}");
        }
        if !self.is_json() {
            return Err(self.unsupported("application/json"));
        }
        let text = self.text()?;
        serde_json::from_str::<serde::de::IgnoredAny>(text).map_err(Self::malformed)?;
        if !text.trim_start().starts_with('{') {
            return Err(Problem::field("", Invalid::new("not_an_object", "the body must be a JSON object")));
        }
        Ok(text)
    }

    pub fn json<T: DeserializeOwned>(&self) -> Result<T, Problem> {
        serde_path_to_error::deserialize(&mut serde_json::Deserializer::from_str(self.json_text()?)).map_err(|error| {
            let (field, invalid) = field_fault(&error);
            Problem::field(&field, invalid)
        })
    }

    pub fn malformed(cause: impl std::fmt::Display) -> Problem {
        Problem::new(StatusCode::BAD_REQUEST, "malformed_body", format!("the body cannot be read: {cause}"))
    }
}

impl<S: Sync> FromRequest<S> for Submission {
    type Rejection = Problem;

    async fn from_request(request: Request, _: &S) -> Result<Self, Problem> {
        let (parts, body) = request.into_parts();
        let too_large = || Problem::too_large("a body holds at most 32 MiB");
        let announced = parts.headers.get(header::CONTENT_LENGTH).and_then(|value| value.to_str().ok()?.parse().ok());
        if announced > Some(MAX_BODY_BYTES) && parts.headers.contains_key(header::EXPECT) {
            return Err(too_large());
        }

        let (mut bytes, mut budget, mut refusal, mut length) = (Vec::new(), None::<SemaphorePermit>, None, 0);
        let mut chunks = body.into_data_stream();
        // A refused body is read on for a while: a client that is still sending would miss the reply.
        while length <= 4 * MAX_BODY_BYTES
            && let Some(chunk) = chunks.next().await
        {
            let chunk = chunk.map_err(unread)?;
            length += chunk.len();
            if announced.unwrap_or(length) > MAX_BODY_BYTES {
                refusal = Some(too_large());
            } else if refusal.is_none() && length > SMALL_BODY_BYTES {
                match (BUDGET.try_acquire_many(chunk.len() as u32), &mut budget) {
                    (Ok(more), Some(held)) => held.merge(more),
                    (Ok(first), None) => budget = Some(first),
                    (Err(_), _) => refusal = Some(Problem::overloaded()),
                }
            }
            match refusal {
                None => bytes.extend_from_slice(&chunk),
                Some(_) => (bytes, budget) = (Vec::new(), None),
            }
        }
        match refusal {
            None => {
                Ok(Self { claim: claim(&parts, &bytes)?, headers: parts.headers, body: bytes.into(), _budget: budget })
            }
            Some(problem) => Err(problem),
        }
    }
}

fn unread(error: axum::Error) -> Problem {
    if std::iter::successors(error.source(), |&error| error.source()).any(|error| error.is::<TimeoutError>()) {
        return Problem::new(StatusCode::REQUEST_TIMEOUT, "read_timeout", "the body stopped arriving");
    }
    Submission::malformed(error)
}

fn claim(parts: &Parts, body: &[u8]) -> Result<Option<Claim>, Problem> {
    let (Some(key), Some(ledger)) = (parts.headers.get("idempotency-key"), ledger_in(parts.uri.path())) else {
        return Ok(None);
    };
    let key = key.to_str().ok().filter(|key| (1..=255).contains(&key.len())).ok_or_else(|| {
        Problem::new(StatusCode::BAD_REQUEST, "invalid_header", "Idempotency-Key must be 1 to 255 ASCII characters")
    })?;
    let sender = parts.extensions.get::<Caller>().and_then(Caller::name).map(ToString::to_string).unwrap_or_default();
    let line = format!("{} {}?{}\n", parts.method, parts.uri.path(), parts.uri.query().unwrap_or_default());
    let fingerprint = Sha256::new().chain_update(line).chain_update(body).finalize().into();
    Ok(Some(Claim { ledger: ledger.to_owned(), sender, key: key.to_owned(), fingerprint }))
}
