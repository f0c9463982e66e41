//! What a spreadsheet shows for a number under a format such as `00000` or `000-0000`.

enum Part {
    /// `0` shows a zero where the number has no digit, and `#` shows nothing.
    Digit {
        pads: bool,
    },
    Literal(char),
}

/// `None` where that depends on the reader's language, or is not the whole number.
pub(super) fn shown(value: &str, format: &str) -> Option<String> {
    let sections: Vec<_> = format.split(';').collect();
    let section = if value == "0" { sections.get(2).unwrap_or(&sections[0]) } else { sections[0] };
    if section.rsplit(']').next().is_some_and(|rest| rest.eq_ignore_ascii_case("general")) {
        return Some(value.into());
    }
    if !value.bytes().all(|byte| byte.is_ascii_digit()) {
        return None;
    }
    let parts = parse(section, value.len() > 3)?;
    let first_digit = parts.iter().position(|part| matches!(part, Part::Digit { .. }))?;

    // Digits fill the mask from the right, and its first place takes all that are left.
    let mut digits = value.trim_start_matches('0').chars().rev();
    let mut reversed = Vec::new();
    for (place, part) in parts.iter().enumerate().rev() {
        match part {
            Part::Digit { pads } => reversed.extend(digits.next().or(pads.then_some('0'))),
            Part::Literal(literal) => reversed.push(*literal),
        }
        if place == first_digit {
            reversed.extend(digits.by_ref());
        }
    }
    Some(reversed.into_iter().rev().collect())
}

fn parse(section: &str, has_thousands: bool) -> Option<Vec<Part>> {
    let mut parts = Vec::new();
    let mut chars = section.chars();
    while let Some(next) = chars.next() {
        match next {
            '0' | '#' => parts.push(Part::Digit { pads: next == '0' }),
            '\\' => parts.push(Part::Literal(chars.next()?)),
            '"' => parts.extend(chars.by_ref().take_while(|c| *c != '"').map(Part::Literal)),
            '-' | ' ' | '(' | ')' | '+' | ':' => parts.push(Part::Literal(next)),
            // Room as wide as the next character, or filled with it.
            '_' | '*' => _ = chars.next(),
            ',' if !has_thousands && chars.as_str().starts_with('#') => {}
            '[' => {
                let bracket: String = chars.by_ref().take_while(|c| *c != ']').collect();
                let is_locale_or_colour = bracket.starts_with("$-") || bracket.chars().all(char::is_alphabetic);
                is_locale_or_colour.then_some(())?;
            }
            _ => return None,
        }
    }
    Some(parts)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mask_of_digits_is_filled_from_the_right() {
        for (value, format, expected) in [
            ("123", "00000", "00123"),
            ("123", "00000;-00000", "00123"),
            ("123", "[$-409]00000", "00123"),
            ("1234567", "00000", "1234567"),
            ("120045", r"000\-0000", "012-0045"),
            ("7", "\"SKU-\"000", "SKU-007"),
            ("123", "#,##0_)", "123"),
            ("1.5", "[$-409]General", "1.5"),
        ] {
            assert_eq!(shown(value, format).as_deref(), Some(expected), "{format}");
        }
    }

    #[test]
    fn other_formats_have_no_one_reading() {
        for (value, format) in
            [("1234", "#,##0"), ("12", "0.00"), ("1.5", "0"), ("5", "0%"), ("5", "[<=9]00;0"), ("-5", "00")]
        {
            assert_eq!(shown(value, format), None, "{value} {format}");
        }
    }
}
