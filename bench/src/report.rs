//! Results, which print as Markdown and are saved as JSON.

use std::fmt;
use std::path::Path;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
pub struct Report {
    pub hardware: String,
    pub tables: Vec<Table>,
}

#[derive(Serialize, Deserialize)]
pub struct Table {
    pub title: String,
    pub rows: Vec<Row>,
}

/// Rows need not have the same columns.
#[derive(Serialize, Deserialize)]
pub struct Row {
    pub name: String,
    pub cells: Vec<(String, f64)>,
}

impl Report {
    pub fn new(hardware: impl Into<String>) -> Self {
        let hardware = hardware.into();
        println!("{hardware}\n");
        Self {
            hardware,
            tables: Vec::new(),
        }
    }

    /// Also prints the table, so that a run that is cut short has still shown it.
    pub fn add(&mut self, table: Table) {
        println!("{table}");
        self.tables.push(table);
    }

    pub fn save(&self, path: &Path) -> Result<()> {
        let text = serde_json::to_string(self)? + "\n";
        std::fs::write(path, text).with_context(|| format!("cannot write {}", path.display()))
    }
}

impl Table {
    pub fn new(title: impl Into<String>) -> Self {
        Self {
            title: title.into(),
            rows: Vec::new(),
        }
    }

    /// The geometric mean of each of `columns`, over the rows that have it and are `counted`.
    pub fn mean(&self, name: &str, columns: &[&str], counted: impl Fn(&Row) -> bool) -> Row {
        let mut mean = Row::new(name);
        for &column in columns {
            let values = self
                .rows
                .iter()
                .filter(|row| counted(row))
                .filter_map(|row| row.get(column));
            let logarithms: Vec<_> = values.map(f64::ln).collect();
            if !logarithms.is_empty() {
                mean.set(
                    column,
                    (logarithms.iter().sum::<f64>() / logarithms.len() as f64).exp(),
                );
            }
        }
        mean
    }
}

impl Row {
    pub fn new(name: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            cells: Vec::new(),
        }
    }

    pub fn set(&mut self, column: &str, value: f64) {
        self.cells.push((column.into(), value));
    }

    pub fn get(&self, column: &str) -> Option<f64> {
        self.cells
            .iter()
            .find(|(name, _)| name == column)
            .map(|&(_, value)| value)
    }
}

impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut columns: Vec<&str> = Vec::new();
        for (column, _) in self.rows.iter().flat_map(|row| &row.cells) {
            if !columns.contains(&column.as_str()) {
                columns.push(column);
            }
        }
        let width = self
            .rows
            .iter()
            .map(|row| row.name.chars().count())
            .max()
            .unwrap_or(0);
        writeln!(
            f,
            "### {}\n\n| {:width$} | {} |",
            self.title,
            "",
            columns.join(" | ")
        )?;
        writeln!(f, "| {:-<width$} |{}", "", " ---: |".repeat(columns.len()))?;
        for row in &self.rows {
            write!(f, "| {:width$} |", row.name)?;
            for column in &columns {
                let text = row.get(column).map(three_digits).unwrap_or_default();
                write!(f, " {text:>0$} |", column.chars().count())?;
            }
            writeln!(f)?;
        }
        Ok(())
    }
}

pub fn three_digits(value: f64) -> String {
    let decimals = (2.0 - value.abs().log10().floor()).clamp(0.0, 3.0) as usize;
    format!("{value:.decimals$}")
}

pub fn median(mut samples: Vec<f64>) -> f64 {
    samples.sort_by(f64::total_cmp);
    samples[samples.len() / 2]
}
