//! The careful path: rewrites one value, as real writers damage it, into valid JSON.
//! Valid text comes out as it went in.

use super::simd::Portable;
use super::{Json, MAX_DEPTH, scan};
use crate::problem::Code;

/// Why a value cannot be repaired.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum JsonError {
    /// The text ends first; more of it may complete the value.
    RanOut,
    Invalid,
    /// It is nested deeper than [`MAX_DEPTH`].
    TooDeep,
}

/// What a read found out about an object inside its value, or about the value itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Unknown,
    /// It is whole, but has no string `ph`.
    NoRecord,
    /// Read alone, it would fail with this error.
    Broken(JsonError),
}

/// A read goes on past [`MAX_DEPTH`], to learn which of the objects inside are too deep as well.
const MAX_EXPLORED_DEPTH: u32 = 4 * MAX_DEPTH;
/// A shorter object is as quickly read again as remembered.
const LEAST_REMEMBERED_BYTES: usize = 32;

/// A repaired value. Callers reuse the struct, which spares them an allocation.
#[derive(Default)]
pub struct Repaired {
    pub text: Vec<u8>,
    /// The code of each repair that was needed, once.
    pub repairs: Vec<Code>,
    /// Whether the value is an object with a string `ph`.
    pub has_phase: bool,
    /// By where the objects start. A read that fails leaves these too.
    pub verdicts: Vec<(u32, Verdict)>,
}

impl Repaired {
    /// Repairs the value that `input` starts with, and returns the value's length in `input`.
    pub fn read(&mut self, input: &[u8]) -> Result<usize, JsonError> {
        self.text.clear();
        self.repairs.clear();
        self.verdicts.clear();
        self.has_phase = false;
        let mut repairer = Repairer { input, at: 0, copied: 0, deepest: 0, out: self };
        let outcome = repairer.value(0);
        if repairer.deepest > MAX_DEPTH {
            // The caller will not try again with more text, which might complete those objects.
            self.verdicts.retain(|&(_, verdict)| verdict != Verdict::Broken(JsonError::RanOut));
            return Err(JsonError::TooDeep);
        }
        outcome?;
        repairer.replace(repairer.at, b"");
        Ok(repairer.at)
    }
}

struct Repairer<'a> {
    input: &'a [u8],
    at: usize,
    /// The input before this has gone to the output.
    copied: usize,
    /// The greatest depth since the innermost open array or object began.
    deepest: u32,
    out: &'a mut Repaired,
}

impl Repairer<'_> {
    fn note(&mut self, code: Code) {
        if !self.out.repairs.contains(&code) {
            self.out.repairs.push(code);
        }
    }

    /// Puts `new` in the place of the input from `start` to `self.at`.
    fn replace(&mut self, start: usize, new: &[u8]) {
        self.out.text.extend_from_slice(&self.input[self.copied..start]);
        self.out.text.extend_from_slice(new);
        self.copied = self.at;
    }

    /// The next byte that is not white space.
    #[inline]
    fn peek(&mut self) -> Result<u8, JsonError> {
        self.at = scan::skip_space(self.input, self.at);
        self.input.get(self.at).copied().ok_or(JsonError::RanOut)
    }

    #[inline]
    fn value(&mut self, depth: u32) -> Result<(), JsonError> {
        match self.peek()? {
            b'"' => self.string(),
            b'{' | b'[' if depth >= MAX_EXPLORED_DEPTH => Err(JsonError::TooDeep),
            open @ (b'{' | b'[') => self.container(open, depth + 1),
            b':' => Err(JsonError::Invalid),
            b',' | b']' | b'}' if depth == 0 => Err(JsonError::Invalid),
            _ => self.word(),
        }
    }

    fn container(&mut self, open: u8, depth: u32) -> Result<(), JsonError> {
        let (start, deepest_before) = (self.at, std::mem::replace(&mut self.deepest, depth));
        let outcome = self.items(open, depth);
        let verdict = match outcome {
            _ if self.deepest - depth >= MAX_DEPTH => Verdict::Broken(JsonError::TooDeep),
            Ok(true) | Err(JsonError::TooDeep) => Verdict::Unknown,
            Ok(false) => Verdict::NoRecord,
            Err(error) => Verdict::Broken(error),
        };
        let is_long =
            self.at - start >= LEAST_REMEMBERED_BYTES || outcome == Err(JsonError::RanOut);
        if open == b'{' && verdict != Verdict::Unknown && is_long {
            self.out.verdicts.extend(u32::try_from(start).map(|start| (start, verdict)));
        }
        self.deepest = self.deepest.max(deepest_before);
        outcome.map(|has_phase| self.out.has_phase = has_phase)
    }

    /// Returns whether it has a string `ph`.
    #[inline]
    fn items(&mut self, open: u8, depth: u32) -> Result<bool, JsonError> {
        let (close, mut has_phase) = (open + 2, false);
        self.at += 1;
        while self.peek()? != close {
            if open == b'{' && self.key()? {
                has_phase = self.peek()? == b'"';
            }
            self.value(depth)?;
            match self.peek()? {
                b',' => {
                    self.at += 1;
                    if scan::byte(self.input, scan::skip_space(self.input, self.at)) == close {
                        self.replace(self.at - 1, b"");
                        self.note(Code::Comma);
                    }
                }
                next if next == close => {}
                _ => return Err(JsonError::Invalid),
            }
        }
        self.at += 1;
        Ok(has_phase)
    }

    /// Returns whether it is `ph`.
    fn key(&mut self) -> Result<bool, JsonError> {
        if self.peek()? != b'"' {
            return Err(JsonError::Invalid);
        }
        let start = self.at;
        self.string()?;
        let key = Json(&self.input[start..self.at]);
        let is_phase =
            key.0 == b"\"ph\"" || matches!(key.0.len(), 9 | 14) && *key.bytes() == *b"ph";
        if self.peek()? != b':' {
            return Err(JsonError::Invalid);
        }
        self.at += 1;
        Ok(is_phase)
    }

    /// A number, a literal, a bare word or nothing at all.
    #[inline]
    fn word(&mut self) -> Result<(), JsonError> {
        let (start, rest) = (self.at, &self.input[self.at..]);
        let ends_word = |&byte: &u8| {
            scan::is_space(byte) || matches!(byte, b',' | b':' | b'[' | b']' | b'{' | b'}' | b'"')
        };
        let word = &rest[..rest.iter().position(ends_word).ok_or(JsonError::RanOut)?];
        self.at += word.len();
        if scan::scalar(Portable, word, 0, &mut false) != Some(word.len()) {
            self.replace(start, b"null");
            self.note(Code::BadValue);
        }
        Ok(())
    }

    #[inline]
    fn string(&mut self) -> Result<(), JsonError> {
        let end = scan::string(Portable, self.input, self.at, &mut false);
        self.at = end.map_or_else(|| self.repair_string(), Ok)?;
        Ok(())
    }

    /// Returns the place after the string.
    fn repair_string(&mut self) -> Result<usize, JsonError> {
        let start = self.at + 1;
        let mut end = start;
        let mut escapes_hold = true;
        loop {
            let rest = self.input.get(end..).ok_or(JsonError::RanOut)?;
            end += memchr::memchr2(b'"', b'\\', rest).ok_or(JsonError::RanOut)?;
            let stop = &self.input[end..];
            if stop[0] == b'"' {
                break;
            }
            escapes_hold &= scan::escape(stop).is_some() || scan::code_unit(stop).is_some();
            end += 2;
        }
        self.note(Code::BadString);
        self.replace(self.at, b"");
        write_string(
            &String::from_utf8_lossy(&self.input[start..end]),
            escapes_hold,
            &mut self.out.text,
        );
        self.copied = end + 1;
        Ok(end + 1)
    }
}

