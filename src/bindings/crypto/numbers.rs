//! Large numbers, as big-endian bytes: primes, and the powers that Diffie-Hellman needs.

use std::ffi::c_int;
use std::ptr::{null, null_mut};

use aws_lc_sys as lc;

use super::library::{LibraryObject, check};
use super::{failed, unsupported};
use crate::bindings::job::{self, CopiedBytes, Done};
use crate::engine::IsolateHandle;
use crate::engine::native::{Bytes, Js, Result, Throw};
use crate::engine::realm::Realm;
use crate::sched::{Wait, blocking};

/// OpenSSL's limit for Diffie-Hellman. One power of this size, which nothing interrupts, takes under a second.
const MAX_BITS: usize = 10_000;

pub struct BigNumber(LibraryObject<lc::BIGNUM>);

impl BigNumber {
    pub fn new(bytes: &[u8]) -> Result<Self> {
        if bytes.len() > MAX_BITS / 8 {
            let message = format!("bignum too long: isoproc takes numbers of up to {MAX_BITS} bits");
            return Err(Throw::error("ERR_OSSL_BN_BIGNUM_TOO_LONG", message));
        }
        // SAFETY: the call reads that many bytes, and returns null or a new number.
        unsafe {
            LibraryObject::new(lc::BN_bin2bn(bytes.as_ptr(), bytes.len(), null_mut()), lc::BN_clear_free)
        }
        .map(Self)
    }

    pub fn raw(&self) -> *mut lc::BIGNUM {
        self.0.raw()
    }

    pub fn to_bytes(&self, length: usize) -> Result<Bytes> {
        let mut bytes = vec![0; length];
        // SAFETY: the number is live, and the call writes exactly `length` bytes.
        check(unsafe { lc::BN_bn2bin_padded(bytes.as_mut_ptr(), length, self.raw()) })?;
        Ok(Bytes(bytes))
    }
}

/// `base ** exponent % modulus`, as long as the modulus. If that is odd, the time does not depend on the exponent.
pub fn power(_: &mut Js, base: CopiedBytes, exponent: CopiedBytes, modulus: CopiedBytes) -> Result<Bytes> {
    let length = modulus.len();
    let (base, exponent, modulus) =
        (BigNumber::new(&base)?, BigNumber::new(&exponent)?, BigNumber::new(&modulus)?);
    let (result, scratch) = (BigNumber::new(&[])?, scratch()?);
    // SAFETY: all the numbers and the scratch space are live.
    blocking(Wait::Native, || unsafe {
        let (to, base, exponent, modulus) = (result.raw(), base.raw(), exponent.raw(), modulus.raw());
        check(lc::BN_nnmod(base, base, modulus, scratch.raw()))?;
        check(match lc::BN_is_odd(modulus) {
            1 => lc::BN_mod_exp_mont_consttime(to, base, exponent, modulus, scratch.raw(), null()),
            _ => lc::BN_mod_exp(to, base, exponent, modulus, scratch.raw()),
        })
    })?;
    result.to_bytes(length)
}

/// With `checks` of 0, the library chooses how many rounds to run.
pub fn check_prime(js: &mut Js, candidate: CopiedBytes, checks: i32, done: Done) -> Result<Option<bool>> {
    let candidate = BigNumber::new(&candidate)?;
    let isolate = Realm::of(js).handle.clone();
    job::run(js, done, move || PrimeSearch::new(&isolate)?.is_prime(&candidate, checks))
}

/// `congruence` is empty, or a modulus and the remainder that the prime must have.
pub fn generate_prime(
    js: &mut Js,
    bits: u32,
    is_safe: bool,
    congruence: Vec<CopiedBytes>,
    done: Done,
) -> Result<Option<Bytes>> {
    if bits as usize > MAX_BITS {
        return Err(unsupported(format_args!("A prime of over {MAX_BITS} bits")));
    }
    let mut congruence = congruence.iter().map(|bytes| BigNumber::new(bytes)).collect::<Result<Vec<_>>>()?;
    if is_safe && bits > 2 && congruence.is_empty() {
        congruence = vec![BigNumber::new(&[4])?, BigNumber::new(&[3])?];
    }
    let isolate = Realm::of(js).handle.clone();
    job::run(js, done, move || {
        let (search, prime) = (PrimeSearch::new(&isolate)?, BigNumber::new(&[])?);
        if let [modulus, remainder] = &congruence[..] {
            search.find_congruent(&prime, bits, is_safe, modulus, remainder)?;
        } else {
            let (bits, progress) = (bits as c_int, search.progress.raw());
            // SAFETY: the number and the callback are live.
            check(unsafe {
                lc::BN_generate_prime_ex(prime.raw(), bits, is_safe.into(), null(), null(), progress)
            })?;
        }
        prime.to_bytes(bits.div_ceil(8) as usize)
    })
}

