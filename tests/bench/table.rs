//! Collects each round's figures, and prints their medians as Markdown.

use std::time::Duration;

#[derive(Clone, Copy)]
pub enum Target {
    AtLeast(f64),
    AtMost(f64),
    /// Shown for comparison.
    None,
}

struct Row {
    work: String,
    against: String,
    unit: &'static str,
    target: Target,
    ours: Vec<f64>,
    theirs: Vec<f64>,
}

#[derive(Default)]
pub struct Table {
    rows: Vec<Row>,
    figures: Vec<(String, &'static str, Vec<f64>)>,
    peaks_mb: Vec<(String, f64)>,
    pub notes: Vec<String>,
}

pub fn quantile(values: &[f64], share: f64) -> f64 {
    let mut values = values.to_vec();
    values.sort_by(f64::total_cmp);
    values[((values.len() as f64 * share) as usize).min(values.len() - 1)]
}

pub fn median(values: &[f64]) -> f64 {
    quantile(values, 0.5)
}

pub fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len() as f64
}

pub fn ms(duration: Duration) -> f64 {
    duration.as_secs_f64() * 1e3
}

pub fn shown(value: f64) -> String {
    match value {
        100.0.. => indicatif::HumanCount(value.round() as u64).to_string(),
        10.0.. => format!("{value:.1}"),
        _ => format!("{value:.2}"),
    }
}

fn shown_ratio(ratio: f64) -> String {
    if ratio > 0.0 && ratio < 0.1 { format!("1/{:.0}", 1.0 / ratio) } else { format!("{ratio:.2}") }
}

impl Table {
    /// One round of one comparison.
    pub fn compare(&mut self, work: &str, against: &str, unit: &'static str, target: Target, ours: f64, theirs: f64) {
        eprintln!("  {work}: {} against {} {unit}, {}", shown(ours), shown(theirs), shown_ratio(ours / theirs));
        if !self.rows.iter().any(|row| row.work == work) {
            self.rows.push(Row {
                work: work.into(),
                against: against.into(),
                unit,
                target,
                ours: vec![],
                theirs: vec![],
            });
        }
        let row = self.rows.iter_mut().find(|row| row.work == work).unwrap();
        row.ours.push(ours);
        row.theirs.push(theirs);
    }

    /// One round of a figure that stands alone.
    pub fn figure(&mut self, name: &str, unit: &'static str, value: f64) {
        match self.figures.iter_mut().find(|(known, ..)| known == name) {
            Some((.., values)) => values.push(value),
            None => self.figures.push((name.into(), unit, vec![value])),
        }
    }

    /// Keeps the highest.
    pub fn peak(&mut self, name: &str, mb: f64) {
        match self.peaks_mb.iter_mut().find(|(known, _)| known == name) {
            Some((_, peak)) => *peak = peak.max(mb),
            None => self.peaks_mb.push((name.into(), mb)),
        }
    }

    pub fn print(&self, hardware: &str) {
        println!("{hardware}\n\n| Work | Refold | Against | | Ratio | Target |\n|---|--:|---|--:|--:|---|");
        for Row { work, against, unit, target, ours, theirs } in &self.rows {
            let (ours, theirs) = (median(ours), median(theirs));
            let (ratio, verdict) = (ours / theirs, |is_met| if is_met { "met" } else { "**missed**" });
            let target = match *target {
                Target::AtLeast(least) => format!("≥ {least:.2}, {}", verdict(ratio >= least)),
                Target::AtMost(most) => format!("≤ {}, {}", shown_ratio(most), verdict(ratio <= most)),
                Target::None => "none".into(),
            };
            println!(
                "| {work} | {} {unit} | {against} | {} {unit} | {} | {target} |",
                shown(ours),
                shown(theirs),
                shown_ratio(ratio)
            );
        }
        println!("\n| Figure | |\n|---|--:|");
        self.figures.iter().for_each(|(name, unit, values)| println!("| {name} | {} {unit} |", shown(median(values))));
        self.peaks_mb.iter().for_each(|(name, mb)| println!("| Peak memory, {name} | {mb:.0} MB |"));
        self.notes.iter().for_each(|note| println!("\n{note}"));
    }
}
