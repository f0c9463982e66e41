//! Finds the rows that two stray quotes have swallowed.

use crate::FileError;
use crate::fields::Kind;
use crate::grid::Line;
use crate::layout::Layout;

/// Two stray quotes on different lines make one well-formed cell of all between them. It shows in that the line was a
/// whole row before its line break, and that a later line of the cell has a figure wherever a row has one.
pub(super) fn refuse_swallowed_rows(line: &Line, layout: &Layout, delimiter: char) -> Result<(), FileError> {
    for (column, cell) in &line.cells {
        let text = cell.as_str();
        if !text.contains(['\r', '\n']) || !text.contains(delimiter) {
            continue;
        }
        let before = (0..*column).map(|column| line.text(column).replace(delimiter, " ") + &delimiter.to_string());
        let after = (column + 1..line.width).map(|column| format!("{delimiter}{}", line.text(column)));
        let unquoted: String = before.chain([text.to_owned()]).chain(after).collect();
        let mut rows = unquoted.split(['\r', '\n']).map(|text| looks_like_row(text, layout, delimiter));
        if rows.next() == Some(true) && rows.any(|is_row| is_row) {
            return Err(FileError::at(
                line.number,
                "a quote opens here and closes on a later line, so it would swallow rows; if this file's quotes are \
                 inch marks or ditto marks, give --quotes none, and if the cell really holds those lines, --quotes double",
            ));
        }
        break;
    }
    Ok(())
}

fn looks_like_row(text: &str, layout: &Layout, delimiter: char) -> bool {
    let cells: Vec<_> = text.split(delimiter).collect();
    let feeds = layout.feeds.iter().filter(|feed| matches!(feed.kind, Kind::Number | Kind::Date));
    let figures: Option<Vec<_>> = feeds.flat_map(|feed| &feed.columns).map(|column| cells.get(*column)).collect();
    let has_digit = |cell: &&&str| cell.contains(|c: char| c.is_ascii_digit());
    figures.is_some_and(|figures| {
        figures.iter().any(has_digit)
            && figures.iter().all(|cell| has_digit(cell) || !cell.contains(char::is_alphabetic))
    })
}
