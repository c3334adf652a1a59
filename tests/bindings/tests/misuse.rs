//! Programs in `compile_fail/` must fail on just the lines that end in an error code, with that code.

#[test]
fn misuse_does_not_compile() {
    test_support::built::assert_misuse_does_not_compile("cybind_cuda", "tests/bindings/tests/compile_fail");
}
