//! Libraries that gcc compiles from a release's real header. Each function reports its arguments, and succeeds.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::ffi::{CStr, c_char};
use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, slice};

use test_support::child;
use test_support::library::Library;
use test_support::specs::{numbers, spec};

const PRELUDE: &str = "
#include <stddef.h>
#include <string.h>
struct argument { const void *value; size_t size; };
void (*fake_hook)(const char *, size_t, const struct argument *);
";

/// One call that a fake got.
#[derive(Debug, Clone)]
pub struct Call {
    pub symbol: String,
    /// The bytes of each.
    pub arguments: Vec<Vec<u8>>,
}

impl Call {
    /// An integer or an address. One of 32 bits is signed.
    pub fn number(&self, position: usize) -> i64 {
        let bytes = &self.arguments[position][..];
        bytes
            .try_into()
            .map_or_else(|_| i32::from_ne_bytes(bytes.try_into().unwrap()).into(), i64::from_ne_bytes)
    }

    pub fn numbers(&self) -> Vec<i64> {
        (0..self.arguments.len()).map(|position| self.number(position)).collect()
    }

    pub fn pointer<T>(&self, position: usize) -> *mut T {
        self.number(position) as *mut T
    }
}

type Answer = Box<dyn Fn(&Call)>;

thread_local! {
    static CALLS: RefCell<Vec<Call>> = const { RefCell::new(Vec::new()) };
    static ANSWER: RefCell<Option<Answer>> = const { RefCell::new(None) };
}

unsafe extern "C" fn hook(symbol: *const c_char, count: usize, arguments: *const [usize; 2]) {
    let bytes =
        |&[value, size]: &[usize; 2]| unsafe { slice::from_raw_parts(value as *const u8, size) }.to_vec();
    let symbol = unsafe { CStr::from_ptr(symbol) }.to_str().unwrap().to_owned();
    let call = Call {
        symbol,
        arguments: unsafe { slice::from_raw_parts(arguments, count) }.iter().map(bytes).collect(),
    };
    ANSWER.with_borrow(|answer| answer.iter().for_each(|answer| answer(&call)));
    CALLS.with_borrow_mut(|calls| calls.push(call));
}

/// The calls that the fake gets during `body`. `answer` runs within each, and may fill its outputs.
pub fn calls(answer: impl Fn(&Call) + 'static, body: impl FnOnce()) -> Vec<Call> {
    ANSWER.set(Some(Box::new(answer)));
    CALLS.take();
    body();
    ANSWER.take();
    CALLS.take()
}

/// The only call that the fake gets during `body`, but for the loader's question about its version.
#[track_caller]
pub fn call(answer: impl Fn(&Call) + 'static, body: impl FnOnce()) -> Call {
    let is_asked_for = |call: &Call| !call.symbol.ends_with("Version");
    let mut calls = calls(
        move |call| {
            if is_asked_for(call) {
                answer(call)
            }
        },
        body,
    );
    calls.retain(is_asked_for);
    assert_eq!(calls.len(), 1, "{calls:?}");
    calls.remove(0)
}

/// A function as gcc prints it.
pub struct Prototype {
    pub returns: String,
    pub params: Vec<String>,
}

/// By symbol, with the headers' `defines`. None is variadic.
pub fn prototypes(library: &Library, defines: &[&str]) -> BTreeMap<String, Prototype> {
    let list = tempfile::NamedTempFile::new().unwrap();
    library.gcc("", &[&["-fsyntax-only", "-aux-info", list.path().to_str().unwrap()], defines].concat());
    let read = |line: &str| {
        let (head, params) = line.split_once(" */ extern ")?.1.strip_suffix(");")?.split_once(" (")?;
        let (returns, symbol) = head.split_at(head.rfind([' ', '*'])? + 1);
        let mut depth = 0;
        let is_between = |letter: char| {
            depth += i32::from(letter == '(') - i32::from(letter == ')');
            letter == ',' && depth == 0
        };
        let params = params.split(is_between).filter(|param| !["void", "/* ??? */"].contains(param));
        let prototype =
            Prototype { returns: returns.to_owned(), params: params.map(str::to_owned).collect() };
        let is_own = library.of_kind("function").any(|(_, function)| {
            let mut variants =
                function["variants"].as_object().into_iter().flat_map(|variants| variants.values());
            function["symbol"] == symbol || variants.any(|variant| variant == symbol)
        });
        (is_own && !line.contains("...")).then(|| (symbol.to_owned(), prototype))
    };
    std::fs::read_to_string(list).unwrap().lines().filter_map(read).collect()
}

