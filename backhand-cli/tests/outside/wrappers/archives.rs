//! Archives and compressed streams that their makers' tools wrote, and must accept after an edit.

use crate::support::{Desk, asset, noise, prose};

/// `make` packs the directory `fw` into `old`, and `unpack` takes it from `edited` into the current one.
fn round_trip(make: &str, unpack: &str) {
    let desk = Desk::with(asset("xz.sqfs"));
    desk.write("large", noise(1_500_000, 1));
    desk.write("fw/kernel", prose(1_200_000));
    let script = format!(
        "cp in fw/root; echo last > fw/z; (cd fw; md5sum kernel root > md5.txt; sha256sum root > sha256sums)
         {make}
         backhand verify old
         backhand edit old --strict -o edited --put large /large --threads 1
         backhand edit old --strict -o again --put large /large --threads 3
         cmp edited again
         backhand verify edited
         mkdir out; cd out; mv ../edited .
         {unpack}
         cd fw; md5sum -c md5.txt; sha256sum -c sha256sums; cmp z ../../fw/z
         sqfscat root large | cmp - ../../large"
    );
    desk.shell(&script).succeeds();
}

#[test]
fn tar_accepts_its_formats() {
    for options in ["-H ustar", "-H gnu -b 1", "-H pax -b 64"] {
        round_trip(&format!("tar {options} -cf old fw"), "tar -xf edited");
    }
    round_trip("bsdtar -cf old fw", "bsdtar -xf edited");
}

#[test]
fn the_compressors_accept_their_streams() {
    for (compress, tool) in [
        ("gzip -9", "gzip"),
        ("xz --check=crc32 --lzma2=dict=64KiB", "xz --memlimit-decompress=256KiB"),
        ("xz --check=sha256 -T2 --block-size=100000 --x86 --lzma2", "xz"),
        ("zstd --zstd=wlog=17", "zstd --memory=128KiB"),
        ("pzstd --no-check", "zstd"),
    ] {
        round_trip(
            &format!("tar -cf plain fw; {compress} -c plain > old"),
            &format!("{tool} -t < edited; {tool} -d < edited > plain; tar -xf plain"),
        );
    }
}

#[test]
fn unzip_accepts_its_archives() {
    for make in [
        "zip -r old.zip fw; echo note | zip -z old.zip",
        "zip -0 -r old.zip fw",
        "zip -fz -r old.zip fw",
        "zip -r - fw | cat > old.zip",
        "bsdtar -a --options zip:zip64 -cf old.zip fw",
    ] {
        round_trip(&format!("{make}; mv old.zip old"), "unzip -t edited; unzip edited");
    }
}

#[test]
fn cpio_accepts_its_archives() {
    let unpack = "cpio -id < edited 2> log; if grep -v blocks log; then exit 1; fi";
    for make in ["cpio -o -H newc", "cpio -o -H crc", "bsdtar --format newc -n -T - -cf -"] {
        round_trip(&format!("find fw | {make} > old"), unpack);
    }
}

#[test]
fn an_initramfs_is_edited_behind_its_microcode() {
    round_trip(
        "echo new | cpio -o -H newc > early; find fw | cpio -o -H newc | gzip | cat early - > old",
        "cmp -n 512 edited ../early; tail -c +513 edited | gzip -d | cpio -id",
    );
}
