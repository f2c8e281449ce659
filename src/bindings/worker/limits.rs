//! A worker's two kinds of limits: Node's `resourceLimits` on its heap, and `limits` on all that it uses.

use std::sync::Arc;
use std::time::Duration;

use crate::engine::native::{Js, ObjectBuilder, Result, Throw, get};
use crate::engine::{Budget, IsolateLimits, Lifetime, Quotas};

const MIB: f64 = (1 << 20) as f64;

/// The names of `resourceLimits`, with the least that V8 can start with and the most that it can use.
const LIMITS: [(&str, f64, f64); 4] = [
    ("maxOldGenerationSizeMb", 2.0, 1_048_576.0),
    ("maxYoungGenerationSizeMb", 1.0, 4096.0),
    ("codeRangeSizeMb", 3.0, 2048.0),
    ("stackSizeMb", 0.125, IsolateLimits::MAX_STACK as f64 / MIB),
];

/// The budget that `limits` asks for, inside the caller's. `internal/worker/options` has checked the numbers.
pub fn read_budget(js: &mut Js, options: v8::Local<v8::Object>) -> Result<Option<Arc<Budget>>> {
    let Some(given) = get::<Option<v8::Local<v8::Object>>>(js, options, "limits")? else { return Ok(None) };
    let mut quotas = Quotas::default();
    let Quotas { memory, workers, timers, sockets, files } = &mut quotas;
    for (name, quota) in
        [("memory", memory), ("workers", workers), ("timers", timers), ("sockets", sockets), ("files", files)]
    {
        *quota = get::<Option<f64>>(js, given, name)?.map_or(*quota, |number| number as usize);
    }
    let [cpu, wall] = ["cpu", "wall"].map(|name| -> Result<_> {
        Ok(get::<Option<f64>>(js, given, name)?.and_then(|ms| Duration::try_from_secs_f64(ms / 1e3).ok()))
    });
    Ok(Some(Budget::new(quotas, Lifetime { cpu: cpu?, wall: wall? }, Budget::of(js))))
}

pub fn read_limits(js: &mut Js, options: v8::Local<v8::Object>) -> Result<IsolateLimits> {
    let mut sizes = [None; LIMITS.len()];
    if let Some(given) = get::<Option<v8::Local<v8::Object>>>(js, options, "resourceLimits")? {
        for (size, (name, least, most)) in sizes.iter_mut().zip(LIMITS) {
            // Zero is how Node reports "V8's choice", and what it takes to mean that.
            let Some(mib) = get::<Option<f64>>(js, given, name)?.filter(|&mib| mib != 0.0) else { continue };
            if !(least..=most).contains(&mib) {
                let message =
                    format!("options.resourceLimits.{name} must be from {least} to {most}. Received {mib}");
                return Err(Throw::range_error("ERR_OUT_OF_RANGE", message));
            }
            *size = Some((mib * MIB) as usize);
        }
    }
    let [old_generation, young_generation, code_range, stack] = sizes;
    Ok(IsolateLimits {
        old_generation,
        young_generation,
        code_range,
        stack: stack.or(IsolateLimits::for_worker().stack),
    })
}

/// Converts limits to the form of Node's `resourceLimits`.
pub fn describe<'s>(js: &mut Js<'s, '_>, limits: IsolateLimits) -> Result<ObjectBuilder<'s>> {
    let sizes = [limits.old_generation, limits.young_generation, limits.code_range, limits.stack];
    LIMITS.iter().zip(sizes).try_fold(ObjectBuilder::new(js), |record, ((name, ..), size)| {
        record.with(js, name, size.unwrap_or(0) as f64 / MIB)
    })
}
