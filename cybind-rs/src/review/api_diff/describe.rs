//! All that a user can rely on in one item, as plain data.

use std::collections::{BTreeMap, HashMap};

use itertools::Itertools;
use quote::ToTokens;
use syn::{
    Attribute, Field, FnArg, GenericArgument, ImplItem, Item, ItemImpl, Meta, PathArguments, Signature,
    TraitItem, Type, Visibility,
};

use super::cfg::{self, Gate};
use super::change::Kind;
use super::layout::{Assertion, Layout};
use super::resolve::Resolver;
use super::spell::{Labels, Speller};
use super::tree::{ItemId, ModuleId, Namespace, Target, heading};
use crate::base::error::{Context, Result};

#[derive(Debug, Default)]
pub struct Description {
    pub kind: Kind,
    /// The signature or the type.
    pub shape: String,
    pub value: Option<String>,
    pub is_unsafe: bool,
    pub is_const: bool,
    pub is_deprecated: bool,
    /// The `# Safety` section, with parameters named by position.
    pub safety: String,
    /// Whether users may list all fields, variants or required methods, and so break on a new one.
    pub is_exhaustive: bool,
    pub is_required: bool,
    pub repr: String,
    pub layout: Layout,
    /// By what follows the item's name: `.field`, `::method`, `: Trait`.
    pub members: BTreeMap<String, Description>,
}

pub struct Describer<'a> {
    pub resolver: &'a Resolver<'a>,
    labels: Labels<'a>,
    impls: HashMap<ItemId, Vec<(ModuleId, &'a ItemImpl)>>,
    layouts: HashMap<ItemId, Layout>,
}

impl Description {
    pub fn new(kind: Kind, shape: String, attributes: &[Attribute]) -> Self {
        Self { kind, shape, is_deprecated: has(attributes, "deprecated"), ..Self::default() }
    }
}

impl<'a> Describer<'a> {
    pub fn new(resolver: &'a Resolver<'a>, labels: Labels<'a>) -> Result<Self> {
        let mut describer = Self { resolver, labels, impls: HashMap::new(), layouts: HashMap::new() };
        for &(module, block) in &resolver.tree.impls {
            if let Some(owner) = describer.owner(module, block) {
                describer.impls.entry(owner).or_default().push((module, block));
            }
        }
        for &(module, call) in &resolver.tree.layouts {
            let assertion: Assertion =
                call.parse_body().context(|| format!("cannot read `layout!({})`", call.tokens))?;
            let owner =
                describer.local(module, &assertion.name).filter(|_| describer.exists(&assertion.attributes));
            describer.layouts.extend(owner.map(|owner| (owner, assertion.layout)));
        }
        Ok(describer)
    }

    pub fn label(&self, item: ItemId) -> String {
        self.speller(self.resolver.tree.items[item].module).label(item)
    }

    pub fn describe(&self, id: ItemId) -> Description {
        let definition = &self.resolver.tree.items[id];
        let speller = self.speller(definition.module);
        match definition.item {
            Item::Fn(it) => function(Kind::Function, &speller, &it.sig, &it.attrs),
            Item::Const(it) => constant(&speller, &it.ty, &it.expr, &it.attrs),
            Item::Static(it) => {
                Description::new(Kind::Constant, format!("static {}", speller.of_type(&it.ty)), &it.attrs)
            }
            Item::Type(it) => {
                Description::new(Kind::Type, speller.within(&it.generics).of_type(&it.ty), &it.attrs)
            }
            _ => self.nominal(id, &speller.with_self(self.label(id))).unwrap_or_default(),
        }
    }

