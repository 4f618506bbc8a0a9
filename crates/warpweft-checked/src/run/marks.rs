//! Which words of shared or private memory hold undefined values, and how accesses carry those in and out.

use warpweft_ir::{AtomicOp, Value};

use super::Group;
use super::control::Subgroup;
use super::lanes::lanes;
use super::visit::Visit;
use crate::check::{Origin, Sweep};
use crate::decode::Area;
use crate::launch::{Home, Region};

pub struct Marks {
    /// One for each word. Empty until the first is marked.
    origins: Vec<Origin>,
    words: usize,
    /// A word has two to the power of this many bytes.
    shift: u32,
    marked: usize,
}

impl Marks {
    /// For some copies of an area, one after the other.
    pub fn new(area: Area, copies: usize) -> Self {
        Self {
            origins: Vec::new(),
            words: (area.size / u64::from(area.word_size)) as usize * copies,
            shift: area.word_size.trailing_zeros(),
            marked: 0,
        }
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.marked == 0
    }

    pub fn clear(&mut self) {
        if std::mem::take(&mut self.marked) > 0 {
            self.origins.fill(Origin::DEFINED);
        }
    }

    #[inline(always)]
    fn words_of(&self, offset: usize, size: usize) -> std::ops::Range<usize> {
        offset >> self.shift..(offset + size + (1 << self.shift) - 1) >> self.shift
    }

    /// The origin of the first undefined word among these bytes. Something is marked.
    #[inline(always)]
    pub fn get(&self, offset: usize, size: usize) -> Origin {
        for &origin in &self.origins[self.words_of(offset, size)] {
            if !origin.is_defined() {
                return origin;
            }
        }
        Origin::DEFINED
    }

    /// Returns whether any of the bytes had never been set.
    #[inline]
    pub fn set(&mut self, offset: usize, size: usize, origin: Origin) -> bool {
        if self.origins.is_empty() {
            self.origins.resize(self.words, Origin::DEFINED);
        }
        let (words, mut was_unset) = (self.words_of(offset, size), false);
        self.marked += if origin.is_defined() { 0 } else { words.len() };
        for word in &mut self.origins[words] {
            was_unset |= word.is_unset();
            self.marked -= usize::from(!word.is_defined());
            *word = origin;
        }
        was_unset
    }
}

impl<'a> Subgroup<'a> {
    /// Makes the results undefined where the memory is.
    #[inline]
    pub(super) fn load_origins(
        &self,
        group: &mut Group<'a>,
        Visit { sweep, results, .. }: &Visit<'_>,
        region: &Region<'_>,
    ) {
        let marks = match region.home {
            Home::Shared => &group.shared_marks,
            Home::Private => &self.private_marks,
            _ => return,
        };
        let Some(checker) = group.checker.as_mut().filter(|_| !marks.is_empty()) else {
            return;
        };
        for (index, &result) in results.iter().enumerate() {
            for lane in lanes(sweep.lanes) {
                let offset = sweep.offsets[lane] + index * sweep.size;
                let mark = marks.get(offset, sweep.size);
                if !mark.is_defined() {
                    let origin = checker.read_of(mark, sweep.event(lane), offset, sweep.array.copied());
                    self.add_origin(checker, &[result], lane, origin);
                }
            }
        }
    }

    /// Lets shared or private memory take over the origins of `values`. Anywhere else, to store them is to use
    /// them. Returns for each value the lanes that are the first to set their bytes.
    #[inline]
    pub(super) fn store_origins(
        &mut self,
        group: &mut Group<'a>,
        sweep: &Sweep<'_>,
        region: &Region<'_>,
        values: &[Value],
    ) -> [u64; 4] {
        let (mut first_to_set, undefined) = ([0; 4], self.undefined_lanes(values));
        let marks: &mut Marks = match region.home {
            Home::Shared => &mut group.shared_marks,
            Home::Private => &mut self.private_marks,
            _ => {
                self.use_values(group, values, sweep.lanes, sweep.span);
                return first_to_set;
            }
        };
        if marks.is_empty() && undefined == 0 {
            return first_to_set;
        }
        for lane in lanes(sweep.lanes) {
            for (index, &value) in values.iter().enumerate() {
                let (offset, origin) = (
                    sweep.offsets[lane] + index * sweep.size,
                    self.registers.origin(value, lane),
                );
                first_to_set[index] |= u64::from(marks.set(offset, sweep.size, origin)) << lane;
            }
        }
        first_to_set
    }

    /// What is undefined in shared memory stays so, unless an atomic replaces it. Returns the lanes that are the
    /// first to set their bytes.
    pub(super) fn update_origins(
        &self,
        group: &mut Group<'a>,
        Visit { sweep, results, .. }: &Visit<'_>,
        region: &Region<'_>,
        op: AtomicOp,
        operand: Value,
    ) -> u64 {
        let marks = &mut group.shared_marks;
        let (Home::Shared, false, Some(checker)) = (region.home, marks.is_empty(), &mut group.checker) else {
            return 0;
        };
        let mut first_to_set = 0;
        for lane in lanes(sweep.lanes) {
            let offset = sweep.offsets[lane];
            let mark = marks.get(offset, sweep.size);
            if !mark.is_defined() {
                let origin = checker.read_of(mark, sweep.event(lane), offset, sweep.array.copied());
                self.add_origin(checker, results, lane, origin);
                let clears = op == AtomicOp::And && self.registers.get(operand, lane) == 0;
                let left = if clears || op == AtomicOp::Exchange {
                    Origin::DEFINED
                } else {
                    origin
                };
                first_to_set |= u64::from(marks.set(offset, sweep.size, left)) << lane;
            }
        }
        first_to_set
    }
}
