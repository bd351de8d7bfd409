//! The fast path: strict JSON, checked and passed over without building anything.
//!
//! Each function takes the place at which its token starts and returns the place after it. `None`
//! means that the text is invalid or ends too soon; [`super::repair`] tells which.

use super::Json;
use super::MAX_DEPTH;
use super::simd::{CHUNK, Simd};

/// The byte at `at`, or 0, which no token accepts.
#[inline(always)]
pub fn byte(text: &[u8], at: usize) -> u8 {
    text.get(at).copied().unwrap_or(0)
}

#[inline(always)]
pub fn is_space(byte: u8) -> bool {
    matches!(byte, b' ' | b'\n' | b'\r' | b'\t')
}

#[inline(always)]
pub fn skip_space(text: &[u8], mut at: usize) -> usize {
    while byte(text, at) <= b' ' && is_space(byte(text, at)) {
        at += 1;
    }
    at
}

/// Sets `escaped` if the string has a backslash.
#[inline(always)]
pub fn string(simd: impl Simd, text: &[u8], at: usize, escaped: &mut bool) -> Option<usize> {
    let mut at = at + 1;
    loop {
        at = simd.string_stop(text, at);
        match byte(text, at) {
            b'"' => return Some(at + 1),
            b'\\' => {
                *escaped = true;
                // A Windows path has an escaped backslash for each folder.
                at += if byte(text, at + 1) == b'\\' { 2 } else { escape(&text[at..])?.1 };
            }
            0x80.. => at = beyond_ascii(text, at)?,
            _ => return None,
        }
    }
}

#[cold]
fn beyond_ascii(text: &[u8], at: usize) -> Option<usize> {
    let length = text[at..].iter().take_while(|byte| !byte.is_ascii()).count();
    simdutf8::basic::from_utf8(&text[at..at + length]).ok().map(|_| at + length)
}

/// The character and the length of the escape that `text` starts with; a surrogate pair is one.
pub fn escape(text: &[u8]) -> Option<(char, usize)> {
    let simple = match byte(text, 1) {
        byte @ (b'"' | b'\\' | b'/') => byte,
        b'b' => 8,
        b'f' => 12,
        b'n' => b'\n',
        b'r' => b'\r',
        b't' => b'\t',
        _ => {
            let first = code_unit(text)?;
            if let Some(character) = char::from_u32(first.into()) {
                return Some((character, 6));
            }
            let pair = [first, code_unit(&text[6..])?];
            return Some((char::decode_utf16(pair).next()?.ok()?, 12));
        }
    };
    Some((simple.into(), 2))
}

/// The value of the `\uXXXX` that `text` starts with.
pub fn code_unit(text: &[u8]) -> Option<u16> {
    let digits = text.strip_prefix(b"\\u")?.get(..4)?;
    digits
        .iter()
        .try_fold(0, |unit, &digit| Some(unit << 4 | char::from(digit).to_digit(16)? as u16))
}

/// The place after the digits at `at`, of which there must be one.
#[inline(always)]
fn digits(text: &[u8], start: usize) -> Option<usize> {
    const ONES: u64 = u64::from_ne_bytes([1; 8]);
    let mut at = start;
    while let Some(chunk) = text.get(at..).and_then(<[u8]>::first_chunk) {
        let values = u64::from_le_bytes(*chunk) ^ (ONES * 0x30);
        // Adding 118 carries any value above 9 into the top bit.
        let others = (values | values.wrapping_add(ONES * 118)) & (ONES * 0x80);
        if others != 0 {
            at += others.trailing_zeros() as usize / 8;
            return (at > start).then_some(at);
        }
        at += 8;
    }
    while byte(text, at).is_ascii_digit() {
        at += 1;
    }
    (at > start).then_some(at)
}

#[inline(always)]
pub fn number(text: &[u8], mut at: usize) -> Option<usize> {
    if byte(text, at) == b'-' {
        at += 1;
    }
    let start = at;
    at = digits(text, at)?;
    if (byte(text, start) == b'0') & (at > start + 1) {
        return None;
    }
    if byte(text, at) == b'.' {
        at = digits(text, at + 1)?;
    }
    if byte(text, at) | 0x20 == b'e' {
        at = digits(text, at + 1 + usize::from(matches!(byte(text, at + 1), b'+' | b'-')))?;
    }
    Some(at)
}

/// As [`number`], but `None` also for a sign, an exponent, or a number near the end of the text.
#[inline(always)]
pub fn short_number(simd: impl Simd, text: &[u8], at: usize) -> Option<usize> {
    let chunk: &[u8; CHUNK] = text.get(at..)?.first_chunk()?;
    let others = !simd.digits(chunk);
    let mut length = others.trailing_zeros() as usize;
    if length == 0 || chunk[0] == b'0' && length > 1 {
        return None;
    }
    if *chunk.get(length)? == b'.' {
        let point = length;
        length = (others & (others - 1)).trailing_zeros() as usize;
        if length == point + 1 {
            return None;
        }
    }
    (chunk.get(length)? | 0x20 != b'e').then_some(at + length)
}

