//! Content is taken to be equal if its 256-bit cryptographic hash is.

pub(crate) type Digest = [u8; 32];

pub(crate) fn digest_of(bytes: &[u8]) -> Digest {
    blake3::hash(bytes).into()
}

/// Numbers digests in the order in which they come. They stand in one list and the table holds only
/// their positions, which halves the memory of a plain map.
#[derive(Default)]
pub(crate) struct DigestList {
    digests: Vec<Digest>,
    /// A hash table with linear probing. A slot holds a number plus one, or 0 if it is free.
    slots: Vec<u32>,
}

impl DigestList {
    /// Returns the number of `digest`, and whether it is new.
    pub fn add(&mut self, digest: Digest) -> (usize, bool) {
        if 3 * self.digests.len() >= 2 * self.slots.len() {
            self.slots = vec![0; (2 * self.slots.len()).max(64)];
            for (number, known) in (1..).zip(&self.digests) {
                let slot = self.slot_of(known);
                self.slots[slot] = number;
            }
        }
        let slot = self.slot_of(&digest);
        let is_new = self.slots[slot] == 0;
        if is_new {
            self.digests.push(digest);
            self.slots[slot] = self.digests.len() as u32;
        }
        (self.slots[slot] as usize - 1, is_new)
    }

    /// The slot that has `digest`, or else the free one where it belongs.
    fn slot_of(&self, digest: &Digest) -> usize {
        let mask = self.slots.len() - 1;
        let hash = digest.first_chunk().map_or(0, |bytes| u32::from_le_bytes(*bytes));
        let mut slot = hash as usize & mask;
        let digest_in = |slot: usize| self.digests.get((self.slots[slot] as usize).wrapping_sub(1));
        while digest_in(slot).is_some_and(|known| known != digest) {
            slot = (slot + 1) & mask;
        }
        slot
    }

    pub fn into_digests(self) -> Vec<Digest> {
        self.digests
    }
}
