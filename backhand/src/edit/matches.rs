//! The entries that a glob stands for in an image that is being edited.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::failure::{StepFailure, StepResult};
use crate::error::Result;
use crate::facade::Editor;
use crate::model::FileType;
use crate::model::name::{bytes_of, path_of};
use crate::select::Glob;
use crate::select::expand::Listable;

/// The paths that `glob` matches: at least one, and each directory before what is in it.
pub(super) fn paths(editor: &Editor<'_>, glob: &Glob) -> StepResult<Vec<PathBuf>> {
    let literal = path_of(glob.as_bytes());
    let mut paths = match editor.writer().entry(&literal) {
        Ok(_) => vec![literal.into_owned()],
        Err(missing) => {
            let mut tree = EditedTree(editor);
            let found = glob.expand(&mut tree)?.into_iter().filter(|path| tree.exists(path));
            let paths = in_order(found.map(|path| path_of(&path).into_owned()));
            match (paths.is_empty(), glob.has_wildcard()) {
                (false, _) => paths,
                (true, true) => return Err(StepFailure::no_match("nothing in the image matches")),
                (true, false) => return Err(StepFailure::of_lookup(missing)),
            }
        }
    };
    if wants_directory(glob) {
        paths.retain(|path| file_type(editor, path) == Some(FileType::Dir));
    }
    at_least_one(paths, "only a directory can match, and none does")
}

/// One path for each inode whose mode or content `glob` stands for. A link has neither: as in
/// `chmod -R`, one that is named outright is followed, and one that a wildcard meets is passed over.
pub(super) fn paths_through_links(editor: &Editor<'_>, glob: &Glob) -> StepResult<Vec<PathBuf>> {
    if is_named_outright(editor, glob) {
        let path = editor.canonicalize(path_of(glob.as_bytes()));
        return Ok(vec![path.map_err(StepFailure::of_lookup)?]);
    }
    let mut paths = paths(editor, glob)?;
    let mut inodes = HashSet::new();
    paths.retain(|path| {
        let entry = editor.writer().entry(path);
        entry.is_ok_and(|it| it.file_type() != FileType::Symlink && inodes.insert(it.id()))
    });
    at_least_one(paths, "only symbolic links match")
}

pub(super) fn is_named_outright(editor: &Editor<'_>, glob: &Glob) -> bool {
    editor.writer().entry(path_of(glob.as_bytes())).is_ok() && !wants_directory(glob)
}

fn wants_directory(glob: &Glob) -> bool {
    glob.as_bytes().ends_with(b"/")
}

fn file_type(editor: &Editor<'_>, path: &Path) -> Option<FileType> {
    editor.writer().entry(path).ok().map(|entry| entry.file_type())
}

fn at_least_one(paths: Vec<PathBuf>, fault: &str) -> StepResult<Vec<PathBuf>> {
    if paths.is_empty() { Err(StepFailure::no_match(fault)) } else { Ok(paths) }
}

/// Paths sort name by name, so a directory comes directly before what is in it.
fn in_order(paths: impl Iterator<Item = PathBuf>) -> Vec<PathBuf> {
    let mut paths: Vec<_> = paths.collect();
    paths.sort();
    paths.dedup();
    paths
}

struct EditedTree<'e, 'a>(&'e Editor<'a>);

impl Listable for EditedTree<'_, '_> {
    /// Resolves links, so that an entry that several of them lead to is changed once.
    fn enter(&self, paths: Vec<Vec<u8>>) -> Vec<Vec<u8>> {
        let real =
            in_order(paths.iter().filter_map(|path| self.0.canonicalize(path_of(path)).ok()));
        real.iter().map(|path| bytes_of(path).into_owned()).collect()
    }

    fn exists(&self, path: &[u8]) -> bool {
        self.0.writer().entry(path_of(path)).is_ok()
    }

    fn list(
        &mut self,
        directory: &[u8],
        start: &[u8],
        visit: &mut dyn FnMut(&[u8], bool),
    ) -> Result<()> {
        let tree = &self.0.writer().draft.tree;
        let node = tree.find(directory, false).map_err(|error| error.for_entry(directory))?;
        tree.children_starting(node, start).for_each(|(name, it)| visit(name, tree[it].is_dir()));
        Ok(())
    }
}

#[test]
fn a_wildcard_is_tried_only_on_the_names_that_begin_as_it_does() {
    struct CountedNames<'e, 'a>(EditedTree<'e, 'a>, usize);

    impl Listable for CountedNames<'_, '_> {
        fn exists(&self, path: &[u8]) -> bool {
            self.0.exists(path)
        }

        fn list(
            &mut self,
            at: &[u8],
            start: &[u8],
            visit: &mut dyn FnMut(&[u8], bool),
        ) -> Result<()> {
            self.0.list(at, start, &mut |name, is_dir| {
                self.1 += 1;
                visit(name, is_dir);
            })
        }
    }

    let mut editor = Editor::empty();
    (0..1000).for_each(|number| editor.create_dir_all(format!("{number}")).unwrap());
    let mut tree = CountedNames(EditedTree(&editor), 0);
    assert_eq!(Glob::new("42*7").unwrap().expand(&mut tree).unwrap(), [b"/427"]);
    assert_eq!(tree.1, 11);
}
