//! What a program changes in the public nodes of a `FilesystemReader` is written, or refused.

use std::path::Path;

use backhand::{FilesystemReader, FilesystemWriter, Image};

use crate::support::*;

fn reader() -> FilesystemReader<'static> {
    FilesystemReader::from_image(Image::open(asset("gzip.sqfs")).unwrap()).unwrap()
}

#[test]
fn removed_renamed_and_changed_nodes_are_written() {
    let mut reader = reader();
    let mut wanted = describe(reader.image());
    reader.root.nodes.retain(|node| !node.fullpath.starts_with("/indexed"));
    wanted.retain(|path, _| !path.starts_with("/indexed"));
    let node = reader.root.nodes.iter_mut().find(|it| it.fullpath.ends_with("passwd")).unwrap();
    (node.fullpath, node.header.uid) = ("/accounts".into(), 7);
    let mut moved = wanted.remove(Path::new("/etc/passwd")).unwrap();
    (moved.first_name, moved.header.uid) = ("/accounts".into(), 7);
    assert!(!moved.xattrs.is_empty());
    wanted.insert("/accounts".into(), moved);
    let mut writer = FilesystemWriter::from_fs_reader(&reader).unwrap();
    assert_same(&describe(&image_of(&mut writer)), &wanted);
}

#[test]
fn nodes_that_make_no_tree_are_refused() {
    let mut reader = reader();
    reader.root.nodes.retain(|node| node.fullpath != Path::new("/bin"));
    let error = FilesystemWriter::from_fs_reader(&reader).map(drop).unwrap_err();
    assert!(error.to_string().contains("/bin"), "{error}");
}
