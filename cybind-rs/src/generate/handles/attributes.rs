//! Gives each attribute the type of its value, and fits the functions that read and write attributes.

use toml::Spanned;

use super::{Call, Planner, Source, ValueType};
use crate::base::error::{Error, Result};
use crate::generate::bind::{Hazard, Hazards, Module, Pass, ReturnKind, names};
use crate::model::release::Release;
use crate::model::{Kind, Type};
use crate::spec::{AttributeAccess, AttributesSpec, LibrarySpec};

/// The attributes of one enum.
pub struct Family<'a> {
    /// The enum's name.
    pub key: &'a Spanned<String>,
    pub spec: &'a AttributesSpec,
    /// The handle type that has the attributes. Without one, the functions are free functions.
    pub owner: Option<usize>,
    pub get: Option<Call<'a>>,
    pub set: Option<Call<'a>>,
    pub attributes: Vec<Attribute<'a>>,
}

pub struct Attribute<'a> {
    pub enumerator: &'a str,
    /// The name of its Rust constant.
    pub name: String,
    pub access: AttributeAccess,
    pub ty: ValueType,
    /// The versions that lack the enumerator, or in which the numbers of the value's enum mean something else.
    pub lacking: Vec<Release>,
    /// The releases that have it, in words.
    pub needs: String,
}

/// The enumerators that select an attribute in `module`, and that the spec gives no type.
pub fn untyped<'a>(module: &Module<'a>) -> Vec<&'a str> {
    let mut names = Vec::new();
    for (key, family) in &module.spec.attributes {
        if let Some(Kind::Enum(definition)) =
            module.view.index.definition_named(key.get_ref()).map(|item| &item.kind)
        {
            let all = definition.enumerators.iter().map(|enumerator| enumerator.name.as_str());
            names.extend(all.filter(|name| family.entry(name).is_none()));
        }
    }
    names
}

impl<'a> Planner<'a> {
    pub(super) fn families(&self) -> Result<Vec<Family<'a>>> {
        let planned = self.portable.spec.attributes.iter().map(|(key, spec)| self.family(key, spec));
        let families: Vec<Family<'a>> = planned.filter_map(Result::transpose).collect::<Result<_>>()?;
        let mut names = std::collections::BTreeMap::new();
        for (family, attribute) in
            families.iter().flat_map(|it| it.attributes.iter().map(move |each| (it, each)))
        {
            if let Some(other) = names.insert(&attribute.name, attribute.enumerator) {
                let message = format!(
                    "`{other}` and `{}` both need the name `{}`",
                    attribute.enumerator, attribute.name
                );
                return Err(self.error(family.key, message).help("remove the entry of one of them"));
            }
        }
        Ok(families)
    }

    fn family(&self, key: &'a Spanned<String>, spec: &'a AttributesSpec) -> Result<Option<Family<'a>>> {
        let fit = |function: &Option<Spanned<String>>,
                   is_setter: bool|
         -> Result<Option<(Call<'a>, Option<usize>)>> {
            let Some(name) = function else { return Ok(None) };
            let Some(call) = self.call(name)? else { return Ok(None) };
            let fitted = self.accessor(key.get_ref(), call, is_setter);
            fitted
                .map(Some)
                .map_err(|problem| self.error(name, format!("`{name}` cannot pass attributes: {problem}")))
        };
        let (get, set) = (fit(&spec.get, false)?, fit(&spec.set, true)?);
        let Some(&(_, owner)) = get.as_ref().or(set.as_ref()) else { return Ok(None) };
        if set.as_ref().is_some_and(|(_, other)| *other != owner) {
            return Err(self.error(key, "`get` and `set` take different handles"));
        }
        let (get, set) = (get.map(|(call, _)| call), set.map(|(call, _)| call));
        if let Some(reason) = &spec.safe {
            let is_address = |hazard| matches!(hazard, Some(Hazard::IntegerAddress | Hazard::DevicePointer));
            if let Some(argument) =
                get.iter().flat_map(Call::hazards).find(|argument| !is_address(argument.hazard))
            {
                return Err(self.error(
                    reason,
                    format!("`get` cannot be safe: `{}` is no mere address", argument.param.name),
                ));
            }
        }
        let mut family = Family { key, spec, owner, get, set, attributes: Vec::new() };
        family.attributes = self.attributes(&family)?;
        Ok(Some(family))
    }

    /// Finds the key and the value among a function's parameters, and the handle type that has the attributes.
    fn accessor(
        &self,
        key: &str,
        mut call: Call<'a>,
        is_setter: bool,
    ) -> Result<(Call<'a>, Option<usize>), String> {
        let (index, arguments) = (&call.module.view.index, &call.wrapper.arguments);
        let wanted = index.definition_named(key).filter(|item| matches!(item.kind, Kind::Enum(_)));
        let wanted = wanted.ok_or_else(|| format!("`{key}` is no enum"))?;
        let is_key = |ty: &Type| index.definition(ty).is_some_and(|item| item.name == wanted.name);
        let position = arguments.iter().position(|it| it.pass == Pass::Value && is_key(&it.param.ty));
        call.sources[position.ok_or_else(|| format!("it takes no `{key}`"))?] = Source::Key;

        let is_untyped = |ty: &Type| matches!(ty, Type::Pointer { to, .. } if **to == Type::Void);
        let position =
            arguments.iter().position(|it| is_untyped(&it.param.ty)).ok_or("it takes no `void *`")?;
        let value = &arguments[position];
        if value.pass != Pass::Value
            && !matches!(value.pass, Pass::Slice { mutable, optional: false, .. } if mutable != is_setter)
        {
            let role = if is_setter { "in" } else { "inout" };
            return Err(format!("`{}` needs the role `{role}[SIZE]` or `raw`", value.param.name));
        }
        call.sources[position] = Source::Value;

        let outputs = Vec::from_iter(arguments.iter().filter(|argument| argument.pass.is_output()));
        let returns_size = matches!(outputs[..], [only] if !is_setter && only.pass == Pass::Out { array: None } && index.primitive(only.element).is_some_and(|it| it.is_integer()));
        if !(outputs.is_empty() || returns_size)
            || call.wrapper.return_kind != (ReturnKind::Status { also_ok: Vec::new() })
        {
            return Err("it must return a status, and have no output but the size of the value".to_owned());
        }

        // A function that takes an object and its parent passes the attributes of the object.
        let handles = Vec::from_iter(call.sources.iter().filter_map(|source| match source {
            Source::Handle(handle) => Some(*handle),
            _ => None,
        }));
        let is_parent =
            |handle: &usize| handles.iter().any(|child| self.types[*child].parent == Some(*handle));
        let owner = handles.iter().copied().find(|handle| !is_parent(handle));
        if let Some(owner) = owner {
            self.receive(&mut call, owner);
            self.check_writes(&call, is_setter)?;
            if let Some(argument) = call.open_input() {
                return Err(format!("it also takes `{}`", argument.param.name));
            }
        }
        Ok((call, owner))
    }

    fn attributes(&self, family: &Family<'a>) -> Result<Vec<Attribute<'a>>> {
        let (mut attributes, mut errors) = (Vec::new(), Vec::new());
        for part in &self.portable.parts {
            // A later release's enumerator gets a suffix in `sys` if the name had another value before.
            for (constant, _) in part.constants.iter().filter(|(constant, name)| constant.name == name) {
                let Some((access, text)) = family.spec.entry(constant.name) else { continue };
                match self.attribute(family, part.module, constant.name, access, text.get_ref()) {
                    Ok(attribute) => attributes.push(attribute),
                    Err(problem) => errors.push(self.error(text, problem)),
                }
            }
        }
        Error::check_all(errors)?;
        Ok(attributes)
    }

    fn attribute(
        &self,
        family: &Family<'a>,
        module: &'a Module<'a>,
        enumerator: &'a str,
        access: AttributeAccess,
        text: &str,
    ) -> Result<Attribute<'a>, String> {
        let (index, table, release) = (&module.view.index, self.portable.table, module.view.origin.release);
        let own_enum = index.enumerator(enumerator).map(|(item, _)| &item.name);
        if own_enum != index.definition_named(family.key.get_ref()).map(|item| &item.name) {
            return Err(format!("`{enumerator}` is no enumerator of `{}`", family.key));
        }
        let ty = ValueType::parse(text, index)?;
        check_access(family, module, &ty, access)?;

        let reached = index.reached_from([ty.c_type()]);
        let has_it = |position: usize| {
            let version = &table.versions[position];
            let renumbered = table.renumbered_enums(release, version.release);
            version.index().enumerator(enumerator).is_some()
                && reached.iter().all(|item| !renumbered.contains(&item.name.as_str()))
        };
        let lacking = (0..table.versions.len()).filter(|position| !has_it(*position));
        Ok(Attribute {
            enumerator,
            name: constant_name(module.spec, enumerator),
            access,
            lacking: lacking.map(|position| table.versions[position].release).collect(),
            needs: table.releases_around(release, has_it),
            ty,
        })
    }
}

