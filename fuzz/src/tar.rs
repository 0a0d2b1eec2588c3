//! Tar streams. What is imported must make a sound image.

use backhand::compression::Compressor;
use backhand::inspect::VerifyOptions;
use backhand::{
    BackhandError, Editor, FilesystemCompressor, FilesystemWriter, Image, ImportOptions,
};

pub fn run(input: &[u8]) {
    let mut archive = input.to_vec();
    // A blank checksum is filled in, so that mutations of a header reach its fields.
    for block in archive.as_chunks_mut::<512>().0.iter_mut().filter(|it| it[148..156] == [b' '; 8])
    {
        let sum: u32 = block.iter().copied().map(u32::from).sum();
        block[148..156].copy_from_slice(format!("{sum:07o}\0").as_bytes());
    }
    archive.resize(archive.len().next_multiple_of(512) + 1024, 0);

    let switch = |bit: usize| input.len() >> bit & 1 != 0;
    let options = ImportOptions::new()
        .ignore_zeros(switch(0))
        .hard_links(!switch(1))
        .keep_existing_attributes(switch(2))
        .filter(|entry| !entry.path_bytes().ends_with(b"skip"));
    let mut writer = FilesystemWriter::default();
    if let Ok(report) = writer.import_tar(&archive[..], "/", &options) {
        assert!(report.warnings().iter().all(|it| !it.to_string().contains(char::is_control)));
        write_and_verify(writer);
    }

    // The second time, each member meets an entry of its name.
    let mut editor = Editor::empty();
    if editor.put_tar(&archive[..], if switch(3) { "/a" } else { "/" }).is_ok()
        && editor.put_layer(&archive[..]).is_ok()
    {
        write_and_verify(std::mem::take(editor.writer_mut()));
    }
}

pub(crate) fn write_and_verify(mut writer: FilesystemWriter<'_>) {
    let mut entries = 0;
    let mut len = 0u64;
    let count = |_: &_, entry: backhand::WriterEntry<'_>| {
        (entries, len) = (entries + 1, len.saturating_add(entry.file_len().unwrap_or(0)));
    };
    writer.visit("/", count).unwrap();
    // Holes are free, but for their block lists.
    if len > 1 << 34 || entries > 2000 {
        return;
    }
    writer.set_compressor(FilesystemCompressor::new(Compressor::Lz4, None).unwrap());
    match crate::steps::written(&mut writer) {
        Ok(bytes) => {
            let image = Image::from_bytes(bytes).unwrap();
            assert_eq!(image.walk().flatten().count(), entries);
            crate::write::assert_verifies(&image, VerifyOptions::new());
        }
        Err(error) => {
            assert!(matches!(error.cause(), BackhandError::Unrepresentable(_)), "{error}")
        }
    }
}
