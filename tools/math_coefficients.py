"""Fits the polynomials of the transcendental functions, and prints them as Rust.

pip install mpmath
python tools/math_coefficients.py | rustfmt > crates/warpweft-ir/src/library/math/coefficients.rs
"""

import math
import struct
import sys
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import mpmath as mp  # type: ignore[import-untyped, import-not-found, unused-ignore]

Real = Any
mp.mp.dps = 90


@dataclass
class Fit:
    """Finds `p` so that `head(x) + scale(x) * p(x)` is close to `whole(x)` in relative terms."""

    name: str
    interval: tuple[float, float]
    whole: Callable[[Real], Real]
    head: Callable[[Real], Real]
    scale: Callable[[Real], Real]
    terms: tuple[int, int]  # for f32 and for f64


def odd(name: str, function: Callable[[Real], Real], end: float, terms: tuple[int, int]) -> Fit:
    """An odd function as `x + x * z * p(z)`, where `z` is the square of `x`."""
    return Fit(name, (0, end**2), lambda z: function(mp.sqrt(z)) / mp.sqrt(z), lambda _: 1, lambda z: z, terms)


FITS = [
    odd("sin", mp.sin, 1.62, (4, 8)),
    odd("tan", mp.tan, 0.812, (7, 15)),
    odd("asin", mp.asin, 0.5, (5, 12)),
    odd("atan", mp.atan, 1, (8, 20)),
    odd("sinh", mp.sinh, 1, (4, 7)),
    odd("atanh", mp.atanh, 0.1716, (4, 8)),
    Fit("exp", (-0.3467, 0.3467), mp.expm1, lambda x: x, lambda x: x * x, (5, 11)),
    Fit("exp2", (-0.501, 0.501), lambda x: 2**x, lambda _: 1, lambda x: x, (6, 11)),
    Fit("log", (-0.293, 0.4143), mp.log1p, lambda x: x, lambda x: x * x, (9, 21)),
]


def rounded(value: Real, bits: int, rounding: str = "n") -> Real:
    return mp.fadd(value, 0, prec=bits, rounding=rounding)


def minimax(rows: list[list[Real]], targets: list[Real]) -> list[Real]:
    """Lawson's method: least squares, with weights that grow where the error is largest."""
    weights = [mp.mpf(1)] * len(rows)
    columns = list(zip(*rows))
    solution: list[Real] = []
    for _ in range(12):
        weighted = [[w * entry for w, entry in zip(weights, column)] for column in columns]
        normal = mp.matrix([[mp.fdot(a, b) for b in columns] for a in weighted])
        solution = list(mp.lu_solve(normal, mp.matrix([mp.fdot(a, targets) for a in weighted])))
        errors = [abs(mp.fdot(row, solution) - target) for row, target in zip(rows, targets)]
        largest = max(errors)
        weights = [w * error / largest for w, error in zip(weights, errors)]
    return solution


def coefficients(fit: Fit, terms: int, bits: int) -> list[Real]:
    """The leading coefficients are rounded one at a time, so that the rest make up for it."""
    low, high = fit.interval
    count = 6 * terms + 40
    nodes = [(low + high + (high - low) * mp.cospi(mp.mpf(2 * i + 1) / (2 * count))) / 2 for i in range(count)]
    rows = [[fit.scale(x) * x**power / fit.whole(x) for power in range(terms)] for x in nodes]
    targets = [1 - fit.head(x) / fit.whole(x) for x in nodes]
    found: list[Real] = []
    for last in (False, False, False, True):
        left = [target - mp.fdot(row[: len(found)], found) for row, target in zip(rows, targets)]
        rest = minimax([row[len(found) :] for row in rows], left)
        found += [rounded(value, bits) for value in (rest if last else rest[:1])]
    error = max(abs(mp.fdot(row, found) - target) for row, target in zip(rows, targets))
    print(f"{fit.name}, {bits} bits: within {float(error * 2**bits):.3f} ULP", file=sys.stderr)
    return found


def single(value: float) -> float:
    return float(struct.unpack("f", struct.pack("f", value))[0])


def with_level_peak(fitted: list[Real]) -> list[Real]:
    """Nudges the sine's last coefficient until, in `f32`, it is 1 at a quarter turn and nowhere more."""

    def sine(x: float, terms: list[float]) -> float:
        square, total = single(x * x + 2.0**-25), 0.0
        for term in reversed(terms):
            total = single(total * square + term)
        return single(single(x * square) * total + x)

    peak, step = single(math.pi / 2), 2.0**-23
    for nudge in range(0, 2000, 100):
        terms = [*map(float, fitted[:-1]), single(float(fitted[-1]) * (1 + nudge * 2.0**-24))]
        is_one = all(sine(peak + offset * step, terms) == 1 for offset in (-1, 0))
        if is_one and all(sine(peak + offset * step, terms) <= 1 for offset in range(-3000, 3000)):
            return terms
    raise ValueError("no nudge levels the sine's peak")


def parts(value: Real, count: int, bits: int) -> list[Real]:
    """Floats that add up to `value`. All but the last are rounded down, so that none is negative."""
    found: list[Real] = []
    for index in range(count):
        found.append(rounded(value - sum(found), bits, "n" if index == count - 1 else "d"))
    return found


def literal(value: Real, bits: int) -> str:
    """The shortest decimal that reads back as the same float."""
    if bits == 53:
        return repr(float(value))
    decimals = (float(f"{float(value):.{digits}e}") for digits in range(9))
    return repr(next(d for d in decimals if single(d) == value))


def main() -> None:
    print("//! Written by `tools/math_coefficients.py`.\n")
    print("// The first part of a constant is meant to be inexact.\n#![allow(clippy::approx_constant)]\n")
    print("use super::format::Coefficients;")
    for index, (name, bits) in enumerate([("SINGLE", 24), ("DOUBLE", 53)]):
        fields = {fit.name: coefficients(fit, fit.terms[index], bits) for fit in FITS}
        if bits == 24:
            fields["sin"] = with_level_peak(fields["sin"])
        fields["pi"] = parts(+mp.pi, 3, bits)
        for field, value in [("ln_2", mp.ln(2)), ("log2_e", 1 / mp.ln(2)), ("log10_e", 1 / mp.ln(10))]:
            fields[field] = parts(value, 2, bits)
        fields["log10_2"] = parts(mp.log10(2), 2, bits)
        print(f"\n#[rustfmt::skip]\npub(super) const {name}: Coefficients = Coefficients {{")
        for field, values in fields.items():
            words = [literal(value, bits) for value in values]
            lines = [", ".join(words[start : start + 4]) for start in range(0, len(words), 4)]
            body = lines[0] if len(words) < 4 else "".join(f"\n        {line}," for line in lines) + "\n    "
            print(f"    {field}: {'&' if any(fit.name == field for fit in FITS) else ''}[{body}],")
        print("};")
    with mp.workprec(1400):
        digits = int(mp.ldexp(1 / mp.pi, 64 * 20))
    words = [f"0x{digits >> 64 * (19 - i) & (2**64 - 1):016x}" for i in range(20)]
    print("\n/// The bits of `1 / pi`, from 64 places before the binary point.")
    print(f"pub(super) const INVERSE_PI: [u64; 21] = [0, {', '.join(words)}];")


if __name__ == "__main__":
    main()
