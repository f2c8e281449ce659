//! `lock_os_thread`.

use std::collections::HashSet;
use std::sync::Mutex;
use std::thread::{self, ThreadId};

use super::*;

fn thread_id() -> ThreadId {
    thread::current().id()
}

/// Waits in each of the ways that end a turn, and returns the threads that the turns ran on.
async fn take_turns(count: usize) -> HashSet<ThreadId> {
    let mut threads = HashSet::from([thread_id()]);
    for turn in 0..count {
        match turn % 3 {
            0 => sched::yield_now().await,
            1 => sched::spawn("child", async {}).await,
            _ => sched::sleep(Duration::from_micros(50)).await,
        }
        threads.insert(thread_id());
    }
    threads
}

#[test]
fn each_locked_g_has_a_thread_to_itself() {
    for procs in [1, 4] {
        run(config(procs), async {
            let all_locked = Flag::default();
            let owned = Arc::new(Mutex::new(HashSet::new()));
            let lock = |_| {
                let (owned, all_locked) = (owned.clone(), all_locked.clone());
                sched::spawn("locked", async move {
                    sched::lock_os_thread().unwrap();
                    let own = thread_id();
                    assert!(owned.lock().unwrap().insert(own));
                    until(|| all_locked.is_set()).await;
                    assert_eq!(take_turns(300).await, HashSet::from([own]));
                })
            };
            let locked: Vec<_> = (0..8).map(lock).collect();
            until(|| owned.lock().unwrap().len() == 8).await;
            all_locked.set();
            let mut others = take_turns(300).await;
            for g in locked {
                g.await;
            }
            // The threads stay out of use after their Gs have ended.
            others.extend(take_turns(300).await);
            assert!(others.is_disjoint(&owned.lock().unwrap()));
        });
    }
}

#[test]
fn a_locked_g_is_preempted_and_preempts() {
    run(config(1), async {
        let flag = Flag::default();
        let hog = flag.hog(Spawn::new("hog"));
        sched::lock_os_thread().unwrap();
        assert_eq!(take_turns(9).await.len(), 1);
        flag.set();
        hog.await;

        let flag = Flag::default();
        let setter = flag.clone();
        sched::spawn("setter", async move { setter.set() });
        while !flag.is_set() {
            sched::checkpoint();
        }
    });
}

#[test]
fn the_thread_of_a_g_that_ends_locked_exits() {
    struct SetOnDrop(Flag);
    impl Drop for SetOnDrop {
        fn drop(&mut self) {
            self.0.set();
        }
    }
    thread_local!(static STATE: Mutex<Option<SetOnDrop>> = const { Mutex::new(None) });

    run(config(2), async {
        // This takes m0, which never exits, if the main G is still on it.
        sched::lock_os_thread().unwrap();
        for is_cancelled in [false, true] {
            let (locked, exited) = (Flag::default(), Flag::default());
            let (has_locked, state) = (locked.clone(), SetOnDrop(exited.clone()));
            let g = sched::spawn("locked", async move {
                sched::lock_os_thread().unwrap();
                STATE.with(|slot| *slot.lock().unwrap() = Some(state));
                has_locked.set();
                if is_cancelled {
                    std::future::pending::<()>().await;
                }
            });
            until(|| locked.is_set()).await;
            g.cancel();
            until(|| exited.is_set()).await;
        }
    });
}

#[test]
fn locks_nest_and_the_last_unlock_frees_the_thread() {
    run(config(1), async {
        let own = thread_id();
        sched::unlock_os_thread();
        sched::lock_os_thread().unwrap();
        sched::lock_os_thread().unwrap();
        sched::unlock_os_thread();
        assert_ne!(sched::spawn("other", async { thread_id() }).await, own);
        assert_eq!(thread_id(), own);
        sched::unlock_os_thread();
        // With one P and nothing in its way, the M that has the P runs the next G itself.
        while sched::spawn("other", async { thread_id() }).await != thread_id() {}
    });
}

#[test]
fn stopping_the_scheduler_wakes_an_m0_that_is_locked() {
    for ends in [false, true] {
        let (returned, boot) = mpsc::channel();
        let main = async move {
            let locked = Flag::default();
            let has_locked = locked.clone();
            sched::spawn("locked", async move {
                sched::lock_os_thread().unwrap();
                has_locked.set();
                if !ends {
                    std::future::pending::<()>().await;
                }
            });
            until(|| locked.is_set()).await;
            sched::sleep(Duration::from_millis(5)).await;
        };
        let m0 = thread::Builder::new().stack_size(sched::STACK_SIZE);
        m0.spawn(move || returned.send(config(1).boot(main))).unwrap();
        boot.recv_timeout(WATCHDOG).unwrap().unwrap();
    }
}
