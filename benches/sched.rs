//! What the scheduler itself costs, without V8: `cargo bench --bench sched`.

use std::time::Instant;

use isoproc::sched::{self, Config, Procs};

const COUNT: u32 = 1_000_000;

fn main() {
    for procs in [1, 2] {
        measure("yield", procs, async {
            for _ in 0..COUNT {
                sched::yield_now().await;
            }
        });
        measure("spawn and join", procs, async {
            for _ in 0..COUNT {
                sched::spawn("child", async {}).await;
            }
        });
    }
}

fn measure(name: &str, procs: usize, work: impl Future<Output = ()> + Send + 'static) {
    let config = Config { procs: Procs::new(procs).ok(), ..Config::default() };
    let start = Instant::now();
    config.block_on(work).expect("the scheduler boots");
    println!("{name}, {procs} P: {:?} each", start.elapsed() / COUNT);
}
