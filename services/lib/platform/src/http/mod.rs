//! The HTTP stack: what a request passes through before its handler, and what handlers answer with.

mod docs;
mod extract;
mod guard;
pub mod openapi;
mod paging;
mod problem;
mod server;
mod stack;
mod stream;
mod submission;

pub use extract::{Path, Query};
pub use guard::bearer;
pub use paging::{DayFilter, KeyFilter, Paging};
pub use problem::{Problem, ProblemDocument, Reply};
pub(crate) use server::serve;
pub(crate) use stack::stack;
pub use stream::{NDJSON, Sink, Stream, Streams};
pub use submission::Submission;

/// A client that trusts the system's roots and follows no redirect, which would turn a POST into a GET.
pub fn client() -> reqwest::ClientBuilder {
    // It fails only if a provider is installed already.
    #[allow(deprecated, reason = "ring lacks post-quantum key exchange, but builds in seconds with a C compiler alone")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    reqwest::Client::builder()
        .user_agent(concat!("refold/", env!("CARGO_PKG_VERSION")))
        .redirect(reqwest::redirect::Policy::none())
        .no_proxy()
        .connect_timeout(std::time::Duration::from_secs(10))
        .pool_idle_timeout(std::time::Duration::from_secs(4))
}

/// An error and its causes, on one line.
pub fn error_chain(error: &(dyn std::error::Error + 'static)) -> String {
    std::iter::successors(Some(error), |error| error.source()).map(ToString::to_string).collect::<Vec<_>>().join(": ")
}
