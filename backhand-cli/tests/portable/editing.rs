//! `edit`, `diff` and change sets.

use crate::support::*;

#[test]
fn firmware_is_edited_in_place_by_several_at_once() {
    let folder = Folder::with("sysupgrade.bin");
    folder.write("old", folder.read("in"));
    folder.write("files/motd", "hello");
    let lines = ["--put files /etc", "--write /b b", "--rm /etc/banner"];
    std::thread::scope(|scope| {
        for line in lines {
            let edit = folder.run("backhand edit in -o in").words(line);
            scope.spawn(|| edit.succeeds());
        }
    });
    let wanted = [("/b", "added"), ("/etc/banner", "removed"), ("/etc/motd", "added")];
    assert_eq!(folder.changes("old", "in"), listed(wanted));
    folder.run("backhand verify in").succeeds();
    assert_eq!(folder.names(""), ["files", "in", "old"]);
}

#[test]
fn scripts_and_change_sets_reach_every_name() {
    let folder = Folder::with_awkward_image();
    folder.write("script", "chmod 600 /caf*\r\nrm '/..\\escaped'\r\nwrite '/new\\x2d' text\r\n");
    folder.run("backhand edit in -o out --script script --append /CON more").succeeds();
    let wanted = listed([
        (r"/..\escaped", "removed"),
        ("/CON", "content"),
        (r"/caf\xe9", "mode"),
        ("/hard", "content"),
        (r"/new\x2d", "added"),
    ]);
    assert_eq!(folder.changes("in", "out"), wanted);
    folder.run("backhand diff in out --save changes").exits(1);
    let streamed = folder.run("backhand edit in -o - --changes changes").succeeds();
    folder.write("again", streamed.stdout);
    assert_eq!(folder.changes("in", "again"), wanted);
}

#[test]
fn an_extracted_tree_shows_only_its_edits() {
    let folder = Folder::with("sysupgrade.bin");
    folder.run("unsquashfs -q -no-exit-code -d out in").succeeds();
    folder.write("out/etc/init.d/network", "new");
    let listing = folder.run("backhand diff in out --ignore-times").exits(1).text();
    assert!(listing.contains("/etc/init.d/network") && !listing.contains("/bin"), "{listing}");
    folder.run("backhand edit in -o new --sync out/etc /etc").succeeds();
    assert_eq!(folder.changes("in", "new"), listed([("/etc/init.d/network", "content")]));
}

#[test]
fn an_input_is_never_taken_for_an_output() {
    let folder = Folder::with("xz.sqfs");
    folder.run("backhand to-tar in ./in").exits(2).says("would replace the image");
    folder.run("backhand edit in -o in --rm /missing").exits(1).says("/missing");
    assert!(folder.read("in") == std::fs::read(asset("xz.sqfs")).unwrap());
    assert_eq!(folder.names(""), ["in"]);
}
