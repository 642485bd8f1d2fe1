//! The choice among the branches of a union.

use std::collections::HashSet;

use super::{Fixed, Slot, fix_value};
use crate::change::Change;
use crate::field_path::FieldPath;
use crate::json::{Json, Kind};
use crate::pipeline::session::Session;
use crate::rule::{self, Rule};
use crate::schema::Shape;

/// Rules that make nearly any value fit, and so are no evidence for one branch over another.
const FORCING: [&Rule; 3] = [rule::BARE_VALUE_WRAP, rule::TEXT_FROM_SCALAR, rule::CONTENT_AS_JSON];

/// The repair of a value for one branch.
struct Candidate {
    value: Json,
    changes: Vec<Change>,
}

impl Candidate {
    fn is_forced(&self, at: &FieldPath) -> bool {
        self.changes.iter().any(|change| change.at == *at && FORCING.contains(&change.rule))
    }

    fn is_part_of(&self, other: &Self) -> bool {
        let others: HashSet<_> = other.changes.iter().map(|change| (change.rule.name, &change.at)).collect();
        self.changes.len() < other.changes.len()
            && self.changes.iter().all(|change| others.contains(&(change.rule.name, &change.at)))
    }
}

/// Tries every branch, and takes a result only if each other one is the same or needs the same repairs and more.
pub(super) fn fix(session: &mut Session<'_>, value: &mut Json, shape: &Shape<'_>, slot: Slot<'_>) -> Fixed {
    let mut candidates = Vec::new();
    for branch in shape.alternatives() {
        let (mut attempt, before) = (value.clone(), session.changes.len());
        let fixed = fix_value(session, &mut attempt, &branch, Slot { is_optional: false, is_branch: true, ..slot });
        let changes = session.changes.split_off(before);
        if fixed == Fixed::Valid {
            candidates.push(Candidate { value: attempt, changes });
        }
    }
    let is_of_an_allowed_kind = !value.is_container() && shape.allows(value.kind());
    if is_of_an_allowed_kind || candidates.iter().any(|candidate| !candidate.is_forced(slot.at)) {
        candidates.retain(|candidate| !candidate.is_forced(slot.at));
    }
    // `0` for a boolean or a string may be `false` as well as `"0"`.
    if !value.is_container() && (shape.allows(Kind::Boolean) || shape.allows(Kind::Number)) {
        candidates.retain(|candidate| candidate.value != value.to_string().into());
    }
    let is_best = |one: &Candidate| candidates.iter().all(|other| other.value == one.value || one.is_part_of(other));
    let Some(best) = candidates.iter().position(is_best) else { return Fixed::Stuck };
    if session.is_spent() {
        return Fixed::Stuck;
    }
    let chosen = candidates.swap_remove(best);
    session.changes.extend(chosen.changes);
    *value = chosen.value;
    Fixed::Valid
}
