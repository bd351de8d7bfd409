//! Numbers and units as `ncu` prints them: in the user's locale, and scaled row by row.

/// A cell that is made like a number.
pub(super) struct Printed<'a> {
    sign: &'a str,
    /// The digits, with the marks among them.
    body: &'a str,
    exponent: Option<i32>,
}

fn is_point_or_comma(letter: char) -> bool {
    matches!(letter, '.' | ',')
}

/// Spaces of any width and apostrophes only ever group digits.
fn is_spacer(letter: char) -> bool {
    letter.is_whitespace() || matches!(letter, '\'' | '\u{2019}')
}

impl<'a> Printed<'a> {
    /// `None` for `n/a` and other text.
    pub fn parse(cell: &'a str) -> Option<Self> {
        // A metric with a value per instance is followed by their number, or by the values.
        let cell = cell.split(['{', '(']).next()?.trim();
        let (number, exponent) = match cell.split_once(['e', 'E']) {
            Some((number, exponent)) => (number, Some(exponent.parse::<i16>().ok()?.into())),
            None => (cell, None),
        };
        let (sign, body) = number.split_at(usize::from(number.starts_with(['-', '+'])));
        let is_part = |letter: char| {
            letter.is_ascii_digit() || is_point_or_comma(letter) || is_spacer(letter)
        };
        let is_number =
            body.chars().all(is_part) && body.ends_with(|last: char| last.is_ascii_digit());
        is_number.then_some(Self { sign, body, exponent })
    }

    /// The decimal mark, if this number makes sense with only one of the two.
    pub fn telling_mark(&self) -> Option<char> {
        match ['.', ','].map(|mark| self.value(Some(mark), 0).is_some()) {
            [true, false] => Some('.'),
            [false, true] => Some(','),
            _ => None,
        }
    }

    /// The value times 10 to the power `scale`. Without a decimal `mark`, both marks group. `None`
    /// if the marks do not stand where they could.
    pub fn value(&self, mark: Option<char>, scale: i32) -> Option<f64> {
        let split = mark.and_then(|mark| self.body.split_once(mark));
        let (whole, fraction) = split.unwrap_or((self.body, ""));
        if fraction.contains(is_point_or_comma)
            || whole.contains(is_point_or_comma) && !self.can_group(whole)
        {
            return None;
        }
        let digits = |text: &'a str| text.chars().filter(char::is_ascii_digit);
        let mut plain = String::with_capacity(self.body.len() + 8);
        plain.extend(self.sign.chars().chain(digits(whole)).chain(['.']).chain(digits(fraction)));
        // Scaling the digits, not the float, keeps 111.81 us at 111810 ns.
        match self.exponent.unwrap_or(0) + scale {
            0 => plain.parse().ok(),
            exponent => format!("{plain}e{exponent}").parse().ok(),
        }
    }

    /// Whether the marks in `whole` stand as marks for thousands do. In India, all groups but the
    /// last have two digits.
    fn can_group(&self, whole: &str) -> bool {
        let mut groups = whole.split(is_point_or_comma);
        let (first, last) =
            (groups.next().unwrap_or_default(), groups.next_back().unwrap_or_default());
        self.exponent.is_none()
            && !(whole.contains('.') && whole.contains(',') || whole.contains(is_spacer))
            && (1..=3).contains(&first.len())
            && !first.starts_with('0')
            && last.len() == 3
            && groups.all(|group| matches!(group.len(), 2 | 3))
    }
}

/// The power of 10 that takes a value to base units: ns, bytes, and per second.
pub(super) fn scale_of(unit: &str) -> i32 {
    let unit = unit.to_ascii_lowercase();
    let (above, below) = unit.split_once('/').unwrap_or((&unit, ""));
    let scale = |word: &str, second: i32| match word.trim() {
        "ns" | "nsecond" => second - 9,
        "us" | "\u{b5}s" | "usecond" => second - 6,
        "ms" | "msecond" => second - 3,
        "s" | "second" => second,
        word => {
            let prefix = word.strip_suffix("byte").or(word.strip_suffix("hz"));
            let place = ["k", "m", "g", "t", "p"].iter().position(|&known| Some(known) == prefix);
            place.map_or(0, |place| 3 * (place as i32 + 1))
        }
    };
    scale(above, 9) - scale(below, 0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_number_tells_its_decimal_mark_only_beyond_doubt() {
        for (cell, mark) in [
            ("117.344", None),
            ("122", None),
            ("12.4.1", None),
            ("65,77", Some(',')),
            ("0.125", Some('.')),
            ("1234,567", Some(',')),
            ("1\u{202f}234,567", Some(',')),
            ("27.595.520", Some(',')),
            ("1,23,456", Some('.')),
            ("-9,495.42", Some('.')),
            ("1.234E+10", Some('.')),
        ] {
            assert_eq!(Printed::parse(cell).unwrap().telling_mark(), mark, "{cell}");
        }
    }

    #[test]
    fn values_come_to_base_units() {
        for (cell, mark, unit, expected) in [
            ("111.81", Some('.'), "us", Some(111_810.0)),
            ("117.344", None, "ns", Some(117_344.0)),
            ("1,5", Some(','), "cycle/nsecond", Some(1.5e9)),
            ("345.14", Some('.'), "Gbyte/second", Some(345.14e9)),
            ("1'280", None, "Kbyte/cycle", Some(1_280_000.0)),
            ("2", None, "second", Some(2e9)),
            ("48,000 {17}", Some('.'), "inst", Some(48_000.0)),
            ("65,77", Some('.'), "%", None),
            ("n/a", None, "", None),
        ] {
            let value = Printed::parse(cell).and_then(|it| it.value(mark, scale_of(unit)));
            assert_eq!(value, expected, "{cell} {unit}");
        }
    }
}
