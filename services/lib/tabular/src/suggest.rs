//! Guesses which headers hold the missing fields. The guess is only ever shown, never acted on.

use crate::Subject;
use crate::fields::essence;

/// Other systems' headers for each field, the likeliest first.
const FAMILIAR: [(&str, &str); 8] = [
    ("occurred_at", "date postingdate transactiondate invoicedate datetime timestamp datum fecha data day time"),
    ("item", "sku itemcode stockcode productcode partnumber material artikel article product part producto code"),
    ("location", "warehouse store site plant lager depot almacen almacén shop branch bin"),
    (
        "quantity",
        "qty quantity qtyshipped shipped onhand menge cantidad quantité quantidade units sold stock count amount",
    ),
    ("in", "in inqty qtyin quantityin received receipts inward zugang eingang entrada entradas"),
    ("out", "out outqty qtyout quantityout issued issues outward abgang ausgang salida salidas"),
    ("id", "movementid transactionid lineid invoiceno voucher document beleg folio orderid ref reference number no nr"),
    ("type", "movementtype transactiontype bewegungsart direction tipo typ"),
];

/// Apart from the others, since these say nothing of which row is the header.
const UNIT_COST: (&str, &str) = ("unit_cost", "cost costprice standardcost averagecost purchaseprice");

pub(crate) fn is_familiar(essence: &str) -> bool {
    FAMILIAR.iter().any(|(_, headers)| headers.split(' ').any(|header| header == essence))
}

pub(crate) fn is_familiar_for(field: &str, header: &str) -> bool {
    let essence = essence(header);
    familiar_headers(field).any(|word| word == essence)
}

fn familiar_headers(field: &str) -> impl Iterator<Item = &'static str> {
    let of_field = FAMILIAR.into_iter().chain([UNIT_COST]).filter(move |(known, _)| *known == field);
    of_field.flat_map(|(_, headers)| headers.split(' '))
}

/// The words of a command line that supply the missing fields from the unused headers.
pub(crate) fn flags(missing: &[&str], unused: Vec<&str>, subject: Subject) -> Vec<String> {
    let mut guesses = Guesses { free: unused, flags: Vec::new() };
    let has_flows = subject.has_movements() && missing.contains(&"quantity") && guesses.take_flows();
    for field in ["occurred_at", "item", "location", "quantity", "id", "unit_cost"] {
        if missing.contains(&field) && !(field == "quantity" && has_flows) {
            guesses.supply(field, subject);
        }
    }
    if subject.has_movements()
        && !has_flows
        && missing.contains(&"type")
        && let Some(header) = guesses.find("type", str::eq)
    {
        guesses.take("type", header);
    }
    guesses.flags
}

struct Guesses<'a> {
    free: Vec<&'a str>,
    flags: Vec<String>,
}

impl<'a> Guesses<'a> {
    fn find(&self, field: &str, fits: fn(&str, &str) -> bool) -> Option<&'a str> {
        familiar_headers(field).find_map(|word| self.free.iter().copied().find(|header| fits(&essence(header), word)))
    }

    fn take(&mut self, field: &str, header: &str) {
        self.free.retain(|free| *free != header);
        self.add(&["--column", &format!("{field}={header}")]);
    }

    fn add(&mut self, words: &[&str]) {
        self.flags.extend(words.iter().map(|word| word.to_string()));
    }

    fn take_flows(&mut self) -> bool {
        let Some((inward, outward)) = self.find("in", str::eq).zip(self.find("out", str::eq)) else { return false };
        self.take("in", inward);
        self.take("out", outward);
        true
    }

    fn supply(&mut self, field: &str, subject: Subject) {
        let holds = |header: &str, word: &str| word.len() > 2 && header.contains(word);
        match (self.find(field, str::eq).or_else(|| self.find(field, holds)), field) {
            (Some(header), "id") => {
                self.take(field, header);
                self.add(&["--number-repeats"]);
            }
            (Some(header), _) => {
                self.take(field, header);
                if subject.has_movements() && field == "quantity" {
                    self.add(meaning_of_quantity(header));
                }
            }
            (None, "id") => self.add(&["--auto-id"]),
            (None, "location") => self.add(&["--set", "location=main"]),
            (None, "occurred_at") => self.add(&["--set", "occurred_at=YYYY-MM-DD"]),
            (None, _) => self.add(&["--column", &format!("{field}=HEADER")]),
        }
    }
}

/// The flags for a quantity that is no signed change of stock.
fn meaning_of_quantity(header: &str) -> &'static [&'static str] {
    let says = |words: &[&str]| words.iter().any(|word| essence(header).contains(word));
    if says(&["sold", "shipped"]) {
        &["--negate"]
    } else if says(&["onhand", "stock", "counted", "balance", "bestand"]) {
        &["--set", "type=count"]
    } else {
        &[]
    }
}
