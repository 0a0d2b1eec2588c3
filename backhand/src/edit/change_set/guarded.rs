//! Applying one statement that says what it expects to find.
//!
//! Each has three outcomes: the entry is as expected and is changed, it is already as wanted, or it
//! is neither, which is a conflict. No link is followed, since the path would then mean another entry
//! than the one that was compared when the change set was saved.

use std::collections::{HashMap, HashSet};

use super::body::{ContentDigest, EntryBody, SuppliedFile};
use super::conflicts::{ConflictLog, Guarded, Refusal, conflict};
use super::directory::ChangeSet;
use super::inode::{change_attribute, is_due, merge};
use super::statement::{Access, GuardedChange, OwnerIds, Statement};
use super::stored_digests::StoredDigests;
use crate::draft::Draft;
use crate::error::{BackhandError, Result};
use crate::escape::escape;
use crate::host::names::host_path_of;
use crate::limits::Budget;
use crate::model::{NodeHeader, name};
use crate::text::Locate;
use crate::tree::{ChangeKind, NodeId, NodeKind, Tree, TreeNode};

const MOVED: &str = "write the path that the entry has now";

/// An entry that the change set brings.
struct SuppliedEntry {
    kind: NodeKind,
    body: EntryBody<ContentDigest>,
}

pub(super) struct GuardedEdit<'c> {
    changes: &'c ChangeSet,
    pub log: ConflictLog,
    /// The paths that are removed somewhere in the change set.
    removed: HashSet<&'c [u8]>,
    /// Those of them that the image has already in the form in which they are added again.
    settled: HashSet<&'c [u8]>,
    /// For a path, the names that are made hard links to it, and on which lines.
    links_to: HashMap<&'c [u8], Vec<(&'c [u8], usize)>>,
    budget: Budget,
    digests: StoredDigests,
}

impl<'c> GuardedEdit<'c> {
    pub fn new(draft: &mut Draft<'_>, changes: &'c ChangeSet) -> Result<Self> {
        let mut edit = Self {
            changes,
            log: ConflictLog::default(),
            removed: HashSet::new(),
            settled: HashSet::new(),
            links_to: HashMap::new(),
            budget: draft.reading_budget(),
            digests: StoredDigests::default(),
        };
        for (statement, line) in &changes.statements {
            let Statement::Guarded { path, change } = statement else { continue };
            let path = &path[..];
            if matches!(change, GuardedChange::Remove(..)) {
                edit.removed.insert(path);
            } else if let GuardedChange::HardLink(existing) = change {
                edit.links_to.entry(existing).or_default().push((path, *line));
            }
            let Some(node) = exact(&draft.tree, path).ok().filter(|_| edit.removed.contains(path))
            else {
                continue;
            };
            let is_settled = match change {
                GuardedChange::Add(access, body) => {
                    let wanted =
                        (*access, edit.supplied(draft, body).located(changes.place(*line))?.body);
                    edit.state(draft, node).map_err(|error| error.for_entry(path))? == wanted
                }
                GuardedChange::HardLink(existing) => {
                    let stays = !edit.removed.contains(&existing[..])
                        || edit.settled.contains(&existing[..]);
                    stays && exact(&draft.tree, existing) == Ok(node)
                }
                _ => false,
            };
            edit.settled.extend(is_settled.then_some(path));
        }
        Ok(edit)
    }

    /// Carries out the statement on `line`, or logs why not.
    pub fn apply(
        &mut self,
        draft: &mut Draft<'_>,
        path: &[u8],
        change: &GuardedChange,
        line: usize,
    ) -> Result<()> {
        let mut blocks = true;
        let outcome = self.log.check(path).and_then(|()| match change {
            GuardedChange::Remove(access, body) => self.remove(draft, path, (*access, body)),
            GuardedChange::Add(access, body) => self.add(draft, path, *access, body, &mut blocks),
            GuardedChange::HardLink(existing) => self.hard_link(draft, path, existing),
            GuardedChange::Separate(others) => self.separate(draft, path, others, line),
            _ => {
                let node = self.present(&draft.tree, path)?;
                let found = draft.tree[node].kind.file_type();
                if matches!(change, GuardedChange::Attribute(wanted, _) if *wanted != found) {
                    return conflict(format!("the vendor has made it a {}", found.name()), MOVED);
                }
                blocks = false;
                self.change(draft, path, node, change)
            }
        });
        outcome.or_else(|refusal| self.log.add(path, line, refusal, blocks))
    }

