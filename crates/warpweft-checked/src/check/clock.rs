//! A vector clock, as a persistent trie. Clocks that grow out of one another share most of their nodes, so that
//! handing one down a chain of many threads costs little for each.

use std::rc::Rc;

use super::order::Epoch;

const DIGIT_BITS: u32 = 2;
const BRANCHES: usize = 1 << DIGIT_BITS;

/// For some keys, the epoch before which all their accesses lie in the past.
#[derive(Clone, Default)]
pub struct Clock(Option<Rc<Node>>);

enum Node {
    /// A [scrambled](scramble) key.
    Entry(u64, Epoch),
    Branch([Clock; BRANCHES]),
}

/// One to one, and spreads keys that are alike over the whole trie.
fn scramble(key: u64) -> u64 {
    key.wrapping_mul(0x9e37_79b9_7f4a_7c15)
}

fn digit(key: u64, depth: u32) -> usize {
    (key << (depth * DIGIT_BITS) >> (u64::BITS - DIGIT_BITS)) as usize
}

impl Clock {
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.0.is_none()
    }

    /// Zero for a key that it does not have.
    pub fn get(&self, key: u64) -> Epoch {
        let (key, mut clock, mut depth) = (scramble(key), self, 0);
        while let Some(Node::Branch(children)) = clock.0.as_deref() {
            (clock, depth) = (&children[digit(key, depth)], depth + 1);
        }
        match clock.0.as_deref() {
            Some(&Node::Entry(its, epoch)) if its == key => epoch,
            _ => 0,
        }
    }

    pub fn advance(&mut self, key: u64, epoch: Epoch) {
        if epoch > self.get(key) {
            self.join(&Self(Some(Rc::new(Node::Entry(scramble(key), epoch)))));
        }
    }

    /// Takes the later epoch for each key.
    #[inline]
    pub fn join(&mut self, other: &Self) {
        if !other.is_empty() {
            *self = self.joined(other, 0);
        }
    }

    fn is(&self, other: &Self) -> bool {
        self.0.as_ref().map(Rc::as_ptr) == other.0.as_ref().map(Rc::as_ptr)
    }

    fn joined(&self, other: &Self, depth: u32) -> Self {
        match (self.0.as_deref(), other.0.as_deref()) {
            (None, _) => return other.clone(),
            (_, None) => return self.clone(),
            _ if self.is(other) => return self.clone(),
            (Some(Node::Entry(a, ours)), Some(Node::Entry(b, theirs))) if a == b => {
                return if ours > theirs {
                    self.clone()
                } else {
                    other.clone()
                };
            }
            _ => {}
        }
        let children = std::array::from_fn(|index| {
            let (ours, theirs) = (self.child(index, depth), other.child(index, depth));
            match (ours, theirs) {
                (Some(ours), Some(theirs)) => ours.joined(theirs, depth + 1),
                _ => ours.or(theirs).cloned().unwrap_or_default(),
            }
        });
        let has_them = |clock: &&Self| match clock.0.as_deref() {
            Some(Node::Branch(its)) => its.iter().zip(&children).all(|(a, b)| a.is(b)),
            _ => false,
        };
        match [other, self].into_iter().find(has_them) {
            Some(same) => same.clone(),
            None => Self(Some(Rc::new(Node::Branch(children)))),
        }
    }

    /// An entry counts as a branch that holds only itself.
    fn child(&self, index: usize, depth: u32) -> Option<&Self> {
        match self.0.as_deref()? {
            Node::Branch(children) => Some(&children[index]),
            &Node::Entry(key, _) => (digit(key, depth) == index).then_some(self),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_join_has_the_later_epoch_of_each_key_and_leaves_its_parts_alone() {
        let (mut evens, mut thirds) = (Clock::default(), Clock::default());
        (0..600).step_by(2).for_each(|key| evens.advance(key, key + 1));
        (0..600).step_by(3).for_each(|key| thirds.advance(key, 300));
        let mut both = evens.clone();
        both.join(&thirds);
        for key in 0..700 {
            let even = if key < 600 && key % 2 == 0 { key + 1 } else { 0 };
            let third = if key < 600 && key % 3 == 0 { 300 } else { 0 };
            assert_eq!(
                [&evens, &thirds, &both].map(|clock| clock.get(key)),
                [even, third, even.max(third)]
            );
        }
        let before = both.clone();
        both.join(&thirds);
        assert!(both.is(&before));
    }
}
