//! The names in one directory, in order.
//!
//! An edit holds every name of its image, so they are packed: a sorted list, cut into short runs
//! so that an insertion moves little. A B-tree of names would take half as much memory again.

use super::{Name, NodeId};

const MAX_RUN_LEN: usize = 128;

#[derive(Debug, Clone, Default)]
pub(crate) struct Entries {
    /// None of them is empty.
    runs: Vec<NameRun>,
}

#[derive(Debug, Clone, Default)]
struct NameRun {
    /// Back to back.
    names: Vec<u8>,
    /// Where each name begins in `names`, and its node.
    slots: Vec<(u32, NodeId)>,
}

impl NameRun {
    fn start_of(&self, slot: usize) -> usize {
        self.slots.get(slot).map_or(self.names.len(), |(start, _)| *start as usize)
    }

    fn name(&self, slot: usize) -> &[u8] {
        &self.names[self.start_of(slot)..self.start_of(slot + 1)]
    }

    /// The slot of `name`, or else the one where it belongs.
    fn find(&self, name: &[u8]) -> Result<usize, usize> {
        let mut range = 0..self.slots.len();
        while !range.is_empty() {
            let middle = range.start.midpoint(range.end);
            match self.name(middle).cmp(name) {
                std::cmp::Ordering::Less => range.start = middle + 1,
                std::cmp::Ordering::Equal => return Ok(middle),
                std::cmp::Ordering::Greater => range.end = middle,
            }
        }
        Err(range.start)
    }

    fn insert(&mut self, slot: usize, name: &[u8], node: NodeId) {
        let start = self.start_of(slot);
        self.names.extend_from_slice(name);
        self.names[start..].rotate_right(name.len());
        self.slots[slot..].iter_mut().for_each(|(start, _)| *start += name.len() as u32);
        self.slots.insert(slot, (start as u32, node));
    }

    fn remove(&mut self, slot: usize) -> NodeId {
        let range = self.start_of(slot)..self.start_of(slot + 1);
        let (_, node) = self.slots.remove(slot);
        self.slots[slot..].iter_mut().for_each(|(start, _)| *start -= range.len() as u32);
        self.names.drain(range);
        node
    }

    fn split_off(&mut self, slot: usize) -> Self {
        let start = self.start_of(slot);
        let mut slots = self.slots.split_off(slot);
        slots.iter_mut().for_each(|(own, _)| *own -= start as u32);
        let names = self.names.split_off(start);
        self.shrink_to_fit();
        Self { names, slots }
    }

    fn shrink_to_fit(&mut self) {
        self.names.shrink_to_fit();
        self.slots.shrink_to_fit();
    }
}

impl Entries {
    pub fn is_empty(&self) -> bool {
        self.runs.is_empty()
    }

    /// The run that has `name` if any does, and the slot in it.
    fn find(&self, name: &[u8]) -> Option<(usize, Result<usize, usize>)> {
        let last = self.runs.last()?;
        // Most directories are filled in order.
        if last.name(last.slots.len() - 1) < name {
            return Some((self.runs.len() - 1, Err(last.slots.len())));
        }
        let run = self.runs.partition_point(|run| run.name(0) <= name).saturating_sub(1);
        Some((run, self.runs[run].find(name)))
    }

    pub fn get(&self, name: &[u8]) -> Option<NodeId> {
        let (run, slot) = self.find(name)?;
        Some(self.runs[run].slots[slot.ok()?].1)
    }

    pub fn contains(&self, name: &[u8]) -> bool {
        self.get(name).is_some()
    }

    /// Adds a name, or gives it another node.
    pub fn insert(&mut self, name: &[u8], node: NodeId) {
        let (mut run, mut slot) = match self.find(name) {
            Some((run, Ok(slot))) => return self.runs[run].slots[slot].1 = node,
            Some((run, Err(slot))) => (run, slot),
            None => {
                self.runs = vec![NameRun::default()];
                (0, 0)
            }
        };
        if self.runs[run].slots.len() == MAX_RUN_LEN {
            // Names that come in order leave full runs behind them.
            let is_last = run + 1 == self.runs.len() && slot == MAX_RUN_LEN;
            let kept = if is_last { MAX_RUN_LEN } else { MAX_RUN_LEN / 2 };
            let rest = self.runs[run].split_off(kept);
            self.runs.insert(run + 1, rest);
            if slot >= kept {
                run += 1;
                slot -= kept;
            }
        }
        self.runs[run].insert(slot, name, node);
    }

