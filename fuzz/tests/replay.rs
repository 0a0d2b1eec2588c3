//! Runs each target on its seeds and on the inputs that once made it fail.

use std::panic::catch_unwind;
use std::path::Path;

use backhand_fuzz::TARGETS;

#[test]
fn seeds_pass() {
    for (name, run, seeds) in TARGETS {
        let seeds = seeds();
        assert!(!seeds.is_empty(), "{name} has no seeds");
        for (number, seed) in seeds.iter().enumerate() {
            assert!(catch_unwind(|| run(seed)).is_ok(), "{name} fails on seed {number}");
        }
    }
}

#[test]
fn findings_stay_fixed() {
    let kept = Path::new(env!("CARGO_MANIFEST_DIR")).join("regressions");
    for directory in kept.read_dir().unwrap().map(Result::unwrap) {
        let (_, run, _) = TARGETS.iter().find(|it| directory.file_name() == it.0).unwrap();
        for path in directory.path().read_dir().unwrap().map(|file| file.unwrap().path()) {
            let input = std::fs::read(&path).unwrap();
            assert!(catch_unwind(|| run(&input)).is_ok(), "{} fails", path.display());
        }
    }
}
