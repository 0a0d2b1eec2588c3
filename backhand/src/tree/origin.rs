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
    pub fn fragment_use_by<'f>(
        &self,
        files: impl Iterator<Item = &'f StoredFile>,
    ) -> BTreeMap<u32, u64> {
        let mut tails: Vec<(u32, u32, u32)> = files
            .filter_map(|file| {
                let tail = file.body.tail?;
                let len = file.body.tail_len(self.image.block_size());
                (len > 0).then_some((tail.fragment, tail.offset, len as u32))
            })
            .collect();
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
