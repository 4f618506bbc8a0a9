//! Kernels that show what an unseen one gets. Whoever tunes the compiler does not read, profile or time them
//! until the work is done.

use super::Scale;
use crate::suite::Case;

pub fn cases(_: Scale) -> Vec<Case> {
    let mut cases: Vec<Case> = Vec::new();
    for case in &mut cases {
        case.is_set_aside = true;
    }
    cases
}
