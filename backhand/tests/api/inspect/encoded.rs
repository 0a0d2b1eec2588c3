//! Compressed blocks in forms that our writer never gives them.

/// 4096 times `a`, from the `xz` command with the settings that the names give.
pub const XZ_CRC32: &str = "fd377a585a0000016922de360200210102000000bcef9e7ce00fff00195d0030effbbffea3b1\
    5ee5f83fb2aa2655f868704170150e2418cf0000000073dc999c0001318020000000791fa71d3e300d8b020000000001595a";
pub const XZ_CRC64: &str = "fd377a585a000004e6d6b4460200210102000000bcef9e7ce00fff00195d0030effbbffea3b1\
    5ee5f83fb2aa2655f868704170150e2418cf0000000029a60d599be5108300013580200000006f5d3686b1c467fb0200\
    00000004595a";
pub const XZ_1M_DICTIONARY: &str = "fd377a585a000000ff12d9410200210110000000a8708e86e00fff00195d0030effb\
    bffea3b15ee5f83fb2aa2655f868704170150e2418cf0000000000012d802000000099ddb369a8000afc020000000000595a";
pub const XZ_DELTA: &str = "fd377a585a000000ff12d941020103010021010204f41ef4e00fff001b5d00308033ffdfff51\
    d6af901c1b4caa3d7b28e47a74bce5a7334ecf00000000012f8020000000927c7b24a8000afc020000000000595a";
pub const XZ_ARM_WITH_START: &str = "fd377a585a000000ff12d941030107041000000021010200ef703425e00fff00195d\
    0030effbbffea3b15ee5f83fb2aa2655f868704170150e2418cf000000000001318020000000791fa71da8000afc0200\
    00000000595a";
pub const ZLIB: &str = "789cedc1010d000000c2a0acef5fc21e0e28000000e0dd00efcb105b";

pub fn unhex(text: &str) -> Vec<u8> {
    (0..text.len())
        .step_by(2)
        .map(|at| u8::from_str_radix(&text[at..at + 2], 16).unwrap())
        .collect()
}

/// A frame with this header, whose blocks each repeat a byte or, with no length, are empty.
pub fn zstd(header: &[u8], blocks: &[u32]) -> Vec<u8> {
    let mut frame = [&[0x28, 0xb5, 0x2f, 0xfd], header].concat();
    for (index, &len) in blocks.iter().enumerate() {
        let word = len << 3 | u32::from(len > 0) << 1 | u32::from(index + 1 == blocks.len());
        frame.extend(&word.to_le_bytes()[..3]);
        frame.extend((len > 0).then_some(b'a'));
    }
    frame
}

/// The checksum of xz headers.
pub fn crc32(bytes: &[u8]) -> u32 {
    let shift = |crc: u32, _| (crc >> 1) ^ ((crc & 1) * 0xedb8_8320);
    !bytes.iter().fold(!0, |crc, byte| (0..8).fold(crc ^ u32::from(*byte), shift))
}
