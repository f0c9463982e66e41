//! Standard Webhooks signatures, made with ring: the standard's own crate hashes a large batch several times slower.

use std::fmt;
use std::str::FromStr;

use axum::http::{HeaderMap, StatusCode};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use refold_protocol::{Instant, Invalid};
use ring::hmac;
use subtle::ConstantTimeEq;

use crate::Problem;

const TOLERANCE_SECONDS: u64 = 5 * 60;

/// `whsec_` and 24 to 64 bytes in base64. `Debug` does not show it.
#[derive(Clone, PartialEq, sqlx::Type)]
#[sqlx(transparent)]
pub struct Secret(String);

impl Secret {
    pub fn generate() -> Self {
        Self(format!("whsec_{}", BASE64_STANDARD.encode(rand::random::<[u8; 32]>())))
    }

    pub fn reveal(&self) -> &str {
        &self.0
    }

    /// One entry of the `webhook-signature` header. `None` for a stored secret that has been damaged.
    pub fn sign(&self, key: &str, unix_seconds: i64, body: &[u8]) -> Option<String> {
        let secret = hmac::Key::new(hmac::HMAC_SHA256, &decode(&self.0)?);
        let mut signature = hmac::Context::with_key(&secret);
        signature.update(format!("{key}.{unix_seconds}.").as_bytes());
        signature.update(body);
        Some(format!("v1,{}", BASE64_STANDARD.encode(signature.sign())))
    }

    pub fn verify(&self, headers: &HeaderMap, body: &[u8]) -> Result<(), Problem> {
        let Some(unix_seconds) = header(headers, "webhook-timestamp")?.parse().ok().filter(is_fresh) else {
            return Err(bad_signature("webhook-timestamp is over 5 minutes off"));
        };
        let expected = self.sign(header(headers, "webhook-id")?, unix_seconds, body);
        let mut signatures = header(headers, "webhook-signature")?.split(' ');
        if let Some(expected) = expected
            && signatures.any(|signature| signature.as_bytes().ct_eq(expected.as_bytes()).into())
        {
            return Ok(());
        }
        Err(bad_signature("no signature matches"))
    }
}

fn header<'a>(headers: &'a HeaderMap, name: &str) -> Result<&'a str, Problem> {
    let value = headers.get(name).and_then(|value| value.to_str().ok());
    value.ok_or_else(|| bad_signature(format!("{name} is missing")))
}

fn is_fresh(unix_seconds: &i64) -> bool {
    unix_seconds.abs_diff(Instant::now().timestamp().as_second()) <= TOLERANCE_SECONDS
}

fn bad_signature(cause: impl Into<String>) -> Problem {
    Problem::new(StatusCode::UNAUTHORIZED, "bad_signature", cause)
}

fn decode(secret: &str) -> Option<Vec<u8>> {
    BASE64_STANDARD.decode(secret.strip_prefix("whsec_")?).ok()
}

impl FromStr for Secret {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        match decode(text).map(|key| key.len()) {
            Some(24..=64) => Ok(Self(text.to_owned())),
            _ => Err(Invalid::new("invalid_secret", "a secret is whsec_ followed by 24 to 64 bytes in base64")),
        }
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Secret(..)")
    }
}
