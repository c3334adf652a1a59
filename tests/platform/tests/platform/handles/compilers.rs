//! Compiling and linking safely, in the right order of calls and in every wrong one.

#![deny(unsafe_code)]

use std::ffi::CStr;
use std::sync::Mutex;
use std::thread;

use cybind_cuda::nvfatbin::Fatbin;
use cybind_cuda::nvjitlink::{Input, Linker, link};
use cybind_cuda::{Result, nvrtc, nvvm};
use test_support::wheels::in_venv;

use super::samples::Sample;
use super::sweep::assert_none_crashes;
use crate::holds;
use crate::nvjitlink::{CALLEE, CALLER};

fn compiled(source: &CStr, options: &[&CStr]) -> nvrtc::Program {
    let mut program = nvrtc::Program::new(source, None, &[], &[]).unwrap();
    program.compile(options).unwrap();
    program
}

#[allow(unsafe_code)]
fn add_module(program: &mut nvvm::Program, is_lazy: bool) -> Result<()> {
    let add = if is_lazy { nvvm::Program::lazy_add_module } else { nvvm::Program::add_module };
    unsafe { add(program, crate::nvvm::MODULE.as_bytes(), None) }
}

#[test]
#[ignore = "needs a whole toolkit's wheels"]
fn a_kernel_is_compiled_linked_and_packed() {
    in_venv("nvjitlink", "13.5", || {
        let forms: [(&[&CStr], &[&CStr]); 3] = [
            (&[c"-arch=compute_80", c"-dlto"], &[c"-arch=sm_80", c"-lto"]),
            (&[c"-arch=sm_80", c"-rdc=true"], &[c"-arch=sm_80"]),
            (&[c"-arch=compute_80", c"-rdc=true"], &[c"-arch=sm_80"]),
        ];
        for (compiling, linking) in forms {
            let (caller, callee) = (compiled(CALLER, compiling), compiled(CALLEE, compiling));
            let inputs = [&caller, &callee].map(|program| Input::program(program).unwrap());
            let cubin = link(linking, &inputs).unwrap().code;
            assert!(cubin.starts_with(b"\x7fELF") && holds(&cubin, b".text.ask"));
            let error = link(linking, &inputs[..1]).unwrap_err().to_string();
            assert!(error.contains("answer"), "{error}");

            let error = compiled(CALLEE, compiling).compile(&[]).unwrap_err().to_string();
            assert!(error.contains("already compiled"), "{error}");

            let mut fatbin = Fatbin::new(&[]).unwrap();
            fatbin.add_program(&callee, c"80", c"callee").unwrap();
            assert!(fatbin.to_bytes().unwrap().starts_with(&[0x50, 0xED, 0x55, 0xBA]));
        }

        let mut retried = nvrtc::Program::sample().unwrap();
        assert!(retried.compile(&[c"-bogus"]).is_err());
        retried.compile(&[]).unwrap();

        let mut program = nvvm::Program::new().unwrap();
        add_module(&mut program, false).unwrap();
        program.compile(&[c"-arch=compute_80"]).unwrap();
        assert!(holds(&program.compiled_result().unwrap(), b"12321"));
    });
}

type Step<'a, T> = &'a (dyn Fn(&mut T) -> Result<()> + Sync);

/// Runs every sequence of three steps on a new object, and reads all of the object after each step.
/// The second step runs on another thread.
fn in_every_order<T: Send>(
    name: &str,
    new: impl Fn() -> Result<T>,
    steps: &[Step<'_, T>],
    read: impl Fn(&T),
) {
    let count = steps.len();
    let orders =
        Vec::from_iter((0..count.pow(3)).map(|it| [it / count / count, it / count % count, it % count]));
    let names = Vec::from_iter(orders.iter().map(|order| format!("the steps {order:?} of {name}")));
    assert_none_crashes(&names, |position, note| {
        let mut object = new().unwrap();
        note(&"the first reads");
        read(&object);
        for (nth, step) in orders[position].into_iter().enumerate() {
            note(&("step", nth));
            let mut run = || drop(steps[step](&mut object));
            if nth == 1 {
                thread::scope(|scope| scope.spawn(run).join().unwrap())
            } else {
                run()
            }
            note(&("the reads after step", nth));
            read(&object);
        }
        note(&"the drop");
    });
}

#[test]
#[ignore = "needs a whole toolkit's wheels"]
fn no_order_of_calls_crashes_a_compiler() {
    in_venv("nvrtc", "13.5", || {
        let steps: [Step<'_, nvrtc::Program>; 4] = [
            &|it| it.compile(&[c"-arch=compute_80"]),
            &|it| it.compile(&[c"-bogus"]),
            &|it| it.add_name_expression(c"answer"),
            &|it| it.add_name_expression(c"&nothing<"),
        ];
        in_every_order("NVRTC", nvrtc::Program::sample, &steps, |it| {
            let _ = (it.ptx(), it.cubin(), it.ltoir(), it.optix_ir(), it.tile_ir(), it.log());
            let _ = (it.lowered_name(c"answer"), it.pch_create_status(), it.pch_heap_size_required());
        });
    });
    in_venv("nvjitlink", "13.5", || {
        let ptx = compiled(CALLEE, &[c"-arch=compute_80", c"-rdc=true"]).ptx().unwrap();
        let lto = compiled(CALLER, &[c"-arch=compute_80", c"-dlto"]);
        let inputs = [Input::ptx(&ptx), Input::ptx(c"\x7fELF nonsense"), Input::program(&lto).unwrap()];
        let lto = Mutex::new(lto);
        // Each step adds an input, and two threads then link all that there are. Two linkers also come and go on this thread, in both orders.
        let step = |input: usize| {
            let inputs = &inputs;
            move |taken: &mut Vec<Input>| {
                taken.push(inputs[input].clone());
                Ok(())
            }
        };
        in_every_order(
            "nvJitLink",
            || Ok(Vec::new()),
            &[&step(0), &step(1), &step(2)],
            |taken| {
                let mut idle = vec![Linker::sample().unwrap(), Linker::sample().unwrap()];
                thread::scope(|scope| {
                    scope.spawn(|| link(&[c"-arch=sm_80"], taken));
                    let _ = link(&[c"-arch=sm_80", c"-lto"], taken);
                });
                idle.remove(taken.len() % 2);
                let _ = (idle[0].linked_cubin(), idle[0].linked_ptx(), idle[0].linked_ltoir());
                let _ = (idle[0].error_log(), idle[0].info_log());
            },
        );
        let steps: [Step<'_, Fatbin>; 5] = [
            &|it| it.add_ptx(&ptx, c"80", c"", c""),
            &|it| it.add_ptx(c"", c"80", c"", c""),
            &|it| it.add_ptx(c".version", c"4294967297", c"x", c"-x"),
            &|it| it.add_program(&lto.lock().unwrap(), c"80", c"x"),
            &|it| it.add_program(&lto.lock().unwrap(), c"", c""),
        ];
        in_every_order("nvFatbin", Fatbin::sample, &steps, |it| drop(it.to_bytes()));
    });
    in_venv("nvvm", "13.5", || {
        let steps: [Step<'_, nvvm::Program>; 4] =
            [&|it| add_module(it, false), &|it| add_module(it, true), &|it| it.verify(&[]), &|it| {
                it.compile(&[])
            }];
        in_every_order("libNVVM", nvvm::Program::new, &steps, |it| drop((it.compiled_result(), it.log())));
    });
}
