//! The values of number, character and string tokens.

use std::cmp::Ordering;

use warpweft_ir::{Constant, Scalar};

use super::ast::{FloatSuffix, Literal};

/// Reads a number, or says what is wrong with it.
pub fn number(spelling: &str) -> Result<Literal, String> {
    let text = spelling.replace('\'', "").to_ascii_lowercase();
    let invalid = || format!("`{spelling}` is not a valid number");
    let (radix, digits) = match (text.strip_prefix("0x"), text.strip_prefix("0b")) {
        (Some(digits), _) => (16, digits),
        (_, Some(digits)) if digits != "f" => (2, digits),
        _ => (10, text.as_str()),
    };
    let float_marks: &[char] = if radix == 16 {
        &['.', 'p']
    } else {
        &['.', 'e', 'f', 'h']
    };
    if digits.contains(float_marks) {
        return float(digits, radix).ok_or_else(invalid);
    }

    let body = digits.trim_end_matches(['u', 'l']);
    let suffix = &digits[body.len()..];
    if !matches!(suffix, "" | "u" | "l" | "ul" | "lu" | "ll" | "ull" | "llu") {
        return Err(invalid());
    }
    let radix = if radix == 10 && body.len() > 1 && body.starts_with('0') {
        8
    } else {
        radix
    };
    let value = u64::from_str_radix(body, radix).map_err(|error| match error.kind() {
        std::num::IntErrorKind::PosOverflow => format!("`{spelling}` does not fit in 64 bits"),
        _ => invalid(),
    })?;
    let (is_unsigned, is_long) = (suffix.contains('u'), suffix.contains('l'));
    Ok(Literal::Integer {
        value,
        is_unsigned,
        is_long,
        is_decimal: radix == 10,
    })
}

fn float(text: &str, radix: u32) -> Option<Literal> {
    if matches!(text, "1.#inf" | "1.#inff") {
        return Some(Literal::Float {
            value: f64::INFINITY,
            side: Ordering::Equal,
            suffix: FloatSuffix::Float,
        });
    }
    let body = text.trim_end_matches(['b', 'f', 'h', 'l']);
    let suffix = match &text[body.len()..] {
        "" => FloatSuffix::None,
        "h" => FloatSuffix::Half,
        "bf" => FloatSuffix::BFloat,
        "f" => FloatSuffix::Float,
        "l" | "lf" => FloatSuffix::Double,
        _ => return None,
    };
    let (value, side) = match radix {
        10 => decimal_float(body)?,
        16 => hexadecimal_float(body)?,
        _ => return None,
    };
    Some(Literal::Float { value, side, suffix })
}

fn decimal_float(text: &str) -> Option<(f64, Ordering)> {
    let value: f64 = text.parse().ok()?;
    let single = value as f32;
    let splits =
        |ty| Constant::from(single.next_down()).convert(ty) != Constant::from(single.next_up()).convert(ty);
    let is_tie = value.next_down() as f32 != value.next_up() as f32
        || (f64::from(single) == value && (splits(Scalar::F16) || splits(Scalar::BF16)));
    if !is_tie || value == 0.0 {
        return Some((value, Ordering::Equal));
    }
    // A tie has at most 113 digits, and is so close to the text that their exponents need no comparing.
    let exact = format!("{value:.120e}");
    Some((value, significant_digits(text).cmp(&significant_digits(&exact))))
}

fn significant_digits(number: &str) -> String {
    let mantissa = number.split('e').next().unwrap_or(number);
    mantissa.replace('.', "").trim_matches('0').to_owned()
}

fn hexadecimal_float(text: &str) -> Option<(f64, Ordering)> {
    let (mantissa, exponent) = text.split_once('p')?;
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let mantissa = u128::from_str_radix(&format!("{whole}{fraction}"), 16).ok()?;
    let exponent = f64::from(exponent.parse::<i32>().ok()?) - 4.0 * fraction.len() as f64;
    let nearest = mantissa as f64;
    Some((nearest * exponent.exp2(), mantissa.cmp(&(nearest as u128))))
}

/// The text between the quotes of a string or character, with its escapes resolved.
pub fn unquote(spelling: &str) -> String {
    String::from_utf8_lossy(&bytes_of(spelling)).into_owned()
}

/// The bytes that a quoted literal stands for. A numeric escape is one, whatever its value.
pub fn bytes_of(spelling: &str) -> Vec<u8> {
    let mut characters = spelling[1..spelling.len() - 1].chars().peekable();
    let mut bytes = Vec::new();
    while let Some(mut character) = characters.next() {
        if character == '\\' {
            let prefix = characters.next_if(|letter| matches!(letter, 'x' | 'u' | 'U'));
            let (radix, most_digits) = match prefix {
                None => (8, 3),
                Some('x') => (16, 2),
                Some('u') => (16, 4),
                Some(_) => (16, 8),
            };
            let digits: String = std::iter::from_fn(|| characters.next_if(|digit| digit.is_digit(radix)))
                .take(most_digits)
                .collect();
            character = match (u32::from_str_radix(&digits, radix), prefix) {
                (Ok(code), None | Some('x')) => {
                    bytes.push(code as u8);
                    continue;
                }
                (Ok(code), _) => char::from_u32(code).unwrap_or(char::REPLACEMENT_CHARACTER),
                (Err(_), Some(letter)) => letter,
                (Err(_), None) => characters.next().map_or('\\', escaped_character),
            };
        }
        bytes.extend(character.encode_utf8(&mut [0; 4]).bytes());
    }
    bytes
}

fn escaped_character(letter: char) -> char {
    match letter {
        'a' => '\x07',
        'b' => '\x08',
        'f' => '\x0C',
        'n' => '\n',
        'r' => '\r',
        't' => '\t',
        'v' => '\x0B',
        other => other,
    }
}

/// The integer that a character literal stands for.
pub fn character(spelling: &str) -> Literal {
    let value = bytes_of(spelling)
        .into_iter()
        .fold(0, |value: u64, byte| value << 8 | u64::from(byte));
    Literal::Integer {
        value,
        is_unsigned: false,
        is_long: false,
        is_decimal: true,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn integers_in_every_base() {
        for (text, expected) in [
            ("0", 0),
            ("017", 15),
            ("0x1Fu", 31),
            ("0b101", 5),
            ("1'000UL", 1000),
        ] {
            assert!(
                matches!(number(text), Ok(Literal::Integer { value, .. }) if value == expected),
                "{text}"
            );
        }
    }

    #[test]
    fn floats_in_every_form() {
        let cases = [
            ("1.", 1.0),
            (".5h", 0.5),
            ("2f", 2.0),
            ("1e-2F", 0.01),
            ("0x1.8p1f", 3.0),
            ("0bf", 0.0),
        ];
        for (text, expected) in cases.into_iter().chain([("1.#INF", f64::INFINITY)]) {
            assert!(
                matches!(number(text), Ok(Literal::Float { value, .. }) if value == expected),
                "{text}"
            );
        }
    }

    #[test]
    fn malformed_numbers_are_refused() {
        for text in ["09", "1uu", "0x", "1e", "1.0q", "2D", "99999999999999999999"] {
            assert!(number(text).is_err(), "{text}");
        }
    }

    #[test]
    fn escapes_are_resolved() {
        assert_eq!(unquote(r#""a\n\x41\101\"\\""#), "a\nAA\"\\");
    }
}
