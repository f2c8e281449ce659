//! The handlers that lol_html calls. Both passes have the same ones, so that lol_html does the same in both.

use std::borrow::Cow;
use std::collections::VecDeque;
use std::ops::Range;
use std::sync::{Arc, Mutex};

use lol_html::HandlerResult;
use lol_html::html_content::{Comment, Doctype, DocumentEnd, EndTag, TextChunk};
use lol_html::send::{DocumentContentHandlers, Element, ElementContentHandlers, Settings};

use super::edits::Edit;
use super::footprint::RewriterFootprint;
use super::rules::{Rule, parse_selector};
use super::tokens::{Token, TokenContent};
use crate::engine::native::Result;

/// What the handlers of one rewriter share.
pub struct Pass {
    /// Only the first pass lists tokens.
    pub tokens: Option<Vec<Token>>,
    /// Only the second pass has edits, in the order of their tokens.
    pub edits: VecDeque<Edit>,
    pub footprint: RewriterFootprint,
    /// How many tokens there have been.
    pub count: u64,
    last_call: Option<(Range<usize>, TokenKind, u32)>,
}

pub type SharedPass = Arc<Mutex<Pass>>;

#[derive(Clone, Copy, PartialEq)]
enum TokenKind {
    Element,
    EndTag,
    Text,
    Comment,
    Doctype,
    End,
}

impl Pass {
    pub fn new(rules: &[Rule], tokens: Option<Vec<Token>>) -> SharedPass {
        let footprint = RewriterFootprint::new(rules);
        Arc::new(Mutex::new(Self { tokens, edits: VecDeque::new(), footprint, count: 0, last_call: None }))
    }

    /// Notes the call of a rule's handler. Returns the token's number, unless an earlier rule had the same token.
    ///
    /// lol_html calls the handlers of one token in the order of the rules. Two chunks of a text may have the same
    /// range, but they have the same rules too, and so the second starts again with the first rule.
    fn note(
        &mut self,
        range: Range<usize>,
        kind: TokenKind,
        rule: u32,
        copy: impl FnOnce() -> TokenContent,
    ) -> Option<u64> {
        let last_call = self.last_call.replace((range.clone(), kind, rule));
        if last_call.is_some_and(|last| last.0 == range && last.1 == kind && last.2 < rule) {
            if let Some(token) = self.tokens.as_mut().and_then(|tokens| tokens.last_mut()) {
                token.rules.push(rule);
            }
            return None;
        }
        if let Some(tokens) = &mut self.tokens {
            tokens.push(Token { content: copy(), rules: vec![rule] });
        }
        self.count += 1;
        Some(self.count - 1)
    }

    fn apply_edits(
        &mut self,
        token: Option<u64>,
        mut apply: impl FnMut(&Edit) -> HandlerResult,
    ) -> HandlerResult {
        while let Some(edit) = self.edits.pop_front_if(|edit| Some(edit.token) == token) {
            apply(&edit)?;
        }
        Ok(())
    }
}

/// `rules` has those with a selector first, which is the order in which lol_html calls them.
pub fn settings(rules: &[Rule], pass: &SharedPass) -> Result<Settings<'static, 'static>> {
    let every_element = ElementContentHandlers::default().element(measure_elements(pass.clone()));
    let mut settings = Settings::new_send()
        .append_element_content_handler((Cow::Owned(parse_selector("*")?), every_element));
    for (index, rule) in (0..).zip(rules) {
        let comments = rule.comments.then(|| on_comment(pass.clone(), index));
        let text = rule.text.then(|| on_text(pass.clone(), index));
        settings = match &rule.selector {
            Some(selector) => {
                let element = rule.element.then(|| on_element(pass.clone(), index));
                let handlers = ElementContentHandlers { element, comments, text };
                settings.append_element_content_handler((Cow::Owned(parse_selector(selector)?), handlers))
            }
            None => {
                let doctype = rule.doctype.then(|| on_doctype(pass.clone(), index));
                let end = rule.end.then(|| on_end(pass.clone(), index));
                settings.append_document_content_handler(DocumentContentHandlers {
                    doctype,
                    comments,
                    text,
                    end,
                })
            }
        };
    }
    Ok(settings)
}

