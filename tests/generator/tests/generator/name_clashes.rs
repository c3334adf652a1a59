//! C names that the generated code also has a use for.

use crate::init::run_program;
use crate::roles::{HEADER, LIBRARY, SPEC, built};

/// An enum is a tuple struct, and Rust lets no variable have the name of one.
#[test]
#[ignore = "is slow"]
fn an_enum_may_have_the_name_of_a_variable_of_the_generated_code() {
    let names = [
        "bits",
        "byte",
        "cause",
        "check",
        "count",
        "error",
        "formatter",
        "other",
        "returned",
        "sizing",
        "state",
        "value",
        "values",
    ];
    let enums: String = names.iter().map(|name| format!("typedef enum {{ A_{name} }} {name};\n")).collect();
    let header = format!(
        "{HEADER}{enums}void tiny_all({});
        struct tiny_bits {{ unsigned low : 3; value kind : 2; int count; int items[4]; }};\n",
        names.join(", ")
    );
    let spec = format!("{SPEC}[struct.tiny_bits]\ncounted.items = \"count\"\n");
    let [header, spec, library] = [&header, &spec, LIBRARY].map(|text| text.replace("tiny_status", "status"));
    let main = r#"
        use tiny_bindings::v1_0::tiny;
        assert_eq!((tiny::grow().unwrap().len(), tiny::poll(1).unwrap()), (200, false));
        assert_eq!(tiny::add(&[1, 2], None).unwrap(), [1, 2]);
        let mut record = tiny_bits::default();
        record.set_kind(value(2));
        println!("{:?} {:?} {:?}", record.kind(), other(0) | other(0), status(1));
    "#;
    run_program(&built(&header, &spec, &library), "tiny", main).prints(&["value(2) A_other TINY_BAD"]);
}

/// A wrapper shares a file with the `sys` function that it calls, and with the types of both.
#[test]
#[ignore = "is slow"]
fn a_wrapper_or_a_parameter_may_have_the_name_of_a_c_item() {
    let functions = [
        ("int plain(int plain)", "return plain + 1;"),
        ("mode tiny_mode(void)", "return FAST;"),
        ("tiny_status tiny_unavailable(int check)", "return check;"),
        (
            "tiny_status sizing(int *items, size_t *count)",
            "if (items) *items = 7; *count = 1; return TINY_OK;",
        ),
    ];
    let declared: String = functions.iter().map(|(prototype, _)| format!("{prototype};\n")).collect();
    let defined: String =
        functions.iter().map(|(prototype, body)| format!("{prototype} {{ {body} }}\n")).collect();
    let header = format!("{HEADER}typedef enum {{ SLOW, FAST }} mode;\n{declared}");
    let spec = format!("{SPEC}[function.sizing]\nparams.items = 'fetch[count]'\n");
    let main = r#"
        use tiny_bindings::v1_0::tiny;
        println!("{} {} {:?} {:?}", plain(1), tiny::plain(2).unwrap(), tiny::mode().unwrap(), tiny::sizing().unwrap());
        println!("{}", tiny::unavailable(1).unwrap_err());
    "#;
    run_program(&built(&header, &spec, &format!("{LIBRARY}{defined}")), "tiny", main)
        .prints(&["2 3 FAST [7]", "tiny_unavailable failed with TINY_BAD"]);
}

#[test]
#[ignore = "is slow"]
fn a_c_function_may_be_called_check() {
    let header = format!("{HEADER}tiny_status check(int code);\n");
    let library = format!("{LIBRARY}tiny_status check(int code) {{ return code; }}\n");
    let spec = format!("{SPEC}[function.check]\nrename = 'verify'\n");
    let main = r#"println!("{:?}, {}", check(0), tiny_bindings::v1_0::tiny::verify(1).unwrap_err());"#;
    run_program(&built(&header, &spec, &library), "tiny", main)
        .prints(&["TINY_OK, check failed with TINY_BAD"]);
}

#[test]
fn a_wrapper_cannot_take_the_place_of_load_from() {
    let project = crate::tiny::Tiny::new("int load_from(int place);\n");
    project.refuses(&mut project.command(&["regenerate"]), &["both need the name `load_from`", "`rename`"]);
}
