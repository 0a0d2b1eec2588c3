//! Applying a patch to the entries of an image.

use std::collections::{HashMap, HashSet};

use super::failure::{StepFailure, StepResult};
use crate::conflict::Conflict;
use crate::draft::Draft;
use crate::error::{BackhandError, Result};
use crate::escape::escape;
use crate::limits::Budget;
use crate::model::name::{self, Namespace};
use crate::patch::{self, FileAction, FilePatch, Misfit, Patch};
use crate::text::TextFile;
use crate::tree::{ChangeKind, NodeId, NodeKind, TreeNode};

/// Git's mode for a symbolic link, whose target it treats as the content.
const LINK_MODE: u32 = 0o120_000;

/// How `diff -r` tells of a difference that it writes no hunk for.
const OMISSIONS: [(&str, &str); 3] =
    [("Only in ", ": "), ("File ", " while file "), ("Symbolic links ", " differ")];

/// Applies each diff of `file` whole, or lists all its conflicts.
pub(super) fn apply(draft: &mut Draft<'_>, file: &TextFile) -> StepResult {
    let patch = Patch::parse(file)?;
    // `diff -r` repeats its command for each file. Whatever else it writes, in any language, is such a notice.
    let is_from_diff = patch.remarks.iter().any(|line| line.starts_with(b"diff -"));
    for line in patch.remarks.iter().map(|line| escape(line)) {
        let is_notice = is_from_diff && !line.is_empty() && !line.starts_with("diff -");
        if is_notice
            || OMISSIONS.iter().any(|(start, rest)| line.starts_with(start) && line.contains(rest))
        {
            draft
                .warnings
                .push(format!("{}: '{line}' is not applied, since it has no hunk", file.name()));
        }
    }
    let mut budget = draft.reading_budget();
    for (index, diff) in patch.diffs.iter().enumerate() {
        let mut planner = DiffPlanner::new(draft, diff, file.name(), &mut budget);
        let mut plans = Vec::new();
        for file in diff {
            plans.extend(planner.plan(file).map_err(|error| error.for_entry(&file.path))?);
        }
        let DiffPlanner { mut conflicts, missing, .. } = planner;
        if !conflicts.is_empty() {
            conflicts.sort_by(|one, other| one.path.cmp(&other.path));
            let error = BackhandError::Conflicts(conflicts);
            let matches_nothing = index == 0 && missing == diff.len();
            return Err(if matches_nothing { StepFailure::NoMatch(error) } else { error.into() });
        }
        carry_out(draft, plans)?;
    }
    Ok(())
}

/// What a file of the patch becomes. Nothing is changed until all are known to fit.
struct FilePlan<'p> {
    patch: &'p FilePatch,
    /// The entry that it starts from, and that one's path without links.
    source: Option<(Vec<u8>, NodeId)>,
    content: Option<Vec<u8>>,
}

struct DiffPlanner<'d, 'a> {
    draft: &'d Draft<'a>,
    patch_name: &'d str,
    budget: &'d mut Budget,
    /// The paths that the diff deletes or renames, and that are free for its other files.
    freed: HashSet<&'d [u8]>,
    /// The new content of each inode, on which its hard links must agree.
    results: HashMap<NodeId, blake3::Hash>,
    conflicts: Vec<Conflict>,
    /// How many files are not in the image.
    missing: usize,
}

impl<'d, 'a> DiffPlanner<'d, 'a> {
    fn new(
        draft: &'d Draft<'a>,
        diff: &'d [FilePatch],
        patch_name: &'d str,
        budget: &'d mut Budget,
    ) -> Self {
        let freed = diff.iter().filter_map(|file| match &file.action {
            FileAction::Delete => Some(&file.path[..]),
            FileAction::RenameFrom(from) => Some(&from[..]),
            _ => None,
        });
        let freed = freed.collect();
        Self {
            draft,
            patch_name,
            budget,
            freed,
            results: HashMap::new(),
            conflicts: Vec::new(),
            missing: 0,
        }
    }

