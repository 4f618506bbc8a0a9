//! Random HLSL kernels with no race, whose values stay near 1.

/// The elements of `Y` that each thread has to itself.
pub const ROW: usize = 3;

pub struct Program {
    pub source: String,
    pub threads: usize,
}

pub struct Random(pub u64);

impl Random {
    /// Steele, Lea and Flood's SplitMix64.
    pub fn below(&mut self, end: usize) -> usize {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        (mixed ^ (mixed >> 31)) as usize % end
    }

    /// From -1 to 1.
    pub fn number(&mut self) -> f64 {
        self.below(1 << 30) as f64 / f64::from(1 << 29) - 1.0
    }
}

/// What a statement may do where it stands.
#[derive(Clone, Copy)]
struct Context {
    depth: usize,
    loops: usize,
    /// Whether every thread that has not returned comes here.
    is_uniform: bool,
    may_break: bool,
}

struct Writer {
    random: Random,
    group: usize,
}

/// `real` is `float` or `double`.
pub fn generate(seed: u64, real: &str) -> Program {
    let mut random = Random(seed);
    let (group, groups) = [(3, 2), (8, 2), (36, 1)][random.below(3)];
    let top = Context {
        depth: 0,
        loops: 0,
        is_uniform: true,
        may_break: false,
    };
    let mut writer = Writer { random, group };
    let body = writer.block(top, 5);
    let source = format!(
        "#pragma kernel Main
        typedef {real} real;
        StructuredBuffer<real> X; RWStructuredBuffer<real> Y; real K[2]; uint One; groupshared real S[{group}];
        [numthreads({group}, 1, 1)] [WaveSize(32)]
        void Main(uint id : SV_DispatchThreadID, uint own : SV_GroupIndex) {{
        real v0 = X[id], v1 = Y[id * {ROW}], v2 = K[0], v3 = 0.25, a[10];
        for (uint i = 0; i < 10; i++) a[i] = v0 * i / 8;
        S[own] = v1; GroupMemoryBarrierWithGroupSync();
        {body}Y[id * {ROW}] += v0 + v1 * v2 - v3 + a[id % 10];\n}}"
    );
    Program {
        source,
        threads: group * groups,
    }
}

impl Writer {
    fn index(&mut self, cx: Context, end: usize) -> String {
        let (factor, offset) = (self.random.below(4), self.random.below(7));
        match self.random.below(cx.loops + 1) {
            0 => format!("((id * {factor} + {offset}) % {end})"),
            level => format!("((k{} + id * {factor} + {offset}) % {end})", level - 1),
        }
    }

    fn place(&mut self, cx: Context) -> String {
        match self.random.below(8) {
            0 => format!("a[{}]", self.index(cx, 10)),
            1 => format!("Y[id * {ROW} + {}]", self.index(cx, ROW)),
            _ => format!("v{}", self.random.below(4)),
        }
    }

    fn value(&mut self, cx: Context, depth: usize) -> String {
        if depth == 0 {
            return match self.random.below(8) {
                0 => format!("X[{}]", self.index(cx, self.group)),
                1 => format!("K[{}]", self.index(cx, 2)),
                2 => format!("K[{}]", self.random.below(2)),
                3 if self.random.below(2) == 0 => {
                    format!(
                        "X[(uint(5.4321 * abs(X[id])) + {}) % {}]",
                        self.index(cx, 3),
                        self.group
                    )
                }
                _ => self.place(cx),
            };
        }
        let (a, inner) = (self.value(cx, depth - 1), self.random.below(depth));
        let b = self.value(cx, inner);
        match self.random.below(22) {
            0 | 1 => format!("({a} + {b})"),
            2 => format!("({a} - 0.5 * {b})"),
            3..=5 => format!("({a} * {b})"),
            6 => format!("({a} / (2 + cos({b})))"),
            7 => format!("min({a}, {b} + 0.0123)"),
            8 => format!("max({a}, abs({b} - 0.0321))"),
            9 => format!("({a} > 0.1234 ? sqrt({a}) : {b})"),
            10 => format!("pow(2 + sin({a}), tanh({b}))"),
            11 => format!("atan2({a}, 2 + cos({b}))"),
            12 => format!("log(1 + exp(tanh({a})))"),
            13 => format!("lerp({a}, {b}, frac(v0 + 0.4321))"),
            14 => format!("0.1 * WaveActiveSum({a})"),
            15 => format!("0.1 * WavePrefixSum({a})"),
            16 => format!("WaveActiveMax({a} + 0.0001 * own)"),
            17 => format!("WaveReadLaneFirst({a})"),
            18 => format!("WavePrefixProduct(1 + 0.1 * sin({a}))"),
            _ => a,
        }
    }

    fn condition(&mut self, cx: Context) -> String {
        match self.random.below(2) {
            0 => format!("{} == 0", self.index(cx, 3)),
            _ => format!("{} > {:.5}", self.value(cx, 0), self.random.number() * 0.7),
        }
    }

    fn block(&mut self, cx: Context, most: usize) -> String {
        (0..=self.random.below(most))
            .map(|_| self.statement(cx) + "\n")
            .collect()
    }

    fn statement(&mut self, cx: Context) -> String {
        let inner = Context {
            depth: cx.depth + 1,
            ..cx
        };
        let divergent = Context {
            is_uniform: false,
            ..inner
        };
        let nests = cx.depth < 3;
        match self.random.below(16) {
            0 | 1 if nests => {
                let (condition, then) = (self.condition(cx), self.block(divergent, 3));
                format!(
                    "if ({condition}) {{\n{then}}} else {{\n{}}}",
                    self.block(divergent, 2)
                )
            }
            2 if nests => format!(
                "if (One == {}) {{\n{}}}",
                self.random.below(3).min(1),
                self.block(inner, 3)
            ),
            3..=5 if nests => {
                let (has_barriers, k) = (cx.is_uniform && self.random.below(2) == 0, cx.loops);
                let trips = match self.random.below(if cx.loops == 0 { 8 } else { 7 }) {
                    7 => format!(
                        "{} * One",
                        30 + self.random.below(if self.group > 8 { 10 } else { 110 })
                    ),
                    0 => (1 + self.random.below(5)).to_string(),
                    _ if has_barriers => format!("{} * One", self.random.below(4)),
                    _ => self.index(cx, 4),
                };
                let body = Context {
                    loops: k + 1,
                    is_uniform: has_barriers,
                    may_break: !has_barriers,
                    ..inner
                };
                format!(
                    "for (uint k{k} = 0; k{k} < {trips}; k{k}++) {{\n{}}}",
                    self.block(body, 4)
                )
            }
            6 | 7 if cx.may_break => {
                format!(
                    "if ({}) {};",
                    self.condition(cx),
                    ["break", "continue"][self.random.below(2)]
                )
            }
            8 if self.random.below(2) == 0 => {
                format!(
                    "if ({}) {{ Y[id * {ROW} + 1] += v1 + v2; return; }}",
                    self.condition(cx)
                )
            }
            9..=11 if cx.is_uniform => {
                let (value, place, other) = (self.value(cx, 1), self.place(cx), self.index(cx, self.group));
                let barrier = "GroupMemoryBarrierWithGroupSync();";
                format!(
                    "{barrier} S[own] = 0.5 * sin({value}); {barrier} {place} = v3 * S[{other}] + 0.5 * S[own];"
                )
            }
            // Damped, so that a long loop is not chaotic.
            _ => format!(
                "{} = 0.6 * {} + 0.3 * sin({});",
                self.place(cx),
                self.place(cx),
                self.value(cx, 2)
            ),
        }
    }
}
