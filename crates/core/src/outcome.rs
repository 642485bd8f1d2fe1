//! What the engine makes of a call, and the notes that tell the model.

use crate::change::Change;
use crate::edit::Miss;
use crate::field_path::FieldPath;
use crate::json::Json;
use crate::syntax::{MAX_BYTES, MAX_DEPTH, MAX_VALUES, Unreadable};
use crate::{rule, wording};

pub const NOTE_PREFIX: &str = "Note from toolsplint:";

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// The call goes on as it was sent. These are its arguments.
    Valid(Json),
    Repaired(Repaired),
    Invalid(Refusal),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Repaired {
    pub name: String,
    pub input: Json,
    pub changes: Vec<Change>,
    /// Some change was made without a schema, and may have undone what the model meant.
    pub tentative: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Refusal {
    pub name: String,
    pub cause: Cause,
    /// The tool's shape in one line.
    pub outline: Option<String>,
    /// A minimal valid call.
    pub example: Option<Json>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Cause {
    UnknownTool {
        nearest: Option<String>,
    },
    /// The name may mean either of two tools, which are given as a note names them.
    TwoTools(String, String),
    Syntax(Unreadable),
    Schema(Vec<Fault>),
    MissedEdit(Box<Miss>),
    /// The tool would take it, and do harm.
    Harmful(Fault),
    /// It could be repaired, but the number here would reach the tool as another.
    LongNumber(FieldPath),
    /// The call came as text, and its markup is broken or cut off.
    Markup {
        cut_off: bool,
    },
    /// The call came as text that can be read, but must not be run.
    SentAsText,
    TooLarge,
    TooMuchEffort,
}

/// What is wrong with one field.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fault {
    pub at: FieldPath,
    /// A clause for the note: what was wanted, and what came.
    pub message: String,
}

impl Fault {
    /// `what` is said after the name of the field.
    pub(crate) fn of(at: &FieldPath, what: &str) -> Self {
        Self { at: at.clone(), message: format!("{} {what}", at.label()) }
    }
}

/// A note that says `text`.
pub fn note(text: &str) -> String {
    [NOTE_PREFIX, " ", text].concat()
}

impl Outcome {
    /// The arguments that the model meant, if they are known.
    pub fn input(&self) -> Option<&Json> {
        match self {
            Self::Valid(input) | Self::Repaired(Repaired { input, .. }) => Some(input),
            Self::Invalid(_) => None,
        }
    }

    /// The tool that the model meant by `sent`.
    pub fn name<'a>(&'a self, sent: &'a str) -> &'a str {
        match self {
            Self::Valid(_) => sent,
            Self::Repaired(Repaired { name, .. }) | Self::Invalid(Refusal { name, .. }) => name,
        }
    }
}

pub fn your_call(name: &str) -> String {
    if name.is_empty() { "your call".to_owned() } else { ["your call to ", &wording::name(name)].concat() }
}

fn clauses(all: impl Iterator<Item = String>) -> String {
    let mut all = Vec::from_iter(all);
    if all.len() == 1 {
        return all.remove(0);
    }
    wording::some_of(indexmap::IndexSet::<_, foldhash::fast::RandomState>::from_iter(all).into_iter(), 4, "; ")
}

impl Repaired {
    /// The names of the rules that were applied, each once.
    pub fn rules(&self) -> Vec<&'static str> {
        self.changes.iter().map(|change| change.rule.name).collect::<indexmap::IndexSet<_>>().into_iter().collect()
    }

    /// Whether neither the model nor the user is told of any of its changes.
    pub fn is_silent(&self) -> bool {
        self.changes.iter().all(|change| change.rule.is_silent())
    }

    /// What was read as what.
    pub fn summary(&self) -> String {
        clauses(self.changes.iter().map(Change::clause))
    }

    pub fn note(&self) -> String {
        self.note_in_words_of(Change::clause)
    }

    /// The note for a call that runs as repaired, unless the repair is silent.
    pub fn note_if_any(&self) -> Option<String> {
        if self.is_silent() { None } else { Some(self.note()) }
    }

    /// The note in a form that may be kept on disk.
    pub fn note_without_values(&self) -> String {
        self.note_in_words_of(Change::without_values)
    }

    fn note_in_words_of(&self, clause: fn(&Change) -> String) -> String {
        let is_silent = self.is_silent();
        let told = self.changes.iter().filter(|change| is_silent || !change.rule.is_silent());
        let advice = if self.tentative {
            "If you meant it as sent, send the same call again and it will go through unchanged."
        } else {
            "Send it that way next time."
        };
        note(&["in ", &your_call(&self.name), ", ", &clauses(told.map(clause)), ". ", advice].concat())
    }

    /// The note for a call that goes on as it was sent.
    pub fn advice(&self) -> String {
        note(&format!(
            "your call to {} went on as sent. In a valid copy of it, {}.",
            wording::name(&self.name),
            self.summary()
        ))
    }

    /// The note for a call that is held back, so that the model sends the corrected one itself.
    pub fn suggestion(&self) -> String {
        let input = self.input.to_string();
        let corrected = match input.len() {
            // The arguments now hold the file's own text, which the model may not be allowed to see.
            _ if self.changes.iter().any(|change| change.rule == rule::NEAR_MISS_EDIT) => {
                "with those changes: read the file, and copy its text exactly.".to_owned()
            }
            ..=2000 => format!("with these arguments: {input}"),
            _ => "with those changes.".to_owned(),
        };
        let name = wording::name(&self.name);
        let call =
            if self.tentative { "If you meant it as sent, send the same call again. If not, call" } else { "Call" };
        note(&format!(
            "your call was not run. In a valid copy of it, {}. {call} {name} again {corrected}",
            self.summary()
        ))
    }
}

