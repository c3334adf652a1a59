//! The sentences of an audit that are not findings: doubts, advice and plain notes.

const MOST_OF_A_KIND: usize = 200;

#[derive(Debug, Default)]
pub struct Notes {
    /// What could not be told. A target with a doubt is never called free of breaks.
    pub doubts: Sentences,
    /// What the user can do about a finding, where no pin helps.
    pub advice: Sentences,
    pub remarks: Sentences,
}

/// Distinct sentences. Those beyond a limit are only counted.
#[derive(Debug, Default)]
pub struct Sentences {
    kept: Vec<String>,
    left_out: usize,
}

impl Notes {
    pub fn note(&mut self, sentence: String) {
        self.remarks.add(sentence);
    }

    /// `sentence` completes "Not known: …".
    pub fn doubt(&mut self, sentence: String) {
        self.doubts.add(sentence);
    }

    pub fn advise(&mut self, sentence: String) {
        self.advice.add(sentence);
    }

    /// Turns each doubt for which `reason` gives a reason into a note.
    pub fn accept_doubts<'r>(&mut self, reason: impl Fn(&str) -> Option<&'r str>) {
        for doubt in std::mem::take(&mut self.doubts.kept) {
            match reason(&doubt) {
                Some(reason) => self.note(format!("Accepted as not known: {doubt} Reason: {reason}")),
                None => self.doubts.kept.push(doubt),
            }
        }
    }
}

impl Sentences {
    fn add(&mut self, sentence: String) {
        if self.kept.contains(&sentence) {
            return;
        }
        if self.kept.len() < MOST_OF_A_KIND {
            self.kept.push(sentence);
        } else {
            self.left_out += 1;
        }
    }

    pub fn is_empty(&self) -> bool {
        self.kept.is_empty() && self.left_out == 0
    }

    pub fn into_list(mut self) -> Vec<String> {
        self.kept.extend((self.left_out > 0).then(|| format!("And {} more.", self.left_out)));
        self.kept
    }
}
