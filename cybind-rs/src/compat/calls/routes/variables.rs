//! The route to a global variable. Nothing translates one, so it is refused where its type differs.

use std::collections::BTreeMap;

use super::{Passage, Route, Router, Step, StepAction};
use crate::compat::calls::Action;
use crate::compat::layout::Fit;
use crate::model::{Kind, Variable};

const DIFFERS: &str = "the library's variable has another type";

impl Router<'_> {
    pub fn route_to_variable(&self, name: &str, ours: &Variable) -> Route {
        let all = &self.libraries.all;
        let passage = |release: usize| match all[release].index.value_item(name).map(|item| &item.kind) {
            Some(Kind::Variable(theirs))
                if self.mixes[release].iter().all(|mix| mix.fit(&ours.ty, &theirs.ty) != Fit::Clash) =>
            {
                Passage::Straight
            }
            Some(_) => Passage::Refused(DIFFERS.to_owned()),
            None => Passage::Absent,
        };
        let mut step = Step { symbol: name.to_owned(), cases: Vec::new() };
        for (loaded, releases) in self.libraries.files.iter().flatten() {
            let passages: Vec<Passage> = releases.iter().copied().map(passage).collect();
            if passages.iter().any(|passage| matches!(passage, Passage::Refused(_))) {
                step.add(loaded, StepAction::Generated(Action::Refuse(DIFFERS.to_owned())));
            } else if !passages.contains(&Passage::Straight) {
                step.add(loaded, StepAction::Generated(Action::Undeclared));
            }
        }
        let pins = all.iter().enumerate().filter(|(_, headers)| headers.pinned);
        let on_pins: BTreeMap<_, _> = pins.map(|(nth, headers)| (headers.release, passage(nth))).collect();
        Route {
            writes: None,
            is_plain: step.cases.is_empty(),
            steps: vec![step],
            lacking: Vec::new(),
            on_pins,
        }
    }
}
