//! SHA-256, as hexadecimal text.

use std::fs::File;
use std::hash::{Hash, Hasher};
use std::io::{self, Read};
use std::path::Path;

use itertools::Itertools;
use sha2::{Digest, Sha256};

pub fn of_bytes(bytes: impl AsRef<[u8]>) -> String {
    hexadecimal(&Sha256::digest(bytes))
}

/// Enough of a digest to tell the inputs of a project apart.
pub fn short(bytes: impl AsRef<[u8]>) -> String {
    hexadecimal(&Sha256::digest(bytes)[..8])
}

/// The digest of what `value` hashes. Only the same build of the generator is sure to give the same digest again.
pub fn of_value(value: &impl Hash) -> String {
    let mut bytes = HashedBytes(Vec::new());
    value.hash(&mut bytes);
    of_bytes(bytes.0)
}

struct HashedBytes(Vec<u8>);

impl Hasher for HashedBytes {
    fn write(&mut self, bytes: &[u8]) {
        self.0.extend_from_slice(bytes);
    }

    fn finish(&self) -> u64 {
        unreachable!("`of_value` takes the bytes themselves")
    }
}

pub fn of_file(path: &Path) -> io::Result<String> {
    let (mut file, mut hasher, mut buffer) = (File::open(path)?, Sha256::new(), vec![0; 1 << 16]);
    loop {
        match file.read(&mut buffer)? {
            0 => return Ok(hexadecimal(&hasher.finalize())),
            count => hasher.update(&buffer[..count]),
        }
    }
}

pub fn hexadecimal(bytes: &[u8]) -> String {
    format!("{:02x}", bytes.iter().format(""))
}
