//! Copies of lol_html's tokens, for a script's handlers.

use lol_html::html_content::{Comment, Doctype, EndTag, TextChunk};
use lol_html::send::Element;

use crate::engine::native::{IntoJs, Js, Result, Value, key};

/// Becomes an `HTMLToken` of `js/types/bindings/html_rewriter.d.ts`.
pub struct Token {
    pub content: TokenContent,
    /// The indices of the rules whose handlers get this token, in the order of the calls.
    pub rules: Vec<u32>,
}

pub enum TokenContent {
    Element {
        name: String,
        namespace: &'static str,
        attributes: Vec<String>,
        has_end_tag: bool,
    },
    /// `element` is the number of the element token that this tag ends. A tag that ends several elements makes a
    /// token for each, with the same `offset` in the document.
    EndTag {
        name: String,
        element: u64,
        offset: usize,
    },
    Text {
        text: String,
        is_last: bool,
    },
    Comment(String),
    Doctype([Option<String>; 3]),
    End,
}

impl TokenContent {
    pub fn of_element(element: &Element) -> Self {
        let attributes =
            element.attributes().iter().flat_map(|attribute| [attribute.name(), attribute.value()]);
        Self::Element {
            name: element.tag_name(),
            namespace: element.namespace_uri(),
            attributes: attributes.collect(),
            has_end_tag: element.can_have_content(),
        }
    }

    pub fn of_end_tag(tag: &EndTag, element: u64) -> Self {
        Self::EndTag { name: tag.name(), element, offset: tag.source_location().bytes().start }
    }

    pub fn of_text(chunk: &TextChunk) -> Self {
        Self::Text { text: chunk.as_str().into(), is_last: chunk.last_in_text_node() }
    }

    pub fn of_comment(comment: &Comment) -> Self {
        Self::Comment(comment.text())
    }

    pub fn of_doctype(doctype: &Doctype) -> Self {
        Self::Doctype([doctype.name(), doctype.public_id(), doctype.system_id()])
    }
}

impl<'s> IntoJs<'s> for Token {
    fn into_js(self, js: &mut Js<'s, '_>) -> Result<Value<'s>> {
        let (kind, details) = match self.content {
            TokenContent::Element { name, namespace, attributes, has_end_tag } => {
                ("element", (name, key(js, namespace)?, attributes, has_end_tag).into_js(js)?)
            }
            TokenContent::EndTag { name, element, offset } => {
                ("endTag", (name, element, offset).into_js(js)?)
            }
            TokenContent::Text { text, is_last } => ("text", (text, is_last).into_js(js)?),
            TokenContent::Comment(text) => ("comments", text.into_js(js)?),
            TokenContent::Doctype(fields) => ("doctype", Vec::from(fields).into_js(js)?),
            TokenContent::End => ("end", ().into_js(js)?),
        };
        (key(js, kind)?, self.rules, details).into_js(js)
    }
}
