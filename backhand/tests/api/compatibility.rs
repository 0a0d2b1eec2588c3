//! The shapes that programs written for the crates.io `backhand` depend on.

use std::io::{self, BufReader, Cursor, Read, Seek, SeekFrom};
use std::path::PathBuf;
use std::rc::Rc;

use backhand::compression::Compressor;
use backhand::kind::{self, Kind};
use backhand::{
    BackhandError, DEFAULT_BLOCK_SIZE, FilesystemCompressor, FilesystemReader, FilesystemWriter,
    InnerNode, MAX_BLOCK_SIZE, MIN_BLOCK_SIZE, Node, NodeHeader, SquashfsBlockDevice,
    SquashfsCharacterDevice, SquashfsDir, SquashfsFileReader, SquashfsSymlink, SuperBlock,
};

fn summary(
    filesystem: &FilesystemReader<'_>,
    node: &Node<SquashfsFileReader>,
) -> io::Result<String> {
    Ok(match &node.inner {
        InnerNode::File(file) => {
            let mut reader = filesystem.file(file).reader();
            let mut rest = String::new();
            reader.seek(SeekFrom::Start(1))?;
            reader.read_to_string(&mut rest)?;
            let len: usize = file.file_len();
            format!("{len} {rest}")
        }
        InnerNode::Symlink(SquashfsSymlink { link }) => link.display().to_string(),
        InnerNode::Dir(SquashfsDir { .. }) => "dir".into(),
        InnerNode::CharacterDevice(SquashfsCharacterDevice { device_number })
        | InnerNode::BlockDevice(SquashfsBlockDevice { device_number }) => {
            device_number.to_string()
        }
        InnerNode::NamedPipe => "pipe".into(),
        InnerNode::Socket => "socket".into(),
    })
}

/// Neither `Send` nor `'static`.
struct Local<'a>(&'a [u8], #[expect(dead_code)] Rc<()>);

impl Read for Local<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer)
    }
}

#[test]
fn a_program_for_the_published_crate_runs() -> io::Result<()> {
    let header = NodeHeader { permissions: 0o100644, uid: 1, gid: 2, mtime: 3 };
    let borrowed = b"hello".to_vec();
    let mut writer = FilesystemWriter::default();
    writer.set_compressor(FilesystemCompressor::new(Compressor::Gzip, None)?);
    writer.set_block_size(DEFAULT_BLOCK_SIZE.clamp(MIN_BLOCK_SIZE, MAX_BLOCK_SIZE));
    writer.set_kind(Kind::from_const(kind::BE_V4_0)?);
    writer.set_current_time();
    writer.set_time(9);
    writer.set_only_root_id();
    writer.set_root_mode(0o700);
    writer.set_root_uid(5);
    writer.set_root_gid(6);
    writer.set_kib_padding(8);
    writer.set_no_padding();
    writer.set_emit_compression_options(false);
    writer.push_dir_all("a/b", NodeHeader::default())?;
    writer.push_dir("/a-b", header)?;
    writer.push_file(Local(&borrowed, Rc::new(())), PathBuf::from("/a/b/file"), header)?;
    writer.push_symlink("a/b/file", "link", header)?;
    writer.push_char_device(259, "m", header)?;
    writer.push_block_device(2049, "n", header)?;
    writer.push_fifo("p", header)?;
    writer.push_socket("s", header)?;
    let mut out = Cursor::new(Vec::new());
    let (superblock, written): (SuperBlock, u64) = writer.write_with_offset(&mut out, 16)?;
    assert_eq!((superblock.bytes_used, written + 16), (written, out.get_ref().len() as u64));

    let bytes = out.into_inner();
    let kind = Kind::from_target("be_v4_0")?;
    let first = FilesystemReader::from_reader_with_offset_and_kind(Cursor::new(&bytes), 16, kind)?;
    let mut edit = FilesystemWriter::from_fs_reader(&first)?;
    edit.replace_file("/a/b/file", Cursor::new("world"))?;
    let mut out = Cursor::new(Vec::new());
    edit.write(&mut out)?;

    let reader = FilesystemReader::from_reader(BufReader::new(out))?;
    let listed = std::thread::scope(|scope| {
        let line = |node: &Node<_>| {
            format!("{} {}", node.fullpath.display(), summary(&reader, &node.clone()).unwrap())
        };
        let nodes = reader.files();
        scope.spawn(move || nodes.map(line).collect::<Vec<_>>()).join().unwrap()
    });
    let wanted = "/ dir,/a dir,/a/b dir,/a/b/file 5 orld,/a-b dir,/link a/b/file,/m 259,/n 2049,/p pipe,/s socket";
    assert_eq!(listed.join(","), wanted);
    assert_eq!((reader.block_size, reader.mod_time), (DEFAULT_BLOCK_SIZE, 9));
    assert_eq!(reader.root.nodes[0].header, NodeHeader::new(0o700, 5, 6, 0));
    assert_eq!(reader.root.nodes[3].header, NodeHeader::new(0o644, 1, 2, 3));

    let error = FilesystemReader::from_reader_with_offset(Cursor::new(&bytes), 0).unwrap_err();
    assert!(matches!(
        BackhandError::from(io::Error::from(error)),
        BackhandError::NotSquashfs { .. }
    ));
    Ok(())
}
