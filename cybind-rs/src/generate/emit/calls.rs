//! The list of the tuples that `functions!` passes as arguments.

use std::collections::BTreeSet;

use quote::{format_ident, quote};

use super::Share;
use super::format::rust_file;
use crate::base::error::Result;
use crate::base::files::Files;
use crate::generate::bind::Module;

const PATH: &str = "src/support/tuples.rs";

pub fn parameter_counts(modules: &[&Module<'_>]) -> BTreeSet<usize> {
    let functions =
        modules.iter().flat_map(|module| &module.functions).filter_map(|binding| binding.function());
    functions.map(|function| function.signature.params.len() + function.added_sizes.len()).collect()
}

pub fn files(shares: &[Share<'_>]) -> Result<Files> {
    let counts: BTreeSet<usize> = shares.iter().flat_map(|share| &share.parameter_counts).copied().collect();
    let tuples = counts.into_iter().map(|count| {
        let types = (1..=count).map(|position| format_ident!("A{position}"));
        quote!(arguments!(#(#types),*);)
    });
    let tokens = quote! {
        //! A tuple of arguments for each number of parameters that some function has.
        #(#tuples)*
    };
    Ok(Files::from([(PATH.to_owned(), rust_file(PATH, tokens)?)]))
}
