//! The sizes of grids, blocks and clusters.

/// What a number that does not fit becomes. No GPU takes such a size, so the launch fails.
const OUT_OF_RANGE: u32 = u32::MAX;

/// A size in up to three dimensions. `8`, `(8, 4)` and `(8, 4, 2)` convert to one, and so do such arrays.
///
/// The numbers may be `u32`, `usize` or `i32`. If one is negative or too large, the launch is an error.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Dim {
    /// The first dimension.
    pub x: u32,
    /// The second, or 1.
    pub y: u32,
    /// The third, or 1.
    pub z: u32,
}

impl Dim {
    pub(crate) fn is_out_of_range(self) -> bool {
        [self.x, self.y, self.z].contains(&OUT_OF_RANGE)
    }
}

macro_rules! dims {
    ($($from:ty: $pattern:pat => $sizes:expr;)*) => {$(
        impl From<$from> for Dim {
            #[inline]
            fn from($pattern: $from) -> Self {
                let [x, y, z] = $sizes.map(|size| size.try_into().unwrap_or(OUT_OF_RANGE));
                Self { x, y, z }
            }
        }
    )*};
}

// `i32` is here because Rust takes a literal for one as soon as several types would do.
dims! {
    u32: x => [x, 1, 1];
    (u32, u32): (x, y) => [x, y, 1];
    (u32, u32, u32): (x, y, z) => [x, y, z];
    [u32; 2]: [x, y] => [x, y, 1];
    [u32; 3]: sizes => sizes;
    usize: x => [x, 1, 1];
    (usize, usize): (x, y) => [x, y, 1];
    (usize, usize, usize): (x, y, z) => [x, y, z];
    [usize; 2]: [x, y] => [x, y, 1];
    [usize; 3]: sizes => sizes;
    i32: x => [x, 1, 1];
    (i32, i32): (x, y) => [x, y, 1];
    (i32, i32, i32): (x, y, z) => [x, y, z];
    [i32; 2]: [x, y] => [x, y, 1];
    [i32; 3]: sizes => sizes;
}
