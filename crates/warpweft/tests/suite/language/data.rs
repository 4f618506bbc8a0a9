//! Structs, enums, arrays, slices and references.

use warpweft::prelude::*;

use super::agrees;

#[derive(Clone, Copy, Debug, Default, PartialEq, GpuStruct)]
struct Body {
    is_asleep: bool,
    position: Vec3,
    spin: Quat,
    history: [Mark; 3],
}

#[derive(Clone, Copy, Debug, Default, PartialEq, GpuStruct)]
struct Mark(u16, f32);

#[callable]
#[derive(Clone, Copy, Debug, PartialEq, GpuStruct)]
enum Shape {
    Nothing,
    Circle(f32),
    Rectangle { size: Vec2, is_filled: bool },
}

#[derive(Clone, Copy, Debug, PartialEq, GpuStruct)]
enum Turn {
    Left = -1,
    Ahead,
    Right = 7,
}

const SHAPES: [Shape; 4] = [
    Shape::Nothing,
    Shape::Circle(2.0),
    Shape::Rectangle {
        size: vec2(2.0, 3.0),
        is_filled: true,
    },
    Shape::Rectangle {
        size: vec2(4.0, 1.0),
        is_filled: false,
    },
];

#[test]
fn nested_structs_keep_their_fields() {
    #[callable]
    fn nudge(mut body: Body) -> Body {
        let slot = body.position.x as usize;
        body.is_asleep ^= true;
        body.history[slot] = Mark(body.history[0].0 + 1, body.spin.w);
        body.position[slot] -= 0.5;
        Body {
            spin: -body.spin,
            ..if slot == 2 { Body::default() } else { body }
        }
    }
    agrees!(
        nudge,
        (0..3).map(|n| Body {
            position: vec3(n as f32, 5.0, 6.0),
            ..Body::default()
        })
    );
}

#[test]
fn enums_carry_data() {
    #[callable]
    fn grow(mut shape: Shape) -> (Shape, f32, bool) {
        match &mut shape {
            Shape::Circle(radius) => *radius += 1.0,
            Shape::Rectangle {
                size,
                is_filled: true,
            } => size.x *= 2.0,
            other => *other = Shape::Circle(3.0),
        }
        let area = match shape {
            Shape::Nothing => 0.0,
            Shape::Circle(radius) => radius * radius,
            Shape::Rectangle { size, .. } => size.x * size.y,
        };
        (shape, area, shape == Shape::Circle(3.0))
    }
    agrees!(grow, SHAPES);
}

#[test]
fn enums_cast_and_compare() {
    #[callable]
    fn steer(turn: Turn) -> (i32, f32, Turn) {
        (
            turn as i32,
            turn as i8 as f32,
            if turn == Turn::Ahead {
                Turn::Right
            } else {
                Turn::Left
            },
        )
    }
    agrees!(steer, [Turn::Left, Turn::Ahead, Turn::Right]);
}

#[test]
fn options_chain() {
    #[callable]
    fn root(x: f32) -> Option<f32> {
        (x >= 0.0).then_some(x.abs().sqrt())
    }

    #[callable]
    fn roots(x: f32) -> Option<Vec2> {
        let first = root(x)?;
        let Some(second) = root(3.0 - first) else {
            return Some(Vec2::ZERO);
        };
        if let Some(third) = root(second - 1.0)
            && third > 0.5
            && let Some(fourth) = root(third)
        {
            return Some(vec2(third, fourth));
        }
        None
    }

    #[callable]
    fn options(x: f32) -> (Option<Vec2>, [f32; 3], bool, u32) {
        let mut kept = root(x).filter(|&root| root < 3.0).or(root(-x));
        if let Some(inner) = kept.as_mut() {
            *inner += 1.0;
        }
        let numbers = [
            kept.take().unwrap_or(-1.0),
            kept.map_or(7.0, f32::abs),
            root(x).and_then(root).unwrap_or_else(|| x.cbrt().round()),
        ];
        let (mut rest, mut steps) = (x, 0);
        while let Some(next) = root(rest - 1.0) {
            (rest, steps) = (next, steps + 1);
        }
        (roots(x), numbers, root(x).is_some_and(|root| root > 1.0), steps)
    }
    agrees!(options, [-1.0, 0.0, 1.0, 16.0, 81.0]);
}

