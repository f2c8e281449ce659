use std::num::NonZeroU32;
use std::ops::Range;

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
///
/// When the kernel delays a brief turn, the turn's group is charged for the delay, and the other group then catches
/// up. The ratio at any one moment therefore depends on the machine's load. So the run lasts until the ratio is in
/// `expected`, but for at least 2 s and at most 8 s of charged time.
fn ratio(procs: usize, groups: [(u32, Load); 2], expected: Range<f64>) -> f64 {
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
        let ratio = loop {
            sched::sleep(Duration::from_millis(1)).await;
            let now = used();
            let first = now[0] - before[0];
            let second = now[1] - before[1];
            let total = first + second;
            if total > 8.0 || (total > 2.0 && expected.contains(&(second / first))) {
                break second / first;
            }
        };
        stop.set();
        join_all(running).await;
        ratio
    })
}

/// `tests/sim/mechanism.rs` checks the same loads in virtual time, where the kernel has no say.
#[test]
fn groups_share_the_cpu_by_weight_however_they_use_it() {
    const EXPECTED: Range<f64> = 2.7..3.3;
    for (procs, groups) in [
        (1, [(1, Load::Hogs(8)), (3, Load::Hogs(1))]),
        (2, [(1, Load::Hogs(8)), (3, Load::Hogs(3))]),
        (1, [(1, Load::Yielders(20)), (3, Load::Hogs(1))]),
        (1, [(1, Load::Hogs(2)), (3, Load::Yielders(2))]),
    ] {
        let ratio = ratio(procs, groups, EXPECTED);
        assert!(EXPECTED.contains(&ratio), "{ratio} for {groups:?} on {procs} Ps");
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
