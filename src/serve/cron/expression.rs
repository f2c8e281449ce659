//! Cron expressions in the dialect of Workers, on `croner`.
//!
//! An expression is only ever asked whether it matches a given minute. Nothing searches for its next occurrence, so one
//! that never occurs costs no more than any other.

use chrono::{DateTime, Datelike, Utc};
use croner::parser::{CronParser, Seconds, Year};
use croner::{Cron, CronError};

use super::MAX_EXPRESSIONS;
use crate::serve::app::Node;
use crate::spanned::ParseResult;

/// Room for a list of every minute, hour and day.
pub const MAX_BYTES: usize = 512;

/// Each field's name, and the values that it takes.
const FIELDS: [(&str, &str); 5] = [
    ("minute", "0 to 59"),
    ("hour", "0 to 23"),
    ("day of the month", "1 to 31, L, LW, L-3 or 15W"),
    ("month", "1 to 12, or JAN to DEC"),
    ("day of the week", "1 (Sunday) to 7, SUN to SAT, 6L or 2#1"),
];

const MONTHS: [&str; 12] =
    ["JAN", "FEB", "MAR", "APR", "MAY", "JUN", "JUL", "AUG", "SEP", "OCT", "NOV", "DEC"];

/// The first and the last value of the minute, the hour, the day of the month and the month.
const BOUNDS: [(u32, u32); 4] = [(0, 59), (0, 23), (1, 31), (1, 12)];

const MONTH_LENGTHS: [u8; 4] = [28, 29, 30, 31];

pub struct CronExpression {
    /// The expression exactly as it was written, since handlers compare `controller.cron` with that.
    pub text: String,
    /// One pattern for all months, or else one for each of `MONTH_LENGTHS`: `croner` lacks `L-3`, which is a plain day
    /// once the month's length is known.
    patterns: Vec<Cron>,
}

/// Reads the table `triggers`, of a wrangler file or of the operator's settings. Returns its distinct expressions, each
/// with the node that it came from.
pub fn read_triggers(triggers: &Node) -> ParseResult<Vec<(CronExpression, &Node)>> {
    triggers.entries()?;
    let Some(list) = triggers.get("crons").filter(|list| !list.to_json().is_null()) else {
        return Ok(Vec::new());
    };
    if let Some(surplus) = list.items()?.get(MAX_EXPRESSIONS) {
        return Err(surplus.mistake(format_args!("`crons` may have {MAX_EXPRESSIONS} expressions")));
    }
    let mut expressions: Vec<(CronExpression, _)> = Vec::new();
    for item in list.items()? {
        let expression = CronExpression::parse(item.text()?).map_err(|reason| item.mistake(reason))?;
        if expressions.iter().all(|(known, _)| known.text != expression.text) {
            expressions.push((expression, item));
        }
    }
    Ok(expressions)
}

impl CronExpression {
    pub fn parse(text: &str) -> Result<Self, String> {
        if text.len() > MAX_BYTES {
            return Err(format!("a cron expression may have {MAX_BYTES} bytes"));
        }
        let written: Vec<_> = text.split_whitespace().collect();
        let Ok(written) = <[&str; 5]>::try_from(&*written) else {
            return Err(format!(
                "the cron expression {text:?} must have five fields: minute, hour, day of the month, month and day \
                 of the week"
            ));
        };
        let patterns = patterns_of(written).map_err(|error| {
            // `croner` does not say which field is wrong, so each is tried alone.
            let alone = |index| std::array::from_fn(|other| if other == index { written[index] } else { "*" });
            let Some(index) = (0..5).find(|&index| patterns_of(alone(index)).is_err()) else {
                return format!("the cron expression {text:?} is not valid: {error}");
            };
            let (name, values) = FIELDS[index];
            format!(
                "the cron expression {text:?} has {:?} as its {name}, which takes {values}, with `*`, `,`, `-` and `/`",
                written[index]
            )
        })?;
        Ok(Self { text: text.into(), patterns })
    }

    /// Whether the expression occurs in this minute since 1970, in UTC.
    pub fn matches(&self, minute: i64) -> bool {
        let Some(time) = DateTime::<Utc>::from_timestamp(minute.saturating_mul(60), 0) else { return false };
        let length = usize::from(time.num_days_in_month() - MONTH_LENGTHS[0]);
        self.patterns.get(length).unwrap_or(&self.patterns[0]).is_time_matching(&time).unwrap_or(false)
    }

    /// Whether any date matches, which 30 February does not.
    pub fn ever_occurs(&self) -> bool {
        /// Dates fall on the same days of the week again after 28 years.
        const DAYS: i64 = 28 * 366;
        let pattern = &self.patterns[0].pattern;
        let hour = pattern.hours.values().first().copied().unwrap_or(0);
        let minute = pattern.minutes.values().first().copied().unwrap_or(0);
        (0..DAYS).any(|day| self.matches((day * 24 + i64::from(hour)) * 60 + i64::from(minute)))
    }
}

/// Rewrites what Workers accepts and `croner` does not, and parses the result.
fn patterns_of(written: [&str; 5]) -> Result<Vec<Cron>, CronError> {
    let mut fields = written.map(str::to_ascii_uppercase);
    for (index, bounds) in BOUNDS.into_iter().enumerate() {
        let names: &[_] = if index == 3 { &MONTHS } else { &[] };
        let items = fields[index].split(',');
        let items =
            items.map(|item| expand_wrapping_range(item, bounds, names).unwrap_or_else(|| item.into()));
        fields[index] = items.collect::<Vec<_>>().join(",");
    }
    if fields[4] == "L" {
        fields[4] = "SAT".into();
    }
    let parser = CronParser::builder()
        .seconds(Seconds::Disallowed)
        .year(Year::Disallowed)
        .alternative_weekdays(true)
        .sloppy_ranges(true)
        .build();
    let Some((offset, suffix)) = days_before_last(&fields[2]) else {
        return Ok(vec![parser.parse(&fields.join(" "))?]);
    };
    let for_length = |length: u8| {
        // A month that is too short for the offset gets the 31st, which it does not have either.
        let day = if offset < length { length - offset } else { 31 };
        fields[2] = format!("{day}{suffix}");
        parser.parse(&fields.join(" "))
    };
    MONTH_LENGTHS.into_iter().map(for_length).collect()
}

/// The 3 of `L-3` or `L-3W`, and the `W` if there is one.
fn days_before_last(field: &str) -> Option<(u8, &'static str)> {
    let rest = field.strip_prefix("L-")?;
    let (digits, suffix) = rest.strip_suffix('W').map_or((rest, ""), |digits| (digits, "W"));
    Some((digits.parse().ok().filter(|offset| (1..=30).contains(offset))?, suffix))
}

/// Turns a range that runs past the field's last value, such as the hours `22-2` or `22-4/2`, into a list. `None` for
/// any other item. `names` are those of the field's values, in order.
fn expand_wrapping_range(item: &str, (first, last): (u32, u32), names: &[&str]) -> Option<String> {
    let value = |text: &str| {
        let named = (first..).zip(names).find(|(_, name)| **name == text).map(|(value, _)| value);
        named.or(text.parse().ok()).filter(|value| (first..=last).contains(value))
    };
    let (range, step) = item.split_once('/').unwrap_or((item, "1"));
    let step = step.parse().ok().filter(|&step: &usize| step > 0)?;
    let (start, end) = range.split_once('-')?;
    let start = value(start)?;
    let end = value(end).filter(|&end| end < start)?;
    let values = (start..=last).chain(first..=end).step_by(step);
    Some(values.map(|value| value.to_string()).collect::<Vec<_>>().join(","))
}
