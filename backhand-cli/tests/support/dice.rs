//! Choices that a seed repeats.

/// Made from [`noise`](super::noise), of which each throw uses a byte.
pub struct Dice(pub std::vec::IntoIter<u8>);

impl Dice {
    pub fn below(&mut self, bound: usize) -> usize {
        usize::from(self.0.next().unwrap()) % bound
    }
}
