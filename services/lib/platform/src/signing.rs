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
        let mut signature = hmac::Context::with_key(&hmac::Key::new(hmac::HMAC_SHA256, &decode(&self.0)?));
        signature.update(format!("{key}.{unix_seconds}.").as_bytes());
        signature.update(body);
        Some(format!("v1,{}", BASE64_STANDARD.encode(signature.sign())))
    }

    pub fn verify(&self, headers: &HeaderMap, body: &[u8]) -> Result<(), Problem> {
        let refuse = |cause| Problem::new(StatusCode::UNAUTHORIZED, "bad_signature", cause);
        let header = |name| {
            headers.get(name).and_then(|value| value.to_str().ok()).ok_or_else(|| refuse(format!("{name} is missing")))
        };
        let is_fresh = |seconds: &i64| seconds.abs_diff(Instant::now().micros() / 1_000_000) <= TOLERANCE_SECONDS;
        let seconds = header("webhook-timestamp")?.parse().ok().filter(is_fresh);
        let seconds = seconds.ok_or_else(|| refuse("webhook-timestamp is over 5 minutes off".into()))?;
        let (expected, given) = (self.sign(header("webhook-id")?, seconds, body), header("webhook-signature")?);
        let is_right = expected
            .is_some_and(|expected| given.split(' ').any(|one| one.as_bytes().ct_eq(expected.as_bytes()).into()));
        if is_right { Ok(()) } else { Err(refuse("no signature matches".into())) }
    }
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
