//! NVML's getters, from the bindings of three releases and through `nvml::Device`, against `nvidia-ml-py` on the same GPU.

#![cfg(target_os = "linux")]
#![allow(deprecated)]

mod table;
mod values;

use std::collections::BTreeSet;
use std::process::Command;

use test_support::run;

pub struct Getter {
    wrapper: &'static str,
    /// Whether `nvml::Device` has it as a method.
    is_method: bool,
    /// The arguments in parentheses, or a whole expression where Python spells the call differently.
    python: &'static str,
    /// What is compared of a struct, with spaces between.
    fields: &'static str,
    /// How far a number may move between two calls.
    drift: f64,
    call: fn() -> cybind_cuda::Result<Vec<String>>,
}

/// `values` and then those, `error` and then the status, or `unknown` and then why.
type Answer = Vec<String>;

fn ask_python(getters: &[Getter]) -> Vec<Answer> {
    let requests =
        getters.iter().map(|it| format!("{}|{}|{}", it.wrapper, it.python.replace('\n', " "), it.fields));
    let printed = run(Command::new("python3").args(["-c", include_str!("reference.py")]).args(requests))
        .expect(0)
        .stdout;
    let answers: Vec<Answer> =
        printed.lines().map(|line| line.split('\t').map(str::to_owned).collect()).collect();
    assert_eq!(answers.len(), getters.len(), "{printed}");
    answers
}

fn ask_bindings(getter: &Getter) -> Answer {
    match (getter.call)() {
        Ok(values) => ["values".to_owned()].into_iter().chain(values).collect(),
        Err(error) => {
            vec!["error".to_owned(), error.code().map_or(error.to_string(), |code| code.to_string())]
        }
    }
}

/// Whether `ours` is one of the answers from before and after it, or a number that moves is near them.
fn agrees(ours: &Answer, before: &Answer, after: &Answer, drift: f64) -> bool {
    let is_near = |(ours, (before, after)): (&String, (&String, &String))| match [ours, before, after]
        .map(|it| it.parse::<f64>())
    {
        [Ok(ours), Ok(before), Ok(after)] => {
            (before.min(after) - drift..=before.max(after) + drift).contains(&ours)
        }
        _ => ours == before,
    };
    let are_comparable = ours[0] == "values" && ours.len() == before.len() && ours.len() == after.len();
    ours == before
        || ours == after
        || (drift > 0.0 && are_comparable && ours.iter().zip(before.iter().zip(after)).all(is_near))
}

#[test]
#[ignore = "needs a GPU, and nvidia-ml-py"]
fn gpu_nvml_getters_agree_with_nvidia_ml_py() {
    cybind_cuda::v13_5::nvml::init().unwrap();
    let mut faults: Vec<String> = Vec::new();
    let of_releases = table::by_release().map(|(release, getters)| (release, getters, 100));
    for (release, getters, least) in of_releases.into_iter().chain([("Device", table::by_method(), 120)]) {
        let before = ask_python(&getters);
        let ours: Vec<Answer> = getters.iter().map(ask_bindings).collect();
        let after = ask_python(&getters);

        let (mut agreeing, mut with_values) = (BTreeSet::new(), BTreeSet::new());
        for (getter, (ours, (before, after))) in
            getters.iter().zip(ours.iter().zip(before.iter().zip(&after)))
        {
            let call = format!("{release} {} {}", getter.wrapper, getter.python);
            if before[0] == "unknown" {
                println!("{call}: not compared, as nvidia-ml-py says {}", before[1]);
            } else if agrees(ours, before, after, getter.drift) {
                agreeing.insert(getter.wrapper);
                with_values.extend((ours[0] == "values").then_some(getter.wrapper));
            } else {
                faults.push(format!("{call}: {ours:?}, and in Python {before:?}, then {after:?}"));
            }
        }
        let counts =
            format!("{release}: {} getters agree, {} of them on values", agreeing.len(), with_values.len());
        println!("{counts}; on an error: {:?}", Vec::from_iter(agreeing.difference(&with_values)));
        // A GPU lacks some features, but a run in which most calls fail shows nothing.
        if agreeing.len() < least || with_values.len() < 70 {
            faults.push(counts);
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}
