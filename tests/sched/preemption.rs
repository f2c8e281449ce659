use std::sync::atomic::AtomicUsize;

use isoproc::sched::Knobs;

use super::*;

/// Sysmon never takes a P from a turn for being slow to answer.
fn patient() -> Config {
    Config { knobs: Knobs { answer_grace: u64::MAX, ..Knobs::default() }, ..config(1) }
}

#[test]
fn hogs_that_need_each_other_finish_on_one_p() {
    let stats = run(config(1), async {
        let turn = Arc::new(AtomicUsize::new(0));
        join_all([3, 1, 4, 0, 2].map(|mine| {
            let turn = turn.clone();
            sched::spawn("hog", async move {
                while turn.compare_exchange(mine, mine + 1, SeqCst, SeqCst).is_err() {
                    sched::checkpoint();
                }
            })
        }))
        .await;
        stats()
    });
    assert!(stats.preemptions > 0, "{stats:?}");
}

#[test]
fn code_that_does_not_answer_loses_its_p() {
    let stats = run(config(1), async {
        let flag = Flag::default();
        let setter = flag.clone();
        sched::spawn("setter", async move { setter.set() });
        flag.spin_deafly();
        stats()
    });
    assert_eq!((stats.retakes > 0, stats.preemptions), (true, 0), "{stats:?}");
}

#[test]
fn the_interrupt_is_what_makes_a_hog_check() {
    run(patient(), async {
        let (interrupted, stop) = (Flag::default(), Flag::default());
        let (seen, spinning) = (interrupted.clone(), stop.clone());
        let hog = Spawn::new("hog").interrupt(move || interrupted.set()).spawn(async move {
            while !spinning.is_set() {
                if seen.0.swap(false, SeqCst) {
                    sched::checkpoint();
                }
            }
        });
        until(|| stats().preemptions >= 3).await;
        stop.set();
        hog.await;
    });
}

#[test]
fn a_light_g_gets_in_many_times_within_one_slice() {
    const SLICE: u64 = 300_000_000;
    let knobs = Knobs { slice: SLICE, max_credit: 3 * SLICE, ..patient().knobs };
    let (wakes, used) = run(Config { knobs, ..config(1) }, async {
        let stop = Flag::default();
        let hog = stop.hog(Spawn::new("hog"));
        until(|| hog.g().cpu_time().as_nanos() > SLICE.into()).await;
        let before = hog.g().cpu_time();
        for _ in 0..50 {
            sched::sleep(Duration::from_millis(1)).await;
        }
        stop.set();
        (50, hog.g().cpu_time() - before)
    });
    // Waiting out a slice for each wake would give the hog 50 slices.
    assert!(used.as_nanos() < u128::from(SLICE) * wakes / 5, "{used:?}");
}

#[test]
fn a_kill_unparks_a_preempted_g() {
    run(patient(), async {
        let stop = Flag::default();
        let finished = Flag::default();
        let hog = Spawn::new("hog").interrupt(|| {}).spawn({
            let stop = stop.clone();
            let finished = finished.clone();
            async move {
                while !stop.is_set() {
                    sched::checkpoint();
                }
                finished.set();
            }
        });
        until(|| Scheduler::current().dump().contains("[preempted]")).await;
        stop.set();
        hog.g().kill();
        assert!(hog.g().is_killed());
        // The main G keeps the only P until the hog has finished, so only the kill can wake the hog.
        finished.spin_deafly();
        hog.await;
    });
}

#[test]
fn at_the_ceiling_of_ms_the_main_g_and_the_started_hogs_go_on() {
    run(Config { max_threads: 10, ..config(2) }, async {
        let stop = Flag::default();
        let hogs: Vec<_> = (0..40).map(|_| stop.hog(Spawn::new("hog"))).collect();
        until(|| stats().preemptions > 50).await;
        assert!(stats().threads <= 10);
        assert_eq!(sched::spawn("light", async { 7 }).await, 7);
        stop.set();
        join_all(hogs).await;
    });
}

#[test]
fn with_no_m_to_spare_the_parked_gs_take_turns() {
    run(Config { max_threads: 3, ..config(1) }, async {
        // These have no interrupt, so nothing is deferred and they use up every M.
        let laps = Arc::new(AtomicUsize::new(0));
        let hogs = (0..3).map(|mine| {
            let laps = laps.clone();
            sched::spawn("hog", async move {
                while laps.load(SeqCst) < 9 {
                    let _ = laps.try_update(SeqCst, SeqCst, |lap| (lap % 3 == mine).then_some(lap + 1));
                    sched::checkpoint();
                }
            })
        });
        join_all(hogs.chain([sched::spawn("waits for an M", async {})])).await;
        assert!(stats().threads <= 3);
    });
}

#[test]
fn a_long_turn_after_brief_ones_is_charged_and_preempted() {
    run(patient(), async {
        let stop = Flag::default();
        let brief = || async {
            for _ in 0..1000 {
                sched::yield_now().await;
            }
        };
        let bystander = sched::spawn("bystander", brief());
        let hog = sched::spawn("hog", {
            let stop = stop.clone();
            async move {
                brief().await;
                // It is woken in the middle of this turn, and only preemption lets it run.
                sched::spawn("stopper", {
                    let stop = stop.clone();
                    async move { stop.set() }
                });
                while !stop.is_set() {
                    sched::checkpoint();
                }
            }
        });
        let g = hog.g().clone();
        join_all([bystander, hog]).await;
        assert!(g.cpu_time() > Duration::ZERO && stats().preemptions + stats().retakes > 0);
    });
}

#[test]
fn a_g_that_is_killed_while_parked_is_stopped_if_it_goes_on_without_answering() {
    sched::restrain_strays(|| {});
    run(Config { knobs: Knobs { kill_grace: 5_000_000, ..Knobs::FAIR }, ..config(1) }, async {
        let (killed, resumed) = (Flag::default(), Flag::default());
        let (own_killed, own_resumed) = (killed.clone(), resumed.clone());
        let victim = Spawn::new("victim").interrupt(|| {}).spawn(async move {
            while !own_killed.is_set() {
                sched::checkpoint();
            }
            own_resumed.set();
            Flag::default().spin_deafly();
        });
        until(|| stats().preemptions > 0).await;
        killed.set();
        victim.g().kill();
        resumed.spin_deafly();
        until(|| Scheduler::current().dump().contains("[abandoned]")).await;
    });
}
