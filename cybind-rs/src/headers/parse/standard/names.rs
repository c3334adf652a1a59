//! Which headers and macros are the system's.

use std::path::Path;

use super::built_in::is_built_in;
use super::system::System;
use crate::headers::parse::files::relative;

/// The headers of ISO C and POSIX, and those that glibc and gcc add for any program to include.
const STANDARD_HEADERS: &str = "\
    aio alloca arpa/inet assert byteswap complex cpio cpuid ctype dirent dlfcn endian err errno error execinfo \
    fcntl features fenv float fmtmsg fnmatch ftw getopt glob grp iconv ifaddrs inttypes iso646 langinfo libgen \
    libintl limits locale malloc math memory monetary mqueue net/if netdb netinet/in netinet/tcp nl_types omp \
    paths poll pthread pwd regex sched search semaphore setjmp signal spawn stdalign stdarg stdatomic stdbit \
    stdbool stdckdint stddef stdint stdio stdlib stdnoreturn string strings sys/cdefs sys/ipc sys/mman sys/msg \
    sys/param sys/resource sys/select sys/sem sys/shm sys/socket sys/stat sys/statvfs sys/time sys/times \
    sys/types sys/uio sys/un sys/utsname sys/wait syslog tar termios tgmath threads time uchar ucontext ulimit \
    unistd utime utmpx wchar wctype wordexp";

/// Where the C library and the kernel keep their other headers.
const SYSTEM_FOLDERS: [&str; 9] =
    ["arpa", "asm", "asm-generic", "bits", "gnu", "linux", "net", "netinet", "sys"];

/// The macros of other languages, compilers, systems and processors, and those that a program sets.
const SAFE_IF_UNDEFINED: &str = "\
    __cplusplus __OBJC__ __ASSEMBLER__ __GNUC__ __GNUC_MINOR__ __clang__ __clang_major__ __clang_minor__ \
    _MSC_VER _MSC_FULL_VER _MSVC_LANG __INTEL_COMPILER __ICC __PGI __NVCOMPILER __MINGW32__ __MINGW64__ \
    __CYGWIN__ _WIN32 _WIN64 __linux__ __unix__ __APPLE__ __MACH__ __ANDROID__ __FreeBSD__ __QNX__ __LP64__ \
    __x86_64__ __i386__ __arm__ __aarch64__ __powerpc64__ _M_X64 _M_AMD64 _M_IX86 _M_ARM64 _DEBUG";

#[derive(Clone, Copy)]
pub enum Role {
    /// It belongs to the C library, whoever includes it.
    Standard,
    /// A part of the system's header that includes it, as `bits/dirent.h` is of `dirent.h`.
    System,
    Other,
}

pub fn role(path: &Path, system: Option<&System>) -> Role {
    let names = system.iter().flat_map(|system| &system.folders).filter_map(|folder| relative(path, folder));
    let name = names.min_by_key(String::len).unwrap_or_default();
    let stem = name.strip_suffix(".h").unwrap_or_default();
    if is_built_in(path) || STANDARD_HEADERS.split(' ').any(|standard| standard == stem) {
        Role::Standard
    } else if name.split_once('/').is_some_and(|(folder, _)| SYSTEM_FOLDERS.contains(&folder)) {
        Role::System
    } else {
        Role::Other
    }
}

/// Whether C reserves `name` for the compiler and the C library, and a real one may define it.
pub fn is_reserved_for_system(name: &str) -> bool {
    matches!(name.as_bytes(), [b'_', b'_' | b'A'..=b'Z', ..])
        && !name.starts_with("__cybind_")
        && !SAFE_IF_UNDEFINED.split(' ').any(|known| known == name)
}
