//! Why the valuing of an item gives no update, or none yet.

use refold_protocol::Day;

use crate::damage::Damage;

#[derive(Debug)]
pub(crate) enum Stop {
    /// The page with this day.
    NeedsPage(Day),
    NeedsHistory {
        published: bool,
    },
    Damaged(Damage),
    TooLarge(Day),
    OpeningTooLarge,
}

impl From<Damage> for Stop {
    fn from(damage: Damage) -> Self {
        Self::Damaged(damage)
    }
}
