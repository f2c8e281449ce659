use super::{CronExpression, ManualRun, format_time};
use crate::fuzz::{self, Corpus};

/// The first minute of 2027, which is on a Friday.
const NEW_YEAR: i64 = 1_798_761_600 / 60;

/// The first occurrences of `text` in 2027, each as month, day and time.
fn first_occurrences(text: &str, count: usize) -> String {
    let expression = CronExpression::parse(text).unwrap();
    let minutes = (NEW_YEAR..NEW_YEAR + 365 * 1440).filter(|&minute| expression.matches(minute));
    minutes
        .take(count)
        .map(|minute| format_time(minute * 60_000)[5..16].to_owned())
        .collect::<Vec<_>>()
        .join(" ")
}

#[test]
fn expressions_mean_what_they_do_on_workers() {
    for (text, expected) in [
        ("* * * * *", "01-01T00:00 01-01T00:01"),
        (" */30\t* * * * ", "01-01T00:00 01-01T00:30 01-01T01:00"),
        ("5/25 * * * *", "01-01T00:05 01-01T00:30 01-01T00:55 01-01T01:05"),
        ("0 17 * * 1", "01-03T17:00 01-10T17:00"),
        ("0 17 * * sun", "01-03T17:00"),
        ("0 0 * * 7", "01-02T00:00"),
        ("0 0 * * L", "01-02T00:00 01-09T00:00"),
        ("10 7 * * 2-6", "01-01T07:10 01-04T07:10"),
        ("10 7 * * mon-fri", "01-01T07:10 01-04T07:10"),
        ("0 0 * * SAT-MON", "01-02T00:00 01-03T00:00 01-04T00:00 01-09T00:00"),
        ("0 0 * * */3", "01-02T00:00 01-03T00:00 01-06T00:00 01-09T00:00"),
        ("0 18 * * 6L", "01-29T18:00 02-26T18:00"),
        ("0 18 * * friL", "01-29T18:00"),
        ("0 9 * * 2#2", "01-11T09:00 02-08T09:00"),
        ("0 0 L * *", "01-31T00:00 02-28T00:00"),
        ("59 23 LW * *", "01-29T23:59 02-26T23:59"),
        ("0 0 2W * *", "01-01T00:00 02-02T00:00"),
        ("0 0 L-3 * *", "01-28T00:00 02-25T00:00 03-28T00:00"),
        ("0 0 L-1W * *", "01-29T00:00 02-26T00:00"),
        ("0 0 L-30 * *", "01-01T00:00 03-01T00:00"),
        ("0 22-1 * * *", "01-01T00:00 01-01T01:00 01-01T22:00 01-01T23:00"),
        ("0 21-3/2 * * *", "01-01T01:00 01-01T03:00 01-01T21:00"),
        ("0 0 1 nov-Feb *", "01-01T00:00 02-01T00:00 11-01T00:00"),
        // With both kinds of day, either one is enough.
        ("0 0 5 * MON", "01-04T00:00 01-05T00:00 01-11T00:00"),
    ] {
        assert_eq!(first_occurrences(text, expected.split(' ').count()), expected, "{text}");
    }
}

#[test]
fn a_mistake_names_its_field() {
    for (text, expected) in [
        ("", "must have five fields"),
        ("@daily", "must have five fields"),
        ("0 * * * * *", "must have five fields"),
        ("60 * * * *", "\"60\" as its minute, which takes 0 to 59"),
        ("*/0 * * * *", "as its minute"),
        ("1,,2 * * * *", "as its minute"),
        ("0 24-2 * * *", "as its hour"),
        ("0 é * * *", "as its hour"),
        ("0 0 0 * *", "as its day of the month"),
        ("0 0 L-31 * *", "as its day of the month"),
        ("0 0 * 13 *", "as its month"),
        ("0 0 * * 0", "as its day of the week, which takes 1 (Sunday) to 7"),
        ("0 0 * * 8", "as its day of the week"),
        ("0 0 * * 2#6", "as its day of the week"),
        (&"1,".repeat(300), "may have 512 bytes"),
    ] {
        let error = CronExpression::parse(text).err().unwrap_or_else(|| panic!("{text} is accepted"));
        assert!(error.contains(expected), "{error}");
    }
}

#[test]
fn a_date_that_does_not_exist_never_occurs() {
    let ever_occurs = |text| CronExpression::parse(text).unwrap().ever_occurs();
    assert_eq!(["0 0 30 2 *", "0 0 31 4,6 *", "0 0 L-29 2 *"].map(ever_occurs), [false; 3]);
    assert_eq!(["5 4 29 2 *", "0 0 * 2 1#5", "0 0 30 2 MON"].map(ever_occurs), [true; 3]);
}

#[test]
fn a_run_by_hand_is_read_from_a_query() {
    let run = ManualRun::from_query("a", "time=12&cron=*%2F5+*+*+*+*").unwrap();
    assert_eq!((run.cron.as_deref(), run.time), (Some("*/5 * * * *"), 12));
    for query in ["time=soon", "time=1.5", "time=9000000000000000", &format!("cron={}", "a".repeat(513))] {
        assert!(ManualRun::from_query("a", query).is_err(), "{query}");
    }
}

#[test]
fn fuzz_expressions() {
    const EXPRESSIONS: Corpus = Corpus {
        samples: &["*/5 22-2/3 L-3W nov-feb *", "1,2-9 0 15W 1 2#1", "0 0 LW * friL", "5/7 * 1-31 * 7-2/2"],
        words: "* / - , # L W ? + 0 7 59 255 65535 99999999999 SUN DEC é ß",
    };
    fuzz::run(
        2000,
        |rng| EXPRESSIONS.text(rng),
        |text| match CronExpression::parse(text) {
            Ok(expression) => {
                assert!(!expression.matches(i64::MAX));
                assert!(!expression.matches(NEW_YEAR) || expression.ever_occurs());
            }
            Err(error) => assert!(error.contains("cron expression") && !error.contains('\n'), "{error}"),
        },
    );
}
