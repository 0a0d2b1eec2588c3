//! The image that a tree was loaded from.

use std::collections::BTreeMap;

use crate::image::Image;
use crate::model::StoredFile;

pub(crate) struct Origin<'a> {
    pub image: Image<'a>,
    /// How many bytes of each fragment block were in use when the tree was loaded.
    pub fragment_use: BTreeMap<u32, u64>,
}

impl Origin<'_> {
    /// How many distinct bytes of each fragment block `files` use. Equal files share their tail.
    pub fn fragment_use_by(&self, files: impl Iterator<Item = StoredFile>) -> BTreeMap<u32, u64> {
        let mut tails: Vec<(u32, u32, u32)> = Vec::new();
        for file in files {
            let len = file.body.tail_len(self.image.block_size()) as u32;
            let Some(tail) = file.body.tail.filter(|_| len > 0) else { continue };
            match tails.last_mut() {
                // Most tails follow the one before, and so need no memory of their own.
                Some((fragment, start, so_far))
                    if *fragment == tail.fragment
                        && start.checked_add(*so_far) == Some(tail.offset)
                        && tail.offset.checked_add(len).is_some() =>
                {
                    *so_far += len;
                }
                _ => tails.push((tail.fragment, tail.offset, len)),
            }
        }
        tails.sort_unstable();
        let per_fragment = tails.chunk_by(|a, b| a.0 == b.0).map(|tails| {
            let mut used = 0;
            let mut reached = 0;
            for &(_, offset, len) in tails {
                let end = (u64::from(offset) + u64::from(len)).max(reached);
                used += end - reached.max(offset.into());
                reached = end;
            }
            (tails[0].0, used)
        });
        per_fragment.collect()
    }
}
