//! What the three services share and no ledger rule depends on: the database pool, the HTTP stack, tokens,
//! signatures and the private PostgreSQL.

pub mod access;
pub mod cluster;
pub mod database;
pub mod http;
pub mod idempotency;
mod service;
pub mod signing;
pub mod telemetry;
pub mod tokens;

pub use http::Problem;
pub use refold_api::ServiceName;
pub use service::{Api, Running, ServeOptions, Service, StartError};
