//! Building and editing cost about what their input does. The measure is what the calling thread
//! allocates, which no load on the machine changes.

use std::fs;
use std::path::Path;

use backhand::build::{BuildOptions, BuildSource};
use backhand::edit::Script;
use backhand::select::{Glob, GlobScope, PathPattern, PathSelection, PatternSyntax, SelectOptions};
use backhand::{Editor, FilesystemWriter, Parallelism, Xattr};

use crate::allocations::allocated_by;
use crate::support::*;

/// `cost` gives the bytes that a job of some size allocates. Four times the size may cost `factor`
/// times as much.
#[track_caller]
fn assert_grows_within(factor: u64, size: usize, cost: impl Fn(usize) -> u64) {
    let [small, large] = [size, 4 * size].map(cost);
    assert!(large <= factor * small, "{small} bytes for {size}, {large} for four times that");
}

/// Quadratic work would take 16 times as much.
#[track_caller]
fn assert_linear(size: usize, cost: impl Fn(usize) -> u64) {
    assert_grows_within(7, size, cost);
}

fn lines(count: usize, form: &str) -> String {
    (0..count).map(|number| form.replace('#', &number.to_string()) + "\n").collect()
}

fn editor_after(script: &str) -> Editor<'static> {
    let mut editor = Editor::empty();
    editor.writer_mut().set_parallelism(Parallelism::threads(1));
    editor.run(&script.parse().unwrap()).unwrap();
    editor
}

fn cost_of_script(editor: &mut Editor, script: &str) -> u64 {
    let script: Script = script.parse().unwrap();
    allocated_by(|| editor.run(&script).unwrap())
}

fn built(source: BuildSource, options: &BuildOptions) -> (FilesystemWriter<'static>, u64) {
    let mut writer = FilesystemWriter::default();
    writer.set_parallelism(Parallelism::threads(1));
    let cost = allocated_by(|| drop(writer.build(source, options, |_| ()).unwrap()));
    (writer, cost)
}

fn defined(definitions: &str) -> (FilesystemWriter<'static>, u64) {
    let mut options = BuildOptions::default();
    options.pseudo.set_default_directory("d 755 0 0").unwrap();
    definitions.lines().for_each(|line| options.pseudo.add(line).unwrap());
    built(BuildSource::nothing(), &options)
}

fn host_files(directory: &Path, count: usize) {
    (0..count).for_each(|number| fs::write(directory.join(format!("f{number}_")), "").unwrap());
}

#[test]
fn xattrs_set_and_removed_singly() {
    assert_linear(200, |count| {
        let mut editor = editor_after("mkdir a\nmkdir b");
        let set = lines(count, "set-xattr user.# v a\nset-xattr user.# w b");
        let cost = cost_of_script(&mut editor, &(set + &lines(count, "rm-xattr user.# a")));
        let left = ["a", "b"].map(|path| editor.writer().entry(path).unwrap().xattrs().len());
        assert_eq!(left, [0, count]);
        cost
    });
}

#[test]
fn xattrs_defined_singly() {
    assert_linear(200, |count| {
        let (writer, cost) = defined(&format!("a d 755 0 0\n{}", lines(count, "a x user.#=v")));
        assert_eq!(writer.entry("a").unwrap().xattrs()[0], Xattr::new("user.0", "v"));
        cost
    });
}

/// The text of the definitions is itself quadratic in the depth.
#[test]
fn deep_definitions() {
    assert_grows_within(20, 40, |depth| {
        defined(&String::from_iter((1..=depth).map(|it| "/d".repeat(it) + " d 755 0 0\n"))).1
    });
}

#[test]
fn one_deep_definition_with_default_parents() {
    assert_linear(100, |depth| defined(&("/d".repeat(depth) + " d 755 0 0")).1);
}

#[test]
fn a_chain_of_defined_links() {
    assert_linear(100, |count| {
        let links = String::from_iter((0..count).map(|it| format!("{it} L {}\n", it + 1)));
        let (writer, cost) = defined(&format!("{links}{count} i 644 0 0 f"));
        assert_eq!(writer.entry("0").unwrap().id(), writer.entry(count.to_string()).unwrap().id());
        cost
    });
}