#[test]
fn arrays_take_any_index() {
    const PRIMES: [u32; 5] = [2, 3, 5, 7, 11];
    const TABLE: &[u32] = &[10, 20, 30];

    #[callable]
    fn sort(values: &mut [u32]) {
        for end in 1..values.len() {
            let mut at = end;
            while at > 0 && values[at - 1] > values[at] {
                values.swap(at - 1, at);
                at -= 1;
            }
        }
    }

    #[callable]
    fn arrays(n: usize) -> ([u32; 5], [[u32; 2]; 3], Shape) {
        let mut values: [u32; 5] = std::array::from_fn(|index| PRIMES[(index + n) % 5]);
        sort(&mut values[1..]);
        let mut grid = [[0; 2]; 3];
        grid[n % 3].fill(TABLE[n % TABLE.len()]);
        grid[(n + 1) % 3].copy_from_slice(&values[3..]);
        for cell in grid[2].iter_mut() {
            *cell += values.get(n).map_or(100, |&value| value);
        }
        (values.map(|value| value * 2), grid, SHAPES[n % 4])
    }
    agrees!(arrays, 0..8);
}

#[test]
fn references_are_chosen_at_run_time() {
    #[derive(GpuStruct)]
    struct Nearest<'a> {
        mark: &'a Mark,
        distance: f32,
    }

    #[callable]
    fn nearest(marks: &[Mark], x: f32) -> Option<Nearest<'_>> {
        let mut best: Option<Nearest> = None;
        for mark in marks {
            let distance = (mark.1 - x).abs();
            if best.as_ref().is_none_or(|best| distance < best.distance) {
                best = Some(Nearest { mark, distance });
            }
        }
        best
    }

    #[callable]
    fn choose(n: u32) -> (u32, u32, u16, u32) {
        let (mut a, mut b) = (1, 2);
        let larger = if n > 1 { &mut a } else { &mut b };
        *larger += 10;
        let digits = [n, 5, 6, 7];
        let (mut rest, mut total) = (&digits[..], 0);
        while let [first, _, ..] = rest {
            total = total * 10 + first;
            rest = &rest[1..];
        }
        let marks = [Mark(1, 0.0), Mark(2, 2.0), Mark(3, 3.1)];
        (a, b, nearest(&marks, n as f32).unwrap().mark.0, total)
    }
    agrees!(choose, 0..4);
}

#[test]
fn unary_operators_take_references() {
    #[callable]
    fn flip((x, v, flag): (f32, Vec2, bool)) -> (f32, Vec2, u32) {
        let (x, v, flag, bits) = (&x, &v, &flag, &5_u32);
        let opposite: f32 = -x;
        (opposite, -v, if !flag { !bits } else { 0 })
    }
    agrees!(flip, [(1.5, Vec2::X, false), (-2.0, Vec2::ONE, true)]);
}

#[test]
fn slices_are_split_at_an_end_and_zipped() {
    #[callable]
    fn ends(length: usize) -> ([u32; 4], [Option<u32>; 2], u32) {
        let mut all = [3, 5, 8, 13];
        let part = &mut all[..length];
        if let Some((first, rest)) = part.split_first_mut() {
            *first += rest.iter().sum::<u32>();
        }
        if let Some((last, [before, ..])) = part.split_last_mut() {
            *last *= *before;
        }
        let first = part.split_first().map(|(first, rest)| first + rest.len() as u32);
        let last = part
            .split_last()
            .zip(part.get(1))
            .map(|((last, rest), second)| last * rest[0] + second);
        let dot = std::iter::zip(&*part, [2, 7, 1]).map(|(a, b)| a * b).sum();
        (all, [first, last], dot)
    }
    agrees!(ends, 0..5);
    super::check(&[4_u32, 7], &[11_u32, 7], |inputs, outputs| {
        kernel_closure!(|id: usize| {
            let sum = |part: &[u32]| {
                part.split_first()
                    .map_or(0, |(first, rest)| first + rest.iter().sum::<u32>())
            };
            outputs[id] = sum(&inputs[id..]) + sum(&inputs[2..]);
        })
    });
}
