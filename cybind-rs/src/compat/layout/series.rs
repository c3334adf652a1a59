//! Tells a count or a version from an ordinary member of a series that is only named like one.

use super::constants::NamedValue;
use crate::model::{Index, Kind, Target, naming};

/// An enumerator that only makes its enum 32 bits wide has at least this value.
const WIDENING_VALUE: i64 = 0x7fff_ffff;
/// How many macros on each side can show a series.
const MOST_NEIGHBOURS: usize = 8;

type Number<'a> = (&'a str, i64);

/// A constant among the other enumerators of its enum, or the macros around it that start alike.
pub(super) struct Neighbours<'a> {
    name: &'a str,
    /// `None` if it is no integer, and so in no series.
    value: Option<i64>,
    is_enumerator: bool,
    /// Nearest first.
    before: Vec<Number<'a>>,
    after: Vec<Number<'a>>,
}

impl<'a> Neighbours<'a> {
    pub fn of(index: &Index<'a>, constant: &NamedValue<'a>, target: Target) -> Self {
        let name = constant.name;
        let (before, after) = match &constant.item.kind {
            Kind::Enum(definition) => {
                let mut all = definition.enumerators.iter().map(|it| (it.name.as_str(), it.value));
                let mut before: Vec<Number<'a>> = all.by_ref().take_while(|it| it.0 != name).collect();
                before.reverse();
                (
                    before,
                    all.filter(|it| it.1 < WIDENING_VALUE && !naming::sounds_like_filler(it.0)).collect(),
                )
            }
            _ => {
                let items = &index.library.items;
                let at = items.iter().position(|item| std::ptr::eq(&**item, constant.item)).unwrap_or(0);
                let number = |at: usize| {
                    let other = items[at].name.as_str();
                    Some((other, index.integer(other, target).filter(|_| naming::start_alike(name, other))?))
                };
                let before = (0..at).rev().map_while(number).take(MOST_NEIGHBOURS);
                (before.collect(), (at + 1..items.len()).map_while(number).take(MOST_NEIGHBOURS).collect())
            }
        };
        Self { name, value: constant.integer(), is_enumerator: constant.ty.is_none(), before, after }
    }

    /// `OPT_HTTP_VERSION` among other options is no version. The plainer the name, the more it takes
    /// to show that, since a real version may fall between its neighbours by chance.
    pub fn allow_version(&self) -> bool {
        let Some(value) = self.value else { return true };
        // The other parts of a version stand next to it, and show nothing.
        let nearest = |numbers: &[Number<'_>]| -> Vec<(i64, i64)> {
            let placed = (1..).zip(numbers).filter(|(_, it)| !naming::sounds_like_version(it.0));
            placed.map(|(distance, it)| (distance, it.1)).take(2).collect()
        };
        let (before, after) = (nearest(&self.before), nearest(&self.after));
        let is_in_step =
            |sign: i64, &(distance, other): &(i64, i64)| value.checked_add(sign * distance) == Some(other);
        let in_step = before.iter().take_while(|it| is_in_step(-1, it)).count()
            + after.iter().take_while(|it| is_in_step(1, it)).count();
        if naming::is_plain_version(self.name) {
            return in_step < 2;
        }
        let is_between =
            before.first().zip(after.first()).is_some_and(|(low, high)| low.1 < value && value < high.1);
        in_step == 0 && !is_between
    }

    /// `FIELD_POWER_MAX` is a member, not the end of its series, if the series goes on after it.
    /// So is `LEVEL_MAX` after `LEVEL_LOW`, and `REDUCE_MAX` after `REDUCE_SUM`.
    pub fn allow_count(&self) -> bool {
        let Some(value) = self.value else { return false };
        let mut members = self.after.iter().filter(|it| !naming::are_bounds_of_one_series(self.name, it.0));
        let (previous, next) = (self.before.first(), members.next());
        if !naming::sounds_like_limit(self.name) {
            // `KIND_SIZE` counts the `KIND_…` before it. `KIND_BLOCK_SIZE` is one of them.
            let follows_all =
                self.before.iter().map(|it| it.1).max().and_then(|most| most.checked_add(1)) == Some(value);
            let names_series = previous.is_some_and(|it| naming::names_series_of(self.name, it.0));
            return self.is_enumerator && next.is_none() && follows_all && names_series;
        }
        if !self.is_enumerator && naming::sounds_like_buffer_length(self.name) {
            return false;
        }
        let is_on_scale = |(other, value): &Number<'_>| {
            // `KIND_MIN` may only be another name for the first member.
            naming::are_on_one_scale(self.name, other)
                && self.before.iter().filter(|it| it.1 == *value).count() == 1
        };
        if self.is_enumerator && self.before.iter().any(is_on_scale) {
            return false;
        }
        let Some(&(_, next)) = next else { return true };
        let is_midway = |&(_, previous): &Number<'_>| {
            let (previous, value, next) = (i128::from(previous), i128::from(value), i128::from(next));
            let is_even_step = next - value == value - previous;
            previous < value && value < next && (self.is_enumerator || is_even_step)
        };
        value.checked_add(1) != Some(next) && !previous.is_some_and(is_midway)
    }
}
