//! The engine as a whole: against the oracle, and against values worked out by hand.

mod admission;
mod bounds;
mod causes;
mod conflicts;
mod damage;
mod economy;
mod guards;
mod harness;
mod histories;
mod properties;
mod reruns;
mod reverts;
mod value_properties;
mod values;
