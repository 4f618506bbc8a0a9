//! The lowering against the host's reference, bit for bit, on random operations.

use super::lower_textures;
use crate::texel::{self, Image, Lookup, srgb};
use crate::{
    Address, Bounds, Builder, CompareOp, Constant, Dimension, Encoding, Extent, Filter, Format, Kernel, Op,
    ResourceKind, SamplerState, Sampling, Scalar, SlotKey, Specialisation, TextureAction, TextureOp,
    TextureType, Value, Values, Wrap, eval,
};

struct Random(u64);

impl Random {
    fn below(&mut self, limit: u32) -> u32 {
        self.0 = self
            .0
            .wrapping_mul(6364136223846793005)
            .wrapping_add(1442695040888963407);
        (self.0 >> 33) as u32 % limit
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len() as u32) as usize]
    }

    fn format(&mut self) -> Format {
        use Encoding::{Float, Sint, Snorm, Srgb, Uint, Unorm};
        let (encoding, widths): (_, &[u8]) = self.pick(&[
            (Unorm, &[8, 8, 16, 10][..]),
            (Snorm, &[8, 16]),
            (Srgb, &[8]),
            (Float, &[16, 32, 11]),
            (Sint, &[8, 16, 32]),
            (Uint, &[8, 16, 32, 10]),
        ]);
        let bits = match self.pick(widths) {
            10 => [10, 10, 10, 2],
            11 => [11, 11, 10, 0],
            width => self.pick(&[[width, 0, 0, 0], [width, width, 0, 0], [width; 4]]),
        };
        let bgra = bits[3] > 0 && self.below(2) == 0;
        Format { encoding, bits, bgra }
    }

    fn float(&mut self) -> f32 {
        match self.below(12) {
            0 => self.pick(&[
                f32::NAN,
                f32::INFINITY,
                f32::NEG_INFINITY,
                3e20,
                -3e20,
                -1e-9,
                -0.0,
            ]),
            1..4 => self.below(25) as f32 / 4.0 - 3.0,
            _ => self.below(1 << 20) as f32 / 200_000.0 - 2.5,
        }
    }
}

/// A random texture with its contents.
struct Case {
    ty: TextureType,
    format: Format,
    extent: Extent,
    bytes: Vec<u8>,
}

impl Case {
    fn new(random: &mut Random) -> Self {
        let dimension = random.pick(&[Dimension::D1, Dimension::D2, Dimension::D3, Dimension::Cube]);
        let arrayed = dimension != Dimension::D3 && random.below(2) == 0;
        let texel = random.pick(&[Scalar::F32, Scalar::F32, Scalar::F32, Scalar::I32, Scalar::U32]);
        let format = random.format();

        let mut texels = [0, 1, 2].map(|axis| {
            if axis < dimension.axes() {
                1 + random.below(7)
            } else {
                1
            }
        });
        let mut layers = if arrayed { 1 + random.below(3) } else { 1 };
        if dimension == Dimension::Cube {
            (texels[1], layers) = (texels[0], layers * 6);
        }
        let levels = 1 + random.below(texel::full_levels(texels));
        let size = texel::level_start(texels, layers, levels) * u64::from(format.size());
        let extent = Extent {
            size,
            window: None,
            texels,
            layers,
            levels,
            first_level: random.below(levels) / 2,
            ..Extent::default()
        };
        let bytes = (0..size).map(|_| random.below(256) as u8).collect();
        Self {
            ty: TextureType {
                dimension,
                arrayed,
                texel,
            },
            format,
            extent,
            bytes,
        }
    }

