//! gcc compiles the real headers of every library, and the crate must agree with it.
//!
//! The snapshots say only which names to ask about. gcc's own lists show that they miss none.

#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
mod aarch64;
mod probes;
mod program;
mod sample;
mod symbols;

use std::collections::BTreeSet;
use std::fs;
use std::process::Command;

use test_support::library;
use test_support::run;

use crate::library::{Gcc, Library};
use crate::probes::{C_PRELUDE, Probe};
use crate::sample::{ENDS, Sample, WIDE};
use crate::symbols::the_real_libraries_export_every_bound_symbol;

/// Runs each check on the ends of each library's history, and as an ignored test on the releases between them too.
macro_rules! on_both_samples {
    ($($check:ident),*) => {
        mod oldest_and_newest {
            $(#[test] fn $check() { super::$check(&super::ENDS) })*
        }

        mod every_release {
            $(#[test] #[ignore = "needs every toolkit, and a build of its own"] fn $check() { super::$check(&super::WIDE) })*
        }
    };
}

on_both_samples!(
    every_size_alignment_offset_enumerator_and_constant_is_gccs,
    the_functions_are_those_that_gcc_sees,
    each_name_binds_the_symbol_that_it_does_in_c,
    every_macro_that_gcc_sees_is_accounted_for,
    the_real_libraries_export_every_bound_symbol
);

fn every_size_alignment_offset_enumerator_and_constant_is_gccs(sample: &Sample) {
    assert_agrees_with(Gcc::HOST, sample);
}

fn assert_agrees_with(gcc: Gcc, sample: &Sample) {
    let libraries = || sample.libraries.iter().zip(&sample.probes);
    let (from_gcc, from_rust) = std::thread::scope(|scope| {
        let answers = |program| run(&mut Command::new(program)).expect(0).stdout;
        let from_rust = scope.spawn(move || String::from_iter(sample.programs().iter().map(answers)));
        let from_gcc: String = libraries().map(|(library, probes)| ask_gcc(gcc, library, probes)).collect();
        (from_gcc, from_rust.join().unwrap())
    });

    let asked = libraries().flat_map(|(library, probes)| probes.iter().map(move |probe| (library, probe)));
    let count = asked.clone().count();
    assert!(count > 500 * sample.libraries.len(), "only {count} values are compared");
    assert_eq!((from_gcc.lines().count(), from_rust.lines().count()), (count, count));
    let differences: Vec<String> = (asked.zip(from_gcc.lines().zip(from_rust.lines())))
        .filter(|(_, (gcc, rust))| gcc != rust)
        .map(|((library, probe), (gcc, rust))| format!("{library}: {} is {gcc}, and {rust} in Rust", probe.c))
        .collect();
    assert!(differences.is_empty(), "{}", differences.join("\n"));
    println!("{count} values agree");
}

/// One line for each probe.
fn ask_gcc(gcc: Gcc, library: &Library, probes: &[Probe]) -> String {
    let values: String = probes.iter().map(|probe| format!("{},\n", probe.c)).collect();
    let folder = tempfile::tempdir().unwrap();
    let program = folder.path().join("probe");
    library.gcc_on(
        gcc,
        library.spec,
        &C_PRELUDE.replace("VALUES", &values),
        &["-o", program.to_str().unwrap()],
    );
    run(&mut (gcc.run)(&program)).expect(0).stdout
}

/// Distinct symbols in `cuda.h`, `cuda_runtime_api.h` and `cufile.h`.
const FUNCTION_COUNTS: [(&str, [usize; 3]); 8] = [
    ("11.8", [368, 290, 0]),
    ("12.9", [452, 317, 31]),
    ("13.0", [449, 310, 43]),
    ("13.1", [458, 331, 45]),
    ("13.2", [470, 336, 48]),
    ("13.3", [483, 337, 48]),
    ("13.4", [490, 338, 50]),
    ("13.5", [492, 338, 50]),
];

fn the_functions_are_those_that_gcc_sees(sample: &Sample) {
    let mut counted = 0;
    for library in &sample.libraries {
        let declared = library.declared_functions();
        let bound = library.of_kind("function").map(|(_, function)| function["symbol"].as_str().unwrap());
        let unbound = library.of_kind("unbound").filter(|(_, unbound)| unbound["what"] == "function");
        let known: BTreeSet<&str> = bound.chain(unbound.map(|(name, _)| name)).collect();
        let legacy = library.legacy_functions();
        let mut seen: BTreeSet<&str> = declared.keys().chain(&legacy).map(String::as_str).collect();
        if library.spec.key("cplusplus").is_some() {
            // C does not see these, so it is the real library that shows them to exist.
            let text =
                String::from_iter(library.own_headers().keys().map(|path| fs::read_to_string(path).unwrap()));
            seen.extend(known.difference(&seen.clone()).filter(|symbol| text.contains(*symbol)));
        }
        let differences = Vec::from_iter(known.symmetric_difference(&seen));
        assert!(differences.is_empty(), "{library}: only gcc or only the snapshot has {differences:?}");

        let counts = FUNCTION_COUNTS.iter().find(|(release, _)| *release == library.release);
        let column = ["driver", "runtime", "cufile"].iter().position(|name| *name == library.name);
        if let (Some((_, counts)), Some(column)) = (counts, column) {
            let in_main_header =
                declared.values().filter(|header| **header == library.spec.list("headers")[0]).count();
            assert_eq!(in_main_header, counts[column], "{library}");
            counted += 1;
        }
    }
    assert!(counted >= if std::ptr::eq(sample, &*ENDS) { 5 } else { 23 }, "only {counted} counts");
}

fn each_name_binds_the_symbol_that_it_does_in_c(sample: &Sample) {
    for library in &sample.libraries {
        let names: String = library.of_kind("function").map(|(name, _)| format!("@{name}\n")).collect();
        let legacy = library.legacy_functions();
        for (variant, flags) in [("", &[][..]), ("per_thread", &["-DCUDA_API_PER_THREAD_DEFAULT_STREAM"])] {
            let expanded = library.gcc(&names, &[&["-E", "-P"], flags].concat());
            let (headers, symbols) = expanded.split_once("\n@").unwrap();
            let symbols: Vec<&str> = symbols.split('@').map(str::trim).collect();
            assert_eq!(symbols.len(), names.lines().count());
            for ((name, function), symbol) in library.of_kind("function").zip(symbols) {
                let bound = function["variants"].get(variant).unwrap_or(&function["symbol"]);
                // CUDA 11.8 maps one name to a function of the header, which calls the plain symbol.
                let is_inline = || headers.contains(&format!("static inline CUresult {symbol}("));
                let is_legacy =
                    || name.strip_suffix("_v1").is_some_and(|plain| bound == plain && legacy.contains(plain));
                let is_forwarded = || forwarded_to(headers, symbol).is_some_and(|callee| bound == callee);
                assert!(
                    bound == symbol || is_inline() || is_legacy() || is_forwarded(),
                    "{library}: {name} binds {bound}, and {symbol} in C"
                );
            }
        }
    }
}

/// The function whose result the inline function `name` returns.
fn forwarded_to<'h>(headers: &'h str, name: &str) -> Option<&'h str> {
    headers.split("inline").skip(1).find_map(|function| {
        let (head, rest) = function.split_once('(')?;
        let callee = rest.split_once("return")?.1.split_once('(')?.0;
        (head.split_whitespace().last() == Some(name)).then_some(callee.trim())
    })
}

fn every_macro_that_gcc_sees_is_accounted_for(sample: &Sample) {
    for library in &sample.libraries {
        let mut known: BTreeSet<&str> =
            library.items.iter().filter_map(|item| item["name"].as_str()).collect();
        known.extend(library.of_kind("function").filter_map(|(_, function)| function["symbol"].as_str()));
        let aliases = library.of_kind("function").filter_map(|(_, function)| function["aliases"].as_array());
        known.extend(aliases.flatten().filter_map(|alias| alias.as_str()));
        let missed: Vec<String> =
            library.own_macros().into_iter().filter(|name| !known.contains(&**name)).collect();
        assert!(missed.is_empty(), "{library} misses {missed:?}");
    }
}
