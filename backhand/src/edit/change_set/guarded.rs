//! Applying one statement that says what it expects to find.
//!
//! Each has three outcomes: the entry is as expected and is changed, it is already as wanted, or it
//! is neither, which is a conflict. No link is followed, since the path would then mean another entry
//! than the one that was compared when the change set was saved.

use std::collections::HashSet;
use std::fmt::Display;

use super::body::{ContentDigest, EntryBody, SuppliedFile};
use super::directory::ChangeSet;
use super::patch_file::MergePatch;
use super::statement::{Access, GuardedChange, OwnerIds, Statement, spell_xattr};
use crate::conflict::Conflict;
use crate::draft::Draft;
use crate::error::{BackhandError, Result};
use crate::escape::escape;
use crate::limits::Budget;
use crate::model::{NodeHeader, Xattr, name};
use crate::patch::{self, MAX_TEXT_LEN};
use crate::text::Locate;
use crate::tree::{ChangeKind, NodeId, NodeKind, Tree, TreeNode};

/// Why a statement is not carried out.
enum Refusal {
    /// The reason, and what to do about it instead of deleting the line.
    Conflict(String, String),
    /// It follows from a conflict that is listed.
    Consequence,
    Error(BackhandError),
}

impl From<BackhandError> for Refusal {
    fn from(error: BackhandError) -> Self {
        Self::Error(error)
    }
}

type Guarded<T = ()> = Result<T, Refusal>;

fn conflict<T>(reason: impl Into<String>, remedy: impl Into<String>) -> Guarded<T> {
    Err(Refusal::Conflict(reason.into(), remedy.into()))
}

/// An entry that the change set brings.
struct SuppliedEntry {
    kind: NodeKind,
    body: EntryBody<ContentDigest>,
}

pub(super) struct GuardedEdit<'c> {
    changes: &'c ChangeSet,
    pub conflicts: Vec<Conflict>,
    /// The paths whose removal, addition or presence is in conflict. What follows from that is not listed.
    blocked: HashSet<&'c [u8]>,
    /// The paths that are removed somewhere in the change set.
    removed: HashSet<&'c [u8]>,
    /// Those of them that the image has already in the form in which they are added again.
    settled: HashSet<&'c [u8]>,

    budget: Budget,
}