impl Cause {
    /// A fault of the arguments as a whole.
    pub fn of_arguments(message: String) -> Self {
        Self::Schema(vec![Fault { at: FieldPath::default(), message }])
    }

    /// A stable word for the kind of cause, which holds nothing of the call.
    pub fn name(&self) -> &'static str {
        match self {
            Self::UnknownTool { .. } | Self::TwoTools(..) => "unknown_tool",
            Self::Syntax(Unreadable::CutOff) | Self::Markup { cut_off: true } => "cut_off",
            Self::Syntax(Unreadable::TooDeep) => "too_deep",
            Self::Syntax(Unreadable::TooMany) => "too_many_values",
            Self::Syntax(Unreadable::LoneSurrogate) => "not_unicode",
            Self::Syntax(_) => "broken_json",
            Self::Schema(_) => "schema",
            Self::MissedEdit(_) => "missed_edit",
            Self::Harmful(_) => "harmful",
            Self::LongNumber(_) => "long_number",
            Self::Markup { .. } => "broken_markup",
            Self::SentAsText => "sent_as_text",
            Self::TooLarge => "too_large",
            Self::TooMuchEffort => "too_much_effort",
        }
    }
}

impl Refusal {
    pub fn new(name: &str, cause: Cause) -> Self {
        Self { name: name.to_owned(), cause, outline: None, example: None }
    }

    /// Whether the engine gave up on the call, which may well be valid, rather than found fault with it.
    pub fn is_unjudged(&self) -> bool {
        use Unreadable::{LoneSurrogate, TooDeep, TooMany};
        matches!(self.cause, Cause::TooLarge | Cause::TooMuchEffort | Cause::Syntax(TooDeep | TooMany | LoneSurrogate))
    }

    /// Whether the tool would not refuse the call itself, so that a note is not enough.
    pub fn must_be_stopped(&self) -> bool {
        match &self.cause {
            Cause::MissedEdit(miss) => miss.is_guessed_at,
            cause => matches!(cause, Cause::Harmful(_)),
        }
    }

