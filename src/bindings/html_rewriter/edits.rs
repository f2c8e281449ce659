//! What a script's handlers did to their copies of tokens, and doing the same to lol_html's.

use std::collections::VecDeque;

use lol_html::html_content::{Comment, ContentType, DocumentEnd, EndTag, TextChunk};
use lol_html::send::{Element, HtmlRewriter, Settings};
use lol_html::{HandlerResult, comments, element};

use super::{encoding_of, parser_error};
use crate::engine::budget;
use crate::engine::native::{FromJs, Js, Result, Throw};
use crate::program::Charged;

/// The bytes charged for an edit's entries in the queue of edits and in one of lol_html's lists.
const OVERHEAD: usize = 256;

pub struct Edit {
    /// Tokens are numbered from the start of the document.
    pub token: u64,
    /// The name of the script's method or property.
    action: String,
    /// Content, or a name.
    text: String,
    attribute_value: String,
    is_html: bool,
}

/// Reads an `HTMLEdits` of `js/types/bindings/html_rewriter.d.ts`. The same string may be in many edits, so each
/// copy is charged before it is made.
pub fn from_array<'s>(
    js: &mut Js<'s, '_>,
    array: v8::Local<'s, v8::Array>,
) -> Result<Charged<VecDeque<Edit>>> {
    let malformed = || Throw::type_error("ERR_INVALID_ARG_TYPE", "The edits are malformed");
    let mut edits = VecDeque::new();
    let mut charge = budget::charge(js, 0);
    let mut size = 0;
    for start in (0..array.length() / 4).map(|index| 4 * index) {
        let [token, action, text, extra] = [0, 1, 2, 3].map(|offset| array.get_index(js, start + offset));
        let token = token.and_then(|token| u64::from_js(js, token)).ok_or_else(malformed)?;
        let strings = [action, text, extra].map(|value| value?.try_cast::<v8::String>().ok());
        // lol_html makes a second copy.
        size += OVERHEAD + 2 * strings.iter().flatten().map(|string| string.utf8_length(js)).sum::<usize>();
        charge.try_resize(size)?;
        let [action, text, attribute_value] =
            strings.map(|string| string.map(|string| string.to_rust_string_lossy(js)).unwrap_or_default());
        let is_html = extra.is_some_and(|extra| extra.is_true());
        edits.push_back(Edit { token, action, text, attribute_value, is_html });
    }
    Ok(Charged(edits, charge))
}

/// Validates a name or a comment's text by applying the edit to a tiny document, so that lol_html's error is thrown
/// at once.
pub fn check_edit(_: &mut Js, charset: String, action: String, text: String) -> Result<()> {
    let edit = Edit { token: 0, action, text, attribute_value: String::new(), is_html: false };
    let handler = match edit.action.as_str() {
        "text" => comments!("a", |comment| edit.apply_to_comment(comment)),
        _ => element!("a", |element| edit.apply_to_element(element)),
    };
    let settings = Settings::new_send().with_encoding(encoding_of(&charset)?);
    let mut rewriter = HtmlRewriter::new(settings.append_element_content_handler(handler), |_: &[u8]| {});
    rewriter.write(b"<a><!---->").map_err(parser_error)
}

impl Edit {
    /// How many bytes lol_html may keep for this edit until the element ends.
    pub fn size(&self) -> usize {
        OVERHEAD + self.text.len()
    }

    pub fn apply_to_element(&self, element: &mut Element) -> HandlerResult {
        match self.action.as_str() {
            "tagName" => element.set_tag_name(&self.text)?,
            "setAttribute" => element.set_attribute(&self.text, &self.attribute_value)?,
            "removeAttribute" => element.remove_attribute(&self.text),
            "before" => element.before(&self.text, self.content_type()),
            "after" => element.after(&self.text, self.content_type()),
            "prepend" => element.prepend(&self.text, self.content_type()),
            "append" => element.append(&self.text, self.content_type()),
            "replace" => element.replace(&self.text, self.content_type()),
            "setInnerContent" => element.set_inner_content(&self.text, self.content_type()),
            "remove" => element.remove(),
            "removeAndKeepContent" => element.remove_and_keep_content(),
            _ => return self.refuse(),
        }
        Ok(())
    }

    pub fn apply_to_end_tag(&self, tag: &mut EndTag) -> HandlerResult {
        match self.action.as_str() {
            "name" => tag.set_name(&*self.text),
            "before" => tag.before(&self.text, self.content_type()),
            "after" => tag.after(&self.text, self.content_type()),
            "remove" => tag.remove(),
            _ => return self.refuse(),
        }
        Ok(())
    }

    pub fn apply_to_text(&self, chunk: &mut TextChunk) -> HandlerResult {
        match self.action.as_str() {
            "before" => chunk.before(&self.text, self.content_type()),
            "after" => chunk.after(&self.text, self.content_type()),
            "replace" => chunk.replace(&self.text, self.content_type()),
            "remove" => chunk.remove(),
            _ => return self.refuse(),
        }
        Ok(())
    }

    pub fn apply_to_comment(&self, comment: &mut Comment) -> HandlerResult {
        match self.action.as_str() {
            "text" => comment.set_text(&self.text)?,
            "before" => comment.before(&self.text, self.content_type()),
            "after" => comment.after(&self.text, self.content_type()),
            "replace" => comment.replace(&self.text, self.content_type()),
            "remove" => comment.remove(),
            _ => return self.refuse(),
        }
        Ok(())
    }

    pub fn apply_to_end(&self, end: &mut DocumentEnd) -> HandlerResult {
        match self.action.as_str() {
            "append" => end.append(&self.text, self.content_type()),
            _ => return self.refuse(),
        }
        Ok(())
    }

    pub fn refuse(&self) -> HandlerResult {
        Err(format!("The edit `{}` does not fit its token.", self.action).into())
    }

    fn content_type(&self) -> ContentType {
        if self.is_html { ContentType::Html } else { ContentType::Text }
    }
}