/// Passes over any value but an array or an object.
#[inline(always)]
pub fn scalar(simd: impl Simd, text: &[u8], at: usize, escaped: &mut bool) -> Option<usize> {
    let first = byte(text, at);
    if first == b'"' {
        return string(simd, text, at, escaped);
    }
    if first <= b'9' {
        return number(text, at);
    }
    let word: &[u8] = match first {
        b'n' => b"null",
        b't' => b"true",
        _ => b"false",
    };
    text[at..].starts_with(word).then_some(at + word.len())
}

/// Passes over a key and its colon. Returns the key's end and the value's start.
#[inline(always)]
fn key(simd: impl Simd, text: &[u8], at: usize, escaped: &mut bool) -> Option<(usize, usize)> {
    if byte(text, at) != b'"' {
        return None;
    }
    let end = string(simd, text, at, escaped)?;
    let colon = skip_space(text, end);
    (byte(text, colon) == b':').then(|| (end, skip_space(text, colon + 1)))
}

/// Passes over any value that lies inside `depth` arrays and objects.
#[inline(always)]
pub fn value(
    simd: impl Simd,
    text: &[u8],
    at: usize,
    depth: u32,
    escaped: &mut bool,
) -> Option<usize> {
    if byte(text, at) | 0x20 == b'{' {
        simd.apart(
            #[inline(always)]
            move || container(simd, text, at, depth),
        )
    } else {
        scalar(simd, text, at, escaped)
    }
}

#[inline(always)]
fn container(simd: impl Simd, text: &[u8], mut at: usize, outer_depth: u32) -> Option<usize> {
    // A bit for each open bracket, the innermost lowest: set for an object.
    let mut objects = 0u128;
    let mut depth = outer_depth;
    loop {
        let first = byte(text, at);
        if first | 0x20 == b'{' {
            if depth >= MAX_DEPTH {
                return None;
            }
            at = skip_space(text, at + 1);
            // A closing bracket is its opening one plus two.
            if byte(text, at) != first + 2 {
                depth += 1;
                objects = objects << 1 | u128::from(first == b'{');
                if first == b'{' {
                    at = key(simd, text, at, &mut false)?.1;
                }
                continue;
            }
            at += 1;
        } else {
            at = scalar(simd, text, at, &mut false)?;
        }
        loop {
            if depth == outer_depth {
                return Some(at);
            }
            at = skip_space(text, at);
            let in_object = objects & 1 == 1;
            if byte(text, at) == b',' {
                at = skip_space(text, at + 1);
                if in_object {
                    at = key(simd, text, at, &mut false)?.1;
                }
                break;
            }
            if byte(text, at) != if in_object { b'}' } else { b']' } {
                return None;
            }
            at += 1;
            depth -= 1;
            objects >>= 1;
        }
    }
}

/// Steps through the members of an object. The caller reads each value and reports its end.
pub struct Members {
    /// At the next key, or after the object once it has ended.
    pub at: usize,
    ended: bool,
}

/// A member whose value has yet to be read.
pub struct Member<'a> {
    /// The key's text, with its quotes.
    pub key: &'a [u8],
    key_escaped: bool,
    pub value_at: usize,
}

impl Member<'_> {
    /// Gives `look` the content of the key.
    #[inline(always)]
    pub fn with_key<T>(&self, look: impl Fn(&[u8]) -> T) -> T {
        let key = Json(self.key);
        if self.key_escaped { look(&key.bytes()) } else { look(key.unquoted()) }
    }
}

impl Members {
    /// `at` is the place of the opening brace.
    #[inline(always)]
    pub fn open(text: &[u8], at: usize) -> Self {
        let at = skip_space(text, at + 1);
        let ended = byte(text, at) == b'}';
        Self { at: at + usize::from(ended), ended }
    }

    #[inline(always)]
    pub fn has_next(&self) -> bool {
        !self.ended
    }

    #[inline(always)]
    pub fn next<'a>(&self, simd: impl Simd, text: &'a [u8]) -> Option<Member<'a>> {
        let mut key_escaped = false;
        let (end, value_at) = key(simd, text, self.at, &mut key_escaped)?;
        Some(Member { key: &text[self.at..end], key_escaped, value_at })
    }

    #[inline(always)]
    pub fn value_ends(&mut self, text: &[u8], end: usize) -> Option<()> {
        let at = skip_space(text, end);
        match byte(text, at) {
            b',' => self.at = skip_space(text, at + 1),
            b'}' => (self.at, self.ended) = (at + 1, true),
            _ => return None,
        }
        Some(())
    }
}
