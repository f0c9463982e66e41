//! Refold's HTTP API as types: the bodies of requests and replies, and a [`Client`] that sends and reads them.
//! The services answer with the same types that clients read.

mod client;
pub mod ingest;
mod page;
mod problem;
pub mod relay;
mod service;
pub mod stream;
pub mod transport;

pub use client::{ApiError, Call, Client, Connection};
pub use page::{ListPage, decode_cursor, encode_cursor};
pub use problem::{Particulars, ProblemDocument};
pub use service::ServiceName;
