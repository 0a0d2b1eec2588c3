//! Which names of two trees go, come, stay or part, so that hard links end up as they should.

use std::collections::{BTreeMap, HashMap, HashSet};

use crate::error::Result;
use crate::image::{DirEntry, Image};
use crate::inspect::{Change, DiffOptions, Difference};
use crate::model::{ImagePath, Metadata, name};

/// An inode of the new tree.
pub(super) struct PlannedInode {
    /// The name under which it is changed or added.
    pub path: Vec<u8>,
    /// Set if it is made from the old inode of that name, and not added.
    pub is_kept: bool,
    /// Its other names that the old inode has too.
    pub kept_names: Vec<Vec<u8>>,
    pub new_names: Vec<Vec<u8>>,
    /// Whether another inode of the new tree is made from the same old one.
    pub separates: bool,
}

pub(super) struct ChangePlan {
    pub differences: BTreeMap<Vec<u8>, Difference>,
    /// Each directory after what is in it.
    pub removed: Vec<(Vec<u8>, Metadata)>,
    /// Each directory before what is in it.
    pub inodes: Vec<PlannedInode>,
}

impl ChangePlan {
    pub fn new(old: &Image<'_>, new: &Image<'_>, options: &DiffOptions) -> Result<Self> {
        let mut differences = BTreeMap::new();
        old.diff_each(
            new,
            &DiffOptions::new().ignore_times(true).parallelism(options.parallelism.clone()),
            |difference| {
                differences.insert(difference.path_bytes().to_vec(), difference);
                Ok(())
            },
        )?;
        let chosen = chosen_paths(&differences, options);
        // A diff compares hard links by their first names, and so misses some that are concerned.
        let mut paths = chosen.clone();
        for entry in old.walk().chain(new.walk()) {
            let DirEntry { path, metadata, .. } = entry?;
            paths.extend(
                (metadata.is_linkable() && options.scope.contains(ImagePath::new(&path)))
                    .then_some(path),
            );
        }
        let mut paths = Vec::from_iter(paths);
        paths.sort_by(|one, other| name::components(one).cmp(name::components(other)));

        let mut removed = Vec::new();
        let mut groups: Vec<Vec<GroupName>> = Vec::new();
        let mut group_of = HashMap::new();
        for path in paths {
            let (was, is, differs) = match differences.get(&path) {
                Some(it) => {
                    let [was, is] = [&it.old, &it.new]
                        .map(|side| side.as_ref().map(|it| it.entry.metadata.clone()));
                    (was, is, it.changes != [Change::HardLink])
                }
                None => {
                    let [was, is] = [
                        old.symlink_metadata(ImagePath::new(&path))?,
                        new.symlink_metadata(ImagePath::new(&path))?,
                    ];
                    (Some(was), Some(is), false)
                }
            };
            let Some(is) = is else {
                removed.extend(was.map(|was| (path, was)));
                continue;
            };
            let index = if is.is_linkable() {
                *group_of.entry(is.id()).or_insert(groups.len())
            } else {
                groups.len()
            };
            groups.resize_with(groups.len().max(index + 1), Vec::new);
            let keeps_type = was.as_ref().is_some_and(|was| was.file_type() == is.file_type());
            groups[index].push(GroupName { path, was, keeps_type, differs });
        }

        // Where an inode parts, the names that have not changed keep it.
        let mut claimed = HashSet::new();
        let mut separating = HashSet::new();
        for differs in [false, true] {
            let anchors = groups
                .iter()
                .filter_map(|names| anchor_of(names))
                .filter(|it| it.differs == differs);
            separating.extend(
                anchors
                    .filter(|it| it.old_inode().is_some_and(|id| !claimed.insert(id)))
                    .map(|it| &it.path),
            );
        }
        let inodes =
            groups.iter().map(|names| plan_inode(names, &separating, &mut removed)).collect();
        removed.sort_by(|(one, _), (other, _)| content_first(one).cmp(content_first(other)));
        Ok(Self { differences, removed, inodes })
    }
}

/// A name of an inode of the new tree.
struct GroupName {
    path: Vec<u8>,
    was: Option<Metadata>,
    keeps_type: bool,
    /// Whether more than its hard links has changed.
    differs: bool,
}

impl GroupName {
    /// The old inode, if other names may have it too.
    fn old_inode(&self) -> Option<u64> {
        self.was.as_ref().filter(|it| it.is_linkable()).map(Metadata::id)
    }
}

/// The name whose old inode is best turned into the new one.
fn anchor_of(names: &[GroupName]) -> Option<&GroupName> {
    names.iter().filter(|it| it.keeps_type).min_by_key(|it| it.differs)
}

fn plan_inode(
    names: &[GroupName],
    separating: &HashSet<&Vec<u8>>,
    removed: &mut Vec<(Vec<u8>, Metadata)>,
) -> PlannedInode {
    let anchor = anchor_of(names);
    let old_inode = anchor.and_then(GroupName::old_inode);
    let path = anchor.unwrap_or(&names[0]).path.clone();
    let mut inode = PlannedInode {
        is_kept: anchor.is_some(),
        separates: separating.contains(&path),
        kept_names: Vec::new(),
        new_names: Vec::new(),
        path,
    };
    for name in names {
        let is_main = name.path == inode.path;
        if is_main && inode.is_kept {
            continue;
        } else if old_inode.is_some() && name.old_inode() == old_inode {
            inode.kept_names.push(name.path.clone());
            continue;
        }
        removed.extend(name.was.clone().map(|was| (name.path.clone(), was)));
        inode.new_names.extend((!is_main).then(|| name.path.clone()));
    }
    inode
}

/// The paths that `options` select, with the directories that must be made for them, and without
/// those that cannot go since something in them stays.
fn chosen_paths(
    differences: &BTreeMap<Vec<u8>, Difference>,
    options: &DiffOptions,
) -> HashSet<Vec<u8>> {
    let mut chosen = HashSet::new();
    let mut above_chosen = HashSet::new();
    let mut above_staying = HashSet::new();
    for (path, difference) in differences {
        let is_chosen = options.scope.contains(ImagePath::new(path));
        chosen.extend(is_chosen.then(|| path.clone()));
        match (is_chosen, &difference.new) {
            (true, Some(_)) => note_ancestors(path, &mut above_chosen),
            (false, None) => note_ancestors(path, &mut above_staying),
            _ => {}
        }
    }
    let is_directory_in_one_tree = |path: &[u8]| {
        let changes = differences.get(path).map(|it| &it.changes);
        changes.is_some_and(|it| it.is_empty() || it.contains(&Change::Type))
    };
    let needed = above_chosen.into_iter().filter(|path| is_directory_in_one_tree(path));
    chosen.extend(needed.map(<[u8]>::to_vec));
    chosen.retain(|path| !(above_staying.contains(&path[..]) && is_directory_in_one_tree(path)));
    chosen
}

/// It goes upwards and stops at the first that is known, or a deep tree would take cubic time.
fn note_ancestors<'p>(path: &'p [u8], known: &mut HashSet<&'p [u8]>) {
    for end in memchr::memrchr_iter(b'/', path) {
        if !known.insert(&path[..end]) {
            break;
        }
    }
}

/// Orders paths by name, but a directory after what is in it.
fn content_first(path: &[u8]) -> impl Iterator<Item = (bool, &[u8])> {
    name::components(path).map(|name| (false, name)).chain([(true, &[][..])])
}
