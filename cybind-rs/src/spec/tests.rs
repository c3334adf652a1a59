use std::collections::BTreeMap;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::{Access, Capacity, Role, Specs};

const PROJECT: &str = include_str!("../../specs/project.toml");
const CUFILE: &str = include_str!("../../specs/cufile.toml");

fn load(library: &str) -> crate::base::error::Result<Specs> {
    let files = [("project.toml", PROJECT), ("cufile.toml", library)];
    Specs::from_files(BTreeMap::from(files.map(|(name, text)| (name.to_owned(), text.to_owned()))))
}

#[test]
fn a_newer_format_is_named_before_its_keys_are_blamed() {
    let error = load("format = 3\nnew_key = 1\n").unwrap_err().to_string();
    assert!(error.contains("format 2") && !error.contains("unknown key"), "{error}");
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Default::default() })]

    #[test]
    fn a_damaged_spec_loads_or_names_its_file(start in 0..CUFILE.len(), length in 0..40_usize, noise in "\\PC{0,6}|[\\[\\]\"=.\n]{1,3}") {
        let (before, after) = (CUFILE.floor_char_boundary(start), CUFILE.ceil_char_boundary(start + length));
        if let Err(error) = load(&format!("{}{noise}{}", &CUFILE[..before], &CUFILE[after..])) {
            prop_assert!(error.to_string().contains("specs/cufile.toml"), "{error}");
        }
    }

    #[test]
    fn an_unknown_key_is_refused_in_every_table(table in any::<prop::sample::Index>(), key in "zz[a-z]{1,8}") {
        let is_open_map = |line: &str| line.ends_with(".words]") || line.ends_with(".hints]");
        let headers: Vec<&str> = CUFILE.lines().filter(|line| line.starts_with('[') && !is_open_map(line)).collect();
        let header = format!("\n{}\n", table.get(&headers));
        let error = load(&CUFILE.replacen(&header, &format!("{header}{key} = 1\n"), 1)).unwrap_err().to_string();
        prop_assert!(error.contains(&format!("unknown key `{key}`")), "{error}");
    }

    #[test]
    fn spacing_does_not_change_a_role(gap in " {0,2}", length in "[a-z][A-Za-z_]{0,8}") {
        let role = Role::parse(&format!("{gap}optional {gap}in{gap}[{gap}{length}{gap}]{gap}"));
        prop_assert_eq!(role, Ok(Role::Data { access: Access::In, optional: true, length: Some(Capacity::Named(length)), written: None }));
    }
}

#[test]
fn a_star_stays_within_one_part_of_a_path() {
    assert!(super::matches("lib*", "libz.so") && super::matches("lib*/**", "libs/old/libz.so"));
    assert!(!super::matches("lib*", "libs/libz.so") && !super::matches("lib*", "li"));
}
