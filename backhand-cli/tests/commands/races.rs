//! Writers that overlap, and inputs that change.
//!
//! A command that reads the pipe `slow` has opened its image by then, and waits until the script has
//! done the rest.

use crate::support::*;

const EDIT: &str = "backhand edit in --in-place --put slow /first";

/// Runs `meanwhile` while `first` waits, and ends with the status of `first`.
fn overlap(desk: &Desk, first: &str, meanwhile: &str) -> Run {
    desk.shell(&format!(
        "rm -f slow; mkfifo slow; {first} & first=$!
        exec 9> slow; ({meanwhile}) 9>&-; echo content >&9; exec 9>&-; wait $first"
    ))
}

#[test]
fn overlapping_edits_and_appends_take_turns() {
    let append = "mksquashfs new in -p 'first f 644 0 0 cat slow'";
    for first in [EDIT, "backhand edit in -o ./in --put slow /first", append] {
        for second in ["backhand edit in -i --mkdir /second", "mksquashfs second in"] {
            let desk = Desk::with(asset("gzip.sqfs"));
            desk.write("second", "");
            overlap(&desk, first, &format!("{second} & sleep 0.3")).succeeds();
            let tree = desk.tree("in");
            assert!(tree.contains_key("first") && tree.contains_key("second"), "{first}; {second}");
        }
    }
}

#[test]
fn an_edit_through_a_descriptor_or_a_link_is_kept_or_refused() {
    for second in [
        "edit - -o in --mkdir /second < in",
        "edit /dev/fd/3 -o in --mkdir /second 3< in",
        "edit link -o in --mkdir /second",
        "edit /dev/fd/3 -i --mkdir /second 3<> in",
    ] {
        let desk = Desk::with(asset("gzip.sqfs"));
        // The first edit goes on only once the second is waiting for the lock.
        let is_waited_for = r#"grep -q -- "-> .*:$(stat -c %i in) " /proc/locks"#;
        let meanwhile = format!(
            "ln in link; {{ backhand {second} && : > done; }} & for _ in {{1..3000}}; do {is_waited_for} && break; sleep 0.01; done"
        );
        overlap(&desk, EDIT, &meanwhile).succeeds();
        let tree = desk.tree("in");
        assert!(
            tree.contains_key("first") && tree.contains_key("second") == desk.at("done").exists(),
            "{second}"
        );
    }
    let desk = Desk::with(asset("gzip.sqfs"));
    let late = "{ backhand edit in -i --mkdir /first; backhand edit - -o in; } < in";
    desk.shell(late).exits(1).says("has replaced it");
}

#[test]
fn the_callers_own_lock_is_not_waited_for() {
    let desk = Desk::with(asset("gzip.sqfs"));
    let file = std::fs::File::options().write(true).open(desk.at("in")).unwrap();
    file.lock().unwrap();
    rustix::fs::fcntl_lock(&file, rustix::fs::FlockOperation::LockExclusive).unwrap();
    desk.shell("timeout 60 backhand edit in -i --mkdir /x").succeeds();
}

#[test]
fn of_a_crowd_of_edits_none_is_lost() {
    let desk = Desk::with(asset("gzip.sqfs"));
    let edits = (0..12).map(|number| desk.backhand(&format!("edit in -iq --mkdir /new-{number}")));
    let children: Vec<_> = edits.map(|mut edit| edit.command.spawn().unwrap()).collect();
    assert!(children.into_iter().all(|mut child| child.wait().unwrap().success()));
    assert_eq!(desk.tree("in").keys().filter(|name| name.starts_with("new-")).count(), 12);
}

#[test]
fn what_another_program_has_written_meanwhile_is_kept() {
    let desk = Desk::with(asset("gzip.sqfs"));
    overlap(&desk, EDIT, "cp new other; mv other in").exits(1).says("written it meanwhile");
    assert_eq!(desk.read("in"), b"new\n");

    let create = "mksquashfs new fresh -p 'first f 644 0 0 cat slow'";
    overlap(&desk, create, "mksquashfs in fresh").exits(1).says("written it meanwhile");
    assert!(desk.tree("fresh").contains_key("in"));
}

#[test]
fn an_image_that_changes_while_it_is_read_is_an_error() {
    let overwrite = "printf x | dd of=in bs=1 seek=200 conv=notrunc status=none";
    let hidden = format!("cp -p in times; {overwrite}; touch -r times in");
    for change in [overwrite, &hidden, "echo more >> in", "truncate -s 500 in"] {
        for input in ["in", "- < in"] {
            let desk = Desk::with(asset("gzip.sqfs"));
            let edit = format!("ln in link; backhand edit {input} -o out --put slow /first");
            overlap(&desk, &edit, &format!("sleep 0.05; {change}")).exits(1).says("changed while");
            assert!(!desk.at("out").exists());
        }
    }
}

#[test]
fn an_image_that_is_only_renamed_or_protected_is_still_read() {
    for change in ["mv in moved", "chmod 400 in", "rm in", "ln in link"] {
        let desk = Desk::with(asset("gzip.sqfs"));
        overlap(&desk, "backhand edit in -o out --put slow /first", change).succeeds();
        assert!(desk.tree("out").contains_key("first"));
    }
}

#[test]
fn a_source_that_changes_is_an_error_or_a_named_loss() {
    let desk = Desk::with(asset("gzip.sqfs"));
    for (change, loss, stored) in [
        ("echo more >> tree/log", "stored as it was read", "start\n"),
        ("rm tree/log", "stored empty", ""),
    ] {
        let pack = |flags: &str| {
            desk.write("tree/log", "start\n");
            desk.write("tree/rest", "rest");
            // The command runs after the tree was listed, and before its files are read.
            desk.backhand("mksquashfs tree out -noappend -p")
                .arg(format!("x f 0 0 0 {change}"))
                .words(flags)
        };
        std::fs::remove_file(desk.at("out")).ok();
        pack("").exits(1).says("tree/log");
        assert!(!desk.at("out").exists());
        pack("-ignore-errors").exits(2).says("tree/log").says(loss);
        let image = desk.image("out");
        assert_eq!(
            (image.read("log").unwrap(), image.read("rest").unwrap()),
            (stored.into(), "rest".into())
        );
    }
}
