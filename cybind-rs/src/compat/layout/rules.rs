//! Every verdict that a comparison can give. The ids are public, and `docs/diff.md` lists them.

use serde::{Serialize, Serializer};

/// Worst first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Severity {
    Breaking,
    Source,
    Compatible,
    Added,
}

impl Severity {
    pub const ALL: [Self; 4] = [Self::Breaking, Self::Source, Self::Compatible, Self::Added];

    pub fn name(self) -> &'static str {
        match self {
            Self::Breaking => "breaking",
            Self::Source => "source",
            Self::Compatible => "compatible",
            Self::Added => "added",
        }
    }
}

macro_rules! rules {
    ($($rule:ident, $id:literal, $severity:ident, $meaning:literal;)*) => {
        /// Where several rules fit one item, the first gives the verdict.
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
        pub enum Rule {
            $($rule,)*
        }

        impl Rule {
            #[cfg(test)]
            pub const ALL: &[Self] = &[$(Self::$rule,)*];

            pub fn id(self) -> &'static str {
                match self { $(Self::$rule => $id,)* }
            }

            pub fn severity(self) -> Severity {
                match self { $(Self::$rule => Severity::$severity,)* }
            }

            pub fn meaning(self) -> &'static str {
                match self { $(Self::$rule => $meaning,)* }
            }
        }
    };
}

rules! {
    EmbeddedChanged, "embedded-changed", Breaking, "The layout changes because that of an embedded type does";
    FieldRetyped, "field-retyped", Breaking, "A field's bytes mean something else, or its array is shorter";
    FieldRemoved, "field-removed", Breaking, "A field is gone, and its bytes are not kept in reserve";
    FieldMoved, "field-moved", Breaking, "A field has another offset";
    SizeChanged, "size-changed", Breaking, "The size changes, and no fixed-size parent holds the type";
    AlignmentChanged, "alignment-changed", Breaking, "The alignment changes, and no fixed-size parent holds the type";
    PaddingUsed, "padding-used", Breaking, "A new field lies in padding, which older code need not initialise";
    RecordSuperseded, "record-superseded", Breaking, "The library hands out a newer numbered struct in place of this one";
    TypeChanged, "type-changed", Breaking, "A typedef, callback or enum has another representation";
    SignatureChanged, "signature-changed", Breaking, "The same symbol takes, returns or holds something else";
    ValueChanged, "value-changed", Breaking, "An enumerator or constant has another value";
    SymbolRemoved, "symbol-removed", Breaking, "A function, a variant of one, or a variable is gone from the headers or the library";
    SymbolReplaced, "symbol-replaced", Breaking, "A name binds another symbol, and the old one is gone";
    LibraryRemoved, "library-removed", Breaking, "A whole library is gone";
    StructVersioned, "struct-versioned", Source, "A name means a newer struct, which the library tells by its leading version field";
    TypeSuperseded, "type-superseded", Source, "A name means a newer struct, which no old symbol takes";
    FieldRenamed, "field-renamed", Source, "The same bytes have another name";
    FieldRetired, "field-retired", Source, "A field becomes reserved space, or a union loses a member";
    FieldRegrouped, "field-regrouped", Source, "A field enters or leaves a union, and stays in place";
    FieldRespelled, "field-respelled", Source, "A field has another type with the same representation";
    TypeRespelled, "type-respelled", Source, "A typedef has another type with the same representation, or a struct turns opaque";
    SignatureRespelled, "signature-respelled", Source, "A signature has other types with the same representation";
    SymbolRemapped, "symbol-remapped", Source, "A name binds a symbol with another signature; the old symbol is still declared or exported";
    DeclarationRemoved, "declaration-removed", Source, "A symbol is no longer declared, and the library still exports it or never did";
    SymbolUnexported, "symbol-unexported", Source, "A symbol is declared, and the library does not export it";
    InlineChanged, "inline-changed", Source, "A function that the header defines has another signature";
    ConstantSuperseded, "constant-superseded", Source, "An enumerator has another value, and the old one stays as `NAME_V1`";
    ConstantRetyped, "constant-retyped", Source, "A constant keeps its value, or its bits, and has another type";
    NameRemoved, "name-removed", Source, "A type, enumerator, constant or alias is gone, or can no longer be bound";
    GrowthHeld, "growth-held", Compatible, "A struct changes at its end, and is used only inside parents that keep their layout";
    GrowthSized, "growth-sized", Compatible, "A struct that carries its own size grows at its end";
    ReservedUsed, "reserved-used", Compatible, "Reserved space is put to use or rearranged";
    UnionExtended, "union-extended", Compatible, "A union gains a member that fits";
    SymbolUpgraded, "symbol-upgraded", Compatible, "A name binds a symbol with the same signature; the old symbol is still declared or exported";
    SentinelMoved, "sentinel-moved", Compatible, "A count or limit at the end of a series has another value";
    SizeFollowed, "size-followed", Compatible, "A macro is the size of a struct, which has its own verdict";
    MaskWidened, "mask-widened", Compatible, "A set of flags gains bits and loses none";
    VersionBumped, "version-bumped", Compatible, "A version macro has another value";
    Deprecated, "deprecated", Compatible, "A declaration is newly deprecated";
    LibraryAdded, "library-added", Added, "A new library";
    FunctionAdded, "function-added", Added, "A new function, variant of one, or variable";
    TypeAdded, "type-added", Added, "A new type, or a definition for an opaque one";
    ConstantAdded, "constant-added", Added, "A new enumerator or constant";
}

impl Serialize for Rule {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.id())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The end-to-end tests in turn hold a pair of headers against each row of that table.
    #[test]
    fn the_manual_lists_every_rule_in_order() {
        let manual =
            std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/diff.md")).unwrap();
        let row =
            |rule: &Rule| format!("| `{}` | {} | {} |\n", rule.id(), rule.severity().name(), rule.meaning());
        let table: String = Rule::ALL.iter().map(row).collect();
        assert!(manual.contains(&format!("|---|\n{table}\n")), "docs/diff.md should hold:\n{table}");
    }
}
