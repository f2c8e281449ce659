//! The variables behind `process.env`. They are a copy, since `setenv` is not safe in a process with threads.

use std::collections::BTreeMap;
use std::sync::{Arc, RwLock};

use super::Charged;
use crate::engine::budget::Charge;

/// Variables by name. A copy of the map shares each name and value, which stay charged to whoever set them.
type Variables = BTreeMap<Arc<str>, Arc<Charged<String>>>;

/// Clones share their variables. [`fork`](Self::fork) makes a copy, which costs nothing until it is changed.
#[derive(Clone)]
pub struct Env(Arc<RwLock<Arc<Variables>>>);

impl Env {
    pub fn fork(&self) -> Self {
        Self(Arc::new(RwLock::new(self.variables())))
    }

    pub fn is_shared_with(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }

    /// Sets a variable, or with no value removes it.
    pub fn set(&self, name: String, value: Option<Charged<String>>) {
        let mut shared = self.0.write().unwrap();
        let variables = Arc::make_mut(&mut shared);
        match value {
            Some(value) => variables.insert(name.into(), Arc::new(value)),
            None => variables.remove(&*name),
        };
    }

    pub fn variables(&self) -> Arc<Variables> {
        self.0.read().unwrap().clone()
    }
}

impl FromIterator<(String, String)> for Env {
    fn from_iter<I: IntoIterator<Item = (String, String)>>(variables: I) -> Self {
        let entry = |(name, value): (String, _)| (name.into(), Arc::new(Charged(value, Charge::default())));
        Self(Arc::new(RwLock::new(Arc::new(variables.into_iter().map(entry).collect()))))
    }
}
