//! Settles one convention, such as the order of a date, from all the values of a file.

use std::fmt::Display;

use crate::FileError;

/// A value that shows something, and its line.
type Witness = (u64, String);

pub(crate) struct Survey<C> {
    /// What is being settled, and the flag that says it outright.
    flag: &'static str,
    /// Each convention, and the first value that it cannot read while another can.
    conventions: Vec<(C, Option<Witness>)>,
    /// For each pair, the first value that they read differently.
    disagreements: Vec<(C, C, Witness)>,
}

impl<C: Copy + PartialEq + Display> Survey<C> {
    pub fn new(flag: &'static str, all: &[C], given: Option<C>) -> Self {
        let conventions = all.iter().filter(|one| given.is_none_or(|given| given == **one)).map(|one| (*one, None));
        Self { flag, conventions: conventions.collect(), disagreements: Vec::new() }
    }

    pub fn observe(&mut self, line: u64, text: &str, read: impl Fn(&str, C) -> Option<String>) {
        let readings: Vec<_> = self.conventions.iter().map(|(one, _)| (*one, read(text, *one))).collect();
        // A value that nothing can read is its own row's fault.
        if readings.iter().all(|(_, reading)| *reading == readings[0].1) {
            return;
        }
        let witness = || (line, text.chars().take(40).collect());
        for (place, (one, reading)) in readings.iter().enumerate() {
            if reading.is_none() {
                self.conventions[place].1.get_or_insert_with(witness);
            }
            for (other, _) in readings[place + 1..].iter().filter(|(_, other)| other != reading) {
                if !self.disagreements.iter().any(|known| (known.0, known.1) == (*one, *other)) {
                    self.disagreements.push((*one, *other, witness()));
                }
            }
        }
    }

    /// A value whose reading nothing in the file settles, so that only custom can.
    pub fn open_value(&self) -> Option<&Witness> {
        let fits = |one: &C| self.conventions.iter().any(|(known, against)| known == one && against.is_none());
        self.disagreements.iter().find(|(one, other, _)| fits(one) && fits(other)).map(|(.., witness)| witness)
    }

    /// The convention that reads every value, and whether it makes any difference. Where several do, and differ,
    /// `custom` may know which one a file with that value follows.
    pub fn settle(&self, custom: impl Fn(&str) -> Option<C>) -> Result<(C, bool), FileError> {
        let fitting: Vec<C> =
            self.conventions.iter().filter(|(_, against)| against.is_none()).map(|(one, _)| *one).collect();
        let open = self.disagreements.iter().find(|(one, other, _)| fitting.contains(one) && fitting.contains(other));
        match (fitting.first(), open) {
            (Some(only), None) => Ok((*only, !self.disagreements.is_empty())),
            (_, Some((one, other, (line, text)))) => {
                custom(text).filter(|usual| fitting.contains(usual)).map(|usual| (usual, true)).ok_or_else(|| {
                    FileError::at(
                        *line,
                        format!(
                            "{text:?} is ambiguous, and nothing else in the file settles it; give {} {one} or {other}",
                            self.flag
                        ),
                    )
                })
            }
            (None, None) => {
                let against = self.conventions.iter().filter_map(|(one, against)| Some((one, against.as_ref()?)));
                let reasons: Vec<_> = against
                    .clone()
                    .map(|(one, (line, text))| format!("{text:?} on line {line} is not {one}"))
                    .collect();
                let line = against.map(|(_, (line, _))| *line).max().unwrap_or(1);
                Err(FileError::at(
                    line,
                    format!("the file mixes spellings: {}; mend it, or give {}", reasons.join(", "), self.flag),
                ))
            }
        }
    }
}
