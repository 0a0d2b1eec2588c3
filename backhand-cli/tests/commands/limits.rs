//! Crafted images against each command that reads one, under a cap of 256 MiB.

#[path = "../../../backhand/tests/api/crafted.rs"]
mod crafted;

use crate::support::{Outcome, Run, asset, our_commands, scratch};

/// The commands that walk the whole image. They read `image`, and write only `out`.
const WALKERS: [&str; 12] = [
    "unsquashfs -d out image",
    "unsquashfs -lln image",
    "unsquashfs -pf out image",
    "info image",
    "ls image",
    "grep -c root image",
    "du image",
    "diff image image",
    "verify image",
    "to-tar image",
    "edit image -o out --mkdir /new",
    "unpack image out",
];

/// Runs a subcommand after `ulimit CAP 262144`.
fn capped(cap: &str, image: &[u8], command: &str) -> Outcome {
    let scratch = scratch();
    std::fs::write(scratch.path().join("image"), image).unwrap();
    let script = format!("ulimit {cap} 262144 && exec \"$0\" {command} >/dev/null");
    let shell = Run::new("sh").args(["-c", &script]).arg(our_commands().join("backhand"));
    shell.current_dir(scratch.path()).output()
}

#[track_caller]
fn assert_refused(outcome: Outcome, limit: &str) {
    let outcome = outcome.says(&format!("{limit} limit"));
    assert!(matches!(outcome.status, Some(1 | 2)), "{:?}: {}", outcome.status, outcome.stderr);
}

#[test]
fn every_command_takes_the_flags() {
    let image = std::fs::read(asset("firmware.bin")).unwrap();
    for command in WALKERS {
        let with = |flags: &str| {
            let flags =
                if command.starts_with("unsq") { flags.replace("--", "-") } else { flags.into() };
            capped("-v", &image, &command.replacen(' ', &format!(" {flags} "), 1))
        };
        assert_refused(with("--limit max-entries=5"), "max-entries");
        assert_refused(with("--no-limits --limit max-depth=1"), "max-depth");
        let outcome = with("--limit max-entries=1K");
        assert_eq!(outcome.status, Some(0), "{command}: {}", outcome.stderr);
    }
}

#[test]
fn the_defaults_refuse_within_the_cap() {
    let targets = crafted::long_link_targets();
    let paths = crafted::long_paths();
    for (command, cap) in WALKERS.into_iter().zip(["-v", "-d"].into_iter().cycle()) {
        assert_refused(capped(cap, &targets, command), "max-metadata");
    }
    for (image, command, limit) in [
        (crafted::deep_nesting(), "unsquashfs -d out image", "max-depth"),
        (paths, "edit image -o out --mkdir /new", "max-metadata"),
        (crafted::shared_block_lists(), "edit image -o out --mkdir /new", "max-metadata"),
        (crafted::decompression_bomb(), "unsquashfs -d out image", "max-output"),
        (crafted::decompression_bomb(), "unpack image out", "max-output"),
        (crafted::decompression_bomb(), "grep --limit max-output=20M -c a image", "max-output"),
        (crafted::huge_sparse_file(), "grep -a ^ image", "max-output"),
        (crafted::huge_sparse_file(), "sqfscat image a", "max-output"),
        (crafted::huge_sparse_file(), "ls --sha256 image", "max-output"),
        (crafted::xattr_flood(), "unsquashfs -pf - -xattrs-exclude a image", "max-metadata"),
        (crafted::superblock_flood(70_000), "scan image", "max-metadata"),
    ] {
        assert_refused(capped("-v", &image, command), limit);
    }
}

#[test]
#[ignore = "slow unless the library is optimised"]
fn no_crafted_image_breaks_any_command() {
    let images = [
        ("deep nesting", crafted::deep_nesting()),
        ("long paths", crafted::long_paths()),
        ("shared listings", crafted::shared_listings()),
        ("links to a long path", crafted::links_to_a_long_path()),
        ("scattered inodes", crafted::scattered_inodes()),
        ("shared block lists", crafted::shared_block_lists()),
        ("damaged link targets", crafted::damaged_link_targets()),
        ("link maze", crafted::link_maze()),
        ("xattr flood", crafted::xattr_flood()),
        ("damaged xattr flood", crafted::damaged_xattr_flood()),
        ("decompression bomb", crafted::decompression_bomb()),
        ("fragment hopping", crafted::fragment_hopping()),
        ("huge sparse file", crafted::huge_sparse_file()),
    ];
    let others = ["sqfscat image a", "edit image -o out --comp gzip", "scan image"];
    let mut crashes = Vec::new();
    for (name, image) in images {
        for command in WALKERS.into_iter().chain(others) {
            let outcome = capped("-v", &image, command);
            if !matches!(outcome.status, Some(0..=2)) {
                crashes.push(format!("{name}, {command}: {}", outcome.stderr));
            }
        }
    }
    assert!(crashes.is_empty(), "{crashes:#?}");
}