    fn state(
        &mut self,
        draft: &Draft<'_>,
        node: NodeId,
    ) -> Result<(Access, EntryBody<ContentDigest>)> {
        let digest = || self.digests.of(draft, node, &mut self.budget);
        Ok((draft.tree[node].header.into(), EntryBody::of_node(&draft.tree[node].kind, digest)?))
    }

    fn supplied(
        &self,
        draft: &mut Draft<'_>,
        body: &EntryBody<SuppliedFile>,
    ) -> Result<SuppliedEntry> {
        let mut digest = ContentDigest([0; 32]);
        let kind = body.to_node(|file| {
            let path = self.changes.file(&host_path_of(&file.name))?;
            let content = draft.tree.content_at(&path)?;
            digest = ContentDigest(draft.sha256_of(&content)?);
            if file.digest.is_some_and(|recorded| recorded != digest) {
                return Err(BackhandError::invalid(format!(
                    "it is not the file that was saved: restore it if its line endings were converted, \
                     or else put its SHA-256 on this line, {digest}"
                )).for_path(path));
            }
            Ok(NodeKind::File(content))
        })?;
        Ok(SuppliedEntry { body: EntryBody::of_node(&kind, || Ok(digest))?, kind })
    }

    /// The entry at `path`, which must exist.
    fn present(&self, tree: &Tree<'_>, path: &[u8]) -> Guarded<NodeId> {
        exact(tree, path).or_else(|end| {
            let obstacle = &path[..end];
            self.log.check(obstacle)?;
            let reason = match exact(tree, obstacle) {
                Ok(node) => format!(
                    "the vendor has made {} a {}",
                    escape(obstacle),
                    tree[node].kind.file_type().name()
                ),
                Err(_) => format!("the vendor has removed {}", escape(obstacle)),
            };
            conflict(reason, MOVED)
        })
    }

    /// What has the name `path`, whose parent must be a directory.
    fn occupant(&self, tree: &Tree<'_>, path: &[u8]) -> Guarded<Option<NodeId>> {
        match exact(tree, path) {
            Err(end) if end == path.len() => Ok(None),
            _ => self.present(tree, path).map(Some),
        }
    }

    fn remove(
        &mut self,
        draft: &mut Draft<'_>,
        path: &[u8],
        expected: (Access, &EntryBody<ContentDigest>),
    ) -> Guarded {
        let node = match exact(&draft.tree, path) {
            _ if self.settled.contains(path) => return Ok(()),
            // What is in the way, or missing, is for another statement to judge.
            Err(end) if end < path.len() && self.removed.contains(&path[..end]) => return Ok(()),
            // It lives on behind a link.
            Err(_) if draft.tree.find(path, false).is_ok() => self.present(&draft.tree, path)?,
            Err(_) => {
                let warning = "is not there to be removed; check that the vendor has not moved it";
                draft.warnings.push(format!("{} {warning}", escape(path)));
                return Ok(());
            }
            Ok(node) => node,
        };
        let (access, body) = self.state(draft, node)?;
        if (access, &body) != expected {
            let remedy = format!("remove it anyway by writing '{access} {body}' after the path");
            return conflict("we remove it, and the vendor has changed it", remedy);
        }
        let children = draft.tree[node]
            .entries()
            .into_iter()
            .flatten()
            .map(|(name, _)| [path, b"/", name].concat());
        let (refused, unknown): (Vec<_>, Vec<_>) = children.partition(|it| self.log.is_blocked(it));
        match (&unknown[..], &refused[..]) {
            ([], []) => Ok(draft.remove(path)?),
            ([], _) => Err(Refusal::Consequence(refused)),
            _ => {
                let names = unknown.iter().map(|it| escape(it)).collect::<Vec<_>>().join(", ");
                conflict(
                    format!("we remove it, and the vendor's also holds {names}"),
                    "remove all of it with rm",
                )
            }
        }
    }

