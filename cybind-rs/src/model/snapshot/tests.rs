use proptest::collection::{btree_map, vec};
use proptest::option;
use proptest::prelude::*;
use proptest::test_runner::TestRunner;

use super::*;
use crate::model::*;

/// Each generated library starts with an opaque record of this name, for the other items to mention.
const MENTIONED: &str = "library";

fn item(name: &str, kind: Kind) -> Item {
    Item {
        name: name.to_owned(),
        kind,
        foreign: false,
        deprecated: false,
        doc: None,
        group: None,
        place: None,
    }
}

fn record(fields: Vec<Field>) -> Kind {
    Kind::Record(Record { spelling: None, union: false, layout: None, own_align: None, fields })
}

const VERSION: Release = Release { major: 1, minor: 0, patch: None };

fn model(items: impl IntoIterator<Item = Item>) -> Library {
    let items = items.into_iter().map(Arc::new).collect();
    Library {
        exports: Default::default(),
        name: "tiny".to_owned(),
        label: "1.0".to_owned(),
        package_version: Some("1.2".to_owned()),
        items,
    }
}

/// Stores `models` as 1.0, 1.1 and so on.
fn encode_all(models: &[&Library], inputs: &str) -> String {
    let entry =
        |(model, minor)| Entry { version: Release { minor, ..VERSION }, inputs: inputs.to_owned(), model };
    encode("tiny", &Vec::from_iter(models.iter().copied().zip(0..).map(entry)))
}

fn decode(bytes: impl AsRef<[u8]>, inputs: &str) -> Result<Option<Library>> {
    Snapshot::decode(&crate::base::files::decode_text(bytes.as_ref()))?.model(VERSION, inputs)
}

fn text() -> impl Strategy<Value = String> + Clone {
    vec(any::<char>(), 0..6).prop_map(String::from_iter)
}

fn per_target<T: PartialEq + std::fmt::Debug>(
    value: impl Strategy<Value = T> + Clone,
) -> impl Strategy<Value = PerTarget<T>> {
    prop_oneof![
        value.clone().prop_map(PerTarget::Same),
        (value.clone(), value).prop_map(|(linux, windows)| PerTarget::new(linux, windows)),
    ]
}

fn signature(ty: impl Strategy<Value = Type> + Clone) -> impl Strategy<Value = Signature> {
    let params = vec(
        (text(), ty.clone(), any::<Option<u64>>()).prop_map(|(name, ty, declared_len)| Parameter {
            name,
            ty,
            declared_len,
        }),
        0..3,
    );
    (ty, params, any::<bool>(), option::of(text())).prop_map(|(returns, params, variadic, convention)| {
        Signature { convention, returns, params, variadic }
    })
}

fn ty() -> BoxedStrategy<Type> {
    let leaves = vec![Type::Void, Type::Primitive(Primitive::ULong), Type::Named(MENTIONED.to_owned())];
    let nested = proptest::sample::select(leaves).prop_recursive(4, 8, 2, |inner| {
        prop_oneof![
            (inner.clone(), any::<bool>())
                .prop_map(|(to, constant)| Type::Pointer { to: to.into(), constant }),
            (inner.clone(), any::<u64>()).prop_map(|(of, len)| Type::Array { of: of.into(), len }),
            inner.clone().prop_map(|of| crate::model::Exotic::Atomic(of).into()),
            signature(inner).prop_map(|signature| Type::Function(signature.into())),
        ]
    });
    nested.boxed()
}

fn kind() -> impl Strategy<Value = Kind> {
    let value = prop_oneof![
        any::<i64>().prop_map(Value::Int),
        any::<u64>().prop_map(Value::Float),
        text().prop_map(Value::Text)
    ];
    let layout = any::<(u64, u64)>().prop_map(|(size, align)| Layout { size, align });
    let field =
        (option::of(text()), ty(), per_target(any::<u64>()), any::<Option<u32>>(), option::of(text()))
            .prop_map(|(name, ty, bit_offset, bit_width, doc)| Field {
                name,
                ty,
                bit_offset,
                bit_width,
                doc,
            });
    let enumerator = (text(), any::<i64>()).prop_map(|(name, value)| Enumerator { name, value, doc: None });
    prop_oneof![
        ty().prop_map(Kind::Typedef),
        (option::of(text()), any::<bool>(), option::of(per_target(layout)), vec(field, 0..3)).prop_map(
            |(spelling, union, layout, fields)| Kind::Record(Record {
                spelling,
                union,
                layout,
                own_align: None,
                fields
            })
        ),
        vec(enumerator, 0..3).prop_map(|enumerators| Kind::Enum(Enum {
            spelling: None,
            size: 4,
            enumerators
        })),
        (text(), vec(text(), 0..2), btree_map(text(), text(), 0..2), signature(ty())).prop_map(
            |(symbol, aliases, variants, signature)| Kind::Function(Function {
                added_sizes: Vec::new(),
                symbol,
                aliases,
                variants,
                signature
            })
        ),
        signature(ty()).prop_map(Kind::Inline),
        (ty(), any::<(bool, bool)>()).prop_map(|(ty, (constant, thread_local))| Kind::Variable(Variable {
            ty,
            constant,
            thread_local
        })),
        (ty(), per_target(value)).prop_map(|(ty, value)| Kind::Constant(Constant { ty, value })),
        (text(), text()).prop_map(|(place, reason)| Kind::Unbound(Unbound {
            what: Declared::Macro,
            place,
            reason,
            is_empty: false
        })),
    ]
}

