//! Random histories of a toy library, with its C code for each release and a Rust program that calls it.
//!
//! Each field and enumerator has a number that never changes. The library works with those numbers, so the program
//! can tell a right answer from a wrong one without the generator's help.

use std::fmt::Write;

use proptest::strategy::{Strategy, ValueTree};
use proptest::test_runner::TestRunner;

pub const RELEASES: usize = 5;
const WORDS: [&str; 12] =
    ["ASH", "BEECH", "CEDAR", "ELM", "FIR", "HAZEL", "LARCH", "MAPLE", "OAK", "PINE", "ROWAN", "YEW"];
const TYPES: [&str; 4] = ["short", "int", "long long", "double"];

#[derive(Clone, Default)]
struct Version {
    /// The number and the C type of each field.
    fields: Vec<(usize, &'static str)>,
    /// How many `int`s follow the fields as reserved space.
    reserved: usize,
    /// The numbers of the enumerators, in their order.
    enumerators: Vec<usize>,
    has_second_argument: bool,
    /// Whether the release has the function that doubles a number.
    has_double: bool,
}

/// One struct, one enum, and the functions that take them.
pub struct Family {
    name: String,
    versions: Vec<Version>,
}

impl Family {
    pub fn random(name: String, runner: &mut TestRunner) -> Self {
        let mut below = |end: usize| (0..end).new_tree(runner).unwrap().current();
        let fields = (0..3).map(|number| (number, TYPES[below(4)])).collect();
        let mut version = Version {
            fields,
            reserved: below(2) * 3,
            enumerators: vec![0, 1, 2],
            has_double: true,
            ..Version::default()
        };
        // A field that goes while another of its type comes counts as renamed, so a struct does only one of these.
        let grows = below(3) > 0;
        let mut versions = vec![version.clone()];
        for new in 3..RELEASES + 2 {
            let (field, enumerator) = (below(version.fields.len()), below(version.enumerators.len()));
            match below(16) {
                0..=2 if grows && version.reserved > 0 => {
                    version.fields.push((new, "int"));
                    version.reserved -= 1;
                }
                0..=2 if grows => version.fields.push((new, TYPES[below(4)])),
                3 if grows => version.fields.insert(field, (new, TYPES[below(4)])),
                0..=3 if version.fields.len() > 1 => _ = version.fields.remove(field),
                4 => version.fields.swap(0, field),
                5 => version.fields[field].1 = TYPES[below(4)],
                6 => version.has_second_argument ^= true,
                7 => version.has_double ^= true,
                _ => {}
            }
            match below(8) {
                0 => version.enumerators.push(new),
                1 => version.enumerators.insert(enumerator, new),
                2 => version.enumerators.swap(0, enumerator),
                3 if version.enumerators.len() > 1 => _ = version.enumerators.remove(enumerator),
                _ => {}
            }
            versions.push(version.clone());
        }
        Self { name, versions }
    }

    fn enumerator(&self, number: usize) -> String {
        format!("{}_{}", self.name.to_uppercase(), WORDS[number])
    }

    /// The header and the C code of one release.
    pub fn c_code(&self, release: usize) -> (String, String) {
        let (name, version) = (&self.name, &self.versions[release]);
        let each_field = |spell: &dyn Fn(usize, &str) -> String| {
            String::from_iter(version.fields.iter().map(|(number, ty)| spell(*number, ty)))
        };
        let each_enumerator = |spell: &dyn Fn(usize, String) -> String| {
            String::from_iter(version.enumerators.iter().map(|it| spell(*it, self.enumerator(*it))))
        };
        let (reserve, scribble) = match version.reserved {
            0 => Default::default(),
            // The first two releases may look alike, so they leave reserved space at zero, as vendors promise.
            count if release < 2 => (format!("int reserved[{count}];"), ""),
            count => {
                (format!("int reserved[{count}];"), "memset(out->reserved, 0x55, sizeof out->reserved);")
            }
        };
        let mut header = format!(
            "struct {name}_data {{ {}{reserve} }};\nenum {name}_mode {{ {} }};\nstruct {name}_choice {{ long long before; enum {name}_mode mode; }};\n",
            each_field(&|number, ty| format!("{ty} {}; ", WORDS[number].to_lowercase())),
            each_enumerator(&|_, name| format!("{name}, ")),
        );
        let sum = each_field(&|number, _| {
            format!(" + (long long)in->{} * {}", WORDS[number].to_lowercase(), 1 << (3 * number))
        });
        let fill = each_field(&|number, _| {
            format!("out->{} = {} + nth; ", WORDS[number].to_lowercase(), 10 * (number + 1))
        });
        let identify = |value: &str| {
            each_enumerator(&|number, name| {
                format!("if ({value} == {name}) {{ *number = {number}; return FINE; }} ")
            })
        };
        let look_up = each_enumerator(&|number, name| {
            format!("if (number == {number}) {{ *mode = {name}; return FINE; }} ")
        });
        let second = if version.has_second_argument { "int unused, " } else { "" };
        let functions = [
            (
                format!("status {name}_sum(const struct {name}_data *in, long long *total)"),
                format!("*total = 0{sum}; return FINE;"),
            ),
            (
                format!("status {name}_get(struct {name}_data *out)"),
                format!("int nth = 0; {fill}{scribble} return FINE;"),
            ),
            (
                format!("status {name}_list(struct {name}_data *all, int count)"),
                format!(
                    "for (int nth = 0; nth < count; nth++) {{ struct {name}_data *out = all + nth; {fill}{scribble} }} return FINE;"
                ),
            ),
            (
                format!("status {name}_run(enum {name}_mode given, int *number)"),
                identify("given") + "return UNKNOWN;",
            ),
            (
                format!("status {name}_choose(const struct {name}_choice *in, int *number)"),
                identify("in->mode") + "return UNKNOWN;",
            ),
            (
                format!("status {name}_tell(int number, enum {name}_mode *mode)"),
                look_up + "*mode = -1; return FINE;",
            ),
            (
                format!("status {name}_echo(enum {name}_mode *mode, const enum {name}_mode *in)"),
                "*mode = *in; return FINE;".to_owned(),
            ),
            (
                format!("status {name}_double({second}int value, int *number)"),
                "*number = 2 * value; return FINE;".to_owned(),
            ),
        ];
        let mut code = String::new();
        for (prototype, body) in &functions[..7 + usize::from(version.has_double)] {
            writeln!(header, "{prototype};").unwrap();
            writeln!(code, "{prototype} {{ {body} }}").unwrap();
        }
        (header, code)
    }

