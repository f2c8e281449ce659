//! A sampling CPU profiler. V8's own signals the one thread that started it, and an isolate moves between threads. So a
//! G asks the isolate for its stack at each interval, and the isolate answers at its next interrupt check.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Weak};
use std::time::Duration;

use crate::engine::IsolateHandle;
use crate::engine::event_loop::now;
use crate::engine::native::{Js, ObjectBuilder, Resource, Result};
use crate::engine::realm::Realm;
use crate::sched::{self, UnstoppableMutex};

const MAX_FRAMES: usize = 255;
/// A profile stops growing at this many samples or this many call paths.
const MAX_SAMPLES: usize = 1 << 22;
const MAX_PATHS: usize = 1 << 18;

pub struct CpuSampler {
    /// `None` once the profile has been stopped.
    samples: UnstoppableMutex<Option<StackSamples>>,
    max_samples: usize,
    /// The isolate has yet to answer the last request for its stack.
    is_asking: AtomicBool,
}

#[derive(Default)]
struct StackSamples {
    /// Each call path, as the number of its caller's path and its last frame. Paths are numbered from 1, and 0 is the
    /// empty one.
    paths: Vec<(usize, SampledFrame)>,
    /// The numbers of the paths, by caller, script and function name.
    numbers: HashMap<(usize, usize, String), usize>,
    /// Each sample's path and time.
    taken: Vec<(usize, f64)>,
}

#[derive(Default)]
struct SampledFrame {
    name: String,
    url: String,
    script_id: usize,
    /// The line and column at which the function was first seen.
    place: (usize, usize),
}

/// `interval` is in microseconds.
pub fn start_cpu(js: &mut Js, interval: u64, max_samples: usize) -> Result<Resource<CpuSampler>> {
    super::check_allowed(js)?;
    let sampler = Resource::new(CpuSampler {
        samples: UnstoppableMutex::new(Some(StackSamples::default())),
        max_samples: max_samples.min(MAX_SAMPLES),
        is_asking: AtomicBool::new(false),
    });
    let isolate = Realm::of(js).handle.clone();
    let sampling = keep_sampling(Arc::downgrade(&sampler.0), isolate, Duration::from_micros(interval));
    drop(sched::spawn("profiler", sampling));
    Ok(sampler)
}

pub fn stop_cpu<'s>(js: &mut Js<'s, '_>, sampler: Resource<CpuSampler>) -> Result<ObjectBuilder<'s>> {
    let samples = sampler.samples.with(Option::take).unwrap_or_default();
    let paths: Vec<_> = (samples.paths.into_iter())
        .map(|(caller, frame)| (caller, (frame.name, frame.url, frame.script_id, frame.place)))
        .collect();
    ObjectBuilder::new(js).with(js, "paths", paths)?.with(js, "samples", samples.taken)
}

async fn keep_sampling(sampler: Weak<CpuSampler>, isolate: Arc<IsolateHandle>, interval: Duration) {
    loop {
        sched::sleep(interval).await;
        let Some(sampler) = sampler.upgrade().filter(|it| isolate.exit().is_none() && it.has_room()) else {
            return;
        };
        if isolate.is_waiting() && isolate.blocked_on().is_none() {
            sampler.add(vec![SampledFrame { name: "(idle)".into(), ..SampledFrame::default() }]);
        } else if !sampler.is_asking.swap(true, SeqCst) {
            let take_sample = move |js: &mut Js| {
                sampler.add(current_stack(js));
                sampler.is_asking.store(false, SeqCst);
            };
            // SAFETY: a query must run no JavaScript and change nothing that a script can reach. Capturing a stack
            // only allocates its own description.
            unsafe { isolate.query(take_sample) };
        }
    }
}

/// The frames of the running script, outermost first.
fn current_stack(js: &mut Js) -> Vec<SampledFrame> {
    let Some(stack) =
        v8::StackTrace::current_stack_trace(js, MAX_FRAMES).filter(|it| it.get_frame_count() > 0)
    else {
        return vec![SampledFrame { name: "(program)".into(), ..SampledFrame::default() }];
    };
    let text =
        |text: Option<v8::Local<v8::String>>| text.map(|it| it.to_rust_string_lossy(js)).unwrap_or_default();
    (0..stack.get_frame_count())
        .rev()
        .filter_map(|index| stack.get_frame(js, index))
        .map(|frame| SampledFrame {
            name: text(frame.get_function_name(js)),
            url: text(frame.get_script_name(js)),
            script_id: frame.get_script_id(),
            place: (frame.get_line_number(), frame.get_column()),
        })
        .collect()
}

impl CpuSampler {
    fn has_room(&self) -> bool {
        self.samples.with(|samples| {
            samples.as_ref().is_some_and(|it| it.taken.len() < self.max_samples && it.paths.len() < MAX_PATHS)
        })
    }

    fn add(&self, stack: Vec<SampledFrame>) {
        let mut samples = self.samples.lock();
        let Some(StackSamples { paths, numbers, taken }) = &mut *samples else { return };
        let path = stack.into_iter().fold(0, |caller, frame| {
            *numbers.entry((caller, frame.script_id, frame.name.clone())).or_insert_with(|| {
                paths.push((caller, frame));
                paths.len()
            })
        });
        taken.push((path, now()));
    }
}
