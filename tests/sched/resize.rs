use std::sync::atomic::AtomicUsize;

use super::*;

fn resize(procs: usize) -> usize {
    Scheduler::current().procresize(Procs::new(procs).unwrap())
}

#[test]
fn resizing_under_load_loses_no_g_and_no_timer() {
    let (steps, sleepers) = run(config(4), async {
        let (stop, steps) = (Flag::default(), Arc::new(AtomicUsize::new(0)));
        let hogs: Vec<_> = (0..3).map(|_| stop.hog(Spawn::new("hog"))).collect();
        let sleepers: Vec<_> = (0..200)
            .map(|n| {
                let steps = steps.clone();
                sched::spawn("sleeper", async move {
                    for _ in 0..20 {
                        sched::sleep(Duration::from_micros(100 * n)).await;
                        sched::spawn("child", sched::yield_now()).await;
                        steps.fetch_add(1, SeqCst);
                    }
                })
            })
            .collect();
        for procs in [1, 8, 2, 5, 1, 3].into_iter().cycle().take_while(|_| steps.load(SeqCst) < 3500) {
            resize(procs);
            sched::sleep(Duration::from_millis(2)).await;
        }
        resize(1);
        let sleepers = join_all(sleepers).await.len();
        stop.set();
        join_all(hogs).await;
        (steps.load(SeqCst), sleepers)
    });
    assert_eq!((steps, sleepers), (4000, 200));
}

#[test]
fn removed_ps_stop_running_their_hogs() {
    run(config(6), async {
        let stop = Flag::default();
        let hogs: Vec<_> = (0..5).map(|_| stop.hog(Spawn::new("hog"))).collect();
        until(|| hogs.iter().all(|hog| !hog.g().cpu_time().is_zero())).await;
        assert_eq!((resize(1), Scheduler::current().procs()), (6, 1));
        until(|| Scheduler::current().dump().matches("[preempted]").count() == 5).await;
        stop.set();
        join_all(hogs).await;
    });
}
