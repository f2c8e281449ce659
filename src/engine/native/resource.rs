//! Rust values that JavaScript holds: a socket, a hash in progress, a key.

use std::any::Any;
use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::ops::Deref;
use std::sync::Arc;

use super::{FromJs, IntoJs, Js, Result, Value};
use crate::engine::budget::{self, Charge};
use crate::engine::realm::{Realm, RealmState, state};

/// Becomes an opaque JavaScript object, which natives can take back as an argument.
///
/// The value is dropped once that object has been collected, or its isolate has stopped, and no op has
/// a clone. What must end sooner, such as a connection, needs a native that closes it.
pub struct Resource<T: ?Sized>(pub Arc<T>);

impl<T> Resource<T> {
    pub fn new(value: T) -> Self {
        Self(Arc::new(value))
    }
}

impl<T: ?Sized> Resource<T> {
    /// The bytes that a budget is charged for a resource. A resource that can be much larger holds a `Charge` of its
    /// own.
    pub const PRICE: usize = 2 << 10;
}

impl<T> Deref for Resource<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

/// An isolate's resources. A JavaScript object holds a key into this table and no pointer, so no misuse of the object
/// can be unsound.
#[derive(Default)]
struct Resources {
    values: RefCell<BTreeMap<usize, Arc<dyn Any + Send + Sync>>>,
    objects: RefCell<BTreeMap<usize, (v8::Weak<v8::External>, Charge)>>,
    last_key: Cell<usize>,
}

/// The size that V8 is told for each resource, so that V8 collects resources before they pile up.
const WEIGHT: i64 = 16 << 10;

impl RealmState for Resources {
    fn release(&self) {
        let _dropped_unborrowed = self.values.try_borrow_mut().map(|mut values| std::mem::take(&mut *values));
    }
}

impl<'s, T: Any + Send + Sync> IntoJs<'s> for Resource<T> {
    fn into_js(self, js: &mut Js<'s, '_>) -> Result<Value<'s>> {
        Resource::<dyn Any + Send + Sync>(self.0).into_js(js)
    }
}

impl<'s> IntoJs<'s> for Resource<dyn Any + Send + Sync> {
    fn into_js(self, js: &mut Js<'s, '_>) -> Result<Value<'s>> {
        let resources = state::<Resources>(js);
        let key = resources.last_key.get() + 1;
        resources.last_key.set(key);
        js.adjust_amount_of_external_allocated_memory(WEIGHT);
        let object = v8::External::new(js, std::ptr::without_provenance_mut(key));
        let weak = v8::Weak::with_finalizer(js, object, Box::new(move |isolate| collect(isolate, key)));
        resources.values.borrow_mut().insert(key, self.0);
        resources.objects.borrow_mut().insert(key, (weak, budget::charge(js, Self::PRICE)));
        Ok(object.into())
    }
}

fn collect(isolate: &mut v8::Isolate, key: usize) {
    if let Some(resources) = Realm::of(isolate).find::<Resources>() {
        let _value = resources.values.borrow_mut().remove(&key);
        let _object = resources.objects.borrow_mut().remove(&key);
        isolate.adjust_amount_of_external_allocated_memory(-WEIGHT);
    }
}

impl<'s, T: Any + Send + Sync> FromJs<'s> for Resource<T> {
    const EXPECTED: &'static str = "a native resource of the right kind";

    fn from_js(js: &mut Js<'s, '_>, value: Value<'s>) -> Option<Self> {
        Resource::<dyn Any + Send + Sync>::from_js(js, value)?.0.downcast().ok().map(Self)
    }
}

impl<'s> FromJs<'s> for Resource<dyn Any + Send + Sync> {
    const EXPECTED: &'static str = "a native resource";

    fn from_js(js: &mut Js<'s, '_>, value: Value<'s>) -> Option<Self> {
        let key = value.try_cast::<v8::External>().ok()?.value().addr();
        state::<Resources>(js).values.borrow().get(&key).cloned().map(Self)
    }
}
