//! Asymmetric keys: generated or parsed and checked here, and handed to JavaScript as SPKI and PKCS #8.
//! `js/internal/crypto/native_keys.js` converts between those and all other encodings.

use std::ffi::c_int;
use std::ptr::null_mut;

use aws_lc_sys as lc;

use super::library::{LibraryObject, check, marshal, succeeded};
use super::numbers::BigNumber;
use super::unsupported;
use crate::bindings::job::{self, CopiedBytes, Done};
use crate::engine::IsolateHandle;
use crate::engine::budget::{self, Charge};
use crate::engine::native::{Bytes, IntoJs, Js, Resource, Result, Throw, Value};
use crate::engine::realm::Realm;
use crate::sched::{Wait, blocking};

const CURVES: [(&str, c_int); 10] = [
    ("P-224", lc::NID_secp224r1),
    ("P-256", lc::NID_X9_62_prime256v1),
    ("P-384", lc::NID_secp384r1),
    ("P-521", lc::NID_secp521r1),
    ("secp256k1", lc::NID_secp256k1),
    ("brainpoolP224r1", lc::NID_brainpoolP224r1),
    ("brainpoolP256r1", lc::NID_brainpoolP256r1),
    ("brainpoolP320r1", lc::NID_brainpoolP320r1),
    ("brainpoolP384r1", lc::NID_brainpoolP384r1),
    ("brainpoolP512r1", lc::NID_brainpoolP512r1),
];

/// Checking a key costs far more than its size.
const MAX_KEY_BYTES: usize = 16 << 10;
/// Bounds the time of one operation, which nothing interrupts.
const MAX_MODULUS_BITS: u32 = 8192;

pub struct AsymmetricKey {
    key: LibraryObject<lc::EVP_PKEY>,
    _charge: Charge,
}

// SAFETY: a key is not changed once it is shared, and AWS-LC locks the caches inside it.
unsafe impl Sync for AsymmetricKey {}

/// Becomes the key's handle, its SPKI and, if it is private, its PKCS #8.
pub struct EncodedKey {
    key: LibraryObject<lc::EVP_PKEY>,
    spki: Vec<u8>,
    pkcs8: Option<Vec<u8>>,
}

/// `der` is PKCS #8 for a private key, and otherwise SPKI.
pub fn parse_key(_: &mut Js, der: CopiedBytes, is_private: bool) -> Result<EncodedKey> {
    let parse = if is_private { lc::EVP_parse_private_key } else { lc::EVP_parse_public_key };
    // SAFETY: the reader covers exactly the bytes, and parsing returns null or a new key.
    let read = || unsafe {
        let mut reader = lc::CBS { data: der.as_ptr(), len: der.len() };
        let key = LibraryObject::new(parse(&mut reader), lc::EVP_PKEY_free).ok()?;
        let is_usable = reader.len == 0 && lc::EVP_PKEY_bits(key.raw()) as u32 <= MAX_MODULUS_BITS;
        is_usable.then(|| EncodedKey::new(key, is_private).ok())?
    };
    (der.len() <= MAX_KEY_BYTES).then(|| blocking(Wait::Native, read)).flatten().ok_or_else(|| {
        let message =
            format!("The key is malformed, of an unknown kind, or has over {MAX_MODULUS_BITS} bits");
        Throw::error("ERR_OSSL_UNSUPPORTED", message)
    })
}

