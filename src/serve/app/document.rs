//! The values of a TOML or JSON file in one form, with the place of each, for mistakes to name.

use std::fmt::Display;
use std::path::Path;

use jsonc_parser::common::Ranged;
use jsonc_parser::{ParseOptions, ast};
use serde_json::Value as Json;
use toml::de::DeValue;

use crate::spanned::{self, Mistake, ParseResult};

/// The parser bounds inline tables and dotted keys apart, and those depths multiply. JSON's parser allows 512.
const MAX_TOML_DEPTH: usize = 64;

pub struct Node {
    /// The value's key. An item of a list has the list's key.
    pub key: String,
    /// The byte of the file where the key or the item is.
    at: usize,
    content: NodeContent,
}

enum NodeContent {
    Scalar(Json),
    List(Vec<Node>),
    Table(Vec<Node>),
}

/// Reads a whole file, as TOML or by its extension as JSON with comments. A mistake names its line.
pub fn read<T>(
    path: &Path,
    text: &str,
    read: impl FnOnce(&Node) -> ParseResult<T>,
) -> std::result::Result<T, String> {
    if path.extension().is_some_and(|extension| extension == "toml") {
        return spanned::located(path, text, |file| read(&file.try_into()?));
    }
    let options = ParseOptions {
        allow_comments: true,
        allow_trailing_commas: true,
        allow_loose_object_property_names: false,
        allow_missing_commas: false,
        allow_single_quoted_strings: false,
        allow_hexadecimal_numbers: false,
        allow_unary_plus_numbers: false,
        allow_bare_decimal_point_numbers: false,
        allow_non_finite_numbers: false,
        allow_extended_string_escapes: false,
    };
    let outcome = match jsonc_parser::parse_to_ast(text, &Default::default(), &options).map(|file| file.value)
    {
        Ok(Some(object @ ast::Value::Object(_))) => read(&Node::from_json("", 0, &object)),
        Ok(_) => Err(Mistake(0, "the file must hold an object".into())),
        Err(error) => Err(Mistake(error.range().start, error.kind().to_string())),
    };
    outcome.map_err(|mistake| mistake.placed(path, text))
}

impl TryFrom<spanned::TomlValue<'_>> for Node {
    type Error = Mistake;

    fn try_from(value: spanned::TomlValue) -> ParseResult<Self> {
        Self::from_toml(value, 0)
    }
}

impl Node {
    fn from_toml(value: spanned::TomlValue, depth: usize) -> ParseResult<Self> {
        if depth > MAX_TOML_DEPTH {
            return Err(value.mistake(format_args!("values may be nested {MAX_TOML_DEPTH} deep")));
        }
        let inner = |inner: spanned::TomlValue| Self::from_toml(inner, depth + 1);
        let content = match value.value {
            DeValue::String(text) => NodeContent::Scalar(text.as_ref().into()),
            DeValue::Boolean(flag) => NodeContent::Scalar((*flag).into()),
            DeValue::Datetime(time) => NodeContent::Scalar(time.to_string().into()),
            DeValue::Float(number) => NodeContent::Scalar(number.as_str().parse::<f64>().ok().into()),
            DeValue::Integer(number) => {
                NodeContent::Scalar(i64::from_str_radix(number.as_str(), number.radix()).ok().into())
            }
            DeValue::Array(_) => NodeContent::List(
                value.list(|item| inner(spanned::TomlValue { key: item_key(item.key), ..item }))?,
            ),
            DeValue::Table(_) => {
                NodeContent::Table(value.entries()?.into_iter().map(inner).collect::<ParseResult<_>>()?)
            }
        };
        Ok(Self { key: value.key.into(), at: value.at, content })
    }

    fn from_json(key: &str, at: usize, value: &ast::Value) -> Self {
        let property = |it: &ast::ObjectProp| Self::from_json(it.name.as_str(), it.start(), &it.value);
        let item = |item: &ast::Value| Self::from_json(item_key(key), item.start(), item);
        let content = match value {
            ast::Value::StringLit(text) => NodeContent::Scalar(text.value.as_ref().into()),
            ast::Value::NumberLit(number) => NodeContent::Scalar(number.value.parse().unwrap_or_default()),
            ast::Value::BooleanLit(flag) => NodeContent::Scalar(flag.value.into()),
            ast::Value::NullKeyword(_) => NodeContent::Scalar(Json::Null),
            ast::Value::Array(list) => NodeContent::List(list.elements.iter().map(item).collect()),
            ast::Value::Object(object) => {
                NodeContent::Table(object.properties.iter().map(property).collect())
            }
        };
        Self { key: key.into(), at, content }
    }

    pub fn mistake(&self, message: impl Display) -> Mistake {
        Mistake(self.at, message.to_string())
    }

    pub fn must_be(&self, expected: impl Display) -> Mistake {
        self.mistake(format_args!("`{}` must be {expected}", self.key.escape_debug()))
    }

    pub fn entries(&self) -> ParseResult<&[Self]> {
        if let NodeContent::Table(entries) = &self.content {
            Ok(entries)
        } else {
            Err(self.must_be("a table"))
        }
    }

    pub fn items(&self) -> ParseResult<&[Self]> {
        if let NodeContent::List(items) = &self.content { Ok(items) } else { Err(self.must_be("a list")) }
    }

    /// `None` unless this is a table with that key.
    pub fn get(&self, key: &str) -> Option<&Self> {
        self.entries().ok()?.iter().rfind(|entry| entry.key == key)
    }

    pub fn required(&self, key: &str) -> ParseResult<&Self> {
        self.get(key).ok_or_else(|| self.must_be(format_args!("a table with the key `{key}`")))
    }

    pub fn text(&self) -> ParseResult<&str> {
        match &self.content {
            NodeContent::Scalar(Json::String(text)) => Ok(text),
            _ => Err(self.must_be("text in quotes")),
        }
    }

    pub fn flag(&self) -> Option<bool> {
        if let NodeContent::Scalar(value) = &self.content { value.as_bool() } else { None }
    }

    /// The value in `choices` that goes with this node's text.
    pub fn choice<T: Copy>(&self, choices: &[(&str, T)]) -> ParseResult<T> {
        let chosen = choices.iter().find(|(name, _)| self.text().is_ok_and(|text| text == *name));
        let names = || choices.iter().map(|(name, _)| format!("{name:?}")).collect::<Vec<_>>().join(", ");
        chosen.map(|(_, value)| *value).ok_or_else(|| self.must_be(format_args!("one of {}", names())))
    }

    /// Whether the node holds no value at any depth. Tools that generate a file write such keys for all that is unused.
    pub fn is_empty(&self) -> bool {
        match &self.content {
            NodeContent::Scalar(value) => value.is_null(),
            NodeContent::List(nodes) | NodeContent::Table(nodes) => nodes.iter().all(Self::is_empty),
        }
    }

    pub fn to_json(&self) -> Json {
        match &self.content {
            NodeContent::Scalar(value) => value.clone(),
            NodeContent::List(items) => items.iter().map(Self::to_json).collect(),
            NodeContent::Table(entries) => {
                entries.iter().map(|entry| (&entry.key, entry.to_json())).collect()
            }
        }
    }
}

/// Every item of a list has a copy of the list's key, so a long one is cut short.
fn item_key(key: &str) -> &str {
    &key[..key.floor_char_boundary(32)]
}
