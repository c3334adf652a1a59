//! What the symbol of a global says about whose variable it is.

/// The tables of cuRAND's device API.
const CURAND_TABLES: [&str; 9] = [
    "precalc_xorwow_matrix",
    "precalc_xorwow_offset_matrix",
    "mrg32k3aM1",
    "mrg32k3aM2",
    "mrg32k3aM1Seq",
    "mrg32k3aM2Seq",
    "mrg32k3aM1SubSeq",
    "mrg32k3aM2SubSeq",
    "__cr_lgamma_table",
];
/// How the compiler's own constants start: the tables of the maths functions, the texts of `assert`, and initial values.
const COMPILER_PREFIXES: [&str; 4] = ["__cudart_", "__unnamed_", "__const_$", "__PRETTY_FUNCTION__"];
/// How the namespaces start that the compiler makes up for private variables. They differ between compilations.
const PRIVATE_NAMESPACES: [&str; 2] = ["_INTERNAL_", "_GLOBAL__N_"];

/// The name of a global, which is the same in each compilation of one source.
#[derive(PartialEq)]
pub(crate) struct GlobalName<'a> {
    /// The leading names of a mangled symbol, from the outermost namespace inwards.
    path: Vec<&'a str>,
    /// What follows those names, or all of a symbol that is not mangled.
    rest: &'a str,
}

impl<'a> GlobalName<'a> {
    pub fn of(symbol: &'a str) -> Self {
        let Some(mangled) = symbol.strip_prefix("_Z") else { return Self { path: Vec::new(), rest: symbol } };
        // These letters say that the name is local to a function, nested, in a const method, or static.
        let (mut path, mut rest) = (Vec::new(), mangled.trim_start_matches(['Z', 'N', 'K', 'L']));
        while let Some((name, later)) = split_name(rest) {
            if !PRIVATE_NAMESPACES.iter().any(|prefix| name.starts_with(prefix)) {
                path.push(name);
            }
            rest = later;
        }
        Self { path, rest }
    }

    /// Whether this is a constant of NVIDIA's compiler or headers, of which a copy is as good as the first.
    pub fn is_nvidias(&self) -> bool {
        match self.path[..] {
            [] => {
                CURAND_TABLES.contains(&self.rest)
                    || COMPILER_PREFIXES.iter().any(|it| self.rest.starts_with(it))
            }
            // A program may well have variables in a namespace `cuda` of its own.
            ["cuda", inner, _, ..] => ["std", "ptx"].contains(&inner) || inner.starts_with("__"),
            ["thrust" | "cub", _, ..] => true,
            _ => false,
        }
    }
}

/// A mangled name is its length and then its text, as in `4cuda`.
fn split_name(mangled: &str) -> Option<(&str, &str)> {
    let (digits, text) = mangled.split_at(mangled.find(|it: char| !it.is_ascii_digit())?);
    text.split_at_checked(digits.parse().ok()?)
}
