//! C's format strings.

use warpweft_ir::log::{Notation, Piece, Style};
use warpweft_ir::{self as ir, Scalar};

use super::{Call, Lowering, Result, Value};

impl Lowering<'_> {
    /// What a call prints that has a format string first: the pieces, and a value for each that takes one.
    pub fn format(&mut self, call: &Call) -> Result<(Vec<Piece>, Vec<ir::Value>)> {
        let arguments = call.arguments.iter().map(|argument| self.load(argument.clone()));
        let arguments = arguments.collect::<Result<Vec<_>>>()?;
        let Some(mut format) = arguments.first().and_then(Value::as_text) else {
            return Err(self.error(format!("`{}` needs a format string first", call.name)));
        };
        let mut rest = arguments[1..].iter();
        let (mut pieces, mut printed) = (Vec::new(), Vec::new());
        while let Some((text, after)) = format.split_once('%') {
            pieces.push(Piece::Text(text.into()));
            if let Some(after) = after.strip_prefix('%') {
                pieces.push(Piece::Text("%".into()));
                format = after;
                continue;
            }
            let Some((conversion, after)) = Conversion::parse(after) else {
                let shown: String = after
                    .chars()
                    .take_while(|letter| !letter.is_whitespace())
                    .take(8)
                    .collect();
                return Err(self.unsupported(format_args!("the format `%{shown}`")));
            };
            let argument = rest
                .next()
                .ok_or_else(|| self.error("the format asks for more arguments than are given"))?;
            conversion.append(self, argument, &mut pieces, &mut printed)?;
            format = after;
        }
        if rest.next().is_some() {
            return Err(self.error("more arguments are given than the format asks for"));
        }
        pieces.push(Piece::Text(format.into()));
        Ok((pieces, printed))
    }
}

/// What follows a `%`.
struct Conversion {
    style: Style,
    letter: char,
}

impl Conversion {
    /// Reads flags, width, precision, size and letter, and gives the text after them.
    fn parse(text: &str) -> Option<(Self, &str)> {
        fn split(text: &str, is_part: impl Fn(char) -> bool) -> (&str, &str) {
            text.split_at(text.find(|letter| !is_part(letter)).unwrap_or(text.len()))
        }
        let number = |digits: &str| {
            if digits.is_empty() {
                Some(0)
            } else {
                digits.parse::<u8>().ok().map(u16::from)
            }
        };
        let (flags, text) = split(text, |letter| "-+0".contains(letter));
        let (width, text) = split(text, |letter| letter.is_ascii_digit());
        let (precision, text) = match text
            .strip_prefix('.')
            .map(|text| split(text, |letter| letter.is_ascii_digit()))
        {
            Some((digits, text)) => (Some(number(digits)?), text),
            None => (None, text),
        };
        // The argument's own type says how many components it has, and how wide they are.
        let (_, text) = split(text, |letter| "v234hlz".contains(letter));
        let letter = text.chars().next()?;
        let (notation, precision) = match letter {
            'd' | 'i' | 'u' | 's' => (Notation::Display, None),
            'x' => (Notation::LowerHex, None),
            'X' => (Notation::UpperHex, None),
            'o' => (Notation::Octal, None),
            'f' | 'F' => (Notation::Display, precision.or(Some(6))),
            'e' | 'E' => (Notation::Exponent, precision.or(Some(6))),
            'g' | 'G' => (Notation::Display, None),
            _ => return None,
        };
        let [left_aligned, zero_padded, plus_sign] = ['-', '0', '+'].map(|flag| flags.contains(flag));
        let style = Style {
            notation,
            width: number(width)?,
            precision,
            left_aligned,
            zero_padded,
            plus_sign,
        };
        Some((Self { style, letter }, &text[1..]))
    }

    /// The components of a vector are printed with commas between them.
    fn append(
        &self,
        cx: &mut Lowering,
        argument: &Value,
        pieces: &mut Vec<Piece>,
        printed: &mut Vec<ir::Value>,
    ) -> Result<()> {
        let scalar = match (self.letter, argument.as_text(), argument.ty.scalar()) {
            ('s', Some(text), _) => {
                pieces.push(Piece::Text(text.into()));
                return Ok(());
            }
            ('s', ..) | (_, _, None) => {
                return Err(cx.error(format!("`%{}` cannot print a `{}`", self.letter, argument.ty)));
            }
            (_, _, Some(scalar)) => scalar,
        };
        let is_wide = scalar.size() == 8;
        let float = if is_wide { Scalar::F64 } else { Scalar::F32 };
        let shown = match self.letter {
            'd' | 'i' => float.signed(),
            'u' | 'x' | 'X' | 'o' => float.unsigned(),
            _ => float,
        };
        for (index, &part) in argument.parts.iter().enumerate() {
            pieces.extend((index > 0).then(|| Piece::Text(", ".into())));
            pieces.push(Piece::Argument(self.style));
            printed.push(cx.builder.convert(part, shown));
        }
        Ok(())
    }
}
