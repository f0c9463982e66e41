//! Doubts: input that is valid, and probably wrong.

use refold_protocol::words;
use serde::Serialize;

words! {
    /// The name under which a doubt is accepted.
    pub enum DoubtKind {
        TwoCounts = "two-counts",
        AlikeNames = "alike-names",
        RoundedCodes = "rounded-codes",
        DecimalMark = "decimal-mark",
        UnusedTypes = "unused-types",
        NegativeOut = "negative-out",
        UnusedFlow = "unused-flow",
        Totals = "totals",
        MixedDates = "mixed-dates",
        MovedDays = "moved-days",
        FewerLines = "fewer-lines",
        OtherSource = "other-source",
        StaleRows = "stale-rows",
        NoRows = "no-rows",
        UnusedPrices = "unused-prices",
        UnitCosts = "unit-costs",
        ZeroCosts = "zero-costs",
        OtherCurrency = "other-currency",
        LostPrices = "lost-prices",
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct Doubt {
    pub kind: DoubtKind,
    pub cause: String,
    pub examples: Vec<String>,
    /// The flags that settle it.
    pub advice: String,
}