/// `family` is `rsa`, `dsa`, `ed25519`, `x25519` or a curve. `detail` is RSA's exponent, or the bits of DSA's divisor.
pub fn generate_key(
    js: &mut Js,
    family: String,
    bits: u32,
    detail: u32,
    done: Done,
) -> Result<Option<EncodedKey>> {
    let curve = CURVES.iter().find(|(name, _)| *name == family).map(|&(_, curve)| curve);
    let kind = match family.as_str() {
        // The library would round any other size down.
        "rsa" if bits.is_multiple_of(128) && (512..=MAX_MODULUS_BITS).contains(&bits) => lc::EVP_PKEY_RSA,
        "rsa" => return Err(unsupported("An RSA key whose bits are no multiple of 128 from 512 to 8192")),
        "dsa" if bits.is_multiple_of(64) && (512..=4096).contains(&bits) => lc::EVP_PKEY_DSA,
        "dsa" => return Err(unsupported("A DSA key whose bits are no multiple of 64 from 512 to 4096")),
        "ed25519" => lc::EVP_PKEY_ED25519,
        "x25519" => lc::EVP_PKEY_X25519,
        _ if curve.is_some() => lc::EVP_PKEY_EC,
        _ => return Err(unsupported(format_args!("A key of the kind {family}"))),
    };
    let isolate = Realm::of(js).handle.clone();
    // SAFETY: each context and key is live while it is used, and the library takes the exponent if it accepts it.
    job::run(js, done, move || unsafe {
        let mut context =
            LibraryObject::new(lc::EVP_PKEY_CTX_new_id(kind, null_mut()), lc::EVP_PKEY_CTX_free)?;
        if kind == lc::EVP_PKEY_DSA {
            check(lc::EVP_PKEY_paramgen_init(context.raw()))?;
            check(lc::EVP_PKEY_CTX_set_dsa_paramgen_bits(context.raw(), bits as c_int))?;
            check(lc::EVP_PKEY_CTX_set_dsa_paramgen_q_bits(context.raw(), detail as c_int))?;
            context = context_for(generate(&context, lc::EVP_PKEY_paramgen, &isolate)?.raw())?;
        }
        check(lc::EVP_PKEY_keygen_init(context.raw()))?;
        if kind == lc::EVP_PKEY_RSA {
            if detail < 3 || detail.is_multiple_of(2) {
                return Err(Throw::error(
                    "ERR_OSSL_RSA_BAD_E_VALUE",
                    "bad e value: the exponent must be odd and above 1",
                ));
            }
            let exponent = BigNumber::new(&detail.to_be_bytes())?;
            check(lc::EVP_PKEY_CTX_set_rsa_keygen_bits(context.raw(), bits as c_int))?;
            check(lc::EVP_PKEY_CTX_set_rsa_keygen_pubexp(context.raw(), exponent.raw()))?;
            std::mem::forget(exponent);
        } else if let Some(curve) = curve {
            check(lc::EVP_PKEY_CTX_set_ec_paramgen_curve_nid(context.raw(), curve))?;
        }
        EncodedKey::new(generate(&context, lc::EVP_PKEY_keygen, &isolate)?, true)
    })
}

/// The prime, the two coefficients, the generator's coordinates and its order. Each curve here has a cofactor of 1.
pub fn curve_parameters(_: &mut Js, family: String) -> Result<Vec<Bytes>> {
    let &(_, curve) = CURVES.iter().find(|(name, _)| *name == family).ok_or_else(|| unsupported(&family))?;
    let numbers = (0..6).map(|_| BigNumber::new(&[])).collect::<Result<Vec<_>>>()?;
    let [prime, a, b, x, y, order] = std::array::from_fn(|index| numbers[index].raw());
    // SAFETY: the group and the numbers are live, and the library makes its own scratch space.
    let bits = unsafe {
        let group = LibraryObject::new(lc::EC_GROUP_new_by_curve_name(curve), lc::EC_GROUP_free)?;
        let generator = lc::EC_GROUP_get0_generator(group.raw());
        check(lc::EC_GROUP_get_curve_GFp(group.raw(), prime, a, b, null_mut()))?;
        check(lc::EC_POINT_get_affine_coordinates(group.raw(), generator, x, y, null_mut()))?;
        check(lc::EC_GROUP_get_order(group.raw(), order, null_mut()))?;
        lc::EC_GROUP_get_degree(group.raw())
    };
    numbers.iter().map(|number| number.to_bytes(bits.div_ceil(8) as usize)).collect()
}