    fn conflict<T>(
        &mut self,
        path: &[u8],
        reason: impl Into<String>,
        advice: &str,
    ) -> Result<Option<T>> {
        let path = name::path_of(path).into_owned();
        self.conflicts.push(Conflict { path, reason: reason.into(), advice: advice.into() });
        Ok(None)
    }

    fn plan<'p>(&mut self, patch: &'p FilePatch) -> Result<Option<FilePlan<'p>>> {
        const REDO: &str = "Make the patch again from this image's files";
        let tree = &self.draft.tree;
        let exists = |path: &[u8]| tree.find(path, false).is_ok();
        let source = match &patch.action {
            FileAction::RenameFrom(from) | FileAction::CopyFrom(from) => from,
            FileAction::ChangeOr(other) if !exists(&patch.path) && exists(other) => other,
            _ => &patch.path,
        };
        // Without its date, a hunk that fills an empty file may as well stand for a new one.
        let is_all_new =
            matches!(&patch.hunks[..], [only] if only.old.is_empty() && only.start == 0);
        let found = match (&patch.action, tree.locate(source, false)) {
            (FileAction::Create, Ok(found))
                if patch.new_mode.is_none() && self.is_empty_file(found.1) =>
            {
                Some(found)
            }
            (FileAction::Create, _) => None,
            (_, Ok(found)) => Some(found),
            (FileAction::Change, Err(_)) if is_all_new && patch.old_mode.is_none() => None,
            (_, Err(_)) => {
                self.missing += 1;
                let advice = "Check the path, whose first directory in the patch is dropped";
                return self.conflict(source, "the image has no such file", advice);
            }
        };
        let takes_name =
            matches!(patch.action, FileAction::RenameFrom(_) | FileAction::CopyFrom(_));
        if (takes_name || found.is_none()) && !self.is_free(&patch.path) {
            return self.conflict(&patch.path, "the patch makes it, but the name is taken", REDO);
        }

        let node = found.as_ref().map(|(_, node)| *node);
        let wants_link = patch.old_mode.map(|mode| mode == LINK_MODE);
        let is_only_moved = takes_name && patch.hunks.is_empty() && wants_link.is_none();
        let old = match node.map(|node| (node, &tree[node].kind)) {
            None => Vec::new(),
            Some((_, NodeKind::Symlink(target))) if wants_link == Some(true) || is_only_moved => {
                target.to_vec()
            }
            Some((_, NodeKind::File(_))) if wants_link != Some(true) && patch.hunks.is_empty() => {
                Vec::new()
            }
            Some((node, NodeKind::File(_))) if wants_link != Some(true) => {
                self.draft.read_file(node, self.budget)?
            }
            Some((_, other)) => {
                let reason = format!("it is a {}, unlike in the patch", other.file_type().name());
                return self.conflict(source, reason, REDO);
            }
        };
        let content = match patch::apply(patch, &old) {
            Ok(content) => content,
            Err(misfit) => {
                let advice = match misfit {
                    Misfit::LineEndings(_) | Misfit::TrailingSpaces(_) => {
                        "Keep the patch as diff wrote it, or make it again"
                    }
                    _ => REDO,
                };
                return self.conflict(source, misfit.describe(self.patch_name), advice);
            }
        };
        if patch.action == FileAction::Delete {
            let is_emptied = content.is_empty()
                && (!patch.hunks.is_empty() || node.is_some_and(|it| self.is_empty_file(it)));
            if !is_emptied {
                return self.conflict(
                    source,
                    "the patch deletes it, but it has other lines too",
                    REDO,
                );
            }
            return Ok(Some(FilePlan { patch, source: found, content: None }));
        }
        let content = (node.is_none() || !patch.hunks.is_empty()).then_some(content);
        if let (Some(node), Some(content)) = (node, &content)
            && !matches!(patch.action, FileAction::CopyFrom(_))
            && self
                .results
                .insert(node, blake3::hash(content))
                .is_some_and(|it| it != blake3::hash(content))
        {
            let reason = "the patch changes it and another hard link to it in different ways";
            return self.conflict(source, reason, "Remove one of them first, and write it anew");
        }
        Ok(Some(FilePlan { patch, source: found, content }))
    }

    fn is_empty_file(&self, node: NodeId) -> bool {
        self.draft.tree[node].content().is_some_and(|content| content.size() == 0)
    }

    /// Whether a file can take `path`. A directory gives way if the diff takes all its files.
    fn is_free(&self, path: &[u8]) -> bool {
        let tree = &self.draft.tree;
        let mut above = memchr::memrchr_iter(b'/', path).map(|end| &path[..end]);
        if above.any(|ancestor| self.freed.contains(ancestor)) {
            return true;
        }
        let node = match tree.find(path, false) {
            Ok(node) => node,
            Err(error) => return matches!(error, BackhandError::NotFound),
        };
        let mut walk = tree.walk(node, path);
        let mut takes_any = false;
        while let Some(node) = walk.next() {
            if !tree.is_directory(&node) && !self.freed.contains(walk.path()) {
                return false;
            }
            takes_any |= !tree.is_directory(&node);
        }
        takes_any
    }
}

