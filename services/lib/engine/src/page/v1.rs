//! Version 1 of a page's two columns. Frozen: never add, remove or reorder a field or a variant.

use refold_protocol::packed::PackedQuantity;
use serde::{Deserialize, Serialize};

use crate::totals;

pub const TOTALS_VERSION: u8 = 1;
pub const RESULTS_VERSION: u8 = 1;

/// Values by their day's place in the page, in order.
pub type Places<T> = Vec<(u8, T)>;

pub type Totals = Places<DayTotal>;

#[derive(Serialize, Deserialize)]
pub struct DayTotal {
    movements: u64,
    counted_at: Option<Moment>,
    sum: PackedQuantity,
}

#[derive(Serialize, Deserialize)]
enum Moment {
    Start,
    At { micros: i64 },
    End,
}

#[derive(Serialize, Deserialize)]
pub struct Results {
    pub balances: Places<PackedQuantity>,
    pub alerts: Places<Figures>,
    pub recoveries: Places<Figures>,
}

#[derive(Serialize, Deserialize)]
pub struct Figures {
    close: PackedQuantity,
    threshold: Option<PackedQuantity>,
}

impl From<totals::DayTotal> for DayTotal {
    fn from(total: totals::DayTotal) -> Self {
        let counted_at = total.counted_at.map(|moment| match moment {
            totals::Moment::Start => Moment::Start,
            totals::Moment::At { micros } => Moment::At { micros },
            totals::Moment::End => Moment::End,
        });
        Self { movements: total.movements, counted_at, sum: PackedQuantity(total.sum) }
    }
}

impl From<DayTotal> for totals::DayTotal {
    fn from(total: DayTotal) -> Self {
        let counted_at = total.counted_at.map(|moment| match moment {
            Moment::Start => totals::Moment::Start,
            Moment::At { micros } => totals::Moment::At { micros },
            Moment::End => totals::Moment::End,
        });
        Self { movements: total.movements, counted_at, sum: total.sum.0 }
    }
}

impl From<refold_protocol::Figures> for Figures {
    fn from(figures: refold_protocol::Figures) -> Self {
        Self { close: PackedQuantity(figures.close), threshold: figures.threshold.map(PackedQuantity) }
    }
}

impl From<Figures> for refold_protocol::Figures {
    fn from(figures: Figures) -> Self {
        Self { close: figures.close.0, threshold: figures.threshold.map(|threshold| threshold.0) }
    }
}
