//! An item's flows: all that its costing needs to know of a day, over all its locations.

use std::collections::BTreeMap;

use foldhash::HashSet;
use itertools::Itertools;
use refold_protocol::{Day, ItemState, Method, MovementType, Name, Price, Quantity};

use super::money::Layer;
use crate::totals::{Effect, Leg, Moment};

#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Flows {
    /// At how many keys the day is active.
    pub active_keys: i64,
    /// The change in the sum of the keys' closes.
    pub net: Quantity,
    pub issued: Quantity,
    pub unpriced: Quantity,
    /// The priced receipts and the charges together.
    pub priced: Layer,
    /// Under FIFO, each of those, by time and then id.
    pub lots: Vec<Lot>,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Lot {
    pub moment: Moment,
    pub id: Name,
    pub layer: Layer,
}

/// What a commit does to one key's day.
#[derive(Debug)]
pub(crate) struct NetShift {
    day: Day,
    active_keys: i64,
    net: Quantity,
}

/// What a commit does to one item's day.
#[derive(Default)]
pub(super) struct Shift<'a> {
    active_keys: i64,
    net: Quantity,
    removed: Vec<(&'a Leg, Option<Price>)>,
    added: Vec<(&'a Leg, Option<Price>)>,
}

#[derive(Default)]
pub(super) struct Shifts<'a>(pub BTreeMap<Day, Shift<'a>>);

/// How an item is costed.
#[derive(Clone, Copy)]
pub(super) struct Costing {
    pub method: Method,
    pub decimals: u8,
}

impl Costing {
    pub fn of(state: &ItemState) -> Self {
        Self { method: state.settings.method, decimals: state.opening_value.decimals() }
    }
}

/// The days on which two runs of one key's closes move differently. Each comes with the close before it.
pub(crate) fn net_shifts(old: (Quantity, &[(Day, Quantity)]), new: (Quantity, &[(Day, Quantity)])) -> Vec<NetShift> {
    let pairs = nets(old).merge_join_by(nets(new), |old, new| old.0.cmp(&new.0));
    let shifts = pairs.map(|pair| {
        let (day, _) = pair.clone().into_left();
        let active_keys = i64::from(pair.has_right()) - i64::from(pair.has_left());
        let (old, new) = pair.map_any(|(_, net)| net, |(_, net)| net).or_default();
        NetShift { day, active_keys, net: new - old }
    });
    shifts.filter(|shift| shift.active_keys != 0 || shift.net != Quantity::ZERO).collect()
}

fn nets((mut previous, closes): (Quantity, &[(Day, Quantity)])) -> impl Iterator<Item = (Day, Quantity)> {
    closes.iter().map(move |&(day, close)| (day, close - std::mem::replace(&mut previous, close)))
}

impl<'a> Shifts<'a> {
    pub fn add_nets(&mut self, nets: &[NetShift]) {
        for of_key in nets {
            let shift = self.0.entry(of_key.day).or_default();
            shift.active_keys += of_key.active_keys;
            shift.net += of_key.net;
        }
    }

    pub fn add_leg(&mut self, leg: &'a Leg, price: Option<Price>) {
        if is_trade(leg) {
            self.0.entry(leg.day).or_default().added.push((leg, price));
        }
    }

    pub fn remove_leg(&mut self, leg: &'a Leg, price: Option<Price>) {
        if is_trade(leg) {
            self.0.entry(leg.day).or_default().removed.push((leg, price));
        }
    }
}

/// Every other movement shows only in the closes.
fn is_trade(leg: &Leg) -> bool {
    matches!(leg.kind, MovementType::Receipt | MovementType::Issue)
}

impl Flows {
    pub fn received(&self) -> Quantity {
        self.priced.quantity + self.unpriced
    }

    pub fn adjusted(&self) -> Quantity {
        self.net - self.received() + self.issued
    }

    /// The priced receipts, and then the charges.
    pub fn fifo_lots(&self) -> impl Iterator<Item = Layer> {
        let layers = self.lots.iter().map(|lot| lot.layer);
        layers.clone().filter(|layer| layer.has_quantity()).chain(layers.filter(|layer| !layer.has_quantity()))
    }

    pub fn shift(&mut self, shift: &Shift, costing: Costing) {
        let removed = Self::of_legs(&shift.removed, costing);
        let added = Self::of_legs(&shift.added, costing);
        self.active_keys += shift.active_keys;
        self.net += shift.net;
        self.issued += added.issued - removed.issued;
        self.unpriced += added.unpriced - removed.unpriced;
        self.priced += added.priced;
        self.priced -= removed.priced;

        let removed_ids: HashSet<&Name> = removed.lots.iter().map(|lot| &lot.id).collect();
        self.lots.retain(|lot| !removed_ids.contains(&lot.id));
        self.lots.extend(added.lots);
        self.lots.sort_by(|one, other| (one.moment, &one.id).cmp(&(other.moment, &other.id)));
    }

    fn of_legs(legs: &[(&Leg, Option<Price>)], costing: Costing) -> Self {
        let mut flows = Self::default();
        for &(leg, price) in legs {
            let (Effect::Add(quantity) | Effect::Count(quantity)) = leg.effect;
            match price {
                _ if leg.kind == MovementType::Issue => flows.issued += -quantity,
                None => flows.unpriced += quantity,
                Some(price) => {
                    let layer = Layer::of_receipt(quantity, price, costing.decimals);
                    flows.priced += layer;
                    if costing.method == Method::Fifo {
                        flows.lots.push(Lot { moment: leg.moment, id: leg.id.clone(), layer });
                    }
                }
            }
        }
        flows
    }

    /// False if more was taken out of the day than it held.
    pub fn is_sound(&self, method: Method) -> bool {
        let mut lots = Layer::default();
        self.lots.iter().for_each(|lot| lots += lot.layer);
        let quantities = [self.issued, self.unpriced, self.priced.quantity];
        let is_in_range = !quantities.into_iter().any(Quantity::is_negative) && self.priced.amount >= 0;
        let is_active_or_empty = self.active_keys > 0 || *self == Self::default();
        is_in_range && is_active_or_empty && (method == Method::Average || lots == self.priced)
    }
}
