//! What an image says about its kernels and globals, and the driver does not.

use std::collections::{BTreeSet, HashMap};

use elf::ElfBytes;
use elf::abi::STT_OBJECT;
use elf::endian::LittleEndian;

use crate::{Image, ImageFormat};

/// The records in a kernel's `.nv.info` section that each describe a parameter, and the one with the size of them all.
const PARAMETER_RECORDS: [u8; 2] = [0x17, 0x45];
const PARAMETER_BYTES_RECORD: u8 = 0x19;
/// A record of this format is followed by as many bytes as its value says.
const SIZED_FORMAT: u8 = 4;

#[derive(Default)]
pub(crate) struct Symbols {
    /// By the name of each kernel.
    pub parameter_counts: HashMap<String, usize>,
    /// The names of the `__device__` and `__constant__` variables. NVRTC makes one of each `constexpr` value too.
    pub globals: BTreeSet<String>,
}

impl Symbols {
    /// Gives `None` for code that cannot be read, as that of a compressed fatbin.
    pub fn of(image: &Image) -> Option<Self> {
        match image.format() {
            ImageFormat::Ptx => Self::of_ptx(image.as_bytes()),
            ImageFormat::Cubin => Self::of_cubin(image.as_bytes()),
            ImageFormat::Fatbin => Self::of_fatbin(image.as_bytes()),
            ImageFormat::LtoIr => None,
        }
    }

    fn of_cubin(bytes: &[u8]) -> Option<Self> {
        let file = ElfBytes::<LittleEndian>::minimal_parse(bytes).ok()?;
        let (Some(sections), Some(section_names)) = file.section_headers_with_strtab().ok()? else {
            return None;
        };
        let mut symbols = Self::default();
        for section in sections {
            if let Some(kernel) = section_names.get(section.sh_name as usize).ok()?.strip_prefix(".nv.info.")
            {
                let count = count_parameters(file.section_data(&section).ok()?.0);
                symbols.parameter_counts.extend(count.map(|count| (kernel.to_owned(), count)));
            }
        }
        let (table, names) = file.symbol_table().ok()??;
        // Before it is linked, a variable has a type of NVIDIA's own, above those that ELF defines.
        let is_variable = |kind: u8| kind == STT_OBJECT || kind >= elf::abi::STT_LOOS;
        for symbol in table.iter().filter(|symbol| is_variable(symbol.st_symtype())) {
            let Ok(section) = sections.get(symbol.st_shndx.into()) else { continue };
            let section = section_names.get(section.sh_name as usize).ok()?;
            if section.starts_with(".nv.global") || section == ".nv.constant3" {
                symbols.add_global(names.get(symbol.st_name as usize).ok()?);
            }
        }
        Some(symbols)
    }

    fn of_ptx(bytes: &[u8]) -> Option<Self> {
        let text = without_comments_and_strings(str::from_utf8(bytes).ok()?);
        let mut symbols = Self::default();
        // A declaration ends where its body or its value starts.
        for statement in text.split([';', '{', '}', '=']) {
            let words = Vec::from_iter(words(statement));
            let after =
                |keywords: &[&str]| Some(&words[words.iter().position(|it| keywords.contains(it))? + 1..]);
            if let Some([name, rest @ ..]) = after(&[".entry"]) {
                let count =
                    rest.iter().filter(|word| **word == ".param" || word.starts_with(".param.")).count();
                symbols.parameter_counts.insert((*name).to_owned(), count);
            } else if let Some(rest) = after(&[".global", ".const"]) {
                let is_name = |word: &&&str| !word.starts_with(|it: char| it == '.' || it.is_ascii_digit());
                rest.iter().filter(is_name).for_each(|name| symbols.add_global(name));
            }
        }
        Some(symbols)
    }

    /// A fatbin has a header, and then a header and a payload for each of its images.
    fn of_fatbin(bytes: &[u8]) -> Option<Self> {
        let number = |bytes: &[u8], at: usize, size: usize| {
            Some(bytes.get(at..at + size)?.iter().rfold(0, |sum, &byte| sum << 8 | usize::from(byte)))
        };
        let mut rest = bytes.get(number(bytes, 6, 2)?..)?.get(..number(bytes, 8, 8)?)?;
        let mut all: Option<Self> = None;
        while let Some(header @ 1..) = number(rest, 4, 4) {
            let (payload, later) = rest.get(header..)?.split_at_checked(number(rest, 8, 8)?)?;
            let text = || Image::from_ptx(str::from_utf8(payload).ok()?).ok();
            if let Some(own) = Self::of_cubin(payload).or_else(|| Self::of(&text()?)) {
                let all = all.get_or_insert_default();
                all.parameter_counts.extend(own.parameter_counts);
                all.globals.extend(own.globals);
            }
            rest = later;
        }
        all
    }

    /// The compiler's own constants, such as the formats of `printf`, start with `$`.
    fn add_global(&mut self, name: &str) {
        if !name.starts_with('$') {
            self.globals.insert(name.to_owned());
        }
    }
}

/// The globals that the code in `ptx` names, and does not only declare.
pub(crate) fn named_globals(ptx: &[u8]) -> Option<Vec<String>> {
    let (mut unseen, mut declared) = (Symbols::of_ptx(ptx)?.globals, BTreeSet::new());
    let mut named = Vec::new();
    for word in words(&without_comments_and_strings(str::from_utf8(ptx).ok()?)) {
        named.extend(declared.take(word));
        declared.extend(unseen.take(word));
    }
    Some(named)
}

fn words(ptx: &str) -> impl Iterator<Item = &str> {
    ptx.split(|it: char| !(it.is_ascii_alphanumeric() || "._$%".contains(it))).filter(|word| !word.is_empty())
}

/// Each record starts with its format, its kind and a value of 16 bits.
fn count_parameters(mut records: &[u8]) -> Option<usize> {
    let (mut count, mut has_parameters) = (0, false);
    while let [format, kind, low, high, rest @ ..] = records {
        let value = usize::from(u16::from_le_bytes([*low, *high]));
        count += usize::from(PARAMETER_RECORDS.contains(kind));
        has_parameters |= *kind == PARAMETER_BYTES_RECORD && value > 0;
        records = rest.get(if *format == SIZED_FORMAT { value } else { 0 }..)?;
    }
    // A later compiler may describe parameters with records of another kind.
    (has_parameters == (count > 0)).then_some(count)
}

fn without_comments_and_strings(mut text: &str) -> String {
    let mut kept = String::with_capacity(text.len());
    while let Some(start) = text.find(['/', '"']) {
        let (before, rest) = text.split_at(start);
        kept.extend([before, " "]);
        let pairs = [("//", "\n"), ("/*", "*/"), ("\"", "\""), ("/", "")];
        let after = pairs.iter().find_map(|(open, close)| Some(rest.strip_prefix(open)?.split_once(close)));
        text = after.flatten().map_or("", |(_, after)| after);
    }
    kept + text
}
