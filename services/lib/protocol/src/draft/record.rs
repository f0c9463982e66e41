//! Reads a draft as a record.

use serde::Serialize;
use utoipa::ToSchema;

use super::{Draft, Takes, item};
use crate::{
    FieldError, Invalid, Key, Movement, MovementType, Name, OccurredAt, Price, Quantity, Record, Revision, Zone,
};

/// A record as it was sent.
#[derive(Clone, Debug, PartialEq)]
pub struct Incoming {
    pub record: Record,
    /// The record came without a revision, and the ledger is to choose one.
    pub auto_revision: bool,
}

/// What it means when a record has no revision.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum MissingRevision {
    First,
    Auto,
    Refused,
}

const CONTENT: [&str; 7] = ["item", "location", "to_location", "occurred_at", "quantity", "unit_cost", "cost"];

impl Draft<'_> {
    pub const RECORD_FIELDS: [&'static str; 13] = [
        "id",
        "revision",
        "type",
        "item",
        "location",
        "to_location",
        "occurred_at",
        "quantity",
        "unit_cost",
        "cost",
        "source",
        "reference",
        "note",
    ];

    pub fn into_record(mut self, zone: &Zone, missing: MissingRevision) -> Result<Incoming, Vec<FieldError>> {
        let id = self.required("id", Takes::String, Name::id);
        let revision = self.revision(missing);
        let movement = match self.required("type", Takes::String, |text: &str| text.trim().parse()) {
            Some(MovementType::Cancel) => {
                self.cells.retain(|(field, _)| !CONTENT.contains(&field.as_ref()));
                None
            }
            kind => self.movement(kind, zone),
        };
        let [source, reference, note] = self.remarks();
        let incoming = id.map(|id| Incoming {
            record: Record { id, revision: revision.unwrap_or(Revision::FIRST), movement, source, reference, note },
            auto_revision: revision.is_none() && missing == MissingRevision::Auto,
        });
        self.finish(&Self::RECORD_FIELDS, incoming)
    }

    pub(super) fn revision(&mut self, missing: MissingRevision) -> Option<Revision> {
        match missing {
            MissingRevision::Refused => self.required("revision", Takes::Number, str::parse),
            _ => self.optional("revision", Takes::Number, str::parse),
        }
    }

    /// `source`, `reference` and `note`.
    pub(super) fn remarks(&mut self) -> [Option<String>; 3] {
        [("source", 200), ("reference", 200), ("note", 2_000)]
            .map(|(field, max_chars)| self.optional(field, Takes::String, |text: &str| remark(text, max_chars)))
    }

    /// Reads on without a usable type, so that one reply names every fault.
    pub(super) fn movement(&mut self, kind: Option<MovementType>, zone: &Zone) -> Option<Movement> {
        let item = self.required("item", Takes::String, str::parse);
        let location: Option<Name> = self.required("location", Takes::String, str::parse);
        let to_location = match kind {
            Some(MovementType::Transfer) => self.required("to_location", Takes::String, str::parse),
            _ => self.optional("to_location", Takes::String, str::parse),
        };
        let when = self.required("occurred_at", Takes::String, |text: &str| OccurredAt::input(text, zone));
        let quantity = self.required("quantity", Takes::Either, Quantity::input);
        let price = self.price(kind, quantity);

        let kind = kind?;
        if to_location.is_some() && kind != MovementType::Transfer {
            self.refuse("to_location", Invalid::new("not_a_transfer", "is for transfers only"));
        } else if to_location.is_some() && to_location == location {
            self.refuse("to_location", Invalid::new("same_location", "must differ from location"));
        }
        if quantity?.is_negative() && !matches!(kind, MovementType::Adjustment | MovementType::Count) {
            let detail = format!("must be zero or more for type {kind}; only an adjustment and a count are signed");
            self.refuse("quantity", Invalid::new("negative", detail));
        }
        let (key, (occurred_at, day)) = (Key { item: item?, location: location? }, when?);
        Some(Movement { kind, key, to_location, occurred_at, day, quantity: quantity?, price })
    }

    fn price(&mut self, kind: Option<MovementType>, quantity: Option<Quantity>) -> Option<Price> {
        let unit_cost = self.optional("unit_cost", Takes::Either, item::cost);
        let cost = self.optional("cost", Takes::Either, item::cost);
        let price = Price::of(unit_cost, cost)?;
        if kind.is_some_and(|kind| kind != MovementType::Receipt) {
            self.refuse(price.field(), Invalid::new("not_a_receipt", "is for receipts only"));
        } else if unit_cost.is_some() && cost.is_some() {
            self.refuse("cost", Invalid::new("two_prices", "cannot be given beside unit_cost; give one of the two"));
        } else if quantity.zip(unit_cost).is_some_and(|(quantity, unit_cost)| !quantity.may_multiply(unit_cost)) {
            let detail = "times the quantity is too large: a receipt's amount must be below 10^15";
            self.refuse("unit_cost", Invalid::new("too_large", detail));
        }
        Some(price)
    }
}