/// They match every other name. Trying one with a star at both ends allocates, so bytes count the tries.
fn patterns(count: usize) -> impl Iterator<Item = String> {
    (0..count).map(|number| format!("*f{}_*", 2 * number))
}

#[test]
fn many_excludes_of_a_build() {
    assert_linear(60, |count| {
        let source = tempfile::tempdir().unwrap();
        host_files(source.path(), count);
        let mut options = BuildOptions::default();
        options.exclude_syntax = Some(PatternSyntax::Wildcard);
        options.excludes = patterns(count).map(PathPattern::new).collect();
        let (writer, cost) = built(BuildSource::paths([source.path()]), &options);
        assert_eq!(writer.entry("/").unwrap().children().count(), count / 2);
        cost
    });
}

#[test]
fn many_excludes_of_an_editor() {
    assert_linear(60, |count| {
        let source = tempfile::tempdir().unwrap();
        host_files(source.path(), count);
        let mut editor = editor_after("");
        patterns(count).for_each(|it| editor.exclude(Glob::filter(it).unwrap()));
        let cost = allocated_by(|| editor.put(source.path(), "/").unwrap());
        assert_eq!(editor.writer().entry("/").unwrap().children().count(), count / 2);
        cost
    });
}

#[test]
fn many_patterns_to_extract() {
    assert_linear(60, |count| {
        let image = image_of(editor_after(&lines(count, "mkdir f#_")).writer_mut());
        let mut options = SelectOptions::default();
        options.includes = patterns(count).map(PathPattern::new).collect();
        let selection = PathSelection::new(&image, &options).unwrap();
        allocated_by(|| assert_eq!(selection.walk(&image).count(), 1 + count / 2))
    });
}

#[test]
fn many_globs_of_a_scope() {
    assert_linear(60, |count| {
        let globs = patterns(count).map(|it| Glob::filter(it).unwrap());
        let scope = globs.fold(GlobScope::new(), GlobScope::include);
        let inside = (0..count).filter(|number| scope.contains(format!("/d/f{number}_")));
        allocated_by(|| assert_eq!(inside.count(), count / 2))
    });
}

#[test]
fn many_sources_with_many_excludes() {
    assert_linear(50, |count| {
        let top = tempfile::tempdir().unwrap();
        let sources = Vec::from_iter((0..count).map(|it| top.path().join(format!("{it}/same"))));
        for (number, source) in sources.iter().enumerate() {
            fs::create_dir_all(source.join(format!("Out{number}"))).unwrap();
        }
        let mut options = BuildOptions::default();
        options.excludes = (1..count).map(|it| PathPattern::new(format!("Out{it}"))).collect();
        let (writer, cost) = built(BuildSource::paths(&sources), &options);
        let inside = |path: &str| writer.entry(path).unwrap().children().count();
        assert_eq!([inside("same"), inside(&format!("same_{}", count - 1))], [1, 0]);
        cost
    });
}

#[test]
fn many_sources_of_one_name() {
    assert_linear(400, |count| {
        let source = tempfile::NamedTempFile::new().unwrap();
        built(BuildSource::paths(vec![source.path(); count]), &BuildOptions::default()).1
    });
}

/// The list is itself quadratic in the depth.
#[test]
fn a_list_of_deep_paths() {
    assert_grows_within(20, 100, |depth| {
        // The build ends at the first path, which does not exist, but by then all have been taken apart.
        let list = String::from_iter((1..=depth).map(|it| "/missing".repeat(it) + "\n"));
        let source = BuildSource::list("list", list.as_bytes(), b'\n');
        let mut writer = FilesystemWriter::default();
        allocated_by(|| assert!(writer.build(source, &BuildOptions::default(), |_| ()).is_err()))
    });
}

