//! Importing from the host. Tar archives are tested through `sqfstar`.
#![cfg(unix)]

use std::fs;
use std::io::Cursor;
use std::os::unix::fs::symlink;
use std::path::Path;

use backhand::{FilesystemWriter, Image, ImportOptions, NodeHeader, Parallelism, Xattr};

const OLD: NodeHeader = NodeHeader::new(0o4711, 7, 8, 9);

fn host_tree(files: &[(&str, &str)]) -> tempfile::TempDir {
    let root = tempfile::tempdir().unwrap();
    for (name, content) in files {
        fs::create_dir_all(root.path().join(name).parent().unwrap()).unwrap();
        fs::write(root.path().join(name), content).unwrap();
    }
    root
}

fn bytes_of(writer: &mut FilesystemWriter<'_>) -> Vec<u8> {
    let mut bytes = Cursor::new(Vec::new());
    writer.write(&mut bytes).unwrap();
    bytes.into_inner()
}

fn paths(writer: &FilesystemWriter<'_>) -> String {
    let mut paths = Vec::new();
    writer.visit("/", |path, _| paths.push(path.display().to_string())).unwrap();
    paths.join(" ")
}

#[test]
fn neither_threads_nor_the_order_of_creation_change_the_bytes() {
    let image = |numbers: &mut dyn Iterator<Item = u32>, threads| {
        let names: Vec<_> = numbers.map(|it| format!("{}/{it}", it % 7 / 6)).collect();
        let root = host_tree(&names.iter().map(|it| (&**it, &**it)).collect::<Vec<_>>());
        let mut writer = FilesystemWriter::default();
        writer.set_parallelism(Parallelism::threads(threads));
        writer.import(root.path(), "/", &ImportOptions::new().mtime(1)).unwrap();
        assert_eq!(writer.entry("0").unwrap().children().count(), 1200);
        bytes_of(&mut writer)
    };
    assert!(image(&mut (0..1400), 1) == image(&mut (0..1400).rev(), 7));
}

#[test]
fn filters_and_depth_prune_and_links_span_sources() {
    let root = host_tree(&[("a/keep", "1"), ("a/skip/x", "2"), ("a/deep/er/x", "3"), ("b/x", "")]);
    let at = |name| root.path().join(name);
    fs::hard_link(at("a/keep"), at("b/link")).unwrap();
    let options = ImportOptions::new().owner(5, 6).max_depth(2);
    let options = options.filter(|entry| entry.path() != Path::new("/one/skip"));
    let mut writer = FilesystemWriter::default();
    writer.import_all([(at("a"), "one"), (at("b/link"), "two")], &options).unwrap();
    assert_eq!(paths(&writer), "/ /one /one/deep /one/deep/er /one/keep /two");
    assert_eq!(writer.entry("two").unwrap().id(), writer.entry("one/keep").unwrap().id());
    assert_eq!(writer.entry("two").unwrap().header().gid, 6);
}

fn old_tree() -> FilesystemWriter<'static> {
    let mut writer = FilesystemWriter::default();
    writer.push_dir("usr", OLD).unwrap();
    writer.push_symlink("usr", "link", OLD).unwrap();
    writer.push_file(&b"old"[..], "usr/a", OLD).unwrap();
    writer.push_hard_link("usr/a", "usr/b").unwrap();
    writer.push_hard_link("usr/a", "usr/c").unwrap();
    writer
}

#[test]
fn by_default_directories_merge_and_the_import_wins() {
    let root = host_tree(&[("usr/a", "new"), ("link/x", "")]);
    let mut writer = old_tree();
    writer.import(root.path(), "/", &ImportOptions::new()).unwrap();
    assert_eq!(paths(&writer), "/ /link /link/x /usr /usr/a /usr/b /usr/c");
    let image = Image::from_bytes(bytes_of(&mut writer)).unwrap();
    assert_eq!(["usr/a", "usr/b"].map(|path| image.read(path).unwrap()), [b"new", b"old"]);
    assert_ne!(image.metadata("usr").unwrap().header(), OLD);
}

#[test]
fn existing_attributes_and_links_can_be_kept() {
    let root = host_tree(&[("link/a", "one"), ("link/c", "two")]);
    let mut writer = old_tree();
    let options = ImportOptions::new().keep_existing_attributes(true).mtime(20);
    writer.import(root.path(), "/", &options).unwrap();
    let image = Image::from_bytes(bytes_of(&mut writer)).unwrap();
    let contents = ["usr/a", "usr/b", "usr/c"].map(|path| image.read(path).unwrap());
    assert_eq!(contents, [b"one", b"one", b"two"]);
    assert_eq!(image.metadata("usr").unwrap().header(), OLD);
    assert_eq!(image.metadata("usr/c").unwrap().header(), NodeHeader { mtime: 20, ..OLD });

    symlink("x", root.path().join("usr")).unwrap();
    let clash = writer.import(root.path(), "/", &options).unwrap_err();
    assert_eq!(clash.path(), Some(Path::new("/usr")));
}

#[test]
fn xattrs_come_along_and_those_that_do_not_fit_are_reported() {
    let root = host_tree(&[("file", "")]);
    let mut writer = FilesystemWriter::default();
    let long = Xattr::new("user.long", [7; 900]);
    rustix::fs::setxattr(
        root.path().join("file"),
        "user.long",
        &long.value,
        rustix::fs::XattrFlags::empty(),
    )
    .unwrap();
    let options = ImportOptions::new().adjust(|_, _, xattrs| {
        xattrs.retain(|xattr| xattr.name != b"security.selinux");
        xattrs.push(Xattr::new("system.odd", "x"));
        Ok(())
    });
    let report = writer.import(root.path().join("file"), "copy", &options).unwrap();
    assert_eq!(writer.entry("copy").unwrap().xattrs(), [long]);
    let warnings: Vec<_> = report.warnings().iter().map(ToString::to_string).collect();
    assert_eq!(warnings, ["/copy: SquashFS cannot hold the xattr system.odd"]);
}

#[test]
fn a_source_that_changes_before_the_write_is_an_error() {
    let root = host_tree(&[("log", "short")]);
    let mut writer = FilesystemWriter::default();
    writer.import(root.path(), "/", &ImportOptions::new()).unwrap();
    fs::write(root.path().join("log"), "rather longer").unwrap();
    let message = writer.write(Cursor::new(Vec::new())).unwrap_err().to_string();
    assert!(message.contains("/log") && message.contains("changed"), "{message}");
}
