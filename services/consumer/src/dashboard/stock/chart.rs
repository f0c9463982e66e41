//! A key's daily closes as SVG. Horizontal places are percentages, so the chart fills any width and its text keeps
//! its size. Floats only place things: every figure that is shown is exact.

use std::fmt::Write;
use std::ops::RangeInclusive;

use itertools::Itertools;
use maud::{Markup, html};
use refold_protocol::{Day, Quantity};

use super::correction::Chosen;
use super::key_view::KeyView;
use crate::dashboard::show::or_dash;

const HEIGHT: f64 = 280.0;
/// Beyond this, dots would hide the line. The script's readout still reaches every day.
const MAX_DOTS: usize = 120;

type Point = (Day, Quantity);

struct Scale {
    first: Day,
    last: Day,
    low: f64,
    high: f64,
    /// Between grid lines.
    step: f64,
}

fn float(quantity: Quantity) -> f64 {
    quantity.billionths() as f64 / 1e9
}

impl Scale {
    /// It always shows zero, and ends on round numbers.
    fn new(first: Day, last: Day, values: impl Iterator<Item = Quantity>) -> Self {
        let (low, high) =
            values.map(float).fold((0.0_f64, 0.0_f64), |(low, high), value| (low.min(value), high.max(value)));
        let rough = if high > low { (high - low) / 5.0 } else { 1.0 };
        let power = 10_f64.powf(rough.log10().floor());
        let step =
            [1.0, 2.0, 5.0].into_iter().map(|times| times * power).find(|step| *step >= rough).unwrap_or(10.0 * power);
        Self { first, last, low: (low / step).floor() * step, high: (high / step + 0.25).ceil() * step, step }
    }

    /// A margin on each side leaves room for the close that carries in, and for the one that carries on.
    fn x(&self, day: Day) -> f64 {
        let span = f64::from(self.last.number() - self.first.number());
        let margin = (span * 0.015).max(0.5);
        (f64::from(day.number() - self.first.number()) + margin) / (span + 2.0 * margin) * 100.0
    }

    fn y(&self, value: f64) -> f64 {
        (self.high - value) / (self.high - self.low) * HEIGHT
    }

    /// A value holds until the next one, so the line steps. `None` leaves a gap.
    fn steps(
        &self,
        carried_in: Option<Quantity>,
        changes: impl Iterator<Item = (Day, Option<Quantity>)>,
        until: f64,
    ) -> String {
        let mut path = String::new();
        let mut is_drawing = false;
        for (x, value) in [(0.0, carried_in)]
            .into_iter()
            .chain(changes.map(|(day, value)| (self.x(day), value)))
            .chain([(until, None)])
        {
            let _ = match (is_drawing, value.map(|value| self.y(float(value)))) {
                (true, Some(y)) => write!(path, "H{x:.3}V{y:.1}"),
                (true, None) => write!(path, "H{x:.3}"),
                (false, Some(y)) => write!(path, "M{x:.3} {y:.1}"),
                (false, None) => Ok(()),
            };
            is_drawing = value.is_some();
        }
        path
    }

    fn axes(&self) -> Markup {
        let levels = (0..=((self.high - self.low) / self.step).round() as i32)
            .map(|line| self.low + f64::from(line) * self.step);
        let span = self.last.number() - self.first.number();
        let days = (0..=4).map(|part| self.first.plus(span * part / 4)).dedup().collect_vec();
        html! {
            @for level in levels {
                @let y = format!("{:.1}", self.y(level));
                line.grid.zero[level.abs() < self.step / 2.0] x1="0" x2="100%" y1=(y) y2=(y) {}
                text.level x="-8" y=(y) { (self.label(level)) }
            }
            @for (place, day) in days.iter().enumerate() {
                @let x = self.x(*day);
                text.date.wide[days.len() > 3 && place != 0 && place != days.len() - 1].start[x < 10.0].end[x > 90.0]
                    x=(format!("{x:.3}%")) y=(HEIGHT + 22.0) { (day) }
            }
        }
    }

    fn label(&self, level: f64) -> String {
        let size = self.high.max(-self.low);
        let (unit, suffix) = [(1e12, "T"), (1e9, "G"), (1e6, "M"), (1e3, "k")]
            .into_iter()
            .find(|(unit, _)| size >= unit * 10.0)
            .unwrap_or((1.0, ""));
        let places = (-(self.step / unit).log10().floor()).max(0.0) as usize;
        if level.abs() < self.step / 2.0 { "0".into() } else { format!("{:.places$}{suffix}", level / unit) }
    }
}

