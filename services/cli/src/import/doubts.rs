//! Gathering doubts, and showing them.

use refold_tabular::{Doubt, DoubtKind};

use crate::show::plain;

const EXAMPLES: usize = 3;

/// How often something was seen, and the first few times.
#[derive(Default)]
pub struct Examples {
    pub count: u64,
    first: Vec<String>,
}

impl Examples {
    pub fn add(&mut self, example: impl FnOnce() -> String) {
        self.count += 1;
        if self.first.len() < EXAMPLES {
            self.first.push(example());
        }
    }

    /// `None` if it was never seen.
    pub fn into_doubt(self, kind: DoubtKind, cause: String, advice: String) -> Option<Doubt> {
        (self.count > 0).then_some(Doubt { kind, cause, examples: self.first, advice })
    }
}

pub fn print(doubts: &[Doubt]) {
    for Doubt { kind, cause, examples, advice } in doubts {
        eprintln!("\nDoubt: {}.", plain(cause));
        for example in examples {
            eprintln!("    {}", plain(example));
        }
        eprintln!("  To settle it: {}. If all is as it should be: --accept {kind}", plain(advice));
    }
}
