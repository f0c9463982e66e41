//! How Refold makes HTTP requests, and reports those that fail.

use std::error::Error;
use std::io;
use std::time::Duration;

/// A body up to this size fits the sockets' buffers, so its sender gets to read the reply.
const BUFFERED_BYTES: usize = 64 << 10;

/// A client that trusts the system's roots and follows no redirect, which would turn a POST into a GET.
pub fn client() -> reqwest::ClientBuilder {
    // It fails only if a provider is installed already.
    #[allow(deprecated, reason = "ring lacks post-quantum key exchange, but builds in seconds with a C compiler alone")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    reqwest::Client::builder()
        .user_agent(concat!("refold/", env!("CARGO_PKG_VERSION")))
        .redirect(reqwest::redirect::Policy::none())
        .no_proxy()
        .connect_timeout(Duration::from_secs(10))
        .pool_idle_timeout(Duration::from_secs(4))
}

/// Whether the other side closed the connection on a large body without reading it. A proxy may do that to a body over
/// its limit, and its 413 is then lost. A crash looks the same, but seldom twice in a row.
pub fn is_upload_reset(error: &reqwest::Error, body_bytes: usize) -> bool {
    let mut kinds = causes(error).filter_map(|cause| cause.downcast_ref()).map(io::Error::kind);
    let is_reset = kinds.any(|kind| matches!(kind, io::ErrorKind::ConnectionReset | io::ErrorKind::BrokenPipe));
    is_reset && !error.is_connect() && body_bytes > BUFFERED_BYTES
}

/// An error and its causes, on one line.
pub fn error_chain(error: &(dyn Error + 'static)) -> String {
    let messages: Vec<_> = causes(error).map(ToString::to_string).collect();
    messages.join(": ")
}

/// The innermost cause of an error, such as `Connection refused`.
pub(crate) fn root_cause(error: &(dyn Error + 'static)) -> String {
    causes(error).last().unwrap_or(error).to_string()
}

fn causes<'e>(error: &'e (dyn Error + 'static)) -> impl Iterator<Item = &'e (dyn Error + 'static)> {
    std::iter::successors(Some(error), |&error| error.source())
}
