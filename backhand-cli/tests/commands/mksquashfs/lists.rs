//! Exclude, sort and pseudo files, and lists of paths.

use std::fs;

use super::Work;

/// As Notepad saves it: a BOM, CRLF, and no final line end.
fn from_windows(text: &str) -> String {
    format!("\u{feff}{}", text.replace('\n', "\r\n"))
}

#[test]
fn exclude_files_work_as_people_save_them() {
    let work = Work::new();
    work.write("list", from_windows("b c \n\n# a\n  dir/z"));
    for syntax in ["", "-wildcards"] {
        work.pack("-ef list").words(syntax).succeeds();
        assert_eq!(work.paths(), "/a /dir /dir/a");
    }
    work.write("list", "a\n(\n");
    work.pack("-regex -ef list").exits(1).says("list, line 2: ");
    work.pack("-e *.o").succeeds().says("patterns need -wildcards");
}

#[test]
fn priorities_order_the_data() {
    let work = Work::new();
    work.write("order", from_windows("dir 5\n\ndir/a\t-1\nb\\ c 9"));
    work.pack("-sort order -no-compression").succeeds();
    let bytes = fs::read(work.at("out")).unwrap();
    assert!(bytes[96..].starts_with(b"src/b csrc/dir/zsrc/asrc/dir/a"));
    work.write("order", "a 1\nmissing 2\n");
    work.pack("-sort order").succeeds().says("order, line 2: 'missing' is in no source");
    work.write("order", "a 1\na 32768\n");
    work.pack("-sort order").exits(1).says("order, line 2: '32768'");
}

#[test]
fn listed_paths_bring_their_parents_and_nothing_else() {
    let work = Work::new();
    let list = from_windows("src/dir/z\n./src/a\nsrc/a\n");
    work.run("mksquashfs", "- out -cpiostyle").stdin(list.clone()).succeeds();
    assert_eq!(work.paths(), "/src /src/a /src/dir /src/dir/z");
    work.run("mksquashfs", "- out -cpiostyle -noappend -wildcards -e src/dir")
        .stdin(list)
        .succeeds();
    assert_eq!(work.paths(), "/src /src/a");
    work.run("mksquashfs", "- new -cpiostyle0").stdin("src/gone\0").exits(1).says("src/gone");
}

#[test]
fn pseudo_files_work_as_people_save_them() {
    let work = Work::new();
    let text = "n/l L n/f\n\n# note\nn/f F 7 640 1 2 \\\n echo hi\nn d 755 0 0\nn/s s 777 0 0 f";
    work.pack("-pf -").stdin(from_windows(text)).succeeds();
    let image = work.image();
    assert_eq!(image.read("n/s").unwrap(), b"hi\n");
    let link = image.metadata("n/l").unwrap();
    assert_eq!((link.nlink(), link.header()), (2, backhand::NodeHeader::new(0o640, 1, 2, 7)));
}

#[test]
fn definitions_that_cannot_be_applied_give_their_line() {
    let work = Work::new();
    let long_name = format!("{} d 755 0 0", "n".repeat(257));
    for (line, message) in [
        ("x f 644 0 0 exit 3", "exit status: 3"),
        ("x/y d 755 0 0", "no directory /x"),
        ("a/y d 755 0 0", "/a is not a directory"),
        ("x L missing", "missing"),
        ("x l src/dir", "a directory cannot have a hard link"),
        ("x R 1 644 0 0 5 0 0", "R needs the data"),
        ("x D -1 755 0 0", "1970"),
        ("a d 755 0 0", "the source has it already"),
        ("x m 755 0 0", "nothing there to modify"),
        (&long_name, "longer than 256 bytes"),
    ] {
        work.write("pf", format!("\n{line}\n"));
        work.pack("-exit-on-error -pf pf").exits(1).says("pf, line 2: ").says(message);
    }
    assert!(!work.at("out").exists());
}

#[test]
fn an_image_comes_back_from_its_pseudo_file_unless_that_is_cut_short() {
    let work = Work::new();
    work.write("src/#odd \"name\\", "odd");
    work.pack("-repro").succeeds();
    let pseudo = work.run("unsquashfs", "-pf - out").succeeds().stdout;
    let rebuild = || work.run("mksquashfs", "- copy -noappend -repro -pf -");
    rebuild().stdin(pseudo.clone()).succeeds();
    rebuild().stdin(&pseudo[..pseudo.len() - 1]).exits(1).says("truncated");
    assert!(fs::read(work.at("copy")).unwrap() == fs::read(work.at("out")).unwrap());
}