    pub fn remove(&mut self, name: &[u8]) -> Option<NodeId> {
        let (run, slot) = self.find(name)?;
        let node = self.runs[run].remove(slot.ok()?);
        if self.runs[run].slots.is_empty() {
            self.runs.remove(run);
        }
        Some(node)
    }

    pub fn retain(&mut self, mut keeps: impl FnMut(&[u8], NodeId) -> bool) {
        *self = self.iter().filter(|(name, node)| keeps(name, *node)).collect();
    }

    /// Gives back the spare room of a directory that has been filled in order.
    pub fn shrink_to_fit(&mut self) {
        self.runs.last_mut().into_iter().for_each(NameRun::shrink_to_fit);
    }

    pub fn iter(&self) -> EntriesIter<'_> {
        EntriesIter { runs: &self.runs, slot: 0 }
    }

    /// From `name` on, or from where it would stand.
    pub fn iter_from(&self, name: &[u8]) -> EntriesIter<'_> {
        let Some((run, Ok(slot) | Err(slot))) = self.find(name) else { return self.iter() };
        match slot < self.runs[run].slots.len() {
            true => EntriesIter { runs: &self.runs[run..], slot },
            false => EntriesIter { runs: &self.runs[run + 1..], slot: 0 },
        }
    }

    /// Copies, for a caller who changes the tree while going through them.
    pub fn names(&self) -> impl Iterator<Item = Name> {
        self.iter().map(|(name, _)| Name::new(name))
    }
}

pub(crate) struct EntriesIter<'e> {
    runs: &'e [NameRun],
    slot: usize,
}

impl<'e> Iterator for EntriesIter<'e> {
    type Item = (&'e [u8], NodeId);

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        let (run, rest) = self.runs.split_first()?;
        let entry = (run.name(self.slot), run.slots[self.slot].1);
        self.slot += 1;
        if self.slot == run.slots.len() {
            *self = Self { runs: rest, slot: 0 };
        }
        Some(entry)
    }
}

impl<'e> IntoIterator for &'e Entries {
    type Item = (&'e [u8], NodeId);
    type IntoIter = EntriesIter<'e>;

    fn into_iter(self) -> Self::IntoIter {
        self.iter()
    }
}

impl<N: AsRef<[u8]>> Extend<(N, NodeId)> for Entries {
    fn extend<I: IntoIterator<Item = (N, NodeId)>>(&mut self, entries: I) {
        entries.into_iter().for_each(|(name, node)| self.insert(name.as_ref(), node));
        self.shrink_to_fit();
    }
}

impl<N: AsRef<[u8]>> FromIterator<(N, NodeId)> for Entries {
    fn from_iter<I: IntoIterator<Item = (N, NodeId)>>(entries: I) -> Self {
        let mut all = Self::default();
        all.extend(entries);
        all
    }
}

#[test]
fn it_acts_as_a_sorted_map() {
    let orders: [fn(u32) -> u32; 3] = [|it| it, |it| 9999 - it, |it| it * it % 1009];
    for order in orders {
        let mut entries = Entries::default();
        let mut model = std::collections::BTreeMap::new();
        let name = |step| format!("{:04}{}", order(step), "x".repeat(order(step) as usize % 7));
        for step in 0..1500 {
            entries.insert(name(step).as_bytes(), NodeId(step));
            model.insert(name(step).into_bytes(), NodeId(step));
        }
        for step in (0..2000).filter(|step| step % 3 == 0 || (300..700).contains(step)) {
            let name = name(step).into_bytes();
            assert_eq!(entries.get(&name), model.get(&name).copied());
            let next = model.range(name.clone()..).next().map(|(name, node)| (&name[..], *node));
            assert_eq!(entries.iter_from(&name).next(), next);
            assert_eq!(entries.remove(&name), model.remove(&name));
        }
        assert!(entries.iter().eq(model.iter().map(|(name, node)| (&name[..], *node))));
        model.keys().for_each(|name| assert!(entries.remove(name).is_some()));
        assert!(entries.is_empty());
    }
}
