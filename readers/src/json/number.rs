//! Decimal text to integers, exactly: no value passes through a float.

const ONES: u64 = u64::from_ne_bytes([1; 8]);

/// Microseconds as nanoseconds.
#[inline(always)]
pub fn micros_to_nanos(text: &[u8]) -> Option<i64> {
    // The two forms that profilers write. Fifteen digits of microseconds cannot overflow.
    let (micros, nanos) = match *text {
        [ref micros @ .., b'.', a, b, c] => (micros, plain_digits(&[a, b, c])),
        _ => (text, Some(0)),
    };
    match (plain_digits(micros), nanos) {
        (Some(whole), Some(nanos)) if micros.len() <= 15 => Some(whole * 1000 + nanos),
        _ => scaled(text, 3),
    }
}

/// Parses an integer that is spelled as Rust would print it, and no other text.
#[inline(always)]
pub fn integer(text: &[u8]) -> Option<i64> {
    if matches!(text, [b'1'..=b'9', ..] | [b'0'])
        && let Some(value) = plain_digits(text)
    {
        return Some(value);
    }
    match text {
        [b'1'..=b'9', ..] | [b'-', b'1'..=b'9', ..] => std::str::from_utf8(text).ok()?.parse().ok(),
        _ => None,
    }
}

/// The value of one to eighteen digits.
#[inline(always)]
fn plain_digits(text: &[u8]) -> Option<i64> {
    if let (Some(first), Some(last), ..=16) = (text.first_chunk(), text.last_chunk(), text.len()) {
        // The two words overlap. The shift leaves zeros in front of the digits of the first alone.
        let [first, last] = [first, last].map(|word| u64::from_le_bytes(*word) ^ (ONES * 0x30));
        let first = first.unbounded_shl(8 * (16 - text.len() as u32));
        return Some(eight_digits(first)? * 100_000_000 + eight_digits(last)?);
    }
    if text.is_empty() || text.len() > 18 {
        return None;
    }
    let push = |value: i64, byte: &u8| {
        let digit = byte.wrapping_sub(b'0');
        (digit <= 9).then(|| value * 10 + i64::from(digit))
    };
    text.iter().try_fold(0, push)
}

/// Each byte is to hold a value from 0 to 9, the lowest byte the first.
#[inline(always)]
fn eight_digits(digits: u64) -> Option<i64> {
    if (digits | digits.wrapping_add(ONES * 118)) & (ONES * 0x80) != 0 {
        return None;
    }
    // Neighbouring digits join into numbers of two, four and eight digits.
    let twos = (digits * 10 + (digits >> 8)) & 0x00ff_00ff_00ff_00ff;
    let fours = (twos * 100 + (twos >> 16)) & 0x0000_ffff_0000_ffff;
    Some(((fours & 0xffff) * 10_000 + (fours >> 32)) as i64)
}

/// A decimal number, with any fraction and exponent, times ten to the power of `shift`.
/// Halves round away from zero. `None` for other text, and beyond `±i64::MAX`.
pub fn scaled(text: &[u8], shift: i64) -> Option<i64> {
    let (negative, text) = split_sign(text.trim_ascii());
    let (mantissa, exponent) = match text.iter().position(|byte| byte | 0x20 == b'e') {
        Some(at) => (&text[..at], exponent(&text[at + 1..])?),
        None => (text, 0),
    };
    let point = mantissa.iter().position(|&byte| byte == b'.').unwrap_or(mantissa.len());
    let (whole, fraction) = (&mantissa[..point], mantissa.get(point + 1..).unwrap_or_default());
    let digits = whole.iter().chain(fraction);
    if whole.len() + fraction.len() == 0 || !digits.clone().all(u8::is_ascii_digit) {
        return None;
    }
    // How many more digits stand before the point of the result.
    let mut places = whole.len() as i64 + exponent + shift;
    let mut value = 0i64;
    for digit in digits.map(|digit| i64::from(digit - b'0')) {
        if places <= 0 {
            value = value.checked_add(i64::from(places == 0 && digit >= 5))?;
            break;
        }
        value = value.checked_mul(10)?.checked_add(digit)?;
        places -= 1;
    }
    if value != 0 && places > 0 {
        value = value.checked_mul(10i64.checked_pow(places.try_into().ok()?)?)?;
    }
    Some(if negative { -value } else { value })
}

fn split_sign(text: &[u8]) -> (bool, &[u8]) {
    match text {
        [sign @ (b'-' | b'+'), rest @ ..] => (*sign == b'-', rest),
        _ => (false, text),
    }
}

fn exponent(text: &[u8]) -> Option<i64> {
    let (negative, digits) = split_sign(text);
    let push = |value: i64, digit: &u8| (value * 10 + i64::from(digit - b'0')).min(1 << 40);
    let valid = !digits.is_empty() && digits.iter().all(u8::is_ascii_digit);
    valid.then(|| digits.iter().fold(0, push) * if negative { -1 } else { 1 })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn microseconds_convert_exactly() {
        for (text, nanos) in [
            ("1767225600123456.001", Some(1_767_225_600_123_456_001)),
            ("3743411230047.485", Some(3_743_411_230_047_485)),
            ("134.0", Some(134_000)),
            ("87.713999999999999", Some(87_714)),
            ("119.9995", Some(120_000)),
            ("-0.0005", Some(-1)),
            ("-12.250", Some(-12_250)),
            ("0.0004", Some(0)),
            ("10500e-3", Some(10_500)),
            ("1.1E+2", Some(110_000)),
            ("5e-4", Some(1)),
            ("5e-5", Some(0)),
            ("0e99999999999999999999", Some(0)),
            ("9223372036854775.807", Some(i64::MAX)),
            ("9223372036854775.808", None),
            ("1767225600123456001", None),
            ("1e400", None),
            ("1.2.345", None),
            ("soon", None),
            (".", None),
            ("", None),
        ] {
            assert_eq!(micros_to_nanos(text.as_bytes()), nanos, "{text}");
        }
    }

    #[test]
    fn an_integer_has_one_spelling() {
        let of_each_length = (0..18).map(|power| 987_654_321_012_345_678 / 10i64.pow(power));
        for value in of_each_length.chain([0, -7, i64::MAX, i64::MIN]) {
            assert_eq!(integer(value.to_string().as_bytes()), Some(value));
        }
        for text in [
            "",
            "-",
            "-0",
            "07",
            "+7",
            "7.0",
            "0x7",
            "1x345678901",
            "1234567890x",
            "9223372036854775808",
        ] {
            assert_eq!(integer(text.as_bytes()), None, "{text}");
        }
    }
}
