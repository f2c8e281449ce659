//! JavaScript objects that hold a compiled script or a module, which are no JavaScript values. The garbage collector
//! sees through such an object, so a cycle that passes through one is collected.

use crate::engine::native::{Eternal, FromJs, IntoJs, Js, Result, Throw, Value};
use crate::engine::realm::{Realm, RealmState};

/// The internal fields of a holder. `BRAND` has the holder's template, which tells what `CONTENT` is.
const CONTENT: usize = 0;
const BRAND: usize = 1;
const CALLBACK: usize = 2;

struct HolderTemplates {
    script: Eternal<v8::ObjectTemplate>,
    module: Eternal<v8::ObjectTemplate>,
}

impl RealmState for HolderTemplates {}

fn templates(js: &mut Js) -> std::rc::Rc<HolderTemplates> {
    let realm = Realm::of(js);
    realm.find().unwrap_or_else(|| {
        let [script, module] = [BRAND, CALLBACK].map(|last_field| {
            let template = v8::ObjectTemplate::new(js);
            template.set_internal_field_count(last_field + 1);
            Eternal::new(js, template)
        });
        realm.insert(HolderTemplates { script, module })
    })
}

fn hold<'s>(
    js: &mut Js<'s, '_>,
    template: v8::Local<v8::ObjectTemplate>,
    content: v8::Local<v8::Data>,
) -> Result<v8::Local<'s, v8::Object>> {
    let holder = template.new_instance(js).ok_or(Throw::Pending)?;
    holder.set_internal_field(CONTENT, content);
    holder.set_internal_field(BRAND, template.into());
    Ok(holder)
}

/// `None` unless the value was made by [`hold`] from this template.
fn content_of<'s>(
    js: &mut Js<'s, '_>,
    template: v8::Local<v8::ObjectTemplate>,
    value: Value,
) -> Option<v8::Local<'s, v8::Data>> {
    let holder = value.try_cast::<v8::Object>().ok()?;
    (holder.get_internal_field(js, BRAND)? == template).then(|| holder.get_internal_field(js, CONTENT))?
}

pub struct HeldScript<'s>(pub v8::Local<'s, v8::UnboundScript>);

impl<'s> IntoJs<'s> for HeldScript<'s> {
    fn into_js(self, js: &mut Js<'s, '_>) -> Result<Value<'s>> {
        let template = templates(js).script.get(js);
        hold(js, template, self.0.into()).map(Into::into)
    }
}

impl<'s> FromJs<'s> for HeldScript<'s> {
    const EXPECTED: &'static str = "a compiled script";

    fn from_js(js: &mut Js<'s, '_>, value: Value<'s>) -> Option<Self> {
        let template = templates(js).script.get(js);
        let content = content_of(js, template, value)?;
        // SAFETY: the content must be a script, and `into_js` alone makes objects with this brand.
        Some(Self(unsafe {
            std::mem::transmute::<v8::Local<v8::Data>, v8::Local<v8::UnboundScript>>(content)
        }))
    }
}

#[derive(Clone, Copy)]
pub struct HeldModule<'s> {
    pub module: v8::Local<'s, v8::Module>,
    pub holder: v8::Local<'s, v8::Object>,
}

impl<'s> HeldModule<'s> {
    /// `callback` fills in the module's `import.meta`, or evaluates a synthetic module.
    pub fn new(
        js: &mut Js<'s, '_>,
        module: v8::Local<'s, v8::Module>,
        callback: v8::Local<v8::Function>,
    ) -> Result<Self> {
        let template = templates(js).module.get(js);
        let holder = hold(js, template, module.into())?;
        holder.set_internal_field(CALLBACK, callback.into());
        Ok(Self { module, holder })
    }

    pub fn callback(&self, js: &mut Js<'s, '_>) -> Option<v8::Local<'s, v8::Function>> {
        self.holder.get_internal_field(js, CALLBACK)?.try_cast::<v8::Value>().ok()?.try_cast().ok()
    }
}

impl<'s> FromJs<'s> for HeldModule<'s> {
    const EXPECTED: &'static str = "a compiled module";

    fn from_js(js: &mut Js<'s, '_>, value: Value<'s>) -> Option<Self> {
        let template = templates(js).module.get(js);
        let content = content_of(js, template, value)?;
        // SAFETY: the content must be a module, and `new` alone makes objects with this brand.
        let module = unsafe { std::mem::transmute::<v8::Local<v8::Data>, v8::Local<v8::Module>>(content) };
        Some(Self { module, holder: value.cast() })
    }
}
