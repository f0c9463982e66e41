//! What a key's page shows: the facts that stand, and the tombstones.

use std::collections::{BTreeMap, BTreeSet};

use futures_util::TryStreamExt;
use refold_platform::http::KeyFilter;
use refold_protocol::{Day, FactKind, Figures, Key, KeyState, Name, Quantity, Timeline};
use sqlx::PgConnection;

use crate::dashboard::refusal::Refusal;
use crate::dashboard::visit::Visit;
use crate::gate::Fact;
use crate::store::facts::Scope;
use crate::store::lists::{self, Selection};
use crate::store::values::{self, Worth};

pub struct KeyView {
    pub state: KeyState,
    pub timeline: Timeline,
    pub withdrawn: Tombstones,
    /// Every day on which there is, or was, something to show.
    pub days: BTreeSet<Day>,
    /// The item's, today, if the ledger has valued it.
    pub worth: Option<Worth>,
}

pub struct Tombstones {
    pub balances: BTreeSet<Day>,
    /// Each with the close at which it stood, if the view has seen that.
    pub alerts: BTreeMap<Day, Option<Quantity>>,
}

impl KeyView {
    pub async fn of(visit: &Visit, key: &Key) -> Result<Self, Refusal> {
        let unknown = || Refusal::not_found(format!("the view has no key {key}"));
        let (mut db, scope) = visit.snapshot().await?.ok_or_else(unknown)?;
        Self::load(&mut db, scope, key, visit.today()).await?.ok_or_else(unknown)
    }

    async fn load(db: &mut PgConnection, scope: Scope, key: &Key, today: Day) -> sqlx::Result<Option<Self>> {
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
        let worth = worth_on(db, scope, &key.item, today).await?;
        Ok(Some(Self { state: *state, timeline, withdrawn, days, worth }))
    }

    pub fn close_on(&self, day: Day) -> Quantity {
        self.timeline.close_on(day, self.state.settings.opening)
    }

    pub fn figures_on(&self, day: Day) -> Figures {
        Figures { close: self.close_on(day), threshold: self.state.settings.threshold_on(day) }
    }
}

pub async fn worth_on(db: &mut PgConnection, scope: Scope, item: &Name, day: Day) -> sqlx::Result<Option<Worth>> {
    let key = KeyFilter { item: Some(item.clone()), location: None };
    let selection = Selection { key, ..Selection::default() };
    let rows: Vec<_> = values::by_item(db, scope, day, &selection).try_collect().await?;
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
