//! Splits text into rows of cells, with the delimiter that suits it best.

use std::cmp::Reverse;

use super::decimal::is_number;

/// How many rows the delimiter is guessed from.
const SAMPLE_ROWS: usize = 200;

/// What separates cells.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Delimiter {
    Byte(u8),
    /// Any run of spaces.
    Spaces,
}

impl Delimiter {
    pub const COMMA: Self = Self::Byte(b',');
    pub const SEMICOLON: Self = Self::Byte(b';');
    pub const TAB: Self = Self::Byte(b'\t');

    /// The one that makes the most rows hold a number, and leaves the least text beside the numbers.
    pub fn detect(text: &str) -> Self {
        let candidates = [
            Self::TAB,
            Self::SEMICOLON,
            Self::Byte(b'|'),
            Self::COMMA,
            Self::Spaces,
        ];
        let best = candidates.into_iter().min_by_key(|&delimiter| {
            let sample = split(text, delimiter).take(SAMPLE_ROWS);
            let data: Vec<_> = sample.filter(Row::has_number).collect();
            let leftovers = data
                .iter()
                .flat_map(Row::filled)
                .filter(|cell| !is_number(cell))
                .count();
            // A title can hold a number too, so the last row says whether this splits anything.
            let splits = data.last().is_some_and(|row| row.cells.len() > 1);
            let last_is_clean = data.last().is_some_and(|row| row.filled().all(is_number));
            let clean = data.iter().filter(|row| row.filled().all(is_number)).count();
            Reverse((last_is_clean, clean, splits, data.len(), Reverse(leftovers)))
        });
        best.unwrap_or(Self::COMMA)
    }
}

/// A line that is not blank.
#[derive(Clone, Debug)]
pub struct Row {
    /// Counted from 1, as a spreadsheet shows it.
    pub number: usize,
    /// How many cells of the line come before these.
    pub first_column: usize,
    pub cells: csv::StringRecord,
}

impl Row {
    /// The cells that are not empty.
    pub fn filled(&self) -> impl Iterator<Item = &str> {
        self.cells.iter().filter(|cell| !cell.is_empty())
    }

    pub fn cell(&self, column: usize) -> &str {
        self.cells.get(column).unwrap_or_default()
    }

    pub fn has_number(&self) -> bool {
        self.filled().any(is_number)
    }
}

/// The rows of `text`, with their cells trimmed and unquoted.
pub fn split(text: &str, delimiter: Delimiter) -> impl Iterator<Item = Row> {
    let rows: Box<dyn Iterator<Item = Row>> = match delimiter {
        Delimiter::Spaces => Box::new(text.lines().zip(1..).map(|(line, number)| Row {
            number,
            first_column: 0,
            cells: line.split_ascii_whitespace().map(clean).collect(),
        })),
        Delimiter::Byte(byte) => Box::new(split_quoted(text, byte)),
    };
    rows.filter(|row| row.filled().next().is_some())
}

fn split_quoted(text: &str, delimiter: u8) -> impl Iterator<Item = Row> {
    let mut builder = csv::ReaderBuilder::new();
    builder.has_headers(false).flexible(true).delimiter(delimiter);
    // Reading cannot fail: the text is in memory and valid, and rows may differ in length.
    builder
        .from_reader(text.as_bytes())
        .into_records()
        .flatten()
        .map(|record| {
            let (line, start) = record
                .position()
                .map_or((1, 0), |at| (at.line() as usize, at.byte() as usize));
            // A record's position is that of the blank lines before it.
            let blank_lines = text.as_bytes()[start..]
                .iter()
                .take_while(|&&byte| byte == b'\n')
                .count();
            Row {
                number: line + blank_lines,
                first_column: 0,
                cells: record.iter().map(clean).collect(),
            }
        })
}

/// Drops padding, and the quotes that a space before them hid from the reader.
fn clean(cell: &str) -> &str {
    let cell = cell.trim_matches(|c: char| c.is_whitespace() || matches!(c, '\u{feff}' | '\u{200b}'));
    let unquoted = ['"', '\'']
        .iter()
        .find_map(|&quote| cell.strip_prefix(quote)?.strip_suffix(quote));
    unquoted.unwrap_or(cell).trim()
}
