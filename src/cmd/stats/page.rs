//! `stats --html`: one page that needs nothing from elsewhere, and has no script.

use jiff::Zoned;

use super::charts::Timeline;
use super::views::{Block, LAST_DAYS, Views, WHAT_HELPS};
use crate::cmd::terminal::{self, are_numbers, count, percent};

pub fn is_ours(page: &str) -> bool {
    page.contains(r#"<meta name="generator" content="toolsplint stats">"#)
}

/// `steps` are lines of advice.
pub fn render(views: &Views<'_>, timeline: &Timeline, steps: &[String], now: &Zoned) -> String {
    let (saved, range) = (&views.stats.saved, timeline.range());
    let mut remarks = [&views.unsaved(), steps].concat();
    if range.is_none() {
        remarks.push("No calls are recorded in this time. Run `toolsplint install`, then use your agent.".to_owned());
    }
    format!(
        include_str!("page.html"),
        style = include_str!("page.css"),
        range = range.as_deref().unwrap_or("Nothing recorded"),
        calls = count(saved.calls, "call"),
        faulty = percent(saved.faulty, saved.calls),
        failed = saved.failed,
        worked = saved.repaired_worked,
        resumed = saved.resumed,
        mended = saved.mended,
        remarks = String::from_iter(remarks.iter().map(|line| format!("<p>{}</p>\n", with_code(line)))),
        charts = if range.is_some() { timeline.charts() } else { String::new() },
        sections = if range.is_some() { sections(views) } else { String::new() },
        version = env!("CARGO_PKG_VERSION"),
        now = escaped(&now.strftime("%-d %b %Y at %H:%M %Z").to_string()),
    )
}

fn sections(views: &Views<'_>) -> String {
    let section = |title: &str, content: &str| format!("<section>\n<h2>{title}</h2>\n{content}</section>\n");
    let mut html = section("By harness", &block(&views.by_harness()));
    if views.is_of_team() {
        html += &section("By person", &block(&views.by_person()));
    }
    for model in terminal::largest_first(views.models().into_iter().map(|model| (views.total(model).calls, model))) {
        let (name, summary) = views.heading(model);
        let shown =
            String::from_iter(views.by_tool_and_cause(model).iter().chain(&views.without_calls(model)).map(block));
        let folded = String::from_iter(
            [views.by_repair(model), views.by_stage(model), views.by_context(model)].iter().map(block),
        );
        html += &section(
            &format!("{} <small>{summary}</small>", escaped(&name)),
            &format!("{shown}<details><summary>By repair, stage and prompt size</summary>\n{folded}</details>\n"),
        );
    }
    html
}

fn block(block: &Block) -> String {
    match block {
        Block::Line(line) => format!("<p>{}</p>\n", escaped(line)),
        Block::Regression { place, rates } => {
            format!("<p class=\"regression\"><b>Regression</b> {}: {rates}.</p>\n", escaped(place))
        }
        Block::Table(_, rows) if rows.is_empty() => String::new(),
        Block::Table(headings, rows) => table(headings, rows),
    }
}

fn table(headings: &[&str], rows: &[Vec<String>]) -> String {
    let mut lines = vec![String::new(); rows.len() + 1];
    for (index, heading) in headings.iter().enumerate() {
        let cells = Vec::from_iter(rows.iter().map(|row| row.get(index).map_or("", String::as_str)));
        let class = match *heading {
            LAST_DAYS => r#" class="days""#,
            _ if index > 0 && are_numbers(&cells) => r#" class="number""#,
            _ => "",
        };
        lines[0] += &format!("<th{class}><span>{heading}</span></th>");
        for (line, cell) in lines[1..].iter_mut().zip(cells) {
            *line +=
                &format!("<td{class}>{}</td>", if *heading == WHAT_HELPS { with_code(cell) } else { escaped(cell) });
        }
    }
    format!("<div class=\"table\"><table>\n<tr>{}</tr>\n</table></div>\n", lines.join("</tr>\n<tr>"))
}

fn escaped(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}

/// For our own sentences, in which backticks mark what is typed.
fn with_code(text: &str) -> String {
    let part = |(index, part): (usize, &str)| {
        if index % 2 == 0 { escaped(part) } else { format!("<code>{}</code>", escaped(part)) }
    };
    text.split('`').enumerate().map(part).collect()
}
