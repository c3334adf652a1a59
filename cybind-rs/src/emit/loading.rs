//! A library's `loading.rs`: what the loader needs to find it and to guard against its other releases.
//!
//! The file compiles whichever releases are enabled, so it names none of their types.

use proc_macro2::{Ident, Literal, TokenStream};
use quote::{format_ident, quote};

use super::scope::primitive_type;
use crate::model::PerTarget;
use crate::release::Release;
use crate::skew::{Action, FileTables, Guard, Plain, PlainSignature, Probe, RecordFields, Translation};
use crate::spec::{LibrarySpec, Specs};

pub fn tokens(specs: &Specs, spec: &LibrarySpec, files: &[FileTables]) -> TokenStream {
    let search = &specs.project.search;
    let (homes, wheels, linux, windows) = (&search.homes, &search.wheels, &search.linux, &search.windows);
    let folders = per_platform(quote!(&[#(#linux),*]), quote!(&[#(#windows),*]));
    let libraries = files.iter().map(|tables| library(specs, spec, tables));
    quote! {
        //! How to find the library, and what to do when it is of another release than its caller.

        use crate::loader;

        static SEARCH: loader::Search =
            loader::Search { homes: &[#(#homes),*], wheels: &[#(#wheels),*], folders: #folders };

        #(#libraries)*
    }
}

/// `LIBZ_SO_1` for `libz.so.1`.
pub fn static_name(linux_file: &str) -> Ident {
    let name = shout(linux_file);
    let starts_well = name.starts_with(|first: char| first.is_ascii_alphabetic());
    format_ident!("{}{name}", if starts_well { "" } else { "FILE_" })
}

fn shout(text: &str) -> String {
    text.to_ascii_uppercase().replace(|character: char| !character.is_ascii_alphanumeric(), "_")
}

fn per_platform(linux: TokenStream, windows: TokenStream) -> TokenStream {
    if linux.to_string() == windows.to_string() {
        linux
    } else {
        quote!(if cfg!(windows) { #windows } else { #linux })
    }
}

fn optional(value: Option<impl quote::ToTokens>) -> TokenStream {
    value.map_or_else(|| quote!(None), |value| quote!(Some(#value)))
}

/// What the loader's `Words` reads.
fn words(words: impl IntoIterator<Item = impl ToString>) -> String {
    words.into_iter().map(|word| word.to_string()).collect::<Vec<_>>().join(" ")
}

fn library(specs: &Specs, spec: &LibrarySpec, tables: &FileTables) -> TokenStream {
    let (name, product, linux) = (&spec.name, specs.product(spec), &tables.file.linux);
    let windows = tables.file.windows.as_ref().unwrap_or(linux);
    let file = per_platform(quote!(#linux), quote!(#windows));

    let own_major = own_major(spec, tables);
    let variables = own_major.map(|major| format!("{major}_")).into_iter().chain([String::new()]);
    let variables = words(variables.map(|major| format!("CYBIND_{}_{major}PATH", shout(name))));
    let major = optional(own_major.and(reported_major(tables)).map(Literal::u32_unsuffixed));

    let releases = tables.releases.iter().map(|(release, version)| {
        let (release, version) = (release.to_string(), version.as_deref().unwrap_or("unknown"));
        quote!((#release, #version))
    });
    let scale = spec.about.version.as_ref().map_or(&[][..], |version| &version.scale);
    let probe = optional(tables.probe.as_ref().map(|found| probe(found, scale)));
    let mut adapters = Vec::new();
    let guards: Vec<TokenStream> = tables.guards.iter().map(|rules| guard(rules, &mut adapters)).collect();
    let records = tables.records.iter().map(record);
    let library = static_name(linux);
    quote! {
        pub(crate) static #library: loader::Library = loader::Library::new(loader::Description {
            name: #name,
            product: #product,
            file: #file,
            variables: #variables,
            search: &SEARCH,
            probe: #probe,
            major: #major,
            releases: &[#(#releases),*],
            guards: &[#(#guards),*],
            records: &[#(#records),*],
        });

        #(#adapters)*
    }
}

/// The major of the file's releases, if the spec gives other majors other files.
fn own_major(spec: &LibrarySpec, tables: &FileTables) -> Option<u32> {
    let (first, last) = (tables.releases.first()?.0, tables.releases.last()?.0);
    let next = spec.file(Release { major: last.major.checked_add(1)?, minor: 0, patch: None });
    (first.major == last.major && next.is_some_and(|next| next.linux != tables.file.linux))
        .then_some(last.major)
}

fn reported_major(tables: &FileTables) -> Option<u32> {
    let mut majors =
        tables.releases.iter().map(|(_, version)| version.as_ref()?.split('.').next()?.parse().ok());
    let first = majors.next()??;
    majors.all(|major| major == Some(first)).then_some(first)
}

fn probe(probe: &Probe, scale: &[u32]) -> TokenStream {
    let scale = scale.iter().copied().map(Literal::u32_unsuffixed);
    let scale = quote!(&[#(#scale),*]);
    match probe {
        Probe::Number { symbol } => quote!(loader::Probe::Number { symbol: #symbol, scale: #scale }),
        Probe::Text { symbol } => quote!(loader::Probe::Text { symbol: #symbol }),
        Probe::Stores { symbol, signature, success } => {
            let Spelled { structs, params, returns } = Spelled::new(signature);
            let call =
                quote!(unsafe { std::mem::transmute::<*mut c_void, Function>(function)(version.cast()) });
            let verdict = match success {
                Some((field, value)) => {
                    let field = field.map(syn::Index::from).into_iter();
                    let value = Literal::i64_unsuffixed(*value);
                    quote!(let status = #call; status #(.#field)* == #value)
                }
                None => quote!(#call; true),
            };
            quote!(loader::Probe::Stores {
                symbol: #symbol,
                scale: #scale,
                call: {
                    use std::ffi::*;
                    #(#structs)*
                    type Function = unsafe extern "C" fn(#(#params),*) #returns;
                    unsafe fn call(function: *mut c_void, version: *mut c_int) -> bool { #verdict }
                    call
                },
            })
        }
    }
}

fn guard(guard: &Guard, adapters: &mut Vec<TokenStream>) -> TokenStream {
    let Guard { symbol, bindings, writes, cases } = guard;
    let cases = cases.iter().map(|(loaded, action)| {
        let action = match action {
            Action::Refuse(difference) => quote!(loader::Action::Refuse(#difference)),
            Action::Adapt { signature, outputs } => {
                let first =
                    |releases: &[Release]| releases.first().map(|first| first.module()).unwrap_or_default();
                let module = format_ident!("{symbol}_{}_on_{}", first(bindings), first(loaded));
                adapters.push(adapter(&module, signature, outputs));
                quote!(loader::Action::Adapt(&#module::ADAPTER))
            }
        };
        let loaded = words(loaded);
        quote!((#loaded, #action))
    });
    let (bindings, writes) = (words(bindings), optional(writes.as_ref()));
    quote!(loader::Guard { symbol: #symbol, bindings: #bindings, writes: #writes, cases: &[#(#cases),*] })
}

fn adapter(
    module: &Ident,
    signature: &PlainSignature,
    outputs: &[(usize, PerTarget<Translation>)],
) -> TokenStream {
    let Spelled { structs, params, returns } = Spelled::new(signature);
    let argument = |position: usize| format_ident!("argument_{position}");
    let arguments: Vec<Ident> = (0..params.len()).map(argument).collect();
    let mut passed: Vec<TokenStream> = arguments.iter().map(|argument| quote!(#argument)).collect();
    let (mut tables, mut loans) = (Vec::new(), Vec::new());
    for (position, plan) in outputs {
        let (argument, table) = (argument(*position), format_ident!("ARGUMENT_{position}"));
        let plan = match plan {
            PerTarget::Same(plan) => translation(plan),
            PerTarget::Split { linux, windows } => per_platform(translation(linux), translation(windows)),
        };
        tables.push(quote!(const #table: Translation = #plan;));
        loans.push(quote!(let #argument = #table.lend(#argument);));
        passed[*position] = quote!(#argument.theirs);
    }
    quote! {
        #[allow(non_snake_case, clippy::too_many_arguments)]
        mod #module {
            use std::ffi::*;

            use crate::loader::{Adapter, Translation};

            pub static ADAPTER: Adapter = Adapter::new(adapt as *const c_void);
            #(#tables)*
            #(#structs)*
            type Function = unsafe extern "C" fn(#(#params),*) #returns;

            unsafe extern "C" fn adapt(#(#arguments: #params),*) #returns {
                unsafe {
                    #(#loans)*
                    std::mem::transmute::<*mut c_void, Function>(ADAPTER.target())(#(#passed),*)
                }
            }
        }
    }
}

fn translation(plan: &Translation) -> TokenStream {
    let number = |number: &u64| Literal::u64_unsuffixed(*number);
    let scratch = optional(plan.scratch.map(|(size, align)| {
        let (size, align) = (number(&size), number(&align));
        quote!((#size, #align))
    }));
    let shared = plan.shared.iter().map(|(ours, theirs, length)| {
        let run = [ours, theirs, length].map(number);
        quote!((#(#run),*))
    });
    let absent = plan.absent.iter().map(|(offset, length, value)| {
        let run = [number(offset), number(length), Literal::i64_unsuffixed(*value)];
        quote!((#(#run),*))
    });
    quote!(Translation { scratch: #scratch, shared: &[#(#shared),*], absent: &[#(#absent),*] })
}

fn record(record: &RecordFields) -> TokenStream {
    let names = words(&record.names);
    let groups = record.fields.iter().map(|(releases, fields)| {
        let (releases, fields) = (words(releases), words(fields));
        quote!((#releases, #fields))
    });
    quote!(loader::Record { names: #names, fields: &[#(#groups),*] })
}

/// A signature in Rust, with definitions of the structs that it passes by value.
#[derive(Default)]
struct Spelled {
    structs: Vec<TokenStream>,
    params: Vec<TokenStream>,
    /// With its arrow.
    returns: TokenStream,
}

impl Spelled {
    fn new(signature: &PlainSignature) -> Self {
        let mut spelled = Self::default();
        spelled.params = signature.params.iter().map(|param| spelled.spell(param)).collect();
        if let Some(returns) = &signature.returns {
            let returns = spelled.spell(returns);
            spelled.returns = quote!(-> #returns);
        }
        spelled
    }

    fn spell(&mut self, plain: &Plain) -> TokenStream {
        match plain {
            Plain::Primitive(primitive) => primitive_type(*primitive),
            Plain::Pointer => quote!(*mut c_void),
            Plain::Array(of, length) => {
                let (of, length) = (self.spell(of), Literal::u64_unsuffixed(*length));
                quote!([#of; #length])
            }
            Plain::Struct(fields) => {
                let fields: Vec<TokenStream> = fields.iter().map(|field| self.spell(field)).collect();
                let name = format_ident!("ByValue{}", self.structs.len());
                self.structs.push(quote!(#[repr(C)] struct #name(#(#fields),*);));
                quote!(#name)
            }
        }
    }
}
