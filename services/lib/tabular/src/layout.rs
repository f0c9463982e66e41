//! Which columns hold which fields.

use crate::fields::{Kind, essence};
use crate::header::Header;
use crate::{FileError, Options, Subject, currency, quoted, suggest};

/// One field, and where its value comes from.
#[derive(Clone, Debug)]
pub(crate) struct Feed {
    pub field: &'static str,
    pub kind: Kind,
    /// Empty for a constant.
    pub columns: Vec<usize>,
    pub constant: Option<String>,
    /// The source's own words, and what stands in their place.
    pub mappings: Vec<(String, String)>,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Layout {
    pub headers: Vec<String>,
    pub feeds: Vec<Feed>,
    /// A column, and a value in it that leaves a row out.
    pub skips: Vec<(usize, String)>,
}

impl Layout {
    /// For a table with one header, which must have every field that a row needs.
    pub fn under(header: &Header, options: &Options) -> Result<Self, FileError> {
        let at_header = |fault| FileError::at(header.line.number, fault);
        let layout = Self::new(header.line.texts(), options, false).map_err(at_header)?;
        let missing = layout.missing(options.subject);
        if missing.is_empty() {
            return Ok(layout);
        }
        let fault = format!(
            "no column for {}; the headers are {}. Map one with --column FIELD=HEADER, or give --set FIELD=VALUE",
            missing.join(", "),
            listed(&layout.headers),
        );
        Err(FileError { suggested_flags: layout.suggested_flags(options.subject), ..at_header(fault) })
    }

    /// With `sparse`, as in JSON, a named header may be absent.
    pub fn new(headers: Vec<String>, options: &Options, sparse: bool) -> Result<Self, String> {
        let finder = Finder { essences: headers.iter().map(|header| essence(header)).collect(), headers: &headers };
        let mut feeds = Vec::new();
        for field in options.subject.nameable_fields().filter(|field| options.reads(field)) {
            let kind = Kind::of(field);
            let mut constant = options.constant_of(field).map(str::to_owned);
            let is_given_by_flows = options.has_flows() && matches!(field, "type" | "quantity");
            let columns = match options.column_of(field) {
                Some(spec) if sparse => finder.joined(spec).unwrap_or_default(),
                Some(spec) => finder.joined(spec)?,
                None if constant.is_some() || is_given_by_flows || matches!(field, "in" | "out") => Vec::new(),
                None if kind == Kind::Price => Vec::from_iter(finder.price(field, options)?),
                None => Vec::from_iter(finder.find(field)?),
            };
            if kind == Kind::Price && columns.len() > 1 {
                return Err(format!("{field} cannot be joined from several columns"));
            }
            if kind == Kind::Number && columns.len() > 1 {
                return Err(format!(
                    "{field} cannot be joined from several columns; for receipts and issues in a column each, \
                     give --column in=HEADER --column out=HEADER"
                ));
            }
            if field == "type" && columns.is_empty() {
                constant.get_or_insert_with(|| "adjustment".into());
            }
            if constant.is_some() || !columns.is_empty() {
                let mappings = options.mappings.iter().filter(|mapping| essence(&mapping.field) == essence(field));
                let mappings = mappings.map(|mapping| (mapping.from.trim().to_owned(), mapping.to.clone())).collect();
                feeds.push(Feed { field, kind, columns, constant, mappings });
            }
        }

        let mut skips = Vec::new();
        for (header, value) in &options.skips {
            let column = if sparse { finder.find(header)? } else { Some(finder.require(header)?) };
            skips.extend(column.map(|column| (column, value.trim().to_lowercase())));
        }
        Ok(Self { headers, feeds, skips })
    }

    pub fn feed(&self, field: &str) -> Option<&Feed> {
        self.feeds.iter().find(|feed| feed.field == field)
    }

    /// Empty if the field is a constant, or has no value.
    pub fn columns_of(&self, field: &str) -> &[usize] {
        self.feed(field).map_or(&[], |feed| &feed.columns)
    }

    pub fn is_used(&self, column: usize) -> bool {
        self.feeds.iter().any(|feed| feed.columns.contains(&column))
    }

