//! The stages that a call's arguments pass: syntax, hints, shape, paths and paired defaults.

use super::custom::{self, UserRule};
use super::fault::{self, Fault};
use super::json::{Json, Kind};
use super::location::Location;
use super::mend::{Mended, Place, mend};
use super::outcome::{Cause, Outcome, Refusal, Repaired};
use super::rules::{keys, nesting};
use super::schema::Schema;
use super::session::{Change, Session};
use super::shape::Shape;
use super::syntax::{self, Slip, Unreadable};
use super::tool::{Check, Options, SchemaFree, Tool};
use super::{MAX_BYTES, describe, hints, names, polish, schema_free, strays, wording};

/// Judges the raw `arguments` of a call to `tool`, with these of the user's `rules`, after the `earlier` changes to it.
pub fn repair_with(
    tool: &Tool,
    rules: &[&UserRule],
    arguments: &str,
    earlier: &[Change],
    options: Options<'_>,
) -> Outcome {
    let schema =
        tool.schema.as_ref().filter(|_| tool.check != Check::Done).and_then(|document| Schema::compile(document).ok());
    let shape = schema.as_ref().map(Schema::shape);
    let mut session = Session::new(tool, options, arguments.len());
    session.changes.extend_from_slice(earlier);
    match run(&mut session, rules.to_vec(), arguments, shape.as_ref()) {
        Ok((input, _)) if session.changes.is_empty() => Outcome::Valid(input),
        Ok((input, tentative)) => {
            Outcome::Repaired(Repaired { name: tool.name.clone(), input, changes: session.changes, tentative })
        }
        Err(cause) => Outcome::Invalid(Refusal {
            outline: shape.as_ref().map(describe::outline),
            example: shape.as_ref().and_then(describe::example),
            ..Refusal::new(&tool.name, cause)
        }),
    }
}

/// The arguments as they should be, and whether any change was made on a field's name alone.
fn run(
    session: &mut Session<'_>,
    mut rules: Vec<&UserRule>,
    arguments: &str,
    shape: Option<&Shape<'_>>,
) -> Result<(Json, bool), Cause> {
    if arguments.len() > MAX_BYTES {
        return Err(Cause::TooLarge);
    }
    let root = Location::default();
    let schema_free = shape.is_none() && session.tool.check != Check::Done;
    let hands_off = schema_free && session.options.schema_free == SchemaFree::Off;
    let mut value =
        if hands_off { syntax::strict(arguments).map_err(Cause::Syntax)? } else { read(session, arguments, shape)? };
    hints::rename_and_drop(session, &mut value, shape, &root);
    custom::apply(session, &mut rules, &mut value);

    let before = session.changes.len();
    let mut as_sent = None;
    match shape {
        Some(shape) if !shape.accepts(&value) => {
            as_sent = Some(value.clone());
            mend(session, &mut value, shape, Place::required(&root));
            // The fields that hints and rules name may have been inside an envelope, or a string.
            let mended = session.changes.len();
            hints::rename_and_drop(session, &mut value, Some(shape), &root);
            custom::apply(session, &mut rules, &mut value);
            if session.changes.len() > mended {
                mend(session, &mut value, shape, Place::required(&root));
            }
        }
        None if schema_free && !hands_off && !session.options.meant_as_sent => schema_free::repair(session, &mut value),
        _ => {}
    }
    let tentative = schema_free && session.changes.len() > before;
    if !hands_off || !session.tool.hints.paths.is_empty() {
        polish::polish(session, &mut value, shape.map(std::slice::from_ref).unwrap_or_default(), &root);
    }
    if let Some(shape) = shape {
        place_strays(session, &mut value, shape, as_sent.as_ref())?;
    }
    hints::fill_pairs(session, &mut value);

    let is_untouched = session.changes.is_empty() && as_sent.is_none();
    if let Some(shape) = shape.filter(|shape| !is_untouched && !shape.accepts(&value)) {
        let faults = || Cause::Schema(fault::faults(as_sent.as_ref().unwrap_or(&value), shape));
        return Err(if session.is_spent() { Cause::TooMuchEffort } else { faults() });
    }
    match leftover(session, &value, &root) {
        Some(fault) => Err(Cause::Schema(vec![fault])),
        None => Ok((value, tentative)),
    }
}

