//! A write's body, read within the limits, with its content type and its idempotency key.

use axum::extract::{FromRequest, Request};
use axum::http::request::Parts;
use axum::http::{HeaderMap, StatusCode, header};
use bytes::Bytes;
use headers::{ContentLength, HeaderMapExt};
use mime::Mime;
use refold_protocol::{Invalid, LedgerName};
use ring::digest::{self, SHA256};
use serde::de::DeserializeOwned;

use super::extract::field_fault;
use super::guard::ledger_in;
use super::intake::{self, Intake};
use super::media::MediaType;
use crate::Problem;
use crate::access::Caller;
use crate::budget::Share;
use crate::idempotency::Claim;

/// For a body that holds no records. The largest is a subscription whose filter lists 20,000 names.
const MAX_OBJECT_BYTES: usize = 4 << 20;

pub struct Submission {
    pub headers: HeaderMap,
    pub body: Bytes,
    pub claim: Option<Claim>,
    media_type: Option<Mime>,
    share: Option<Share>,
}

impl Submission {
    fn content_type(&self) -> Option<&str> {
        self.headers.get(header::CONTENT_TYPE)?.to_str().ok()
    }

    /// Whether its media type is one of these, such as `application/json`, whatever its case and parameters.
    pub fn is_one_of(&self, media_types: &[&str]) -> bool {
        self.media_type.as_ref().is_some_and(|own| media_types.contains(&own.essence_str()))
    }

    pub fn charset(&self) -> Option<String> {
        let media_type = MediaType::parse(self.content_type()?)?;
        media_type.parameter("charset").map(str::to_ascii_lowercase)
    }

    pub fn is_json(&self) -> bool {
        self.is_one_of(&["application/json", "application/merge-patch+json"])
    }

    pub fn unsupported(&self, accepted: &str) -> Problem {
        let sent = self.content_type().filter(|sent| !sent.is_empty()).unwrap_or("missing");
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
        if self.body.len() > MAX_OBJECT_BYTES {
            return Err(Problem::too_large("this route's body holds at most 4 MiB"));
        }
        let mut json = serde_json::Deserializer::from_str(self.json_text()?);
        serde_path_to_error::deserialize(&mut json).map_err(|error| {
            let (field, invalid) = field_fault(&error);
            Problem::field(&field, invalid)
        })
    }

    pub fn malformed(cause: impl std::fmt::Display) -> Problem {
        intake::malformed(cause)
    }

    /// Frees the body. The share stands for what it was parsed into, and must be kept for as long as that is.
    pub fn into_share(self, ledger: &LedgerName, parsed_bytes: usize) -> Result<Option<Share>, Problem> {
        intake::cover(self.share, ledger.as_str(), parsed_bytes)
    }
}

impl<S: Sync> FromRequest<S> for Submission {
    type Rejection = Problem;

    async fn from_request(request: Request, _: &S) -> Result<Self, Problem> {
        let (parts, body) = request.into_parts();
        let length = parts.headers.typed_get::<ContentLength>();
        let length = length.map(|length| usize::try_from(length.0).unwrap_or(usize::MAX));
        let awaits_continue = parts.headers.contains_key(header::EXPECT);
        // The routes that name no ledger count as one more.
        let ledger = ledger_in(parts.uri.path()).unwrap_or_default();
        let (body, share) = Intake::new(ledger, body).read(length, awaits_continue).await?;
        let claim = claim(&parts, &body)?;
        let content_type = parts.headers.get(header::CONTENT_TYPE).and_then(|value| value.to_str().ok());
        let media_type = content_type.and_then(MediaType::parse).map(|media_type| media_type.essence);
        Ok(Self { headers: parts.headers, body, claim, media_type, share })
    }
}

fn claim(parts: &Parts, body: &[u8]) -> Result<Option<Claim>, Problem> {
    let Some(key) = parts.headers.get("idempotency-key") else { return Ok(None) };
    let Some(ledger) = ledger_in(parts.uri.path()) else { return Ok(None) };
    let Some(key) = key.to_str().ok().filter(|key| (1..=255).contains(&key.len())) else {
        let detail = "Idempotency-Key must be 1 to 255 ASCII characters";
        return Err(Problem::new(StatusCode::BAD_REQUEST, "invalid_header", detail));
    };
    let sender = parts.extensions.get::<Caller>().and_then(Caller::name);
    Ok(Some(Claim {
        ledger: ledger.to_owned(),
        sender: sender.map(ToString::to_string).unwrap_or_default(),
        key: key.to_owned(),
        fingerprint: fingerprint(parts, body),
    }))
}

/// Stored with the reply, to tell a repeat from another request under the same key.
fn fingerprint(Parts { method, uri, .. }: &Parts, body: &[u8]) -> [u8; 32] {
    let request_line = format!("{method} {}?{}\n", uri.path(), uri.query().unwrap_or_default());
    let mut hash = digest::Context::new(&SHA256);
    hash.update(request_line.as_bytes());
    hash.update(body);
    hash.finish().as_ref().try_into().expect("SHA-256 has 32 bytes")
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The expected value is `printf 'POST /v1/ledgers/a/movements?dry_run=true\n{}' | sha256sum`.
    #[test]
    fn the_fingerprint_is_the_one_that_stored_replies_hold() {
        let request = Request::post("/v1/ledgers/a/movements?dry_run=true").body(()).unwrap();
        let hex = fingerprint(&request.into_parts().0, b"{}").map(|byte| format!("{byte:02x}"));
        assert_eq!(hex.concat(), "52546cd622da153c60fe2f98af3019830732c5492802a3b484f96de7a7c49d43");
    }
}
