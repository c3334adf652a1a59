//! Goes through a type of ours and the library's type side by side, and notes what a conversion must do.

use std::collections::BTreeSet;
use std::rc::Rc;
use std::slice;

use super::call::{Call, Refusal, layout, member, word_offset};
use super::enums;
use super::memos::StructEntries;
use super::plan::{Conversion, Effects, EnumField, Fill, Integer, MissingField, Place, Shared, Tag};
use crate::compat::layout::{Fit, Leaf, Mix, record_item};
use crate::model::{Index, Item, Kind, Primitive, Target, Type, Value};

/// Keeps an array of thousands of changed structs from flooding the generated tables.
const MOST_RUNS: usize = 4096;

/// What the library does with a value.
#[derive(Clone, Copy)]
pub(super) struct Use {
    pub place: Place,
    pub reads: bool,
    pub writes: bool,
    /// False if the library may keep the value's address, or if the number of values is only a guess.
    pub may_copy: bool,
    /// Whether the library would overrun or misplace the caller's own value.
    pub must_move: bool,
}

pub(super) struct Walk<'w, 'a> {
    call: &'w Call<'w, 'a>,
    mix: &'w Mix<'a>,
    /// The position of the library's version.
    library: usize,
    usage: Use,
    entries: Rc<StructEntries<'a>>,
    /// The struct whose version field the adapter sets itself.
    versioned: Option<&'a Item>,
    /// The structs that hold the current field, outermost first.
    parents: Vec<&'a Item>,
    /// The member of a union that holds the current field.
    when: Option<Tag>,
    plan: Conversion,
    effects: &'w mut Effects,
}

/// A type, and its offset in the outermost value.
type Placed<'t> = (&'t Type, u64);