/// Runs a generator of keys or parameters, which gives up if the isolate stops.
///
/// # Safety
/// `context` must be ready for `generator`, and must generate nothing afterwards.
unsafe fn generate(
    context: &LibraryObject<lc::EVP_PKEY_CTX>,
    generator: unsafe extern "C" fn(*mut lc::EVP_PKEY_CTX, *mut *mut lc::EVP_PKEY) -> c_int,
    isolate: &IsolateHandle,
) -> Result<LibraryObject<lc::EVP_PKEY>> {
    unsafe extern "C" fn goes_on(context: *mut lc::EVP_PKEY_CTX) -> c_int {
        // SAFETY: the data is the handle that `generate` borrows.
        unsafe { &*lc::EVP_PKEY_CTX_get_app_data(context).cast::<IsolateHandle>() }.exit().is_none().into()
    }
    let mut key = null_mut();
    // SAFETY: the caller guarantees the context, and a generator that succeeds makes a new key.
    unsafe {
        lc::EVP_PKEY_CTX_set_app_data(context.raw(), std::ptr::from_ref(isolate).cast_mut().cast());
        lc::EVP_PKEY_CTX_set_cb(context.raw(), Some(goes_on));
        check(generator(context.raw(), &mut key))?;
        LibraryObject::new(key, lc::EVP_PKEY_free)
    }
}

/// # Safety
/// `key` must be live. The context keeps a reference to it.
unsafe fn context_for(key: *mut lc::EVP_PKEY) -> Result<LibraryObject<lc::EVP_PKEY_CTX>> {
    // SAFETY: the caller guarantees the key, and the call returns null or a new context.
    unsafe { LibraryObject::new(lc::EVP_PKEY_CTX_new(key, null_mut()), lc::EVP_PKEY_CTX_free) }
}

impl AsymmetricKey {
    pub fn raw(&self) -> *mut lc::EVP_PKEY {
        self.key.raw()
    }

    /// A context for one operation, which `start` names.
    pub fn context(
        &self,
        start: unsafe extern "C" fn(*mut lc::EVP_PKEY_CTX) -> c_int,
    ) -> Result<LibraryObject<lc::EVP_PKEY_CTX>> {
        // SAFETY: the key is live, and the functions that start an operation take any context.
        unsafe {
            let context = context_for(self.raw())?;
            check(start(context.raw()))?;
            Ok(context)
        }
    }

    /// Calls `write` with a buffer that holds any result of this key, and with its length to update.
    pub fn output(&self, write: impl FnOnce(*mut u8, &mut usize) -> c_int) -> Result<Vec<u8>> {
        // SAFETY: the key is live.
        let mut length = unsafe { lc::EVP_PKEY_size(self.raw()) } as usize;
        let mut output = vec![0; length];
        check(write(output.as_mut_ptr(), &mut length))?;
        output.truncate(length);
        Ok(output)
    }
}

impl EncodedKey {
    fn new(key: LibraryObject<lc::EVP_PKEY>, is_private: bool) -> Result<Self> {
        // SAFETY: the key is live and not yet shared, and each builder is live during its call.
        unsafe {
            // An EC key remembers how it was encoded, and equal keys must have equal encodings.
            let on_curve = lc::EVP_PKEY_get0_EC_KEY(key.raw());
            if succeeded((!on_curve.is_null()).into()) {
                lc::EC_KEY_set_enc_flags(on_curve, 0);
                lc::EC_KEY_set_conv_form(
                    on_curve,
                    lc::point_conversion_form_t::POINT_CONVERSION_UNCOMPRESSED,
                );
            }
            let spki = marshal(|builder| lc::EVP_marshal_public_key(builder, key.raw()))?;
            let pkcs8 =
                is_private.then(|| marshal(|builder| lc::EVP_marshal_private_key(builder, key.raw())));
            Ok(Self { pkcs8: pkcs8.transpose()?, key, spki })
        }
    }
}

impl<'s> IntoJs<'s> for EncodedKey {
    fn into_js(self, js: &mut Js<'s, '_>) -> Result<Value<'s>> {
        // Once it has been used, a key holds tables that are several times its size.
        let _charge = budget::charge(js, 4 * self.pkcs8.as_ref().unwrap_or(&self.spki).len());
        (Resource::new(AsymmetricKey { key: self.key, _charge }), Bytes(self.spki), self.pkcs8.map(Bytes))
            .into_js(js)
    }
}
