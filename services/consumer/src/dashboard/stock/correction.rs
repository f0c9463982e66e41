//! A key's corrections, from the ledger's own history, and how the chosen one changed its closes.

use std::collections::BTreeSet;

use maud::{Markup, html};
use refold_api::ingest::{Balance, CorrectedSettings, Correction};
use refold_api::{ApiError, ListPage};
use refold_protocol::{ChangeKind, Commit, Day, Key, Name, Quantity, Timeline};
use serde::Deserialize;

use crate::dashboard::links;
use crate::dashboard::show::{count, moment, or_dash};
use crate::dashboard::visit::Visit;
use crate::upstream::Api;

const LISTED: usize = 20;

#[derive(Deserialize)]
pub struct Choice {
    /// Its commit. The latest unless given.
    correction: Option<Commit>,
    /// The cursor of the list.
    older: Option<String>,
}

pub struct Corrections {
    listed: ListPage<Correction>,
    pub chosen: Option<Chosen>,
}

pub struct Chosen {
    /// Its place in the list.
    place: usize,
    /// The key's closes just before it.
    pub before: Timeline,
    pub opening_before: Quantity,
    /// The days that it gave another close, up to the last that there was before it.
    changed: BTreeSet<Day>,
}

impl Chosen {
    pub fn close_before(&self, day: Day) -> Quantity {
        self.before.close_on(day, self.opening_before)
    }

    /// The day's close before the correction, if that changed it.
    pub fn replaced_close(&self, day: Day) -> Option<Quantity> {
        self.changed.contains(&day).then(|| self.close_before(day))
    }
}

impl Corrections {
    /// `opening` is the key's now. It stands in for the earlier one, unless the correction is what changed that.
    pub async fn load(ingest: &Api, key: &Key, opening: Quantity, choice: &Choice) -> Result<Self, ApiError> {
        let of_key = |path| ingest.get(path).query("item", &key.item).query("location", &key.location);
        let listing = of_key("/corrections").query("limit", LISTED).query_if("cursor", choice.older.as_ref());
        let listed: ListPage<Correction> = listing.read().await?;
        let is_chosen = |correction: &Correction| choice.correction.is_none_or(|commit| commit == correction.commit);
        let Some(place) = listed.data.iter().position(is_chosen) else { return Ok(Self { listed, chosen: None }) };

        let Correction { commit, settings, .. } = &listed.data[place];
        let closes_as_of = async |commit: Commit| {
            let mut closes = Timeline::default();
            let add = |balance: Balance| {
                closes.balances.push(balance.day, balance.close);
                Ok::<_, ApiError>(())
            };
            of_key("/balances").query("as_of", commit).each(add).await?;
            Ok::<_, ApiError>(closes)
        };
        let before = closes_as_of(commit - 1).await?;
        let after = closes_as_of(*commit).await?;
        let opening_before = settings.as_ref().map_or(opening, |settings| settings.then.opening);
        let opening_after = settings.as_ref().map_or(opening, |settings| settings.now.opening);
        let last_before = before.balances.days().last();
        let days = before.balances.days().chain(after.balances.days()).filter(|day| Some(*day) <= last_before);
        let changed = days.filter(|day| before.close_on(*day, opening_before) != after.close_on(*day, opening_after));
        Ok(Self { listed, chosen: Some(Chosen { place, changed: changed.collect(), before, opening_before }) })
    }

    /// `valued_item` is the key's item, if it has values. A corrected price changes those, and no close.
    pub fn markup(&self, visit: &Visit, choice: &Choice, valued_item: Option<&Name>) -> Markup {
        let chosen_place = self.chosen.as_ref().map(|chosen| chosen.place);
        let page = |cursor| links::here(visit, &[("older", cursor), ("correction", "")]);
        html! {
            @if let Some(chosen) = &self.chosen {
                @let correction = &self.listed.data[chosen.place];
                p #correction .banner {
                    b { @if chosen.place == 0 && choice.older.is_none() { "Last correction: " } @else { "Correction: " } }
                    (causes(correction, |id| links::movement(visit, id))) ". "
                    @match (chosen.changed.first(), chosen.changed.len()) {
                        (None, _) => {
                            "It changed no close."
                            @if let Some(item) = valued_item.filter(|_| correction.movement_count > 0) {
                                " If it changed a price, see the value of " (links::item(visit, item)) "."
                            }
                        }
                        (Some(day), 1) => { "It changed the close of " span.day { (day) } "." }
                        (Some(day), days) => { "It changed " (count(days, "close")) " from " span.day { (day) } "." }
                    }
                    " " span.quiet { "Commit " (correction.commit) ", " (moment(correction.committed_at, &visit.zone)) "." }
                }
            }
            @if self.listed.data.len() > usize::from(self.chosen.is_some()) || choice.older.is_some() {
                details #corrections {
                    summary { "Choose another correction" }
                    ul.choices { @for (place, correction) in self.listed.data.iter().enumerate() {
                        li data-key=(correction.commit) {
                            a href=(links::here(visit, &[("correction", &correction.commit.to_string())]))
                                aria-current=[(chosen_place == Some(place)).then_some("true")] {
                                (moment(correction.committed_at, &visit.zone)) ": "
                                (causes(correction, |id| html! { bdi { (id) } }))
                            }
                        }
                    } }
                    p.more {
                        @if choice.older.is_some() { a href=(page("")) { "Latest corrections" } }
                        @if let Some(next) = &self.listed.next { a href=(page(next)) { "Older corrections" } }
                    }
                }
            }
        }
    }
}

/// Everything in the commit that corrected the key.
fn causes(correction: &Correction, name: impl Fn(&Name) -> Markup) -> Markup {
    let mut causes = Vec::new();
    for movement in &correction.movements {
        let change = match movement.change {
            ChangeKind::Added => "entered late",
            ChangeKind::Resolved => "settled",
            change => change.as_str(),
        };
        causes.push(html! {
            (name(&movement.id)) " " (change) @if let Some(sender) = &movement.sender { " by " bdi { (sender) } }
        });
    }
    let unnamed = correction.movement_count - correction.movements.len() as u64;
    causes.extend((unnamed > 0).then(|| html! { "and " (unnamed) " more" }));
    if let Some(CorrectedSettings { then, now }) = &correction.settings {
        if then.opening != now.opening {
            causes.push(html! { "opening stock from " (then.opening) " to " (now.opening) });
        }
        if then.threshold != now.threshold {
            causes.push(html! { "threshold from " (or_dash(then.threshold)) " to " (or_dash(now.threshold)) });
        }
        if then.threshold_changes != now.threshold_changes {
            causes.push(html! { "a dated threshold" });
        }
    }
    causes.extend(correction.rerun.map(|id| html! { "rerun " (id) }));
    html! { @for (place, cause) in causes.iter().enumerate() { @if place > 0 { ", " } (cause) } }
}
