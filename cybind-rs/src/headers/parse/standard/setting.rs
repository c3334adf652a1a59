//! Chooses the arguments, macros and folders that make libclang act as the compiler of a target.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use super::built_in::{BUILT_IN, built_in_headers, built_in_path, holds_c_library};
use super::cplusplus_spellings;
use super::system::{self, System};
use crate::headers::parse::clang::MemoryFiles;
use crate::headers::parse::limits;
use crate::headers::parse::request::{Request, STAND_INS};

/// A compiler's headers of intrinsics suit no other compiler, so these bring only the vector types.
const INTRINSICS: &str = "ammintrin.h emmintrin.h immintrin.h mmintrin.h nmmintrin.h pmmintrin.h popcntintrin.h \
                          smmintrin.h tmmintrin.h wmmintrin.h x86gprintrin.h x86intrin.h xmmintrin.h";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Dialect {
    Linux,
    Windows,
    /// For Linux.
    CPlusPlus,
}

/// What makes libclang act as the compiler of a target.
pub struct Setting {
    pub arguments: Vec<OsString>,
    pub memory: MemoryFiles,
    /// The file of predefined macros.
    pub predefined: PathBuf,
    /// Where the standard headers are.
    pub system_folders: Vec<PathBuf>,
}

pub fn setting(dialect: Dialect, system: Option<&System>, request: &Request) -> Setting {
    let (triple, macros) = match dialect {
        Dialect::Linux | Dialect::CPlusPlus => ("--target=x86_64-unknown-linux-gnu", include_str!("linux.h")),
        Dialect::Windows => ("--target=x86_64-pc-windows-msvc", include_str!("windows.h")),
    };
    let common = [
        triple,
        &format!("-fbracket-depth={}", limits::NESTING),
        "-nostdinc",
        "-undef",
        "-fno-builtin",
        "-fno-trigraphs",
        "-fno-spell-checking",
        // A macro that cannot be expanded must not hide the next one's error.
        "-ferror-limit=0",
        // Versions differ in which warnings are errors.
        "-Wno-everything",
        // These spare the search for the host's compilers and toolkits.
        "--sysroot=/nonexistent",
        "--gcc-toolchain=/nonexistent",
        "--cuda-path=/nonexistent",
        "--rocm-path=/nonexistent",
    ];
    let mut setting = Setting {
        arguments: common.map(OsString::from).into(),
        memory: MemoryFiles::default(),
        predefined: built_in_path("predefined"),
        system_folders: vec![BUILT_IN.into()],
    };
    setting.use_stand_ins(request);
    setting
        .memory
        .extend(cplusplus_spellings::headers().map(|(name, text)| (built_in_path(&name), text.into())));
    let language = match (dialect, system) {
        (Dialect::CPlusPlus, _) => ["-xc++", "-std=gnu++11"],
        (_, Some(_)) => ["-xc", system::STANDARD],
        (_, None) => ["-xc", "-std=c11"],
    };
    setting.arguments.extend(language.map(OsString::from));
    let macros = match system {
        Some(system) => {
            setting.use_system(system, request);
            [&system.macros, include_str!("gcc.h")].concat()
        }
        None => {
            setting.use_built_in(request);
            [include_str!("compiler.h"), macros].concat()
        }
    };
    let macros = [include_str!("questions.h"), &macros, include_str!("cplusplus.h")].concat();
    setting.memory.insert(setting.predefined.clone(), macros.into());
    setting
}

impl Setting {
    fn use_stand_ins(&mut self, request: &Request) {
        self.search("-I", [STAND_INS.into()]);
        for (name, stand_in) in &request.stand_ins {
            self.memory
                .insert(Path::new(STAND_INS).join(name), format!("{}\n#pragma once\n", stand_in.text).into());
            self.hide(name, request.search_path());
        }
    }

    /// Makes `#include "name"` skip that file beside the including one, in each of `folders`.
    fn hide(&mut self, name: &str, folders: impl IntoIterator<Item = PathBuf>) {
        for path in folders.into_iter().map(|folder| folder.join(name)).filter(|path| path.is_file()) {
            self.memory.insert(path, format!("#include <{name}>\n").into());
        }
    }

    fn use_system(&mut self, system: &System, request: &Request) {
        // libclang 14 has `_Float16` only with that feature.
        self.arguments.push("-mavx512fp16".into());
        self.search("-I", request.search_path());
        self.system_folders.extend(system.folders.iter().cloned());
        self.search("-isystem", self.system_folders.clone());
        for name in INTRINSICS.split_whitespace() {
            self.memory.insert(built_in_path(name), include_str!("vectors.h").into());
        }
    }

    fn use_built_in(&mut self, request: &Request) {
        self.arguments.extend(["-Werror=implicit-int", "-Wundef", "-Wsystem-headers"].map(OsString::from));
        self.search("-I", [BUILT_IN.into()].into_iter().chain(request.search_path()));
        // `#include "stdio.h"` must not reach the host's C library in a folder that holds it.
        let with_c_library = Vec::from_iter(request.folders().filter(|folder| holds_c_library(folder)));
        for (name, text) in built_in_headers() {
            self.memory.insert(built_in_path(name), format!("#pragma once\n{text}\n").into());
            self.hide(name, with_c_library.iter().map(PathBuf::from));
        }
    }

    fn search(&mut self, option: &str, folders: impl IntoIterator<Item = PathBuf>) {
        self.arguments.extend(folders.into_iter().flat_map(|folder| [option.into(), folder.into()]));
    }
}
