//! Writes another release's signature with our types, so that handwritten code can call it.

use std::rc::Rc;

use crate::compat::layout::{Fit, Mix};
use crate::model::{Parameter, Signature, Type};

/// `None` if we have no type that can stand for one of theirs on every platform of `mixes`.
pub(super) fn in_our_types(mixes: &[Rc<Mix>], theirs: &Signature) -> Option<Signature> {
    let param = |param: &Parameter| Some(Parameter { ty: ty(mixes, &param.ty)?, ..param.clone() });
    let params = theirs.params.iter().map(param).collect::<Option<_>>()?;
    Some(Signature { returns: ty(mixes, &theirs.returns)?, params, ..theirs.clone() })
}

fn ty(mixes: &[Rc<Mix>], theirs: &Type) -> Option<Type> {
    Some(match theirs {
        Type::Void | Type::Primitive(_) => theirs.clone(),
        Type::Pointer { to, constant } => Type::Pointer { to: Box::new(ty(mixes, to)?), constant: *constant },
        Type::Array { of, len } => Type::Array { of: Box::new(ty(mixes, of)?), len: *len },
        Type::Function(signature) => Type::Function(Box::new(in_our_types(mixes, signature)?)),
        Type::Exotic(_) => return None,
        Type::Named(name) => {
            let Mix { bindings, loaded, .. } = **mixes.first()?;
            // A typedef may have moved on to a struct's next version, while the old tag stays.
            let names = [name].into_iter().chain(loaded.definition_named(name).map(|item| &item.name));
            let mut ours = names.filter(|name| bindings.type_item(name).is_some()).cloned().map(Type::Named);
            ours.find(|ours| mixes.iter().all(|mix| mix.fit(ours, theirs) != Fit::Clash))?
        }
    })
}