fn check_access(
    family: &Family<'_>,
    module: &Module<'_>,
    ty: &ValueType,
    access: AttributeAccess,
) -> Result<(), String> {
    let index = &module.view.index;
    let reports_size =
        family.get.iter().flat_map(Call::arguments).any(|(argument, _)| argument.pass.is_output());
    let is_struct =
        ty.c_type().held_name().is_some_and(|name| index.record(&Type::Named(name.to_owned())).is_some());
    let is_address = Hazards::new(module.spec, index).of(ty.c_type()).is_some();
    let problem = match (ty, access) {
        (ValueType::List(_), _) if !reports_size => "a list needs a `get` that reports the size of the value",
        (_, AttributeAccess::ReadOnly) => return Ok(()),
        _ if family.set.is_none() => "an attribute that can be written needs `set`",
        (ValueType::List(_), _) => "a list can only be `read_only`",
        _ if is_struct => "a struct can only be `read_only`, because its padding cannot be passed as bytes",
        (_, AttributeAccess::Writable) if is_address => {
            "the library could follow this value later, so it belongs in `retained`"
        }
        (_, AttributeAccess::Retained) if family.owner.is_none() => {
            "only the attributes of a handle type can be `retained`"
        }
        _ => return Ok(()),
    };
    Err(problem.to_owned())
}

/// The enumerator in upper snake case, without the library's prefix in whichever case.
fn constant_name(spec: &LibrarySpec, enumerator: &str) -> String {
    let rests = spec.about.prefixes.iter().filter_map(|prefix| {
        let (head, rest) = enumerator.split_at_checked(prefix.len())?;
        let ends_a_word = head == prefix || rest.starts_with('_') || prefix.ends_with('_');
        (head.eq_ignore_ascii_case(prefix) && ends_a_word).then(|| rest.trim_start_matches('_'))
    });
    let starts_a_name = |rest: &&str| rest.starts_with(|first: char| first.is_ascii_alphabetic());
    let rest = rests.filter(starts_a_name).min_by_key(|rest| rest.len()).unwrap_or(enumerator);
    let snake =
        if rest.contains(char::is_lowercase) { names::snake_case(spec, rest) } else { rest.to_owned() };
    names::item(&snake.to_uppercase())
}
