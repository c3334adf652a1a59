//! How parsed types are passed. The expected values are those of the three ABIs' documents.

use super::parse;
use crate::model::passing::Class::{Integer, Sse, SseUp, X87};
use crate::model::passing::{Abi, Class, Passing};
use crate::model::{Index, Type};

#[test]
fn each_convention_places_a_value_as_its_document_says() {
    let registers = |classes: &[Class]| Passing::Registers(classes.to_vec());
    let floats = |count: u64, size: u64| Passing::Floats { count, size };
    let (one, two, memory) = (|| registers(&[Integer]), || registers(&[Integer; 2]), || Passing::Memory);
    let cases = [
        ("double", [registers(&[Sse]), floats(1, 8), registers(&[Sse])]),
        ("union { double d; }", [registers(&[Sse]), floats(1, 8), one()]),
        ("union { double d; long l; }", [one(), one(), one()]),
        ("union { double d; float f; }", [registers(&[Sse]), one(), one()]),
        ("struct { float f[3]; }", [registers(&[Sse, Sse]), floats(3, 4), memory()]),
        ("struct { float f; int i:3; double d; }", [registers(&[Integer, Sse]), two(), memory()]),
        ("struct { float a, b __attribute__((aligned(8))); }", [registers(&[Sse, Sse]), two(), memory()]),
        ("struct __attribute__((packed)) { char c; int i; }", [memory(), one(), memory()]),
        ("struct { double d[4]; }", [memory(), floats(4, 8), memory()]),
        ("struct { double d[5]; }", [memory(), memory(), memory()]),
        ("struct { float _Complex z; int i; }", [registers(&[Sse, Integer]), two(), memory()]),
        ("struct { long double x; }", [registers(&[X87, X87]), floats(1, 16), one()]),
        ("float __attribute__((vector_size(16)))", [registers(&[Sse, SseUp]), floats(1, 16), memory()]),
    ];
    let typedefs = cases.iter().enumerate().map(|(number, (ty, _))| format!("typedef {ty} t{number};\n"));
    let library = parse(&typedefs.collect::<String>()).unwrap();
    let index = Index::new(&library);
    for (number, (c_type, expected)) in cases.into_iter().enumerate() {
        let ty = Type::Named(format!("t{number}"));
        // The layouts are Linux's, and so is this `long double`.
        let count = if c_type.contains("long double") { 2 } else { 3 };
        for (abi, expected) in
            [Abi::SystemV, Abi::Aarch64, Abi::Windows].into_iter().zip(expected).take(count)
        {
            assert_eq!(index.passing(&ty, abi), Some(expected), "{c_type} under {abi:?}");
        }
    }
}
