//! The headline as a picture: how many times faster than nvcc each kernel runs.

use std::fmt::Write;
use std::path::Path;

use anyhow::{Context, Result};

use crate::gpu::{OVER_NVCC, PRECISE_TITLE};
use crate::report::{Report, three_digits};

const WIDTH: f64 = 720.0;
const ROW: f64 = 22.0;
const TOP: f64 = 64.0;
/// Where a ratio of 1 lies, and how far each doubling goes.
const ORIGIN: f64 = 200.0;
const DOUBLING: f64 = 150.0;
/// A bar that would be longer is cut off here.
const LONGEST: f64 = 450.0;

pub fn draw(results: &Path, output: &Path) -> Result<()> {
    let text =
        std::fs::read_to_string(results).with_context(|| format!("cannot read {}", results.display()))?;
    let report: Report = serde_json::from_str(&text)?;
    let table = report
        .tables
        .iter()
        .find(|table| table.title == PRECISE_TITLE)
        .context("no kernels were timed")?;
    let kernels = table.rows.iter().filter(|row| !row.name.contains(' '));
    let mut bars: Vec<_> = kernels
        .filter_map(|row| Some((&row.name, row.get(OVER_NVCC)?)))
        .collect();
    bars.sort_by(|a, b| b.1.total_cmp(&a.1));

    let bottom = TOP + ROW * bars.len() as f64;
    let mut svg = format!(
        r##"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {height}" font-family="sans-serif" font-size="13" fill="#1f2328">
<rect width="100%" height="100%" rx="6" fill="#fff"/>
<text x="16" y="26" font-size="16" font-weight="bold">The same kernel, times faster than under nvcc -O3</text>
<text x="16" y="46" fill="#59636e">{hardware}; precise math; bounds checks on; logarithmic scale</text>
"##,
        height = bottom + 30.0,
        hardware = report.hardware,
    );
    for doublings in 0..3 {
        let (x, label) = (ORIGIN + DOUBLING * f64::from(doublings), bottom + 18.0);
        writeln!(svg, r##"<path d="M{x} {TOP}V{bottom}" stroke="#d1d9e0"/>"##)?;
        writeln!(
            svg,
            r#"<text x="{x}" y="{label}" text-anchor="middle">{}×</text>"#,
            1 << doublings
        )?;
    }
    for (index, (name, ratio)) in bars.into_iter().enumerate() {
        let (y, length) = (TOP + ROW * index as f64 + 3.0, DOUBLING * ratio.log2());
        let (end, baseline) = (ORIGIN + length.clamp(-DOUBLING / 2.0, LONGEST), y + 13.0);
        let colour = if ratio < 1.0 { "#bc4c00" } else { "#0969da" };
        let tip = if length > LONGEST { "l10 8l-10 8" } else { "v16" };
        writeln!(svg, r#"<text x="16" y="{baseline}">{name}</text>"#)?;
        writeln!(
            svg,
            r#"<path d="M{ORIGIN} {y}H{end:.1}{tip}H{ORIGIN}z" fill="{colour}"/>"#
        )?;
        writeln!(
            svg,
            r#"<text x="{:.1}" y="{baseline}">{}×</text>"#,
            end.max(ORIGIN) + 14.0,
            three_digits(ratio)
        )?;
    }
    std::fs::write(output, svg + "</svg>\n").with_context(|| format!("cannot write {}", output.display()))
}
