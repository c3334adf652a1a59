//! Structs that the caller allocates and that only the library reads.
//!
//! The library may keep the address of such a struct, so no adapter may copy it. The portable module instead has a
//! type that is large enough for every release.

use super::call::{Call, Prototype};
use super::plan::Count;
use super::versions::Version;
use crate::base::error::Error;
use crate::model::{Index, Item, Kind, Target, Type};
use crate::spec::{LibrarySpec, Room};

/// The room of the opaque struct that our parameter at `position` points to.
pub(super) fn room(call: &Call, position: usize) -> Option<Room> {
    let (spec, index) = (call.context.spec, call.ours.index);
    if spec.structs.iter().all(|(_, entry)| entry.opaque.is_none()) {
        return None;
    }
    let pointee = index.definition(call.ours.pointee(position)?)?;
    call.structs().get(pointee.name.as_str())?.opaque.as_ref().map(|room| *room.get_ref())
}

/// Whether the portable module's struct at `position` holds all that the library takes the struct to be.
pub(super) fn has_room(call: &Call, theirs: Prototype, position: usize) -> bool {
    let layout = theirs.pointee(position).and_then(|to| theirs.index.layout(to, call.target));
    // In an array, the size is also the distance to the next element.
    let is_single = || matches!(call.count(position), None | Some(Count::Fixed(1)));
    room(call, position).zip(layout).is_some_and(|(room, layout)| {
        layout.size <= room.size.into()
            && layout.align <= room.align.into()
            && theirs.param(position) == call.ours.param(position)
            && is_single()
    })
}

/// The first `opaque` key that cannot hold in the release of `pin`.
pub(super) fn false_claim(spec: &LibrarySpec, pin: &Version) -> Option<Error> {
    let index = pin.index();
    spec.structs_in(index).into_iter().find_map(|(name, entry)| {
        let key = entry.opaque.as_ref()?;
        let (Room { size, align }, ty) = (*key.get_ref(), Type::Named(name.to_owned()));
        let layout = index.layout(&ty, Target::Linux)?;
        let (message, help) = if !align.is_power_of_two() || !size.is_multiple_of(align.into()) {
            ("this is no layout".to_owned(), "make `align` a power of two, and `size` a multiple of it")
        } else if layout.size > size.into() || layout.align > align.into() {
            let (release, size, align) = (pin.release, layout.size, layout.align);
            (
                format!("in {release}, `{name}` has {size} bytes and the alignment {align}"),
                "give it more room",
            )
        } else {
            let user = pin.declarations.items().find(|item| needs_layout(index, item, name))?;
            let message =
                format!("in {}, `{}` needs the layout that C gives `{name}`", pin.release, user.name);
            (message, "remove `opaque`: it is for a struct that only parameters point to")
        };
        Some(spec.source.error(key.span(), message).help(help))
    })
}

/// Whether `item` uses `record` as anything but another name for it, or the target of a parameter.
fn needs_layout(index: &Index, item: &Item, record: &str) -> bool {
    let is_it = |name: &str| index.definition_named(name).is_some_and(|it| it.name == record);
    let is_name = |ty: &Type| matches!(ty, Type::Named(name) if is_it(name));
    let allowed = match &item.kind {
        Kind::Typedef(target) => usize::from(is_name(target)),
        Kind::Function(function) => {
            let params = function.signature.params.iter();
            params.filter(|param| matches!(&param.ty, Type::Pointer { to, .. } if is_name(to))).count()
        }
        Kind::Inline(_) => return false,
        _ => 0,
    };
    let mut mentions = 0;
    item.for_each_mention(&mut |name| mentions += usize::from(is_it(name)));
    mentions > allowed
}
