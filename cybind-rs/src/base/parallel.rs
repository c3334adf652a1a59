//! Works on the items of a list on all cores.

use rayon::prelude::*;

type Job<'a> = Box<dyn FnOnce() + Send + 'a>;

/// What `work` gives for each item, in the order of the items. So the first error among the results is the first
/// item's, and not the fastest thread's.
pub fn map<T: Send, R: Send>(items: impl IntoIterator<Item = T>, work: impl Fn(T) -> R + Sync) -> Vec<R> {
    let (items, work) = (Vec::from_iter(items), &work);
    let (mut results, mut jobs): (Vec<Option<R>>, Vec<Job<'_>>) = (Vec::new(), Vec::new());
    results.resize_with(items.len(), || None);
    for (item, result) in items.into_iter().zip(&mut results) {
        jobs.push(Box::new(move || *result = Some(work(item))));
    }
    run(jobs);
    results.into_iter().map(|result| result.expect("every job has run")).collect()
}

/// What both `first` and `second` give.
pub fn join<A: Send, B: Send>(first: impl FnOnce() -> A + Send, second: impl FnOnce() -> B + Send) -> (A, B) {
    let (mut one, mut other) = (None, None);
    run(vec![Box::new(|| one = Some(first())), Box::new(|| other = Some(second()))]);
    one.zip(other).expect("every job has run")
}

/// This is not generic, because each use of rayon's iterators compiles to a great deal of code.
fn run(jobs: Vec<Job<'_>>) {
    // Jobs differ widely in size, so each may be taken by another thread.
    jobs.into_par_iter().with_max_len(1).for_each(|job| job());
}