    /// What is wrong, as a sentence without its full stop.
    pub fn summary(&self) -> String {
        let name = wording::name(&self.name);
        let call = your_call(&self.name);
        match &self.cause {
            Cause::UnknownTool { .. } if self.name.trim().is_empty() => "your call names no tool".to_owned(),
            Cause::UnknownTool { .. } => format!("there is no tool named {name}"),
            Cause::TwoTools(one, other) => format!("the name in your call may mean {one} or {other}"),
            Cause::Markup { cut_off: true } => format!("{call} {}", unreadable_because(&Unreadable::CutOff)),
            Cause::Syntax(unreadable) => format!("{call} {}", unreadable_because(unreadable)),
            Cause::Schema(faults) => {
                let faults = wording::some_of(faults.iter().map(|fault| fault.message.clone()), 8, "; ");
                format!("{call} is not valid: {faults}")
            }
            Cause::MissedEdit(miss) => format!("in {call}, {}", miss.summary()),
            Cause::Harmful(fault) => format!("in {call}, {}", fault.message),
            Cause::LongNumber(at) => {
                format!(
                    "{call} is not valid, and {} has too many digits to be passed on safely as a number",
                    at.label()
                )
            }
            Cause::Markup { .. } => format!("the markup of {call} cannot be read"),
            Cause::SentAsText => format!("{call} arrived as text"),
            Cause::TooLarge => format!("{call} is over {} MB, too large to check", MAX_BYTES >> 20),
            Cause::TooMuchEffort => format!("{call} is too involved to check within the effort allowed"),
        }
    }

    pub fn note(&self) -> String {
        note(&format!("{}. {}", self.summary(), self.advice()))
    }

    /// The note with the nearest lines of the file, for a model that is known to be allowed to see them.
    pub fn note_with_lines(&self) -> String {
        let advice = if let Cause::MissedEdit(miss) = &self.cause { miss.advice_with_lines() } else { None };
        advice.map_or_else(|| self.note(), |advice| note(&format!("{}. {advice}", self.summary())))
    }

    /// What to send instead.
    pub(crate) fn advice(&self) -> String {
        match (&self.cause, &self.outline) {
            (Cause::UnknownTool { nearest: Some(nearest) }, _) => format!("Did you mean {}?", wording::name(nearest)),
            (Cause::TwoTools(..), _) => "Use the exact name of the one that you mean.".to_owned(),
            (Cause::UnknownTool { .. }, _) => "Use the exact name of one of your tools.".to_owned(),
            (Cause::Syntax(Unreadable::CutOff) | Cause::Markup { cut_off: true }, _) => {
                "Send the whole call again, or split long content over several smaller calls.".to_owned()
            }
            (Cause::MissedEdit(miss), _) => miss.advice().to_owned(),
            (Cause::Harmful(_), _) => "It was not run.".to_owned(),
            (Cause::LongNumber(_), _) => {
                "It may be rounded to another: find a different way, or tell the user.".to_owned()
            }
            // The note of a leak asks for the call again by itself.
            (Cause::Markup { .. } | Cause::SentAsText, _) => String::new(),
            _ if self.is_unjudged() => "Send a smaller or plainer call.".to_owned(),
            (_, Some(outline)) => format!("It takes {outline}."),
            (_, None) => "Send one JSON object.".to_owned(),
        }
    }
}

fn unreadable_because(unreadable: &Unreadable) -> String {
    match unreadable {
        Unreadable::CutOff => "was cut off before its end".to_owned(),
        Unreadable::TooDeep => format!("is nested more than {MAX_DEPTH} levels deep, too deep to check"),
        Unreadable::TooMany => format!("has more than {MAX_VALUES} values, too many to check"),
        Unreadable::LoneSurrogate => "holds half of a UTF-16 surrogate pair, which is not text".to_owned(),
        Unreadable::AmbiguousEscapes => {
            "has backslashes that could be escapes or text: write each literal one as \\\\".to_owned()
        }
        Unreadable::RepeatedKey(key) => format!("gives {} twice, with different values", wording::name(key)),
        Unreadable::SeveralCalls => "holds several different objects: make one call for each".to_owned(),
        Unreadable::Unexpected(expected, found) => format!("is not JSON: expected {expected} at `{found}`"),
    }
}
