//! The outcomes of tests as JUnit XML, which CI services show.

use std::io::{self, Write};

use anyhow::Result;
use quick_xml::Writer;
use quick_xml::events::{BytesDecl, BytesText, Event};
use warpweft::printable;

use super::{Case, Outcome};

pub fn write(output: &mut dyn Write, cases: &[Case]) -> Result<()> {
    let count = |is_counted: fn(&Outcome) -> bool| {
        cases
            .iter()
            .filter(|it| is_counted(&it.outcome))
            .count()
            .to_string()
    };
    let totals = [
        ("name", "warpweft".to_owned()),
        ("tests", cases.len().to_string()),
        ("failures", count(|outcome| matches!(outcome, Outcome::Failed(_)))),
        ("errors", count(|outcome| matches!(outcome, Outcome::Error(_)))),
        (
            "time",
            format!(
                "{:.3}",
                cases.iter().fold(0.0, |sum, case| sum + case.time.as_secs_f64())
            ),
        ),
    ];
    let totals = totals.each_ref().map(|(key, value)| (*key, value.as_str()));
    let mut xml = Writer::new_with_indent(&mut *output, b' ', 2);
    xml.write_event(Event::Decl(BytesDecl::new("1.0", Some("UTF-8"), None)))?;
    xml.create_element("testsuites")
        .with_attributes(totals)
        .write_inner_content(|xml| {
            let suite = xml.create_element("testsuite").with_attributes(totals);
            suite
                .write_inner_content(|xml| cases.iter().try_for_each(|case| write_case(xml, case)))
                .map(drop)
        })?;
    Ok(writeln!(output)?)
}

fn write_case(xml: &mut Writer<impl Write>, case: &Case) -> io::Result<()> {
    let (path, time) = (
        legal(&case.path.to_string_lossy()),
        format!("{:.3}", case.time.as_secs_f64()),
    );
    let attributes = [
        ("name", &path),
        ("classname", &case.device),
        ("file", &path),
        ("time", &time),
    ];
    let element = xml
        .create_element("testcase")
        .with_attributes(attributes.map(|(key, value)| (key, value.as_str())));
    let (tag, details) = match &case.outcome {
        Outcome::Passed(_) => return element.write_empty().map(drop),
        Outcome::Failed(details) => ("failure", legal(details)),
        Outcome::Error(details) => ("error", legal(details)),
    };
    let message = ("message", details.lines().next().unwrap_or_default());
    let fault = |xml: &mut Writer<_>| {
        xml.create_element(tag)
            .with_attribute(message)
            .write_text_content(BytesText::new(&details))
            .map(drop)
    };
    element.write_inner_content(fault).map(drop)
}

/// XML cannot hold control characters or these two, even escaped.
fn legal(text: &str) -> String {
    printable(text).replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}")
}
