//! A place in a document, kept on the stack and spelt out only for a fault.

use whyledger_schema::json;

#[derive(Clone, Copy)]
pub(crate) enum Path<'p> {
    Root,
    Member(&'p Path<'p>, &'p str),
    Element(&'p Path<'p>, usize),
}

impl<'p> Path<'p> {
    pub fn member(&'p self, name: &'p str) -> Self {
        Self::Member(self, name)
    }

    pub fn element(&'p self, index: usize) -> Self {
        Self::Element(self, index)
    }

    pub fn pointer(&self) -> String {
        match self {
            Self::Root => String::new(),
            Self::Member(parent, name) => json::pointer(&parent.pointer(), name),
            Self::Element(parent, index) => format!("{}/{index}", parent.pointer()),
        }
    }
}
