//! Several logs as one. They may overlap, as two exports of one log do.

use std::collections::BTreeMap;

use anyhow::Result;
use jiff::Timestamp;

use super::Event;

/// How far from the order of time a line may stand, for its copy still to be found.
const MOST_WAITING: usize = 4096;

/// The events that are the same but for their result, by the number of the log that holds them.
type Copies = BTreeMap<usize, Vec<Event>>;

/// Shows `visit` the events of all `logs`, oldest first, each with the number of its log. Each counts
/// as often as the log that has it most often.
pub(super) fn merge<L>(
    logs: &mut [L],
    next: impl Fn(&mut L) -> Result<Option<Event>>,
    mut visit: impl FnMut(usize, Event),
) -> Result<()> {
    if let [log] = logs {
        while let Some(event) = next(log)? {
            visit(0, event);
        }
        return Ok(());
    }
    let mut heads = logs.iter_mut().map(&next).collect::<Result<Vec<_>>>()?;
    let mut waiting: BTreeMap<(Timestamp, String), Copies> = BTreeMap::new();
    while let Some((number, event)) = take_oldest(&mut heads) {
        heads[number] = next(&mut logs[number])?;
        // An export that was made while the call ran does not know of its result.
        let key = (event.time, serde_json::to_string(&Event { failure: None, worked: false, ..event.clone() })?);
        waiting.entry(key).or_default().entry(number).or_default().push(event);
        if waiting.len() > MOST_WAITING
            && let Some((_, copies)) = waiting.pop_first()
        {
            visit_fullest(copies, &mut visit);
        }
    }
    for copies in waiting.into_values() {
        visit_fullest(copies, &mut visit);
    }
    Ok(())
}

fn take_oldest(heads: &mut [Option<Event>]) -> Option<(usize, Event)> {
    let times = heads.iter().enumerate().filter_map(|(number, head)| Some((head.as_ref()?.time, number)));
    let (_, number) = times.min()?;
    Some((number, heads[number].take()?))
}

fn visit_fullest(copies: Copies, visit: &mut impl FnMut(usize, Event)) {
    let fullness = |(_, events): &(usize, Vec<Event>)| {
        let failed = events.iter().filter(|event| event.failure.is_some()).count();
        (events.len(), failed, events.iter().filter(|event| event.worked).count())
    };
    let (number, events) = copies.into_iter().max_by_key(fullness).unwrap_or_default();
    for event in events {
        visit(number, event);
    }
}
