//! Runs the scripts in `docs/ci-recipe.md` as they stand there.

use crate::support::*;

const PAGE: &str = include_str!("../../../../docs/ci-recipe.md");

/// The first code block after the line that names `file`.
fn listing(file: &str) -> &'static str {
    let (_, rest) = PAGE.split_once(&format!("`{file}`:\n\n")).unwrap();
    let (_, rest) = rest.split_once("```").unwrap();
    rest.split_once('\n').unwrap().1.split_once("```").unwrap().0
}

fn project() -> Desk {
    let desk = Desk::with(asset("sysupgrade.bin"));
    for file in ["capture.sh", "patch-firmware.sh", "resolve.sh"] {
        desk.write(file, listing(file));
    }
    desk.shell("mv in vendor-1.bin; sh capture.sh").succeeds();
    desk
}

#[test]
fn the_recipe_patches_the_firmware() {
    let desk = project();
    assert_eq!(
        String::from_utf8(desk.read("changes/changes.edits")).unwrap(),
        listing("changes/changes.edits")
    );
    desk.shell("sh patch-firmware.sh vendor-1.bin out").succeeds();
    assert_eq!(desk.tree("out"), desk.tree("ours.bin"));
    assert!(desk.read("sizes.svg").windows(7).any(|it| it == b"busybox"));
}

#[test]
fn the_recipe_carries_the_changes_to_the_next_release() {
    let desk = project();
    desk.backhand("edit vendor-1.bin -o vendor-2.bin --append /etc/passwd ntp:x:9:9::/:/bin/false --write /usr/sbin/dropbear 2")
        .succeeds();
    let job = || desk.shell("sh patch-firmware.sh vendor-2.bin out");
    assert_eq!(job().exits(1).stderr, listing("conflicts.txt"));
    assert!(!desk.at("out").exists());

    desk.shell("sh resolve.sh").succeeds();
    desk.shell("sh patch-firmware.sh vendor-1.bin out").succeeds();
    job().succeeds();
    let passwd = desk.image("out").read_to_string("/etc/passwd").unwrap();
    assert!(passwd.lines().next().unwrap().ends_with(":/bin/false") && passwd.contains("\nntp:"));
    assert!(!desk.tree("out").contains_key("usr/sbin/dropbear"));
}

#[test]
fn the_recipe_fails_over_the_budget() {
    let desk = project();
    desk.write("large", noise(60_000, 1));
    desk.backhand("edit vendor-1.bin -o vendor-2.bin --bare --put large /large").succeeds();
    desk.shell("sh patch-firmware.sh vendor-2.bin out").exits(1).says("bytes too large");
}
