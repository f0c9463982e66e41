//! The bodies of ingest's requests and replies. Records and settings are in `refold_protocol`.

mod audit;
mod balances;
mod damage;
mod ledgers;
mod repairs;
mod writes;

pub use audit::*;
pub use balances::*;
pub use damage::*;
pub use ledgers::*;
pub use repairs::*;
pub use writes::*;
