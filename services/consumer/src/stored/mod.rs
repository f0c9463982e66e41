//! What the view's tables hold besides plain columns. These types are frozen, and apart from the domain's and the
//! API's, so that changing one of those leaves stored rows readable.
//!
//! A version may gain optional fields. Any other change is a new version with a migration, which also keeps older
//! binaries away from it.

mod key_state;
pub mod kind;
mod progress;
mod valuation;

pub use key_state::KeyStateV1;
pub use progress::ProgressV1;
pub use valuation::ValuedV1;
