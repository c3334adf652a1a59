//! Structs, unions and enums: their names and their members.

use super::types::standard_primitive;
use super::{Collector, Tag};
use crate::headers::parse::clang::{Cursor, Form, Layer};
use crate::headers::parse::entry::{Reason, unbound};
use crate::headers::parse::files::{LimitPassed, Place};
use crate::headers::parse::limits;
use crate::model::{Declared, Enum, Enumerator, Field, Kind, Layout, PerTarget, Record, Type};

fn keyword(tag: Cursor<'_>) -> &'static str {
    match tag.form() {
        Form::Union => "union",
        Form::Enum => "enum",
        _ => "struct",
    }
}

fn key(tag: Cursor<'_>) -> u32 {
    tag.first_declaration().id()
}

impl<'u> Collector<'_, 'u> {
    pub(super) fn note_written_names(&mut self, cursors: &[Cursor<'u>]) {
        for &tag in cursors.iter().filter(|cursor| cursor.form().is_tag()) {
            if let Some(written) = tag.tag() {
                self.by_written_name.insert(written, tag);
            }
        }
    }

    /// A typedef always keeps its name, so all typedefs are named before any tag.
    pub(super) fn name_typedefs(&mut self, cursors: &[Cursor<'u>]) {
        for &typedef in cursors.iter().filter(|cursor| cursor.form() == Form::Typedef) {
            let name = typedef.name();
            if !self.taken.insert(name.clone()) {
                continue;
            }
            let ty =
                standard_primitive(typedef, &name).map_or_else(|| Type::Named(name.clone()), Type::Primitive);
            self.names.typedefs.insert(name.clone(), ty);
            let Layer::Tag(tag) = typedef.typedef_target().outer_layer() else { continue };
            let spelling = match tag.tag() {
                Some(written) if written == name => format!("{} {name}", keyword(tag)),
                Some(_) => continue,
                None => name.clone(),
            };
            let folded = Tag { name, spelling: Some(spelling), typedef: Some(typedef), is_queued: false };
            self.tags.entry(key(tag)).or_insert(folded);
        }
    }

    /// A record without a name waits for the declaration that uses it.
    pub(super) fn declare_tag(&mut self, tag: Cursor<'u>) {
        if tag.form() == Form::Enum || self.tags.contains_key(&key(tag)) || tag.tag().is_some() {
            self.tag_name(tag, "");
        }
    }

    /// Returns the tag's name in the model, and queues the tag for `define_tags`.
    pub(super) fn tag_name(&mut self, tag: Cursor<'u>, owner: &str) -> String {
        let tag = self.intended(tag);
        let key = key(tag);
        let mut known = self.tags.remove(&key).unwrap_or_else(|| self.new_tag(tag, owner));
        if !std::mem::replace(&mut known.is_queued, true) {
            self.undefined.push_back(tag);
        }
        self.tags.entry(key).or_insert(known).name.clone()
    }

    /// In C, a tag that first appears inside a prototype is a new type in each prototype. Its author means
    /// one type, so this returns the same cursor for all.
    fn intended(&mut self, tag: Cursor<'u>) -> Cursor<'u> {
        let written = tag.definition().is_none().then(|| tag.tag()).flatten();
        written.map_or(tag, |written| *self.by_written_name.entry(written).or_insert(tag))
    }

    fn new_tag(&mut self, tag: Cursor<'u>, owner: &str) -> Tag<'u> {
        let written = tag.tag();
        let mut name = match &written {
            Some(written) => written.clone(),
            None if tag.form() == Form::Enum => {
                format!("{}_enum", enumerators(tag).next().map(Cursor::name).unwrap_or_default())
            }
            None => owner.to_owned(),
        };
        while !self.taken.insert(name.clone()) {
            name = format!("{name}_{}", keyword(tag));
        }
        let spelling = written.map(|written| format!("{} {written}", keyword(tag)));
        Tag { name, spelling, typedef: None, is_queued: false }
    }

    pub(super) fn define_tags(&mut self) -> Result<(), LimitPassed> {
        while let Some(declaration) = self.undefined.pop_front() {
            let tag = self.tags[&key(declaration)].clone();
            if let Some(written) = declaration.tag() {
                self.names.tags.insert(written, tag.name.clone());
            }
            let definition = declaration.definition();
            let kind = match definition {
                Some(definition) if definition.form() == Form::Enum => self.enumeration(definition, &tag),
                Some(definition) => {
                    self.count_members(definition)?;
                    self.record(definition, &tag)
                }
                None if declaration.form() == Form::Enum => Err("the enum is never defined"),
                None => Ok(Kind::Record(Record {
                    spelling: tag.spelling.clone(),
                    union: declaration.form() == Form::Union,
                    layout: None,
                    own_align: None,
                    fields: Vec::new(),
                })),
            };
            let kind = kind.unwrap_or_else(|reason| unbound(Declared::Type, reason));
            let typedef_doc = tag.typedef.and_then(|typedef| self.doc(typedef));
            let item =
                self.push(definition.unwrap_or_else(|| declaration.first_declaration()), tag.name, kind);
            item.deprecated |= tag.typedef.is_some_and(Cursor::is_deprecated);
            item.doc = item.doc.take().or(typedef_doc).filter(|_| tag.spelling.is_some());
        }
        Ok(())
    }

    fn count_members(&mut self, record: Cursor<'u>) -> Result<u64, LimitPassed> {
        if let Some(count) = self.member_counts.get(&key(record)) {
            return Ok(*count);
        }
        let mut count = 0;
        for field in record.fields() {
            count += match field.ty().canonical().outer_layer() {
                Layer::Tag(inner) if inner.form() != Form::Enum => 1 + self.count_members(inner)?,
                _ => 1,
            };
        }
        if count > limits::MEMBERS {
            return Err(LimitPassed::new(self.place(record), "a record has", limits::MEMBERS, "members"));
        }
        self.member_counts.insert(key(record), count);
        Ok(count)
    }

    fn record(&mut self, record: Cursor<'u>, tag: &Tag<'u>) -> Result<Kind, Reason> {
        for child in record.children() {
            if child.form().is_tag() {
                self.declare_tag(child);
            }
        }
        let layout = layout(record, tag)?;
        let fields = record.fields().into_iter().map(|field| self.field(field, record, &tag.name));
        Ok(Kind::Record(Record {
            spelling: tag.spelling.clone(),
            union: record.form() == Form::Union,
            layout: Some(PerTarget::Same(layout)),
            own_align: record.ty().layout().map(|own| own.align).filter(|own| *own != layout.align),
            fields: fields.collect::<Result<_, _>>()?,
        }))
    }

    fn field(&mut self, field: Cursor<'u>, record: Cursor<'u>, parent: &str) -> Result<Field, Reason> {
        let name = Some(field.name()).filter(|name| !name.is_empty());
        let owner = match (&name, field.ty().outer_layer()) {
            (Some(name), _) => format!("{parent}_{name}"),
            (None, Layer::Tag(inner)) => {
                format!("{parent}_{}_{}", first_member(inner).as_deref().unwrap_or("empty"), keyword(inner))
            }
            (None, _) => String::new(),
        };
        Ok(Field {
            ty: self.convert(field.ty(), &owner)?,
            name,
            bit_offset: PerTarget::Same(field.bit_offset().ok_or(NO_LAYOUT)?),
            bit_width: field.bit_width(),
            doc: self.member_doc(field, record),
        })
    }

    fn enumeration(&self, definition: Cursor<'u>, tag: &Tag<'u>) -> Result<Kind, Reason> {
        let Layout { size, align } = layout(definition, tag)?;
        if size > 8 || size != align {
            return Err("the enum has an unusual size or alignment");
        }
        let integer = definition.enum_integer_type().canonical().outer_layer();
        let is_unsigned = matches!(integer, Layer::Primitive(primitive) if primitive.is_unsigned());
        let enumerators = enumerators(definition).map(|enumerator| Enumerator {
            name: enumerator.name(),
            value: enumerator.enumerator_value(is_unsigned),
            doc: self.member_doc(enumerator, definition),
        });
        Ok(Kind::Enum(Enum { spelling: tag.spelling.clone(), size, enumerators: enumerators.collect() }))
    }

    /// Comments are found by line, so a comment on the parent's line belongs to the parent.
    fn member_doc(&self, member: Cursor<'_>, parent: Cursor<'_>) -> Option<String> {
        let line = |cursor: Cursor<'_>| Place { offset: 0, ..self.place(cursor) };
        self.doc(member).filter(|_| line(member) != line(parent))
    }
}

const NO_LAYOUT: Reason = "its layout is not constant";

/// A folded typedef may carry the alignment.
fn layout(definition: Cursor<'_>, tag: &Tag<'_>) -> Result<Layout, Reason> {
    let own = definition.ty().layout().ok_or(NO_LAYOUT)?;
    Ok(tag.typedef.and_then(|typedef| typedef.ty().layout()).unwrap_or(own))
}

fn enumerators(definition: Cursor<'_>) -> impl Iterator<Item = Cursor<'_>> {
    definition.children().into_iter().filter(|child| child.form() == Form::Enumerator)
}

fn first_member(record: Cursor<'_>) -> Option<String> {
    record.fields().into_iter().find_map(|field| match (field.name(), field.ty().outer_layer()) {
        (name, _) if !name.is_empty() => Some(name),
        (_, Layer::Tag(inner)) => first_member(inner),
        _ => None,
    })
}
