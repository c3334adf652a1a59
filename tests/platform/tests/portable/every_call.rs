//! Calls every portable function on a fake of each release, and checks what arrives.
//!
//! A caller that gcc compiles from the base's header passes a different value for each argument. The fake must
//! get each in the right place, with a layout that it shares, or else in a copy whose fields come back by name.

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet};
use std::env;
use std::ffi::c_void;
use std::fmt::Write;
use std::path::Path;
use std::process::Command;
use std::ptr::NonNull;

use cybind_cuda::LoadError;
use serde_json::Value;
use test_support::library::Library;
use test_support::repository;
use test_support::specs::{self, PORTABLE_BASE, Spec, spec};

use crate::fake::{self, Call, Prototype};
use crate::layouts::{Pair, Types};

/// The functions that some release declares in a way that nothing translates.
const REFUSED: [&str; 9] = [
    "cudaChooseDevice",
    "cudaGetDriverEntryPoint",
    "cudaGraphKernelNodeCopyAttributes",
    "cufftXtSetJITCallback",
    "nvcompBatchedCascadedCompressAsync",
    "nvcompBatchedCascadedCompressGetMaxOutputChunkSize",
    "nvcompBatchedCascadedCompressGetRequiredAlignments",
    "nvcompBatchedCascadedCompressGetTempSize",
    "nvcompBatchedCascadedCompressGetTempSizeSync",
];

/// The names of the parameters that point to one struct, of which an older library may use only the start.
const SINGLE: [&str; 9] = [
    "attributes",
    "pResDesc",
    "pTexDesc",
    "pResViewDesc",
    "memHandleDesc",
    "bufferDesc",
    "mipmapDesc",
    "semHandleDesc",
    "graph",
];

/// Counts are among the arguments, so an adapter may go through this many elements of an array.
const ELEMENTS: usize = 64;

type Bind = fn(&str) -> Result<NonNull<c_void>, LoadError>;

fn base_of(spec: &Spec) -> &str {
    spec.key("series").map_or(PORTABLE_BASE, |series| series["portable"].as_str().unwrap())
}

fn items(spec: &Spec, release: &str) -> Vec<Value> {
    specs::items(&repository().join("generated"), &spec.name, release).unwrap()
}

/// The base's items, where each struct that the spec calls opaque has the size that it gives. opaque.rs tries that size.
fn portable_items(spec: &Spec) -> Vec<Value> {
    let mut items = items(spec, base_of(spec));
    let entries = spec.table.get("struct").and_then(|it| it.as_table()).into_iter().flatten();
    for size in entries.filter_map(|(_, entry)| entry.get("opaque")?["size"].as_integer()) {
        for record in items.iter_mut().filter_map(|item| item.get_mut("record")) {
            if record["fields"][0]["name"] == "data" {
                record["layout"]["size"] = size.into();
                record["fields"][0]["type"]["array"]["len"] = size.into();
            }
        }
    }
    items
}

fn params(function: &Value) -> &[Value] {
    function["signature"]["params"].as_array().map_or(&[], Vec::as_slice)
}

/// Has `call_SYMBOL(function, arguments)` for each function of the base.
fn build_caller(base: &Library) -> tempfile::TempPath {
    let mut code = String::new();
    let older = base.spec.key("older_symbols_macro").map(|name| format!("-D{}", name.as_str().unwrap()));
    let defines = Vec::from_iter(older.as_deref());
    for (symbol, Prototype { params, .. }) in fake::prototypes(base, &defines) {
        let arguments =
            Vec::from_iter(params.iter().enumerate().map(|(nth, ty)| format!("*(typeof({ty}) *)a[{nth}]")));
        writeln!(
            code,
            "#undef {symbol}\nvoid call_{symbol}(typeof({symbol}) *f, void **a) {{ f({}); }}",
            arguments.join(", ")
        )
        .unwrap();
    }
    let path = tempfile::NamedTempFile::new_in(env!("CARGO_TARGET_TMPDIR")).unwrap().into_temp_path();
    base.gcc(&code, &[&defines[..], &["-shared", "-fPIC", "-o", path.to_str().unwrap()]].concat());
    path
}

