//! Finds the `f32`s that are only widened 16-bit numbers, which a tensor core takes without loss.

use rustc_hash::FxHashMap;
use warpweft_ir::{BinaryOp, Builder, Constant, Kernel, Op, Scalar, TensorFormat, Value};

/// How many selects a number is followed through.
const DEPTH: u32 = 4;

/// One half of a `u32`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Half {
    pub word: Value,
    pub is_high: bool,
}

/// The arithmetic that defines each value.
pub(super) struct Numbers(FxHashMap<Value, Op>);

impl Numbers {
    pub fn of(kernel: &Kernel) -> Self {
        let mut definitions = FxHashMap::default();
        kernel.body.walk(&mut |instruction| {
            if instruction.op.is_arithmetic() {
                definitions.insert(instruction.results[0], instruction.op.clone());
            }
        });
        Self(definitions)
    }

    /// The 16-bit format that holds all these values exactly.
    pub fn format_of(&self, kernel: &Kernel, values: &[Value]) -> Option<TensorFormat> {
        let holds_all = |&format: &TensorFormat| {
            values
                .iter()
                .all(|&value| self.fits(kernel, value, format, DEPTH))
        };
        [TensorFormat::F16, TensorFormat::Bf16]
            .into_iter()
            .find(holds_all)
    }

    fn fits(&self, kernel: &Kernel, value: Value, format: TensorFormat, depth: u32) -> bool {
        if let Some(constant) = kernel.constant_of(value) {
            let narrow = if format == TensorFormat::F16 {
                Scalar::F16
            } else {
                Scalar::BF16
            };
            return constant.convert(narrow).convert(Scalar::F32) == constant;
        }
        match self.0.get(&value) {
            Some(&Op::Select(_, a, b)) if depth > 0 => {
                [a, b].iter().all(|&it| self.fits(kernel, it, format, depth - 1))
            }
            _ => self.bits_of(kernel, value, format).is_some(),
        }
    }

    /// The bits that a value was widened from.
    pub fn bits_of(&self, kernel: &Kernel, value: Value, format: TensorFormat) -> Option<Half> {
        match (self.0.get(&value)?, format) {
            (&Op::UnpackHalf(bits), TensorFormat::F16) => Some(self.low_half(kernel, bits)),
            (&Op::Bitcast(bits), TensorFormat::Bf16) => match self.with_constant(kernel, bits)? {
                (BinaryOp::Shl, word, 16) => Some(self.low_half(kernel, word)),
                (BinaryOp::And, word, 0xffff_0000) => Some(Half { word, is_high: true }),
                _ => None,
            },
            _ => None,
        }
    }

    fn low_half(&self, kernel: &Kernel, bits: Value) -> Half {
        match self.with_constant(kernel, bits) {
            Some((BinaryOp::And, word, 0xffff)) => self.low_half(kernel, word),
            Some((BinaryOp::Shr, word, 16)) => Half { word, is_high: true },
            _ => Half {
                word: bits,
                is_high: false,
            },
        }
    }

    fn with_constant(&self, kernel: &Kernel, value: Value) -> Option<(BinaryOp, Value, u64)> {
        let &Op::Binary(op, word, constant) = self.0.get(&value)? else {
            return None;
        };
        let Constant { ty, bits } = kernel.constant_of(constant)?;
        (ty == Scalar::U32).then_some((op, word, bits))
    }

    /// Two values that fit a 16-bit format, as one word.
    pub fn pack(&self, b: &mut Builder, values: [Value; 2], format: TensorFormat) -> Value {
        let [low, high] = values.map(|value| {
            self.bits_of(b.kernel(), value, format)
                .unwrap_or_else(|| match format {
                    TensorFormat::F16 => Half {
                        word: b.pack_half(value),
                        is_high: false,
                    },
                    _ => Half {
                        word: b.bitcast(value, Scalar::U32),
                        is_high: true,
                    },
                })
        });
        join(b, low, high)
    }
}

/// The word that is made of two halves.
pub(super) fn join(b: &mut Builder, low: Half, high: Half) -> Value {
    if low.word == high.word && !low.is_high && high.is_high {
        return low.word;
    }
    let low = match low.is_high {
        true => b.binary_with(BinaryOp::Shr, low.word, 16),
        false => b.binary_with(BinaryOp::And, low.word, 0xffff),
    };
    let high = match high.is_high {
        true => b.binary_with(BinaryOp::And, high.word, 0xffff_0000u32),
        false => b.binary_with(BinaryOp::Shl, high.word, 16),
    };
    b.or(low, high)
}

/// The two numbers of a word, as `f32`s.
pub(super) fn unpack(b: &mut Builder, word: Value, format: TensorFormat) -> [Value; 2] {
    let halves = [word, b.binary_with(BinaryOp::Shr, word, 16)];
    halves.map(|bits| match format {
        TensorFormat::F16 => b.unpack_half(bits),
        _ => {
            let raised = b.binary_with(BinaryOp::Shl, bits, 16);
            b.bitcast(raised, Scalar::F32)
        }
    })
}
