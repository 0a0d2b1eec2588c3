//! Every command writes its file in the same way, whatever the name stands for.

use std::fs;
use std::os::unix::process::ExitStatusExt;

use crate::support::*;

#[test]
fn a_descriptor_gets_the_output_and_no_file_is_made() {
    for_each_writer(|desk, write, wanted| {
        let names = desk.names();
        let nameless = "exec 3<> gone; rm gone; head -c 99999 /dev/zero | tr '\\0' x >&3";
        let script = format!("{nameless}; OUT=/dev/fd/3; {write} > /dev/null; cat /dev/fd/3");
        assert!(desk.shell(&script).succeeds().stdout == wanted, "{write}");
        let piped = desk.shell(write).env("OUT", "/dev/stdout").succeeds();
        assert!(piped.stdout == wanted, "{write}");
        assert_eq!(desk.names(), names);
    });
}

#[test]
fn a_log_on_standard_output_keeps_what_comes_before_and_after() {
    for_each_writer(|desk, write, wanted| {
        for redirect in [">", ">>"] {
            let script = format!("rm -f log; {{ echo a; {write}; echo b; }} {redirect} log");
            desk.shell(&script).env("OUT", "/dev/stdout").succeeds();
            assert!(desk.read("log") == [b"a\n", wanted, b"b\n"].concat(), "{write}");
        }
    });
}

#[test]
fn an_empty_file_that_the_caller_holds_open_is_filled() {
    for_each_writer(|desk, write, wanted| {
        let script = format!(": > out; exec 5< out; {write} > /dev/null; cat <&5");
        assert!(desk.shell(&script).succeeds().stdout == wanted, "{write}");
    });
}

#[test]
fn a_named_pipe_gets_the_output_and_stays_a_pipe() {
    for_each_writer(|desk, write, wanted| {
        let script = format!("mkfifo out; cat out & {write} > /dev/null; wait; test -p out");
        assert!(desk.shell(&script).succeeds().stdout == wanted, "{write}");
    });
}

#[test]
fn a_pipe_that_has_closed_is_a_failure() {
    for_each_writer(|desk, write, _| {
        // The pipe's only reader is closed before the command starts.
        let script = format!("mkfifo pipe; exec 4<> pipe > pipe 4<&-; {write}");
        let outcome = desk.shell(&script).env("OUT", "/dev/stdout").output().says("Broken pipe");
        assert!(matches!(outcome.status, Some(1 | 2)), "{write}");
    });
}

#[test]
fn a_read_only_file_is_refused() {
    for_each_writer(|desk, write, _| {
        let script = format!("echo old > out; chmod 444 out; {write}");
        let outcome = desk.shell_as_user(&script).output().says("out: Permission denied");
        assert!(matches!(outcome.status, Some(1 | 2)) && desk.read("out") == b"old\n", "{write}");
    });
}

#[test]
fn a_file_in_a_read_only_directory_is_written() {
    for_each_writer(|desk, write, wanted| {
        let close = "mkdir closed; echo old > closed/out; chmod 555 closed; OUT=closed/out";
        desk.shell_as_user(&format!("{close}; {write}; chmod 755 closed")).succeeds();
        assert!(desk.read("closed/out") == wanted, "{write}");
    });
}

#[test]
fn a_replaced_file_keeps_its_mode_and_a_new_one_follows_the_umask() {
    for_each_writer(|desk, write, wanted| {
        desk.shell(&format!("umask 027; {write}")).succeeds();
        assert_eq!(desk.mode("out"), 0o640, "{write}");
        desk.shell(&format!("echo old > out; chmod 604 out; {write}")).succeeds();
        assert!(desk.mode("out") == 0o604 && desk.read("out") == wanted, "{write}");
    });
}

