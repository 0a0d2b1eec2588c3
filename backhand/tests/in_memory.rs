//! Reads, creates and edits without a file, a clock or a thread. It has no test harness, so that
//! `scripts/check-target` can run it as WebAssembly in Node.

use std::io::Cursor;

use backhand::compression::Compressor;
use backhand::inspect::{DiffOptions, VerifyOptions};
use backhand::{Editor, Firmware, Image, ImagePath};

macro_rules! asset {
    ($name:literal) => {
        &include_bytes!(concat!("../test-assets/", $name))[..]
    };
}

/// More than is kept in memory where there are temporary files.
const LARGE_LEN: usize = 18 << 20;

fn saved(editor: &mut Editor<'_>, firmware: &Firmware<'_>) -> Image<'static> {
    let mut bytes = Cursor::new(Vec::new());
    firmware.write(editor.writer_mut(), &mut bytes).unwrap();
    Image::from_bytes(bytes.into_inner()).unwrap()
}

fn read_each_codec() {
    let reference = Image::from_bytes(asset!("gzip.sqfs")).unwrap();
    for bytes in [asset!("xz.sqfs"), asset!("lzo.sqfs"), asset!("lz4.sqfs"), asset!("zstd.sqfs")] {
        let image = Image::from_bytes(bytes).unwrap();
        assert!(image.verify(&VerifyOptions::new()).unwrap().is_ok());
        assert!(image.diff(&reference, &DiffOptions::new()).unwrap().is_empty());
        assert!(image.walk().all(|entry| image.symlink_metadata(entry.unwrap().path()).is_ok()));
    }
    assert!(Image::from_bytes(&asset!("xz.sqfs")[..200]).unwrap_err().damage().is_some());
}

fn create_in_each_codec() {
    use Compressor::{Gzip, Lz4, Lzma, Lzo, Xz};
    let path = ImagePath::new(b"/dir/caf\xe9");
    let content = "a line of text\n".repeat(1000);
    for compressor in [Gzip, Lz4, Lzma, Lzo, Xz] {
        let mut editor = Editor::empty();
        editor.set_compressor(compressor).unwrap();
        editor.writer_mut().set_current_time();
        editor.write_file(&path, content.clone()).unwrap();
        let image = saved(&mut editor, &Firmware::bare());
        assert_eq!(image.compressor(), compressor);
        assert_eq!(image.read_to_string(&path).unwrap(), content);
    }
}

fn edit_firmware() {
    let old = Image::from_bytes(asset!("sysupgrade.bin")).unwrap();
    let mut editor = Editor::new(&old).unwrap();
    editor.write_file("/large", vec![7; LARGE_LEN]).unwrap();
    editor.remove("/large").unwrap();
    editor.run(&"sub /etc/hostname router gateway".parse().unwrap()).unwrap();
    let new = saved(&mut editor, &Firmware::new(&old).unwrap());
    assert!(new.offset() > 0 && new.verify(&VerifyOptions::new()).unwrap().is_ok());
    let differences = old.diff(&new, &DiffOptions::new().text(true)).unwrap();
    let patches: Vec<_> = differences.into_iter().filter_map(|it| it.patch).collect();
    assert!(patches.concat().ends_with(b"-router\n+gateway\n"));
    assert!(editor.save("/no/such/directory").is_err());
    assert!(Image::open("/no/such/file").is_err());
}

fn main() {
    read_each_codec();
    create_in_each_codec();
    edit_firmware();
}
