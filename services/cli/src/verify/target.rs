//! What is to be verified.

use serde::Serialize;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Target {
    /// What the consumer serves
    View,
    /// Ingest's own results
    Ledger,
}