#[test]
fn sources_that_lie_in_one_another_are_read_once() {
    let top = tempfile::tempdir().unwrap();
    let nested = Vec::from_iter((0..8).map(|depth| top.path().join("d/".repeat(depth))));
    fs::create_dir_all(&nested[7]).unwrap();
    host_files(&nested[7], 300);
    let [(mut once, alone), (mut each, together)] = [&nested[..1], &nested]
        .map(|sources| built(BuildSource::whole_paths(sources), &BuildOptions::default()));
    assert!(together < 2 * alone, "{together} bytes against {alone}");
    let paths = |writer| describe(&image_of(writer)).into_keys().collect::<Vec<_>>();
    assert_eq!(paths(&mut each), paths(&mut once));
}

#[test]
fn appending_many_lines() {
    assert_linear(200, |count| {
        let mut editor = editor_after("");
        let cost = cost_of_script(&mut editor, &lines(count, "append f line#\nappend f line0"));
        assert_eq!(editor.changes().len(), count);
        assert_eq!(
            image_of(editor.writer_mut()).read("f").unwrap(),
            lines(count, "line#").as_bytes()
        );
        cost
    });
}

#[test]
fn many_owners_by_name() {
    assert_linear(200, |count| {
        let mut editor = editor_after(&lines(count, "mkdir #"));
        editor.write_file("/etc/passwd", lines(count, "u#:x:#:0")).unwrap();
        let cost = cost_of_script(&mut editor, &lines(count, "chown u# #"));
        assert_eq!(editor.writer().entry("7").unwrap().header().uid, 7);
        cost
    });
}

#[test]
fn a_changed_account_file_is_read_again() {
    let editor = editor_after(
        "write etc/passwd u:x:1:0\nlink etc/passwd other\nmkdir a\nmkdir b\nmkdir c\nchown u a\n\
         write other u:x:2:0\nchown u b\nwrite other u:x:3:0\nchown u c",
    );
    let owners = ["a", "b", "c"].map(|path| editor.writer().entry(path).unwrap().header().uid);
    assert_eq!(owners, [1, 2, 3]);
}

/// A walk allocates for each level that it enters, so a deep tree shows whether each layer takes one.
#[test]
fn many_layers_on_a_large_tree() {
    assert_linear(100, |count| {
        let layer = |number| {
            let image = image_of(editor_after(&format!("write f {number}")).writer_mut());
            let mut archive = Vec::new();
            image.write_tar(&mut archive, &Default::default()).unwrap();
            archive
        };
        let layers = [0, 1].map(layer);
        let cost_on = |depth: usize| {
            let mut editor = editor_after("");
            editor.writer_mut().push_dir_all("/d".repeat(depth), DIR).unwrap();
            let mut layers = layers.iter().cycle().take(count / 10);
            allocated_by(|| layers.try_for_each(|it| editor.put_layer(&it[..])).unwrap())
        };
        cost_on(count).saturating_sub(cost_on(1))
    });
}

/// Running `date` allocates far more than the rest of a line.
#[test]
fn a_date_in_words_is_resolved_once() {
    let [same, distinct] = ["2020-01-01 00:00:10", "2020-01-01 00:00:#"].map(|time| {
        let touches = lines(60, &format!("touch '{time}' /"));
        let definitions = lines(60, &format!("# D \"{time}\" 755 0 0"));
        [cost_of_script(&mut editor_after(""), &touches), defined(&definitions).1]
    });
    assert!((0..2).all(|it| 3 * same[it] < 2 * distinct[it]), "{same:?} against {distinct:?}");
}

#[test]
fn small_puts_start_no_threads() {
    let source = tempfile::tempdir().unwrap();
    fs::create_dir_all(source.path().join("a/b")).unwrap();
    fs::create_dir_all(source.path().join("c")).unwrap();
    fs::write(source.path().join("file"), "content").unwrap();
    // Starting a thread allocates on the thread that does it. The first round pays for what is set up once.
    let [_, alone, with_threads] = [1, 1, 8].map(|threads| {
        let mut editor = editor_after("");
        editor.writer_mut().set_parallelism(Parallelism::threads(threads));
        allocated_by(|| {
            editor.put(source.path().join("file"), "/file").unwrap();
            editor.put(source.path(), "/").unwrap();
            editor.sync(source.path(), "/").unwrap();
        })
    });
    assert_eq!(with_threads, alone);
}
