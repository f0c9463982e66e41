//! The status of a key or an item.

use crate::words;

words! {
    /// Whether a key's results are current, or frozen by a conflict.
    pub enum Status {
        Ready = "ready",
        Blocked = "blocked",
    }
}
