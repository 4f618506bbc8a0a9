//! How much memory the command takes, and what it does when there is no more.

use std::io::Read;
use std::process::Stdio;

use crate::{Folder, SQUARE};

/// The most bytes that a run has held by the time it prints, which it cannot finish while nobody reads.
fn peak(folder: &Folder, data: &str) -> usize {
    let line = format!("run square.compute {data} --out Data=-");
    let mut child = folder
        .command(&line)
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    child.stdout.as_mut().unwrap().read_exact(&mut [0]).unwrap();
    let status = std::fs::read_to_string(format!("/proc/{}/status", child.id())).unwrap();
    child.kill().unwrap();
    child.wait().unwrap();
    let line = status.lines().find(|line| line.starts_with("VmHWM")).unwrap();
    line.split_whitespace().nth(1).unwrap().parse::<usize>().unwrap() << 10
}

#[test]
fn a_table_takes_three_times_its_size_at_most() {
    let numbers: Vec<_> = (0..300_000).map(|index| format!("{index}.12345")).collect();
    let files = [
        ("column.csv", numbers.join("\r\n")),
        ("row.csv", numbers.join(",")),
        ("list.json", format!("{{\"Data\": [{}]}}", numbers.join(","))),
    ];
    let folder = Folder::with(&[("square.compute", SQUARE)]);
    let without = peak(&folder, "--new Data=100000");
    for (name, text) in files {
        folder.write(name, &text);
        let taken = peak(&folder, &format!("--in Data={name}")).saturating_sub(without);
        assert!(taken < 3 * text.len(), "{name}: {taken} for {}", text.len());
    }
}

#[test]
fn a_table_of_single_digits_takes_its_text_and_one_buffer() {
    // The buffer alone is twice the text.
    let text = "7\n".repeat(2 << 20);
    let folder = Folder::with(&[("square.compute", SQUARE), ("digits.csv", &text)]);
    let without = peak(&folder, "--new Data=300000");
    let taken = peak(&folder, "--in Data=digits.csv").saturating_sub(without);
    assert!(taken <= 3 * text.len(), "{taken} for {}", text.len());
}

#[test]
fn checked_reports_that_it_is_out_of_memory() {
    // One word in each page of claims, so that few threads ask for much.
    let folder = Folder::with(&[("sparse.compute", &SQUARE.replace("[id]", "[id * 256]"))]);
    let line =
        "ulimit -v 600000; warpweft run sparse.compute --device checked --new Data=40960000 --threads 160000";
    let said = folder.shell(line, 1).stderr;
    assert!(
        said.contains("out of memory") && said.contains("`checked` keeps"),
        "{said}"
    );
}

#[test]
fn checked_keeps_at_most_24_bytes_for_a_word() {
    const WORDS: usize = 1 << 20;
    // The race makes the launch start again at its very end, on one core and with whole histories.
    let source = SQUARE.replace("(4,", "(256,").replace(
        "Gain; }",
        "Gain + 1; if (id == Racer) Data[0] = 5; } // warpweft: allow(data-race)",
    );
    let folder = Folder::with(&[("square.compute", &format!("uint Racer;\n{source}"))]);
    let taken = |threads: usize, racer: usize| {
        let flags = format!("--device checked --new Data={WORDS} --threads {threads} --set Racer={racer}");
        peak(&folder, &flags)
    };
    // The buffer's own pages are only taken once they are written.
    let most = taken(256, WORDS) + (24 + 4) * WORDS;
    for racer in [WORDS, WORDS - 1] {
        let taken = taken(WORDS, racer);
        assert!(taken <= most, "{taken} bytes, against {most}");
    }
}