impl<'a> Walk<'_, 'a> {
    /// The plan has a `copy` only to say that the library must get one. Its layout is for the caller to choose.
    pub fn run(
        call: &Call<'_, 'a>,
        library: usize,
        (ours, theirs): (&Type, &Type),
        usage: Use,
        versioned: Option<&'a Item>,
        effects: &mut Effects,
    ) -> Result<Conversion, Refusal> {
        let mix = &*call.context.mix(call.ours.version, library, call.target);
        let size = layout(mix.bindings, ours, mix.target)?.0;
        let plan = Conversion {
            size,
            library_reads: usage.reads,
            library_writes: usage.writes,
            ..Conversion::default()
        };
        let entries = call.structs();
        let mut walk = Walk {
            call,
            mix,
            library,
            usage,
            entries,
            versioned,
            parents: Vec::new(),
            when: None,
            plan,
            effects,
        };
        walk.value("it", (ours, 0), (theirs, 0))?;
        // Zeros go first, since a member with another default may share a union with them.
        walk.plan.missing.sort_by_key(|field| field.default.value != 0);
        walk.plan.enums.sort_by_key(|field| field.when.is_some());
        Ok(walk.plan)
    }

    fn is_same(&self, ours: &Type, theirs: &Type) -> bool {
        self.mix.agree(ours, theirs) && !self.is_renumbered(ours)
    }

    fn is_renumbered(&self, ours: &Type) -> bool {
        self.call.context.is_renumbered(ours, self.call.ours.version, self.library)
    }

    fn value(
        &mut self,
        label: &str,
        (ours, our_at): Placed,
        (theirs, their_at): Placed,
    ) -> Result<(), Refusal> {
        let Mix { bindings, loaded, .. } = *self.mix;
        if self.plan.shared.len() + self.plan.missing.len() + self.plan.enums.len() > MOST_RUNS {
            return Err("too many of its fields differ".to_owned());
        }
        let is_open = matches!(bindings.resolve(ours), Type::Array { len: 0, .. });
        if self.is_same(ours, theirs) && !(self.usage.must_move && ends_open(bindings, ours)) {
            self.share(our_at, their_at, self.size(bindings, ours));
            return Ok(());
        }
        match (bindings.resolve(ours), loaded.resolve(theirs), bindings.definition(ours)) {
            _ if is_open => Err(format!("{label} has no fixed length")),
            (Type::Array { of: ours, len }, Type::Array { of: theirs, len: their_len }, _) => {
                if len != their_len && self.usage.must_move {
                    return Err(format!("{label} has another length"));
                }
                let (our_step, their_step) = (self.size(bindings, ours), self.size(loaded, theirs));
                (0..*len.min(their_len)).try_for_each(|nth| {
                    self.value(label, (ours, our_at + nth * our_step), (theirs, their_at + nth * their_step))
                })
            }
            (Type::Pointer { to, .. }, Type::Pointer { .. }, _) => {
                self.share(our_at, their_at, 8);
                self.pointer(label, (ours, our_at), theirs, to)
            }
            (.., Some(item @ Item { kind: Kind::Enum(definition), .. })) if self.mix.agree(ours, theirs) => {
                self.share(our_at, their_at, definition.size);
                self.enumerators(item, definition.size, (our_at, their_at));
                Ok(())
            }
            _ => match (record_item(bindings, ours), record_item(loaded, theirs)) {
                (Some((ours, _)), Some((theirs, _))) => {
                    self.record(label, (ours, our_at), (theirs, their_at))
                }
                _ => Err(format!("{label} has another type")),
            },
        }
    }

    /// Nothing behind a pointer in a struct is converted, so an input that leads to a difference must be null.
    fn pointer(
        &mut self,
        label: &str,
        (ours, offset): Placed,
        theirs: &Type,
        pointee: &Type,
    ) -> Result<(), Refusal> {
        let is_harmless = self.mix.fit(ours, theirs) != Fit::Clash && !self.is_renumbered(ours);
        // A list's next element is one of the structs that the call is given.
        let is_link = self.mix.bindings.definition(pointee).is_some_and(|item| self.parents.contains(&item));
        let is_callback = matches!(self.mix.bindings.resolve(pointee), Type::Function(_));
        if is_harmless && (is_link || is_callback || !self.usage.reads) {
            return Ok(());
        }
        if self.usage.writes || !self.usage.may_copy || self.parents.is_empty() {
            return Err(format!("{label} points to something that differs"));
        }
        let refusal = format!("{label} points to something that differs in the library");
        self.plan.missing.push(MissingField {
            default: Fill { offset, length: 8, value: 0 },
            when: self.when,
            refusal,
        });
        Ok(())
    }

    fn enumerators(&mut self, item: &Item, size: u64, (ours, theirs): (u64, u64)) {
        let (context, own) = (self.call.context, self.call.ours.version);
        let renumbered = context.enums.between(own, self.library).into_iter().find(|it| it.0 == item.name);
        let Some((_, our_names, their_names)) = renumbered else { return };
        let there = enums::changes(our_names, slice::from_ref(their_names));
        let back = enums::changes(their_names, slice::from_ref(our_names));
        let flags = enums::as_flags(our_names, &there).zip(enums::as_flags(their_names, &back));
        let (is_flags, (there, back)) = (flags.is_some(), flags.unwrap_or((there, back)));
        let numbers: BTreeSet<i64> = our_names.iter().chain(their_names).map(|(_, number)| *number).collect();
        let integer = Integer { size, is_signed: numbers.first().is_some_and(|least| *least < 0) };
        // The numbers 0, 1 and 2 may as well be a plain series, whose unnamed numbers, such as -1, must stay.
        let combinable = if numbers.last() > Some(&2) { !0 } else { 3 };
        let flag_bits = if is_flags { combinable } else { 0 };
        let mut field = EnumField { ours, theirs, integer, when: self.when, flag_bits, ..Default::default() };
        field.to_library = there.iter().filter_map(|(from, to)| Some((*from, (*to)?))).collect();
        for (&number, _) in there.iter().filter(|(_, to)| to.is_none() && self.usage.reads) {
            let names: Vec<&str> = enums::names_of(our_names, number).collect();
            let has_it = |at: usize| context.versions[at].index().integer(names[0], Target::Linux).is_some();
            let nearest =
                (0..context.versions.len()).filter(|at| has_it(*at)).min_by_key(|at| at.abs_diff(own));
            let needs = context.needed(nearest.unwrap_or(own), has_it);
            field.refused.push((number, format!("`{}` needs {needs}", names[0])));
            self.effects.refused.extend(names.into_iter().map(str::to_owned));
        }
        // An answer that we have no name for must not arrive as a number that we do name.
        let free_bits = (0..31).map(|nth| 1 << nth).filter(|bit| numbers.iter().all(|used| used & bit == 0));
        let mut spare =
            free_bits.filter(|_| is_flags).chain((0..).filter(|number| !numbers.contains(number)));
        let answers = back.into_iter().filter(|_| self.usage.writes);
        field.to_caller =
            answers.filter_map(|(from, to)| Some((from, to.or_else(|| spare.next())?))).collect();
        let changes_input = self.usage.reads && !field.to_library.is_empty();
        if changes_input || !field.to_caller.is_empty() || !field.refused.is_empty() {
            self.plan.enums.push(field);
        }
    }

    fn record(
        &mut self,
        label: &str,
        (ours, our_at): (&'a Item, u64),
        (theirs, their_at): (&'a Item, u64),
    ) -> Result<(), Refusal> {
        let entry = self.entries.get(ours.name.as_str()).copied();
        // A library checks a struct's version itself, and keeps within a size that it is told.
        let is_checked =
            entry.is_some_and(|entry| entry.size_argument) || self.mix.is_told_by_version(ours, theirs);
        if is_checked && !self.usage.must_move && !self.is_renumbered(&Type::Named(ours.name.clone())) {
            return Ok(());
        }
        if entry.is_some_and(|entry| entry.version.is_some())
            && self.usage.must_move
            && self.versioned != Some(ours)
        {
            return Err(format!("{label} states its own version"));
        }
        let matched = self.mix.match_members(ours, theirs);
        let is_input = self.usage.must_move && self.usage.reads && self.versioned.is_none();
        for leaf in matched.added.iter().filter(|_| is_input) {
            if entry.is_none_or(|entry| entry.absent.get(leaf.member.name) != Some(&0)) {
                return Err(format!("the bindings cannot set the library's field `{}`", leaf.path));
            }
            // Our struct may have padding there, and only a copy has zeros.
            self.plan.copy = Some((0, 0));
        }
        self.parents.push(ours);
        for (our, their) in &matched.shared {
            let label = format!("the field `{}`", our.path);
            let is_same = self.is_same(our.ty(), their.ty());
            if (our.is_bitfield() || their.is_bitfield()) && (self.usage.must_move || !is_same) {
                return Err(format!("{label} is a bitfield"));
            }
            let outer = self.when;
            if (our.in_union() || their.in_union()) && !is_same {
                let tag = self.tag((ours, our_at), our).filter(|_| outer.is_none() && !self.usage.must_move);
                self.when = Some(tag.ok_or_else(|| format!("{label} changed inside a union"))?);
            }
            let (from, to) = (our_at + our.bits.start / 8, their_at + their.bits.start / 8);
            self.value(&label, (our.ty(), from), (their.ty(), to))?;
            self.when = outer;
            self.cut_elements(our, their, our_at)?;
        }
        for our in &matched.absent {
            if our.is_bitfield() {
                return Err(format!("the field `{}` is a bitfield", our.path));
            }
            self.missing(our.owner, our.member.name, (our.ty(), our_at + our.bits.start / 8), None)?;
        }
        self.parents.pop();
        Ok(())
    }

    /// How the struct `record` says that `leaf`, a member of its union, is in use.
    fn tag(&self, (record, at): (&Item, u64), leaf: &Leaf) -> Option<Tag> {
        let union = self.entries.get(record.name.as_str())?.union.as_ref()?;
        let constant = leaf.path.split('.').find_map(|name| union.members.get(name))?;
        let ty = Type::Named(record.name.clone());
        let offset = word_offset(self.mix.bindings, &ty, union.tag.get_ref(), self.mix.target);
        Some(Tag { offset: at + offset.ok()?, value: self.call.code(constant.get_ref()).ok()? })
    }

    /// The end of our array, where the library's is shorter and reserves the rest.
    fn cut_elements(&mut self, our: &Leaf<'a>, their: &Leaf<'a>, record_at: u64) -> Result<(), Refusal> {
        match (self.mix.bindings.resolve(our.ty()), self.mix.loaded.resolve(their.ty())) {
            (Type::Array { of, len }, Type::Array { len: their_len, .. })
                if len > their_len && !our.reserved =>
            {
                let rest = Type::Array { of: of.clone(), len: len - their_len };
                let offset = record_at + our.bits.start / 8 + their_len * self.size(self.mix.bindings, of);
                self.missing(our.owner, our.member.name, (&rest, offset), None)
            }
            _ => Ok(()),
        }
    }

    /// Notes the field `name` of `owner`, which the library lacks. A struct is taken apart, so that no padding is
    /// compared and each of its fields has its own default. `refusal` is then that of the outermost such field.
    fn missing(
        &mut self,
        owner: &'a Item,
        name: &str,
        (ty, offset): Placed,
        refusal: Option<&str>,
    ) -> Result<(), Refusal> {
        let bindings = self.mix.bindings;
        if ends_open(bindings, ty) || self.plan.missing.len() > MOST_RUNS {
            return Err(format!("the field `{name}` is too long"));
        }
        let refusal = refusal.map_or_else(|| self.note_missing(owner, name), str::to_owned);
        match (bindings.resolve(ty), record_item(bindings, ty)) {
            (Type::Array { of, len }, _) if bindings.record(of).is_some() => (0..*len).try_for_each(|nth| {
                self.missing(owner, name, (of, offset + nth * self.size(bindings, of)), Some(&refusal))
            }),
            (_, Some((item, record))) => {
                bindings.members(record, self.mix.target).into_iter().try_for_each(|member| {
                    let byte = Type::Primitive(Primitive::U8);
                    let ty = if member.field.bit_width.is_some() { &byte } else { &member.field.ty };
                    self.missing(item, member.name, (ty, offset + member.bit_offset / 8), Some(&refusal))
                })
            }
            _ => {
                let default =
                    Fill { offset, length: self.size(bindings, ty), value: self.default_of(owner, name) };
                self.plan.missing.push(MissingField { default, when: self.when, refusal });
                Ok(())
            }
        }
    }

    /// Records a missing field for the docs, and gives the message for a caller that sets it.
    fn note_missing(&mut self, owner: &'a Item, name: &str) -> String {
        let (context, own) = (self.call.context, self.call.ours.version);
        let declarations = &context.versions[own].declarations;
        self.effects.missing.insert((owner.name.clone(), name.to_owned()));
        if !self.usage.reads {
            self.effects.absent.insert(name.to_owned());
            return String::new();
        }
        let has_it = |at: usize| {
            let mut names = declarations.names(owner).map(|name| Type::Named(name.to_owned()));
            names.any(|ty| member(context.versions[at].index(), &ty, name, self.mix.target).is_some())
        };
        let owner = declarations.user_name(owner);
        format!("the field `{name}` of `{owner}` is set. It needs {}", context.needed(own, has_it))
    }

    /// The spec's `absent` value, or else what the struct's initialiser gives the field.
    fn default_of(&self, owner: &Item, name: &str) -> i64 {
        let Some(entry) = self.entries.get(owner.name.as_str()) else { return 0 };
        let initial = || {
            let Kind::Constant(constant) =
                &self.mix.bindings.value_item(entry.default.as_ref()?.get_ref())?.kind
            else {
                return None;
            };
            let Value::Members(members) = constant.value.on(self.mix.target) else { return None };
            members.iter().find_map(|member| match member {
                (path, Value::Int(value)) if path == name => Some(*value),
                _ => None,
            })
        };
        entry.absent.get(name).copied().or_else(initial).unwrap_or(0)
    }

    fn share(&mut self, ours: u64, theirs: u64, length: u64) {
        match self.plan.shared.last_mut() {
            Some(run) if (run.ours + run.length, run.theirs + run.length) == (ours, theirs) => {
                run.length += length
            }
            _ => self.plan.shared.push(Shared { ours, theirs, length }),
        }
    }

    fn size(&self, index: &Index, ty: &Type) -> u64 {
        index.layout(ty, self.mix.target).map_or(0, |layout| layout.size)
    }
}

/// Whether `ty` is, or ends in, a flexible array.
fn ends_open(index: &Index, ty: &Type) -> bool {
    let last = index.record(ty).and_then(|record| record.fields.last());
    matches!(index.resolve(ty), Type::Array { len: 0, .. })
        || last.is_some_and(|field| ends_open(index, &field.ty))
}
