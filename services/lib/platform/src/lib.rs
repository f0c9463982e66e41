//! What the three services share and no ledger rule depends on: the database pool, the HTTP stack, tokens,
//! signatures and the private PostgreSQL.

pub mod access;
pub mod budget;
pub mod cluster;
pub mod database;
pub mod http;
pub mod idempotency;
mod problem;
mod public_url;
mod running;
mod service;
pub mod signing;
mod start_error;
mod starting;
pub mod telemetry;
pub mod tokens;
pub mod trust;

pub use problem::Problem;
pub use public_url::PublicUrl;
pub use refold_api::ServiceName;
pub use running::Running;
pub use service::{Api, ServeOptions, Service};
pub use start_error::StartError;