/// Makes the library's version function tell that of its release.
fn version_statement(library: &Library, symbol: &str) -> String {
    match symbol {
        "cuDriverGetVersion" => "*a0 = CUDA_VERSION;".to_owned(),
        "cudaRuntimeGetVersion" => "*a0 = CUDART_VERSION;".to_owned(),
        "cufftGetVersion" => "*a0 = CUFFT_VERSION;".to_owned(),
        "ncclGetVersion" => "*a0 = NCCL_VERSION_CODE;".to_owned(),
        "cuptiGetVersion" => "*a0 = CUPTI_API_VERSION;".to_owned(),
        "cudnnGetVersion" => "return CUDNN_VERSION;".to_owned(),
        "cusparseLtGetProperty" => {
            "*a1 = (int[]){CUSPARSELT_VER_MAJOR, CUSPARSELT_VER_MINOR, CUSPARSELT_VER_PATCH}[a0];".to_owned()
        }
        "cutensorGetVersion" => "return CUTENSOR_VERSION;".to_owned(),
        "nvcompGetProperties" => "a0->version = NVCOMP_VER;".to_owned(),
        // An ordinary driver. NVML's own tests have the exceptional ones.
        "nvmlSystemGetNVMLVersion" => "strcpy(a0, \"12.550.54.14\");".to_owned(),
        "cuFileGetVersion" => {
            let version = numbers(&library.spec.wheel_version(library.release));
            format!("*a0 = {};", 1000 * version[0] + 10 * version[1])
        }
        _ => String::new(),
    }
}

/// Builds the fake in `folder`, with `checks` among its code.
pub fn build(library: &Library, defines: &[&str], checks: &str, folder: &Path) -> PathBuf {
    build_with(library, defines, checks, |_| "", folder)
}

/// The same, where `statement` gives further C for the function of a symbol.
pub fn build_with(
    library: &Library,
    defines: &[&str],
    checks: &str,
    statement: fn(&str) -> &'static str,
    folder: &Path,
) -> PathBuf {
    let older = library.spec.key("older_symbols_macro").map(|name| format!("-D{}", name.as_str().unwrap()));
    let defines = Vec::from_iter(defines.iter().copied().chain(older.as_deref()));
    let mut code = format!("{PRELUDE}{checks}");
    for (symbol, Prototype { returns, params }) in prototypes(library, &defines) {
        let each = |spell: fn(usize, &str) -> String| {
            Vec::from_iter(params.iter().enumerate().map(|(nth, ty)| spell(nth, ty))).join(", ")
        };
        let (declared, reported) = (
            each(|nth, ty| format!("typeof({ty}) a{nth}")),
            each(|nth, _| format!("{{&a{nth}, sizeof a{nth}}}")),
        );
        let result =
            if returns.trim() == "void" { String::new() } else { format!("return ({returns}){{0}};") };
        let (count, version) = (params.len(), version_statement(library, &symbol) + statement(&symbol));
        writeln!(code, "#undef {symbol}\n{returns} {symbol}({declared}) {{").unwrap();
        writeln!(code, "if (fake_hook) fake_hook(\"{symbol}\", {count}, (struct argument[]){{{reported}}}); {version} {result} }}").unwrap();
    }
    let soname = library.spec.soname(library.release);
    let path = folder.join(&soname);
    let link = ["-shared", "-fPIC", &format!("-Wl,-soname,{soname}"), "-o", path.to_str().unwrap()];
    library.gcc(&code, &[&defines[..], &link].concat());
    path
}

/// Runs `body` in a process of its own, whose library `name` is the fake that `build` makes in a folder.
#[track_caller]
pub fn with(
    name: &str,
    release: &str,
    build: impl FnOnce(&mut Command, &Path) -> PathBuf,
    body: impl FnOnce(),
) {
    let variable = format!("CYBIND_{}_PATH", name.to_uppercase());
    let mut folder = None;
    let configure = |command: &mut Command, _: &Path| {
        let folder = folder.insert(tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap());
        let path = build(command.env_clear(), folder.path());
        command.env(&variable, path);
    };
    child::run(&format!("on a fake {name} {release}"), configure, |_| unsafe {
        let fake = Box::leak(Box::new(libloading::Library::new(env::var(&variable).unwrap()).unwrap()));
        fake.get::<*mut *const ()>(b"fake_hook").unwrap().write(hook as *const ());
        body();
    });
}

/// The same for a plain fake of one release.
#[track_caller]
pub fn of(name: &str, release: &'static str, defines: &[&str], body: impl FnOnce()) {
    with(
        name,
        release,
        |_, folder| build(&Library::releases(spec(name), &[release])[0], defines, "", folder),
        body,
    );
}
