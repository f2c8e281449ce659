//! Output from many isolates.

use super::{check, common};

#[test]
fn lines_from_many_workers_arrive_whole_and_in_order() {
    const MAIN: &str =
        "for (let n = 0; n < 12; n++) new (require('worker_threads').Worker)('./w.cjs', { argv: [n] })";
    const WORKER: &str = "
        for (let line = 0; line < 100; line++) {
          for (const part of [process.argv[2], ` ${line} `, '-'.repeat(5000), '\\n']) process.stdout.write(part);
        }
        process.exit()";
    for procs in ["1", "8"] {
        let outcome = common::run_files(&["--procs", procs], &[("main.cjs", MAIN), ("w.cjs", WORKER)]);
        let mut counts = [0; 12];
        for line in outcome.stdout.lines() {
            let worker: usize = line.split(' ').next().unwrap().parse().unwrap();
            assert_eq!(line, format!("{worker} {} {}", counts[worker], "-".repeat(5000)));
            counts[worker] += 1;
        }
        assert_eq!(counts, [100; 12], "{}", outcome.stderr);
    }
}

#[test]
fn nothing_is_lost_at_exit() {
    check(&[("a.cjs", "process.stdout.write('x'.repeat(1e6)); process.exit(2)")], &"x".repeat(1_000_000), 2);
    let worker =
        "process.stdout.write('unfinished'); require('worker_threads').parentPort.postMessage(0); for (;;);";
    for (ending, code) in [("worker.terminate()", 0), ("process.exit(3)", 3), ("null.x", 1)] {
        let main = format!(
            "const worker = new (require('worker_threads').Worker)('./w.cjs').on('message', () => {ending})"
        );
        check(&[("main.cjs", &main), ("w.cjs", worker)], "unfinished", code);
    }
}
