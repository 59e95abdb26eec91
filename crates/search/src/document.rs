//! What is searched.

use crate::Passage;

/// The texts by which one thing can be found.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Document {
    pub(crate) name: String,
    pub(crate) description: String,
    pub(crate) details: String,
}

impl Document {
    /// A document with a name, whose words weigh most.
    pub fn new(name: &str) -> Self {
        Self { name: name.to_owned(), description: String::new(), details: String::new() }
    }

    /// Adds a text that says what the thing is for.
    #[must_use]
    pub fn with_description(mut self, description: &str) -> Self {
        self.description.extend([description, "\n"]);
        self
    }

    /// Adds a text of less weight, such as a parameter's name, a keyword or the name of its server.
    #[must_use]
    pub fn with_detail(mut self, detail: &str) -> Self {
        self.details.extend([detail, "\n"]);
        self
    }

    /// What an [`Embedder`](crate::Embedder) is given. Details would drown the description, so they
    /// only stand in for a missing one.
    pub fn passage(&self) -> Passage {
        let mut name = String::with_capacity(self.name.len());
        let mut previous = ' ';
        for character in self.name.chars() {
            if previous.is_lowercase() && character.is_uppercase() {
                name.push(' ');
            }
            name.push(if character.is_ascii_punctuation() { ' ' } else { character });
            previous = character;
        }
        let description = self.description.trim();
        let description = if description.is_empty() { self.details.trim() } else { description };
        Passage { name: name.trim().to_owned(), description: description.to_owned() }
    }
}
