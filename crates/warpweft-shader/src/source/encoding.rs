//! Turns the bytes that editors save into text.

/// Decodes UTF-8 or UTF-16, drops a byte-order mark and turns every line ending into `\n`.
///
/// Bytes of other encodings, which real files have only in comments, become U+FFFD.
pub fn decode(bytes: &[u8]) -> String {
    let text = match bytes {
        [0xFF, 0xFE, rest @ ..] => decode_utf16(rest, u16::from_le_bytes),
        [0xFE, 0xFF, rest @ ..] => decode_utf16(rest, u16::from_be_bytes),
        [1..=0x7F, 0, ..] => decode_utf16(bytes, u16::from_le_bytes),
        [0, 1..=0x7F, ..] => decode_utf16(bytes, u16::from_be_bytes),
        _ => decode_utf8(bytes),
    };
    if !text.starts_with('\u{FEFF}') && !text.contains('\r') {
        return text;
    }
    let text = text.strip_prefix('\u{FEFF}').unwrap_or(&text);
    text.replace("\r\n", "\n").replace('\r', "\n")
}

fn decode_utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> String {
    let units = bytes.chunks(2).map(|pair| pair.try_into().map_or(0xFFFD, unit));
    char::decode_utf16(units)
        .map(|decoded| decoded.unwrap_or(char::REPLACEMENT_CHARACTER))
        .collect()
}

fn decode_utf8(bytes: &[u8]) -> String {
    if let Ok(text) = str::from_utf8(bytes) {
        return text.to_owned();
    }
    let mut text = String::with_capacity(bytes.len());
    let mut follows_invalid = false;
    for chunk in bytes.utf8_chunks() {
        // In Shift JIS and GBK a character may end in the byte of `\`, which must not join two lines.
        let second_half = chunk.valid().strip_prefix('\\').filter(|_| follows_invalid);
        text.push_str(second_half.unwrap_or(chunk.valid()));
        follows_invalid = !chunk.invalid().is_empty();
        if follows_invalid {
            text.push(char::REPLACEMENT_CHARACTER);
        }
    }
    text
}

#[cfg(test)]
mod tests {
    use super::decode;

    #[test]
    fn marks_and_line_endings_vanish() {
        assert_eq!(decode(b"\xEF\xBB\xBFa\r\nb\rc\n"), "a\nb\nc\n");
    }

    #[test]
    fn utf16_is_read_in_both_orders_with_or_without_a_mark() {
        for text in ["\u{FEFF}a é", "a é"] {
            let little: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
            let big: Vec<u8> = text.encode_utf16().flat_map(u16::to_be_bytes).collect();
            assert_eq!(decode(&little), "a é");
            assert_eq!(decode(&big), "a é");
        }
    }

    #[test]
    fn a_shift_jis_comment_does_not_swallow_the_next_line() {
        assert_eq!(decode(b"// \x95\x5C\nint a;"), "// \u{FFFD}\nint a;");
    }
}