#[test]
fn any_model_round_trips_and_any_cut_or_changed_byte_is_noticed() {
    let details = vec((kind(), any::<(bool, bool)>(), option::of(text())), 0..6);
    let test = |(details, inputs, spot): (Vec<_>, String, proptest::sample::Index)| {
        let items =
            details.into_iter().enumerate().map(|(number, (kind, (foreign, deprecated), doc))| Item {
                name: format!("item{number}"),
                kind,
                foreign,
                deprecated,
                group: Option::clone(&doc),
                place: Option::clone(&doc),
                doc,
            });
        let model = model([item(MENTIONED, record(Vec::new()))].into_iter().chain(items));
        let text = encode_all(&[&model], &inputs);
        prop_assert_eq!(decode(&text, &inputs).unwrap(), Some(model.clone()));
        prop_assert_eq!(
            decode(format!("\u{feff}{}", text.replace('\n', "\r\n")), &inputs).unwrap(),
            Some(model)
        );
        prop_assert_eq!(decode(&text, "other inputs").unwrap(), None);

        let mut bytes = text.into_bytes();
        let spot = spot.index(bytes.len());
        prop_assert!(decode(&bytes[..spot], &inputs).is_err());
        bytes[spot] ^= 1;
        prop_assert!(decode(&bytes, &inputs).is_err());
        Ok(())
    };
    TestRunner::deterministic().run(&(details, text(), any::<proptest::sample::Index>()), test).unwrap();
}

#[test]
fn an_item_is_stored_once_and_a_new_version_only_adds_lines() {
    let of = |names: &str| model(names.split(' ').map(|name| item(name, Kind::Typedef(Type::Void))));
    let (old, new) = (of("a b c d"), of("a x c d b"));
    let (before, after) = (encode_all(&[&old], ""), encode_all(&[&old, &new], ""));
    let body = |text: &str| text.split_once('\n').unwrap().1.to_owned();
    let added = body(&after).strip_prefix(&body(&before)).unwrap().to_owned();
    assert!(added.lines().count() == 2 && added.contains("\"0 4 2-3 1\""), "{added}");

    let snapshot = Snapshot::decode(&after).unwrap();
    let [first, second] =
        [0, 1].map(|minor| snapshot.model(Release { minor, ..VERSION }, "").unwrap().unwrap());
    assert_eq!((&first, &second), (&old, &new));
    assert!(Arc::ptr_eq(&first.items[0], &second.items[0]));
}

#[test]
fn a_newer_format_is_not_called_damage() {
    let error = decode("{\"format\":3,\"other\":[]}\n", "").unwrap_err().to_string();
    assert!(error.contains("format 3") && error.contains("update cybind"), "{error}");
}

#[test]
fn a_model_that_later_stages_could_not_walk_is_refused() {
    let named = |name: &str| Type::Named(name.to_owned());
    let pointer = |name: &str| Type::Pointer { to: named(name).into(), constant: false };
    let holding = |ty| {
        record(vec![Field { name: None, ty, bit_offset: PerTarget::Same(0), bit_width: None, doc: None }])
    };
    let decode = |a, b| decode(encode_all(&[&model([item("a", a), item("b", b)])], ""), "");
    for (a, b, flaw) in [
        (Kind::Typedef(named("c")), record(Vec::new()), "`a` needs `c`"),
        (Kind::Typedef(named("b")), holding(named("a")), "contains itself"),
        (Kind::Typedef(pointer("b")), Kind::Typedef(pointer("a")), "contains itself"),
    ] {
        let error = decode(a, b).unwrap_err().to_string();
        assert!(error.contains(flaw) && error.contains("damaged"), "{error}");
    }
    decode(Kind::Typedef(pointer("b")), holding(named("a"))).unwrap();
}
