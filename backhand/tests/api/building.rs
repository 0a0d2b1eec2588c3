//! Building as `mksquashfs` does.

use std::io::Cursor;

use backhand::build::{BuildOptions, BuildSource, PseudoFileOptions};
use backhand::select::{PathPattern, PathSelection, PatternSyntax, SelectOptions};
use backhand::text::TextFile;
use backhand::{BackhandError, FilesystemWriter, Image, InputFile, NodeHeader};
use tempfile::TempDir;

fn tree(names: &[&str]) -> TempDir {
    let directory = tempfile::tempdir().unwrap();
    names.iter().for_each(|name| std::fs::write(directory.path().join(name), name).unwrap());
    directory
}

fn names(writer: &FilesystemWriter<'_>) -> String {
    let children = writer.entry("/").unwrap().children();
    children.map(|(name, _)| String::from_utf8_lossy(name)).collect::<Vec<_>>().join(",")
}

fn written(writer: &mut FilesystemWriter<'_>) -> Image<'static> {
    let mut bytes = Cursor::new(Vec::new());
    writer.write(&mut bytes).unwrap();
    Image::from_reader(bytes).unwrap()
}

fn no_warning(warning: &str) {
    panic!("{warning}");
}

#[test]
fn an_exclude_that_ends_in_a_space_has_one_meaning() {
    let source = tree(&["a", "a ", "b"]);
    let build = |list: &str, syntax| {
        let mut options = BuildOptions::default();
        options.excludes = PathPattern::list(&TextFile::new("list", list).unwrap());
        options.exclude_syntax = syntax;
        let mut writer = FilesystemWriter::default();
        let built = writer.build(BuildSource::paths([source.path()]), &options, no_warning);
        built.map(|_| names(&writer))
    };
    let wildcards = Some(PatternSyntax::Wildcard);
    assert_eq!(build("a \nb \n", None).unwrap(), "a");
    assert_eq!(build("a\\ \nb \n", wildcards).unwrap(), "a");
    let message = build("b \na \n", wildcards).unwrap_err().to_string();
    assert!(message.starts_with("list, line 2: 'a ' matches with and without"), "{message}");
}

#[test]
fn a_writer_with_entries_is_appended_to() {
    let source = tree(&["a", "b"]);
    let mut writer = FilesystemWriter::default();
    writer.push_file(&b"old"[..], "a", NodeHeader::new(0o600, 1, 1, 1)).unwrap();
    let mut options = BuildOptions::default();
    options.forced.uid = Some(9);
    for mut writer in [FilesystemWriter::from_image(&written(&mut writer)).unwrap(), writer] {
        let mut warnings = Vec::new();
        let warn = |warning: &str| warnings.push(warning.to_owned());
        let report = writer.build(BuildSource::paths([source.path()]), &options, warn).unwrap();
        assert_eq!(report.appended.unwrap(), [&b"a_1"[..], b"b"]);
        assert_eq!(warnings, ["the root has 'a' already, so this one becomes 'a_1'"]);
        assert_eq!(names(&writer), "a,a_1,b");
        assert_eq!(["a", "a_1"].map(|it| writer.entry(it).unwrap().header().uid), [1, 9]);
        assert_eq!(written(&mut writer).read("a").unwrap(), b"old");
    }
}

#[test]
fn a_pseudo_file_builds_the_same_entries_and_names_what_it_cannot_hold() {
    let header = NodeHeader::new(0o640, 1, 2, 3);
    let mut writer = FilesystemWriter::default();
    writer.push_file(&b"content"[..], "#a \"b\\", header).unwrap();
    writer.push_hard_link("#a \"b\\", "link").unwrap();
    writer.set_xattr("link", "security.capability", "printable").unwrap();
    writer.push_fifo("line\nbreak", header).unwrap();
    let image = written(&mut writer);

    let file = tempfile::NamedTempFile::new().unwrap();
    let all = PathSelection::new(&image, &SelectOptions::default()).unwrap();
    let mut problems = Vec::new();
    let note = |problem: BackhandError| {
        problems.push(problem.to_string());
        Ok(())
    };
    image.write_pseudo_file(file.as_file(), &all, &PseudoFileOptions::default(), note).unwrap();
    assert_eq!(problems, [r"/line\x0abreak: a pseudo file cannot hold a name with a line break"]);

    let mut options = BuildOptions::default();
    let mut copy = FilesystemWriter::default();
    assert!(copy.build(BuildSource::nothing(), &options, no_warning).is_err());
    options.pseudo.add_file("pf", InputFile::open(file.path()).unwrap()).unwrap();
    copy.build(BuildSource::nothing(), &options, no_warning).unwrap();
    assert_eq!(names(&copy), "#a \"b\\,link");
    assert_eq!(copy.entry("link").unwrap().xattrs(), writer.entry("link").unwrap().xattrs());
    let copy = written(&mut copy);
    let link = copy.metadata("link").unwrap();
    assert_eq!((link.header(), link.nlink()), (header, 2));
    assert_eq!(copy.read("link").unwrap(), b"content");
}
