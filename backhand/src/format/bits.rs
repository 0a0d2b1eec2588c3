//! The packed bit fields of versions 1 to 3.
//!
//! They were C bit fields, which compilers lay out by the byte order. So swapping bytes does not
//! convert them: a record is one large integer in the image's byte order. Its first field takes the
//! lowest bits if that is little endian, and the highest if it is big endian.

use super::record::{RecordSource, too_large};
use crate::error::Result;
use crate::kind::Endian;

/// The name and width in bits of each field. The name is for the error if a value does not fit, so
/// it says what the user would have to shrink. A width of zero leaves the field out.
pub(super) type BitFields<const N: usize> = [(&'static str, u32); N];

const MAX_RECORD_LEN: usize = 64;

/// The length of the record in bytes.
pub(super) fn len<const N: usize>(fields: &BitFields<N>) -> usize {
    fields.iter().map(|(_, width)| *width as usize).sum::<usize>() / 8
}

pub(super) fn unpack<const N: usize>(
    source: &mut impl RecordSource,
    endian: Endian,
    fields: BitFields<N>,
) -> Result<[u64; N]> {
    let mut buffer = [0; MAX_RECORD_LEN];
    source.fill(&mut buffer[..len(&fields)])?;
    let mut bytes = buffer.into_iter();
    let mut pending = 0u128;
    let mut pending_bits = 0;
    Ok(fields.map(|(_, width)| {
        while pending_bits < width {
            let byte = u128::from(bytes.next().unwrap_or(0));
            pending = match endian {
                Endian::Little => pending | byte << pending_bits,
                Endian::Big => pending << 8 | byte,
            };
            pending_bits += 8;
        }
        pending_bits -= width;
        let (value, rest) = match endian {
            Endian::Little => (pending & ((1 << width) - 1), pending >> width),
            Endian::Big => (pending >> pending_bits, pending & ((1 << pending_bits) - 1)),
        };
        pending = rest;
        value as u64
    }))
}

/// Fails, naming the field, if a value does not fit.
pub(super) fn pack<const N: usize>(
    out: &mut Vec<u8>,
    endian: Endian,
    fields: BitFields<N>,
    values: [u64; N],
) -> Result<()> {
    let mut pending = 0u128;
    let mut pending_bits = 0;
    for ((name, width), value) in fields.into_iter().zip(values) {
        if u128::from(value) >> width != 0 {
            return Err(too_large(value, name));
        }
        pending = match endian {
            Endian::Little => pending | u128::from(value) << pending_bits,
            Endian::Big => pending << width | u128::from(value),
        };
        pending_bits += width;
        while pending_bits >= 8 {
            pending_bits -= 8;
            if endian == Endian::Big {
                out.push((pending >> pending_bits) as u8);
            } else {
                out.push(pending as u8);
                pending >>= 8;
            }
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fields_straddle_bytes_in_both_orders() {
        let fields = [("size", 19), ("offset", 13)];
        for (endian, stored) in
            [(Endian::Little, [0x23, 0x01, 0x28, 0x02]), (Endian::Big, [0x00, 0x24, 0x60, 0x45])]
        {
            assert_eq!(unpack(&mut &stored[..], endian, fields).unwrap(), [0x123, 0x45]);
            let mut out = Vec::new();
            pack(&mut out, endian, fields, [0x123, 0x45]).unwrap();
            assert_eq!(out, stored);
            assert!(pack(&mut out, endian, fields, [1 << 19, 0]).is_err());
        }
    }
}
