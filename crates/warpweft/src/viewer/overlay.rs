//! Writes a message across the top of a window.

use font8x8::legacy::BASIC_LEGACY;

const GLYPH_SIZE: usize = 8;
const TEXT: u32 = 0x00ff_e8e0;
const TINT: u32 = 0x0030_0808;

/// Darkens the rows behind `message`, and writes it there. `zoom` is the monitor's scale.
pub(super) fn write(pixels: &mut [u32], width: usize, message: &str, zoom: usize) {
    // Glyphs are stretched to twice their height, which is the shape of a terminal's.
    let (dot_width, dot_height) = (zoom, 2 * zoom);
    let (advance, line_height) = (GLYPH_SIZE * dot_width, (GLYPH_SIZE + 1) * dot_height);
    let margin = advance;
    let lines = wrap(message, (width.saturating_sub(2 * margin) / advance).max(1));

    let panel_height = lines.len() * line_height + 2 * margin;
    for (y, row) in pixels.chunks_exact_mut(width).take(panel_height).enumerate() {
        row.iter_mut()
            .for_each(|pixel| *pixel = (*pixel >> 3 & 0x001f_1f1f) + TINT);
        let Some(y) = y.checked_sub(margin) else { continue };
        let line = lines.get(y / line_height).map_or(&[][..], Vec::as_slice);
        for (cell, &code) in row[margin.min(width)..].chunks_mut(advance).zip(line) {
            let dots = BASIC_LEGACY[usize::from(code)]
                .get(y % line_height / dot_height)
                .unwrap_or(&0);
            let lit = cell
                .iter_mut()
                .enumerate()
                .filter(|(x, _)| dots >> (x / dot_width) & 1 == 1);
            lit.for_each(|(_, pixel)| *pixel = TEXT);
        }
    }
}

/// Lines of ASCII, none longer than `columns`.
fn wrap(message: &str, columns: usize) -> Vec<Vec<u8>> {
    let mut lines = Vec::new();
    for line in message.trim_end().lines() {
        let codes: Vec<_> = line.chars().map(to_ascii).collect();
        lines.extend(codes.chunks(columns).map(<[u8]>::to_vec));
        lines.extend(codes.is_empty().then(Vec::new));
    }
    lines
}

fn to_ascii(character: char) -> u8 {
    match character {
        '│' => b'|',
        '─' => b'-',
        '\u{2500}'..='\u{257f}' => b'+',
        _ if character.is_ascii() => character as u8,
        _ => b'?',
    }
}

#[cfg(test)]
mod tests {
    use super::{TEXT, write};

    #[test]
    fn a_message_covers_only_the_top_and_fits_any_window() {
        let mut pixels = vec![0x0080_8080; 100 * 100];
        write(&mut pixels, 100, "é┌─ error", 1);
        assert!(pixels[..3400].contains(&TEXT));
        assert!(pixels[3400..].iter().all(|&pixel| pixel == 0x0080_8080));

        let mut tiny = [0; 3];
        write(&mut tiny, 1, "a long line\n\nand another", 3);
        assert!(!tiny.contains(&0));
    }
}
