//! Lists that the generator writes as text, which compiles much faster than an array.

/// Words with one space or line end between them.
#[derive(Clone, Copy)]
pub(crate) struct Words<'a>(pub &'a str);

impl<'a> Words<'a> {
    /// Removes the first word.
    pub fn take(&mut self) -> Option<&'a str> {
        let (text, bytes) = (self.0, self.0.as_bytes());
        let mut end = 0;
        while end < bytes.len() && bytes[end] > b' ' {
            end += 1;
        }
        self.0 = if end < bytes.len() { text.split_at(end + 1).1 } else { "" };
        if end > 0 { Some(text.split_at(end).0) } else { None }
    }

    /// Empty if there are too few.
    pub fn at(mut self, mut position: usize) -> &'a str {
        while let Some(word) = self.take() {
            if position == 0 {
                return word;
            }
            position -= 1;
        }
        ""
    }

    pub fn contains(mut self, wanted: &str) -> bool {
        while let Some(word) = self.take() {
            if *word == *wanted {
                return true;
            }
        }
        false
    }

    /// How many of `others` are among these, and how many are not.
    pub fn overlap(self, mut others: Words<'_>) -> (usize, usize) {
        let (mut among, mut apart) = (0, 0);
        while let Some(word) = others.take() {
            *(if self.contains(word) { &mut among } else { &mut apart }) += 1;
        }
        (among, apart)
    }

    pub fn joined(mut self, separator: &str) -> String {
        let mut text = String::new();
        while let Some(word) = self.take() {
            text += if text.is_empty() { "" } else { separator };
            text += word;
        }
        text
    }
}
