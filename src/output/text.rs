//! Text for people: the escapes that keep a trace's text plain text, and its layout.

use std::borrow::Cow;

use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use super::terminal_width;

/// A longer entry of a list has a line to itself.
const MOST_LEFT_WIDTH: usize = 36;

/// Characters that move the cursor, or reorder what is around them.
fn is_unprintable(character: char) -> bool {
    character.is_control() || matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// With control characters written as `\n` or `\u{1b}`.
pub fn printable(text: &str) -> Cow<'_, str> {
    if !text.contains(is_unprintable) {
        return text.into();
    }
    let shown = |character: char| {
        if is_unprintable(character) {
            character.escape_default().collect()
        } else {
            String::from(character)
        }
    };
    text.chars().map(shown).collect::<String>().into()
}

/// For HTML and SVG, in content and in attributes.
pub(crate) fn html(text: &str) -> String {
    printable(text)
        .replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;")
        .replace('"', "&quot;")
        .replace('\'', "&#39;")
}

pub(crate) fn markdown(text: &str) -> String {
    let text = printable(text);
    let mut escaped = String::with_capacity(text.len());
    for (at, character) in text.char_indices() {
        // Inside a word an underscore is no markup, and names are full of them.
        let is_in_word = || {
            text[..at].ends_with(char::is_alphanumeric)
                && text[at + 1..].starts_with(char::is_alphanumeric)
        };
        match character {
            '<' => escaped.push_str("&lt;"),
            '>' => escaped.push_str("&gt;"),
            '&' => escaped.push_str("&amp;"),
            '_' if is_in_word() => escaped.push('_'),
            '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '~' | '$' => {
                escaped.extend(['\\', character])
            }
            _ => escaped.push(character),
        }
    }
    escaped
}

/// At most `width` columns wide. The middle goes, as the ends of C++ names and paths say most.
pub(crate) fn shortened(text: &str, width: usize) -> Cow<'_, str> {
    if text.width() <= width {
        return text.into();
    }
    fn fitting(characters: impl Iterator<Item = char>, mut room: usize) -> usize {
        let fits = |character: &char| {
            room.checked_sub(character.width().unwrap_or(0)).map(|left| room = left).is_some()
        };
        characters.take_while(fits).map(char::len_utf8).sum()
    }
    let tail_width = width.saturating_sub(1) / 3;
    let head = fitting(text.chars(), width.saturating_sub(1) - tail_width);
    let tail = fitting(text.chars().rev(), tail_width);
    format!("{}…{}", &text[..head], &text[text.len() - tail..]).into()
}

/// `1 row`, `12,345 rows`.
pub(crate) fn counted(count: usize, noun: &str) -> String {
    let digits = count.to_string();
    let groups: Vec<_> = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).collect();
    format!("{} {noun}{}", groups.join(","), if count == 1 { "" } else { "s" })
}

/// For people: three decimals, or three significant digits where that is more.
pub(crate) fn rounded(value: f64) -> String {
    match value.abs() {
        size if size == 0.0 || (0.1..1e15).contains(&size) => format!("{value:.3}"),
        size if (1e-6..0.1).contains(&size) => {
            format!("{value:.0$}", (2.0 - size.log10().floor()) as usize)
        }
        _ => format!("{value:.3e}"),
    }
}

/// Breaks text to fit the terminal, for a place that starts `indent` columns in.
pub(crate) fn wrapped(text: &str, indent: usize) -> String {
    let width = terminal_width().min(120).saturating_sub(indent + 1).max(30);
    let mut lines: Vec<String> = Vec::new();
    for word in text.split_whitespace() {
        match lines.last_mut() {
            Some(line) if line.chars().count() + word.chars().count() < width => {
                *line += &format!(" {word}")
            }
            _ => lines.push(word.to_owned()),
        }
    }
    lines.join(&format!("\n{:indent$}", ""))
}

pub(crate) fn two_columns<A: AsRef<str>, B: AsRef<str>>(
    rows: impl Iterator<Item = (A, B)>,
) -> String {
    let rows: Vec<_> = rows.collect();
    let widths = rows.iter().map(|(left, _)| left.as_ref().chars().count());
    let width = widths.filter(|&width| width <= MOST_LEFT_WIDTH).max().unwrap_or(0);
    rows.iter()
        .map(|(left, right)| {
            let (left, right) = (left.as_ref(), wrapped(right.as_ref(), width + 4));
            let is_long = left.chars().count() > width;
            let gap = if is_long { format!("\n  {:width$}", "") } else { String::new() };
            format!("  {left:width$}{gap}  {right}").trim_end().to_owned() + "\n"
        })
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shortening_keeps_both_ends_within_the_width() {
        assert_eq!(shortened("std::vector<int>::push_back", 16), "std::vecto…_back");
        assert_eq!(shortened("描画描画描画", 7), "描画…画");
        assert_eq!(shortened("short", 5), "short");
    }

    #[test]
    fn markup_and_control_characters_stay_text() {
        assert_eq!(printable("a\x1b[31m\n"), "a\\u{1b}[31m\\n");
        assert_eq!(markdown("a_b|<i>*_x"), "a_b\\|&lt;i&gt;\\*\\_x");
        assert_eq!(html("<a href='x'>&"), "&lt;a href=&#39;x&#39;&gt;&amp;");
    }
}
