//! Bounds the replies that their clients have not yet read.

use std::time::Duration;

use bytes::Bytes;
use tokio::sync::oneshot;
use tokio::time::Instant;

use super::connection::Connection;
use crate::Problem;
use crate::budget::{Budget, Share};

/// A reply of up to this size takes no share. Such replies are bounded by the number of connections.
pub(super) const SMALL_REPLY_BYTES: usize = 16 << 10;
/// A client has a second, and one more for each so many bytes, before its reply gives way to a waiting one.
const BYTES_A_SECOND: f64 = (1 << 20) as f64;

/// The replies on their way to clients.
pub struct Unread(Budget);

impl Default for Unread {
    fn default() -> Self {
        Self(Budget::new(24 << 20, 16 << 20))
    }
}

impl Unread {
    /// Whether a body is large enough to need room.
    pub fn counts(body: &Bytes) -> bool {
        body.len() > SMALL_REPLY_BYTES
    }

    /// Waits until there is room for a body. That is soon: those before it are read, or lose their connections.
    pub async fn admit(&self, ledger: &str, body: Bytes, connection: Connection) -> Bytes {
        if !Self::counts(&body) {
            return body;
        }
        let share = self.0.take(ledger, body.len()).await;
        watch(body, share, connection)
    }

    /// The same without waiting, for a reply that can be replaced by "try again".
    pub(super) fn admit_now(&self, ledger: &str, body: Bytes) -> Result<Bytes, Problem> {
        let share = self.0.request_now(ledger, body.len())?;
        Ok(watch(body, share, Connection::current()))
    }
}

/// Holds the share until the body is written, or until its client has had its time and somebody else is waiting.
fn watch(body: Bytes, share: Share, connection: Connection) -> Bytes {
    let grace = Instant::now() + Duration::from_secs_f64(1.0 + body.len() as f64 / BYTES_A_SECOND);
    let (on_drop, written) = oneshot::channel();
    tokio::spawn(async move {
        tokio::select! {
            biased;
            _ = written => {}
            () = share.wanted_after(grace) => connection.close(),
        }
    });
    Bytes::from_owner(Watched { body, _on_drop: on_drop })
}

/// The server drops it once its last byte is written.
struct Watched {
    body: Bytes,
    _on_drop: oneshot::Sender<()>,
}

impl AsRef<[u8]> for Watched {
    fn as_ref(&self) -> &[u8] {
        &self.body
    }
}
