//! Choosing the entries of an image.

use std::io::Cursor;

use backhand::select::{Glob, PathPattern, PathSelection, SelectOptions};
use backhand::text::TextFile;
use backhand::{FilesystemWriter, Image, NodeHeader};

fn selected(change: impl FnOnce(&mut SelectOptions)) -> String {
    let header = NodeHeader::new(0o755, 0, 0, 0);
    let mut writer = FilesystemWriter::default();
    writer.push_dir("d", header).unwrap();
    for path in ["a", "a ", "b", "d/b"] {
        writer.push_file(&b""[..], path, header).unwrap();
    }
    let mut bytes = Cursor::new(Vec::new());
    writer.write(&mut bytes).unwrap();
    let image = Image::from_reader(bytes).unwrap();

    let mut options = SelectOptions::default();
    change(&mut options);
    let selection = PathSelection::new(&image, &options).unwrap();
    let paths = selection.walk(&image).map(|entry| entry.unwrap().path().display().to_string());
    paths.collect::<Vec<_>>().join(",")
}

fn list(text: &str) -> Vec<PathPattern> {
    PathPattern::list(&TextFile::new("list", text).unwrap())
}

#[test]
fn a_space_at_the_end_is_dropped_only_if_the_line_names_nothing_with_it() {
    for follow_links in [false, true] {
        let found = selected(|options| {
            options.includes = list("a \nb \n");
            options.follow_links = follow_links;
        });
        assert_eq!(found, "/,/a ,/b");
    }
    assert_eq!(selected(|options| options.excludes = list("a \n... b \n")), "/,/a,/d");
    assert_eq!(selected(|options| options.includes = vec![PathPattern::new("b ")]), "/");
}

#[test]
fn excludes_and_depth_narrow_the_includes() {
    let found = selected(|options| {
        options.includes = list("*/b\nb");
        options.excludes = list("b");
    });
    assert_eq!(found, "/,/d,/d/b");
    assert_eq!(selected(|options| options.max_depth = Some(0)), "/");
}

#[test]
fn many_double_stars_need_no_backtracking() {
    let glob = Glob::new("**/a/".repeat(30) + "b").unwrap();
    assert!(!glob.selects("/a".repeat(500)));
    assert!(glob.selects("/a".repeat(500) + "/b"));
}
