//! Outputs that need root or other tools to arrange.

use crate::support::*;

#[test]
fn a_file_that_is_a_mount_point_is_written() {
    for_each_writer(|desk, write, wanted| {
        desk.write("host", vec![b'x'; 100_000]);
        desk.write("small/x", "");
        let names = desk.names();
        let shared = r#"unshare --mount bash -ec "mount -t tmpfs -o size=4k none small; OUT=small/out
            : > small/out; mount --bind host small/out; $WRITE""#;
        desk.shell(shared).env("WRITE", write).succeeds();
        assert!(desk.read("host") == wanted && desk.names() == names, "{write}");
    });
}

#[test]
fn a_replaced_file_keeps_its_owner_acl_and_xattrs() {
    for_each_writer(|desk, write, wanted| {
        let prepare = "echo old > out; chown 7:8 out; chmod 600 out; setfacl -m u:65534:rw out
            setfattr -n user.note -v kept out; setfacl -d -m u:9:rwx .";
        desk.shell(prepare).succeeds();
        let rights = || desk.shell("getfacl -n out; getfattr -d out").succeeds().text();
        let before = rights();
        for run in [desk.shell(write), desk.shell_as_user(write)] {
            std::fs::write(desk.at("out"), "old").unwrap();
            run.succeeds();
            assert!(desk.read("out") == wanted, "{write}");
            assert_eq!(rights(), before, "{write}");
        }
    });
}

#[test]
fn a_device_is_measured_before_a_byte_is_written() {
    for_each_writer(|desk, write, wanted| {
        let sectors = wanted.len().div_ceil(512);
        for (len, fits) in [((sectors - 1) * 512, false), (sectors * 512, true)] {
            if len == 0 {
                continue;
            }
            desk.write("disk", vec![0xff; len]);
            let device = LoopDevice::attach(&desk.at("disk"));
            let outcome = desk.shell(write).env("OUT", device.path()).output();
            assert_eq!(outcome.status == Some(0), fits, "{write}: {}", outcome.stderr);
            let found = std::fs::read(device.path()).unwrap();
            assert!(
                if fits { found.starts_with(wanted) } else { found == vec![0xff; len] },
                "{write}"
            );
        }
    });
}

#[test]
fn a_device_keeps_nothing_of_removed_content() {
    for replace in
        [r#"backhand edit "$DISK" -i --rm /secret"#, r#"mksquashfs new "$DISK" -noappend"#]
    {
        let desk = Desk::with(asset("gzip.sqfs"));
        desk.write("secret", "SECRET\n".repeat(20_000));
        desk.shell("mksquashfs new secret disk -noD -noF; truncate -s 1M disk").succeeds();
        let device = LoopDevice::attach(&desk.at("disk"));
        desk.shell(replace).env("DISK", device.path()).succeeds();
        let found = std::fs::read(device.path()).unwrap();
        assert!(!found.windows(6).any(|it| it == b"SECRET"), "{replace}");
        assert!(describe(Mount::image(device.path()).path()).into_keys().eq([".", "new"]));
    }
}

#[test]
fn a_device_that_is_written_while_it_is_read_is_an_error() {
    let desk = Desk::with(asset("gzip.sqfs"));
    desk.shell("cp in disk; truncate -s 1M disk").succeeds();
    let device = LoopDevice::attach(&desk.at("disk"));
    let edit_during = |action: &str| {
        let script = format!(
            r#"rm -f slow; mkfifo slow; backhand edit "$DISK" -o out --put slow /x & exec 9> slow
            sleep 0.05; {action} "$DISK"; exec 9>&-; wait $!"#
        );
        desk.shell(&script).env("DISK", device.path())
    };
    // As udev does.
    edit_during("touch").succeeds();
    edit_during("cat new >").exits(1).says("changed while");
}
