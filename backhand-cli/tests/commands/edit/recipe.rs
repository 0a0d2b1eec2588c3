//! Runs the job in `docs/ci-recipe.md` as it stands there.

use std::path::Path;

use crate::support::*;

const PAGE: &str = include_str!("../../../../docs/ci-recipe.md");

/// The first code block after the line that names `file`.
fn listing(file: &str) -> &'static str {
    let (_, rest) = PAGE.split_once(&format!("`{file}`:\n\n```")).unwrap();
    rest.split_once('\n').unwrap().1.split_once("```").unwrap().0
}

fn project() -> Desk {
    let desk = Desk::with(asset("firmware.bin"));
    for file in ["firmware.edits", "expected.diff", "patch-firmware.sh"] {
        desk.write(file, listing(file));
    }
    desk.write("overlay/etc/hostname", "gateway\n");
    desk
}

fn job(desk: &Desk) -> Run {
    let binaries = Path::new(env!("CARGO_BIN_EXE_backhand")).parent().unwrap().display();
    let path = format!("{binaries}:{}", std::env::var("PATH").unwrap());
    desk.run(Run::new("sh").env("PATH", path), "patch-firmware.sh in out")
}

#[test]
fn the_recipe_patches_the_firmware() {
    let desk = project();
    let outcome = job(&desk).output();
    assert_eq!(outcome.status, Some(0), "{}{}", outcome.text(), outcome.stderr);
    assert_eq!(desk.image("out").read("/etc/hostname").unwrap(), b"gateway\n");
    assert!(desk.read("sizes.svg").windows(7).any(|it| it == b"busybox"));
}

#[test]
fn the_recipe_fails_on_a_surprise_and_over_the_budget() {
    let desk = project();
    desk.write("overlay/etc/stray", "stray\n");
    assert!(job(&desk).exits(1).text().contains("/etc/stray"));
    desk.write("overlay/etc/stray", noise(60_000, 1));
    job(&desk).exits(1).says("bytes too large");
}
