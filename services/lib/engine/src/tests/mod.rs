//! The engine as a whole: against the oracle, and against values worked out by hand.

mod admission;
mod bounds;
mod causes;
mod conflicts;
mod damage;
mod economy;
mod harness;
mod properties;
mod reruns;
