//! Finds the new files of an edit whose content the image holds already.
//!
//! Only stored files of the same size are looked at: first their starts, and the whole only where
//! that matches. Even so one small file could have thousands of rivals, each in a block of its own,
//! so the search ends once it has decoded much more than the new files hold.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};

use super::duplicates::digests;
use crate::error::Result;
use crate::model::StoredFile;
use crate::parallel::Pool;
use crate::tree::{Content, Digest, NodeId, Tree};

/// How many bytes may be decoded for each new one.
const EFFORT: u64 = 256;

/// Maps each such file among `files` to the stored one that it equals.
pub(super) fn find<'t>(
    tree: &'t Tree<'t>,
    files: &[NodeId],
    block_size: u32,
    pool: &Pool<'t>,
) -> Result<HashMap<NodeId, NodeId>> {
    let block_size = u64::from(block_size);
    let size = |id: NodeId| tree[id].content().map_or(0, Content::size);
    let is_new = |id: &NodeId| tree[*id].stored().is_none() && size(*id) > 0;
    let mut new: Vec<NodeId> = files.iter().copied().filter(is_new).collect();
    let mut sizes: Vec<u64> = new.iter().map(|id| size(*id)).collect();
    let mut budget = sizes.iter().fold(0, |sum, it| it.saturating_mul(EFFORT).saturating_add(sum));
    sizes.sort_unstable();

    let stored = files.iter().filter_map(|&id| Some((id, tree[id].stored()?)));
    let mut rivals: Vec<_> =
        stored.filter(|(_, file)| sizes.binary_search(&file.body.size).is_ok()).collect();
    let place = |file: &StoredFile| file.body.tail.map(|tail| (tail.fragment, tail.offset));
    // The largest save most. Small files come by fragment block, so that each is decoded once.
    let blocks = |file: &StoredFile| Reverse(file.body.size / block_size);
    rivals.sort_by_key(|(_, file)| (blocks(file), place(file), file.body.start, file.body.size));
    rivals.dedup_by_key(|(_, file)| (place(file), file.body.start, file.body.size));
    let mut pay = |cost: u64| budget.checked_sub(cost).map(|left| budget = left).is_some();
    let mut paid_fragments = HashSet::new();
    rivals.retain(|(_, file)| match file.body.tail.filter(|_| file.body.size < block_size) {
        Some(tail) => {
            paid_fragments.contains(&tail.fragment)
                || pay(block_size) && paid_fragments.insert(tail.fragment)
        }
        None => pay(file.body.size.min(block_size)),
    });
    let mut rivals: Vec<NodeId> = rivals.into_iter().map(|(id, _)| id).collect();

    let mut equal = HashMap::new();
    for compared_len in [block_size, u64::MAX] {
        let rival_sizes: HashSet<u64> = rivals.iter().map(|id| size(*id)).collect();
        new.retain(|id| rival_sizes.contains(&size(*id)));
        let hash = |ids: &[NodeId]| -> Result<_> {
            let lengths = ids.iter().map(|&id| (id, size(id).min(compared_len)));
            let mut found: Vec<(NodeId, (u64, Digest))> = Vec::new();
            digests(tree, lengths, block_size.max(128 << 10), pool, |id, digest| match digest {
                Ok(digest) => {
                    found.push((id, (size(id), digest)));
                    Ok(())
                }
                // An edit copies a damaged file as it is.
                Err(error) if tree[id].stored().is_some() && !error.is_read_failure() => Ok(()),
                Err(error) => Err(error.for_path(tree.path_of(id))),
            })?;
            Ok(found)
        };
        let of_rivals = hash(&rivals)?;
        let by_digest: HashMap<_, _> =
            of_rivals.iter().rev().map(|(id, key)| (*key, *id)).collect();
        let mut unsettled = HashSet::new();
        let mut longer = Vec::new();
        for (id, key) in hash(&new)? {
            match by_digest.get(&key) {
                Some(rival) if size(id) <= compared_len => drop(equal.insert(id, *rival)),
                Some(_) => {
                    unsettled.insert(key);
                    longer.push(id);
                }
                None => {}
            }
        }
        new = longer;
        let matching = of_rivals.into_iter().filter(|(_, key)| unsettled.contains(key));
        rivals = matching.map(|(id, _)| id).filter(|id| pay(size(*id))).collect();
    }
    Ok(equal)
}
