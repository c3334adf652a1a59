//! A child that is forked while other threads search.

use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;

use crate::{EXACT, bare, loaded_path, real, set};

#[test]
fn a_child_forked_during_failing_searches_can_load() {
    let real = real();
    // With a variable, each call searches. Without, most repeat the last failure.
    for named in ["", "files/absent.so"] {
        bare().env(EXACT, named).run(|_| {
            let is_over = AtomicBool::new(false);
            let retry = || {
                while !is_over.load(Ordering::Relaxed) {
                    loaded_path().unwrap_err();
                }
            };
            let child = || {
                let failed = loaded_path().is_err();
                set(EXACT, &real);
                failed && loaded_path().is_ok()
            };
            loaded_path().unwrap_err();
            let failure = thread::scope(|scope| {
                (0..3).for_each(|_| _ = scope.spawn(retry));
                let failure = (0..100).map(|_| status_of_fork(child)).find(|status| *status != 0);
                is_over.store(true, Ordering::Relaxed);
                failure
            });
            assert_eq!(failure, None, "{} is a hang", libc::SIGALRM);
        });
    }
}

fn status_of_fork(succeeds: impl FnOnce() -> bool) -> i32 {
    let mut status = -1;
    unsafe {
        let child = libc::fork();
        if child == 0 {
            libc::alarm(20);
            libc::_exit(i32::from(!succeeds()));
        }
        assert_eq!(libc::waitpid(child, &mut status, 0), child);
    }
    status
}
