//! `process.env`. It is a copy: `setenv` is not safe in a process with threads.

use std::collections::BTreeMap;
use std::sync::{Arc, RwLock};

use super::program::Member;
use crate::engine::native::{Binding, Js, Result, natives};

pub const BINDING: Binding = Binding {
    name: "env",
    natives: natives! {
        "get" => get(name),
        "set" => set(name, value),
        "names" => names(),
    },
};

/// Clones share their variables. [`fork`](Self::fork) makes a copy, which costs nothing until it is changed.
#[derive(Clone)]
pub struct Env(Arc<RwLock<Arc<BTreeMap<String, String>>>>);

impl Env {
    pub fn fork(&self) -> Self {
        Self(Arc::new(RwLock::new(self.variables())))
    }

    fn variables(&self) -> Arc<BTreeMap<String, String>> {
        self.0.read().unwrap().clone()
    }
}

impl FromIterator<(String, String)> for Env {
    fn from_iter<I: IntoIterator<Item = (String, String)>>(variables: I) -> Self {
        Self(Arc::new(RwLock::new(Arc::new(variables.into_iter().collect()))))
    }
}

fn get(js: &mut Js, name: String) -> Result<Option<String>> {
    Ok(Member::of(js).env.variables().get(&name).cloned())
}

/// No value removes the variable.
fn set(js: &mut Js, name: String, value: Option<String>) -> Result<()> {
    let member = Member::of(js);
    let mut shared = member.env.0.write().unwrap();
    let variables = Arc::make_mut(&mut shared);
    match value {
        Some(value) => variables.insert(name, value),
        None => variables.remove(&name),
    };
    Ok(())
}

fn names(js: &mut Js) -> Result<Vec<String>> {
    Ok(Member::of(js).env.variables().keys().cloned().collect())
}
