//! Why a service cannot start.

use std::net::SocketAddr;

#[derive(Debug, thiserror::Error)]
pub enum StartError {
    #[error("the database URL is not of the form postgres://user:password@host/database")]
    DatabaseUrl,
    #[error("cannot use the database: {0}")]
    Database(sqlx::Error),
    #[error("cannot use the database: {0}")]
    NoServer(String),
    #[error(
        "the database URL leads to a pooler in transaction mode, and Refold keeps settings, prepared statements and \
         LISTEN in its sessions; set pool_mode = session, or connect to PostgreSQL itself"
    )]
    TransactionPooler,
    #[error("the database's encoding is {0}; create it with ENCODING 'UTF8'")]
    Encoding(String),
    #[error("the {schema} schema has migration {found}, newer than this binary's {known}; upgrade refold")]
    NewerSchema { schema: &'static str, found: i64, known: usize },
    #[error("the {schema} schema is at migration {found}, and this binary needs {known}; run `refold migrate`")]
    OlderSchema { schema: &'static str, found: i64, known: usize },
    #[error("cannot migrate the {0} schema: {1}")]
    Migration(&'static str, sqlx::migrate::MigrateError),
    #[error("the database lacks the extension citus; run CREATE EXTENSION citus in it, on every node")]
    NoCitus,
    #[error("Citus needs to know its nodes; call citus_set_coordinator_host, and citus_add_node for each worker")]
    NoWorkers,
    #[error("refusing to listen on {0} with no tokens set up; run `refold token create` or give --admin-token")]
    OpenBeyondLoopback(SocketAddr),
    #[error("{0}")]
    Option(String),
}

impl From<sqlx::Error> for StartError {
    fn from(error: sqlx::Error) -> Self {
        Self::Database(error)
    }
}