fn carry_out(draft: &mut Draft<'_>, mut plans: Vec<FilePlan<'_>>) -> Result<()> {
    // All names are given up before any is taken, and all copies are made before any file changes.
    for plan in &mut plans {
        match (&plan.patch.action, &mut plan.source) {
            (FileAction::Delete, Some((path, _))) => draft.remove(path)?,
            (FileAction::RenameFrom(_), Some((path, _))) => {
                draft.tree.remove(path).map_err(|error| error.for_entry(path))?;
            }
            (FileAction::CopyFrom(_), Some((_, node))) => {
                *node = draft.tree.add(draft.tree[*node].clone())?
            }
            _ => {}
        }
    }
    let mut kept = plans.into_iter().filter(|plan| plan.patch.action != FileAction::Delete);
    kept.try_for_each(|plan| {
        let path = &plan.patch.path;
        settle(draft, plan).map_err(|error| error.for_entry(path))
    })
}

fn settle(draft: &mut Draft<'_>, FilePlan { patch, source, content }: FilePlan<'_>) -> Result<()> {
    let is_link = patch.new_mode == Some(LINK_MODE);
    let kind = content.map(|content| match is_link {
        true => NodeKind::symlink(&content),
        false => draft.tree.content_from(&mut &content[..]).map(NodeKind::File),
    });
    let mut kind = kind.transpose()?;
    let takes_name = matches!(patch.action, FileAction::RenameFrom(_) | FileAction::CopyFrom(_));
    if takes_name || source.is_none() {
        if draft.tree.find(&patch.path, false).is_ok_and(|node| draft.tree[node].is_dir()) {
            draft.remove(&patch.path)?;
        }
        draft.ensure_parents(&patch.path)?;
    }
    let place = match source {
        Some((from, node)) if takes_name => {
            let (parent, name) = draft.tree.find_parent(&patch.path)?;
            draft.tree.link(parent, name, node)?;
            let place = draft.tree.place_of(&patch.path)?;
            let is_copy = matches!(patch.action, FileAction::CopyFrom(_));
            let change = if is_copy { ChangeKind::Added } else { ChangeKind::Moved };
            draft.tree.record(change, &place, format!("from {}", escape(&from)));
            place
        }
        Some((place, _)) => place,
        None => {
            let mode =
                if is_link { 0o777 } else { patch.new_mode.unwrap_or(0o644) as u16 & 0o7777 };
            let node = kind.take().map(|kind| TreeNode::new(draft.new_header(mode), kind));
            return node.map_or(Ok(()), |node| draft.tree.insert(&patch.path, node).map(drop));
        }
    };
    kind.map_or(Ok(()), |kind| draft.put_kind(&place, kind))?;
    match patch.new_mode.filter(|new| !is_link && patch.old_mode != Some(*new)) {
        Some(mode) => {
            draft.change_header(&place, |it| it.permissions = changed_mode(it.permissions, mode))
        }
        None => Ok(()),
    }
}

/// Git knows only whether a file is executable, so a private or a setuid file stays one.
fn changed_mode(mode: u16, git_mode: u32) -> u16 {
    match git_mode as u16 & 0o7777 {
        0o755 => mode | 0o100 | (mode & 0o444) >> 2,
        0o644 => mode & !0o111,
        exact => exact,
    }
}
