//! How a scheduler ends: in order when its main G has, and by aborting when its rules are broken.

use std::os::unix::process::ExitStatusExt;
use std::process::Command;

use isoproc::sched::{Event, Nanos, Observer, Policy, Task};

use super::*;

/// Each `Sched` owns its observer, so this is dropped once nothing is left of a scheduler.
struct DropSignal(#[allow(dead_code, reason = "it is for its drop")] mpsc::Sender<()>);

impl Observer for DropSignal {
    fn observe(&self, _: Nanos, _: Event) {}
}

#[derive(Default)]
struct Fifo(std::collections::VecDeque<Task>);

impl Policy for Fifo {
    fn push(&mut self, task: Task, _: Nanos) {
        self.0.push_back(task);
    }

    fn pop(&mut self, _: usize, _: Nanos) -> Option<Task> {
        self.0.pop_front()
    }
}

#[test]
fn nothing_is_left_of_a_scheduler_whatever_its_gs_were_doing() {
    const FOR_EVER: Duration = Duration::from_secs(3600);
    for config in (1..=4).flat_map(|procs| [config(procs), config(procs).policy(Fifo::default)]) {
        let (signal, gone) = mpsc::channel();
        run(Config { observer: Some(Arc::new(DropSignal(signal))), ..config }, async {
            sched::spawn("sleeps", sched::sleep(FOR_EVER));
            sched::spawn("yields", async {
                loop {
                    sched::yield_now().await;
                }
            });
            let (send, own) = mpsc::channel::<Arc<sched::G>>();
            let late = Spawn::new("sets a timer after the end").interrupt(|| {}).spawn(async move {
                let own = own.recv().unwrap();
                while !own.is_killed() {
                    sched::checkpoint();
                }
                std::thread::sleep(Duration::from_millis(2));
                sched::sleep(FOR_EVER).await;
            });
            send.send(late.g().clone()).unwrap();
            until(|| late.g().cpu_time() > Duration::ZERO).await;
        });
        assert_eq!(gone.recv_timeout(WATCHDOG), Err(mpsc::RecvTimeoutError::Disconnected));
    }
}

/// Runs the calling test again in a process of its own, where `config` must make it abort.
fn check_aborts(config: Config, message: &str) {
    const IS_CHILD: &str = "ISOPROC_TEST_ABORTS";
    if std::env::var_os(IS_CHILD).is_some() {
        return run(config, async { sched::spawn("child", async {}).await });
    }
    let mut command = Command::new("sh");
    command.args(["-c", r#"ulimit -c 0; exec "$@""#, "sh"]).arg(std::env::current_exe().unwrap());
    command.args([std::thread::current().name().unwrap(), "--exact", "--nocapture"]).env(IS_CHILD, "");
    let output = command.output().unwrap();
    let stderr = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.signal() == Some(libc::SIGABRT) && stderr.contains(message), "{stderr}");
}

#[test]
fn a_policy_that_drops_a_task_aborts() {
    struct Careless;
    impl Policy for Careless {
        fn push(&mut self, _: Task, _: Nanos) {}

        fn pop(&mut self, _: usize, _: Nanos) -> Option<Task> {
            None
        }
    }
    check_aborts(config(1).policy(|| Careless), "has dropped the task \"child\"");
}

#[test]
fn an_observer_that_panics_in_a_turn_aborts() {
    struct Fragile;
    impl Observer for Fragile {
        fn observe(&self, _: Nanos, event: Event) {
            assert!(!matches!(event, Event::Ready { .. }), "too fragile");
        }
    }
    check_aborts(Config { observer: Some(Arc::new(Fragile)), ..config(1) }, "too fragile");
}
