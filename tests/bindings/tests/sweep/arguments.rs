//! The extreme arguments of a sweep. The sweep over the methods of handles, in tests/platform, uses them too.

use std::cell::Cell;
use std::ffi::CString;

pub const EXTREMES: [i64; 9] =
    [i64::MIN, i32::MIN as i64, -100_000_000, -1, 1000, 65_537, 100_000_000, i32::MAX as i64, i64::MAX];
/// The rest of a larger struct is an array that the library fills.
const MOST_WORDS: usize = 64;

/// Makes the arguments of one call. A library may refuse the first odd number before it reads the second,
/// so each takes its turn while the others are ordinary.
#[derive(Debug)]
pub struct Arguments {
    ordinary: i64,
    extreme: i64,
    /// Which number is the extreme one. `None` means all.
    position: Option<usize>,
    made: Cell<usize>,
}

impl Arguments {
    /// Makes every number `number`.
    pub fn all(number: i64) -> Self {
        Self { ordinary: number, extreme: number, position: None, made: Cell::new(0) }
    }

    /// A number, an enum or a struct of them, which is all that a safe wrapper can take.
    pub fn next<T: Copy + Default>(&self) -> T {
        let mut value = T::default();
        // SAFETY: any bytes are a value of those types.
        let bytes = unsafe { std::slice::from_raw_parts_mut((&raw mut value).cast::<u8>(), size_of::<T>()) };
        let words = bytes.chunks_mut(if size_of::<T>() == 8 { align_of::<T>() } else { 4 });
        // A word that `Default` sets is the struct's version, without which the library would read no further.
        for word in words.take(MOST_WORDS).filter(|word| word.iter().all(|byte| *byte == 0)) {
            let position = self.made.replace(self.made.get() + 1);
            let number =
                if self.position.is_none_or(|it| it == position) { self.extreme } else { self.ordinary };
            word.copy_from_slice(&number.to_le_bytes()[..word.len()]);
        }
        value
    }

    /// A bus id with extreme parts, or a very long text.
    pub fn text(&self) -> CString {
        let [domain, bus, length]: [u32; 3] = [self.next(), self.next(), self.next()];
        CString::new(format!("{domain:x}:{bus:x}:00.0{}", "0".repeat(length.min(100_000) as usize))).unwrap()
    }
}

/// Calls `function` with each extreme in each position.
pub fn call_with_extremes(function: impl Fn(&Arguments)) {
    let zeros = Arguments::all(0);
    function(&zeros);
    let numbers = zeros.made.get();
    for position in (0..numbers).map(Some).chain((numbers > 0).then_some(None)) {
        for extreme in EXTREMES.into_iter().chain([0]) {
            for ordinary in [0, 1] {
                function(&Arguments { ordinary, extreme, position, made: Cell::new(0) });
            }
        }
    }
}
