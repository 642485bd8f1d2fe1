//! Finds a place for each key that the tool would ignore, if the call has shown a fault.

use super::read::AsSent;
use super::session::Session;
use super::shape::{self, keys, nesting};
use super::{foreign_keys, normalize};
use crate::json::Json;
use crate::outcome::Cause;
use crate::role::Role;
use crate::schema::{faults, strays};
use crate::{names, rule};

/// `as_sent` is the call before its shape was fixed, if it had to be.
pub fn place(
    session: &mut Session<'_>,
    role: Option<&Role>,
    value: &mut Json,
    as_sent: Option<&AsSent<'_>>,
) -> Result<(), Cause> {
    let Some(schema) = session.tool.usable_schema() else { return Ok(()) };
    if !session.changes.is_empty() {
        foreign_keys::drop_remarks(session, role, value);
    } else if schema.has_only_plain_keys(value) {
        return Ok(());
    }
    if schema.has_only_top_keys(value) {
        return Ok(());
    }
    let (tool, known_keys) = (session.tool, session.tool.hints.keys());
    let closed = schema.shape().closed(&known_keys);
    let is_respelled = |key: &str, value: &Json, real: &str| {
        (names::is_misspelling(key, real) && tool.allows(rule::KEY_SPELLING))
            || (keys::is_under_junk(key, value, real) && tool.allows(rule::KEY_JUNK))
    };
    let is_faulty = !session.changes.is_empty()
        || strays::any_stands_for(value, &closed, is_respelled)
        || nesting::is_only_an_envelope(session, value, &closed);
    if !is_faulty || !schema.is_valid(value) {
        return Ok(());
    }
    let of_strays = faults::of_strays(value, &closed);
    if of_strays.is_empty() {
        return Ok(());
    }
    if shape::fix(session, value, &closed) {
        normalize::fix(session, value);
        return Ok(());
    }
    let mut faults = as_sent.map(|as_sent| as_sent.faults(schema)).unwrap_or_default();
    for fault in of_strays {
        if !faults.iter().any(|known| known.at == fault.at) {
            faults.push(fault);
        }
    }
    Err(session.refusal(faults))
}
