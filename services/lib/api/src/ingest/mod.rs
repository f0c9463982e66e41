//! The bodies of ingest's requests and replies. Records and settings are in `refold_protocol`.

mod audit;
mod balances;
mod changesets;
mod corrections;
mod damage;
mod documents;
mod ledgers;
mod lookups;
mod repairs;
mod reports;
mod values;
mod writes;

pub use audit::*;
pub use balances::*;
pub use changesets::*;
pub use corrections::*;
pub use damage::*;
pub use documents::*;
pub use ledgers::*;
pub use lookups::*;
pub use repairs::*;
pub use reports::*;
pub use values::*;
pub use writes::*;