#[test]
fn an_edited_copy_of_a_program_is_executable() {
    let desk = Desk::with(asset("firmware.bin"));
    desk.chmod("in", 0o4755);
    let copies = "umask 022; backhand edit in -o edited --mkdir /x; add in /x added --dir
        backhand unpack in work; backhand pack work packed; backhand to-tar in archive
        umask 077; backhand edit in -o private";
    desk.shell(copies).succeeds();
    let modes = ["edited", "added", "packed", "archive", "private"].map(|name| desk.mode(name));
    assert_eq!(modes, [0o755, 0o755, 0o755, 0o644, 0o700]);
}

#[test]
fn a_signal_during_an_extraction_leaves_whole_files_only() {
    let desk = Desk::with(asset("gzip.sqfs"));
    desk.write("tree/large", noise(400_000, 1));
    desk.write("out/large", "old");
    desk.backhand("mksquashfs tree in -noappend").succeeds();
    // The limit on file sizes brings the signal at a known point.
    for command in ["unsquashfs -f -d out in", "backhand unpack in work"] {
        let mut limited =
            desk.shell(&format!("ulimit -c 0 -f 200; exec env --default-signal {command}"));
        assert_eq!(limited.command.output().unwrap().status.signal(), Some(libc::SIGXFSZ));
    }
    assert_eq!(fs::read_dir(desk.at("out")).unwrap().count(), 1);
    assert!(desk.read("out/large") == b"old" && !desk.at("work").exists());
}

#[test]
fn no_other_output_takes_the_place_of_an_image() {
    let desk = Desk::with(asset("firmware.bin"));
    desk.shell("cp in a.bin; cp in b.bin; cp in copy; echo encrypted > c.bin").succeeds();
    for command in ["to-tar a.bin", "du a.bin --svg", "mksquashfs new x -info-file"] {
        for victim in ["b.bin", "copy"] {
            let outcome = desk.backhand(command).arg(victim).output().says("holds an image");
            assert!(outcome.status > Some(0) && desk.read(victim) == desk.read("in"));
        }
    }
    desk.backhand("unsquashfs -pf b.bin a.bin").exits(1).says("holds an image");
    desk.backhand("to-tar a.bin c.bin").exits(2).says("named like the image");
    desk.backhand("to-tar a.bin a.bin").exits(2).says("would replace the image");
    // An archive may be made again, though an image lies within it.
    desk.backhand("edit in --in-place --bare --put copy /inner").succeeds();
    desk.shell("backhand to-tar in out; backhand to-tar in out").succeeds();
}

#[test]
fn an_image_begins_its_file_however_the_descriptor_was_opened() {
    let desk = Desk::with(asset("gzip.sqfs"));
    for (descriptor, redirect) in
        [("/dev/fd/3", "3>>"), ("/dev/fd/3", "3<>"), ("/dev/stdout", "1<>")]
    {
        for command in [
            "backhand edit FILE -iq --rm /etc",
            "mksquashfs new FILE",
            "mksquashfs new FILE -noappend",
        ] {
            let by_name = command.replace("FILE", "a");
            let by_descriptor = command.replace("FILE", descriptor);
            desk.shell(&format!(
                "cp in a; cp in b; {by_name}; {by_descriptor} {redirect} b; cmp a b"
            ))
            .succeeds();
        }
    }
    desk.shell("cp new log; backhand to-tar in /dev/fd/3 3>> log").succeeds();
    assert!(desk.read("log").starts_with(b"new\n./"));
    desk.shell("cat in | backhand edit /dev/stdin -i --rm /etc").exits(1).says("only for reading");
}

#[test]
fn a_pipe_that_does_not_block_gets_everything() {
    let desk = Desk::with(asset("firmware.bin"));
    let (mut reader, writer) = std::io::pipe().unwrap();
    rustix::fs::fcntl_setfl(&writer, rustix::fs::OFlags::NONBLOCK).unwrap();
    let mut child = desk.backhand("to-tar in").command.stdout(writer).spawn().unwrap();
    std::thread::sleep(std::time::Duration::from_millis(300));
    let mut archive = Vec::new();
    std::io::Read::read_to_end(&mut reader, &mut archive).unwrap();
    assert!(child.wait().unwrap().success());
    assert!(archive == desk.backhand("to-tar in").succeeds().stdout);
}
