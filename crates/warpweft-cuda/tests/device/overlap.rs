//! A kernel starts while the one before it runs, so its machine code must touch no memory before it waits.

use warpweft_ir::{Address, Scalar};

use crate::harness::Draft;
use crate::listing::{machine_code, operations};

/// The instructions that reach a buffer. `LDC` reads the kernel's own parameters.
const ACCESSES: [&str; 7] = ["LD", "LDG", "ST", "STG", "ATOM", "ATOMG", "REDG"];

/// What `griddepcontrol.wait` becomes.
const WAIT: &str = "ACQBULK";

#[test]
fn no_access_is_scheduled_above_the_wait() {
    // A table and a large uniform are read with no guard, at addresses that are known from the start.
    for source in ["buffer", "table", "uniform"] {
        let mut d = Draft::new(64);
        let start = match source {
            "buffer" => d.input.clone(),
            "table" => Address::start_of(d.b.table("table", Vec::from_iter(0..=255))),
            _ => Address::start_of(d.b.uniform("uniform", 0, 6000)),
        };
        let first = d.b.load(&start, Scalar::U32, 1)[0];
        d.report("first", first);
        let element = d.b.element(&start, d.id, 4, None);
        let own = d.b.load(&element, Scalar::U32, 1)[0];
        d.report("own", own);

        for text in d.finish(4, &[0; 750]).direct_and_indirect_ptx() {
            assert!(text.contains("ld.global.nc"), "{text}");
            for architecture in ["sm_90", "sm_100", "sm_120"] {
                let Some(code) = machine_code(&text, architecture) else {
                    return;
                };
                let first = operations(&code).find(|name| *name == WAIT || ACCESSES.contains(name));
                assert_eq!(first, Some(WAIT), "{source} on {architecture}:\n{code}");
                assert!(operations(&code).any(|name| name == "LDG"), "{code}");
            }
        }
    }
}
