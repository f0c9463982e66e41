//! What a blocked key holds back: the changes that it will publish once its conflicts end.

use refold_protocol::{Day, Settings};

use crate::damage::Damage;
use crate::diff::first_difference;
use crate::fold::fold_all;
use crate::page::Page;
use crate::totals::{Leg, Span, derive};

/// The first day of a span on which a blocked key's frozen results are still to change. `legs` are all that apply up
/// to the span's end, and `contested` are the days that its conflicting records name.
pub fn held_back(
    settings: &Settings,
    pages: &[Page],
    legs: &[Leg],
    contested: &[Day],
    span: Span,
) -> Result<Option<Day>, Damage> {
    let frozen = Page::results(pages)?;
    let unblocked = fold_all(settings, &derive(legs.iter().collect()));
    let changed = first_difference(&frozen, &unblocked.timeline, span);
    let undecided = contested.iter().copied().filter(|day| span.days().contains(day));
    Ok(undecided.chain(changed).min())
}
