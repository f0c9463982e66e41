//! What has changed between two commits: of one movement, and of one key's settings.

use refold_protocol::{ChangeKind, Movement, Settings};

use crate::totals::Span;

/// What an id's highest revision comes to at some commit.
#[derive(Clone, Copy, Debug)]
pub enum Authority<'a> {
    /// It is cancelled, or has no record yet.
    Nothing,
    Applying(&'a Movement),
    Conflict,
}

/// For an id whose highest revision gained a record between `then` and `now`. `None` if the same content applies.
pub fn movement_change(then: Authority, now: Authority) -> Option<ChangeKind> {
    match (then, now) {
        (_, Authority::Conflict) => Some(ChangeKind::Conflict),
        (Authority::Conflict, _) => Some(ChangeKind::Resolved),
        (Authority::Nothing, Authority::Nothing) => None,
        (Authority::Nothing, Authority::Applying(_)) => Some(ChangeKind::Added),
        (Authority::Applying(_), Authority::Nothing) => Some(ChangeKind::Cancelled),
        (Authority::Applying(then), Authority::Applying(now)) => {
            (then.content() != now.content()).then_some(ChangeKind::Amended)
        }
    }
}

/// Whether two settings differ on any day of a span. The opening stock bears on every day.
pub fn settings_differ(then: &Settings, now: &Settings, span: Span) -> bool {
    let dated = |settings: &Settings| {
        let within = settings.threshold_changes.iter().filter(|change| span.days().contains(&change.from));
        Vec::from_iter(within.copied())
    };
    then.opening != now.opening
        || then.threshold_on(span.first) != now.threshold_on(span.first)
        || dated(then) != dated(now)
}
