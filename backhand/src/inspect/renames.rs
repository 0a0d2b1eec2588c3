//! Pairs removed entries with added ones, as renames.
//!
//! The evidence is equal content. A directory counts as renamed where at least half of its files and
//! links turn up under the same relative paths in a new one. All else in it then goes along by name,
//! even what is empty or has changed.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap, HashSet, VecDeque};

use super::diff_options::DiffOptions;
use super::difference::{Change, Difference};
use super::list::ListedEntry;
use super::same_content::{ContentComparer, StoredPair};
use crate::error::Result;
use crate::model::name;
use crate::parallel::InOrder;

/// How many files one task hashes.
const FILES_PER_TASK: usize = 16;

/// What an entry is recognised by under another path.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Fingerprint<'d> {
    Content([u8; 32]),
    Target(&'d [u8]),
}

/// An entry that only one of the trees has. They refer to each other by their position in one list.
struct Unmatched<'d> {
    /// Its position among the differences.
    place: usize,
    listed: &'d ListedEntry,
    is_added: bool,
    /// Its directory, if the other tree lacks that too.
    parent: Option<usize>,
    children: BTreeMap<&'d [u8], usize>,
    /// How many entries at or below it could have a fingerprint.
    weight: u64,
    fingerprint: Option<Fingerprint<'d>>,
    partner: Option<usize>,
}

/// Two positions among the differences.
struct Rename {
    old: usize,
    new: usize,
    follows_directory: bool,
    /// Whether the fingerprints have shown that already.
    has_same_content: bool,
}

struct RenameFinder<'d>(Vec<Unmatched<'d>>);

/// `differences`, which are in the order of a walk, with each rename in the place of its new path.
pub(super) fn pair_renames(
    mut differences: Vec<Difference>,
    comparer: &ContentComparer<'_, '_, '_>,
    options: &DiffOptions,
) -> Result<Vec<Difference>> {
    let mut finder = RenameFinder::new(&differences);
    finder.take_fingerprints(comparer, options)?;
    finder.pair_directories();
    for by_name in [true, false] {
        finder.alike(by_name).into_iter().for_each(|(old, new)| finder.pair(old, new));
    }
    let renames = finder.renames();

    let mut new_paths = HashMap::new();
    let mut known_equal = HashSet::new();
    for Rename { old, new, follows_directory, has_same_content } in renames {
        known_equal.extend(has_same_content.then_some(new));
        let new_path = differences[new].path_bytes().to_vec();
        new_paths.insert(differences[old].path_bytes().to_vec(), new_path);
        differences[new].old = differences[old].old.take();
        differences[new].follows_directory = follows_directory;
    }
    let mut scratch = StoredPair::default();
    for (place, difference) in differences.iter_mut().enumerate() {
        let Some((old, new)) = difference.old.as_ref().zip(difference.new.as_ref()) else {
            continue;
        };
        let first_name = old.hard_link_to.as_ref().map(|it| new_paths.get(it).unwrap_or(it));
        let is_link_kept = first_name == new.hard_link_to.as_ref();
        if old.entry.path != new.entry.path {
            difference.changes = options.changes(old, new);
            if !known_equal.contains(&place) {
                comparer.note_content(difference, &mut scratch)?;
            }
        }
        difference.changes.retain(|change| *change != Change::HardLink || !is_link_kept);
    }
    differences.retain(|it| (it.old.is_some() || it.new.is_some()) && !it.is_empty());
    Ok(differences)
}

fn has_content(listed: &ListedEntry) -> bool {
    listed.entry.metadata.is_file() && listed.entry.metadata.len() > 0
}

impl<'d> Unmatched<'d> {
    fn name(&self) -> &'d [u8] {
        self.listed.entry.name_bytes()
    }
}

impl<'d> RenameFinder<'d> {
    fn new(differences: &'d [Difference]) -> Self {
        let mut entries = Vec::new();
        let mut directories = HashMap::new();
        for (place, difference) in differences.iter().enumerate() {
            let ((Some(listed), None) | (None, Some(listed))) = (&difference.old, &difference.new)
            else {
                continue;
            };
            let path = listed.entry.path_bytes();
            let above = name::split_last(path).and_then(|(above, _)| above.strip_suffix(b"/"));
            let target = listed.entry.metadata.link_target_bytes();
            directories.extend(listed.entry.metadata.is_dir().then_some((path, entries.len())));
            entries.push(Unmatched {
                place,
                listed,
                is_added: difference.new.is_some(),
                parent: above.and_then(|it| directories.get(it).copied()),
                children: BTreeMap::new(),
                weight: u64::from(has_content(listed) || target.is_some()),
                fingerprint: target.map(Fingerprint::Target),
                partner: None,
            });
        }
        // Backwards, so that each entry is complete before it is added to its directory.
        for index in (0..entries.len()).rev() {
            let Unmatched { parent: Some(parent), weight, .. } = entries[index] else { continue };
            let name = entries[index].name();
            entries[parent].weight += weight;
            entries[parent].children.insert(name, index);
        }
        Self(entries)
    }

