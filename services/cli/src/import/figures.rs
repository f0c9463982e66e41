//! The figures by which a person sees whether the files were understood: a year read as a day, or issues as receipts.

use std::fmt;

use refold_protocol::{Day, Movement, MovementType, Quantity, Record};
use serde::Serialize;

use super::prices::Costs;
use crate::show::count;

#[derive(Default, Serialize)]
pub struct Figures {
    first_day: Option<Day>,
    last_day: Option<Day>,
    /// Of receipts, issues and adjustments.
    sum_in: Quantity,
    sum_out: Quantity,
    transfers: u64,
    counts: u64,
    /// If prices are read.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub costs: Option<Costs>,
    /// With `--items`, the next two count items.
    #[serde(skip)]
    counts_items: bool,
    pub keys: usize,
    /// Those that the ledger does not have. A preview cannot tell.
    pub new_keys: Option<usize>,
}

/// What a receipt, an issue or an adjustment adds to its key.
pub fn effect(movement: &Movement) -> Option<Quantity> {
    match movement.kind {
        MovementType::Receipt | MovementType::Adjustment => Some(movement.quantity),
        MovementType::Issue => Some(-movement.quantity),
        _ => None,
    }
}

impl Figures {
    pub fn new(counts_items: bool, costs: Option<Costs>) -> Self {
        Self { counts_items, costs, ..Self::default() }
    }

    pub fn add(&mut self, record: &Record) {
        let Some(movement) = &record.movement else { return };
        if let Some(costs) = &mut self.costs {
            costs.add(movement, 1);
        }
        self.first_day = self.first_day.into_iter().chain([movement.day]).min();
        self.last_day = self.last_day.max(Some(movement.day));
        match effect(movement) {
            Some(effect) if effect.is_negative() => self.sum_out += -effect,
            Some(effect) => self.sum_in += effect,
            None if movement.kind == MovementType::Count => self.counts += 1,
            None => self.transfers += 1,
        }
    }

    /// For a row that turns out not to count, as an exact repeat.
    pub fn take_back(&mut self, record: &Record) {
        let Some(movement) = &record.movement else { return };
        if let Some(costs) = &mut self.costs {
            costs.add(movement, -1);
        }
        match effect(movement) {
            Some(effect) if effect.is_negative() => self.sum_out += effect,
            Some(effect) => self.sum_in += -effect,
            None if movement.kind == MovementType::Count => self.counts -= 1,
            None => self.transfers -= 1,
        }
    }
}

impl fmt::Display for Figures {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some((first, last)) = self.first_day.zip(self.last_day) {
            write!(f, "From {first} to {last}: {} in, {} out", self.sum_in, self.sum_out)?;
            for (number, noun) in [(self.transfers, "transfer"), (self.counts, "count")] {
                if number > 0 {
                    write!(f, ", {}", count(number, noun))?;
                }
            }
            write!(f, ". ")?;
        }
        let noun = if self.counts_items { "item" } else { "key" };
        let all = count(self.keys, noun);
        match self.new_keys {
            Some(new_keys) => write!(f, "{}, of {all} in all.", count(new_keys, &format!("new {noun}")))?,
            None => write!(f, "{all}.")?,
        }
        self.costs.as_ref().map_or(Ok(()), |costs| costs.fmt(f))
    }
}