    fn image(&self) -> Image<'_> {
        Image {
            ty: self.ty,
            format: self.format,
            extent: &self.extent,
        }
    }

    /// Lowers and runs one operation, whose texture is filled in. Gives its results and the texture's bytes.
    fn run(&self, build: impl FnOnce(&mut Builder, &mut Operands) -> TextureOp) -> (Vec<u32>, Vec<u8>) {
        let mut b = Builder::new("test", [1; 3]);
        b.texture("texture", true, self.ty);
        let output = Address::start_of(b.buffer("output", true, 4));
        let mut operands = Operands::default();
        let op = build(&mut b, &mut operands);
        let results = b.texture_op(op, self.ty.texel);
        b.store(&output, &results);
        let key = SlotKey {
            format: Some(self.format),
            mipmapped: self.extent.levels > 1,
            ..SlotKey::default()
        };
        let specialisation = Specialisation {
            slots: vec![key],
            ..Specialisation::default()
        };
        let kernel = lower_textures(b.finish().unwrap(), &specialisation).unwrap();
        crate::verify(&kernel).unwrap();
        self.interpret(&kernel, &operands)
    }

    /// Runs straight-line code. An access that is not in range as promised panics.
    fn interpret(&self, kernel: &Kernel, operands: &Operands) -> (Vec<u32>, Vec<u8>) {
        let mut values: Vec<_> = kernel
            .values()
            .map(|value| kernel.constant_of(value).map_or(0, |c| c.bits))
            .collect();
        let (mut texture, mut output) = (self.bytes.clone(), Vec::new());
        for instruction in &kernel.body.instructions {
            let (op, results) = (&instruction.op, &instruction.results);
            let Some(access) = op.access() else {
                values[results[0].index()] = match *op {
                    Op::Argument(offset) => operands.0[offset as usize / 4],
                    Op::Query(_, query) => self.extent.query(query),
                    _ => eval::arithmetic(kernel, op, kernel.type_of(results[0]), |value| {
                        values[value.index()]
                    })
                    .unwrap(),
                };
                continue;
            };
            if matches!(access.bounds, Bounds::Guarded(guard) if values[guard.index()] == 0) {
                continue;
            }
            let terms = access
                .address
                .terms
                .iter()
                .map(|term| values[term.index.index()] * u64::from(term.stride));
            let start = terms.sum::<u64>() as usize + access.address.offset as usize;
            let size = access.element.size() as usize;
            let kind = &kernel.resource(access.address.target.fixed().unwrap()).kind;
            match (op, kind) {
                (Op::Store(_, stored), ResourceKind::Buffer { .. }) => {
                    output.extend(stored.iter().map(|value| values[value.index()] as u32));
                }
                (Op::Store(_, stored), _) => {
                    for (at, value) in (start..).step_by(size).zip(stored) {
                        texture[at..at + size].copy_from_slice(&values[value.index()].to_le_bytes()[..size]);
                    }
                }
                _ => {
                    let memory = if let ResourceKind::Constant(table) = kind {
                        table
                    } else {
                        &texture[..]
                    };
                    for (at, result) in (start..).step_by(size).zip(results) {
                        let bytes = memory[at..at + size].iter();
                        values[result.index()] = bytes.rfold(0, |bits, &byte| bits << 8 | u64::from(byte));
                    }
                }
            }
        }
        (output, texture)
    }

    /// Channels with every NaN made the same.
    fn comparable(&self, channels: &[u32]) -> Vec<u32> {
        let is_nan = |bits| self.ty.texel == Scalar::F32 && f32::from_bits(bits).is_nan();
        channels
            .iter()
            .map(|&bits| if is_nan(bits) { u32::MAX } else { bits })
            .collect()
    }
}

/// Operands that the builder cannot fold.
#[derive(Default)]
struct Operands(Vec<u64>);

impl Operands {
    fn add(&mut self, b: &mut Builder, operand: impl Into<Constant>) -> Value {
        let operand = operand.into();
        self.0.push(operand.bits);
        b.pure(Op::Argument(self.0.len() as u32 * 4 - 4), operand.ty)
    }

    fn all<T: Copy + Into<Constant>>(&mut self, b: &mut Builder, operands: &[T]) -> Values {
        operands.iter().map(|&operand| self.add(b, operand)).collect()
    }
}

const TEXTURE: crate::Target = crate::Target::Fixed(crate::ResourceId(0));

fn random_lookup(random: &mut Random, case: &Case) -> Lookup {
    let filters = [Filter::Nearest, Filter::Linear];
    let wraps = [
        Wrap::Clamp,
        Wrap::Repeat,
        Wrap::Mirror,
        Wrap::MirrorOnce,
        Wrap::Zero,
    ];
    let has_offset = random.below(3) == 0;
    Lookup {
        sampler: SamplerState {
            filter: random.pick(&filters),
            mip_filter: random.pick(&filters),
            wrap: [(); 3].map(|()| random.pick(&wraps)),
            pixel_coordinates: random.below(5) == 0,
            compare: random.pick(&[None, Some(CompareOp::Lt), Some(CompareOp::Ne)]),
            compare_reversed: random.below(2) == 0,
        },
        coordinates: [(); 3].map(|()| random.float()),
        offset: [0, 1, 2].map(|axis| {
            if has_offset && axis < case.ty.dimension.axes() {
                random.below(17) as i32 - 8
            } else {
                0
            }
        }),
        layer: if case.ty.arrayed { random.below(4) } else { 0 },
        level: random.float(),
        reference: (random.below(6) == 0).then(|| random.float()),
    }
}

