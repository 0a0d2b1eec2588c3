//! Linux boots an edited root from a compressed disk image.

use super::guest;
use crate::support::*;

const MAKE_DISK: &str = r#"
    mkdir -p root/{bin,dev,etc,sbin}
    cp "$GUEST/root/bin/busybox" root/bin/
    for applet in sh cat md5sum poweroff; do ln -s busybox root/bin/$applet; done
    echo 'as it left the factory' > root/etc/motd
    printf '#!/bin/sh\ncat /etc/motd\nmd5sum /big\npoweroff -f\n' > root/sbin/init
    chmod +x root/sbin/init
    mksquashfs root root.sqfs -comp xz -all-root -quiet -no-progress -p 'dev/console c 600 0 0 5 1'
    truncate -s 8M disk
    printf '2048,2048\n4096,8192\n' | sfdisk -q disk
    dd if=root.sqfs of=disk bs=512 seek=4096 conv=notrunc status=none
    gzip -1 disk"#;

#[test]
fn linux_boots_an_edited_root_from_a_compressed_disk_image() {
    let desk = Desk::with(asset("xz.sqfs"));
    desk.shell(MAKE_DISK).env("GUEST", guest::directory()).succeeds();
    desk.write("motd", "as backhand left it\n");
    desk.write("big", noise(300_000, 1));
    desk.backhand("edit disk.gz --strict -o edited.gz --put motd /etc/motd --put big /big")
        .succeeds();
    let digest = desk.shell("md5sum < big").succeeds().text().replace("-\n", "/big");

    // The original shows that the console tells the two apart.
    for (disk, is_edited) in [("disk", false), ("edited", true)] {
        desk.shell(&format!("gunzip {disk}.gz")).succeeds();
        let script = "mount -t squashfs -o ro /dev/vda2 /mnt && exec switch_root /mnt /sbin/init";
        let console = guest::boot(&desk, script, &[disk]);
        assert_eq!(console.contains("as it left the factory"), !is_edited, "{console}");
        assert_eq!(console.contains("as backhand left it"), is_edited, "{console}");
        assert_eq!(console.contains(&digest), is_edited, "{console}");
    }
}
