//! What the generated bindings do about a finding. `skew` says what they do, and `compat` whether
//! doing nothing is right.

use super::{Compared, Directions, Finding, Remedy, Rule};
use crate::compat::calls::{self, ConstantHandling, Handling};
use crate::compat::layout::{Declarations, Mix};
use crate::model::release::Release;
use crate::model::{Function, Type};
use crate::spec::{Abi, LibrarySpec};

/// The bindings of one version on the library of another.
struct Direction<'a> {
    spec: &'a LibrarySpec,
    bindings: &'a Declarations<'a>,
    loaded: &'a Declarations<'a>,
    constants: ConstantHandling<'a>,
    /// One for each platform.
    mixes: Vec<Mix<'a>>,
    /// The answer for a function that the loaded version binds to another symbol.
    replaced: Remedy,
}

/// Fills in `bindings` for each breaking finding, and for any other that the bindings act on.
pub fn add_remedies<'a>(
    spec: &'a LibrarySpec,
    sides: Compared<'a>,
    share_a_file: bool,
    findings: &mut [Finding],
) {
    // Only the vendor's promise says that a replaced symbol outlasts its declaration.
    let replaced = if spec.about.abi == Abi::Stable { Remedy::OldSymbolKept } else { Remedy::Refuse };
    let old_code = Direction::new(spec, sides.old, sides.new, replaced);
    let new_code = Direction::new(spec, sides.new, sides.old, Remedy::Refuse);
    for finding in findings {
        let remedies = match (finding.is_breaking(), share_a_file) {
            (true, false) => [Remedy::OtherFile; 2],
            (true, true) => [&old_code, &new_code].map(|direction| direction.remedy(finding)),
            (false, true) if !finding.fields.is_empty() => {
                [&old_code, &new_code].map(|it| it.precaution(finding))
            }
            (false, _) => continue,
        };
        if finding.is_breaking() || remedies != [Remedy::Unaffected; 2] {
            finding.bindings = Some(Directions { old_code: remedies[0], new_code: remedies[1] });
        }
    }
}

/// Bindings never load a file of another name.
pub fn share_a_file(spec: &LibrarySpec, one: Release, other: Release) -> bool {
    let file = |release| spec.file(release).map(|file| file.linux);
    file(one) == file(other)
}

impl<'a> Direction<'a> {
    fn new(
        spec: &'a LibrarySpec,
        bindings: &'a Declarations<'a>,
        loaded: &'a Declarations<'a>,
        replaced: Remedy,
    ) -> Self {
        let mix = |&target| Mix::new(spec, &bindings.index, &loaded.index, target);
        let constants = ConstantHandling::new(spec, &bindings.index, &loaded.index);
        Self {
            spec,
            bindings,
            loaded,
            constants,
            mixes: spec.about.platforms.iter().map(mix).collect(),
            replaced,
        }
    }

    fn remedy(&self, finding: &Finding) -> Remedy {
        if finding.rule == Rule::ValueChanged {
            return match self.constants.of(&finding.item) {
                Some(Handling::Direct) => Remedy::Unaffected,
                Some(Handling::Translate) => Remedy::Translate,
                Some(Handling::Refuse) => Remedy::Refuse,
                None => Remedy::Unguarded,
            };
        }
        if finding.rule == Rule::RecordSuperseded {
            return Remedy::Unguarded;
        }
        let remedies = finding.functions.iter().map(|name| self.for_function(finding, name));
        remedies.min().unwrap_or_else(|| self.doing_nothing(finding, None))
    }

    /// What a guard does about fields that one side lacks, though no memory is at risk.
    fn precaution(&self, finding: &Finding) -> Remedy {
        let mut guarded = finding.functions.iter().filter(|name| calls::guards(self.spec, name)).peekable();
        if guarded.peek().is_none() || self.type_agrees(finding) {
            return Remedy::Unaffected;
        }
        guarded.filter_map(|name| self.action(name)).min().unwrap_or(Remedy::Unaffected)
    }

    fn for_function(&self, finding: &Finding, name: &str) -> Remedy {
        let is_about_symbol = matches!(finding.rule, Rule::SymbolRemoved | Rule::SymbolReplaced);
        let Some((name, ours)) = self.our_function(name) else {
            let is_variable =
                self.bindings.index.value_item(name).is_some() && self.loaded.index.function(name).is_none();
            return match (is_about_symbol, is_variable && self.loaded.index.value_item(name).is_none()) {
                (true, true) => Remedy::Refuse,
                (true, false) => Remedy::Unaffected,
                (false, _) => self.doing_nothing(finding, None),
            };
        };
        let is_still_exported = || {
            self.replaced == Remedy::OldSymbolKept
                && self.spec.function_in_any_release(name).any(|(_, entry)| entry.still_exported.is_some())
        };
        let lacks = |symbol: &String| self.loaded.symbol(symbol).is_none();
        match (self.action(name), self.loaded.symbol(&ours.symbol)) {
            (Some(remedy), _) => remedy,
            (None, None) if is_still_exported() => Remedy::OldSymbolKept,
            (None, None) if self.loaded.index.function(name).is_some() => self.replaced,
            (None, None) => Remedy::Refuse,
            (None, Some(_)) if is_about_symbol && ours.variants.values().any(lacks) => Remedy::Refuse,
            (None, Some(_)) if is_about_symbol => Remedy::Unaffected,
            (None, Some((_, theirs))) => self.doing_nothing(finding, Some((ours, theirs))),
        }
    }

    /// The bindings may know the symbol by another name than the library does.
    fn our_function<'n>(&self, name: &'n str) -> Option<(&'n str, &'a Function)>
    where
        'a: 'n,
    {
        let by_symbol = || self.bindings.symbol(&self.loaded.index.function(name)?.symbol);
        let by_name = self.bindings.index.function(name).map(|function| (name, function));
        by_name.or_else(|| by_symbol().map(|(item, function)| (item.name.as_str(), function)))
    }

    /// `None` if the call goes straight to the library.
    fn action(&self, function: &str) -> Option<Remedy> {
        match calls::handling(self.spec, function, &self.bindings.index, &self.loaded.index) {
            Handling::Direct => None,
            Handling::Translate => Some(Remedy::Translate),
            Handling::Refuse => Some(Remedy::Refuse),
        }
    }

    fn doing_nothing(&self, finding: &Finding, call: Option<(&Function, &Function)>) -> Remedy {
        let call_agrees = |(ours, theirs): (&Function, &Function)| {
            self.mixes.iter().all(|mix| mix.agree_on_call(&ours.signature, &theirs.signature))
        };
        if call.is_some_and(call_agrees) || self.type_agrees(finding) {
            Remedy::Unaffected
        } else {
            Remedy::Unguarded
        }
    }

    fn type_agrees(&self, finding: &Finding) -> bool {
        let ty = Type::Named(finding.item.clone());
        let is_type =
            [self.bindings, self.loaded].iter().all(|it| it.index.type_item(&finding.item).is_some());
        is_type
            && finding.functions != [finding.item.as_str()]
            && self.mixes.iter().all(|mix| mix.agree(&ty, &ty))
    }
}
