//! The ruled lines and the footers of a printed list.

use crate::grid::Line;

pub(super) fn is_rule(line: &Line) -> bool {
    let is_drawn = |c: char| "-=+_|:~ \x0c".contains(c) || ('─'..='╿').contains(&c);
    let mut texts = line.cells.iter().map(|(_, cell)| cell.as_str());
    texts.clone().all(|text| text.chars().all(is_drawn)) && texts.any(|text| text.chars().count() >= 2)
}

/// Such as `(2 rows)`, `2 rows selected.`, `Page 1 of 3` or `*** End of report ***`.
pub(super) fn is_footer(text: &str) -> bool {
    const COUNTING: &str = "row rows record records line lines selected affected returned page of in set sec s no \
        zeile zeilen seite von ligne lignes fila filas";
    const OPENINGS: [&str; 5] = ["end of ", "printed ", "generated ", "time: ", "completion time: "];
    let text = text.trim_start_matches(|c: char| !c.is_alphanumeric()).to_lowercase();
    let words: Vec<_> = text.split(|c: char| !c.is_alphabetic()).filter(|word| !word.is_empty()).collect();
    let only_counts = words.iter().all(|word| COUNTING.split(' ').any(|known| known == *word));
    let is_count = only_counts && words.iter().any(|word| word.len() > 2) && text.contains(' ');
    is_count || OPENINGS.iter().any(|opening| text.starts_with(opening))
}