/// Every release of the libraries that a plain `fetch` gives. Of the others, each that has another file,
/// function or type than the one before: the fakes of the rest would be the same.
fn distinct_releases(spec: &'static Spec) -> Vec<Library> {
    let mut libraries = Library::releases(spec, &Vec::from_iter(spec.releases.iter().map(String::as_str)));
    let interface = |library: &Library| {
        let is_called =
            |item: &&Value| ["function", "record", "typedef"].iter().any(|kind| item.get(kind).is_some());
        let own = library.items.iter().filter(is_called).filter(|item| item.get("foreign").is_none());
        (spec.soname(library.release), Vec::from_iter(own.cloned()))
    };
    libraries
        .dedup_by(|later, earlier| !spec.is_fetched_by_default() && interface(later) == interface(earlier));
    libraries
}

/// The oldest and the newest release.
fn ends(spec: &'static Spec) -> Vec<Library> {
    Library::releases(spec, &[&spec.releases[0], spec.newest()])
}

fn on_releases(choose: fn(&'static Spec) -> Vec<Library>, name: &str, bind: Bind) {
    let spec = spec(name);
    let (caller, libraries) = (OnceCell::new(), OnceCell::new());
    // A child runs only one of the bodies, so what the others need is made on demand.
    let releases: Vec<&str> = match env::var("RELEASES") {
        Ok(chosen) => chosen.leak().split(' ').collect(),
        Err(_) => libraries.get_or_init(|| choose(spec)).iter().map(|library| library.release).collect(),
    };
    for (nth, release) in releases.iter().enumerate() {
        let build = |command: &mut Command, folder: &Path| {
            let caller = caller.get_or_init(|| build_caller(&Library::releases(spec, &[base_of(spec)])[0]));
            command.env("CALLER", caller).env("RELEASES", releases.join(" "));
            let library = &libraries.get().unwrap()[nth];
            fake::build(library, &[], &Types::new(&library.items).assertions(), folder)
        };
        fake::with(name, release, build, || call_all(spec, release, bind));
    }
}

fn call_all(spec: &Spec, release: &str, bind: Bind) {
    let [ours, theirs] = [portable_items(spec), items(spec, release)].map(|items| &*items.leak());
    let pair: &Pair = Box::leak(Box::new(Pair { ours: Types::new(ours), theirs: Types::new(theirs) }));
    let functions = |items: &'static [Value]| {
        items.iter().filter_map(|item| Some((item["name"].as_str()?, item.get("function")?)))
    };
    let whole = |(_, function): &(&str, &Value)| function.get("added_sizes").is_none();
    let declared: &BTreeMap<&str, &Value> = Box::leak(Box::new(
        functions(theirs).filter(whole).map(|(_, it)| (it["symbol"].as_str().unwrap(), it)).collect(),
    ));
    let caller = unsafe { libloading::Library::new(env::var("CALLER").unwrap()) }.unwrap();

    let (mut faults, mut arrived): (Vec<String>, usize) = (Vec::new(), 0);
    let is_bound = |name: &str| !spec.skips("function", name, base_of(spec)) && !spec.lacks_symbol(name);
    for (name, function) in functions(ours).filter(whole).filter(|(name, _)| is_bound(name)) {
        let symbol = format!("call_{}", function["symbol"].as_str().unwrap());
        // gcc does not see what is declared for C++ alone.
        let Ok(call) = (unsafe {
            caller.get::<unsafe extern "C" fn(NonNull<c_void>, *const *const u128)>(symbol.as_bytes())
        }) else {
            continue;
        };
        // Its adapter goes by what the struct holds. NVML's own tests fill that in.
        if name == "nvmlGpmMetricsGet" {
            continue;
        }
        let address = match bind(name) {
            Ok(address) => address,
            Err(_) if !functions(theirs).any(|(theirs, _)| theirs == name) => continue,
            Err(error) if REFUSED.contains(&name) && error.to_string().contains("It needs ") => continue,
            Err(error) => {
                faults.push(format!("{name} is refused: {error}"));
                continue;
            }
        };
        let sent: &Sent = Box::leak(Box::new(Sent::new(pair, function)));
        // differences.rs checks the queries that fill the properties.
        let is_query =
            move |call: &Call| name == "cudaGetDeviceProperties" && call.symbol == "cudaDeviceGetAttribute";
        let is_wanted = move |call: &Call| {
            name.contains("Version") || !call.symbol.ends_with("Version") && !is_query(call)
        };
        let answer = move |call: &Call| {
            if is_wanted(call) {
                sent.fill_copies(call, declared[&*call.symbol])
            }
        };
        let pointers = Vec::from_iter(sent.values.iter().map(|value| value.as_ptr()));
        let calls = fake::calls(answer, || unsafe { call(address, pointers.as_ptr()) });
        for call in calls.iter().filter(|call| is_wanted(call)) {
            arrived += 1;
            // adapters.rs checks the values that these pass in place of others.
            let entry = spec.table.get("portable").and_then(|table| table.get("function")?.get(name));
            let is_adapted = entry.and_then(|entry| entry.get("adapters")?.get(&call.symbol)).is_some();
            let fault = sent.fault(call, declared[&*call.symbol], is_adapted);
            faults.extend(fault.map(|fault| format!("{name}, as {}: {fault}", call.symbol)));
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
    let shared = functions(ours).filter(|(name, _)| functions(theirs).any(|(it, _)| it == *name)).count();
    assert!(3 * arrived > shared, "only {arrived} calls arrived, at {shared} functions");
    println!("{} {release}: {arrived} calls are right", spec.name);
}

/// The arguments of one call.
struct Sent {
    pair: &'static Pair<'static>,
    params: &'static [Value],
    values: Vec<Vec<u128>>,
}

impl Sent {
    /// A pointer leads to zeros. A number is its position, from 1; so is a struct's second word, after a 1.
    /// That word stays below 9, because it may be one of nvCOMP's data types, of which 9 and 10 are translated.
    fn new(pair: &'static Pair, function: &'static Value) -> Self {
        let value = |(position, param): (usize, &'static Value)| {
            let mut words = vec![0u128; pair.ours.size(&param["type"]) / 16 + 1];
            words[0] = match pair.ours.pointee(&param["type"]) {
                Some(to) => {
                    vec![0u128; pair.ours.size(to).max(16) * ELEMENTS / 16].leak().as_mut_ptr() as u128
                }
                None if pair.ours.is_record(&param["type"]) => 1 | (position as u128 % 8 + 1) << 32,
                None => position as u128 + 1,
            };
            words
        };
        Self {
            pair,
            params: params(function),
            values: params(function).iter().enumerate().map(value).collect(),
        }
    }

    /// Whether the fake got our argument at `ours` as its own at `theirs`.
    fn is_passed(&self, ours: usize, call: &Call, theirs: usize) -> bool {
        let size = self.pair.ours.size(&self.params[ours]["type"]);
        let bytes = Vec::from_iter(self.values[ours].iter().flat_map(|word| word.to_ne_bytes()).take(size));
        // Padding need not arrive.
        let got = &call.arguments[theirs];
        got.len() == size && got[..size.min(8)] == bytes[..size.min(8)]
    }

    /// Each field that a copy at `position` shares with our struct: its name, offsets and size.
    fn copied_fields(
        &self,
        call: &Call,
        function: &'static Value,
        position: usize,
    ) -> Vec<(&str, usize, usize, usize)> {
        let Pair { ours, theirs } = self.pair;
        let is_copy =
            params(function).len() == self.params.len() && !self.is_passed(position, call, position);
        let structs = is_copy.then(|| {
            ours.pointee(&self.params[position]["type"])
                .zip(theirs.pointee(&params(function)[position]["type"]))
        });
        let Some((our_struct, their_struct)) = structs.flatten() else { return Vec::new() };
        let our_fields = ours.fields(our_struct);
        let shared =
            theirs.fields(their_struct).into_iter().filter_map(|(name, (their_offset, their_type))| {
                let (our_offset, our_type) = *our_fields.get(name)?;
                let size = theirs.size(their_type);
                (size == ours.size(our_type) && name != "version").then_some((
                    name,
                    our_offset,
                    their_offset,
                    size,
                ))
            });
        shared.collect()
    }

    /// Marks each field of each copy with a number of its own.
    fn fill_copies(&self, call: &Call, function: &'static Value) {
        for position in 0..call.arguments.len() {
            for (nth, (_, _, offset, size)) in
                self.copied_fields(call, function, position).into_iter().enumerate()
            {
                unsafe { call.pointer::<u8>(position).add(offset).write_bytes(nth as u8 + 1, size) };
            }
        }
    }

    fn fault(&self, call: &Call, function: &'static Value, is_adapted: bool) -> Option<String> {
        let is_same_list = params(function).len() == self.params.len();
        params(function).iter().enumerate().find_map(|(position, param)| {
            let (name, theirs) = (&param["name"], &param["type"]);
            let namesake = self.params.iter().position(|ours| ours["name"] == *name && name.is_string());
            let Some(source) = namesake.or(is_same_list.then_some(position)) else {
                return (!is_adapted).then(|| format!("{name} is no argument of ours"));
            };
            let ours = &self.params[source]["type"];
            if !self.is_passed(source, call, position) {
                let copied = self.copied_fields(call, function, position);
                let first_byte =
                    |offset: usize| unsafe { (self.values[source][0] as *const u8).add(offset).read() };
                let lost = copied
                    .iter()
                    .enumerate()
                    .find(|(nth, (_, offset, ..))| first_byte(*offset) != *nth as u8 + 1);
                let lost = lost.map(|(_, (field, ..))| format!("{field} of {name} did not come back"));
                return lost
                    .or((copied.is_empty() && !is_adapted).then(|| format!("{name} got another value")));
            }
            let Pair { ours: our_types, theirs: their_types } = self.pair;
            match our_types.pointee(ours).zip(their_types.pointee(theirs)) {
                Some((ours, theirs)) if is_adapted || SINGLE.iter().any(|single| name == single) => {
                    self.pair.clash_within(ours, theirs, &mut BTreeSet::new())
                }
                _ => self.pair.clash(ours, theirs, &mut BTreeSet::new()),
            }
        })
    }
}

macro_rules! on_each_release {
    ($($library:ident),*) => {
        $(mod $library {
            #[test]
            fn on_the_oldest_and_newest_release() {
                super::on_releases(super::ends, stringify!($library), cybind_cuda::$library::__bind);
            }

            #[test]
            #[ignore = "needs the headers of every release"]
            fn on_each_release() {
                super::on_releases(super::distinct_releases, stringify!($library), cybind_cuda::$library::__bind);
            }
        })*

        #[test]
        fn no_library_is_left_out() {
            let portable = specs::SPECS.iter().filter(|spec| spec.table.get("portable").is_none_or(|table| table.get("skip").is_none()));
            assert_eq!(Vec::from_iter(portable.map(|spec| &spec.name)), [$(stringify!($library)),*]);
        }
    };
}

on_each_release!(
    cublas, cublaslt, cudnn, cufft, cufile, curand, cusolver, cusparse, cusparselt, cutensor, driver, nccl,
    nvcomp, nvfatbin, nvjitlink, nvml, nvrtc, nvvm, runtime
);
