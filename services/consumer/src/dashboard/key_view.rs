//! What a key's page shows: the facts that stand, the tombstones, and the last correction.

use std::collections::{BTreeMap, BTreeSet};

use futures_util::TryStreamExt;
use refold_platform::http::KeyFilter;
use refold_protocol::{Day, FactKind, Figures, Key, KeyState, Quantity, Timeline};
use sqlx::PgConnection;

use super::correction::{self, Correction};
use crate::gate::Fact;
use crate::store::facts::Scope;
use crate::store::lists::{self, Selection};
use crate::store::values::{self, Worth};

pub struct KeyView {
    pub state: KeyState,
    pub timeline: Timeline,
    pub withdrawn: Tombstones,
    pub correction: Option<Correction>,
    /// Every day on which there is, or was, something to show.
    pub days: BTreeSet<Day>,
    /// The item's, after its last day, if the ledger has valued it.
    pub worth: Option<Worth>,
}

pub struct Tombstones {
    pub balances: BTreeSet<Day>,
    /// Each with the close at which it stood, if the view has seen that.
    pub alerts: BTreeMap<Day, Option<Quantity>>,
}

impl KeyView {
    /// `None` if the view has no such key.
    pub async fn load(db: &mut PgConnection, scope: Scope, key: &Key) -> sqlx::Result<Option<Self>> {
        let stated = facts_by_day(db, scope, key, FactKind::Key).await?;
        let Some(state) = stated.into_values().find_map(|fact| fact.content.state) else { return Ok(None) };
        let balances = facts_by_day(db, scope, key, FactKind::Balance).await?;
        let alerts = facts_by_day(db, scope, key, FactKind::Alert).await?;
        let recoveries = facts_by_day(db, scope, key, FactKind::Recovery).await?;

        let timeline = Timeline {
            balances: standing(&balances).map(|(day, figures)| (day, figures.close)).collect(),
            alerts: standing(&alerts).collect(),
            recoveries: standing(&recoveries).collect(),
        };
        let withdrawn = Tombstones {
            balances: tombstones(&balances).map(|(day, _)| *day).collect(),
            alerts: tombstones(&alerts).map(|(day, fact)| (*day, fact.earlier_close)).collect(),
        };
        let days = balances.keys().chain(alerts.keys()).chain(recoveries.keys()).copied().collect();
        let worth = last_worth(db, scope, key).await?;
        Ok(Some(Self { state: *state, timeline, withdrawn, correction: correction::last(&balances), days, worth }))
    }

    pub fn close_on(&self, day: Day) -> Quantity {
        self.timeline.close_on(day, self.state.settings.opening)
    }

    /// The day's close before the last correction, if that was another.
    pub fn corrected_close(&self, day: Day) -> Option<Quantity> {
        let before = self.correction.as_ref()?.before.get(&day)?;
        (self.timeline.balances.on(day) != Some(*before)).then_some(*before)
    }
}

async fn last_worth(db: &mut PgConnection, scope: Scope, key: &Key) -> sqlx::Result<Option<Worth>> {
    let key = KeyFilter { item: Some(key.item.clone()), location: None };
    let selection = Selection { key, ..Selection::default() };
    let rows: Vec<_> = values::by_item(db, scope, Day::LAST, &selection).try_collect().await?;
    Ok(rows.into_iter().next())
}

/// Tombstones too.
async fn facts_by_day(
    db: &mut PgConnection,
    scope: Scope,
    key: &Key,
    kind: FactKind,
) -> sqlx::Result<BTreeMap<Day, Fact>> {
    let key = KeyFilter { item: Some(key.item.clone()), location: Some(key.location.clone()) };
    let selection = Selection { key, withdrawn_too: true, ..Selection::default() };
    lists::facts(db, scope, kind, &selection).map_ok(|listed| (listed.day, listed.fact)).try_collect().await
}

fn standing(facts: &BTreeMap<Day, Fact>) -> impl Iterator<Item = (Day, Figures)> {
    facts.iter().filter(|(_, fact)| !fact.content.withdrawn).filter_map(|(day, fact)| {
        let figures = Figures { close: fact.content.close?, threshold: fact.content.threshold };
        Some((*day, figures))
    })
}

fn tombstones(facts: &BTreeMap<Day, Fact>) -> impl Iterator<Item = (&Day, &Fact)> {
    facts.iter().filter(|(_, fact)| fact.content.withdrawn)
}
