//! The charts of `stats --html`. They are boxes and text, which fit any width where a drawing would shrink its labels.

use std::collections::BTreeMap;

use jiff::ToSpan;
use jiff::civil::DateTime;

use crate::cmd::terminal::percent;
use crate::history::events::{Event, Savings};

const MOST_BARS: usize = 62;
const MOST_HOURS: usize = 36;
const MOST_LABELS: usize = 7;

/// What each period comes to, by its start in the user's time zone. It keeps every length of period, since the one that
/// fits is known only at the end.
#[derive(Default)]
pub struct Timeline([BTreeMap<DateTime, Savings>; Period::ALL.len()]);

#[derive(Clone, Copy, PartialEq)]
enum Period {
    Hour,
    Day,
    Week,
    Month,
    Year,
}

/// One colour of a chart's bars.
struct Series {
    label: &'static str,
    class: &'static str,
    count: fn(&Savings) -> u64,
}

struct Chart {
    title: &'static str,
    series: &'static [Series],
    /// Its bars are shares of all calls.
    is_rate: bool,
}

const CHARTS: [Chart; 4] = [
    Chart {
        title: "Saved",
        series: &[
            Series { label: "repaired, then worked", class: "good", count: |all| all.repaired_worked },
            Series { label: "stalls resumed", class: "second", count: |all| all.resumed },
            Series { label: "requests mended", class: "third", count: |all| all.mended },
        ],
        is_rate: false,
    },
    Chart {
        title: "Repaired calls",
        series: &[
            Series { label: "worked", class: "good", count: |all| all.repaired_worked },
            Series { label: "failed", class: "bad", count: |all| all.repaired_failed },
            Series { label: "result unknown", class: "plain", count: |all| all.repaired_unknown },
        ],
        is_rate: false,
    },
    Chart {
        title: "All calls",
        series: &[
            Series { label: "failed", class: "bad", count: |all| all.failed },
            Series { label: "others", class: "plain", count: |all| all.calls.saturating_sub(all.failed) },
        ],
        is_rate: false,
    },
    Chart {
        title: "Share of faulty calls",
        series: &[Series { label: "wrong as sent", class: "odd", count: |all| all.faulty }],
        is_rate: true,
    },
];

impl Period {
    const ALL: [Self; 5] = [Self::Hour, Self::Day, Self::Week, Self::Month, Self::Year];

    fn start(self, time: DateTime) -> DateTime {
        let day = time.date();
        match self {
            Self::Hour => day.at(time.hour(), 0, 0, 0),
            Self::Day => day.into(),
            Self::Week => day.saturating_sub(day.weekday().to_monday_zero_offset().days()).into(),
            Self::Month => day.first_of_month().into(),
            Self::Year => day.first_of_year().into(),
        }
    }

    /// Its name, its length, and the formats of a label on the axis and of a whole one.
    fn about(self) -> (&'static str, jiff::Span, &'static str, &'static str) {
        match self {
            Self::Hour => ("hour", 1.hour(), "%H:%M", "%a %-d %b, %H:%M"),
            Self::Day => ("day", 1.day(), "%-d %b", "%a %-d %b %Y"),
            Self::Week => ("week", 1.week(), "%-d %b", "Week of %-d %b %Y"),
            Self::Month => ("month", 1.month(), "%Y-%m", "%B %Y"),
            Self::Year => ("year", 1.year(), "%Y", "%Y"),
        }
    }
}

impl Timeline {
    pub fn add(&mut self, time: DateTime, event: &Event) {
        for (period, all) in Period::ALL.into_iter().zip(&mut self.0) {
            all.entry(period.start(time)).or_default().add(event);
        }
    }

    /// Such as "25 Dec 2026 to 31 Dec 2026". `None` if nothing has happened.
    pub fn range(&self) -> Option<String> {
        let days = &self.0[Period::Day as usize];
        let [first, last] =
            [days.keys().next()?, days.keys().next_back()?].map(|day| day.strftime("%-d %b %Y").to_string());
        Some(if first == last { first } else { format!("{first} to {last}") })
    }

    /// The shortest period of which there are not too many, and each of them from the first event to the last.
    fn bars(&self) -> (Period, Vec<(DateTime, Savings)>) {
        let mut found = (Period::Hour, Vec::new());
        for (period, all) in Period::ALL.into_iter().zip(&self.0) {
            let (Some(first), Some(last)) = (all.keys().next(), all.keys().next_back()) else { break };
            let most = if period == Period::Hour { MOST_HOURS } else { MOST_BARS };
            let starts = last.series(-period.about().1).take_while(|start| start >= first).take(most);
            found = (period, starts.map(|start| (start, all.get(&start).copied().unwrap_or_default())).collect());
            found.1.reverse();
            if found.1[0].0 == *first {
                break;
            }
        }
        found
    }

    pub fn charts(&self) -> String {
        let (period, bars) = self.bars();
        CHARTS.iter().map(|chart| chart.render(period, &bars)).collect()
    }
}

impl Chart {
    fn render(&self, period: Period, bars: &[(DateTime, Savings)]) -> String {
        let (unit, _, short, whole) = period.about();
        let height = |series: &Series, all: &Savings| {
            let count = (series.count)(all) as f64;
            if self.is_rate { 100.0 * count / all.calls.max(1) as f64 } else { count }
        };
        let stacks = bars.iter().map(|(_, all)| self.series.iter().map(|series| height(series, all)).sum());
        let top = round_top(stacks.fold(0.0, f64::max));
        let (mut columns, labels_every) = (String::new(), bars.len().div_ceil(MOST_LABELS));
        for (index, (start, all)) in bars.iter().enumerate() {
            let (mut parts, mut figures) = (String::new(), Vec::new());
            for series in self.series {
                let count = (series.count)(all);
                let figure = if self.is_rate { percent(count, all.calls) } else { count.to_string() };
                figures.push(format!("{figure} {}", series.label));
                if count > 0 {
                    let share = 100.0 * height(series, all) / top;
                    parts += &format!(r#"<i class="{}" style="height:{share:.1}%"></i>"#, series.class);
                }
            }
            if index % labels_every == 0 {
                parts += &format!("<span>{}</span>", start.strftime(short));
            }
            let figures = format!("{}: {}", start.strftime(whole), figures.join("; "));
            columns += &format!(r#"<div role="img" title="{figures}">{parts}</div>"#);
        }
        let legend =
            self.series.iter().map(|Series { label, class, .. }| format!(r#"<li><i class="{class}"></i>{label}</li>"#));
        format!(
            include_str!("chart.html"),
            title = self.title,
            unit = unit,
            legend = String::from_iter(legend),
            top = top,
            middle = top / 2.0,
            sign = if self.is_rate { "%" } else { "" },
            columns = columns,
        )
    }
}

/// The top of an axis: a round number, of which half is whole.
fn round_top(highest: f64) -> f64 {
    let power = 10f64.powf(highest.max(1.0).log10().floor());
    let mut tops = [1.0, 1.2, 1.6, 2.0, 3.0, 4.0, 5.0, 6.0, 8.0, 10.0].map(|step| step * power).into_iter();
    tops.find(|top| *top >= highest && top % 2.0 == 0.0).unwrap_or(highest)
}
