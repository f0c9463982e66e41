//! The HTTP stack: what a request passes through before its handler, and what handlers answer with.

mod connection;
mod csv;
mod docs;
mod ending;
mod extract;
mod guard;
mod intake;
mod media;
pub mod openapi;
mod paging;
mod reads;
mod replies;
mod seats;
mod server;
mod stack;
mod stream;
mod submission;

pub use connection::Connection;
pub use csv::{CsvRequest, CsvSink};
pub use extract::{Path, Query};
pub use guard::bearer;
pub use intake::MAX_PARSED_BYTES;
pub use media::{NDJSON, ndjson_type, prefers_csv};
pub use paging::{DayFilter, Filling, KeyFilter, Paging, fill_page};
pub use reads::{Reads, Turn};
pub use refold_api::ProblemDocument;
pub use refold_api::transport::{client, error_chain};
pub use replies::Unread;
pub(crate) use server::serve;
pub(crate) use stack::Stack;
pub use stack::no_route;
pub use stream::{Sink, Stream, Streams};
pub use submission::Submission;

pub use crate::problem::{Problem, Reply};
