//! The bodies of the relay's requests and replies. Deliveries are in `refold_protocol`.

mod events;
mod filter;
mod replies;
mod requests;

pub use events::*;
pub use filter::*;
pub use replies::*;
pub use requests::*;