/// Finds a place for each key that the tool would ignore, if the call has shown a fault.
fn place_strays(
    session: &mut Session<'_>,
    value: &mut Json,
    shape: &Shape<'_>,
    as_sent: Option<&Json>,
) -> Result<(), Cause> {
    let (tool, root) = (session.tool, Location::default());
    let known_keys = tool.hints.keys();
    let closed = shape.closed(&known_keys);
    let is_respelled = |key: &str, value: &Json, real: &str| {
        (keys::is_misspelling(key, real) && tool.allows_rule(keys::SPELLING))
            || (keys::is_under_junk(key, value, real) && tool.allows_rule(keys::JUNK))
    };
    let is_faulty = !session.changes.is_empty()
        || strays::any_stands_for(value, &closed, is_respelled)
        || nesting::is_only_an_envelope(session, value, &closed);
    if !is_faulty || !shape.accepts(value) || strays::find(value, &closed).is_empty() {
        return Ok(());
    }
    let before = value.clone();
    if mend(session, value, &closed, Place::required(&root)) == Mended::Valid {
        polish::polish(session, value, std::slice::from_ref(shape), &root);
        return Ok(());
    }
    if session.is_spent() {
        return Err(Cause::TooMuchEffort);
    }
    let mut faults = as_sent.map(|as_sent| fault::faults(as_sent, shape)).unwrap_or_default();
    for fault in fault::of_strays(&before, &closed) {
        if !faults.iter().any(|known| known.at == fault.at) {
            faults.push(fault);
        }
    }
    Err(Cause::Schema(faults))
}

/// Reads the text, and takes the arguments out of a string or a list around them.
fn read(session: &mut Session<'_>, arguments: &str, shape: Option<&Shape<'_>>) -> Result<Json, Cause> {
    let mut slips = Vec::new();
    let mut parse = |text: &str| match text.trim().is_empty() {
        true => Ok(Json::Null),
        false => session.read(text, "").map(|(value, found)| (slips.extend(found), value).1),
    };
    let mut value = parse(arguments).map_err(Cause::Syntax)?;
    let mut peeled = Vec::new();
    let is_wanted = |kind: Kind| kind == Kind::Object || shape.is_some_and(|shape| shape.wants(kind));
    while !is_wanted(value.kind()) {
        let (slip, inner) = match &value {
            Json::String(text) if text.trim_start().starts_with(['{', '"', '`']) => {
                (Slip::ENCODED_TWICE, parse(text).map_err(Cause::Syntax)?)
            }
            Json::Array(items) if items.len() == 1 && items[0].kind() == Kind::Object => {
                (Slip::ROOT_LIST, items[0].clone())
            }
            // `[]` may be a list of no ids, where `{}` means all of them.
            Json::Array(_) if shape.is_some_and(has_list) && !session.tool.only_reads() => break,
            blank if blank.is_empty() => (Slip::BLANK, Json::object::<String>([])),
            _ => break,
        };
        if !session.tool.allows_rule(slip.rule) {
            break;
        }
        peeled.push(slip);
        value = inner;
    }
    if !is_wanted(value.kind()) {
        let said = format!("the arguments must be an object, but were {}", wording::value(&value));
        return Err(Cause::Schema(vec![Fault { at: Location::default(), said }]));
    }
    // Only a schema can tell a list that lost its brackets from an object that gained a brace.
    if shape.is_none() && slips.contains(&Slip::MISSING_BRACKETS) {
        return Err(Cause::Syntax(syntax::strict(arguments).err().unwrap_or(Unreadable::SeveralCalls)));
    }
    session.changes.extend(peeled.into_iter().chain(slips).map(Change::from));
    Ok(value)
}

fn has_list(shape: &Shape<'_>) -> bool {
    shape.declared().iter().any(|key| shape.property(key).allows(Kind::Array))
}

/// What the schema would let through, but must not run: a fraction where the hints want an integer, or a repaired
/// call with a stray control character, which is what `C:\temp\new` turns into.
fn leftover(session: &Session<'_>, value: &Json, at: &Location) -> Option<Fault> {
    let tool = session.tool;
    let fault = |what: &str| {
        Some(Fault { at: at.clone(), said: format!("{} {what}, but was {}", at.label(), wording::value(value)) })
    };
    match value {
        _ if session.changes.is_empty() && tool.hints.integers.is_empty() => None,
        Json::Array(items) => {
            items.iter().enumerate().find_map(|(index, item)| leftover(session, item, &at.index(index)))
        }
        Json::Object(members) => members.iter().find_map(|(key, member)| leftover(session, member, &at.key(key))),
        Json::Number(digits)
            if polish::has_fraction(digits) && tool.hints.integers.iter().any(|name| at.is_named(name)) =>
        {
            fault("must be an integer")
        }
        Json::String(text) if !session.changes.is_empty() && is_unescaped(session, text, at) => {
            fault("must have each backslash written as \\\\, and no stray line break")
        }
        _ => None,
    }
}

/// Whether `text` has a control character that was more likely a backslash and a letter, or the markup around it.
fn is_unescaped(session: &Session<'_>, text: &str, at: &Location) -> bool {
    let Some(first) = text.find(char::is_control) else { return false };
    let has_drive = text.as_bytes().get(1) == Some(&b':');
    if !session.tool.may_be_path(at) {
        let starts_as_path = has_drive && first == 2 && text.starts_with(|c: char| c.is_ascii_uppercase());
        return text.contains('\u{8}') || (starts_as_path && !names::is_content(at.field()));
    }
    // What has spaces and no other sign may be a text in a field that only has the name of a path.
    has_drive
        || text.contains('\\')
        || !text.contains(' ')
        || text.trim() != text
        || session.changes.iter().any(|change| change.rule == Slip::BACKSLASH.rule)
}
