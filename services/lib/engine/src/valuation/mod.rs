//! From one item's work to its new pages and its changed values. It follows the refold of the item's keys.
//!
//! `pool` has the rules of a day. The everyday way is `advance`, and `rebuild` starts again from the records.

mod advance;
mod cause;
mod flows;
mod fold;
mod known;
mod money;
mod page;
mod pool;
mod rebuild;
mod revalue;
mod sheet;
mod shelf;
mod stop;
mod tail;
mod update;
mod v1;
mod work;

pub(crate) use self::cause::attribute;
pub(crate) use self::flows::{NetShift, net_shifts};
pub(crate) use self::known::Known;
pub use self::known::{ItemHistory, KeyHistory, Published};
pub use self::page::{ItemPage, ItemRow};
pub use self::rebuild::held_back_value;
pub(crate) use self::revalue::revalue;
pub(crate) use self::stop::Stop;
pub use self::tail::{ItemTail, Presence, ValuesWithin};
pub(crate) use self::update::ItemUpdate;
pub(crate) use self::work::{ItemWork, KeyOutcome};