/// Free text: a note, a reason and the like.
pub fn remark(text: &str, max_chars: usize) -> Result<String, Invalid> {
    if text.contains('\0') {
        Err(Invalid::new("control_character", "must not hold NUL"))
    } else if text.chars().count() > max_chars {
        Err(Invalid::about("too_long", text, &format!("is longer than {max_chars} characters")))
    } else {
        Ok(text.to_owned())
    }
}

/// One complete revision of a movement. A cancel needs only `id`, `revision` and `type`; every other type needs
/// `item`, `location`, `occurred_at` and `quantity` too.
#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct RecordInput {
    /// The source's identifier, unique in the ledger. An amendment leaves it out: its path names it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<Name>,
    /// 1 unless given. The highest revision of an id applies, whatever order they arrive in.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub revision: Option<Revision>,
    #[serde(rename = "type")]
    pub kind: MovementType,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub item: Option<Name>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub location: Option<Name>,
    /// Transfers only.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub to_location: Option<Name>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub occurred_at: Option<OccurredAt>,
    /// Signed for an adjustment or a count, otherwise zero or more.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<super::settings::QuantityInput>)]
    pub quantity: Option<Quantity>,
    /// Receipts only: the price of one. The ledger must have valuation on.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<super::settings::QuantityInput>)]
    pub unit_cost: Option<Quantity>,
    /// In place of `unit_cost`: the total. With a quantity of 0 it is a charge, such as freight.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<super::settings::QuantityInput>)]
    pub cost: Option<Quantity>,
    /// The feed that sent it.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(max_length = 200)]
    pub source: Option<String>,
    /// The document behind it.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(max_length = 200)]
    pub reference: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(max_length = 2000)]
    pub note: Option<String>,
}

impl From<Incoming> for RecordInput {
    fn from(Incoming { record, auto_revision }: Incoming) -> Self {
        let flat = crate::FlatRecord::from(record);
        Self {
            id: Some(flat.id),
            revision: (!auto_revision).then_some(flat.revision),
            kind: flat.kind,
            item: flat.item,
            location: flat.location,
            to_location: flat.to_location,
            occurred_at: flat.occurred_at,
            quantity: flat.quantity,
            unit_cost: flat.unit_cost,
            cost: flat.cost,
            source: flat.source,
            reference: flat.reference,
            note: flat.note,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn faults(json: &str) -> Vec<String> {
        let read = Draft::from_json(json).unwrap().into_record(&Zone::UTC, MissingRevision::First);
        read.err().unwrap_or_default().iter().map(|error| format!("{} {}", error.field, error.code)).collect()
    }

    #[test]
    fn every_fault_of_a_record_is_named() {
        let json = r#"{"id":7,"revision":0,"type":"sale","item":"","occurred_at":"x","quantity":true,"qty":1}"#;
        let expected = [
            "id wrong_type",
            "revision invalid_revision",
            "type unknown_value",
            "item empty",
            "location required",
            "occurred_at invalid_date",
            "quantity wrong_type",
            "qty unknown_field",
        ];
        assert_eq!(faults(json), expected);
    }

    #[test]
    fn fields_are_judged_by_the_type() {
        let with =
            |rest| faults(&format!(r#"{{"id":"a","item":"i","location":"l","occurred_at":"2026-01-01",{rest}}}"#));
        assert_eq!(with(r#""type":"issue","quantity":-1"#), ["quantity negative"]);
        assert_eq!(with(r#""type":"issue","quantity":1,"to_location":"m""#), ["to_location not_a_transfer"]);
        assert_eq!(with(r#""type":"transfer","quantity":1"#), ["to_location required"]);
        assert_eq!(with(r#""type":"transfer","quantity":1,"to_location":" l""#), ["to_location same_location"]);
        assert_eq!(with(r#""type":"issue","quantity":1,"quantity":2"#), ["quantity repeated"]);
        assert_eq!(with(r#""type":"issue","quantity":1,"note":"\u0000""#), ["note control_character"]);
        assert_eq!(with(r#""type":"issue","quantity":1,"note":"\ud800""#), ["note invalid_text"]);
        assert!(with(r#""type":"adjustment","quantity":"-1","to_location":null"#).is_empty());
        assert!(with(r#""type":"cancel","quantity":"ignored""#).is_empty());
    }

    #[test]
    fn a_receipt_takes_one_price_that_can_be_held() {
        let with =
            |rest| faults(&format!(r#"{{"id":"a","item":"i","location":"l","occurred_at":"2026-01-01",{rest}}}"#));
        assert_eq!(with(r#""type":"issue","quantity":1,"cost":1"#), ["cost not_a_receipt"]);
        assert_eq!(with(r#""type":"receipt","quantity":1,"cost":1,"unit_cost":1"#), ["cost two_prices"]);
        assert_eq!(with(r#""type":"receipt","quantity":1,"unit_cost":-1"#), ["unit_cost negative"]);
        assert_eq!(with(r#""type":"receipt","quantity":1e8,"unit_cost":1e7"#), ["unit_cost too_large"]);
        assert_eq!(with(r#""type":"receipt","quantity":1e14,"unit_cost":1e14"#), ["unit_cost too_large"]);
        assert!(with(r#""type":"receipt","quantity":1e8,"unit_cost":"9999999.999999999""#).is_empty());
    }
}
