//! One signed POST, and what came of it.

use std::time::{Duration, SystemTime};

use bytes::Bytes;
use refold_api::relay::Attempt;
use refold_api::transport::is_upload_reset;
use refold_platform::http::{client, error_chain};
use refold_platform::signing::Secret;
use refold_platform::trust;
use refold_protocol::{Instant, Sequence};
use reqwest::{Client, Response, header};
use serde::Serialize;
use tokio::time::timeout;
use url::Url;
use uuid::Uuid;

use crate::options::{RelayOptions, View};
use crate::targets::Targets;

/// A reply is cut off at this size, or when its body has taken this long.
const REPLY_BYTES: usize = 4096;
const REPLY_TIME: Duration = Duration::from_secs(1);

/// Where a subscription delivers. `view` has neither address nor secret of its own.
#[derive(Debug, Default)]
pub struct Destination {
    pub url: Option<String>,
    pub secret: Option<Secret>,
    /// During a rotation's overlap.
    pub old_secret: Option<Secret>,
}

#[derive(Debug)]
pub struct Sent {
    pub key: Uuid,
    pub at: Instant,
    pub took: Duration,
    pub status: Option<u16>,
    pub retry_after: Option<Duration>,
    pub reply: Vec<u8>,
    /// `None` after a 2xx.
    pub error: Option<String>,
    /// See [`is_upload_reset`].
    pub is_upload_reset: bool,
}

/// Why a POST got no reply.
struct Unanswered {
    error: String,
    is_upload_reset: bool,
}

impl From<String> for Unanswered {
    fn from(error: String) -> Self {
        Self { error, is_upload_reset: false }
    }
}

impl Sent {
    /// Its entry in the subscription's log.
    pub fn into_attempt(self, after: Sequence, through: Sequence) -> Attempt {
        let Self { key, at, took, status, reply, error, .. } = self;
        let start = &reply[..reply.len().min(512)];
        // PostgreSQL's JSON cannot hold NUL.
        let reply = String::from_utf8_lossy(start).replace('\0', "\u{fffd}");
        Attempt { at, key, after, through, status, duration_ms: took.as_millis() as u64, reply, error }
    }
}

pub struct Sender {
    targets: Targets,
    guarded: Client,
    /// For the view, which the operator has named.
    trusting: Client,
}

impl Sender {
    pub fn new(targets: Targets, options: &RelayOptions) -> Result<Self, String> {
        let tls = options.ca_file.as_deref().map(trust::system_roots_and).transpose()?;
        let builder = || match &tls {
            Some(tls) => client().timeout(options.delivery_timeout).tls_backend_preconfigured(tls.clone()),
            None => client().timeout(options.delivery_timeout),
        };
        let [guarded, trusting] = [builder().dns_resolver(targets.clone()), builder()]
            .map(|builder| builder.build().map_err(|error| error_chain(&error)));
        Ok(Self { targets, guarded: guarded?, trusting: trusting? })
    }

    pub fn targets(&self) -> &Targets {
        &self.targets
    }

    pub async fn send(&self, view: &View, to: &Destination, key: Uuid, body: Bytes) -> Sent {
        self.exchange(&view.webhooks(), &view.secret, to, key, body).await
    }

    /// Posts something other than a batch to one of the consumer's webhook routes.
    pub async fn send_to_view(&self, view: &View, route: &str, message: &impl Serialize) -> Sent {
        let url = format!("{}/{route}", view.webhooks());
        let body = serde_json::to_vec(message).expect("a message is plain data");
        self.exchange(&url, &view.secret, &Destination::default(), Uuid::new_v4(), body.into()).await
    }

    async fn exchange(&self, view_url: &str, view_secret: &Secret, to: &Destination, key: Uuid, body: Bytes) -> Sent {
        let at = Instant::now();
        let started = std::time::Instant::now();
        let mut sent = Sent {
            key,
            at,
            took: Duration::ZERO,
            status: None,
            retry_after: None,
            reply: Vec::new(),
            error: None,
            is_upload_reset: false,
        };
        match self.post(view_url, view_secret, to, key, at, body).await {
            Ok(mut response) => {
                let status = response.status();
                sent.status = Some(status.as_u16());
                sent.retry_after = retry_after(&response);
                sent.error = match status.as_u16() {
                    200..300 => None,
                    300..400 => Some(format!("answered {status}, and redirects are not followed")),
                    _ => Some(format!("answered {status}")),
                };
                let _ = timeout(REPLY_TIME, read_start(&mut response, &mut sent.reply)).await;
            }
            Err(unanswered) => {
                sent.error = Some(unanswered.error);
                sent.is_upload_reset = unanswered.is_upload_reset;
            }
        }
        Sent { took: started.elapsed(), ..sent }
    }

    async fn post(
        &self,
        view_url: &str,
        view_secret: &Secret,
        to: &Destination,
        key: Uuid,
        at: Instant,
        body: Bytes,
    ) -> Result<Response, Unanswered> {
        let (request, secrets) = match &to.url {
            None => (self.trusting.post(view_url), [Some(view_secret), None]),
            Some(url) => {
                let url = Url::parse(url).map_err(|error| error.to_string())?;
                self.targets.check_url(&url)?;
                (self.guarded.post(url), [to.secret.as_ref(), to.old_secret.as_ref()])
            }
        };
        let key = key.to_string();
        let seconds = at.micros() / 1_000_000;
        let signatures: Vec<_> =
            secrets.iter().flatten().filter_map(|secret| secret.sign(&key, seconds, &body)).collect();
        let request = (request.header(header::CONTENT_TYPE, "application/json"))
            .header("webhook-id", &key)
            .header("idempotency-key", &key)
            .header("webhook-timestamp", seconds)
            .header("webhook-signature", signatures.join(" "));
        let body_bytes = body.len();
        request.body(body).send().await.map_err(|error| Unanswered {
            is_upload_reset: is_upload_reset(&error, body_bytes),
            // A URL may hold a password or a token, so it stays out of errors.
            error: error_chain(&error.without_url()),
        })
    }
}

async fn read_start(response: &mut Response, start: &mut Vec<u8>) {
    while start.len() < REPLY_BYTES
        && let Ok(Some(chunk)) = response.chunk().await
    {
        start.extend_from_slice(&chunk[..chunk.len().min(REPLY_BYTES - start.len())]);
    }
}

fn retry_after(response: &Response) -> Option<Duration> {
    let text = response.headers().get(header::RETRY_AFTER)?.to_str().ok()?.trim();
    let until = || httpdate::parse_http_date(text).ok()?.duration_since(SystemTime::now()).ok();
    text.parse().ok().map(Duration::from_secs).or_else(until)
}