    fn nominal(&self, id: ItemId, speller: &Speller) -> Option<Description> {
        let item = self.resolver.tree.items[id].item;
        let (attributes, ..) = heading(item)?;
        let (keyword, generics) = match item {
            Item::Struct(it) => ("struct", &it.generics),
            Item::Union(it) => ("union", &it.generics),
            Item::Enum(it) => ("enum", &it.generics),
            Item::Trait(it) => ("trait", &it.generics),
            _ => return None,
        };
        let speller = speller.within(generics);
        let (parameters, bounds) = speller.generics(generics);
        let mut whole = Description::new(Kind::Type, format!("{keyword}{parameters}{bounds}"), attributes);
        whole.is_exhaustive = !has(attributes, "non_exhaustive") && keyword != "union";
        match item {
            Item::Struct(it) => self.add_fields(&mut whole, &speller, &it.fields, false),
            Item::Union(it) => self.add_fields(&mut whole, &speller, &it.fields.named, false),
            Item::Enum(it) => self.add_variants(&mut whole, &speller, it),
            Item::Trait(it) => self.add_trait_items(&mut whole, &speller, it),
            _ => {}
        }
        let repr = self.listed(attributes, "repr").map(|hint| hint.to_token_stream().to_string());
        whole.repr = repr.sorted().join(", ").replace(" (", "(");
        whole.layout = self.layouts.get(&id).cloned().unwrap_or_default();
        for derived in self.listed(attributes, "derive") {
            let name = speller.of_path(derived.path());
            whole.members.insert(format!(": {name}"), Description::new(Kind::Impl, String::new(), &[]));
        }
        for &(module, block) in self.impls.get(&id).into_iter().flatten() {
            self.add_impl(&mut whole, id, module, block);
        }
        Some(whole)
    }

    fn add_fields<'f>(
        &self,
        whole: &mut Description,
        speller: &Speller,
        fields: impl IntoIterator<Item = &'f Field>,
        all_public: bool,
    ) {
        for (index, field) in fields.into_iter().filter(|field| self.exists(&field.attrs)).enumerate() {
            if all_public || is_public(&field.vis) {
                let name = field.ident.as_ref().map_or(index.to_string(), ToString::to_string);
                let member = Description::new(Kind::Field, speller.of_type(&field.ty), &field.attrs);
                whole.members.insert(format!(".{name}"), Description { is_required: true, ..member });
            } else {
                whole.is_exhaustive = false;
            }
        }
    }

    fn add_variants(&self, whole: &mut Description, speller: &Speller, item: &syn::ItemEnum) {
        for variant in item.variants.iter().filter(|variant| self.exists(&variant.attrs)) {
            let mut member = Description {
                value: variant.discriminant.as_ref().map(|(_, value)| speller.value(value)),
                is_exhaustive: !has(&variant.attrs, "non_exhaustive"),
                is_required: true,
                ..Description::new(Kind::Variant, String::new(), &variant.attrs)
            };
            self.add_fields(&mut member, speller, &variant.fields, true);
            whole.members.insert(format!("::{}", variant.ident), member);
        }
    }

    fn add_trait_items(&self, whole: &mut Description, speller: &Speller, item: &syn::ItemTrait) {
        whole.is_unsafe = item.unsafety.is_some();
        if !item.supertraits.is_empty() {
            whole.shape += &format!(": {}", speller.bounds(&item.supertraits));
        }
        for member in &item.items {
            let (name, is_required, description) = match member {
                TraitItem::Fn(it) if self.exists(&it.attrs) => {
                    (&it.sig.ident, it.default.is_none(), function(Kind::Method, speller, &it.sig, &it.attrs))
                }
                TraitItem::Const(it) => {
                    let ty = speller.of_type(&it.ty);
                    (&it.ident, it.default.is_none(), Description::new(Kind::Constant, ty, &it.attrs))
                }
                TraitItem::Type(it) => {
                    (&it.ident, true, Description::new(Kind::Type, speller.bounds(&it.bounds), &it.attrs))
                }
                _ => continue,
            };
            whole.members.insert(format!("::{name}"), Description { is_required, ..description });
        }
    }

    fn add_impl(&self, whole: &mut Description, owner: ItemId, module: ModuleId, block: &ItemImpl) {
        let speller = self.speller(module).within(&block.generics);
        let subject = speller.of_type(&block.self_ty);
        let speller = speller.with_self(subject.clone());
        let Some((_, implemented, _)) = &block.trait_ else {
            for member in &block.items {
                let (name, description) = match member {
                    ImplItem::Fn(it) if is_public(&it.vis) && self.exists(&it.attrs) => {
                        (&it.sig.ident, function(Kind::Method, &speller, &it.sig, &it.attrs))
                    }
                    ImplItem::Const(it) if is_public(&it.vis) && self.exists(&it.attrs) => {
                        (&it.ident, constant(&speller, &it.ty, &it.expr, &it.attrs))
                    }
                    _ => continue,
                };
                whole.members.insert(format!("::{name}"), description);
            }
            return;
        };
        let mut key = format!(": {}", speller.of_path(implemented));
        if subject.split('<').next() != Some(&self.label(owner)) {
            key += &format!(" for {subject}");
        }
        let mut associated = block.items.iter().filter_map(|member| match member {
            ImplItem::Type(it) => Some(format!("{} = {}", it.ident, speller.of_type(&it.ty))),
            _ => None,
        });
        let shape = associated.join(", ") + &speller.generics(&block.generics).1;
        whole.members.insert(key, Description::new(Kind::Impl, shape, &[]));
    }

    /// The type that `block` is listed under: its subject, or else an argument of its trait.
    fn owner(&self, module: ModuleId, block: &ItemImpl) -> Option<ItemId> {
        let local = |mut written: &Type| {
            while let Type::Reference(reference) = written {
                written = &reference.elem;
            }
            if let Type::Path(named) = written { self.local(module, &named.path) } else { None }
        };
        local(&block.self_ty).or_else(|| {
            let implemented = &block.trait_.as_ref()?.1;
            let in_arguments = match &implemented.segments.last()?.arguments {
                PathArguments::AngleBracketed(list) => list.args.iter().find_map(|argument| {
                    if let GenericArgument::Type(inner) = argument { local(inner) } else { None }
                }),
                _ => None,
            };
            in_arguments.or_else(|| self.local(module, implemented))
        })
    }

    fn local(&self, module: ModuleId, path: &syn::Path) -> Option<ItemId> {
        match self.resolver.path(module, path, Namespace::Type)? {
            Target::Item(item) => self.resolver.nominal(item),
            _ => None,
        }
    }

    /// The entries of each `#[name(…)]`.
    fn listed(&self, attributes: &[Attribute], name: &str) -> impl Iterator<Item = Meta> {
        let lists = cfg::attributes(attributes, name, self.resolver.tree.platform);
        lists.into_iter().flat_map(|list| cfg::entries(&list))
    }

    fn exists(&self, attributes: &[Attribute]) -> bool {
        Gate::of(attributes, self.resolver.tree.platform).is_some()
    }

    fn speller(&self, module: ModuleId) -> Speller<'_> {
        Speller::new(self.resolver, &self.labels, module)
    }
}

