//! The shape loop: ask the validator, try the rules where it objects, and ask again.
//!
//! It works from the top down and stops at every value that the validator accepts, so no rule ever sees one.

use super::json::{Json, Kind, Object};
use super::location::Location;
use super::rules::{self, Fix, Rule, Site};
use super::session::{Change, Session};
use super::shape::Shape;
use super::strays;
use super::syntax::MAX_DEPTH;

/// How many repairs may follow one another at one place.
const MAX_STEPS: usize = 16;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mended {
    Valid,
    /// The field is to be left out.
    Omitted,
    Stuck,
}

/// A place in the call, and what the object around it says.
#[derive(Clone, Copy)]
pub struct Place<'a> {
    pub at: &'a Location,
    pub optional: bool,
    /// One branch of a union is being tried. Whether the value means "not set" has been asked of the whole union.
    pub is_branch: bool,
    /// The path of a file that a sibling field names.
    pub file: Option<&'a str>,
}

impl<'a> Place<'a> {
    pub fn required(at: &'a Location) -> Self {
        Self { at, optional: false, is_branch: false, file: None }
    }
}

/// Repairs `value` until `shape` accepts it. After `Stuck`, it holds a half-made repair that must not be used.
pub fn mend(session: &mut Session<'_>, value: &mut Json, shape: &Shape<'_>, place: Place<'_>) -> Mended {
    for _ in 0..MAX_STEPS {
        if !session.spend(value) || place.at.steps().len() > MAX_DEPTH {
            break;
        }
        if shape.accepts(value) && (!shape.is_held_closed() || strays::find(value, shape).is_empty()) {
            return Mended::Valid;
        }
        let shape = &shape.given(value);
        let site = Site { session, shape, place };
        let typed = if shape.is_union() { &[] } else { rules::TYPED };
        match first_fix(rules::ABSENCE.iter().chain(typed), &site, value) {
            Some((rule, Fix { value: new, said })) => {
                session.record(rule, place.at, said);
                let Some(new) = new else { return Mended::Omitted };
                *value = new;
            }
            None if shape.is_union() => return choose(session, value, shape, place),
            None => {
                let before = session.changes.len();
                if !mend_children(session, value, shape, place.at) || session.changes.len() == before {
                    break;
                }
                // Having lost all of its fields, an object is no filler that the model sent.
                if value.is_empty() && !shape.accepts(value) {
                    break;
                }
            }
        }
    }
    Mended::Stuck
}

fn first_fix<'r>(rules: impl Iterator<Item = &'r Rule>, site: &Site<'_>, value: &Json) -> Option<(&'static str, Fix)> {
    let mut enabled = rules.filter(|rule| site.session.tool.allows_rule(rule.name));
    enabled.find_map(|rule| Some((rule.name, (rule.apply)(site, value)?)))
}

fn mend_children(session: &mut Session<'_>, value: &mut Json, shape: &Shape<'_>, at: &Location) -> bool {
    match value {
        Json::Array(items) => items.iter_mut().enumerate().all(|(index, item)| {
            mend(session, item, &shape.item(index), Place::required(&at.index(index))) == Mended::Valid
        }),
        Json::Object(members) => mend_members(session, members, shape, at),
        _ => false,
    }
}

fn mend_members(session: &mut Session<'_>, members: &mut Object, shape: &Shape<'_>, at: &Location) -> bool {
    let is_path = |key: &str| session.tool.is_path(&at.key(key), false);
    let file = members.iter().find_map(|(key, value)| value.as_str().filter(|_| is_path(key))).map(str::to_owned);
    let mut stuck = false;
    // Scalars first: a tag that rules out a branch of a union then does so before any work is done below it.
    let containers: Vec<bool> = members.values().map(Json::is_container).collect();
    let mut kept = vec![true; members.len()];
    for pass in [false, true] {
        for (index, (key, value)) in members.iter_mut().enumerate().filter(|(index, _)| containers[*index] == pass) {
            // An undeclared key of a closed object is the key rules' business.
            stuck |= shape.is_closed() && !shape.declares(key);
            if stuck {
                return false;
            }
            let optional = shape.declares(key) && !shape.requires(key);
            let place = Place { at: &at.key(key), optional, is_branch: false, file: file.as_deref() };
            let mended = mend(session, value, &shape.property(key), place);
            kept[index] = mended != Mended::Omitted;
            stuck = mended == Mended::Stuck;
        }
    }
    let mut kept = kept.into_iter();
    members.retain(|_, _| kept.next().unwrap_or(true));
    !stuck
}

/// The repair of a value for one branch of a union.
struct Candidate {
    value: Json,
    changes: Vec<Change>,
}

impl Candidate {
    /// Whether it rests on a rule that would make nearly any value fit.
    fn is_forced(&self, at: &Location) -> bool {
        self.changes.iter().any(|change| change.at == *at && rules::FORCING.contains(&change.rule))
    }

    fn is_part_of(&self, other: &Self) -> bool {
        let others: std::collections::HashSet<_> =
            other.changes.iter().map(|change| (change.rule, &change.at)).collect();
        self.changes.len() < other.changes.len()
            && self.changes.iter().all(|change| others.contains(&(change.rule, &change.at)))
    }
}

/// Tries every branch, and takes a result only if each other one is the same or needs the same repairs and more.
fn choose(session: &mut Session<'_>, value: &mut Json, shape: &Shape<'_>, place: Place<'_>) -> Mended {
    let mut candidates = Vec::new();
    for branch in shape.alternatives() {
        let (mut attempt, before) = (value.clone(), session.changes.len());
        let mended = mend(session, &mut attempt, &branch, Place { optional: false, is_branch: true, ..place });
        let changes = session.changes.split_off(before);
        if mended == Mended::Valid {
            candidates.push(Candidate { value: attempt, changes });
        }
    }
    if shape.allows(value.kind()) && !value.is_container() || candidates.iter().any(|one| !one.is_forced(place.at)) {
        candidates.retain(|candidate| !candidate.is_forced(place.at));
    }
    // `0` for a boolean or a string may be `false` as well as `"0"`.
    if [Kind::Boolean, Kind::Number].into_iter().any(|kind| shape.allows(kind)) && !value.is_container() {
        candidates.retain(|candidate| candidate.value != value.to_string().into());
    }
    let is_best = |one: &Candidate| candidates.iter().all(|other| other.value == one.value || one.is_part_of(other));
    let Some(best) = candidates.iter().position(is_best).filter(|_| !session.is_spent()) else { return Mended::Stuck };
    let chosen = candidates.swap_remove(best);
    session.changes.extend(chosen.changes);
    *value = chosen.value;
    Mended::Valid
}
