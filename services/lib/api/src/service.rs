//! The names of the services.

use refold_protocol::words;

words! {
    /// The three services, in the order of their ports.
    pub enum ServiceName {
        Ingest = "ingest",
        Relay = "relay",
        Consumer = "consumer",
    }
}