fn function(kind: Kind, speller: &Speller, signature: &Signature, attributes: &[Attribute]) -> Description {
    Description {
        is_unsafe: signature.unsafety.is_some(),
        is_const: signature.constness.is_some(),
        safety: safety_section(signature, attributes),
        ..Description::new(kind, speller.signature(signature), attributes)
    }
}

fn constant(speller: &Speller, declared: &Type, value: &syn::Expr, attributes: &[Attribute]) -> Description {
    let description = Description::new(Kind::Constant, speller.of_type(declared), attributes);
    Description { value: Some(speller.value(value)), ..description }
}

fn safety_section(signature: &Signature, attributes: &[Attribute]) -> String {
    let lines = attributes.iter().filter(|attribute| attribute.path().is_ident("doc"));
    let lines = lines.filter_map(|line| cfg::string(&line.meta.require_name_value().ok()?.value));
    let after_heading = lines.skip_while(|line| line.trim() != "# Safety").skip(1);
    let section = after_heading.take_while(|line| !line.trim_start().starts_with("# ")).collect_vec();
    let mut text = section.iter().flat_map(|line| line.split_whitespace()).join(" ");
    if !text.contains('`') {
        return text;
    }
    for (index, input) in signature.inputs.iter().enumerate() {
        if let FnArg::Typed(typed) = input {
            text = text
                .replace(&format!("`{}`", typed.pat.to_token_stream()), &format!("argument {}", index + 1));
        }
    }
    text
}

fn has(attributes: &[Attribute], name: &str) -> bool {
    attributes.iter().any(|attribute| attribute.path().is_ident(name))
}

fn is_public(visibility: &Visibility) -> bool {
    matches!(visibility, Visibility::Public(_))
}
