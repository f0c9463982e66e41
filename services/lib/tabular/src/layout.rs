//! Which columns hold which fields.

use crate::{Options, Subject};

/// Where one field's value comes from.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Origin {
    Columns(Vec<usize>),
    Constant(String),
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Layout {
    pub headers: Vec<String>,
    pub fields: Vec<(&'static str, Origin)>,
}

/// A header without its case, spacing and punctuation.
fn essence(header: &str) -> String {
    header.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

/// The one column with this header.
fn find(headers: &[String], wanted: &str) -> Result<Option<usize>, String> {
    let essential = essence(wanted);
    let alike = || (0..headers.len()).filter(|column| !essential.is_empty() && essence(&headers[*column]) == essential);
    let exact = || (0..headers.len()).filter(|column| headers[*column] == wanted.trim());
    let found: Vec<_> = if exact().count() > 0 { exact().collect() } else { alike().collect() };
    match *found {
        [one, other, ..] => Err(format!("columns {} and {} are both headed {wanted:?}", one + 1, other + 1)),
        _ => Ok(found.first().copied()),
    }
}

impl Options {
    /// Refuses a field that does not exist, or is given twice.
    pub fn check(&self) -> Result<(), String> {
        let named: Vec<_> = self.columns.iter().chain(&self.constants).map(|(field, _)| field).collect();
        for (place, field) in named.iter().enumerate() {
            if !self.subject.fields().iter().any(|known| essence(known) == essence(field)) {
                return Err(format!("{field:?} is not a field; they are {}", self.subject.fields().join(", ")));
            }
            if named[..place].iter().any(|earlier| essence(earlier) == essence(field)) {
                return Err(format!("the field {field} is given twice"));
            }
        }
        Ok(())
    }

    /// How many different wanted headers a row has.
    pub(crate) fn recognised(&self, headers: &[String]) -> usize {
        let mapped = self.columns.iter().flat_map(|(_, spec)| spec.split('+').chain([spec.as_str()]));
        let mut wanted: Vec<_> = self.subject.fields().iter().copied().chain(mapped).map(essence).collect();
        wanted.sort();
        wanted.dedup();
        let headers: Vec<_> = headers.iter().map(|header| essence(header)).collect();
        wanted.iter().filter(|wanted| !wanted.is_empty() && headers.contains(wanted)).count()
    }
}

impl Layout {
    /// With `sparse`, as in JSON, a mapped header may be absent.
    pub fn new(headers: Vec<String>, options: &Options, sparse: bool) -> Result<Self, String> {
        let given = |pairs: &[(String, String)], field| {
            pairs.iter().find(|pair| essence(&pair.0) == essence(field)).map(|pair| pair.1.clone())
        };
        let mut fields = Vec::new();
        for &field in options.subject.fields() {
            let origin = match (given(&options.constants, field), given(&options.columns, field)) {
                (Some(value), _) => Some(Origin::Constant(value)),
                (None, Some(spec)) => match mapped(&headers, &spec) {
                    Err(_) if sparse => None,
                    columns => Some(Origin::Columns(columns?)),
                },
                (None, None) => find(&headers, field)?.map(|column| Origin::Columns(vec![column])),
            };
            fields.extend(
                origin
                    .or_else(|| (field == "type").then(|| Origin::Constant("adjustment".into())))
                    .map(|origin| (field, origin)),
            );
        }
        Ok(Self { headers, fields })
    }

    /// The fields that every row needs and that nothing supplies.
    pub fn missing(&self, subject: Subject) -> Vec<&'static str> {
        let has = |field: &str| self.fields.iter().any(|(known, _)| *known == field);
        // A list of cancels needs no more than its ids.
        let may_be_cancels = has("revision") && !self.fields.contains(&("type", Origin::Constant("adjustment".into())));
        let needed: &[&str] = match subject {
            Subject::Keys => &["item", "location"],
            Subject::Balances => subject.fields(),
            Subject::Movements if may_be_cancels && !has("item") && !has("quantity") => &["id"],
            Subject::Movements => &["id", "item", "location", "occurred_at", "quantity"],
        };
        needed.iter().copied().filter(|field| !has(field)).collect()
    }

    pub fn unused(&self) -> impl Iterator<Item = &String> {
        let is_used = |column| {
            self.fields
                .iter()
                .any(|(_, origin)| matches!(origin, Origin::Columns(columns) if columns.contains(&column)))
        };
        self.headers
            .iter()
            .enumerate()
            .filter(move |(column, header)| !header.is_empty() && !is_used(*column))
            .map(|(_, header)| header)
    }

    /// The header, or headers, behind a field.
    pub fn header_of(&self, field: &str) -> Option<String> {
        match self.fields.iter().find(|(known, _)| *known == field)? {
            (_, Origin::Columns(columns)) => {
                Some(columns.iter().map(|column| &*self.headers[*column]).collect::<Vec<_>>().join("+"))
            }
            (_, Origin::Constant(_)) => None,
        }
    }
}

/// The columns of `A` or `A+B`. A header may hold a `+` itself.
fn mapped(headers: &[String], spec: &str) -> Result<Vec<usize>, String> {
    let missing = |header: &str| format!("no column is headed {header:?}; the headers are {headers:?}");
    let parts = if headers.iter().any(|header| header == spec) { vec![spec] } else { spec.split('+').collect() };
    parts.into_iter().map(|header| find(headers, header)?.ok_or_else(|| missing(header))).collect()
}
