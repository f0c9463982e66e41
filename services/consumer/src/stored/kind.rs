//! The number that `view.facts.kind` holds for each kind of fact. Statements take it as a parameter.

use refold_protocol::FactKind;

/// The numbers also give the order of a key's facts, and of an item's, in a snapshot.
pub fn number(kind: FactKind) -> i16 {
    match kind {
        FactKind::Balance => 0,
        FactKind::Alert => 1,
        FactKind::Recovery => 2,
        FactKind::Shortage => 3,
        FactKind::Key => 4,
        FactKind::Value => 5,
        FactKind::Item => 6,
    }
}

pub fn from_number(stored: i16) -> Option<FactKind> {
    FactKind::ALL.iter().copied().find(|kind| number(*kind) == stored)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn kinds_keep_their_numbers() {
        let kinds = [0, 1, 2, 3, 4, 5, 6].map(|stored| from_number(stored).unwrap().as_str());
        assert_eq!(kinds, ["balance", "alert", "recovery", "shortage", "key", "value", "item"]);
        assert_eq!(from_number(7), None);
    }
}