    /// Statements that make each call of the release `own` through the module `api`, which is in scope. They use
    /// `loaded`, the position of the library's release.
    pub fn rust_code(&self, own: usize) -> String {
        let (name, version) = (&self.name, &self.versions[own]);
        let in_library = |has: &dyn Fn(&Version) -> bool| {
            format!("{:?}[loaded]", Vec::from_iter(self.versions.iter().map(has)))
        };
        let has_field =
            |number: usize| in_library(&|other| other.fields.iter().any(|field| field.0 == number));
        let mut code = String::new();
        // The first call sets every field, and the second only those that the library has.
        for (case, is_set) in [("all", "true"), ("known", "false")] {
            let sets = version.fields.iter().map(|(number, _)| {
                let (field, weight) = (WORDS[*number].to_lowercase(), 1i64 << (3 * number));
                format!(
                    "if {is_set} || {} {{ data.{field} = 5 as _; expected += 5 * {weight}; }} ",
                    has_field(*number)
                )
            });
            let sets = String::from_iter(sets);
            writeln!(code, "let (mut data, mut expected) = (api::sys::{name}_data::default(), 0i64); {sets}")
                .unwrap();
            writeln!(
                code,
                "show(\"{name}_sum {case}\", api::{name}_sum(&data).map(|total| total == expected));"
            )
            .unwrap();
        }
        let checks = version.fields.iter().map(|(number, _)| {
            format!(
                " && data.{} as f64 == if {} {{ {}.0 + nth }} else {{ 0.0 }}",
                WORDS[*number].to_lowercase(),
                has_field(*number),
                10 * (number + 1)
            )
        });
        writeln!(
            code,
            "let is_right = |data: &api::sys::{name}_data, nth: f64| true{};",
            String::from_iter(checks)
        )
        .unwrap();
        writeln!(code, "show(\"{name}_get known\", api::{name}_get().map(|data| is_right(&data, 0.0)));")
            .unwrap();
        writeln!(code, "show(\"{name}_list known\", api::{name}_list(3).map(|all| (0..3).all(|nth| is_right(&all[nth], nth as f64))));").unwrap();

        let constants = String::from_iter(
            version.enumerators.iter().map(|it| format!("({it}, api::sys::{}), ", self.enumerator(*it))),
        );
        let theirs =
            String::from_iter(self.versions.iter().map(|other| format!("&{:?}[..], ", other.enumerators)));
        writeln!(code, "let (ours, theirs) = ([{constants}], [{theirs}][loaded]);").unwrap();
        writeln!(
            code,
            "for (number, mode) in ours {{
                let case = if theirs.contains(&number) {{ \"known\" }} else {{ \"all\" }};
                show(&format!(\"{name}_run {{case}}\"), api::{name}_run(mode).map(|answer| answer == number));
                let choice = api::sys::{name}_choice {{ before: 1, mode }};
                show(&format!(\"{name}_choose {{case}}\"), api::{name}_choose(&choice).map(|answer| answer == number && choice.mode == mode));
                let mut both = mode;
                _ = api::sys::{name}_echo(&raw mut both, &raw const both);
                show(&format!(\"{name}_echo {{case}}\"), api::{name}_echo(&mode).map(|answer| [answer, both] == [mode; 2]));
            }}
            show(\"{name}_tell known\", api::{name}_tell(-1).map(|mode| mode.0 == -1));
            for &number in theirs {{
                let is_right = |mode| ours.iter().all(|&(own, constant)| (own == number) == (constant == mode));
                show(\"{name}_tell known\", api::{name}_tell(number).map(is_right));
            }}"
        )
        .unwrap();
        if !version.has_double {
            return code;
        }
        let second = if version.has_second_argument { "1, " } else { "" };
        writeln!(
            code,
            "show(\"{name}_double known\", api::{name}_double({second}21).map(|answer| answer == 42));"
        )
        .unwrap();
        code
    }

    pub fn declares(&self, function: &str, release: usize) -> bool {
        self.versions[release].has_double || !function.ends_with("_double")
    }
}
