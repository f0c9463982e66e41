//! Reruns and audits of damaged pages.

use refold_protocol::{Change, Facts, Settings};

use super::rules::work;
use super::*;
use crate::{Depth, Leg, Page, Stored, Work, audit, refold};

const HISTORY: [&str; 2] = ["a 1 receipt main 2026-01-01 5", "b 1 receipt main 2026-03-01 7"];

/// A key as a rerun finds it.
fn stored(history: &[&str]) -> Stored {
    let update = refold(&work(&[], records(history)), &Stored::default()).unwrap();
    let mut published = Facts::default();
    update.changes.into_iter().for_each(|change| published.apply(change));
    Stored { row: update.row, pages: update.pages, published: Some(published), ..Stored::default() }
}

fn legs() -> Vec<Leg> {
    let legs = |line| {
        let record = record(line).record;
        Leg::all(&record.id, &record.movement.unwrap()).map(|(_, leg)| leg).collect::<Vec<_>>()
    };
    HISTORY.into_iter().flat_map(legs).collect()
}

#[test]
fn a_rerun_gets_past_the_damage_above_its_layer_and_emits_nothing_that_was_published() {
    let sound = stored(&HISTORY).pages;
    let rerun = |damage: fn(&mut Page), from: Option<&str>, depth| {
        let legs =
            legs().into_iter().filter(|leg| depth == Depth::Records && from.is_none_or(|from| leg.day >= day(from)));
        let mut stored = Stored { legs: legs.collect(), ..stored(&HISTORY) };
        damage(&mut stored.pages[1]);
        refold(&Work::rerun(1, from.map(day), depth), &stored)
            .map(|update| (update.pages, update.changes))
            .map_err(|page| page.from)
    };
    let [results, totals]: [fn(&mut Page); 2] = [|page| page.results = vec![9], |page| page.totals.clear()];
    let page_start = sound[1].number.first_day().to_string();
    let (mended, stuck) = (Ok((sound[1..].to_vec(), vec![])), Err(day(&page_start)));
    assert_eq!(rerun(results, None, Depth::Totals), mended);
    assert_eq!(rerun(totals, None, Depth::Totals), stuck);
    assert_eq!(rerun(totals, Some(&page_start), Depth::Records), mended);
    assert_eq!(rerun(totals, Some("2026-03-01"), Depth::Records), stuck);
    assert_eq!(rerun(results, Some("2026-03-01"), Depth::Records), stuck);
}

#[test]
fn a_rerun_withdraws_what_was_published_even_if_no_page_remembers_it() {
    let published = stored(&[HISTORY[0], HISTORY[1], "ghost 1 receipt main 2026-04-01 1"]).published;
    let update = refold(&Work::rerun(1, None, Depth::Totals), &Stored { published, ..stored(&HISTORY) }).unwrap();
    assert_eq!((update.changes, update.pages), (vec![Change::BalanceWithdrawn(day("2026-04-01"))], vec![]));
}

#[test]
fn a_rebuild_restores_the_keys_own_row() {
    let mut damaged = Stored { legs: legs(), recorded_state: Some(Default::default()), ..stored(&HISTORY) };
    damaged.row.as_mut().unwrap().state.settings.opening = 99.into();
    let update = refold(&Work::rerun(1, None, Depth::Records), &damaged).unwrap();
    assert_eq!((update.row, update.changes), (stored(&HISTORY).row, vec![]));
}

#[test]
fn an_audit_finds_the_first_day_that_does_not_follow_from_the_totals() {
    let Stored { mut pages, published, .. } = stored(&HISTORY);
    let timeline = published.unwrap().timeline;
    assert_eq!(audit(&Settings::default(), &pages, &timeline), Ok(None));
    pages[1] = stored(&["b 1 receipt main 2026-03-01 8"]).pages.remove(0);
    assert_eq!(audit(&Settings::default(), &pages, &timeline), Ok(Some(day("2026-03-01"))));
}
