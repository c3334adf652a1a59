//! The constants that tell the loader how to adapt one argument.

use proc_macro2::TokenStream;
use quote::quote;

use super::optional;
use crate::compat::calls::{Batches, OlderVersions, Renumbering, Translation};
use crate::generate::emit::format::number;

pub fn translation(plan: &Translation) -> TokenStream {
    let (size, scratch) = (number(plan.size), optional(plan.scratch.map(layout)));
    let shared = plan.shared.iter().map(|&(ours, theirs, length)| {
        let [ours, theirs, length] = [ours, theirs, length].map(number);
        quote!(Shared { ours: #ours, theirs: #theirs, length: #length })
    });
    let absent = plan.absent.iter().map(|&(ours, length, value)| {
        let (ours, length, value) = (number(ours), number(length), number(value));
        quote!(Absent { ours: #ours, length: #length, value: #value })
    });
    quote!(Translation { size: #size, scratch: #scratch, shared: &[#(#shared),*], absent: &[#(#absent),*] })
}

pub fn renumbering(plan: &Renumbering) -> TokenStream {
    let (layout, [id, status]) = (layout(plan.layout), [plan.id_offset, plan.status_offset].map(number));
    let [success, refusal] = [plan.success, plan.refusal].map(number);
    let changes = plan.changes.iter().map(|(ids, first)| {
        let (start, end, first) = (number(*ids.start()), number(*ids.end()), optional(first.map(number)));
        quote!((#start..=#end, #first))
    });
    quote!(Renumbering {
        layout: #layout,
        id_offset: #id,
        status_offset: #status,
        success: #success,
        refusal: #refusal,
        changes: &[#(#changes),*],
    })
}

pub fn batches(plan: &Batches) -> TokenStream {
    let [count, array, entry, capacity, per_call] =
        [plan.count_offset, plan.array_offset, plan.entry_size, plan.capacity, plan.per_call].map(number);
    let (scratch, [success, too_many]) = (layout(plan.scratch), [plan.success, plan.too_many].map(number));
    quote!(Batches {
        count_offset: #count,
        array_offset: #array,
        entry_size: #entry,
        capacity: #capacity,
        per_call: #per_call,
        scratch: #scratch,
        success: #success,
        too_many: #too_many,
    })
}

pub fn older_versions(plan: &OlderVersions) -> TokenStream {
    let (offset, current, wrong) =
        (number(plan.version_offset), number(plan.current), number(plan.wrong_version));
    let is_output = plan.is_output;
    let older = plan.older.iter().map(|(version, plan)| {
        let (version, plan) = (number(*version), translation(plan));
        quote!((#version, #plan))
    });
    quote!(OlderVersions {
        version_offset: #offset,
        current: #current,
        wrong_version: #wrong,
        is_output: #is_output,
        older: &[#(#older),*],
    })
}

fn layout((size, align): (u64, u64)) -> TokenStream {
    let (size, align) = (number(size), number(align));
    quote!((#size, #align))
}
