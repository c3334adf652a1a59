//! Turns libclang's declarations into items, for one target.

mod chains;
mod tags;
mod types;

use std::collections::VecDeque;

use rustc_hash::{FxHashMap, FxHashSet};

use self::chains::Chains;
use super::clang::{Cursor, Form, Layer};
use super::doxygen::Docs;
use super::entry::{Entry, TypeNames, unbound};
use super::files::{LimitPassed, Place};
use super::initialized::Initialized;
use super::source::Source;
use crate::model::{Constant, Declared, Exotic, Function, Item, Kind, PerTarget, Type, Variable};

pub struct Declarations {
    pub entries: Vec<Entry>,
    pub names: TypeNames,
    /// In header order. Their entries are unbound until the initialisers are evaluated.
    pub initialized: Vec<Initialized>,
}

/// Reads the top-level declarations `cursors`. Functions still have the names that libclang saw.
pub fn collect(cursors: &[Cursor<'_>], source: &Source, docs: &Docs) -> Result<Declarations, LimitPassed> {
    let mut collector = Collector {
        source,
        docs,
        entries: Vec::new(),
        names: TypeNames::default(),
        tags: FxHashMap::default(),
        by_written_name: FxHashMap::default(),
        taken: FxHashSet::default(),
        undefined: VecDeque::new(),
        values: FxHashMap::default(),
        member_counts: FxHashMap::default(),
        initialized: Vec::new(),
    };
    collector.note_written_names(cursors);
    collector.name_typedefs(cursors);
    let mut chains = Chains::default();
    for &cursor in cursors {
        match cursor.form() {
            form if form.is_tag() => collector.declare_tag(cursor),
            Form::Typedef => collector.typedef(cursor),
            Form::Function | Form::Variable => collector.value(cursor),
            _ => {}
        }
        collector.define_tags()?;
        chains.check(&collector.entries)?;
    }
    Ok(Declarations {
        entries: collector.entries,
        names: collector.names,
        initialized: collector.initialized,
    })
}

/// A struct, union or enum that has been given its name.
#[derive(Clone)]
struct Tag<'u> {
    name: String,
    spelling: Option<String>,
    /// The typedef that is folded into it.
    typedef: Option<Cursor<'u>>,
    is_queued: bool,
}

struct Collector<'c, 'u> {
    source: &'c Source,
    docs: &'c Docs,
    entries: Vec<Entry>,
    names: TypeNames,
    /// By the id of the first declaration.
    tags: FxHashMap<u32, Tag<'u>>,
    by_written_name: FxHashMap<String, Cursor<'u>>,
    /// The names that types have been given so far, and the names of all typedefs.
    taken: FxHashSet<String>,
    /// Tags that have a name but no entry yet. They are queued, because recursion over a long chain of
    /// records would overflow the stack.
    undefined: VecDeque<Cursor<'u>>,
    /// The entry of each typedef, function and variable, which C may declare again.
    values: FxHashMap<String, usize>,
    member_counts: FxHashMap<u32, u64>,
    initialized: Vec<Initialized>,
}

