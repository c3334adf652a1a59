//! Bitfields, as little-endian targets store them.

/// # Safety
///
/// The bits lie inside `record`, in bytes that have been set.
#[inline]
pub(crate) unsafe fn read_bits<T>(record: &T, offset: usize, width: usize, signed: bool) -> i128 {
    let bytes = core::ptr::from_ref(record).cast::<u8>();
    let mut value = 0u128;
    for bit in 0..width {
        let byte = unsafe { bytes.add((offset + bit) / 8).read() };
        value |= u128::from(byte >> ((offset + bit) % 8) & 1) << bit;
    }
    let unused = 128 - width;
    if signed { (value << unused).cast_signed() >> unused } else { value.cast_signed() }
}

/// # Safety
///
/// As for [`read_bits`].
#[inline]
pub(crate) const unsafe fn write_bits<T>(record: &mut T, offset: usize, width: usize, value: i128) {
    let bytes = core::ptr::from_mut(record).cast::<u8>();
    let mut bit = 0;
    while bit < width {
        let mask = 1u8 << ((offset + bit) % 8);
        let byte = unsafe { &mut *bytes.add((offset + bit) / 8) };
        *byte = if value >> bit & 1 == 1 { *byte | mask } else { *byte & !mask };
        bit += 1;
    }
}