#[test]
fn samples_and_gathers_match_the_reference() {
    let mut random = Random(1);
    for _ in 0..3000 {
        let case = Case::new(&mut random);
        let lookup = random_lookup(&mut random, &case);
        let gathered = (random.below(4) == 0).then(|| random.below(4) as u8);
        let has_constant_level = random.below(3) == 0;
        let (results, _) = case.run(|b, operands| {
            let axes = if case.ty.dimension == Dimension::Cube {
                3
            } else {
                case.ty.dimension.axes()
            };
            let offsets = if lookup.offset == [0; 3] { 0 } else { axes };
            let sampling = Sampling {
                sampler: b.sampler("sampler", Some(lookup.sampler)).into(),
                offset: operands.all(b, &lookup.offset[..offsets]),
                reference: lookup.reference.map(|reference| operands.add(b, reference)),
            };
            TextureOp {
                texture: TEXTURE,
                action: match gathered {
                    Some(channel) => TextureAction::Gather(sampling, channel),
                    None => TextureAction::Sample(sampling),
                },
                coordinates: operands.all(b, &lookup.coordinates[..axes]),
                layer: case.ty.arrayed.then(|| operands.add(b, lookup.layer)),
                level: Some(if has_constant_level {
                    b.constant(lookup.level)
                } else {
                    operands.add(b, lookup.level)
                }),
            }
        });
        let read =
            |at: u64, bytes: &mut [u8]| bytes.copy_from_slice(&case.bytes[at as usize..][..bytes.len()]);
        let expected = match gathered {
            Some(channel) => case.image().gather(&lookup, channel, read),
            None => case.image().sample(&lookup, read),
        };
        assert_eq!(
            case.comparable(&results),
            case.comparable(&expected),
            "{:?} {lookup:?}",
            case.image()
        );
    }
}

#[test]
fn reads_and_writes_match_the_reference() {
    let mut random = Random(2);
    for _ in 0..4000 {
        let case = Case::new(&mut random);
        let (format, ty) = (case.format, case.ty.texel);
        let coordinates: Vec<_> = (0..case.ty.dimension.axes()).map(|_| random.below(3)).collect();
        let (layer, level) = (random.below(case.extent.layers + 1), random.below(4) / 3);
        let channels = [(); 4]
            .map(|()| Constant::from(random.float() * random.pick(&[1e-5, 0.3, 200.0, 5e4])).convert(ty));
        let run = |writes: bool| {
            case.run(|b, operands| TextureOp {
                texture: TEXTURE,
                action: if writes {
                    TextureAction::Write(operands.all(b, &channels))
                } else {
                    TextureAction::Read
                },
                coordinates: operands.all(b, &coordinates),
                layer: Some(operands.add(b, layer)),
                level: Some(operands.add(b, level)),
            })
        };
        let (mut read, mut written) = ([0; 4], case.bytes.clone());
        if let Some(address) = case.image().address(&coordinates, layer, level) {
            let bytes = &mut written[address as usize..];
            read = texel::decode(format, ty, bytes);
            texel::encode(format, ty, channels.map(|channel| channel.bits as u32), bytes);
        }
        assert_eq!(
            case.comparable(&run(false).0),
            case.comparable(&read),
            "{:?}",
            case.image()
        );
        assert_eq!(run(true).1, written, "{:?} {channels:?}", case.image());
    }
}

#[test]
fn every_code_is_exact_and_survives_a_round_trip() {
    for code in 0..=255u8 {
        assert_eq!(f32::from(code) * 3.0 * (1.0 / 765.0), f32::from(code) / 255.0);
        assert_eq!(srgb::code_of(srgb::LINEAR[usize::from(code)]), code);
    }
    assert!((srgb::LINEAR[188] - 0.502_886).abs() < 1e-6);
}

#[test]
fn two_products_give_every_normalised_code_its_quotient() {
    for greatest in [3u16, 127, 1023, 32767, 65535] {
        let step = 1.0 / f64::from(greatest);
        let (leading, rest) = (step as f32, (step - f64::from(step as f32)) as f32);
        for code in (0..=greatest).map(f32::from) {
            assert_eq!(code.mul_add(leading, code * rest), code / f32::from(greatest));
        }
    }
}

#[test]
fn a_cube_has_no_seams() {
    let ty = TextureType {
        dimension: Dimension::Cube,
        arrayed: false,
        texel: Scalar::F32,
    };
    let format = Format {
        encoding: Encoding::Float,
        bits: [32, 0, 0, 0],
        bgra: false,
    };
    let extent = Extent {
        size: 384,
        texels: [4, 4, 1],
        layers: 6,
        levels: 1,
        ..Extent::default()
    };
    let sampler = SamplerState {
        filter: Filter::Linear,
        ..SamplerState::default()
    };
    let sample = |coordinates| {
        let lookup = Lookup {
            sampler,
            coordinates,
            ..Lookup::default()
        };
        let read = |at: u64, bytes: &mut [u8]| bytes.copy_from_slice(&((at / 4) as f32).to_le_bytes());
        f32::from_bits(
            Image {
                ty,
                format,
                extent: &extent,
            }
            .sample(&lookup, read)[0],
        )
    };
    assert_eq!(sample([1.0, 0.75, 0.75]), 0.0);
    assert_eq!(sample([-0.75, -0.75, -1.0]), 95.0);
    for rotation in 0..3 {
        for (first, second) in [(1.0, 1.0), (1.0, -1.0), (-1.0, 1.0), (-1.0, -1.0)] {
            let [near, far] = [0.9999, 1.0001].map(|nudge| {
                let mut direction = [first * nudge, second, 0.3];
                direction.rotate_left(rotation);
                sample(direction)
            });
            assert!((near - far).abs() < 0.1, "{near} and {far} across one edge");
        }
    }
}
