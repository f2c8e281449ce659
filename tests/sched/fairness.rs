use std::num::NonZeroU32;

use isoproc::sched::Group;

use super::*;

#[derive(Clone, Copy, Debug)]
enum Load {
    /// This many endless turns.
    Hogs(usize),
    /// This many Gs whose turns are too short to be preempted.
    Yielders(usize),
}

fn start(load: Load, group: &Arc<Group>, stop: &Flag) -> Vec<JoinHandle<()>> {
    let g = || Spawn::new("load").group(group.clone());
    let yielder = |stop: Flag| async move {
        while !stop.is_set() {
            let end = sched::nanotime() + 50_000;
            while sched::nanotime() < end {}
            sched::yield_now().await;
        }
    };
    match load {
        Load::Hogs(count) => (0..count).map(|_| stop.hog(g())).collect(),
        Load::Yielders(count) => (0..count).map(|_| g().spawn(yielder(stop.clone()))).collect(),
    }
}

/// The second group's CPU time over the first's, once both have used up the credit that they start with.
fn ratio(procs: usize, groups: [(u32, Load); 2]) -> f64 {
    run(config(procs), async move {
        let stop = Flag::default();
        let mut running = Vec::new();
        let groups = groups.map(|(weight, load)| {
            let group = Group::new(NonZeroU32::new(weight).unwrap());
            running.extend(start(load, &group, &stop));
            group
        });
        let used = || [0, 1].map(|index| groups[index].cpu_time().as_secs_f64());
        until(|| used().iter().sum::<f64>() > 0.4).await;
        let before = used();
        until(|| used().iter().sum::<f64>() > 2.4).await;
        let after = used();
        stop.set();
        join_all(running).await;
        (after[1] - before[1]) / (after[0] - before[0])
    })
}

#[test]
fn groups_share_the_cpu_by_weight_however_they_use_it() {
    for (procs, groups) in [
        (1, [(1, Load::Hogs(8)), (3, Load::Hogs(1))]),
        (2, [(1, Load::Hogs(8)), (3, Load::Hogs(3))]),
        (1, [(1, Load::Yielders(20)), (3, Load::Hogs(1))]),
        (1, [(1, Load::Hogs(2)), (3, Load::Yielders(2))]),
    ] {
        let ratio = ratio(procs, groups);
        assert!((2.4..3.6).contains(&ratio), "{ratio} for {groups:?} on {procs} Ps");
    }
}

#[test]
fn an_endless_stream_of_newcomers_does_not_starve_a_hog() {
    fn newcomer(stop: Flag) {
        Spawn::new("newcomer")
            .group(Group::new(NonZeroU32::MIN))
            .spawn(async { (!stop.is_set()).then(|| newcomer(stop)) });
    }
    run(config(1), async {
        let stop = Flag::default();
        let hog = stop.hog(Spawn::new("hog"));
        until(|| hog.g().cpu_time() > Duration::from_millis(100)).await;
        newcomer(stop.clone());
        let goal = hog.g().cpu_time() + Duration::from_millis(3);
        until(|| hog.g().cpu_time() > goal).await;
        stop.set();
    });
}