    /// Reads only the files whose length the other side has too.
    fn take_fingerprints(
        &mut self,
        comparer: &ContentComparer<'_, '_, '_>,
        options: &DiffOptions,
    ) -> Result<()> {
        let entries = &self.0;
        let len_of = |index: usize| entries[index].listed.entry.metadata.len();
        let mut files: Vec<_> =
            (0..entries.len()).filter(|it| has_content(entries[*it].listed)).collect();
        let lens: HashSet<_> =
            files.iter().map(|it| (entries[*it].is_added, len_of(*it))).collect();
        files.retain(|it| lens.contains(&(!entries[*it].is_added, len_of(*it))));
        let digest_of = |index: &usize| {
            let Unmatched { listed, is_added, .. } = entries[*index];
            let side = if is_added { &comparer.new } else { &comparer.old };
            listed.sha256.map_or_else(|| side.fingerprint(&listed.entry), Ok)
        };
        let mut digests = Vec::new();
        if !files.is_empty() {
            options.parallelism.run(|pool| -> Result<()> {
                let mut tasks = InOrder::new(pool, 4 * pool.threads());
                let mut chunks = files.chunks(FILES_PER_TASK);
                let mut next_task = || {
                    let task = |chunk: &'_ [usize]| {
                        chunk.iter().map(digest_of).collect::<Result<Vec<_>>>()
                    };
                    Ok(chunks.next().map(|chunk| move || task(chunk)))
                };
                while let Some(chunk) = tasks.take_after_refill(&mut next_task)? {
                    digests.extend(chunk);
                }
                Ok(())
            })?;
        }
        for (index, digest) in files.into_iter().zip(digests) {
            self.0[index].fingerprint = Some(Fingerprint::Content(digest));
        }
        Ok(())
    }

    /// Pairs of a removed and an added entry that are still free and have one fingerprint, and with
    /// `by_name` one name. Where several are alike, they pair in the order of their paths.
    fn alike(&self, by_name: bool) -> Vec<(usize, usize)> {
        let free = |is_added| {
            let entries = self.0.iter().enumerate();
            let entries =
                entries.filter(move |(_, it)| it.is_added == is_added && it.partner.is_none());
            entries.filter_map(|(index, entry)| match entry.fingerprint? {
                // Hundreds of links lead to busybox, and have nothing else in common.
                Fingerprint::Target(_) if !by_name => None,
                fingerprint => Some((index, (fingerprint, by_name.then(|| entry.name())))),
            })
        };
        let mut removed = HashMap::<_, VecDeque<usize>>::new();
        free(false).for_each(|(index, key)| removed.entry(key).or_default().push_back(index));
        free(true)
            .filter_map(|(new, key)| Some((removed.get_mut(&key)?.pop_front()?, new)))
            .collect()
    }

    fn pair_directories(&mut self) {
        let entries = &self.0;
        let mut votes = HashMap::<(usize, usize), u64>::new();
        for (mut old, mut new) in self.alike(true) {
            while entries[old].name() == entries[new].name()
                && let Some(parents) = entries[old].parent.zip(entries[new].parent)
            {
                *votes.entry(parents).or_default() += 1;
                (old, new) = parents;
            }
        }
        let mut candidates: Vec<_> = votes
            .into_iter()
            .filter(|((old, _), count)| 2 * count >= entries[*old].weight)
            .collect();
        // Among equals, a directory comes before those within it.
        candidates.sort_unstable_by_key(|(pair, count)| (Reverse(*count), *pair));
        candidates.into_iter().for_each(|((old, new), _)| self.pair(old, new));
    }

    /// Pairs two entries that are free and of one type, and likewise those of one name below them.
    fn pair(&mut self, old: usize, new: usize) {
        let mut pending = vec![(old, new)];
        while let Some((old, new)) = pending.pop() {
            let [from, to] = [&self.0[old], &self.0[new]];
            if from.partner.or(to.partner).is_some()
                || from.listed.entry.file_type() != to.listed.entry.file_type()
            {
                continue;
            }
            let children = from.children.iter();
            pending.extend(children.filter_map(|(name, it)| Some((*it, *to.children.get(name)?))));
            self.0[old].partner = Some(new);
            self.0[new].partner = Some(old);
        }
    }

    fn renames(&self) -> Vec<Rename> {
        let rename = |new: &Unmatched<'_>| {
            let old = &self.0[new.partner?];
            let follows_directory = old.name() == new.name()
                && new
                    .parent
                    .zip(old.parent)
                    .is_some_and(|(to, from)| self.0[to].partner == Some(from));
            let has_same_content = old.fingerprint.is_some() && old.fingerprint == new.fingerprint;
            Some(Rename { old: old.place, new: new.place, follows_directory, has_same_content })
        };
        self.0.iter().filter(|it| it.is_added).filter_map(rename).collect()
    }
}
