//! Standard Webhooks signatures.

use std::fmt;
use std::str::FromStr;

use axum::http::{HeaderMap, StatusCode};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use refold_protocol::Invalid;
use standardwebhooks::Webhook;

use crate::Problem;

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
        Webhook::new(&self.0).and_then(|webhook| webhook.sign(key, unix_seconds, body)).ok()
    }

    /// Also refuses a `webhook-timestamp` that is over 5 minutes off.
    pub fn verify(&self, headers: &HeaderMap, body: &[u8]) -> Result<(), Problem> {
        let refuse = |cause: &dyn fmt::Display| {
            Problem::new(StatusCode::UNAUTHORIZED, "bad_signature", format!("the webhook is refused: {cause}"))
        };
        // The library subtracts it unchecked.
        if headers.get("webhook-timestamp").is_some_and(|seconds| seconds.len() > 12) {
            return Err(refuse(&"webhook-timestamp is not in seconds"));
        }
        Webhook::new(&self.0).and_then(|webhook| webhook.verify(body, headers)).map_err(|error| refuse(&error))
    }
}

impl FromStr for Secret {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let key = text.strip_prefix("whsec_").and_then(|key| BASE64_STANDARD.decode(key).ok());
        match key.map(|key| key.len()) {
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