/// Work on primes, which can take hours, and so stops when its isolate does.
struct PrimeSearch<'a> {
    isolate: &'a IsolateHandle,
    progress: LibraryObject<lc::BN_GENCB>,
    scratch: LibraryObject<lc::BN_CTX>,
}

impl<'a> PrimeSearch<'a> {
    fn new(isolate: &'a IsolateHandle) -> Result<Self> {
        unsafe extern "C" fn goes_on(_: c_int, _: c_int, progress: *mut lc::BN_GENCB) -> c_int {
            // SAFETY: the argument is the handle that the search borrows.
            unsafe { &*lc::BN_GENCB_get_arg(progress).cast::<IsolateHandle>() }.exit().is_none().into()
        }
        // SAFETY: the callback is new, and is freed with the search, which borrows its argument.
        unsafe {
            let progress = LibraryObject::new(lc::BN_GENCB_new(), lc::BN_GENCB_free)?;
            lc::BN_GENCB_set(progress.raw(), Some(goes_on), std::ptr::from_ref(isolate).cast_mut().cast());
            Ok(Self { isolate, progress, scratch: scratch()? })
        }
    }

    fn is_prime(&self, candidate: &BigNumber, checks: i32) -> Result<bool> {
        if self.isolate.exit().is_some() {
            return Err(failed("Testing a prime")(()));
        }
        // The library's own default suits only random candidates.
        let checks = if checks == 0 { 64 } else { checks };
        let (scratch, progress, mut answer) = (self.scratch.raw(), self.progress.raw(), 0);
        // SAFETY: the number, the scratch space and the callback are live.
        check(unsafe { lc::BN_primality_test(&mut answer, candidate.raw(), checks, scratch, 1, progress) })?;
        Ok(answer == 1)
    }

    /// Steps by the modulus from a random start. The library's own search does not sieve both halves of a safe prime,
    /// which makes it ten times slower, and never calls back if every candidate has a small factor.
    fn find_congruent(
        &self,
        prime: &BigNumber,
        bits: u32,
        is_safe: bool,
        modulus: &BigNumber,
        remainder: &BigNumber,
    ) -> Result<()> {
        let half = BigNumber::new(&[])?;
        // A small candidate could be one of the divisors.
        let divisors = if bits > 32 { odd_primes_below(1 << 16) } else { Vec::new() };
        // SAFETY: the number is live.
        let residue = |number: &BigNumber, divisor| unsafe { lc::BN_mod_word(number.raw(), divisor) };
        while self.isolate.exit().is_none() {
            // SAFETY: all the numbers and the scratch space are live.
            unsafe {
                check(lc::BN_rand(prime.raw(), bits as c_int, lc::BN_RAND_TOP_ONE, lc::BN_RAND_BOTTOM_ANY))?;
                check(lc::BN_nnmod(half.raw(), prime.raw(), modulus.raw(), self.scratch.raw()))?;
                check(lc::BN_sub(prime.raw(), prime.raw(), half.raw()))?;
                check(lc::BN_add(prime.raw(), prime.raw(), remainder.raw()))?;
            }
            let sieve: Vec<_> =
                divisors.iter().map(|&by| (by, residue(prime, by), residue(modulus, by))).collect();
            // SAFETY: the number is live.
            for step in (0..1 << 20).take_while(|_| unsafe { lc::BN_num_bits(prime.raw()) } == bits) {
                // A residue of 1 means that the divisor divides the half.
                if sieve.iter().all(|(by, start, stride)| (start + step * stride) % by > is_safe.into()) {
                    // SAFETY: both numbers are live.
                    check(unsafe { lc::BN_rshift1(half.raw(), prime.raw()) })?;
                    let passes = |checks| {
                        Ok::<_, Throw>(
                            self.is_prime(prime, checks)? && (!is_safe || self.is_prime(&half, checks)?),
                        )
                    };
                    if passes(1)? && passes(0)? {
                        return Ok(());
                    }
                }
                // SAFETY: both numbers are live.
                check(unsafe { lc::BN_add(prime.raw(), prime.raw(), modulus.raw()) })?;
            }
        }
        Err(failed("Generating a prime")(()))
    }
}

fn odd_primes_below(bound: u64) -> Vec<u64> {
    let mut is_composite = vec![false; bound as usize];
    let is_prime = |&number: &u64| {
        let is_prime = !is_composite[number as usize];
        if is_prime {
            (number * number..bound)
                .step_by(number as usize)
                .for_each(|multiple| is_composite[multiple as usize] = true);
        }
        is_prime
    };
    (3..bound).step_by(2).filter(is_prime).collect()
}

fn scratch() -> Result<LibraryObject<lc::BN_CTX>> {
    // SAFETY: the call returns null or a new object, which that function frees.
    unsafe { LibraryObject::new(lc::BN_CTX_new(), lc::BN_CTX_free) }
}
