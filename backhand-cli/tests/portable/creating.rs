//! `mksquashfs` and `sqfstar`.

use std::fs;
use std::path::Path;

use crate::support::*;

fn with_tree() -> Folder {
    let folder = Folder::new();
    folder.write("tree/dir/é.txt", "text\r\n");
    folder.write("tree/dir/left-out", "");
    folder.write("tree/large", (0..40_000).flat_map(u32::to_le_bytes).collect::<Vec<_>>());
    fs::hard_link(folder.at("tree/large"), folder.at("tree/twin")).unwrap();
    folder
}

fn paths(folder: &Folder, image: &str) -> Vec<String> {
    folder.image(image).walk().skip(1).map(|it| it.unwrap().image_path().to_string()).collect()
}

#[test]
fn a_tree_is_packed_and_appended_to() {
    let folder = with_tree();
    let left_out = Path::new("dir").join("left-out");
    let pseudo = ["-p", "made f 755 root root echo word", "-e"];
    folder.run("mksquashfs tree tree/image -comp gzip").args(pseudo).arg(left_out).succeeds();
    assert_eq!(paths(&folder, "tree/image"), ["/dir", "/dir/é.txt", "/large", "/made", "/twin"]);
    let image = folder.image("tree/image");
    assert_eq!(image.read("dir/é.txt").unwrap(), b"text\r\n");
    assert!(image.read("large").unwrap() == folder.read("tree/large"));
    assert_eq!(image.metadata("large").unwrap().id(), image.metadata("twin").unwrap().id());
    assert_eq!(image.read_to_string("made").unwrap().trim(), "word");

    folder.write("more", "more");
    folder.run("mksquashfs more tree/image").succeeds();
    assert_eq!(folder.image("tree/image").read("more").unwrap(), b"more");
    folder.run("backhand verify tree/image --for linux").succeeds();
    folder.run("mksquashfs tree tree/image -noappend -comp lz4").succeeds();
    assert!(!paths(&folder, "tree/image").contains(&"/image".into()));
}

#[test]
fn whole_paths_have_slashes_in_the_image() {
    let folder = with_tree();
    let relative = Path::new("tree").join("dir").join("é.txt");
    folder.run("mksquashfs -no-strip -comp lz4").arg(&relative).arg("one").succeeds();
    assert_eq!(paths(&folder, "one"), ["/tree", "/tree/dir", "/tree/dir/é.txt"]);
    folder
        .run("mksquashfs -no-strip -comp lz4")
        .arg(folder.at("").join(relative))
        .arg("two")
        .succeeds();
    let last = paths(&folder, "two").pop().unwrap();
    assert!(last.ends_with("/tree/dir/é.txt") && !last.contains([':', '\\']), "{last}");
}

#[test]
fn an_archive_goes_through_pipes_with_every_name() {
    let folder = Folder::with_awkward_image();
    let archive = folder.run("backhand to-tar in -").succeeds().stdout;
    folder.run("sqfstar -comp zstd out").stdin(archive).succeeds();
    assert_eq!(folder.changes("in", "out"), listed([]));
}