impl<'c> GuardedEdit<'c> {
    pub fn new(draft: &mut Draft<'_>, changes: &'c ChangeSet) -> Result<Self> {
        let mut edit = Self {
            changes,
            conflicts: Vec::new(),
            blocked: HashSet::new(),
            removed: HashSet::new(),
            settled: HashSet::new(),

            budget: draft.reading_budget(),
        };
        for (statement, place) in &changes.statements {
            let Statement::Guarded { path, change } = statement else { continue };
            let path = &path[..];
            if matches!(change, GuardedChange::Remove(..)) {
                edit.removed.insert(path);
            }
            let Some(node) = exact(&draft.tree, path).ok().filter(|_| edit.removed.contains(path))
            else {
                continue;
            };
            let is_settled = match change {
                GuardedChange::Add(access, body) => {
                    let wanted = (*access, edit.supplied(draft, body).located(place)?.body);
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

    /// `place` is where the statement stands.
    pub fn apply(
        &mut self,
        draft: &mut Draft<'_>,
        path: &'c [u8],
        change: &GuardedChange,
        place: &str,
    ) -> Result<()> {
        match self.attempt(draft, path, change) {
            Ok(()) | Err(Refusal::Consequence) => {}
            Err(Refusal::Error(error)) => return Err(error.for_entry(path)),
            Err(Refusal::Conflict(reason, remedy)) => {
                let advice = format!("Delete {place} to keep the vendor's state, or {remedy}");
                self.conflicts.push(Conflict {
                    path: name::path_of(path).into_owned(),
                    reason,
                    advice,
                });
            }
        }
        Ok(())
    }

    fn attempt(
        &mut self,
        draft: &mut Draft<'_>,
        path: &'c [u8],
        change: &GuardedChange,
    ) -> Guarded {
        if self.blocked.contains(path) {
            return Err(Refusal::Consequence);
        }
        let outcome = match change {
            GuardedChange::Remove(access, body) => self.remove(draft, path, (*access, body)),
            GuardedChange::Add(access, body) => self.add(draft, path, *access, body),
            GuardedChange::HardLink(existing) => self.hard_link(draft, path, existing),
            _ => match self.present(&draft.tree, path) {
                Ok(node) => return self.change(draft, path, node, change),
                Err(refusal) => Err(refusal),
            },
        };
        self.blocked.extend(outcome.is_err().then_some(path));
        outcome
    }

    fn state(
        &mut self,
        draft: &Draft<'_>,
        node: NodeId,
    ) -> Result<(Access, EntryBody<ContentDigest>)> {
        let digest = || draft.sha256(node, &mut self.budget).map(ContentDigest);
        Ok((draft.tree[node].header.into(), EntryBody::of_node(&draft.tree[node].kind, digest)?))
    }

    fn supplied(
        &self,
        draft: &mut Draft<'_>,
        body: &EntryBody<SuppliedFile>,
    ) -> Result<SuppliedEntry> {
        let mut digest = ContentDigest([0; 32]);
        let kind = body.to_node(|file| {
            let path = self.changes.file(&name::path_of(&file.name))?;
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
        exact(tree, path).or_else(|end| match &path[..end] {
            obstacle if self.blocked.contains(obstacle) => Err(Refusal::Consequence),
            obstacle => conflict(
                match exact(tree, obstacle) {
                    Ok(node) => format!(
                        "the vendor has made {} a {}",
                        escape(obstacle),
                        tree[node].kind.file_type().name()
                    ),
                    Err(_) => format!("the vendor has removed {}", escape(obstacle)),
                },
                "give it the path that the entry has now",
            ),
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
            // It lives on behind a link, unless that link is for another statement to judge.
            Err(end)
                if !self.removed.contains(&path[..end]) && draft.tree.find(path, false).is_ok() =>
            {
                self.present(&draft.tree, path)?
            }
            Err(_) => return Ok(()),
            Ok(node) => node,
        };
        let (access, body) = self.state(draft, node)?;
        if (access, &body) != expected {
            return conflict(
                "we remove it, and the vendor has changed it",
                format!("remove it anyway by writing '{access} {body}' after the path"),
            );
        }
        let children = draft.tree[node]
            .entries()
            .into_iter()
            .flatten()
            .map(|(name, _)| [path, b"/", name].concat());
        let children: Vec<_> = children.collect();
        let added: Vec<_> = children
            .iter()
            .filter(|it| !self.blocked.contains(&it[..]))
            .map(|it| escape(it))
            .collect();
        match (&added[..], children.is_empty()) {
            (_, true) => Ok(draft.remove(path)?),
            ([], false) => Err(Refusal::Consequence),
            _ => conflict(
                format!("we remove it, and the vendor has added {}", added.join(", ")),
                "remove all of it with rm",
            ),
        }
    }

    fn add(
        &mut self,
        draft: &mut Draft<'_>,
        path: &[u8],
        access: Access,
        body: &EntryBody<SuppliedFile>,
    ) -> Guarded {
        let supplied = self.supplied(draft, body)?;
        let Some(node) = self.occupant(&draft.tree, path)? else {
            let OwnerIds(uid, gid) = access.owner;
            let header = NodeHeader::new(access.mode, uid, gid, draft.new_time());
            return Ok(draft.tree.insert(path, TreeNode::new(header, supplied.kind)).map(drop)?);
        };
        let found = self.state(draft, node)?;
        if found == (access, supplied.body) {
            return Ok(());
        }
        let (access, body) = found;
        conflict(
            format!("we add it, and the vendor has added another ({access} {body})"),
            "put an rm of it before that line",
        )
    }

    fn hard_link(&mut self, draft: &mut Draft<'_>, path: &[u8], existing: &[u8]) -> Guarded {
        if self.blocked.contains(existing) {
            return Err(Refusal::Consequence);
        }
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
                "put an rm of it before that line",
            ),
        }
    }

    /// Changes the inode `node`, which has the name `path`.
    fn change(
        &mut self,
        draft: &mut Draft<'_>,
        path: &[u8],
        node: NodeId,
        change: &GuardedChange,
    ) -> Guarded {
        let Access { mode, owner } = draft.tree[node].header.into();
        match change {
            GuardedChange::Replace(old, new) => {
                let supplied = self.supplied(draft, new)?;
                let (_, found) = self.state(draft, node)?;
                if is_due("it", [old, &supplied.body, &found], ToString::to_string)? {
                    draft.put_kind(path, supplied.kind)?;
                }
            }
            GuardedChange::Merge(patch) => self.merge(draft, path, node, patch)?,
            GuardedChange::Mode(old, new)
                if is_due("its mode", [old, new, &mode], |it| format!("{it:04o}"))? =>
            {
                draft.change_header(path, |header| header.permissions = *new)?;
            }
            GuardedChange::Owner(old, new)
                if is_due("its owner", [old, new, &owner], ToString::to_string)? =>
            {
                draft.change_header(path, |header| OwnerIds(header.uid, header.gid) = *new)?;
            }
            GuardedChange::Xattr { name, old, new } => {
                let xattrs = draft.tree.xattr_sets.get(draft.tree[node].xattrs);
                let found = xattrs.iter().find(|it| it.name == *name).cloned();
                let spell = |value: &Option<Xattr>| spell_xattr(value.as_ref());
                match (
                    is_due(format_args!("its xattr {}", escape(name)), [old, new, &found], spell)?,
                    new,
                ) {
                    (true, Some(xattr)) => draft.set_xattr(path, xattr.clone())?,
                    (true, None) => draft.remove_xattr(path, name)?,
                    (false, _) => {}
                }
            }
            GuardedChange::Separate(others) if !draft.tree[node].is_dir() => {
                let copy = draft.tree.add(draft.tree[node].clone())?;
                for name in others.iter().map(Vec::as_slice).chain([path]) {
                    if exact(&draft.tree, name) == Ok(node) {
                        draft.tree.remove(name)?;
                        let (parent, last) = draft.tree.find_parent(name)?;
                        draft.tree.link(parent, last, copy)?;
                        draft.tree.record(ChangeKind::Changed, name, "hard links".into());
                    }
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn merge(&mut self, draft: &mut Draft<'_>, path: &[u8], node: NodeId, patch: &[u8]) -> Guarded {
        let MergePatch { name, patch, base } =
            MergePatch::open(&self.changes.file(&name::path_of(patch))?)?;
        let remedy = "make our change again in the new release, and save it anew";
        // The vendor's file may have grown, but not out of all proportion.
        let is_small = draft.tree[node].content().is_some_and(|it| it.size() <= 8 * MAX_TEXT_LEN);
        let theirs = is_small.then(|| draft.read_file(node, &mut self.budget)).transpose()?;
        let Some(theirs) = theirs.filter(|it| patch::is_text(it)) else {
            return conflict(
                "we change lines of it, and the vendor's is no longer a text file",
                remedy,
            );
        };
        let merged = patch::merge(&patch, &base, &theirs);
        let merged = merged.or_else(|misfit| conflict(misfit.describe(&name), remedy))?;
        Ok(draft.write_file(path, merged.into())?)
    }
}

/// Whether a value must change from `old` to `new`, now that the image has `found`.
fn is_due<T: PartialEq>(
    what: impl Display,
    [old, new, found]: [&T; 3],
    spell: impl Fn(&T) -> String,
) -> Guarded<bool> {
    if found == old || found == new {
        return Ok(found != new);
    }
    conflict(
        format!("we change {what}, and so has the vendor"),
        format!("overrule that by writing '{}' before the '->'", spell(found)),
    )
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
