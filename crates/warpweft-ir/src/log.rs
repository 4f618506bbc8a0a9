//! What a kernel prints, and which of its assertions failed.
//!
//! The builder turns both into plain writes to one more buffer, so devices know nothing of them. That buffer
//! is 32-bit words: the words asked for so far; the number of a failed assertion's message plus one, which
//! survives an overflow; then records, each a message's number plus one followed by its arguments.

use crate::{Constant, ResourceId, Scalar, Span};

/// The words before the first record. The host zeroes the buffer after decoding it.
pub const HEADER_WORDS: usize = 2;

/// A kernel's log buffer, and the messages that it may hold.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Log {
    pub buffer: ResourceId,
    pub messages: Vec<Message>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Message {
    pub pieces: Vec<Piece>,
    /// The type of each argument.
    pub types: Vec<Scalar>,
    pub is_failure: bool,
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Piece {
    Text(String),
    /// The next argument.
    Argument(Style),
}

/// How an argument is written: what Rust's and C's format strings have in common.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Style {
    pub notation: Notation,
    pub width: u16,
    pub precision: Option<u16>,
    pub left_aligned: bool,
    pub zero_padded: bool,
    pub plus_sign: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Notation {
    /// Rust's `{}`.
    #[default]
    Display,
    /// Rust's `{:?}`.
    Debug,
    Exponent,
    LowerHex,
    UpperHex,
    Octal,
    Binary,
}

/// One print or failed assertion.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry {
    pub text: String,
    pub is_failure: bool,
    pub span: Span,
}

/// The contents of a log buffer.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Output {
    pub entries: Vec<Entry>,
    /// Whether records were dropped for lack of room.
    pub overflowed: bool,
}

impl Log {
    /// Reads the buffer's `words`: all of them, or at least the header and as many more as word 0 says.
    pub fn decode(&self, words: &[u32]) -> Output {
        let Some((&[asked, failed], records)) = words.split_first_chunk::<HEADER_WORDS>() else {
            return Output::default();
        };
        let mut output = Output {
            entries: Vec::new(),
            overflowed: asked as usize > records.len(),
        };
        let mut records = records.iter().copied().take(asked as usize);
        while let Some(entry) = self.decode_record(&mut records) {
            output.entries.push(entry);
        }
        let failure_lost = !output.entries.iter().any(|entry| entry.is_failure);
        if let Some(message) = self.message(failed).filter(|_| failure_lost) {
            output.entries.push(message.entry(&[]));
        }
        output
    }

    fn message(&self, word: u32) -> Option<&Message> {
        self.messages.get(word.checked_sub(1)? as usize)
    }

    fn decode_record(&self, words: &mut impl Iterator<Item = u32>) -> Option<Entry> {
        let message = self.message(words.next()?)?;
        let mut arguments = Vec::new();
        for &ty in &message.types {
            let low = words.next()?;
            let high = if ty.size() == 8 { words.next()? } else { 0 };
            arguments.push(Constant::from_bits(ty, u64::from(high) << 32 | u64::from(low)));
        }
        Some(message.entry(&arguments))
    }
}

impl Message {
    fn entry(&self, arguments: &[Constant]) -> Entry {
        let mut arguments = arguments.iter();
        let texts = self.pieces.iter().map(|piece| match piece {
            Piece::Text(text) => text.clone(),
            Piece::Argument(style) => arguments
                .next()
                .map_or("?".into(), |&argument| style.format(argument)),
        });
        Entry {
            text: texts.collect(),
            is_failure: self.is_failure,
            span: self.span,
        }
    }
}

impl Style {
    fn format(self, argument: Constant) -> String {
        let mut text = self.digits(argument);
        if self.plus_sign && !text.starts_with('-') {
            text.insert(0, '+');
        }
        let width = usize::from(self.width);
        if self.left_aligned {
            format!("{text:<width$}")
        } else if self.zero_padded {
            let sign_length = usize::from(text.starts_with(['+', '-']));
            text.insert_str(sign_length, &"0".repeat(width.saturating_sub(text.len())));
            text
        } else {
            format!("{text:>width$}")
        }
    }

    fn digits(self, argument: Constant) -> String {
        match (self.notation, argument.ty) {
            (Notation::LowerHex, _) => format!("{:x}", argument.bits),
            (Notation::UpperHex, _) => format!("{:X}", argument.bits),
            (Notation::Octal, _) => format!("{:o}", argument.bits),
            (Notation::Binary, _) => format!("{:b}", argument.bits),
            (_, Scalar::F64) => self.float_digits(argument.as_f64()),
            (_, ty) if ty.is_float() => self.float_digits(argument.as_f64() as f32),
            _ => argument.to_string(),
        }
    }

    fn float_digits(self, value: impl std::fmt::Display + std::fmt::Debug + std::fmt::LowerExp) -> String {
        match (self.notation, self.precision.map(usize::from)) {
            (Notation::Exponent, Some(precision)) => format!("{value:.precision$e}"),
            (Notation::Exponent, None) => format!("{value:e}"),
            (_, Some(precision)) => format!("{value:.precision$}"),
            (Notation::Debug, None) => format!("{value:?}"),
            (_, None) => format!("{value}"),
        }
    }
}