    /// The fields that every row needs and that nothing supplies.
    pub fn missing(&self, subject: Subject) -> Vec<&'static str> {
        let has = |field: &str| self.feed(field).is_some();
        let has_quantity = has("quantity") || has("in") || has("out");
        // A list of cancels needs no more than its ids.
        let is_typed = self.feed("type").is_some_and(|feed| feed.constant.as_deref() != Some("adjustment"));
        let needed: &[&str] = match subject {
            Subject::Keys => &["item", "location"],
            Subject::Items if has("method") || has("revaluations") => &["item"],
            Subject::Items => &["item", "unit_cost"],
            Subject::Balances => subject.fields(),
            Subject::Lines => &["document", "item", "location", "occurred_at", "quantity"],
            Subject::Movements if has("revision") && is_typed && !has("item") && !has_quantity => &["id"],
            Subject::Movements => &["id", "item", "location", "occurred_at", "quantity"],
        };
        needed.iter().copied().filter(|field| if *field == "quantity" { !has_quantity } else { !has(field) }).collect()
    }

    /// The flags that would probably supply what is missing, if anything is.
    pub fn suggested_flags(&self, subject: Subject) -> Vec<String> {
        let mut missing = self.missing(subject);
        if missing.is_empty() {
            return Vec::new();
        }
        if self.columns_of("type").is_empty() {
            missing.push("type");
        }
        suggest::flags(&missing, self.unused().map(String::as_str).collect(), subject)
    }

    pub fn unused(&self) -> impl Iterator<Item = &String> {
        let headers = self.headers.iter().enumerate();
        headers.filter(|(column, header)| !header.is_empty() && !self.is_used(*column)).map(|(_, header)| header)
    }

    /// The header, or headers, behind a field.
    pub fn header_of(&self, field: &str) -> Option<String> {
        let headers: Vec<_> = self.columns_of(field).iter().map(|column| &*self.headers[*column]).collect();
        (!headers.is_empty()).then(|| headers.join("+"))
    }
}

struct Finder<'a> {
    headers: &'a [String],
    essences: Vec<String>,
}

impl Finder<'_> {
    /// The one column with this header.
    fn find(&self, wanted: &str) -> Result<Option<usize>, String> {
        let essential = essence(wanted);
        let columns = 0..self.headers.len();
        let mut found: Vec<_> = columns.clone().filter(|column| self.headers[*column] == wanted.trim()).collect();
        if found.is_empty() && !essential.is_empty() {
            found.extend(columns.filter(|column| self.essences[*column] == essential));
        }
        match *found {
            [one, other, ..] => Err(format!("columns {} and {} are both headed {wanted:?}", one + 1, other + 1)),
            _ => Ok(found.first().copied()),
        }
    }

    /// The column with a price's own name, unless the user has given it to another field, as with
    /// `--column unit_cost=Cost`, or its header has a sign that is not the ledger's currency's.
    fn price(&self, field: &str, options: &Options) -> Result<Option<usize>, String> {
        let Some(column) = self.find(field)? else { return Ok(None) };
        let is_taken = options.columns.iter().any(|(_, spec)| self.joined(spec).is_ok_and(|of| of.contains(&column)));
        let is_foreign = currency::has_foreign_sign(&self.headers[column], options);
        Ok((!is_taken && !is_foreign).then_some(column))
    }

    fn require(&self, wanted: &str) -> Result<usize, String> {
        let missing = || format!("no column is headed {wanted:?}; the headers are {}", listed(self.headers));
        self.find(wanted)?.ok_or_else(missing)
    }

    /// The columns of `A` or `A+B`. A header may hold a `+` itself.
    fn joined(&self, spec: &str) -> Result<Vec<usize>, String> {
        let is_one = self.headers.iter().any(|header| header == spec);
        let parts = if is_one { vec![spec] } else { spec.split('+').collect() };
        parts.into_iter().map(|header| self.require(header)).collect()
    }
}

fn listed(headers: &[String]) -> String {
    let named = headers.iter().filter(|header| !header.is_empty());
    format!("[{}]", named.take(100).map(|header| quoted(header)).collect::<Vec<_>>().join(", "))
}
