//! `sqfscat`.

use crate::support::*;

fn sqfscat(options: &str, paths: &str) -> Run {
    ours("sqfscat").words(options).arg(asset("zstd.sqfs")).words(paths)
}

#[test]
fn files_are_printed_in_the_order_asked() {
    let passwd = "root:x:0:0::/root:/bin/sh\n";
    let printed = sqfscat("", "links/relative /etc/./passwd links/dir/../.hidden links/absolute");
    assert_eq!(printed.succeeds().text(), format!("leaf\n{passwd}hidden\n{passwd}"));
    assert_eq!(
        sqfscat("", "*/pass* */*/er/leaf").succeeds().text(),
        format!("{passwd}leaf\nleaf\n")
    );
    assert_eq!(sqfscat("-regex", "^etc$/ss").succeeds().text(), passwd);
}

#[test]
fn large_files_come_out_whole_on_any_number_of_threads() {
    let mut wanted = vec![0; 4 << 20];
    wanted[..5].copy_from_slice(b"start");
    wanted[2 << 20..][..6].copy_from_slice(b"middle");
    for threads in ["-p 1", "-p 5"] {
        assert!(sqfscat(threads, "data/holes").succeeds().stdout == wanted);
    }
    sqfscat("-limit max-output=1M", "data/holes").exits(1).says("max-output");
}

#[test]
fn a_path_that_is_no_file_costs_only_itself() {
    for (path, cause) in [
        ("etc", "a directory"),
        ("dev/null", "a character device"),
        ("missing", "no such file"),
        ("mis*ing", "matches nothing"),
        ("links/loop", "too many levels"),
        ("etc/passwd/x", "not a directory"),
    ] {
        let paths = format!("{path} etc/.hidden");
        assert_eq!(sqfscat("", &paths).exits(2).says(cause).text(), "hidden\n");
        assert_eq!(sqfscat("-no-exit-code", &paths).succeeds().text(), "hidden\n");
        assert_eq!(sqfscat("-strict-errors", &paths).exits(1).text(), "");
    }
    sqfscat("-no-wildcards", "etc/pass*").exits(2);
    sqfscat("", "").exits(1).says("no file");
}

#[test]
fn hopping_between_fragment_blocks_works_whatever_room_there_is_for_a_temporary_file() {
    let desk = Desk::with(asset("zstd.sqfs"));
    let content = |number: usize| format!("{number:04}").repeat(50_000);
    (0..80).for_each(|number| desk.write(&format!("tree/{number:02}"), content(number)));
    desk.shell("mksquashfs tree image -quiet -b 1M -comp lz4").succeeds();
    // Five files share a block, and the cache holds half of the blocks.
    let order = (0..80).map(|step| step % 16 * 5 + step / 16);
    let names: String = order.clone().map(|number| format!(" {number:02}")).collect();
    let wanted: String = order.map(content).collect();
    for room in ["true", "export TMPDIR=$PWD/missing", "ulimit -f 2500"] {
        let printed = desk.shell(&format!("{room}; sqfscat image{names}")).succeeds();
        assert!(printed.stdout == wanted.as_bytes(), "{room}");
    }
}
