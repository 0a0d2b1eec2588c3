//! An ordinary user edits, and the kernel says what came of it.

use std::fs;

use crate::support::*;

fn mounted(desk: &Desk, name: &str) -> Tree {
    describe(Mount::image(&desk.at(name)).path())
}

#[test]
fn a_mount_shows_the_requested_changes_and_no_other() {
    for name in ["gzip.sqfs", "xz.sqfs", "lzo.sqfs", "lz4.sqfs", "zstd.sqfs"] {
        let desk = Desk::with(asset(name));
        desk.backhand_as_user("edit in -o out").words(EVERY_OPERATION).succeeds();
        assert_same_tree(&after_every_operation(mounted(&desk, "in")), &mounted(&desk, "out"));
    }
}

fn sample() -> Desk {
    let desk = Desk::with(asset("gzip.sqfs"));
    sample_tree(&desk.at("tree"));
    desk.chmod("tree/etc/deep", 0);
    desk.chmod("tree/etc/.hidden", 0);
    desk.run(theirs("mksquashfs"), "tree in -noappend -comp lz4").succeeds();
    desk
}

#[test]
fn unpack_and_pack_lose_nothing() {
    let desk = sample();
    desk.backhand_as_user("unpack in work").succeeds();
    desk.backhand_as_user("pack work out").succeeds();
    let mut wanted = mounted(&desk, "in");
    assert_same_tree(&wanted, &mounted(&desk, "out"));
    desk.backhand_as_user("diff in out").succeeds();

    let names = ["bin/twin", "etc/.hidden", "etc/deep/er/leaf"];
    for name in names {
        desk.run(Run::new("cp").user(NOBODY), "new").arg(format!("work/root/{name}")).succeeds();
        wanted.get_mut(name).unwrap().set_content("new\n");
    }
    desk.backhand_as_user("pack work out").succeeds();
    assert_same_tree(&wanted, &mounted(&desk, "out"));
}

#[test]
fn a_sync_gives_the_tree_that_a_rebuild_would() {
    let desk = sample();
    desk.write("tree/text", prose(1_100_001));
    desk.write("tree/many/added", "added");
    fs::write(desk.at("tree/bin/tool"), noise(140_000, 2)).unwrap();
    fs::remove_file(desk.at("tree/sparse")).unwrap();
    desk.chmod("tree/etc/passwd", 0o600);
    desk.backhand("edit in -o out --sync tree /").succeeds();
    let mut wanted = describe(&desk.at("tree"));
    // Writing to the file cost it its capability on the host, and must not in the image.
    for name in ["bin/tool", "etc/tool-link"] {
        wanted.get_mut(name).unwrap().xattrs = desk.tree("in")[name].xattrs.clone();
    }
    wanted.values_mut().for_each(|entry| entry.mtime = EPOCH);
    assert_same_tree(&wanted, &mounted(&desk, "out"));
}

#[test]
fn a_full_disk_leaves_the_image_and_nothing_else() {
    let desk = Desk::with(asset("gzip.sqfs"));
    let disk = Mount::tmpfs(64 << 10);
    let image = disk.path().join("image");
    fs::copy(desk.at("in"), &image).unwrap();
    desk.write("large", noise(100_000, 1));
    desk.backhand("edit --in-place --put large /large").arg(&image).exits(1).says("No space");
    desk.backhand("unpack").arg(asset("firmware.bin")).arg(disk.path().join("work")).exits(2);
    assert!(fs::read(&image).unwrap() == desk.read("in"));
    assert_eq!(fs::read_dir(disk.path()).unwrap().count(), 1);
}