pub fn chart(view: &KeyView, correction: Option<&Chosen>, days: RangeInclusive<Day>, today: Day) -> Markup {
    let first = *days.start();
    let last = *days.end();
    let settings = &view.state.settings;
    let closes = view.timeline.balances.within(days.clone());
    let carried_in = view.close_on(first.plus(-1));
    let before = correction.map_or(&[][..], |correction| correction.before.balances.within(days.clone()));
    let before_carried_in = correction.map(|correction| correction.close_before(first.plus(-1)));
    let changes = settings.threshold_changes.iter().filter(|change| days.contains(&change.from));
    let thresholds = changes.map(|change| (change.from, change.threshold)).collect_vec();
    let first_threshold = settings.threshold_on(first.plus(-1));
    let raised = view.timeline.alerts.within(days.clone()).iter().map(|(day, figures)| (*day, figures.close, false));
    // A withdrawn alert stands where it stood.
    let withdrawn = view.withdrawn.alerts.range(days.clone());
    let withdrawn = withdrawn.map(|(day, close)| (*day, close.unwrap_or(view.close_on(*day)), true));
    let alerts = raised.merge(withdrawn).collect_vec();

    let values = (closes.iter().chain(before).map(|point| point.1).chain(alerts.iter().map(|alert| alert.1)))
        .chain(thresholds.iter().flat_map(|change| change.1))
        .chain([first_threshold, before_carried_in, Some(carried_in)].into_iter().flatten());
    let scale = Scale::new(first, last, values);
    let line = |points: &[Point], carried_in, until| {
        scale.steps(carried_in, points.iter().map(|(day, close)| (*day, Some(*close))), until)
    };
    // The faint line ends where the days begin that the key did not have then.
    let last_before = correction.and_then(|correction| correction.before.balances.days().last());
    let before_until = closes.iter().find(|(day, _)| Some(*day) > last_before).map_or(100.0, |(day, _)| scale.x(*day));
    let ahead_from = (today < last).then(|| if today < first { 0.0 } else { scale.x(today) });
    let place = |day, close| (format!("{:.3}%", scale.x(day)), format!("{:.1}", scale.y(float(close))));
    let radius = if closes.len() > 40 { 2.5 } else { 4.0 };
    let label = format!("Daily closes from {first} to {last}. Arrow keys step through them; a table follows.");

    html! {
        figure.chart.frozen[view.state.is_blocked()].dense[closes.len() > 800] {
            p #readout aria-live="polite" data-script {}
            svg #chart height=(HEIGHT) role="img" tabindex="0" aria-label=(label)
                data-points=(points(view, correction, &scale)) data-first=(first.number()) data-last=(last.number())
                data-margin=(format!("{:.4}", scale.x(first))) {
                @if let Some(x) = ahead_from {
                    rect.ahead x=(format!("{x:.3}%")) width=(format!("{:.3}%", 100.0 - x)) height=(HEIGHT) {}
                }
                (scale.axes())
                svg viewBox=(format!("0 0 100 {HEIGHT}")) preserveAspectRatio="none" height=(HEIGHT) {
                    path.threshold d=(scale.steps(first_threshold, thresholds.into_iter(), 100.0)) {}
                    @if correction.is_some() { path.before d=(line(before, before_carried_in, before_until)) {} }
                    path.closes d=(line(closes, Some(carried_in), 100.0)) {}
                }
                @for &(day, close) in closes.iter().filter(|_| closes.len() <= MAX_DOTS) {
                    @let (x, y) = place(day, close);
                    circle.close cx=(x) cy=(y) r=(radius) { title { (day) ": " (close) } }
                }
                @for (day, close, withdrawn) in alerts {
                    @let (x, y) = place(day, close);
                    svg.marker x=(x) y=(y) {
                        title { (day) ": alert at " (close) @if withdrawn { ", withdrawn" } }
                        (triangle(withdrawn))
                    }
                }
                circle #cursor data-script r="7" visibility="hidden" {}
            }
            figcaption { (legend(correction.is_some(), ahead_from.is_some())) }
        }
    }
}

/// It points up at the close from below.
fn triangle(withdrawn: bool) -> Markup {
    html! {
        path.alert.withdrawn[withdrawn] d="M0 7l7.5 13h-15z" {}
        @if withdrawn { path.strike d="M-11 19L11 10" {} }
    }
}

/// For the script: each day's number, height, close and notes. The day before the first gives what is carried in.
fn points(view: &KeyView, correction: Option<&Chosen>, scale: &Scale) -> String {
    let describe = |day: Day| {
        let close = view.close_on(day);
        let raised = view.timeline.alerts.on(day);
        let notes = [
            view.timeline.balances.on(day).is_none().then(|| " · carried".into()),
            correction.and_then(|correction| correction.replaced_close(day)).map(|before| format!(" · was {before}")),
            raised.map(|figures| format!(" · alert, below {}", or_dash(figures.threshold))),
            view.withdrawn.alerts.contains_key(&day).then(|| " · alert withdrawn".into()),
        ];
        format!("{}|{:.1}|{close}|{}", day.number(), scale.y(float(close)), notes.into_iter().flatten().join(""))
    };
    let days = view.days.range(scale.first..=scale.last).copied();
    std::iter::once(scale.first.plus(-1)).chain(days).map(describe).join(";")
}

fn legend(has_correction: bool, has_days_ahead: bool) -> Markup {
    let line = |class| html! { svg width="24" height="14" aria-hidden="true" { path class=(class) d="M0 7H24" {} } };
    let marker = |withdrawn| {
        html! { svg width="24" height="16" viewBox="-12 5 24 16" aria-hidden="true" { (triangle(withdrawn)) } }
    };
    html! {
        ul.legend {
            li { (line("closes")) "Close" }
            @if has_correction { li { (line("before")) "Before the correction" } }
            li { (line("threshold")) "Threshold" }
            li { (marker(false)) "Alert" }
            li { (marker(true)) "Withdrawn alert" }
            @if has_days_ahead {
                li { svg width="24" height="14" aria-hidden="true" { rect.ahead width="24" height="14" {} } "After today" }
            }
        }
        p.quiet {
            "Each point is the stock at the close of a day. A day without movements carries the last close forward."
        }
    }
}
