//! Operations on lines, patches and change sets.

mod lines;
mod patches;
mod random_trees;
mod rebasing;
mod stored;

use std::path::Path;

use backhand::compression::Compressor;
use backhand::edit::ChangeSet;
use backhand::inspect::DiffOptions;
use backhand::{BackhandError, Editor, Image};

use crate::support::*;

/// `base` after a script. Only the tree counts, so the image is made in the quickest way.
fn edited(base: &Image<'static>, script: &str) -> Image<'static> {
    try_edit(base, script).unwrap()
}

fn try_edit(base: &Image<'static>, script: &str) -> Result<Image<'static>, BackhandError> {
    let mut editor = Editor::new(base)?;
    editor.run(&script.parse()?)?;
    Ok(image_of(editor.writer_mut()))
}

fn made_by(script: &str) -> Image<'static> {
    edited(&image_of(&mut writer_with(Compressor::Lzo, 4096)), script)
}

fn with_files(files: &[(&str, &[u8])]) -> Image<'static> {
    let mut editor = Editor::new(&made_by("")).unwrap();
    files.iter().for_each(|(path, content)| editor.write_file(*path, *content).unwrap());
    image_of(editor.writer_mut())
}

#[track_caller]
fn refusal(base: &Image<'static>, script: &str) -> String {
    try_edit(base, script).expect_err(script).to_string()
}

fn text_at(image: &Image, path: &str) -> String {
    String::from_utf8(image.read(path).unwrap()).unwrap()
}

fn without_times(image: &Image) -> Description {
    let mut tree = describe(image);
    for entry in tree.values_mut() {
        entry.header.mtime = 0;
        entry.xattrs.sort();
    }
    tree
}

fn saved(old: &Image, new: &Image) -> tempfile::TempDir {
    let directory = tempfile::tempdir().unwrap();
    ChangeSet::save(old, new, &directory, &DiffOptions::new()).unwrap();
    directory
}

fn applied(image: &Image<'static>, changes: &Path) -> Result<Image<'static>, BackhandError> {
    try_edit(image, &format!("changes {}", changes.display()))
}

/// The paths of the conflicts.
#[track_caller]
fn conflicts(outcome: Result<Image, BackhandError>) -> Vec<String> {
    match outcome.expect_err("no conflict").cause() {
        BackhandError::Conflicts(all) => {
            all.iter().map(|it| it.path().display().to_string()).collect()
        }
        other => panic!("{other}"),
    }
}