    /// Clears `blocks` if entries can be added below `path` in spite of a conflict.
    fn add(
        &mut self,
        draft: &mut Draft<'_>,
        path: &[u8],
        access: Access,
        body: &EntryBody<SuppliedFile>,
        blocks: &mut bool,
    ) -> Guarded {
        let supplied = self.supplied(draft, body)?;
        let Some(node) = self.occupant(&draft.tree, path)? else {
            let OwnerIds(uid, gid) = access.owner;
            let header = NodeHeader::new(access.mode, uid, gid, draft.new_time());
            return Ok(draft.tree.insert(path, TreeNode::new(header, supplied.kind)).map(drop)?);
        };
        let (found_access, found) = self.state(draft, node)?;
        *blocks = found != supplied.body;
        match (found_access == access, found == supplied.body) {
            (true, true) => Ok(()),
            (false, true) => conflict(
                format!("we add it with {access}, and the vendor has added it with {found_access}"),
                "write a chmod and a chown of it instead",
            ),
            _ if draft.tree[node].is_dir() => conflict(
                "we add it, and the vendor has added a directory of that name",
                "put an rm before it, which removes all that is in the directory",
            ),
            _ => conflict(
                format!("we add it, and the vendor has added another ({found})"),
                "put an rm before it",
            ),
        }
    }

    fn hard_link(&mut self, draft: &mut Draft<'_>, path: &[u8], existing: &[u8]) -> Guarded {
        self.log.check(existing)?;
        let node = self.present(&draft.tree, existing)?;
        match self.occupant(&draft.tree, path)? {
            Some(linked) if linked == node => Ok(()),
            None if !draft.tree[node].is_dir() => Ok(draft.hard_link(existing, path)?),
            None => conflict(
                format!("the vendor has made {} a directory", escape(existing)),
                "link it to another path",
            ),
            Some(_) => conflict(
                format!(
                    "we have it as a hard link to {}, and the vendor as an entry of its own",
                    escape(existing)
                ),
                "put an rm before it",
            ),
        }
    }

    /// Moves `path` and `others` to a copy of their inode, away from its other hard links.
    ///
    /// A name that a later line links to them moves too. An image that has the change already has that
    /// link, and breaking it here would make that line a conflict.
    fn separate(
        &self,
        draft: &mut Draft<'_>,
        path: &[u8],
        others: &[Vec<u8>],
        line: usize,
    ) -> Guarded {
        let node = self.present(&draft.tree, path)?;
        if draft.tree[node].is_dir() {
            return Ok(());
        }
        let named = others.iter().map(Vec::as_slice).chain([path]);
        let links = named.clone().filter_map(|name| self.links_to.get(name)).flatten();
        let linked_later = links.filter(|(_, at)| *at > line).map(|(name, _)| *name);
        let copy = draft.tree.add(draft.tree[node].clone())?;
        for name in named.chain(linked_later) {
            if exact(&draft.tree, name) == Ok(node) {
                draft.tree.remove(name)?;
                let (parent, last) = draft.tree.find_parent(name)?;
                draft.tree.link(parent, last, copy)?;
                draft.tree.record(ChangeKind::Changed, name, "hard links".into());
            }
        }
        Ok(())
    }

    /// Changes the inode `node`, which has the name `path`.
    fn change(
        &mut self,
        draft: &mut Draft<'_>,
        path: &[u8],
        node: NodeId,
        change: &GuardedChange,
    ) -> Guarded {
        match change {
            GuardedChange::Replace(old, new) => {
                let supplied = self.supplied(draft, new)?;
                let (_, found) = self.state(draft, node)?;
                if is_due("it", [old, &supplied.body, &found], ToString::to_string)? {
                    draft.put_kind(path, supplied.kind)?;
                }
            }
            GuardedChange::Merge(patch) => {
                merge(
                    draft,
                    path,
                    node,
                    &self.changes.file(&host_path_of(patch))?,
                    &mut self.budget,
                )?;
            }
            GuardedChange::Attribute(_, change) => change_attribute(draft, path, node, change)?,
            _ => {}
        }
        Ok(())
    }
}

/// The entry at the absolute `path`, with no link followed. Otherwise, the length of the part of
/// `path` that is missing, or is no directory.
fn exact(tree: &Tree<'_>, path: &[u8]) -> Result<NodeId, usize> {
    let mut end = 0;
    name::components(path).try_fold(NodeId::ROOT, |directory, name| {
        if !tree[directory].is_dir() {
            return Err(end);
        }
        end += 1 + name.len();
        tree.get(directory, name).ok_or(end)
    })
}
