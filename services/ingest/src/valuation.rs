//! Turning valuation on.

use refold_api::ingest::ValuationInput;
use refold_platform::Problem;
use refold_protocol::{Amount, Invalid, LedgerName, Method, Valuation};
use sqlx::PgConnection;

use crate::store::ledgers::{self, Head};
use crate::store::reruns::{self, NewRerun};

/// Saying again what holds already changes nothing. The caller holds the ledger's lock.
pub async fn turn_on(
    db: &mut PgConnection,
    head: &Head,
    input: Option<ValuationInput>,
    sender: Option<&LedgerName>,
) -> Result<(), Problem> {
    let held = head.valuation();
    let wanted = input.map(|input| terms(input, held)).transpose()?;
    match (held, wanted) {
        (None, Some(valuation)) => {
            ledgers::set_valuation(db, head, valuation).await?;
            reruns::enqueue_items(db, head.id, None, NewRerun::rebuild("valuation was turned on", sender)).await?;
            Ok(())
        }
        (Some(Valuation { currency, decimals, method }), _) if held != wanted => {
            let detail = format!(
                "valuation: it is on, and stays in {currency} with {decimals} decimals, by {method}; \
                 PATCH ~/items gives an item another method"
            );
            Err(Problem::conflict("valuation_fixed", detail))
        }
        _ => Ok(()),
    }
}

fn terms(input: ValuationInput, held: Option<Valuation>) -> Result<Valuation, Problem> {
    let decimals = input.decimals.or(held.map(|held| held.decimals)).unwrap_or(2);
    let method = input.method.or(held.map(|held| held.method)).unwrap_or(Method::Average);
    if decimals > Amount::MAX_DECIMALS {
        return Err(Problem::field("valuation.decimals", Invalid::new("out_of_range", "must be from 0 to 6")));
    }
    Ok(Valuation { currency: input.currency, decimals, method })
}
