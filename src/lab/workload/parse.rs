//! The keys of a workload file.

use std::num::NonZeroU32;

use toml::de::DeValue;

use super::distribution::{self, ALLOWED, TimeDistribution};
use super::{Burst, Class, JobShape, MAX_CLASSES, Volume, Workload};
use crate::spanned::{ParseResult, TomlValue};

const KEYS: [&str; 16] = [
    "group",
    "tenants",
    "load",
    "rate",
    "arrival",
    "burst",
    "burst_per_p",
    "service",
    "rounds",
    "block",
    "sleep",
    "fan_out",
    "ping_pong",
    "deadline",
    "cost_hint",
    "priority",
];

/// Pairs of keys of which a class may have only one.
const EXCLUSIVE_KEYS: [[&str; 2]; 4] =
    [["group", "tenants"], ["load", "rate"], ["burst", "burst_per_p"], ["fan_out", "ping_pong"]];

pub fn workload(name: &str, file: TomlValue) -> ParseResult<Workload> {
    let mut description = "";
    let mut weights = Vec::new();
    let mut tables = Vec::new();
    for entry in file.entries()? {
        match entry.key {
            "description" => description = entry.text()?,
            "weights" => weights = entry.entries()?,
            "classes" => tables = entry.entries()?,
            _ => return Err(entry.unknown(["description", "weights", "classes"])),
        }
    }
    if tables.is_empty() {
        return Err(file.mistake("a workload needs a class of jobs, as in [classes.requests]"));
    }
    if let Some(extra) = tables.get(MAX_CLASSES) {
        return Err(extra.mistake(format_args!("a workload can have {MAX_CLASSES} classes at most")));
    }
    let mut groups = Vec::new();
    let classes = tables.into_iter().map(|table| class(table, &mut groups)).collect::<ParseResult<_>>()?;
    let mut workload = Workload {
        name: name.into(),
        description: description.into(),
        weights: vec![NonZeroU32::MIN; groups.len()],
        classes,
    };
    for weight in weights {
        let Some(group) = groups.iter().position(|&group| group == weight.key) else {
            return Err(weight.mistake(format_args!(
                "no class is in the group {:?}. The groups are {groups:?}",
                weight.key
            )));
        };
        workload.weights[group] = NonZeroU32::MIN.saturating_add(weight.count(1..=10_000)? as u32 - 1);
    }
    if let Some(shared) =
        workload.classes.iter().find(|class| class.tenants > 1 && workload.shares_group(class))
    {
        return Err(file.mistake(format_args!(
            "the class {:?} has `tenants`, so no other can be in its group",
            shared.name
        )));
    }
    Ok(workload)
}

/// Reads one class, and adds the class's group to `groups` if it is new.
fn class<'a>(table: TomlValue<'a>, groups: &mut Vec<&'a str>) -> ParseResult<Class> {
    if !(1..=64).contains(&table.key.chars().count()) || table.key == "main" {
        return Err(table.mistake("a class's name must have from 1 to 64 characters, and cannot be `main`"));
    }
    let entries = table.entries()?;
    if let Some(unknown) = entries.iter().find(|entry| !KEYS.contains(&entry.key)) {
        return Err(unknown.unknown(KEYS));
    }
    let get = |key: &str| entries.iter().copied().find(|entry| entry.key == key);
    for [one, other] in EXCLUSIVE_KEYS {
        if let Some(entry) = get(one).and(get(other)) {
            return Err(entry.mistake(format_args!("a class can have `{one}` or `{other}`, but not both")));
        }
    }
    let needs = |what| table.mistake(format_args!("the class {:?} needs {what}", table.key));
    let count = |key, most| get(key).map(|entry| entry.count(1..=most)).transpose();
    let times = |key| get(key).map(|entry| read(entry, TimeDistribution::parse, ALLOWED)).transpose();
    let is_on =
        |key| get(key).map_or(Ok(false), |on| on.value.as_bool().ok_or_else(|| on.must_be("true or false")));

    let group = get("group").map_or(Ok(table.key), TomlValue::text)?;
    if !groups.contains(&group) {
        groups.push(group);
    }
    let volume = get("load").map(load).or(get("rate").map(rate));
    let deadline = |entry| read(entry, distribution::time, "a time from 100ns to 60s, as in \"2ms\"");
    Ok(Class {
        name: table.key.into(),
        group: groups.iter().take_while(|&&known| known != group).count(),
        tenants: count("tenants", 10_000)?.unwrap_or(1),
        volume: volume.ok_or_else(|| needs("a `load`, as in \"50%\", or a `rate` of jobs a second"))??,
        is_poisson: get("arrival").map_or(Ok(true), is_poisson)?,
        burst: count("burst_per_p", 1_000)?
            .map_or(Burst::Jobs(count("burst", 1_000_000)?.unwrap_or(1)), Burst::PerP),
        shape: match is_on("ping_pong")? {
            true => JobShape::PingPong,
            false => count("fan_out", 1_000)?.map_or(JobShape::Single, JobShape::FanOut),
        },
        rounds: count("rounds", 1_000)?.unwrap_or(1),
        service: times("service")?.ok_or_else(|| needs("a `service` time, as in \"exp(1ms)\""))?,
        block: times("block")?,
        sleep: times("sleep")?,
        deadline: get("deadline").map(deadline).transpose()?,
        has_cost_hint: is_on("cost_hint")?,
        priority: get("priority").map_or(Ok(0), |entry| entry.count(0..=1_000_000))? as i32,
    })
}

fn read<T>(entry: TomlValue, parse: impl Fn(&str) -> Option<T>, expected: &str) -> ParseResult<T> {
    entry.value.as_str().and_then(parse).ok_or_else(|| entry.must_be(expected))
}

fn is_poisson(entry: TomlValue) -> ParseResult<bool> {
    let parse = |text: &str| ["poisson", "regular"].contains(&text).then_some(text == "poisson");
    read(entry, parse, "one of \"poisson\", \"regular\"")
}

fn load(entry: TomlValue) -> ParseResult<Volume> {
    let load = entry.percentage().ok().or(number(entry)).filter(|load| (1e-6..=10.0).contains(load));
    let expected = "a part of what the Ps can do, from \"0.0001%\" to \"1000%\", as in \"50%\" or 0.5";
    load.map(Volume::Load).ok_or_else(|| entry.must_be(expected))
}

fn rate(entry: TomlValue) -> ParseResult<Volume> {
    let rate = number(entry).filter(|rate| (0.001..=1e8).contains(rate));
    rate.map(Volume::Rate).ok_or_else(|| entry.must_be("a number of jobs a second, from 0.001 to 100000000"))
}

fn number(entry: TomlValue) -> Option<f64> {
    match entry.value {
        DeValue::Float(number) => number.as_str().parse().ok(),
        _ => entry.count(0..=usize::MAX).ok().map(|count| count as f64),
    }
}