fn measure_elements(pass: SharedPass) -> impl FnMut(&mut Element) -> HandlerResult {
    move |element| {
        let name = element.tag_name();
        let footprint = &mut pass.lock().unwrap().footprint;
        footprint.note_start_tag(&name, element.attributes().len());
        if let Some(handlers) = element.end_tag_handlers() {
            let bytes = footprint.enter(&name);
            let pass = pass.clone();
            handlers.push(Box::new(move |_| {
                pass.lock().unwrap().footprint.leave(bytes);
                Ok(())
            }));
        }
        Ok(())
    }
}

fn on_element(shared: SharedPass, rule: u32) -> lol_html::send::ElementHandler<'static> {
    Box::new(move |element: &mut Element| {
        let mut pass = shared.lock().unwrap();
        let range = element.source_location().bytes();
        let Some(number) = pass.note(range, TokenKind::Element, rule, || TokenContent::of_element(element))
        else {
            return Ok(());
        };
        let mut size = 0;
        pass.apply_edits(Some(number), |edit| {
            size += edit.size();
            edit.apply_to_element(element)
        })?;
        if let Some(handlers) = element.end_tag_handlers() {
            handlers.push(on_end_tag(shared.clone(), number, pass.footprint.hold(size)));
        }
        Ok(())
    })
}

fn on_end_tag(pass: SharedPass, element: u64, held: usize) -> lol_html::send::EndTagHandler<'static> {
    Box::new(move |tag: &mut EndTag| {
        let mut pass = pass.lock().unwrap();
        pass.footprint.release(held);
        let token = pass.note(0..0, TokenKind::EndTag, 0, || TokenContent::of_end_tag(tag, element));
        pass.apply_edits(token, |edit| edit.apply_to_end_tag(tag))
    })
}

fn on_text(pass: SharedPass, rule: u32) -> lol_html::send::TextHandler<'static> {
    Box::new(move |chunk: &mut TextChunk| {
        let mut pass = pass.lock().unwrap();
        let token = pass
            .note(chunk.source_location().bytes(), TokenKind::Text, rule, || TokenContent::of_text(chunk));
        pass.apply_edits(token, |edit| edit.apply_to_text(chunk))
    })
}

fn on_comment(pass: SharedPass, rule: u32) -> lol_html::send::CommentHandler<'static> {
    Box::new(move |comment: &mut Comment| {
        let mut pass = pass.lock().unwrap();
        let range = comment.source_location().bytes();
        let token = pass.note(range, TokenKind::Comment, rule, || TokenContent::of_comment(comment));
        pass.apply_edits(token, |edit| edit.apply_to_comment(comment))
    })
}

fn on_doctype(pass: SharedPass, rule: u32) -> lol_html::send::DoctypeHandler<'static> {
    Box::new(move |doctype: &mut Doctype| {
        let mut pass = pass.lock().unwrap();
        let range = doctype.source_location().bytes();
        let token = pass.note(range, TokenKind::Doctype, rule, || TokenContent::of_doctype(doctype));
        pass.apply_edits(token, Edit::refuse)
    })
}

/// The handler for the end of the document. lol_html calls end handlers in reverse order of the rules, so each call
/// counts as a separate token.
fn on_end(pass: SharedPass, rule: u32) -> lol_html::send::EndHandler<'static> {
    Box::new(move |end: &mut DocumentEnd| {
        let mut pass = pass.lock().unwrap();
        let token = pass.note(0..0, TokenKind::End, rule, || TokenContent::End);
        pass.apply_edits(token, |edit| edit.apply_to_end(end))
    })
}
