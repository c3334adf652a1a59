//! Asks the system's C compiler for its predefined macros and its include folders.

use std::env;
use std::io::Write;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::LazyLock;

use serde::{Deserialize, Serialize};

use crate::base::error::{Context, Error, Result};

/// The default of gcc 8 to 14, and the newest that every libclang reads alike.
pub const STANDARD: &str = "-std=gnu17";
/// They would add folders that the project does not name.
pub const SEARCH_VARIABLES: [&str; 2] = ["CPATH", "C_INCLUDE_PATH"];

/// What headers ask `__has_attribute` about. Any other gives 0.
const ATTRIBUTES: &str = "\
    access alias aligned alloc_align alloc_size always_inline artificial assume_aligned cleanup cold const \
    constructor deprecated designated_init destructor error externally_visible fallthrough flatten format \
    format_arg gnu_inline hot leaf malloc may_alias mode ms_abi ms_struct no_instrument_function no_sanitize \
    no_sanitize_address noclone noinline nonnull nonstring noplt noreturn nothrow optimize packed pure retain \
    returns_nonnull returns_twice section sentinel symver sysv_abi target transparent_union unavailable unused \
    used vector_size visibility warn_unused_result warning weak";

/// The same for `__has_builtin`, without the prefix.
const BUILTINS: &str = "\
    add_overflow alloca assume_aligned bswap16 bswap32 bswap64 choose_expr clz clzl clzll constant_p ctz ctzl \
    ctzll dynamic_object_size expect ffs huge_val inf memcpy mul_overflow nan object_size offsetof popcount \
    popcountl popcountll prefetch sub_overflow trap types_compatible_p unreachable";

#[derive(Clone, Serialize, Deserialize)]
pub struct System {
    /// `#define` lines.
    pub macros: String,
    /// In the order in which they are searched.
    pub folders: Vec<PathBuf>,
}

impl System {
    /// Asks `$CC`, or else `cc`. The answer is remembered.
    pub fn find() -> Result<Self> {
        static SYSTEM: LazyLock<Result<System>> = LazyLock::new(|| {
            let compiler = env::var("CC").ok().filter(|compiler| !compiler.trim().is_empty());
            System::of(compiler.as_deref().unwrap_or("cc")).map_err(|error| {
                error.help(
                    "install gcc, name a compiler for x86-64 Linux in CC, or set \
                     `standard_headers = \"built-in\"` in specs/project.toml",
                )
            })
        });
        SYSTEM.clone()
    }

    fn of(compiler: &str) -> Result<Self> {
        let doing = || format!("cannot ask `{compiler}` for the system's headers");
        let mut words = compiler.split_whitespace();
        let mut command = Command::new(words.next().unwrap_or_default());
        command.args(words).args([STANDARD, "-E", "-dM", "-v", "-xc", "-"]).env("LC_ALL", "C");
        for variable in SEARCH_VARIABLES {
            command.env_remove(variable);
        }
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn().context(doing)?;
        // A compiler reads all its input before it answers. If the write fails, the exit status says why.
        let _ = child.stdin.take().map(|mut input| input.write_all(questions().as_bytes()));
        let output = child.wait_with_output().context(doing)?;
        let (macros, log) =
            (String::from_utf8_lossy(&output.stdout), String::from_utf8_lossy(&output.stderr));
        if !output.status.success() {
            return Err(Error::new(log.lines().last().unwrap_or("it failed")).context(doing()));
        }
        let is_defined = |name: &str| macros.contains(&format!("#define {name} "));
        if !["__x86_64__", "__linux__", "__LP64__"].into_iter().all(is_defined) {
            return Err(Error::new(format!("`{compiler}` does not compile for x86-64 Linux")));
        }
        let listed = log.lines().skip_while(|line| !line.starts_with("#include <...>")).skip(1);
        let folders = listed.map_while(|line| line.strip_prefix(' ')).map(PathBuf::from).collect();
        // Before version 10, gcc defines this through a name that libclang lacks.
        let lines = macros.split_inclusive('\n').filter(|line| !line.starts_with("#define __has_include"));
        Ok(Self { macros: lines.collect(), folders })
    }
}

/// C source that has the compiler define the macros in which `questions.h` looks up its answers.
fn questions() -> String {
    let attributes = ATTRIBUTES.split(' ').flat_map(|name| [name.to_owned(), format!("__{name}__")]);
    let builtins = BUILTINS.split(' ').map(|name| format!("__builtin_{name}"));
    let mut text = String::new();
    for (question, name) in
        attributes.map(|name| ("__has_attribute", name)).chain(builtins.map(|name| ("__has_builtin", name)))
    {
        text += &format!(
            "#ifdef {question}\n#if {question}({name})\n#define __cybind_has_{name} 1\n#endif\n#endif\n"
        );
    }
    for question in ["attribute", "builtin", "declspec_attribute", "extension", "feature", "warning"] {
        text += &format!("#ifndef __has_{question}\n#define __cybind_lacks_{question}\n#endif\n");
    }
    text
}
