//! Entries whose key is a pattern.

use crate::init::run_program;
use crate::roles::built;
use crate::tiny::Tiny;

const HEADER: &str = "
#define TINY_OLD_A 1
#define TINY_OLD_B 2
typedef struct { char label[4]; } tiny_a_info;
typedef struct { char label[4]; } tiny_b_info;
void tiny_get_width(int *value);
void tiny_get_height(int *value);
void tiny_get_scaled(int *value, int factor);
void tiny_add(const int *left, const int *right, long *sum);
void tiny_hidden_one(void);
int tiny_hidden_two(void);
";

const LIBRARY: &str = "
void tiny_get_width(int *value) { *value = 3; }
void tiny_get_height(int *value) { *value += 4; }
void tiny_get_scaled(int *value, int factor) { *value *= factor; }
void tiny_add(const int *left, const int *right, long *sum) { *sum = *left + *right; }
int tiny_hidden_two(void) { return 2; }
";

const RULES: &str = "
[function.'tiny_*']
params.'{left,right}' = 'in'
params.'*a*' = 'out'
types.'long*' = 'out'
safety = 'From the rule.'

[function.'tiny_get_[hs]*']
params.value = 'inout'

[function.'tiny_hidden_*']
sys_only = 'Withheld by a rule.'

[function.tiny_hidden_two]
safe = 'Returns a number.'

[function.tiny_get_height]
params.value = 'out'

[struct.'tiny_?_info']
strings = ['label']

[constant.'TINY_OLD_*']
skip = 'Obsolete.'
";

fn spec(rules: &str) -> String {
    format!(
        "format = 2\n[library]\ntitle = 'Tiny'\nheaders = ['tiny.h']\nprefixes = ['tiny']\n[[library.file]]\nlinux = 'libtiny.so.1'\n{rules}"
    )
}

#[test]
fn an_own_entry_overrides_rules_and_a_later_rule_an_earlier() {
    let project = built(HEADER, &spec(RULES), LIBRARY);
    let main = r#"
        use tiny_bindings::v1_0::tiny;
        let mut scaled = 5;
        tiny::get_scaled(&mut scaled, 2).unwrap();
        let (width, height) = (tiny::get_width().unwrap(), tiny::get_height().unwrap());
        let (sum, two) = (tiny::add(&20, &22).unwrap(), tiny::hidden_two().unwrap());
        println!("{width} {height} {scaled} {sum} {two} {:?}", (tiny_a_info::default().label(), tiny_b_info::default().label()));
    "#;
    run_program(&project, "tiny", main).prints(&[r#"3 4 10 42 2 ("", "")"#]);
    let coverage = project.read("generated/reports/coverage.md");
    let withheld =
        |name: &str, reason: &str| coverage.lines().any(|row| row.contains(name) && row.contains(reason));
    assert!(
        withheld("tiny_hidden_one", "Withheld by a rule.") && withheld("TINY_OLD_B", "Obsolete."),
        "{coverage}"
    );
}

#[test]
fn a_rule_must_match_and_cannot_vouch_for_safety() {
    let project = Tiny::new(HEADER);
    for (rule, complaint) in [
        ("[function.'tiny_set_*']\nsafety = 'x'", "`tiny_set_*` is no function"),
        (
            "[function.'tiny_get_*']\nparams.factor = 'out'",
            "`factor` is no pointer parameter of `tiny_get_*`",
        ),
        ("[function.'tiny_get_*']\ntypes.'long *' = 'out'", "`long *` is no type of a pointer parameter"),
        ("[function.'tiny_get_*']\nparams.value = 'out'\nsafe = 'x'", "a rule cannot have `safe`"),
        ("[function.'tiny_{get']\nsafety = 'x'", "is no function"),
        ("[struct.'*_data']\nskip = 'x'", "is no struct"),
        ("[constant.'TINY_NEW_*']\nskip = 'x'", "is no constant"),
    ] {
        project.write("specs/tiny.toml", spec(rule));
        project.refuses(&mut project.command(&["regenerate"]), &[complaint, "specs/tiny.toml:"]);
    }
}
