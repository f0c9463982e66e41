//! A movement's price, which is read once the row's type is known.

use refold_protocol::{Invalid, Quantity};

use crate::fields::Kind;
use crate::spelling::{Spelling, Value, cell_of, money};
use crate::{Options, Prices, Row};

impl Row<'_> {
    pub(crate) fn read_prices(&mut self, spelling: &Spelling) {
        if self.is_untyped_charge(spelling) {
            self.change("type", |_| "receipt".into());
            self.is_nothing = false;
        }
        let is_receipt = self.value("type") == Some("receipt");
        let takes_none = self.is_nothing || self.value("type") == Some("cancel");
        for feed in self.layout.feeds.iter().filter(|feed| feed.kind == Kind::Price && !takes_none) {
            let cell = cell_of(&self.line, self.layout, feed, spelling.options);
            let Some(text) = cell.as_deref().map(|cell| cell.as_str()).filter(|text| !text.is_empty()) else {
                continue;
            };
            if self.nets_flows && !money::is_zero(text) {
                let cause = "is on a row with both an in and an out, which would be netted; give each its own row";
                self.refuse(feed.field, Invalid::new("netted_price", cause));
            } else if is_receipt {
                self.take(feed, spelling);
            } else if money::is_zero(text) {
                // Exports fill an empty amount with 0.
            } else if spelling.options.prices == Prices::OfReceipts {
                self.has_ignored_price = true;
            } else if self.value("type").is_some() {
                self.refuse(feed.field, self.not_a_receipt(spelling.options));
            }
        }
    }

    /// Where the sign gives the type, a charge has no quantity to show that it is a receipt.
    fn is_untyped_charge(&self, spelling: &Spelling) -> bool {
        let is_typed_by_sign = spelling.options.has_flows() || spelling.options.type_by_sign;
        let is_empty = self.value("type") == Some("adjustment") && self.amount == Some(Quantity::ZERO);
        let Some(feed) = self.layout.feed("cost").filter(|_| is_typed_by_sign && is_empty) else { return false };
        let is_blank = matches!(self.respell(feed, spelling), Ok(Value::Absent | Value::Null));
        let cell = cell_of(&self.line, self.layout, feed, spelling.options);
        !is_blank && cell.is_some_and(|cell| !money::is_zero(cell.as_str()))
    }

    fn not_a_receipt(&self, options: &Options) -> Invalid {
        let kind = self.value("type").unwrap_or_default();
        let is_gain = kind == "adjustment" && self.amount.is_some_and(|amount| !amount.is_negative());
        let advice = if is_gain && !options.type_by_sign {
            "if such rows are receipts, give --type-by-sign; --receipt-prices-only passes over the prices of other rows"
        } else {
            "the ledger works out what other rows cost, and --receipt-prices-only passes over their prices"
        };
        Invalid::new("not_a_receipt", format!("is for receipts only, and this row's type is {kind}; {advice}"))
    }
}