impl<'u> Collector<'_, 'u> {
    fn place(&self, cursor: Cursor<'_>) -> Place {
        self.source.place(cursor)
    }

    fn doc(&self, cursor: Cursor<'_>) -> Option<String> {
        if self.docs.is_empty() {
            return None;
        }
        let start = self.source.files.place(cursor.start());
        self.docs.at(start).or_else(|| self.docs.at(self.place(cursor)))
    }

    fn push(&mut self, cursor: Cursor<'_>, name: String, kind: Kind) -> &mut Item {
        let place = self.place(cursor);
        let (foreign, deprecated) = (self.source.is_foreign(place), cursor.is_deprecated());
        let item = Item { foreign, deprecated, doc: self.doc(cursor), ..Item::new(name, kind) };
        let index = self.entries.len();
        self.entries.push(Entry { item, place, is_macro: false });
        &mut self.entries[index].item
    }

    fn typedef(&mut self, cursor: Cursor<'u>) {
        let name = cursor.name();
        if self.names.typedefs.get(&name).is_some_and(|ty| matches!(ty, Type::Primitive(_)))
            || self.values.contains_key(&name)
        {
            return;
        }
        let target = cursor.typedef_target();
        let kind = match self.convert(target, &name) {
            Ok(Type::Named(tag)) if tag == name => return,
            Ok(of) if let Some(own) = cursor.ty().layout().filter(|own| Some(*own) != target.layout()) => {
                Kind::Typedef(Exotic::Aligned { of, align: own.align }.into())
            }
            Ok(ty) => Kind::Typedef(ty),
            Err(reason) => unbound(Declared::Type, reason),
        };
        self.values.insert(name.clone(), self.entries.len());
        self.push(cursor, name, kind);
    }

    fn value(&mut self, cursor: Cursor<'u>) {
        if self.source.is_foreign(self.place(cursor)) {
            return;
        }
        let name = cursor.name();
        if let Some(&index) = self.values.get(&name) {
            return self.redeclare(index, cursor);
        }
        let read = if cursor.form() == Form::Function { Self::function } else { Self::variable };
        let kind = read(self, cursor, &name);
        self.values.insert(name.clone(), self.entries.len());
        self.push(cursor, name, kind);
    }

    /// A later declaration may add attributes, a comment, or the parameters that `f()` left open.
    /// A function has a symbol if any of its declarations says so.
    fn redeclare(&mut self, index: usize, cursor: Cursor<'u>) {
        let name = self.entries[index].item.name.clone();
        let later = (cursor.form() == Form::Function).then(|| self.function(cursor, &name));
        let doc = self.doc(cursor);
        let item = &mut self.entries[index].item;
        item.deprecated |= cursor.is_deprecated();
        item.doc = item.doc.take().or(doc);
        match (&mut item.kind, later) {
            (Kind::Function(first), Some(Kind::Function(later))) if !first.signature.params.is_empty() => {
                first.symbol = later.symbol;
            }
            (kind @ (Kind::Function(_) | Kind::Inline(_)), Some(later)) if cursor.is_external() => {
                *kind = later
            }
            _ => {}
        }
    }

    fn function(&mut self, cursor: Cursor<'u>, name: &str) -> Kind {
        match self.signature(cursor.ty(), name, 0) {
            Ok(mut signature) => {
                for (index, param) in signature.params.iter_mut().enumerate() {
                    param.name = cursor.param_name(index);
                }
                if !cursor.is_external() {
                    return Kind::Inline(signature);
                }
                let symbol = cursor.asm_label().unwrap_or_else(|| name.to_owned());
                let (aliases, variants, added_sizes) = Default::default();
                Kind::Function(Function { symbol, aliases, variants, added_sizes, signature })
            }
            Err(reason) if cursor.is_external() => unbound(Declared::Function, reason),
            Err(reason) => unbound(Declared::InlineFunction, reason),
        }
    }

    fn variable(&mut self, cursor: Cursor<'u>, name: &str) -> Kind {
        let constant = cursor.ty().is_const();
        let ty = match self.convert(cursor.ty(), name) {
            Ok(ty) => ty,
            Err(reason) => return unbound(Declared::Variable, reason),
        };
        // A `const` with an initialiser is private to each file in C++, so no library need export it.
        if let Some(initializer) = constant.then(|| cursor.initializer()).flatten() {
            if matches!(cursor.ty().canonical().outer_layer(), Layer::Primitive(_) | Layer::Tag(_))
                && cursor.ty().layout().is_some_and(|layout| layout.size <= 8)
                && let Some(value) = cursor.initial_value()
            {
                return Kind::Constant(Constant { ty, value: PerTarget::Same(value) });
            }
            self.initialized.push(Initialized { entry: self.entries.len(), ty, initializer });
            unbound(
                Declared::Variable,
                "the header defines it, and its value is no number, string or struct of those",
            )
        } else if cursor.asm_label().is_some() {
            unbound(Declared::Variable, "its symbol has another name")
        } else if cursor.is_external() {
            Kind::Variable(Variable { ty, constant, thread_local: cursor.is_thread_local() })
        } else {
            unbound(Declared::Variable, "it is `static`, so the library has no symbol")
        }
    }
}