/// Unless `escapes_hold`, the writer did not escape at all: its backslashes are literal.
fn write_string(body: &str, escapes_hold: bool, out: &mut Vec<u8>) {
    out.push(b'"');
    let mut rest = body.as_bytes();
    while let Some(&first) = rest.first() {
        let (replacement, length): (&[u8], usize) = match first {
            b'\\' if escapes_hold => match scan::escape(rest) {
                Some((_, length)) => (&rest[..length], length),
                None => (b"\\ufffd", 6),
            },
            b'\\' if rest.get(1) == Some(&b'"') => (b"\\\"", 2),
            b'\\' => (b"\\\\", 1),
            ..b' ' => {
                let digit = b"0123456789abcdef"[usize::from(first % 16)];
                out.extend_from_slice(&[b'\\', b'u', b'0', b'0', b'0' + first / 16, digit]);
                (b"", 1)
            }
            _ => {
                let length = rest.iter().take_while(|&&byte| byte >= b' ' && byte != b'\\').count();
                (&rest[..length], length)
            }
        };
        out.extend_from_slice(replacement);
        rest = &rest[length..];
    }
    out.push(b'"');
}

#[cfg(test)]
mod tests {
    use super::*;

    fn repair(input: &[u8]) -> Result<(String, Vec<Code>), JsonError> {
        let mut repaired = Repaired::default();
        repaired.read(input)?;
        Ok((String::from_utf8(repaired.text).unwrap(), repaired.repairs))
    }

    #[test]
    fn damage_becomes_valid_text() {
        let cases: &[(&[u8], &str, Code)] = &[
            (
                br#"{"a":NaN,"b": ,"c":-Infinity}"#,
                r#"{"a":null,"b": null,"c":null}"#,
                Code::BadValue,
            ),
            (b"[01,1.,+2]", "[null,null,null]", Code::BadValue),
            (br#"{"a":[1, ],}"#, r#"{"a":[1 ]}"#, Code::Comma),
            (br#""C:\tools\x \"q\"""#, r#""C:\\tools\\x \"q\"""#, Code::BadString),
            (br#""\ud83d \ud83d\ude80\n""#, r#""\ufffd \ud83d\ude80\n""#, Code::BadString),
            (b"\"caf\xe9\t\"", "\"caf\u{fffd}\\u0009\"", Code::BadString),
        ];
        for (input, text, code) in cases {
            assert_eq!(repair(input), Ok((text.to_string(), vec![*code])));
        }
    }

    #[test]
    fn a_cut_value_differs_from_a_broken_one() {
        let whole = br#"{"a":[1.5,"x\u00e9",true],"b":{}}"#;
        for length in 0..whole.len() {
            assert_eq!(repair(&whole[..length]), Err(JsonError::RanOut));
        }
        for broken in [r#"{"a":"say "hi""}"#, r#"{"ts":146,5}"#, r#"{"a":[1}}"#, "{a:1}"] {
            assert_eq!(repair(broken.as_bytes()), Err(JsonError::Invalid));
        }
    }

    #[test]
    fn both_paths_stop_at_the_same_depth() {
        for (depth, accepted) in [(128, true), (129, false)] {
            let text = "[".repeat(depth) + &"]".repeat(depth);
            assert_eq!(repair(text.as_bytes()).is_ok(), accepted);
            assert_eq!(
                scan::value(Portable, text.as_bytes(), 0, 0, &mut false).is_some(),
                accepted
            );
        }
    }
}
