//! What follows a failed delivery.

use std::time::Duration;

use refold_api::relay::SubscriptionState;

use crate::options::RelayOptions;

const LONGEST_WAIT: Duration = Duration::from_secs(300);
/// People are waiting for the view, and its consumer is ours to bother.
const LONGEST_VIEW_WAIT: Duration = Duration::from_secs(4);
const LONGEST_RETRY_AFTER: Duration = Duration::from_secs(24 * 60 * 60);

#[derive(Clone, Copy, Debug, Default)]
pub struct Failed {
    pub is_view: bool,
    /// Failures before this one, in a row.
    pub earlier: u32,
    pub failing_for: Duration,
    pub status: Option<u16>,
    pub retry_after: Option<Duration>,
}

impl Failed {
    /// The state in which the subscription stops, if it does. `view` never gives up.
    pub fn gives_up(&self, options: &RelayOptions) -> Option<SubscriptionState> {
        match self.status {
            _ if self.is_view => None,
            Some(410) => Some(SubscriptionState::Disabled),
            _ => (self.failing_for >= options.park_after).then_some(SubscriptionState::Parked),
        }
    }

    /// `jitter` is from 0 to 1, and spreads the wait over a quarter either way.
    pub fn wait(&self, options: &RelayOptions, jitter: f64) -> Duration {
        let (first, longest) = match self.is_view {
            true => (options.retry_after / 4, LONGEST_VIEW_WAIT),
            false => (options.retry_after, LONGEST_WAIT),
        };
        let doubled = first.saturating_mul(1 << self.earlier.min(30)).min(longest);
        doubled.mul_f64(0.75 + jitter / 2.0).max(self.retry_after.unwrap_or_default().min(LONGEST_RETRY_AFTER))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn options() -> RelayOptions {
        let (retry_after, park_after) = (Duration::from_secs(1), Duration::from_secs(1000));
        RelayOptions { allow_target: vec![], ca_file: None, delivery_timeout: retry_after, retry_after, park_after }
    }

    #[test]
    fn waits_double_from_a_second_up_to_five_minutes() {
        let wait = |earlier, jitter| Failed { earlier, ..Failed::default() }.wait(&options(), jitter).as_secs_f64();
        assert_eq!([0, 1, 2, 8, 9, u32::MAX].map(|earlier| wait(earlier, 0.5)), [1.0, 2.0, 4.0, 256.0, 300.0, 300.0]);
        assert_eq!([wait(0, 0.0), wait(0, 1.0)], [0.75, 1.25]);
    }

    #[test]
    fn retry_after_lengthens_a_wait_up_to_a_day() {
        for (asked, waited) in [(0, 1), (90, 90), (u64::MAX, 86_400)] {
            let failed = Failed { retry_after: Some(Duration::from_secs(asked)), ..Failed::default() };
            assert_eq!(failed.wait(&options(), 0.5), Duration::from_secs(waited));
        }
    }

    #[test]
    fn only_users_subscriptions_give_up() {
        let gone = Failed { status: Some(410), ..Failed::default() };
        let weary = Failed { failing_for: Duration::from_secs(1000), ..Failed::default() };
        assert_eq!(gone.gives_up(&options()), Some(SubscriptionState::Disabled));
        assert_eq!(weary.gives_up(&options()), Some(SubscriptionState::Parked));
        assert_eq!(Failed { status: Some(500), ..Failed::default() }.gives_up(&options()), None);
        assert_eq!([gone, weary].map(|failed| Failed { is_view: true, ..failed }.gives_up(&options())), [None, None]);
    }
}
