//! SQLite's mathematical functions, which Node's build has and rusqlite's leaves out. As in SQLite's own, the result
//! is NULL for an argument that is no number or is outside the function's domain.

use std::ffi::{CStr, c_int};

use rusqlite::ffi::{self, sqlite3_context, sqlite3_value};

#[derive(Clone, Copy)]
enum MathFunction {
    Constant(f64),
    /// An integer is returned as it is.
    Rounding(fn(f64) -> f64),
    Unary(fn(f64) -> f64),
    Binary(fn(f64, f64) -> f64),
}

use MathFunction::{Binary, Constant, Rounding, Unary};

static FUNCTIONS: [(&CStr, MathFunction); 30] = [
    (c"pi", Constant(std::f64::consts::PI)),
    (c"ceil", Rounding(f64::ceil)),
    (c"ceiling", Rounding(f64::ceil)),
    (c"floor", Rounding(f64::floor)),
    (c"trunc", Rounding(f64::trunc)),
    (c"acos", Unary(f64::acos)),
    (c"acosh", Unary(f64::acosh)),
    (c"asin", Unary(f64::asin)),
    (c"asinh", Unary(f64::asinh)),
    (c"atan", Unary(f64::atan)),
    (c"atanh", Unary(f64::atanh)),
    (c"cos", Unary(f64::cos)),
    (c"cosh", Unary(f64::cosh)),
    (c"degrees", Unary(f64::to_degrees)),
    (c"exp", Unary(f64::exp)),
    (c"ln", Unary(|x| positive(x).ln())),
    (c"log", Unary(|x| positive(x).log10())),
    (c"log10", Unary(|x| positive(x).log10())),
    (c"log2", Unary(|x| positive(x).log2())),
    (c"radians", Unary(f64::to_radians)),
    (c"sin", Unary(f64::sin)),
    (c"sinh", Unary(f64::sinh)),
    (c"sqrt", Unary(f64::sqrt)),
    (c"tan", Unary(f64::tan)),
    (c"tanh", Unary(f64::tanh)),
    (c"atan2", Binary(f64::atan2)),
    (c"log", Binary(|base, x| positive(x).ln() / positive(base.ln()))),
    (c"mod", Binary(|x, y| x % y)),
    (c"pow", Binary(f64::powf)),
    (c"power", Binary(f64::powf)),
];

/// Returns SQLite's status.
///
/// # Safety
/// `database` must be open.
pub unsafe fn define_all(database: *mut ffi::sqlite3) -> c_int {
    let flags = ffi::SQLITE_UTF8 | ffi::SQLITE_DETERMINISTIC | ffi::SQLITE_INNOCUOUS;
    let define = |(name, function): &'static (&CStr, MathFunction)| {
        let arity = match function {
            Constant(_) => 0,
            Rounding(_) | Unary(_) => 1,
            Binary(_) => 2,
        };
        let data = std::ptr::from_ref(function).cast_mut().cast();
        // SAFETY: the caller guarantees the connection, and `evaluate` only reads `data`, which is static.
        unsafe {
            ffi::sqlite3_create_function_v2(
                database,
                name.as_ptr(),
                arity,
                flags,
                data,
                Some(evaluate),
                None,
                None,
                None,
            )
        }
    };
    FUNCTIONS.iter().map(define).find(|&status| status != ffi::SQLITE_OK).unwrap_or(ffi::SQLITE_OK)
}

unsafe extern "C" fn evaluate(context: *mut sqlite3_context, _: c_int, arguments: *mut *mut sqlite3_value) {
    // SAFETY: SQLite passes the data and the number of arguments that `define_all` gave it.
    unsafe {
        let type_of = |index| ffi::sqlite3_value_numeric_type(*arguments.add(index));
        let number = |index| {
            let is_number = matches!(type_of(index), ffi::SQLITE_INTEGER | ffi::SQLITE_FLOAT);
            is_number.then(|| ffi::sqlite3_value_double(*arguments.add(index)))
        };
        let result = match *ffi::sqlite3_user_data(context).cast::<MathFunction>() {
            Constant(value) => Some(value),
            Rounding(_) if type_of(0) == ffi::SQLITE_INTEGER => {
                return ffi::sqlite3_result_value(context, *arguments);
            }
            Rounding(function) | Unary(function) => number(0).map(function),
            Binary(function) => number(0).zip(number(1)).map(|(x, y)| function(x, y)),
        };
        // SQLite turns NaN into NULL.
        ffi::sqlite3_result_double(context, result.unwrap_or(f64::NAN));
    }
}

fn positive(x: f64) -> f64 {
    if x > 0.0 { x } else { f64::NAN }
}
